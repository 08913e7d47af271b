"""The transcript's widget: it paints the rows that changed, and handles the mouse."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from time import monotonic
from typing import Any

from textual import events
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from goaltui import protocol
from goaltui.cards import Card
from goaltui.ui.drawing.paint import Painter, painter_for
from goaltui.ui.drawing.rows import Row
from goaltui.ui.drawing.widget import WHEEL_ROWS
from goaltui.ui.transcript.card import CardEntry
from goaltui.ui.transcript.document import Document
from goaltui.ui.transcript.entries import Entry
from goaltui.ui.transcript.frame_timer import FrameTimer
from goaltui.ui.transcript.selection import (
    MARGIN,
    bounded,
    packed,
    selected_text,
    with_margin,
    word_at,
)
from goaltui.ui.transcript.viewport import PlacedRow, Viewport

PAGE_OVERLAP = 2
MORE_BELOW = " ↓ more "


class Transcript(ScrollView, can_focus=False):
    ALLOW_MAXIMIZE = False
    DEFAULT_CSS = """
    Transcript {
        background: $background;
        color: $foreground;
        overflow: hidden scroll;
        scrollbar-size-vertical: 1;
    }
    """

    def __init__(self, on_scroll: Callable[[int], None] = lambda _: None) -> None:
        """`on_scroll` gets the index of the entry at the top after the user has scrolled."""
        super().__init__()
        self._on_scroll = on_scroll
        self.document = Document()
        self._viewport = Viewport(self.document)
        self._pane = Size(0, 0)
        self._lines: list[PlacedRow] = []
        self._more_below = False
        self._frame_timer = FrameTimer(lambda: self.call_later(self._frame))
        self._framed_height = 0
        self._painting: Painter | None = None

    def show(self, event: protocol.TranscriptEvent | protocol.StreamEvent) -> None:
        self.document.apply(event)
        if isinstance(
            event, protocol.ToolStarted | protocol.ToolOutputStreamed | protocol.ToolFinished
        ):
            self._frame_timer.request_later()
        else:
            self._frame_timer.ask(urgent=not isinstance(event, protocol.StreamEvent))

    def mark_waiting(self, call_id: str | None) -> None:
        """Marks the one call that cannot start until the user allows it."""
        self.document.mark_waiting(call_id)
        self._frame_timer.ask(urgent=True)

    def reset(
        self, events: Sequence[protocol.TranscriptEvent], welcome: Card | None = None
    ) -> None:
        document = Document([CardEntry(welcome)] if welcome else [])
        for event in events:
            document.apply(event)
        document.interrupt_calls()
        self._replace(document)

    def show_entries(self, entries: Sequence[Entry]) -> None:
        self._replace(Document(entries))

    def go_to(self, entry: int) -> None:
        self._viewport.go_to(entry)
        self._update()

    def _replace(self, document: Document) -> None:
        self.document = self._viewport.document = document
        self._framed_height = document.guess_height()
        self._drop_selection()
        self.follow()

    def toggle_details(self) -> None:
        self._viewport.toggle_details()
        self._drop_selection()
        self._update()

    def page(self, direction: int) -> None:
        """Scrolls up for -1, and down for 1."""
        self.scroll_rows(direction * max(self._pane.height - PAGE_OVERLAP, 1))

    def follow(self) -> None:
        self._viewport.follow()
        self._update()

    # Painting

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.refresh())

    def render_lines(self, crop: Region) -> list[Strip]:
        self._fit()
        self._painting = painter_for(self.app)
        try:
            return super().render_lines(crop)
        finally:
            self._painting = None

    def render_line(self, y: int) -> Strip:
        if self._painting:
            return self._strip(y, self._painting)
        # Textual is asking what lies under the mouse. Offsets would slow every frame down.
        if not self._lines:
            return Strip.blank(self._pane.width)
        place, row = self._lines[min(y, len(self._lines) - 1)]
        start = 0 if y < len(self._lines) else MARGIN + len(row.text)
        return self._strip(y, painter_for(self.app)).apply_offsets(start, packed(place))

    def _strip(self, y: int, painter: Painter) -> Strip:
        width = self._pane.width
        if y >= len(self._lines):
            return painter.strip((), width)
        place, row = self._lines[y]
        selection = self.text_selection
        selected = bounded(selection, self._lines).get_span(packed(place)) if selection else None
        spans = with_margin(row, selected)
        if self._more_below and y == self._pane.height - 1:
            badge = painter.strip(((MORE_BELOW, "badge"),), len(MORE_BELOW) + MARGIN)
            return painter.strip(spans, max(width - badge.cell_length, 0)) + badge
        return painter.strip(spans, width)

    def _fit(self) -> None:
        pane = self.scrollable_content_region.size
        if pane == self._pane or not pane.area:
            return
        if pane.width != self._pane.width:
            self._drop_selection()
        self._pane = pane
        self._viewport.resize(max(pane.width - 2 * MARGIN, 4), pane.height)
        self._update()

    def _frame(self) -> None:
        started, height = monotonic(), self.document.guess_height()
        self._update()
        self._frame_timer.drew(started, flooded=height - self._framed_height > self._pane.height)
        self._framed_height = height

    def _update(self) -> None:
        if not self._pane.area:
            return
        before, self._lines = self._lines, self._viewport.lines()
        above, below = self._viewport.hidden(self._lines)
        changed = [y for y, (old, new) in enumerate(zip_longest(before, self._lines)) if old != new]
        if self._more_below != bool(below):
            self._more_below = bool(below)
            changed.append(self._pane.height - 1)
        if changed:
            self.refresh(Region(0, min(changed), self.size.width, max(changed) - min(changed) + 1))
        self._place_scrollbar(above, below)

    # Scrolling

    def _place_scrollbar(self, above: int, below: int) -> None:
        # Assigning to `virtual_size` would lay the whole screen out again for each frame.
        height = above + self._pane.height + below
        self.set_reactive(Transcript.virtual_size, Size(self._pane.width, height))
        self.set_reactive(Transcript.scroll_y, above)
        self.set_reactive(Transcript.scroll_target_y, above)
        self.vertical_scrollbar.window_virtual_size = height
        self.vertical_scrollbar.position = above

    def scroll_rows(self, rows: int) -> None:
        if rows < 0 or self._more_below:
            self._viewport.scroll(rows)
            self._scrolled()

    def _scrolled(self) -> None:
        self._update()
        if top := next((place for place, row in self._lines if row.text), None):
            self._on_scroll(top.entry)

    def scroll_to(self, x: float | None = None, y: float | None = None, **_: Any) -> None:
        """Follows the scroll bar's thumb when it is dragged."""
        if y is not None and self.max_scroll_y:
            self._viewport.seek(y / self.max_scroll_y)
            self._scrolled()

    def scroll_page_up(self, **_: Any) -> None:
        self.page(-1)

    def scroll_page_down(self, **_: Any) -> None:
        self.page(1)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """Follows Textual, which scrolls while a selection is dragged to the edge."""
        if self.text_selection and (rows := round(new_value) - round(old_value)):
            self.scroll_rows(rows)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.prevent_default().stop()
        self.scroll_rows(-WHEEL_ROWS)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.prevent_default().stop()
        self.scroll_rows(WHEEL_ROWS)

    # Clicking and selecting

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # a double click would select the whole session
        offset = event.get_content_offset(self)
        if event.widget is not self or offset is None or offset.y >= len(self._lines):
            return
        if self.text_selection:  # the end of a drag
            return
        line = place, row = self._lines[offset.y]
        on_badge = offset.x >= self._pane.width - len(MORE_BELOW) - MARGIN
        if self._more_below and on_badge and offset.y == self._pane.height - 1:
            self.follow()
        elif self.document.entries[place.entry].foldable and row != Row():
            self._viewport.toggle(place.entry)
            self._update()
        elif event.chain > 1 and (word := word_at(line, offset.x)):
            self.screen.selections = {self: word}

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        if not self._lines:
            return None
        return selected_text(bounded(selection, self._lines), self._viewport), "\n"

    def _drop_selection(self) -> None:
        """Clears the selection, because its rows are about to hold other text."""
        if self._lines and self.text_selection:
            self.screen.clear_selection()
