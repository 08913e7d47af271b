"""Base classes for widgets that draw their own rows, and repaint only the rows that changed."""

from typing import ClassVar

from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from goaltui.ui.drawing.paint import painter_for
from goaltui.ui.drawing.rows import Spans

SHORT_SCREEN = 16  # rows
WHEEL_ROWS = 3
PAGE_KEYS = {"pageup": -1, "pagedown": 1}


class RowsWidget(Widget):
    ALLOW_SELECT: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Spans] = []
        self._space: Size | None = None  # what the rows were drawn for
        self._stale = False

    def draw(self, width: int, room: int) -> list[Spans]:
        """Returns the widget's rows. The screen has space for `room` of them."""
        raise NotImplementedError

    @property
    def short_screen(self) -> bool:
        return self.app.size.height < SHORT_SCREEN

    def redraw(self) -> None:
        """Calls `draw` soon, and only once for a burst of changes."""
        if not self._stale:
            self._stale = True
            self.check_idle()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.refresh())

    def on_idle(self) -> None:
        if not self._stale or not (space := self._space):
            return
        before, self._stale = self._rows, False
        self._rows = self.draw(*space)
        if len(before) != len(self._rows):
            self.refresh(layout=True)
            return
        rows = enumerate(zip(before, self._rows, strict=True))
        if changed := [Region(0, y, space.width, 1) for y, (old, new) in rows if old != new]:
            self.refresh(*changed)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if (space := Size(width, container.height)) != self._space:
            self._space, self._stale = space, False
            self._rows = self.draw(*space)
            self.refresh()
        return len(self._rows)

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else ()
        return painter_for(self.app).strip(row, self.size.width)


class ScrollingWidget(RowsWidget):
    """A widget that may have more rows than fit."""

    _top = _shown = _total = 0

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
        """Returns which of `total` rows to draw. It scrolls if row `keeping` is out of view."""
        self._total, self._shown = total, min(total, max(room, 1))
        if keeping is not None:
            self._top = max(min(self._top, keeping), keeping - self._shown + 1)
        self._top = max(0, min(self._top, total - self._shown))
        return range(self._top, self._top + self._shown)
