"""A small editor with readline's keys. Textual's TextArea would reorder a burst of keys."""

import re
from bisect import bisect_right
from collections import deque

from rich.cells import cell_len
from textual.events import Key

from goaltui.ui.drawing.glyphs import continues_glyph, fitting_end, row_ranges
from goaltui.util.text import count, printable

UNDO_STEPS = 200
LONGEST_UNFOLDED = 100_000
NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter", "ctrl+enter")

_PASTE_LABEL = re.compile(r"\[Paste #\d+: [\d,]+ \w+\]")
_WORD = re.compile(r"\W*\w*")
_SHELL_WORD = re.compile(r"\s*\S*")


def typed_character(event: Key) -> str:
    """Returns the character that the key types, or "" if it does something else."""
    character = event.character or ""
    if event.key.startswith(("ctrl+", "alt+", "super+")) or character in "\t\n":
        return ""
    return printable(character)


class Editor:
    """Holds text and a cursor. A long paste is shown as a label, which acts as one character."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.cursor = 0
        self._width = 80  # of a row, as last drawn
        self._folded: dict[str, str] = {}
        self._undo: deque[tuple[str, int]] = deque(maxlen=UNDO_STEPS)
        self._typed_to: int | None = None  # more typing from here joins the same undo step
        self._cut = ""

    @property
    def expanded(self) -> str:
        return _PASTE_LABEL.sub(lambda label: self._folded.get(label[0], label[0]), self.text)

    def paste_labels(self) -> list[tuple[int, int]]:
        found = _PASTE_LABEL.finditer(self.text) if self._folded else ()
        return [label.span() for label in found if label[0] in self._folded]

    def rows(self, width: int) -> list[tuple[int, int]]:
        """Returns where each row on the screen starts and ends in the text."""
        rows, at, self._width = [], 0, width
        for line in self.text.replace("\t", " ").split("\n"):
            rows += [(at + start, at + end) for start, end in row_ranges(line, width)]
            at += len(line) + 1
        return rows

    def locate_cursor(self, rows: list[tuple[int, int]]) -> tuple[int, int]:
        """Returns the cursor's row and column."""
        row = bisect_right(rows, self.cursor, key=lambda span: span[0]) - 1
        return row, cell_len(self.text[rows[row][0] : self.cursor].replace("\t", " "))

    def replace(self, start: int, end: int, text: str, *, typing: bool = False) -> None:
        if start == end and not text:
            return
        if not (typing and self._typed_to == start and text != " "):
            self._undo.append((self.text, self.cursor))
        self.text = self.text[:start] + text + self.text[end:]
        self.cursor = start + len(text)
        self._typed_to = self.cursor if typing else None

    def insert(self, text: str) -> None:
        self.replace(self.cursor, self.cursor, text)

    def set(self, text: str) -> None:
        self.replace(0, len(self.text), text)

    def fold(self, text: str) -> str:
        """Stores the text, and returns a new label for it."""
        lines = text.rstrip("\n").count("\n") + 1
        size = count(lines, "line") if lines > 1 else count(len(text), "character")
        label = f"[Paste #{len(self._folded) + 1}: {size}]"
        self._folded[label] = text
        return label

    def unfold(self) -> None:
        """Replaces the label before the cursor with its text."""
        for start, end in self.paste_labels():
            text = self._folded[self.text[start:end]]
            if end == self.cursor and len(text) <= LONGEST_UNFOLDED:
                self.replace(start, end, printable(text))
                return

    def move_vertically(self, direction: int) -> bool:
        """Returns False if there is no row to move to."""
        rows = self.rows(self._width)
        row, column = self.locate_cursor(rows)
        if not 0 <= row + direction < len(rows):
            return False
        start, end = rows[row + direction]
        if end < len(self.text) and self.text[end] != "\n":
            end -= 1  # the end of a wrapped row is the start of the next
        self.cursor = self._snap(min(fitting_end(self.text, start, column), end), direction)
        return True

    def press(self, event: Key) -> None:
        key, cursor = event.key, self.cursor
        if character := typed_character(event):
            self.replace(cursor, cursor, character, typing=True)
        elif key in NEW_LINE_KEYS:
            self.insert("\n")
        elif key in ("up", "down"):
            self.move_vertically(-1 if key == "up" else 1)
        elif key == "ctrl+y":
            self.insert(self._cut)
        elif key in ("ctrl+z", "ctrl+underscore", "ctrl+minus", "ctrl+slash") and self._undo:
            self.text, self.cursor = self._undo.pop()
            self._typed_to = None
        elif (target := self._motion(key)) is not None:
            self.cursor = self._snap(target, target - cursor)
        elif (target := self._deletion(key)) is not None:
            start, end = sorted((cursor, self._snap(target, target - cursor)))
            if abs(target - cursor) > 1:
                self._cut = self.text[start:end]
            self.replace(start, end, "")

    def _motion(self, key: str) -> int | None:
        text, cursor = self.text, self.cursor
        match key:
            case "left" | "ctrl+b":
                return cursor - 1
            case "right" | "ctrl+f":
                return cursor + 1
            case "ctrl+left" | "alt+left" | "alt+b":
                return cursor - _length(_WORD, text[:cursor][::-1])
            case "ctrl+right" | "alt+right" | "alt+f":
                return cursor + _length(_WORD, text[cursor:])
            case "home" | "ctrl+a":
                return text.rfind("\n", 0, cursor) + 1
            case "end" | "ctrl+e":
                return (text + "\n").index("\n", cursor)
        return None

    def _deletion(self, key: str) -> int | None:
        """Returns the position up to which the key deletes from the cursor."""
        match key:
            case "backspace" | "shift+backspace" | "ctrl+h":
                return self._motion("left")
            case "delete" | "ctrl+d":
                return self._motion("right")
            case "ctrl+w":
                return self.cursor - _length(_SHELL_WORD, self.text[: self.cursor][::-1])
            case "alt+backspace" | "ctrl+backspace":
                return self._motion("alt+b")
            case "alt+d" | "ctrl+delete":
                return self._motion("alt+f")
            case "ctrl+u" | "ctrl+k":
                edge, step = ("home", "left") if key == "ctrl+u" else ("end", "right")
                # At the line's edge it takes the line break, so that it can be held down.
                return self._motion(step if self._motion(edge) == self.cursor else edge)
        return None

    def _snap(self, position: int, direction: int) -> int:
        """Returns the nearest position in that direction that is not inside a glyph or a label."""
        position = max(0, min(position, len(self.text)))
        while continues_glyph(self.text, position):
            position += 1 if direction > 0 else -1
        for start, end in self.paste_labels():
            if start < position < end:
                return end if direction > 0 else start
        return position


def _length(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0
