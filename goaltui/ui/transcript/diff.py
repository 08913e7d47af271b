"""Unified diffs, with line numbers and tinted changes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from goaltui.ui.transcript.foreign import LINES_IN_A_PIECE, LONGEST_LINE, pieces
from goaltui.ui.transcript.parts import Part
from goaltui.ui.transcript.rows import NARROWEST, Row, blank, filled, indented, wrap
from goaltui.util.text import printable

FILE, NOTE, ELISION = "file", "note", "⋮"

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_HEADER = re.compile(r'diff --git "?a/(.+?)"? "?b/\1"?$')
_LOOKS = {"+": ("good", "on_added"), "-": ("bad", "on_removed")}


class DiffLine(NamedTuple):
    kind: str  # "+", "-", " ", FILE, NOTE or ELISION
    text: str = ""
    number: int = 0  # 0 outside a hunk


@dataclass(frozen=True, slots=True)
class Diff:
    lines: tuple[DiffLine, ...]
    digits: int

    def rows(self, width: int) -> list[Row]:
        return [row for line in self.lines for row in self._line_rows(line, width)]

    def _line_rows(self, line: DiffLine, width: int) -> list[Row]:
        if line.kind in (FILE, NOTE):
            return wrap([(line.text, "bold" if line.kind == FILE else "dim")], width)
        if line.kind == ELISION:
            return [Row(((ELISION.rjust(self.digits), "dim"),))]
        ink, band = _LOOKS.get(line.kind, ("dim", ""))
        numbered = self.digits and width - self.digits - 3 >= NARROWEST
        number = f"{line.number or '':>{self.digits}} " if numbered else ""
        rows = wrap([(line.text, ink)], width - len(number) - 2, words=False)
        rows = indented(rows, ((f"{line.kind} ", ink),), blank(2), copied=True)
        rows = indented(rows, ((number, "dim"),), blank(len(number)))
        return filled(rows, width, band) if band else rows


def diff_parts(lines: Sequence[DiffLine]) -> list[Part]:
    highest = max((line.number for line in lines), default=0)
    digits = len(str(highest)) if highest else 0
    parts: list[Part] = []
    start = size = 0
    for end, line in enumerate(lines, 1):
        size += len(line.text)
        if end == len(lines) or end - start == LINES_IN_A_PIECE or size > LONGEST_LINE:
            parts.append(Diff(tuple(lines[start:end]), digits))
            start, size = end, 0
    return parts


def parse_diff(diff: str) -> Iterator[DiffLine]:
    """Also reads an excerpt that has no headers."""
    for line in _parse(printable(diff).rstrip("\n").split("\n")):
        if len(line.text) <= LONGEST_LINE:
            yield line
        else:
            yield from (line._replace(text=piece) for piece, _ in pieces(line.text))


def _parse(lines: list[str]) -> Iterator[DiffLine]:
    old = new = old_left = new_left = hunks = 0
    named = False  # git's header has named the file, so the next two headers add nothing
    for index, line in enumerate(lines):
        sign = line[:1] or " "
        if (old_left > 0 or new_left > 0) and sign in "+- ":
            yield DiffLine(sign, line[1:], old if sign == "-" else new)
            if sign != "+":
                old, old_left = old + 1, old_left - 1
            if sign != "-":
                new, new_left = new + 1, new_left - 1
        elif hunk := _HUNK.match(line):
            old, old_left, new, new_left = map(int, hunk.groups("1"))
            if hunks:
                yield DiffLine(ELISION)
            hunks, named = hunks + 1, False
        elif line.startswith("diff --git "):
            header = _GIT_HEADER.match(line)
            yield from _heading(header[1] if header else line.removeprefix("diff --git "), index)
            old_left, new_left, hunks, named = 0, 0, 0, True
        elif _starts_file(lines, index):
            if not named:
                name = line if lines[index + 1] == "+++ /dev/null" else lines[index + 1]
                yield from _heading(re.sub(r"^[ab]/", "", name[4:]), index)
            hunks = 0
        elif not (_starts_file(lines, index - 1) or (named and line.startswith("index "))):
            yield DiffLine(sign, line[1:]) if sign in "+- " else DiffLine(NOTE, line)


def _starts_file(lines: list[str], index: int) -> bool:
    return [line[:4] for line in lines[max(index, 0) : index + 2]] == ["--- ", "+++ "]


def _heading(name: str, index: int) -> Iterator[DiffLine]:
    yield DiffLine(FILE, f"\n{name}" if index else name)
