"""The panel that finds an earlier session to open."""

import time
from collections.abc import Callable

from textual.events import Key, Paste

from goaltui.protocol import SessionSummary, Submit
from goaltui.ui.drawing.layout import single_row, spread, window
from goaltui.ui.drawing.rows import Spans
from goaltui.ui.input_box.editor import NEW_LINE_KEYS, Editor
from goaltui.ui.input_box.editor_view import editor_row
from goaltui.ui.panels.panel import FRAME_COLUMNS, FRAME_ROWS, Panel, framed
from goaltui.util.text import count

LISTED = 12
STEPS = {"up": -1, "down": 1, "pageup": -LISTED, "pagedown": LISTED}
SHOWS_ID_FROM = 70  # columns


class SessionPicker(Panel):
    def __init__(self, sessions: tuple[SessionSummary, ...], send: Callable[[Submit], None]):
        super().__init__()
        self._sessions = sessions
        self._send = send
        self._query = Editor()
        self._chosen = 0
        self._id_width = min(max((len(session.id) for session in sessions), default=0), 24)

    def handle(self, event: Key | Paste) -> bool:
        before = self._query.text
        if isinstance(event, Paste):
            self._query.insert(single_row(event.text, 200))
        elif event.character == "/" and not before:  # the start of another command
            self.close()
            return False
        elif event.key in STEPS:
            self.scroll_rows(STEPS[event.key])
        elif event.key == "enter" and (found := self._found()):
            self.close()
            self._send(Submit(f"/resume {found[self._chosen].id}"))
        elif event.key not in NEW_LINE_KEYS:
            self._query.press(event)
        if self._query.text != before:
            self._chosen = 0
        self.redraw()
        return True

    def scroll_rows(self, rows: int) -> None:
        self._chosen = max(0, min(self._chosen + rows, len(self._found()) - 1))
        self.redraw()

    def draw(self, width: int, room: int) -> list[Spans]:
        inner, found = width - FRAME_COLUMNS, self._found()
        query = editor_row(self._query, 0, len(self._query.text), cursor=True)
        height = max(min(len(self._sessions), LISTED, room - FRAME_ROWS - 1), 1)
        shown = window(self._chosen, len(found), height)
        rows = [self._row(found[number], number == self._chosen, inner) for number in shown]
        rows = rows or [(("  No session matches.", "dim"),)]
        rows = [(("Search: ", "dim"), *query), *rows, *[()] * (height - len(rows))]
        hint = f"Enter opens · Esc closes · {len(found)} of {len(self._sessions)}"
        return framed("Sessions", rows, hint, width, "accent")

    def _found(self) -> list[SessionSummary]:
        words = self._query.text.casefold().split()

        def matches(session: SessionSummary) -> bool:
            text = f"{session.title} {session.status} {session.id}".casefold()
            return all(word in text for word in words)

        return list(filter(matches, self._sessions))

    def _row(self, session: SessionSummary, chosen: bool, width: int) -> Spans:
        facts = f"  {session.status:<10} {_age(session.updated):>11}"
        if width >= SHOWS_ID_FROM:
            facts += f"  {single_row(session.id, 24):<{self._id_width}}"
        facts = facts if width >= 50 else f" {session.status}"
        title = single_row(session.title, width - len(facts) - 2)
        left = (f"▸ {title}", "bold accent") if chosen else (f"  {title}", "")
        return spread([left], ((facts, "dim"),), width)


def _age(updated: float) -> str:
    minutes = int(time.time() - updated) // 60
    if minutes < 60:
        return f"{minutes} min ago" if minutes > 0 else "just now"
    return f"{minutes // 60} h ago" if minutes < 1440 else f"{count(minutes // 1440, 'day')} ago"
