"""Mouse selection. Textual is given a packed `Place` as `y`, so selections survive scrolling."""

import re

from rich.cells import set_cell_size
from textual.geometry import Offset
from textual.selection import Selection

from goaltui.ui.drawing.rows import Row, Spans, blank, marked
from goaltui.ui.transcript.viewport import Place, PlacedRow, Viewport

MARGIN = 1  # cells on each side; not CSS padding, from which Textual cannot start a selection

_STRIDE = 2**20  # larger than any count of rows or parts
_WORD = re.compile(r"[\w~/.:@%+=?&#-]*[\w/]")  # a path or an address is one word


def packed(place: Place) -> int:
    return (place.entry * _STRIDE + place.part) * _STRIDE + place.row


def bounded(selection: Selection, lines: list[PlacedRow]) -> Selection:
    """Limits a selection that leaves the pane to what is in view."""
    (first, _), (last, row) = lines[0], lines[-1]
    start, end = selection
    return Selection(
        Offset(0, packed(first)) if start is None else start,
        Offset(MARGIN + len(row.text), packed(last)) if end is None else end,
    )


def selected_text(selection: Selection, viewport: Viewport) -> str:
    """Returns the selected text, without decoration and with wrapped lines joined again."""
    rest, row_number = divmod(selection.start.y if selection.start else 0, _STRIDE)
    pieces: list[str] = []
    for place, row in viewport.rows_from(Place(*divmod(rest, _STRIDE), row_number)):
        span = selection.get_span(packed(place))
        if span is None:
            break
        start, end = span
        text = row.copied(start - MARGIN, None if end < 0 else max(end - MARGIN, 0))
        pieces += [row.joiner, text]
    return "".join(pieces[1:])


def with_margin(row: Row, selected: tuple[int, int] | None) -> Spans:
    """Adds the margin and marks `selected`, which counts from the pane's edge; -1 is the end."""
    spans = blank(MARGIN) + row.spans
    if selected is None:
        return spans
    length = MARGIN + len(row.text)
    start = max(selected[0], MARGIN + row.margin)
    end = min(length if selected[1] < 0 else selected[1], length - row.edge)
    return marked(spans, start, end, "selected") if start < end else spans


def word_at(line: PlacedRow, column: int) -> Selection | None:
    place, row = line
    text, y = " " * MARGIN + row.text, packed(place)
    index = len(set_cell_size(text, column))
    word = next((word for word in _WORD.finditer(text) if word.start() <= index < word.end()), None)
    return Selection(Offset(word.start(), y), Offset(word.end(), y)) if word else None
