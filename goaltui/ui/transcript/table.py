"""Fits a table to the width. Cells wrap; if that is not enough, each record becomes a list."""

from collections.abc import Sequence
from itertools import zip_longest

from msgspec import Struct

from goaltui.ui.drawing.rows import Row, Span, blank, cells, restyled, wrap

Record = Sequence[Sequence[Span]]

NARROWEST_COLUMN = 8


class Table(Struct, frozen=True):
    header: Record
    records: Sequence[Record]
    alignments: Sequence[str]
    hidden: int | None  # records that an earlier chunk showed; None if the table starts here
    continues: bool

    def rows(self, width: int) -> list[Row]:
        widths = self._column_widths(width - 3 * len(self.header) - 1)
        if widths is None:
            return self._listed(width)
        rows = []
        if self.hidden is None:
            header = [restyled(cell, under="bold") for cell in self.header]
            rows += [_rule("╭┬╮", widths), *self._record(header, widths), _rule("├┼┤", widths)]
        records = [self._record(record, widths) for record in self.records[self.hidden :]]
        ruled = any(len(record) > 1 for record in records)
        for number, record in enumerate(records):
            rows += [_rule("├┼┤", widths), *record] if ruled and number else record
        return rows if self.continues else [*rows, _rule("╰┴╯", widths)]

    def _column_widths(self, room: int) -> list[int] | None:
        columns = zip(self.header, *self.records, strict=True)
        widths = [max(1, *map(cells, column)) for column in columns]
        if sum(min(width, NARROWEST_COLUMN) for width in widths) > room:
            return None
        # The narrow columns get what they need, and the wide ones share the rest.
        for done, column in enumerate(sorted(range(len(widths)), key=widths.__getitem__)):
            widths[column] = min(widths[column], room // (len(widths) - done))
            room -= widths[column]
        return widths

    def _record(self, record: Record, widths: list[int]) -> list[Row]:
        wrapped = [wrap(cell, width, tab=1) for cell, width in zip(record, widths, strict=True)]
        rows = []
        for line in zip_longest(*wrapped, fillvalue=Row()):
            spans: list[Span] = [("│", "border")]
            for cell, width, alignment in zip(line, widths, self.alignments, strict=True):
                spare = width - cells(cell.spans)
                left = {"right": spare, "center": spare // 2}.get(alignment, 0)
                spans += [*blank(left + 1), *cell.spans, *blank(spare - left + 1), ("│", "border")]
            rows.append(Row(tuple(spans)))
        return rows

    def _listed(self, width: int) -> list[Row]:
        rows = []
        for record in self.records[self.hidden :] or [[()] * len(self.header)]:
            rows.append(Row((("─" * width, "border"),)))
            for name, cell in zip(self.header, record, strict=True):
                rows += wrap([*restyled((*name, (": ", "")), under="bold"), *cell], width)
        return rows


def _rule(joints: str, widths: list[int]) -> Row:
    left, middle, right = tuple(joints)
    return Row(((left + middle.join("─" * (width + 2) for width in widths) + right, "border"),))
