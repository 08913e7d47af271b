"""The frame that every panel shares. Panels are no screens, so the footer stays in sight."""

from rich.segment import Segment
from rich.style import Style
from textual.events import Key, Paste
from textual.strip import Strip

from goaltui.ui.lines import Line, brief, spread
from goaltui.ui.painted import Scrolled
from goaltui.ui.theme import BOLD

FRAME_COLUMNS, FRAME_ROWS = 4, 2


class Panel(Scrolled):
    closed = False

    @property
    def has_keys(self) -> bool:
        return True

    def take(self, event: Key | Paste) -> bool:
        """False leaves the event to the rest of the screen."""
        raise NotImplementedError

    def cancel(self) -> None:
        """What Esc does."""
        self.close()

    def close(self) -> None:
        self.closed = True
        self.display = False
        self.remove()

    def framed(
        self, title: str, rows: list[Line], hint: str, width: int, edge: Style
    ) -> list[Line]:
        dash, inner = Segment("─", edge), width - FRAME_COLUMNS
        heading = [Segment("╭─", edge), Segment(f" {brief(title, inner - 2)} ", edge + BOLD)]
        footing = [Segment("╰─", edge), Segment(f" {brief(hint, inner - 2)} ", self.ink.dim)]
        fitted = (Strip(row).adjust_cell_length(inner, self.ink.text) for row in rows)
        return [
            spread(heading, [Segment("╮", edge)], width, dash),
            *([Segment("│ ", edge), *row, Segment(" │", edge)] for row in fitted),
            spread(footing, [Segment("╯", edge)], width, dash),
        ]

    def scroll_hint(self, shown: range, total: int) -> list[str]:
        if not self.overflows:
            return []
        return [f"PgUp/PgDn {shown.start + 1}-{shown.stop} of {total:,}"]
