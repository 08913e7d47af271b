"""Helpers that arrange styled text in the rows of a widget."""

from collections.abc import Iterable

from goaltui.ui.drawing.rows import Span, Spans, blank, cells, indented, shortened, wrap
from goaltui.util.text import printable


def single_row(text: str, width: int) -> str:
    """Returns any text as one safe row, which ends in an ellipsis if it had to be cut."""
    return shortened(" ".join(printable(text[: 400 + 4 * width]).split()), width)


def paragraph(text: str, style: str, width: int, mark: Span = ("", "")) -> list[Spans]:
    """Wraps the text, with `mark` before its first row and the other rows indented to match."""
    indent = cells([mark])
    rows = wrap([(printable(text), style)], max(width - indent, 2))
    return [row.spans for row in indented(rows, (mark,), blank(indent))]


def spread(left: Iterable[Span], right: Spans, width: int, filler: Span = (" ", "")) -> Spans:
    """Returns one row with `right` at its far end, or without it if there is no room."""
    left = tuple(left)
    right = right if cells(left + right) <= width else ()
    return (*left, (filler[0] * (width - cells(left + right)), filler[1]), *right)


def window(selected: int, count: int, room: int) -> range:
    """Returns the part of a list that fits in `room` rows, with the selected item in view."""
    first = max(0, min(selected - room // 2, count - room))
    return range(first, min(first + room, count))
