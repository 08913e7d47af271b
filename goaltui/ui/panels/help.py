"""The panel that lists every command and every key."""

from collections.abc import Iterable
from itertools import zip_longest

from textual.events import Key, Paste

from goaltui.protocol import CommandHelp
from goaltui.ui.drawing.layout import paragraph
from goaltui.ui.drawing.rows import Spans, fitted
from goaltui.ui.drawing.widget import PAGE_KEYS
from goaltui.ui.input_box.editor import typed_character
from goaltui.ui.keys import KEYS
from goaltui.ui.panels.panel import FRAME_COLUMNS, FRAME_ROWS, Panel, framed
from goaltui.util.text import printable

PREFIXES = (("!COMMAND", "Run a command yourself"), ("@FILE", "Complete a file's name"))
COMMAND_COLUMN, KEY_COLUMN = 21, 16
SIDE_BY_SIDE_FROM = 110  # columns
GAP = 2


class HelpPanel(Panel):
    def __init__(self, commands: tuple[CommandHelp, ...]) -> None:
        super().__init__()
        self._commands = commands

    def handle(self, event: Key | Paste) -> bool:
        key = event.key if isinstance(event, Key) else ""
        if key in PAGE_KEYS:
            self.page(PAGE_KEYS[key])
        elif key in ("up", "down"):
            self.scroll_rows(-1 if key == "up" else 1)
        elif key in ("enter", "f1"):
            self.close()
        else:
            if isinstance(event, Paste) or typed_character(event):
                self.close()  # the user has found what to type
            return False
        return True

    def draw(self, width: int, room: int) -> list[Spans]:
        rows = self._tables(width - FRAME_COLUMNS, long_usages=True)
        if len(rows) > room - FRAME_ROWS:  # the input box shows a command's usage too
            rows = self._tables(width - FRAME_COLUMNS, long_usages=False)
        shown = self.in_view(len(rows), room - FRAME_ROWS)
        hint = self.hint_with_scrolling("Esc closes", shown)
        return framed("Help", rows[shown.start : shown.stop], hint, width, "accent")

    def _tables(self, width: int, *, long_usages: bool) -> list[Spans]:
        beside, left = width >= SIDE_BY_SIDE_FROM, width * 13 // 20
        widths = (left - GAP, width - left) if beside else (width, width)
        described = (_describe(command, long_usages) for command in self._commands)
        commands = _table("Commands", described, COMMAND_COLUMN, widths[0])
        keys = _table("Keys", (*PREFIXES, *KEYS), KEY_COLUMN, widths[1])
        if not beside:
            return [*commands, (), *keys]
        return [fitted(a, left) + b for a, b in zip_longest(commands, keys, fillvalue=())]


def _table(title: str, entries: Iterable[tuple[str, str]], column: int, width: int) -> list[Spans]:
    column = column if width >= 2 * column else 2
    rows: list[Spans] = [((title, "bold"),)]
    for name, meaning in entries:
        if len(name) >= column:
            rows += paragraph(name, "accent", width)
            name = ""
        rows += paragraph(meaning, "", width, (name.ljust(column), "accent"))
    return rows


def _describe(command: CommandHelp, long_usages: bool) -> tuple[str, str]:
    aliases = "".join(f"; also /{alias}" for alias in command.aliases)
    name = printable(f"/{command.name} {command.usage}").strip()
    if len(name) < COMMAND_COLUMN or not command.usage:
        return name, command.description + aliases
    usage = f": {command.usage}" if long_usages else ""
    return name.partition(" ")[0], command.description + usage + aliases
