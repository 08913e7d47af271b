"""Mouse selection. Textual's `y` is a packed place, so a selection stays on its text."""

import re

from rich.cells import set_cell_size
from textual.geometry import Offset
from textual.selection import Selection

from goaltui.ui.transcript.paint import MARGIN
from goaltui.ui.transcript.viewport import Line, Place, Viewport

_STRIDE = 2**20  # more than a part has rows, or an entry parts
_WORD = re.compile(r"[\w~/.:@%+=?&#-]*[\w/]")  # a path or an address is one word


def packed(place: Place) -> int:
    return (place.entry * _STRIDE + place.part) * _STRIDE + place.row


def bounded(selection: Selection, lines: list[Line]) -> Selection:
    """A selection that runs out of the pane ends with what is in view."""
    (first, _), (last, row) = lines[0], lines[-1]
    start, end = selection
    return Selection(
        Offset(0, packed(first)) if start is None else start,
        Offset(MARGIN + len(row.text), packed(last)) if end is None else end,
    )


def selected_text(selection: Selection, viewport: Viewport) -> str:
    """Without decoration, and with wrapped lines whole again."""
    rest, row_number = divmod(selection.start.y if selection.start else 0, _STRIDE)
    pieces: list[str] = []
    for place, row in viewport.onward(Place(*divmod(rest, _STRIDE), row_number)):
        span = selection.get_span(packed(place))
        if span is None:
            break
        start, end = span
        text = row.copied(start - MARGIN, None if end < 0 else max(end - MARGIN, 0))
        pieces += [row.glue, text]
    return "".join(pieces[1:])


def word_at(line: Line, column: int) -> Selection | None:
    place, row = line
    text, y = " " * MARGIN + row.text, packed(place)
    index = len(set_cell_size(text, column))
    word = next((word for word in _WORD.finditer(text) if word.start() <= index < word.end()), None)
    return Selection(Offset(word.start(), y), Offset(word.end(), y)) if word else None
