"""The last rows of the board and the review: a message, a line to type in, and the keys."""

from collections.abc import Callable

from textual.events import Key, Paste
from textual.geometry import Offset

from goaltui.ui.backlog.states import Hint
from goaltui.ui.drawing.layout import paragraph, single_row, spread, window
from goaltui.ui.drawing.raw_text import as_typed
from goaltui.ui.drawing.rows import Spans, cells, cut
from goaltui.ui.drawing.widget import RowsWidget
from goaltui.ui.input_box.editor import Editor
from goaltui.ui.input_box.editor_view import editor_row

MESSAGE_ROWS = 4
PASTE_CHARACTERS = 4000  # a longer paste is folded
MARGIN = 3


class ActionBar(RowsWidget):
    def __init__(self) -> None:
        super().__init__()
        self._hints: list[Hint] = []
        self._message = ("", "")
        self._question = ""
        self._editor = Editor()  # it keeps its text after Esc, so that nothing typed is lost
        self._on_text: Callable[[str], None] | None = None
        self._on_yes: Callable[[], None] | None = None

    def set_hints(self, hints: list[Hint]) -> None:
        self._hints = hints
        self.redraw()

    def say(self, text: str, style: str = "") -> None:
        """Shows a message until the next one. An empty text removes it."""
        self._message = text, style
        self.redraw()

    def ask_for_text(self, question: str, on_text: Callable[[str], None]) -> None:
        self._question, self._on_text = question, on_text
        self.redraw()

    def keep_text(self, text: str) -> None:
        """Offers refused text again the next time that text is asked for."""
        if not self._editor.text:
            self._insert(text)

    def confirm(self, question: str, on_yes: Callable[[], None]) -> None:
        self._question, self._on_yes = question, on_yes
        self.redraw()

    def handle(self, event: Key | Paste) -> bool:
        """Returns False if nothing is being asked."""
        on_text, on_yes = self._on_text, self._on_yes
        if not (on_text or on_yes):
            return False
        key = event.key if isinstance(event, Key) else "paste"
        self.redraw()
        if on_yes or key in ("escape", "ctrl+c"):
            self._on_text = self._on_yes = None
            if on_yes and key in ("y", "Y"):
                on_yes()
        elif isinstance(event, Paste):
            self._insert(event.text)
        elif key != "enter":
            self._editor.press(event)
        elif on_text and (text := self._editor.expanded.strip()):
            self._on_text, self._editor = None, Editor()
            on_text(text)
        return True

    def _insert(self, text: str) -> None:
        text = as_typed(text)
        self._editor.insert(self._editor.fold(text) if len(text) > PASTE_CHARACTERS else text)

    def draw(self, width: int, room: int) -> list[Spans]:
        rule = spread((), (), width, ("─", "border"))
        if self._on_text:
            title = ("─", "accent"), (f" {single_row(self._question, width - 4)} ", "bold accent")
            keys = [Hint("Enter", "send"), Hint("Ctrl+J", "new line", 1), Hint("Esc", "cancel")]
            top = spread(title, (), width, ("─", "accent"))
            return [top, *self._editor_rows(width, room), _hint_row(keys, width)]
        if self._on_yes:
            question = paragraph(self._question, "bold warning", width - 1, (" ", ""))
            return [rule, *question, _hint_row([Hint("y", "yes"), Hint("n", "no")], width)]
        text, style = self._message
        message = paragraph(text[:4000], style, width - 1, (" ", "")) if text else []
        shown = message[: 1 if self.short_screen else MESSAGE_ROWS]
        return [rule, *shown, _hint_row(self._hints, width)]

    def _editor_rows(self, width: int, room: int) -> list[Spans]:
        editor = self._editor
        ranges = editor.rows(width - MARGIN - 1)
        row, column = editor.locate_cursor(ranges)
        shown = window(row, len(ranges), max(room // 3, 1))
        below = shown.stop - row + 1  # input methods open their window at the terminal's cursor
        self.app.cursor_position = Offset(MARGIN + column, self.app.size.height - below)
        return [
            (
                ("   " if n else " ❯ ", "bold accent"),
                *editor_row(editor, *ranges[n], cursor=n == row),
            )
            for n in shown
        ]


def _hint_row(hints: list[Hint], width: int) -> Spans:
    hints = list(hints)
    while True:
        pairs = (((f"  {hint.key}", "bold accent"), (f" {hint.label}", "dim")) for hint in hints)
        spans = cut((span for pair in pairs for span in pair), 1, 2 * width)
        if cells(spans) <= width or not hints:
            return spans
        hints.remove(min(hints, key=lambda hint: hint.priority))
