"""A small multi-line editor with readline's keys. Each key takes effect at once, so in order."""

import re
from bisect import bisect_right
from collections import deque

from rich.cells import cell_len
from textual.events import Key

from goaltui.ui.lines import continues_glyph, fitting, row_spans
from goaltui.util.text import count, printable

UNDO_STEPS = 200
LONGEST_UNFOLDED = 100_000
NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter", "ctrl+enter")

_CHIP = re.compile(r"\[Paste #\d+: [\d,]+ \w+\]")
_WORD = re.compile(r"\W*\w*")
_SHELL_WORD = re.compile(r"\s*\S*")


def typed_character(event: Key) -> str:
    """What the key types, which is nothing for a key that does something else."""
    character = event.character or ""
    if event.key.startswith(("ctrl+", "alt+", "super+")) or character in "\t\n":
        return ""
    return printable(character)


class Editor:
    """A chip stands in the text for a long paste, and is moved over and deleted as a whole."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.cursor = 0
        self.width = 80  # of a row, as last drawn
        self._folded: dict[str, str] = {}
        self._undo: deque[tuple[str, int]] = deque(maxlen=UNDO_STEPS)
        self._typed_to: int | None = None  # typing that goes on from here is one undo step
        self._cut = ""

    @property
    def expanded(self) -> str:
        return _CHIP.sub(lambda chip: self._folded.get(chip[0], chip[0]), self.text)

    def chips(self) -> list[tuple[int, int]]:
        found = _CHIP.finditer(self.text) if self._folded else ()
        return [chip.span() for chip in found if chip[0] in self._folded]

    def rows(self) -> list[tuple[int, int]]:
        """Where each row on the screen starts and ends in the text."""
        rows, at = [], 0
        for line in self.text.replace("\t", " ").split("\n"):
            rows += [(at + start, at + end) for start, end in row_spans(line, self.width)]
            at += len(line) + 1
        return rows

    def place(self, rows: list[tuple[int, int]]) -> tuple[int, int]:
        """The cursor's row and column."""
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
        """A new chip that stands for the text."""
        lines = text.rstrip("\n").count("\n") + 1
        size = count(lines, "line") if lines > 1 else count(len(text), "character")
        chip = f"[Paste #{len(self._folded) + 1}: {size}]"
        self._folded[chip] = text
        return chip

    def unfold(self) -> None:
        """Opens the chip before the cursor for editing."""
        for start, end in self.chips():
            text = self._folded[self.text[start:end]]
            if end == self.cursor and len(text) <= LONGEST_UNFOLDED:
                self.replace(start, end, printable(text))
                return

    def move_vertically(self, direction: int) -> bool:
        """False if there is no row to move to."""
        rows = self.rows()
        row, column = self.place(rows)
        if not 0 <= row + direction < len(rows):
            return False
        start, end = rows[row + direction]
        if end < len(self.text) and self.text[end] != "\n":
            end -= 1  # the end of a wrapped row is the start of the next
        self.cursor = self._snap(min(fitting(self.text, start, column), end), direction)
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
        """The far end of what the key deletes."""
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
        """The nearest place in that direction that is inside neither a glyph nor a chip."""
        position = max(0, min(position, len(self.text)))
        while continues_glyph(self.text, position):
            position += 1 if direction > 0 else -1
        for start, end in self.chips():
            if start < position < end:
                return end if direction > 0 else start
        return position


def _length(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0
