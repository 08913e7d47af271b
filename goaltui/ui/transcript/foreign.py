"""Foreign text made ready to lay out."""

import re
from collections.abc import Iterator

from goaltui.util.text import printable

LONGEST_LINE = 4_000  # characters; a longer line is laid out in pieces
LINES_IN_A_PIECE = 40

_UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[()])?\Z")


def as_typed(text: str) -> str:
    """A carriage return starts a new line here, so that it can hide nothing."""
    return printable(text.replace("\r\n", "\n").replace("\r", "\n"))


def as_terminal_shows(output: str) -> str:
    """Of a line that was redrawn, as a progress bar is, only the last state."""
    if "\r" not in output:
        return printable(output)
    return "\n".join(
        next(filter(None, map(printable, reversed(line.split("\r")))), "")
        for line in output.split("\n")
    )


def settled(stream: str) -> str:
    """Without an escape sequence whose end has yet to arrive."""
    return _UNFINISHED_ESCAPE.sub("", stream)


def piece_end(text: str, start: int) -> int:
    """Where to divide an overlong line: after a space, if there is one."""
    limit = start + LONGEST_LINE
    return text.rfind(" ", start + LONGEST_LINE // 2, limit) + 1 or limit


def pieces(text: str) -> Iterator[tuple[str, str]]:
    """Text in pieces that are quick to lay out, each with what stood between it and the last."""
    start, glue = 0, "\n"
    while True:
        window = text[start : start + LONGEST_LINE]
        lines = window.split("\n", LINES_IN_A_PIECE)
        if len(lines) <= LINES_IN_A_PIECE and start + len(window) == len(text):
            yield window, glue
            return
        if len(lines) > 1:
            piece = "\n".join(lines[:-1])
            yield piece, glue
            start, glue = start + len(piece) + 1, "\n"
        else:
            end = piece_end(text, start)
            yield text[start:end], glue
            start, glue = end, ""
