"""The base of every widget but the transcript: rows drawn on demand, repainted if they changed."""

from typing import ClassVar

from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from goaltui.ui.lines import Line
from goaltui.ui.theme import Ink, ink_for

SHORT_SCREEN = 16
WHEEL_ROWS = 3
PAGE_KEYS = {"pageup": -1, "pagedown": 1}


class Painted(Widget):
    ALLOW_SELECT: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Line] = []
        self._drawn_for: tuple[Size, bool] | None = None
        self._stale = False

    def draw(self, width: int, room: int) -> list[Line]:
        """The widget's rows, of which there is space for `room`."""
        raise NotImplementedError

    @property
    def ink(self) -> Ink:
        return ink_for(self.app.current_theme.dark)

    @property
    def cramped(self) -> bool:
        return self.app.size.height < SHORT_SCREEN

    def redraw(self) -> None:
        """However often this is called in a burst, `draw` runs once."""
        if not self._stale:
            self._stale = True
            self.check_idle()

    def on_idle(self) -> None:
        if not self._stale or not self._drawn_for:
            return
        space, _ = self._drawn_for
        before, self._stale = self._rows, False
        self._rows = self.draw(*space)
        if len(before) != len(self._rows):
            self.refresh(layout=True)
            return
        rows = enumerate(zip(before, self._rows, strict=True))
        if changed := [Region(0, y, space.width, 1) for y, (old, new) in rows if old != new]:
            self.refresh(*changed)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._draw_for(Size(width, container.height))
        return len(self._rows)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._drawn_for:
            self._draw_for(self._drawn_for[0])  # the theme may have changed
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else []
        return Strip(row).adjust_cell_length(self.size.width, self.ink.text)

    def _draw_for(self, space: Size) -> None:
        wanted = (space, self.app.current_theme.dark)
        if wanted != self._drawn_for:
            self._drawn_for, self._stale = wanted, False
            self._rows = self.draw(*space)
            self.refresh()


class Scrolled(Painted):
    """Shows a part of more rows than fit."""

    _top = 0
    _shown = 0
    _total = 0

    @property
    def overflows(self) -> bool:
        return self._total > self._shown

    def scroll_rows(self, rows: int) -> None:
        self._top = max(0, min(self._top + rows, self._total - self._shown))
        self.redraw()

    def page(self, direction: int) -> None:
        self.scroll_rows(direction * max(self._shown - 1, 1))

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(WHEEL_ROWS)

    def in_view(self, total: int, room: int, keeping: int | None = None) -> range:
        """Which of `total` rows to draw, scrolling if need be to show row `keeping`."""
        self._total, self._shown = total, min(total, max(room, 1))
        if keeping is not None:
            self._top = max(min(self._top, keeping), keeping - self._shown + 1)
        self._top = max(0, min(self._top, total - self._shown))
        return range(self._top, self._top + self._shown)
