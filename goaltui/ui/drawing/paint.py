"""Turns spans into Textual's strips, in the colours of the current theme."""

from collections.abc import Iterable
from functools import cache, lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.strip import Strip

from goaltui.ui.drawing.palette import Palette, palette_for
from goaltui.ui.drawing.rows import Span

_ATTRIBUTES = ("bold", "italic", "underline", "strike", "reverse")
# Styles that depend on whether the terminal shows colour: (with colour, without).
_ALIASES = {
    "code": ("type", "bold"),
    "selected": ("text on_selection", "reverse"),
    "badge": ("accent on_surface", "reverse"),
    "added_word": ("bold on_added_word", "bold underline"),
    "removed_word": ("bold on_removed_word", "bold underline"),
}


class Painter:
    def __init__(self, palette: Palette, colourless: bool) -> None:
        self._palette = palette
        self._aliases = {name: pair[colourless] for name, pair in _ALIASES.items()}
        self._style = lru_cache(maxsize=256)(self._resolve)

    def strip(self, spans: Iterable[Span], width: int) -> Strip:
        segments = [Segment(text, self._style(style)) for text, style in spans if text]
        return Strip(segments).adjust_cell_length(width, self._style(""))

    def _resolve(self, words: str) -> Style:
        """Reads each word as an attribute, a colour, or `on_` and a colour. Later words win."""
        style = Style(color=self._palette.text, bgcolor=self._palette.background)
        for word in " ".join(self._aliases.get(word, word) for word in words.split()).split():
            if word in _ATTRIBUTES:
                style += Style.parse(word)
            elif word.startswith("on_"):
                style += Style(bgcolor=getattr(self._palette, word.removeprefix("on_")))
            else:
                style += Style(color=getattr(self._palette, word))
        return style


_cached_painter = cache(Painter)


def painter_for(app: App[object]) -> Painter:
    return _cached_painter(palette_for(app.current_theme.dark), app.no_color)
