"""Showing a page of a file, however large the file is."""

import difflib
import io
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from goaltui.limits import FILE_BYTES
from goaltui.util.text import count, encodable
from goaltui.workspace.files import open_regular, shown
from goaltui.workspace.text_files import Encoding, detect
from goaltui.workspace.tool import RESULT_CHARACTERS, ToolError

PAGE_LINES = 2_000
PAGE_CHARACTERS = RESULT_CHARACTERS - 1_000  # the rest is for notes
LINE_CHARACTERS = 2_000
_MOST_NEIGHBOURS = 2_000


def require_file(path: Path, name: str) -> os.stat_result:
    """The status of an ordinary file, or an error that says what is there instead."""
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


def require_text(data: bytes, name: str) -> Encoding:
    if encoding := detect(data):
        return encoding
    raise ToolError(f"{name} is a binary file. Inspect, change or remove it with a command.")


def read_page(path: Path, name: str, offset: int, limit: int, stop: threading.Event) -> str:
    """Numbered lines from line `offset` on, and where to go on if there are more."""
    size = require_file(path, name).st_size
    with open_regular(path) as file:
        start = file.read(FILE_BYTES)
        if size > FILE_BYTES:
            start = start[: start.rfind(b"\n") + 1 or None]  # not in the middle of a character
        encoding = require_text(start, name)
        file.seek(len(encoding.mark))
        errors = "surrogateescape" if encoding.codec == "utf-8" else "replace"
        with io.TextIOWrapper(file, encoding.codec, errors) as text:
            width = PAGE_CHARACTERS - 200 if limit == 1 else LINE_CHARACTERS
            return _page(_lines(text, width, stop), name, offset, limit)


def _page(lines: Iterator[tuple[str, int]], name: str, offset: int, limit: int) -> str:
    rows: list[str] = []
    room = PAGE_CHARACTERS
    number = 0
    for number, (line, left_out) in enumerate(lines, 1):
        if number < offset:
            continue
        row = f"{number:6}\t{encodable(line)}"
        if left_out:
            row += f"[… {count(left_out, 'more character')} in this line]"
        room -= len(row) + 1
        if len(rows) == limit or room < 0:
            rows.append(f"[There is more. Read on with offset={number}.]")
            break
        rows.append(row)
    if rows:
        return "\n".join(rows)
    if number == 0:
        return f"{name} is empty."
    raise ToolError(f"{name} has only {count(number, 'line')}, so offset {offset} is past its end.")


def _lines(text: io.TextIOBase, width: int, stop: threading.Event) -> Iterator[tuple[str, int]]:
    """The start of each line, and how many characters follow it."""
    while not stop.is_set() and (line := text.readline(width)):
        rest, left_out = line, 0
        while rest and not rest.endswith("\n") and not stop.is_set():
            rest = text.readline(2**16)
            left_out += len(rest.removesuffix("\n"))
        yield line.removesuffix("\n"), left_out


def _suggestion(path: Path) -> str:
    with suppress(OSError):
        neighbours = os.listdir(path.parent)[:_MOST_NEIGHBOURS]
        if similar := difflib.get_close_matches(path.name, neighbours, cutoff=0.75):
            return f"Its folder has: {', '.join(map(shown, similar))}."
    return "Find the right path with `glob`."
