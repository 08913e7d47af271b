"""Decides which rows are in view.

The view starts at a place in the document, not at a line number. So a change above it cannot move
it, and nothing outside it has to be measured.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from goaltui.ui.drawing.rows import Row
from goaltui.ui.transcript.document import Document
from goaltui.ui.transcript.parts import laid_out


class Place(NamedTuple):
    entry: int = 0
    part: int = 0
    row: int = 0


PlacedRow = tuple[Place, Row]


class Viewport:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.width, self.height = 80, 24
        self._top: Place | None = None  # None while following the end
        self._characters_above: int | None = None  # in the top part; kept so resizes do not drift

    def lines(self) -> list[PlacedRow]:
        if self._top is None:
            return list(islice(self._rows_before(self._end), self.height))[::-1]
        if lines := list(islice(self.rows_from(self._top), self.height)):
            return lines
        self.follow()  # what the reader was looking at has been withdrawn
        return self.lines()

    def follow(self) -> None:
        self._pin(None)

    def go_to(self, entry: int) -> None:
        """Starts the view at an entry. Unlike scrolling, it may leave rows empty at the end."""
        self._pin(Place(entry, 1))

    def scroll(self, rows: int) -> None:
        top = self._first_place()
        walk = (
            islice(self._rows_before(top), -rows)
            if rows < 0
            else islice(self.rows_from(top), rows + 1)
        )
        self._move_to([top, *(place for place, _ in walk)][-1])

    def seek(self, fraction: float) -> None:
        starts, entries = self.document.starts, self.document.entries
        if fraction >= 1 or not entries:
            self.follow()
            return
        target = max(fraction, 0) * max(self.document.guess_height() - self.height, 1)
        index = bisect_right(starts, target) - 1
        share = (target - starts[index]) / entries[index].guess_height()
        self._move_to(Place(index, int(share * len(entries[index].parts()))))

    def resize(self, width: int, height: int) -> None:
        top, kept = self._top, self._characters_above
        if top is None:
            self.width, self.height = width, height
            return
        if kept is None:
            kept = self._character_counts(top)[: top.row + 1][-1]
        self.width, self.height = width, height
        counts = self._character_counts(top)
        row = counts.index(kept) if kept in counts else bisect_right(counts, kept) - 1
        self._move_to(top._replace(row=row))
        self._characters_above = kept

    def toggle(self, index: int) -> None:
        """Folds or unfolds an entry, which stays where it is on the screen."""
        entry, top = self.document.entries[index], self._first_place()
        if entry.foldable:
            entry.expand(not entry.expanded)
            self._move_to(min(top, Place(index, int(entry.spaced))))

    def toggle_details(self) -> None:
        self.document.toggle_details()
        if top := self._top:
            entry = self.document.entries[top.entry]
            self._move_to(min(top, Place(top.entry, int(entry.spaced))) if entry.foldable else top)

    def hidden(self, lines: list[PlacedRow]) -> tuple[int, int]:
        """Estimates how many rows are above and below these. It gives 0 only if there are none."""
        if not lines:
            return 0, 0
        first, last = lines[0][0], lines[-1][0]
        above = below = 0
        if next(self._rows_before(first), None):
            above = max(self._guess_offset(first), 1)
        if next(self.rows_from(last._replace(row=last.row + 1)), None):
            below = max(self.document.guess_height() - self._guess_offset(last), 1)
        return above, below

    def rows_from(self, start: Place) -> Iterator[PlacedRow]:
        entries = self.document.entries
        _, first_part, first_row = start
        for entry in range(start.entry, len(entries)):
            parts = entries[entry].parts()
            for part in range(first_part, len(parts)):
                rows = laid_out(parts[part], self.width)
                for row in range(first_row, len(rows)):
                    yield Place(entry, part, row), rows[row]
                first_row = 0
            first_part = first_row = 0

    def _rows_before(self, end: Place) -> Iterator[PlacedRow]:
        """Yields the rows before `end`, nearest first."""
        entries = self.document.entries
        for entry in reversed(range(min(end.entry + 1, len(entries)))):
            parts = entries[entry].parts()
            last = min(end.part + 1, len(parts)) if entry == end.entry else len(parts)
            for part in reversed(range(last)):
                rows = laid_out(parts[part], self.width)
                count = min(end.row, len(rows)) if (entry, part) == end[:2] else len(rows)
                for row in reversed(range(count)):
                    yield Place(entry, part, row), rows[row]

    @property
    def _end(self) -> Place:
        return Place(len(self.document.entries))

    def _first_place(self) -> Place:
        lines = self.lines()
        return lines[0][0] if lines else Place()

    def _pin(self, top: Place | None) -> None:
        self._top, self._characters_above = top, None

    def _move_to(self, top: Place) -> None:
        """Starts the view at `top`, or follows new output again if the end is then in view."""
        self._pin(top if next(islice(self.rows_from(top), self.height, None), None) else None)

    def _rows_at(self, place: Place) -> list[Row]:
        parts = self.document.entries[place.entry].parts()
        return laid_out(parts[place.part], self.width) if place.part < len(parts) else []

    def _character_counts(self, place: Place) -> list[int]:
        """Returns how much of the part's text precedes each of its rows."""
        sizes = (sum(map(str.isalnum, row.copied())) for row in self._rows_at(place)[:-1])
        return [0, *accumulate(sizes)]

    def _guess_offset(self, place: Place) -> int:
        entry = self.document.entries[place.entry]
        share = (place.part + place.row / len(self._rows_at(place))) / len(entry.parts())
        return self.document.starts[place.entry] + int(share * entry.guess_height())
