"""Draws the input box: queued messages or the menu, and the text between two rules."""

from collections.abc import Callable
from pathlib import Path

from rich.cells import cell_len, set_cell_size
from textual.events import Key, Paste
from textual.geometry import Offset

from goaltui import protocol
from goaltui.ui.drawing.layout import single_row, spread, window
from goaltui.ui.drawing.rows import Spans
from goaltui.ui.drawing.widget import RowsWidget
from goaltui.ui.input_box.completion import Completer
from goaltui.ui.input_box.composer import Composer
from goaltui.ui.input_box.editor_view import editor_row

MENU_ROWS = 8
QUEUED_ROWS = 3
MARGIN = 2
QUEUED_LABEL = "  ↳ queued: "


class InputBox(RowsWidget):
    def __init__(
        self, workspace: Path, send: Callable[[protocol.Submit | protocol.Recall], None]
    ) -> None:
        super().__init__()
        self._completer = Completer(workspace, self._refresh_menu)
        self._composer = Composer(workspace, self._completer)
        self._send = send
        self._queued: tuple[str, ...] = ()
        self._placeholder = _placeholder(protocol.StatusChanged())
        self._recalling = False
        self._active = True  # typed keys come here, and not to a panel

    @property
    def text(self) -> str:
        return self._composer.text

    def show(self, status: protocol.StatusChanged) -> None:
        if (status.queued, _placeholder(status)) != (self._queued, self._placeholder):
            self._queued, self._placeholder = status.queued, _placeholder(status)
            self.redraw()

    def set_commands(self, commands: tuple[protocol.CommandHelp, ...]) -> None:
        self._completer.commands = commands
        self._refresh_menu()

    def set_active(self, active: bool) -> None:
        self._active = active
        self.redraw()

    def handle(self, event: Key | Paste) -> None:
        """Applies a key or a paste. Raises UserError, and changes nothing, if it is too long."""
        self.redraw()
        if isinstance(event, Paste):
            self._composer.paste(event.text)
        elif event.key == "up" and not self.text and self._queued:
            self._recalling = True
            self._send(protocol.Recall())
        elif (text := self._composer.press(event)) is not None:
            self._recalling = False
            self._send(protocol.Submit(text))

    def restore(self, text: str) -> bool:
        self.redraw()
        asked_for, self._recalling = self._recalling, False
        return self._composer.restore(text, asked_for=asked_for)

    def clear(self) -> bool:
        self.redraw()
        return self._composer.clear()

    def close_menu(self) -> bool:
        self.redraw()
        return self._composer.close_menu()

    def _refresh_menu(self) -> None:
        self._composer.refresh_menu()
        self.redraw()

    def draw(self, width: int, room: int) -> list[Spans]:
        editor = self._composer.editor
        ranges = editor.rows(width - MARGIN - 1)
        row, column = editor.locate_cursor(ranges)
        shown = window(row, len(ranges), max(room // 3, 1) if self._active else 2)
        above = self._menu(width, min(MENU_ROWS, room // 3)) or self._queue(width)
        rows = [self._row(*ranges[n], width, cursor=self._active and n == row) for n in shown]
        top = self._rule(width, _more("↑", shown.start) or "shell command" * self._is_shell)
        bottom = [self._rule(width, _more("↓", len(ranges) - shown.stop))] * (not self.short_screen)
        if self._active:  # input methods open their window at the terminal's own cursor
            below = shown.stop - row + len(bottom) + (1 if self.short_screen else 2)
            self.app.cursor_position = Offset(MARGIN + column, self.app.size.height - below)
        return [*above, top, *rows, *bottom]

    @property
    def _is_shell(self) -> bool:
        return self.text.startswith("!")

    def _row(self, start: int, end: int, width: int, *, cursor: bool) -> Spans:
        editor = self._composer.editor
        colour = "dim" if not self._active else "warning" if self._is_shell else ""
        style = f"{colour} reverse" if self._composer.selected else colour
        mark = (" " * MARGIN if start else "❯ ", f"bold {colour or 'accent'}")
        spans = editor_row(editor, start, end, cursor=cursor, style=style)
        hint = self._completer.usage(self.text) if self.text else self._placeholder
        if hint and cursor and editor.cursor == len(self.text):
            hint = single_row(hint, width - MARGIN - len(self.text))
            return (mark, *spans[:-1], (hint[:1], "reverse"), (hint[1:], "dim"))
        return (mark, *spans)

    def _rule(self, width: int, note: str) -> Spans:
        line, words = ("warning", "warning") if self._is_shell else ("border", "dim")
        return spread((), ((f" {note} ", words), ("──", line)) if note else (), width, ("─", line))

    def _menu(self, width: int, room: int) -> list[Spans]:
        suggestions = self._composer.suggestions
        if not suggestions or not self._active:
            return []
        current = self._composer.highlighted
        column = min(max(cell_len(each.label) for each in suggestions) + 2, width - MARGIN)
        rows = [self._rule(width, f"Tab completes · {current + 1}/{len(suggestions)}")]
        for number in window(current, len(suggestions), room):
            label = set_cell_size(single_row(suggestions[number].label, column), column)
            description = single_row(suggestions[number].description, width - MARGIN - column)
            if number == current:
                rows.append(((f"▸ {label}", "bold accent"), (description, "")))
            else:
                rows.append(((f"  {label}", ""), (description, "dim")))
        return rows

    def _queue(self, width: int) -> list[Spans]:
        shown = self._queued[-1 if self.short_screen else -QUEUED_ROWS :]
        room = width - len(QUEUED_LABEL)
        rows: list[Spans] = [((QUEUED_LABEL, "dim"), (single_row(t, room), "")) for t in shown]
        if len(self._queued) > len(shown) and not self.short_screen:
            rows.insert(0, ((f"  ↳ {len(self._queued) - len(shown)} earlier", "dim"),))
        return rows


def _more(arrow: str, rows: int) -> str:
    return f"{arrow} {rows} more" if rows else ""


def _placeholder(status: protocol.StatusChanged) -> str:
    goal = status.goal
    if status.queued:
        return "Up edits the last queued message"
    if status.busy or (goal and goal.status == "active"):
        return "Type to steer the agent"
    if goal and goal.status == "paused":
        return "Answer the agent to go on" if goal.reason == "blocked" else "Chat, or /goal resume"
    return "Set a /goal, or just ask"
