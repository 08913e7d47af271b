"""Turns rows and their looks into Textual's strips."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from goaltui.ui.palette import Palette
from goaltui.ui.transcript.rows import Row, Spans, blank, cut, restyled

MARGIN = 1  # cells on each side; not CSS padding, from which Textual cannot start a selection

_ATTRIBUTES = ("bold", "italic", "underline", "strike", "reverse")
_IN_COLOUR = {"code": "type", "selected": "text on_selection", "badge": "accent on_surface"}
_WITHOUT_COLOUR = {"code": "bold", "selected": "reverse", "badge": "reverse"}


class Painter:
    def __init__(self, palette: Palette, colourless: bool, base: Style) -> None:
        self._palette, self._base = palette, base
        self._aliases = _WITHOUT_COLOUR if colourless else _IN_COLOUR
        self._style = lru_cache(maxsize=256)(self._resolve)

    def strip(self, spans: Spans, width: int) -> Strip:
        segments = [Segment(text, self._style(look)) for text, look in spans if text]
        return Strip(segments).adjust_cell_length(width, self._base)

    def _resolve(self, look: str) -> Style:
        """Later words win. A word is an attribute, a palette colour, or `on_` and a colour."""
        style = self._base
        for word in " ".join(self._aliases.get(word, word) for word in look.split()).split():
            if word in _ATTRIBUTES:
                style += Style.parse(word)
            elif word.startswith("on_"):
                style += Style(bgcolor=getattr(self._palette, word.removeprefix("on_")))
            else:
                style += Style(color=getattr(self._palette, word))
        return style


painter_for = lru_cache(maxsize=4)(Painter)


def with_margin(row: Row, selected: tuple[int, int] | None) -> Spans:
    """`selected` counts characters from the pane's edge, and ends in -1 to take the rest."""
    spans = blank(MARGIN) + row.spans
    if selected is None:
        return spans
    length = MARGIN + len(row.text)
    start = max(selected[0], MARGIN + row.margin)
    end = min(length if selected[1] < 0 else selected[1], length - row.edge)
    if start >= end:
        return spans
    marked = restyled(cut(spans, start, end), over="selected")
    return cut(spans, 0, start) + marked + cut(spans, end, length)
