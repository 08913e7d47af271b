"""Applies each key to the message being written, to its menu or to its history."""

from pathlib import Path

from textual.events import Key

from goaltui import limits
from goaltui.ui.input_box.completion import Completer, Suggestion
from goaltui.ui.input_box.editor import Editor, typed_character
from goaltui.ui.input_box.history import History
from goaltui.util import paths
from goaltui.util.text import as_seen, printable

PASTE_LINES, PASTE_CHARACTERS = 8, 1000  # a longer paste is folded
RECALL_LINES, RECALL_CHARACTERS = 30, 4000  # earlier text is more likely to be edited


class Composer:
    def __init__(self, workspace: Path, completer: Completer) -> None:
        self.editor = Editor()
        self.selected = False  # the core returned the text, and typing replaces it
        self._history = History(paths.workspace_state(workspace) / "history.jsonl")
        self._set_aside = ""  # the unsent text, while history is browsed
        self._completer = completer
        self._suggestions: list[Suggestion] | None = []  # None until they are next needed
        self._picked: int | None = None  # by the arrows

    @property
    def text(self) -> str:
        return self.editor.text

    @property
    def suggestions(self) -> list[Suggestion]:
        if self._suggestions is None:
            self._suggestions = self._completer.suggestions(self.editor.text, self.editor.cursor)
        return self._suggestions

    @property
    def highlighted(self) -> int:
        return (self._picked or 0) % len(self.suggestions)

    def press(self, event: Key) -> str | None:
        """Returns the message, if this key sends one. A `UserError` leaves the text unchanged."""
        editor, key = self.editor, event.key
        if self.selected and typed_character(event).strip():  # a space is added to it instead
            editor.set("")
        self.selected = False
        if key == "enter" and (self._picked is None or not self.suggestions):
            return self._finish()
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
        text = as_seen(text)
        if len(text) > limits.MESSAGE_CHARACTERS:
            limits.require_text(text, "paste", limits.MESSAGE_CHARACTERS)
        if self.selected:
            self.editor.set("")
        self.editor.insert(self._inline_or_folded(text, PASTE_LINES, PASTE_CHARACTERS))
        self._edited()
        self.close_menu()

    def restore(self, text: str, *, asked_for: bool) -> bool:
        """Puts unsent text back. Returns False, and keeps it in history, if there is new text."""
        self._stop_browsing()
        self._history.add(text)
        if self.editor.text and not self.selected:
            return False
        self._load(text)
        self.selected = not asked_for
        return True

    def clear(self) -> bool:
        """Moves the text to the history. Returns whether the user had written it."""
        text, written = self.editor.expanded.strip(), bool(self.text) and not self.selected
        self.editor.set("")
        self._edited()
        if text:
            self._history.add(text)
        return written

    def close_menu(self) -> bool:
        was_open = bool(self.suggestions)
        self._suggestions, self._picked = [], None
        return was_open

    def _finish(self) -> str | None:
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
        if self.suggestions:
            suggestion = self.suggestions[self.highlighted]
            self.editor.replace(suggestion.start, self.editor.cursor, suggestion.replacement)
        else:
            self.editor.unfold()
        self._edited()

    def _move(self, direction: int) -> None:
        if self.suggestions:
            self._picked = self.highlighted + direction
        elif not self.editor.move_vertically(direction):
            if not self._history.browsing:
                self._set_aside = self.editor.expanded
            if (entry := self._history.step(direction)) is not None:
                self._load(entry or self._set_aside)

    def _load(self, text: str) -> None:
        self.editor.set(self._inline_or_folded(text, RECALL_LINES, RECALL_CHARACTERS))
        self._suggestions, self._picked = [], None

    def _inline_or_folded(self, text: str, lines: int, characters: int) -> str:
        if len(text) > characters or text.count("\n") > lines:
            return self.editor.fold(text)
        return printable(text)

    def _edited(self, *, text: bool = True) -> None:
        self._suggestions, self._picked, self.selected = None if text else [], None, False
        if text:
            self._stop_browsing()

    def _stop_browsing(self) -> None:
        if self._history.browsing and self._set_aside:
            self._history.add(self._set_aside)  # an entry has replaced the unsent text
        self._history.stop_browsing()

    def refresh_menu(self) -> None:
        if not self._history.browsing:
            self._suggestions = None
