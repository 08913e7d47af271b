"""Reads one page of a text file, however large the file is."""

import difflib
import io
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from goaltui.limits import FILE_BYTES
from goaltui.sandbox.output import RESULT_CHARACTERS
from goaltui.util.encoding import Encoding, detect
from goaltui.util.errors import ToolError
from goaltui.util.secrets import redact
from goaltui.util.text import count, encodable
from goaltui.workspace.files import open_regular, shown

PAGE_LINES = 2_000
PAGE_CHARACTERS = RESULT_CHARACTERS - 1_000  # the rest is for notes
LINE_CHARACTERS = 2_000
_LONGEST_SECRET = 4_000
_MOST_NEIGHBOURS = 2_000


class Page(Struct, frozen=True):
    text: str
    lines: range
    is_last: bool


def require_file(path: Path, name: str) -> os.stat_result:
    """Returns the status of an ordinary file, or raises an error that says what is there."""
    try:
        status = path.stat()
    except FileNotFoundError:
        raise ToolError(f"{name} does not exist. {_suggestion(path)}") from None
    except NotADirectoryError:
        raise ToolError(f"A part of the path {name} is a file, not a folder.") from None
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{name} is a folder. Name a file; `glob` lists those in a folder.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{name} is a pipe, a socket or a device. Only ordinary files work here.")
    return status


def require_text(data: bytes, name: str, codec: str | None) -> Encoding:
    if encoding := detect(data, codec):
        return encoding
    raise ToolError(f"{name} is binary. Inspect or change it with a command.")


def read_text_start(path: Path, name: str) -> bytes:
    """Reads the whole file, or the lines that fit in the size limit."""
    size = require_file(path, name).st_size
    with open_regular(path) as file:
        start = file.read(FILE_BYTES)
    return start[: start.rfind(b"\n") + 1 or None] if size > FILE_BYTES else start


def read_page(
    path: Path, name: str, encoding: Encoding, wanted: range, stop: threading.Event
) -> Page:
    """Returns as many of the wanted lines as fit, numbered, and says where to continue."""
    with open_regular(path) as file:
        file.seek(len(encoding.mark))
        errors = "surrogateescape" if encoding.codec == "utf-8" else "replace"
        with io.TextIOWrapper(file, encoding.codec, errors) as text:
            width = PAGE_CHARACTERS - 200 if wanted.stop == wanted.start + 1 else LINE_CHARACTERS
            return _page(_lines(text, width, stop), name, wanted)


def encoding_note(encoding: Encoding) -> str:
    """Returns a line that names the encoding, unless it is UTF-8."""
    if encoding.is_guess:
        return (
            f"\n[The file is not UTF-8, and was read as {encoding.codec}. If the text looks wrong, "
            "read it again with the right `encoding`. Edits keep the encoding.]"
        )
    return "" if encoding.codec == "utf-8" else f"\n[The file's encoding is {encoding.codec}.]"


def _page(lines: Iterator[tuple[str, int]], name: str, wanted: range) -> Page:
    rows: list[str] = []
    room = PAGE_CHARACTERS
    number = 0
    for number, (line, left_out) in enumerate(lines, 1):
        if number < wanted.start:
            continue
        row = f"{number:6}\t{encodable(line)}"
        if left_out:
            row += f"[… {count(left_out, 'more character')} in this line]"
        room -= len(row) + 1
        if number == wanted.stop or room < 0:
            rows.append(f"[There is more. Read on with offset={number}.]")
            return Page("\n".join(rows), range(wanted.start, number), is_last=False)
        rows.append(row)
    if number and not rows:
        total = count(number, "line")
        raise ToolError(f"{name} has only {total}, so offset {wanted.start} is past its end.")
    text = "\n".join(rows) or f"{name} is empty."
    return Page(text, range(min(wanted.start, number + 1), number + 1), is_last=True)


def _lines(text: io.TextIOBase, width: int, stop: threading.Event) -> Iterator[tuple[str, int]]:
    """Yields the start of each line, and how many characters follow it."""
    while not stop.is_set() and (rest := text.readline(width + _LONGEST_SECRET)):
        line, left_out = rest.removesuffix("\n"), 0
        while rest and not rest.endswith("\n") and not stop.is_set():
            rest = text.readline(2**16)
            left_out += len(rest.removesuffix("\n"))
        if len(line) > width:
            line = redact(line)  # half of a secret could not be recognised later
        yield line[:width], left_out + len(line[width:])


def _suggestion(path: Path) -> str:
    with suppress(OSError):
        neighbours = os.listdir(path.parent)[:_MOST_NEIGHBOURS]
        if similar := difflib.get_close_matches(path.name, neighbours, cutoff=0.75):
            return f"Its folder has: {', '.join(map(shown, similar))}."
    return "Find the right path with `glob`."
