"""The panel that asks a question. Keys that were meant for a message never answer it.

It is in one of three modes:
- waiting: the user may still be typing, so keys go to the input box until typing pauses.
- choosing: keys pick an answer. A letter is an answer only if the user does not type on.
- editing: keys edit the question's body.
"""

import asyncio
import re
from collections.abc import Callable
from typing import Literal

from textual.events import Key, Paste

from goaltui.protocol import Question
from goaltui.ui.drawing.layout import paragraph, single_row, spread
from goaltui.ui.drawing.raw_text import as_typed
from goaltui.ui.drawing.rows import Spans, cells
from goaltui.ui.drawing.widget import PAGE_KEYS
from goaltui.ui.input_box.editor import Editor, typed_character
from goaltui.ui.input_box.editor_view import editor_row
from goaltui.ui.input_box.widget import InputBox
from goaltui.ui.panels.panel import FRAME_COLUMNS, FRAME_ROWS, Panel, framed

Mode = Literal["waiting", "choosing", "editing"]

QUIET_SECONDS = 0.4
QUIET_SECONDS_WHILE_WRITING = 1.0
WORD_SECONDS = 0.5  # how long a choice's letter may still become the start of a message
WHOLE_WORDS = {"y": "yes", "n": "no"}
ROWS_FOR_BODY = 8  # with fewer than this left over, the choices share rows
STEPS = {"up": -1, "left": -1, "shift+tab": -1, "down": 1, "right": 1, "tab": 1}
HINTS: dict[Mode, str] = {
    "waiting": "Keys still go to your message",
    "choosing": "Press a letter, or ↑↓ and Enter",
    "editing": "Tab ends editing",
}


class QuestionPanel(Panel):
    def __init__(
        self, question: Question, on_answer: Callable[[str, str], None], input_box: InputBox
    ) -> None:
        """`on_answer` gets the choice's id, and the body if the question is editable."""
        super().__init__()
        self._question = question
        self._on_answer = on_answer
        self._input_box = input_box
        self._editor = Editor(_revealed(question.body))
        self._safe_choice = self._chosen = len(question.choices) - 1
        self._mode: Mode = "waiting"
        self.active = False
        self._letters: list[Key] = []  # the start of the chosen answer's word, as typed so far
        self._timer: asyncio.TimerHandle | None = None

    def on_mount(self) -> None:
        self.call_after_refresh(self.wait_for_quiet)

    def wait_for_quiet(self) -> None:
        """Restarts the wait for a pause in typing. Call it after each key for the input box."""
        self._set_mode("waiting")
        seconds = QUIET_SECONDS_WHILE_WRITING if self._input_box.text else QUIET_SECONDS
        self._set_timer(seconds, lambda: self._set_mode("choosing"))

    def handle(self, event: Key | Paste) -> bool:
        self.redraw()
        key = event.key if isinstance(event, Key) else "paste"
        if self._mode == "editing":
            self._edit(event)
            return True
        if self._mode == "choosing" and self._choose(event, key):
            return True
        if scrolls := key in PAGE_KEYS and self.overflows:
            self.page(PAGE_KEYS[key])
        return scrolls

    def cancel(self) -> None:
        if self._mode == "editing":
            self._set_mode("choosing")
        else:
            self._chosen = self._safe_choice
            self._answer()

    def _choose(self, event: Key | Paste, key: str) -> bool:
        if isinstance(event, Key) and self._continues_word(event):
            self._letters.append(event)
            self._set_timer(WORD_SECONDS, self._answer)
            return True
        if self._letters and key != "enter":  # "actually, wait" must not pick `a`
            for letter in self._letters if key not in STEPS else ():
                self._input_box.handle(letter)
            self._letters, self._chosen = [], self._safe_choice
            self._set_timer(0, None)
        if key == "enter":
            self._answer()
        elif key == "tab" and self._question.editable:
            self._set_mode("editing")
        elif key in STEPS:
            self._chosen = (self._chosen + STEPS[key]) % len(self._question.choices)
        return key == "enter" or key in STEPS

    def _continues_word(self, event: Key) -> bool:
        """Selects the choice whose word the typed letters begin, if there is one."""
        typed = "".join(map(typed_character, [*self._letters, event])).lower()
        for number, choice in enumerate(self._question.choices if typed_character(event) else ()):
            if WHOLE_WORDS.get(choice.key, choice.key).startswith(typed):
                self._chosen = number
                return True
        return False

    def _edit(self, event: Key | Paste) -> None:
        if isinstance(event, Paste):
            self._editor.insert(as_typed(event.text))
        elif event.key == "tab":
            self._set_mode("choosing")
        elif event.key == "enter":
            self._editor.insert("\n")
        elif event.key in PAGE_KEYS:
            for _ in range(self._shown):
                self._editor.move_vertically(PAGE_KEYS[event.key])
        else:
            self._editor.press(event)

    def _answer(self) -> None:
        question, text = self._question, self._editor.text
        body = question.body if text == _revealed(question.body) else text
        self.close()
        self._on_answer(question.choices[self._chosen].id, body if question.editable else "")

    def _set_mode(self, mode: Mode) -> None:
        self._mode, self.active = mode, mode != "waiting"
        if self.display:
            self._input_box.set_active(not self.active)
        self.redraw()

    def _set_timer(self, seconds: float, action: Callable[[], None] | None) -> None:
        """Replaces the pending action."""
        if self._timer:
            self._timer.cancel()
        if action:
            self._timer = asyncio.get_running_loop().call_later(seconds, action)

    def close(self) -> None:
        self._set_timer(0, None)
        super().close()

    def draw(self, width: int, room: int) -> list[Spans]:
        question, inner = self._question, width - FRAME_COLUMNS
        if not question.editable and room > 24:
            room = room * 3 // 4  # what led to the question stays visible
        choices = self._choice_rows(inner, room)
        body, cursor_row = self._body(inner)
        shown = self.in_view(len(body), room - FRAME_ROWS - len(choices), cursor_row)
        rows = [self._body_row(body[y], cursor=y == cursor_row) for y in shown]
        can_edit = "Tab edits · " if question.editable and self._mode == "choosing" else ""
        hint = self.hint_with_scrolling(can_edit + HINTS[self._mode], shown)
        colour = "warning" if self.active else "dim"
        return framed(question.title, rows + choices, hint, width, colour)

    def _body(self, width: int) -> tuple[list[Spans | range], int | None]:
        """Returns the remark's rows and the editor's text ranges, and which has the cursor."""
        question, editor = self._question, self._editor
        long_title = (
            question.title if single_row(question.title, width - 2) != question.title else ""
        )
        remark = "\n".join(filter(None, (long_title, question.remark)))
        above = paragraph(_revealed(remark), "dim", width) if remark else []
        ranges = editor.rows(width - 1) if editor.text or question.editable else []
        text = [range(*each) for each in ranges]
        if self.short_screen and not question.editable:  # what is approved must be visible
            return [*text, *above], None
        above += [()] if above and editor.text and not self.short_screen else []
        editing = self._mode == "editing"
        return [*above, *text], len(above) + editor.locate_cursor(ranges)[0] if editing else None

    def _body_row(self, row: Spans | range, *, cursor: bool) -> Spans:
        if isinstance(row, range):
            return editor_row(self._editor, row.start, row.stop, cursor=cursor)
        return row

    def _choice_rows(self, width: int, room: int) -> list[Spans]:
        choosing, wrapped = self._mode == "choosing", []
        for number, choice in enumerate(self._question.choices):
            current = choosing and number == self._chosen
            style = "bold accent" if current else "" if choosing else "dim"
            mark = (
                f"{'▸' if current else ' '} [{choice.key}] ",
                "bold accent" if choosing else "dim",
            )
            wrapped.append(paragraph(_revealed(choice.label) + " ", style, width, mark))
        if room >= len(wrapped) + ROWS_FOR_BODY:
            return [(), *(row for rows in wrapped for row in rows[:3])]
        shared: list[Spans] = []
        for first, *_ in wrapped:
            fits = shared and cells(shared[-1] + first) <= width
            shared.append(shared.pop() + first if fits else first)
        if len(shared) <= 2 or not self.short_screen:
            return shared
        place = f"←→ {self._chosen + 1}/{len(wrapped)}"
        return [spread(wrapped[self._chosen][0], ((place, "dim"),), width)]


def _revealed(text: str) -> str:
    """Spells out hidden characters, because the user must see all that they approve."""
    return re.sub(r"[^ -~\n\t]", lambda m: m[0] if m[0].isprintable() else ascii(m[0])[1:-1], text)
