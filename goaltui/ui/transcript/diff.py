"""Parses and lays out unified diffs, with line numbers and the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec import Struct

from goaltui.ui.drawing.raw_text import LINES_IN_A_PIECE, LONGEST_LINE, pieces
from goaltui.ui.drawing.rows import NARROWEST, Row, Spans, blank, filled, indented, marked, wrap
from goaltui.ui.transcript.changed_words import changed_words
from goaltui.ui.transcript.parts import Part
from goaltui.util.text import printable

FILE, NOTE, ELISION = "file", "note", "⋮"
NEARBY_LINES = 3  # how far from its own position a line's other version is looked for

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_HEADER = re.compile(r'diff --git "?a/(.+?)"? "?b/\1"?$')
_MOVED_TO = re.compile(r'diff --git .*? "?b/(.+?)"?$')
# For each sign: the style of the text, of its background, and of its changed words.
_STYLES = {"+": ("good", "on_added", "added_word"), "-": ("bad", "on_removed", "removed_word")}


class DiffLine(NamedTuple):
    kind: str  # "+", "-", " ", FILE, NOTE or ELISION
    text: str = ""
    number: int = 0  # 0 outside a hunk
    candidates: tuple[str, ...] = ()  # the lines that may be its other version


class Diff(Struct, frozen=True):
    lines: tuple[DiffLine, ...]
    digits: int
    language: str = ""  # if it is given, the code is coloured by its syntax

    def rows(self, width: int) -> list[Row]:
        return [row for line in self.lines for row in self._line_rows(line, width)]

    def _line_rows(self, line: DiffLine, width: int) -> list[Row]:
        if line.kind in (FILE, NOTE):
            return wrap([(line.text, "bold" if line.kind == FILE else "dim")], width)
        if line.kind == ELISION:
            return [Row(((ELISION.rjust(self.digits), "dim"),))]
        colour, background, word_style = _STYLES.get(line.kind, ("dim", "", ""))
        spans: Spans = ((line.text, colour),)
        if self.language:
            from goaltui.ui.transcript.highlight import highlighted  # Pygments loads slowly

            spans = tuple(highlighted(line.text, self.language))
        for start, end in changed_words(line.text, line.candidates) if line.candidates else ():
            spans = marked(spans, start, end, word_style)
        numbered = self.digits and width - self.digits - 3 >= NARROWEST
        number = f"{line.number or '':>{self.digits}} " if numbered else ""
        rows = wrap(spans, width - len(number) - 2, words=bool(self.language))
        rows = indented(rows, ((f"{line.kind} ", colour),), blank(2), copied=True)
        rows = indented(rows, ((number, "dim"),), blank(len(number)))
        return filled(rows, width, background) if background else rows


def diff_parts(lines: Sequence[DiffLine], language: str = "") -> list[Part]:
    highest = max((line.number for line in lines), default=0)
    digits = len(str(highest)) if highest else 0
    parts: list[Part] = []
    start = size = 0
    for end, line in enumerate(lines, 1):
        size += len(line.text)
        if end == len(lines) or end - start == LINES_IN_A_PIECE or size > LONGEST_LINE:
            parts.append(Diff(tuple(lines[start:end]), digits, language))
            start, size = end, 0
    return parts


def parse_diff(diff: str) -> Iterator[DiffLine]:
    """Yields the lines of a diff, or of an excerpt that has no headers."""
    for line in _paired(_parse(printable(diff).rstrip("\n").split("\n"))):
        if len(line.text) <= LONGEST_LINE:
            yield line
        else:
            yield from (line._replace(text=piece) for piece, _ in pieces(line.text))


def _paired(lines: Iterator[DiffLine]) -> Iterator[DiffLine]:
    """Pairs removed lines with the added lines that follow, as possible new versions."""
    runs = [list(run) for _, run in groupby(lines, key=lambda line: line.kind)]
    for old, new in pairwise(runs):
        if (old[0].kind, new[0].kind) == ("-", "+"):
            for run, other in ((old, new), (new, old)):
                for n, line in enumerate(run):
                    nearby = other[max(n - NEARBY_LINES, 0) : n + NEARBY_LINES + 1]
                    run[n] = line._replace(candidates=tuple(each.text for each in nearby))
    return (line for run in runs for line in run)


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
            header = _GIT_HEADER.match(line) or _MOVED_TO.match(line)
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
