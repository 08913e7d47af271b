"""What each key does to the text being written, with its menu and its history."""

import re
from collections.abc import Callable
from pathlib import Path

from textual.events import Key

from goaltui import limits
from goaltui.ui.prompt.completion import Completer, Offer
from goaltui.ui.prompt.editor import Editor, typed_character
from goaltui.ui.prompt.history import History
from goaltui.util import paths
from goaltui.util.text import printable

PASTE_LINES, PASTE_CHARACTERS = 8, 1000  # a longer paste is folded
RECALL_LINES, RECALL_CHARACTERS = 30, 4000  # text that comes back is likelier to be edited


class Draft:
    def __init__(self, workspace: Path, on_change: Callable[[], None]) -> None:
        self.editor = Editor()
        self.selected = False  # the text was given back, and typing starts afresh
        self._history = History(paths.workspace_state(workspace) / "history.jsonl")
        self._set_aside = ""  # the draft, while history is browsed
        self._completer = Completer(workspace, self._reoffer)
        self._on_change = on_change
        self._offers: list[Offer] | None = []  # None until they are next needed
        self._picked: int | None = None  # by the arrows

    @property
    def offers(self) -> list[Offer]:
        if self._offers is None:
            self._offers = self._completer.offers(self.editor.text, self.editor.cursor)
        return self._offers

    @property
    def highlighted(self) -> int:
        return (self._picked or 0) % len(self.offers)

    def press(self, event: Key) -> str | None:
        """The message, if this key sends one. A `UserError` leaves the draft as it was."""
        editor, key = self.editor, event.key
        if self.selected and typed_character(event).strip():  # a space goes on from its end
            editor.set("")
        self.selected = False
        if key == "enter" and (self._picked is None or not self.offers):
            return self._take()
        if key in ("tab", "enter"):
            self._complete()
        elif key in ("up", "down"):
            self._move(-1 if key == "up" else 1)
        else:
            before = editor.text, editor.cursor
            editor.press(event)
            if (editor.text, editor.cursor) != before:
                self._edited(text=editor.text != before[0])
        return None

    def paste(self, text: str) -> None:
        text = re.sub("\r\n?", "\n", text)
        if len(text) > limits.MESSAGE_CHARACTERS:
            limits.require_text(text, "paste", limits.MESSAGE_CHARACTERS)
        if self.selected:
            self.editor.set("")
        self.editor.insert(self._inline_or_folded(text, PASTE_LINES, PASTE_CHARACTERS))
        self._edited()
        self.close_menu()

    def take_back(self, text: str, *, asked_for: bool) -> bool:
        """False if the user is writing something else, which leaves the text in the history."""
        self._stop_browsing()
        self._history.add(text)
        if self.editor.text and not self.selected:
            return False
        self._load(text)
        self.selected = not asked_for
        return True

    def clear(self) -> None:
        text = self.editor.expanded.strip()
        self.editor.set("")
        self._edited()
        if text:
            self._history.add(text)

    def close_menu(self) -> bool:
        was_open = bool(self.offers)
        self._offers, self._picked = [], None
        return was_open

    def _take(self) -> str | None:
        text = self.editor.expanded
        if not text.strip():
            return None
        limits.require_text(text, "message", limits.MESSAGE_CHARACTERS)
        text = text.lstrip("\n").rstrip()  # the first line keeps its indentation
        self.editor = Editor()
        self._edited()
        self._history.add(text)
        return text

    def _complete(self) -> None:
        if self.offers:
            offer = self.offers[self.highlighted]
            self.editor.replace(offer.start, self.editor.cursor, offer.replacement)
        else:
            self.editor.unfold()
        self._edited()

    def _move(self, direction: int) -> None:
        if self.offers:
            self._picked = self.highlighted + direction
        elif not self.editor.move_vertically(direction):
            if not self._history.browsing:
                self._set_aside = self.editor.expanded
            if (entry := self._history.step(direction)) is not None:
                self._load(entry or self._set_aside)

    def _load(self, text: str) -> None:
        self.editor.set(self._inline_or_folded(text, RECALL_LINES, RECALL_CHARACTERS))
        self._offers, self._picked = [], None

    def _inline_or_folded(self, text: str, lines: int, characters: int) -> str:
        if len(text) > characters or text.count("\n") > lines:
            return self.editor.fold(text)
        return printable(text)

    def _edited(self, *, text: bool = True) -> None:
        self._offers, self._picked, self.selected = None if text else [], None, False
        if text:
            self._stop_browsing()

    def _stop_browsing(self) -> None:
        if self._history.browsing and self._set_aside:
            self._history.add(self._set_aside)  # an entry has taken the draft's place
        self._history.stop_browsing()

    def _reoffer(self) -> None:
        if not self._history.browsing:
            self._offers = None
            self._on_change()
