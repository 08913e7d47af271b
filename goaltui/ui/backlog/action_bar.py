"""The last rows of the board and the review: a message, a line to type in, and the keys."""

from collections.abc import Callable

from textual.events import Key, Paste
from textual.geometry import Offset

from goaltui.ui.backlog.states import KEYS, Hint
from goaltui.ui.drawing.layout import paragraph, single_row, spread, window
from goaltui.ui.drawing.raw_text import as_typed
from goaltui.ui.drawing.rows import Spans, cells, cut, fitted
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
        self._draft = Editor()  # it keeps its text after Esc, so that nothing typed is lost
        self._editor = self._draft
        self._on_text: Callable[[str], None] | None = None
        self._on_change: Callable[[str], None] | None = None
        self._on_yes: Callable[[], None] | None = None
        self._shows_keys = False

    def set_hints(self, hints: list[Hint]) -> None:
        self._hints = hints
        self.redraw()

    def say(self, text: str, style: str = "") -> None:
        """Shows a message until the next one. An empty text removes it."""
        self._message = text, style
        self.redraw()

    def ask_for_text(self, question: str, on_text: Callable[[str], None]) -> None:
        self._question, self._on_text, self._on_change = question, on_text, None
        self._editor = self._draft
        self.redraw()

    def edit(self, title: str, text: str, on_text: Callable[[str], None], problem: str) -> None:
        self.ask_for_text(title, on_text)
        self._editor, self._message = Editor(as_typed(text)), (problem, "bad")
        self._editor.cursor = 0

    def search(self, text: str, on_change: Callable[[str], None]) -> None:
        """`on_change` gets the text after each key, and none after Esc."""
        self.ask_for_text("Search the ids, goals and states", on_change)
        self._editor, self._on_change = Editor(text), on_change

    def show_keys(self) -> None:
        self._shows_keys = True
        self.redraw()

    def keep_text(self, text: str) -> None:
        """Offers refused text again the next time that text is asked for."""
        if not self._draft.text:
            _insert(self._draft, text)

    def confirm(self, question: str, on_yes: Callable[[], None]) -> None:
        self._question, self._on_yes = question, on_yes
        self.redraw()

    def handle(self, event: Key | Paste) -> bool:
        """Returns False if nothing is being asked."""
        on_text, on_yes, editor = self._on_text, self._on_yes, self._editor
        if not (on_text or on_yes or self._shows_keys):
            return False
        key = event.key if isinstance(event, Key) else "paste"
        self.redraw()
        if not on_text or key in ("escape", "ctrl+c"):
            self._on_text, self._on_yes, self._shows_keys = None, None, False
            if on_yes and key in ("y", "Y"):
                on_yes()
        elif isinstance(event, Paste):
            _insert(editor, event.text)
        elif key != "enter":
            editor.press(event)
        elif (text := editor.expanded.strip()) or self._on_change:
            self._on_text, self._message = None, ("", "")
            self._draft = Editor() if editor is self._draft else self._draft
            on_text(text)
        if on_text and self._on_change and key != "enter":
            self._on_change(editor.expanded if self._on_text else "")
        return True

    def draw(self, width: int, room: int) -> list[Spans]:
        rule = spread((), (), width, ("─", "border"))
        text, style = self._message
        message = paragraph(text[:4000], style, width - 1, (" ", "")) if text else []
        message = message[: 1 if self.short_screen else MESSAGE_ROWS]
        if self._on_text:
            title = ("─", "accent"), (f" {single_row(self._question, width - 4)} ", "bold accent")
            is_reply = self._editor is self._draft
            keys = [Hint("Enter", "send" if is_reply else "done"), Hint("Esc", "cancel")]
            keys[1:1] = [] if self._on_change else [Hint("Ctrl+J", "new line", 1)]
            top = spread(title, (), width, ("─", "accent"))
            lines = self._editor_rows(width, room // 3 if is_reply else room // 2)
            return [top, *([] if is_reply else message), *lines, _hint_row(keys, width)]
        if self._on_yes:
            question = paragraph(self._question, "bold warning", width - 1, (" ", ""))
            return [rule, *question, _hint_row([Hint("y", "yes"), Hint("n", "no")], width)]
        if self._shows_keys:
            return [rule, *_key_rows(width)[: room - 2], _hint_row([Hint("Esc", "close")], width)]
        return [rule, *message, _hint_row(self._hints, width)]

    def _editor_rows(self, width: int, room: int) -> list[Spans]:
        editor = self._editor
        ranges = editor.rows(width - MARGIN - 1)
        row, column = editor.locate_cursor(ranges)
        shown = window(row, len(ranges), max(room, 1))
        below = shown.stop - row + 1  # input methods open their window at the terminal's cursor
        self.app.cursor_position = Offset(MARGIN + column, self.app.size.height - below)
        return [
            (
                ("   " if n else " ❯ ", "bold accent"),
                *editor_row(editor, *ranges[n], cursor=n == row),
            )
            for n in shown
        ]


def _insert(editor: Editor, text: str) -> None:
    text = as_typed(text)
    editor.insert(editor.fold(text) if len(text) > PASTE_CHARACTERS else text)


def _key_rows(width: int) -> list[Spans]:
    keys: list[Spans] = [((f" {key:<13}", "bold accent"), (does, "")) for key, does in KEYS]
    half, column = len(keys) // 2, min(width // 2, 44)
    pairs = zip(keys[:half], keys[half:], strict=True)
    return [fitted(a, column) + fitted(b, column) for a, b in pairs] if width >= 76 else keys


def _hint_row(hints: list[Hint], width: int) -> Spans:
    hints = list(hints)
    while True:
        pairs = (((f"  {hint.key}", "bold accent"), (f" {hint.label}", "dim")) for hint in hints)
        spans = cut((span for pair in pairs for span in pair), 1, 2 * width)
        if cells(spans) <= width or not hints:
            return spans
        hints.remove(min(hints, key=lambda hint: hint.priority))
