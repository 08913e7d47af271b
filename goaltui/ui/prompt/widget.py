"""The prompt on the screen: queued messages, the menu, and the draft between two rules."""

from collections.abc import Callable
from pathlib import Path

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual import events
from textual.geometry import Offset

from goaltui import protocol
from goaltui.ui.lines import Line, brief, spread, window
from goaltui.ui.painted import Painted
from goaltui.ui.prompt.completion import usage
from goaltui.ui.prompt.draft import Draft
from goaltui.ui.prompt.editor_view import editor_row
from goaltui.ui.theme import BOLD, REVERSE
from goaltui.util.errors import UserError

MENU_ROWS = 8
QUEUED_ROWS = 3
MARGIN = 2


class Prompt(Painted):
    def __init__(
        self,
        workspace: Path,
        send: Callable[[protocol.Submit | protocol.Recall], None],
        refuse: Callable[[str], None],
    ) -> None:
        super().__init__()
        self.draft = Draft(workspace, self.redraw)
        self._send = send
        self._refuse = refuse
        self._queued: tuple[str, ...] = ()
        self._placeholder = _placeholder(protocol.StatusChanged())
        self._recalling = False
        self._has_keys = True

    @property
    def empty(self) -> bool:
        return not self.draft.editor.text

    @property
    def _shell(self) -> bool:
        return self.draft.editor.text.startswith("!")

    def show(self, status: protocol.StatusChanged) -> None:
        if (status.queued, _placeholder(status)) != (self._queued, self._placeholder):
            self._queued, self._placeholder = status.queued, _placeholder(status)
            self.redraw()

    def set_has_keys(self, has_keys: bool) -> None:
        self._has_keys = has_keys
        self.redraw()

    def take(self, event: events.Key | events.Paste) -> None:
        self.redraw()
        try:
            if isinstance(event, events.Paste):
                self.draft.paste(event.text)
            elif event.key == "up" and self.empty and self._queued:
                self._recalling = True
                self._send(protocol.Recall())
            elif (text := self.draft.press(event)) is not None:
                self._recalling = False
                self._send(protocol.Submit(text))
        except UserError as error:
            self._refuse(str(error))

    def take_back(self, text: str) -> bool:
        self.redraw()
        asked_for, self._recalling = self._recalling, False
        return self.draft.take_back(text, asked_for=asked_for)

    def clear(self) -> None:
        self.draft.clear()
        self.redraw()

    def close_menu(self) -> bool:
        self.redraw()
        return self.draft.close_menu()

    def draw(self, width: int, room: int) -> list[Line]:
        editor = self.draft.editor
        editor.width = width - MARGIN - 1
        spans = editor.rows()
        row, column = editor.place(spans)
        shown = window(row, len(spans), max(room // 3, 1) if self._has_keys else 2)
        above = self._menu(width, min(MENU_ROWS, room // 3)) or self._queue(width)
        lines = [self._row(spans, number, row, width) for number in shown]
        top = self._rule(width, _more("↑", shown.start) or ("shell command" if self._shell else ""))
        bottom = [] if self.cramped else [self._rule(width, _more("↓", len(spans) - shown.stop))]
        if self._has_keys:  # input methods open their window at the terminal's own cursor
            below = shown.stop - row + len(bottom) + (1 if self.cramped else 2)
            self.app.cursor_position = Offset(MARGIN + column, self.app.size.height - below)
        return [*above, top, *lines, *bottom]

    def _row(self, spans: list[tuple[int, int]], number: int, cursor_row: int, width: int) -> Line:
        ink, editor = self.ink, self.draft.editor
        mark, style = (ink.warning, ink.warning) if self._shell else (ink.accent, ink.text)
        if not self._has_keys:
            mark = style = ink.dim
        if self.draft.selected:
            style += REVERSE
        cursor = self._has_keys and number == cursor_row
        line = [Segment("❯ " if number == 0 else " " * MARGIN, mark + BOLD)]
        line += editor_row(editor, spans[number], ink, style, cursor)
        ghost = usage(editor.text) if editor.text else self._placeholder
        if ghost and cursor and editor.cursor == len(editor.text):
            ghost = brief(ghost, width - MARGIN - len(editor.text))
            line[-1:] = [Segment(ghost[:1], ink.text + REVERSE), Segment(ghost[1:], ink.dim)]
        return line

    def _rule(self, width: int, note: str) -> Line:
        ink = self.ink
        dash = Segment("─", ink.warning if self._shell else ink.border)
        label = [Segment(f" {note} ", ink.warning if self._shell else ink.dim), dash, dash]
        return spread([], label if note else [], width, dash)

    def _menu(self, width: int, room: int) -> list[Line]:
        offers, ink = self.draft.offers, self.ink
        if not offers or not self._has_keys:
            return []
        column = min(max(cell_len(offer.label) for offer in offers) + 2, width - MARGIN)
        rows = [self._rule(width, f"Tab completes · {self.draft.highlighted + 1}/{len(offers)}")]
        for number in window(self.draft.highlighted, len(offers), room):
            offer, current = offers[number], number == self.draft.highlighted
            label = ("▸ " if current else "  ") + set_cell_size(brief(offer.label, column), column)
            description = brief(offer.description, width - MARGIN - column)
            styles = (ink.accent + BOLD, ink.text) if current else (ink.text, ink.dim)
            rows.append([Segment(label, styles[0]), Segment(description, styles[1])])
        return rows

    def _queue(self, width: int) -> list[Line]:
        shown = self._queued[-1 if self.cramped else -QUEUED_ROWS :]
        label = Segment("  ↳ queued: ", self.ink.dim)
        room = width - len(label.text)
        rows = [[label, Segment(brief(text, room), self.ink.text)] for text in shown]
        if len(self._queued) > len(shown) and not self.cramped:
            more = f"  ↳ {len(self._queued) - len(shown)} earlier"
            rows.insert(0, [Segment(more, self.ink.dim)])
        return rows


def _more(arrow: str, rows: int) -> str:
    return f"{arrow} {rows} more" if rows else ""


def _placeholder(status: protocol.StatusChanged) -> str:
    goal = status.goal
    if status.queued:
        return "Up takes back the last queued message"
    if status.busy or (goal and goal.status == "active"):
        return "Type to steer the agent"
    if goal and goal.status == "paused":
        return "Answer the agent to go on" if goal.reason == "blocked" else "Chat, or /goal resume"
    return "Set a /goal, or just ask"
