"""The base class of panels. A panel is not a Textual screen, so the footer stays visible."""

from collections.abc import Sequence

from textual.events import Key, Paste

from goaltui.ui.drawing.layout import single_row, spread
from goaltui.ui.drawing.rows import Spans, fitted
from goaltui.ui.drawing.widget import ScrollingWidget

FRAME_COLUMNS, FRAME_ROWS = 4, 2


class Panel(ScrollingWidget):
    closed = False
    active = True  # typed keys come here, and not to the input box

    def handle(self, event: Key | Paste) -> bool:
        """Returns False to leave the event to the rest of the screen."""
        raise NotImplementedError

    def cancel(self) -> None:
        """Handles Esc."""
        self.close()

    def close(self) -> None:
        self.closed = True
        self.display = False
        self.remove()

    def hint_with_scrolling(self, hint: str, shown: range) -> str:
        place = f"PgUp/PgDn {shown.start + 1}-{shown.stop} of {self._total:,}"
        return f"{place} · {hint}" if self.overflows else hint


def framed(title: str, rows: Sequence[Spans], hint: str, width: int, colour: str) -> list[Spans]:
    inner = width - FRAME_COLUMNS
    top = ("╭─", colour), (f" {single_row(title, inner - 2)} ", f"bold {colour}")
    bottom = ("╰─", colour), (f" {single_row(hint, inner - 2)} ", "dim")
    return [
        spread(top, (("╮", colour),), width, ("─", colour)),
        *((("│ ", colour), *fitted(row, inner), (" │", colour)) for row in rows),
        spread(bottom, (("╯", colour),), width, ("─", colour)),
    ]
