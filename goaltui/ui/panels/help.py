"""Every command and every key."""

from collections.abc import Iterable
from itertools import zip_longest

from rich.segment import Segment
from textual.events import Key, Paste

from goaltui.session import slash
from goaltui.ui.keys import KEYS
from goaltui.ui.lines import Line, hanging, spread
from goaltui.ui.painted import PAGE_KEYS
from goaltui.ui.panels.panel import FRAME_COLUMNS, FRAME_ROWS, Panel
from goaltui.ui.prompt.editor import typed_character

SIGILS = (
    ("!COMMAND", "Run a command yourself"),
    ("@FILE", "Complete a file's name"),
)
COMMAND_COLUMN, KEY_COLUMN = 21, 16
SIDE_BY_SIDE_FROM = 110  # columns
GAP = 2


class HelpPanel(Panel):
    def take(self, event: Key | Paste) -> bool:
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

    def draw(self, width: int, room: int) -> list[Line]:
        rows = self._tables(width - FRAME_COLUMNS)
        shown = self.in_view(len(rows), room - FRAME_ROWS)
        hint = " · ".join(["Esc closes", *self.scroll_hint(shown, len(rows))])
        return self.framed("Help", rows[shown.start : shown.stop], hint, width, self.ink.accent)

    def _tables(self, width: int) -> list[Line]:
        beside = width >= SIDE_BY_SIDE_FROM
        left = width * 13 // 20
        widths = (left - GAP, width - left) if beside else (width, width)
        commands = self._table("Commands", _commands(), COMMAND_COLUMN, widths[0])
        keys = self._table("Keys", (*SIGILS, *KEYS), KEY_COLUMN, widths[1])
        if not beside:
            return [*commands, [], *keys]
        blank = Segment(" ", self.ink.text)
        pairs = zip_longest(commands, keys, fillvalue=[blank])
        return [spread(command, [], left, blank) + key for command, key in pairs]

    def _table(
        self, title: str, entries: Iterable[tuple[str, str]], column: int, width: int
    ) -> list[Line]:
        ink, column = self.ink, column if width >= 2 * column else 2
        rows = [[Segment(title, ink.strong)]]
        for name, meaning in entries:
            if len(name) >= column:
                rows += hanging(Segment("", ink.text), name, ink.accent, width)
                name = ""
            rows += hanging(Segment(name.ljust(column), ink.accent), meaning, ink.text, width)
        return rows


def _commands() -> Iterable[tuple[str, str]]:
    for command in slash.TABLE:
        aliases = "".join(f"; also /{alias}" for alias in command.aliases)
        name = f"/{command.name} {command.usage}".strip()
        if len(name) < COMMAND_COLUMN:
            yield name, command.description + aliases
        else:
            yield f"/{command.name}", f"{command.description}: {command.usage}{aliases}"
