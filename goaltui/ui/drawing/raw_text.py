"""Prepares text from users, models and tools for the screen."""

import re
from collections.abc import Iterator

from goaltui.util.text import as_seen, printable

LONGEST_LINE = 4_000  # characters; a longer line is laid out in pieces
LINES_IN_A_PIECE = 40

_UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[()])?\Z")


def as_typed(text: str) -> str:
    """Makes text printable. A carriage return starts a new line, so that it hides nothing."""
    return printable(as_seen(text))


def as_terminal_shows(output: str) -> str:
    """Makes output printable. A redrawn line, such as a progress bar, keeps its last state."""
    if "\r" not in output:
        return printable(output)
    return "\n".join(
        next(filter(None, map(printable, reversed(line.split("\r")))), "")
        for line in output.split("\n")
    )


def without_open_escape(stream: str) -> str:
    """Removes an escape sequence at the end that has not arrived in full."""
    return _UNFINISHED_ESCAPE.sub("", stream)


def piece_end(text: str, start: int) -> int:
    """Returns where to split a very long line: after a space, if there is one."""
    limit = start + LONGEST_LINE
    return text.rfind(" ", start + LONGEST_LINE // 2, limit) + 1 or limit


def pieces(text: str) -> Iterator[tuple[str, str]]:
    """Yields pieces that are quick to lay out, each with what joins it to the one before."""
    start, joiner = 0, "\n"
    while True:
        window = text[start : start + LONGEST_LINE]
        lines = window.split("\n", LINES_IN_A_PIECE)
        if len(lines) <= LINES_IN_A_PIECE and start + len(window) == len(text):
            yield window, joiner
            return
        if len(lines) > 1:
            piece = "\n".join(lines[:-1])
            yield piece, joiner
            start, joiner = start + len(piece) + 1, "\n"
        else:
            end = piece_end(text, start)
            yield text[start:end], joiner
            start, joiner = end, ""
