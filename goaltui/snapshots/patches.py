"""Splits git's patch into one piece of limited size for each file."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import IO

from goaltui.util.secrets import redact
from goaltui.util.text import count
from goaltui.workspace.files import shown

_HEADER = b"diff --git "
_LONGEST_HEADER = 40_000  # two paths, fully quoted
_RENAME = re.compile(r"\nrename from (.*)\nrename to (.*)\n")


def split_patch(patch: IO[bytes], limit: int) -> Iterator[str]:
    """Yields about `limit` characters of each file's diff, and says how much is left out."""
    header = b""
    piece = _Piece(limit)
    for line in _lines(patch, max(4 * limit, _LONGEST_HEADER)):
        # A file that became a link has two parts under the same header.
        if line.startswith(_HEADER) and line != header:
            if header:
                yield piece.text()
            header, piece = line, _Piece(limit)
        if not line.startswith(b"index "):
            piece.add(line)
    if header:
        yield piece.text()


def paths_of(diff: str) -> tuple[str, ...]:
    """Returns the path in one file's diff, or its old and new paths if it was moved."""
    if moved := _RENAME.search(diff.partition("\n@@ ")[0]):
        return tuple(map(_unquoted, moved.groups()))
    both_names = diff.partition("\n")[0].removeprefix("diff --git ")
    return (_unquoted(both_names[: len(both_names) // 2]).removeprefix("a/"),)


def _unquoted(name: str) -> str:
    if name.startswith('"'):
        name = os.fsdecode(codecs.escape_decode(name[1:-1].encode())[0])
    return shown(name)


class _Piece:
    def __init__(self, limit: int) -> None:
        self._room = limit
        self._lines: list[str] = []
        self._left_out = 0
        self._in_header = True

    def add(self, raw: bytes) -> None:
        self._in_header &= not raw.startswith((b"@@ ", b"--- "))
        if self._room <= 0 and not self._in_header:
            self._left_out += 1
            return
        line = raw.decode(errors="backslashreplace" if self._in_header else "replace").rstrip(
            "\r\n"
        )
        if len(line) > self._room and not self._in_header:
            line = redact(line)[: self._room] + "…"
        self._room -= len(line) + 1
        self._lines.append(f"{line}\n")

    def text(self) -> str:
        note = f"[… {count(self._left_out, 'more line')} left out …]\n" if self._left_out else ""
        return "".join(self._lines) + note


def _lines(stream: IO[bytes], longest: int) -> Iterator[bytes]:
    """Yields the start of each line."""
    while line := stream.readline(longest):
        yield line
        while line and not line.endswith(b"\n"):
            line = stream.readline(longest)
