"""A question from the core. Keys that were meant for the draft never answer it."""

import asyncio
import re
from collections.abc import Callable

from rich.segment import Segment
from textual.events import Key, Paste

from goaltui.protocol import Answer, QuestionAsked
from goaltui.ui.lines import Line, brief, flow, hanging, spread, wrap
from goaltui.ui.painted import PAGE_KEYS
from goaltui.ui.panels.panel import FRAME_COLUMNS, FRAME_ROWS, Panel
from goaltui.ui.prompt.editor import Editor, typed_character
from goaltui.ui.prompt.editor_view import editor_row
from goaltui.ui.prompt.widget import Prompt
from goaltui.ui.theme import BOLD
from goaltui.ui.transcript.foreign import as_typed

QUIET_SECONDS = 0.4
QUIET_SECONDS_MID_DRAFT = 1.0
WORD_SECONDS = 0.5  # for which a choice's letter may yet turn out to start a message
SPELLED_OUT = {"y": "yes", "n": "no"}
ROOMY = 8  # rows besides the choices, with which each choice gets its own
STEPS = {"up": -1, "left": -1, "shift+tab": -1, "down": 1, "right": 1, "tab": 1}


def revealed(text: str) -> str:
    """What is approved must be seen whole, so hidden characters are spelled out, not dropped."""

    def spell(match: re.Match[str]) -> str:
        return match[0] if match[0].isprintable() else ascii(match[0])[1:-1]

    return re.sub(r"[^ -~\n\t]", spell, text)


class QuestionPanel(Panel):
    def __init__(
        self,
        asked: QuestionAsked,
        send: Callable[[Answer], None],
        prompt: Prompt,
        on_change: Callable[[], None],
    ) -> None:
        super().__init__()
        self.number = asked.id
        self._question = question = asked.question
        self._send = send
        self._prompt = prompt
        self._on_change = on_change
        self._chosen = len(question.choices) - 1
        self._editor = Editor(revealed(question.body))
        self._unedited = self._editor.text
        self._editing = False
        self._armed = False
        self._word: list[Key] = []  # typed so far towards the chosen answer
        self._timer: asyncio.TimerHandle | None = None

    @property
    def has_keys(self) -> bool:
        return self._armed

    def on_mount(self) -> None:
        self.call_after_refresh(self.wait_for_quiet)

    def wait_for_quiet(self) -> None:
        """Called again after each key that went to the draft."""
        self._armed = False
        self._after(QUIET_SECONDS if self._prompt.empty else QUIET_SECONDS_MID_DRAFT, self._arm)
        self.redraw()

    def _arm(self) -> None:
        self._armed = True
        self.redraw()

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        """Replaces whatever was due."""

        def act() -> None:
            action()
            self._on_change()

        self._cancel_timer()
        self._timer = asyncio.get_running_loop().call_later(seconds, act)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def close(self) -> None:
        self._cancel_timer()
        super().close()

    def take(self, event: Key | Paste) -> bool:
        self.redraw()
        if self._editing:
            self._edit(event)
            return True
        if self._armed and self._spell(event):
            return True
        if isinstance(event, Paste):
            return False
        if event.key in PAGE_KEYS and self.overflows:
            self.page(PAGE_KEYS[event.key])
            return True
        return self._armed and self._choose(event)

    def cancel(self) -> None:
        if self._editing:
            self._editing = False
            self.redraw()
        else:
            self._chosen = -1
            self._answer()

    def _spell(self, event: Key | Paste) -> bool:
        """A letter answers only if it stands alone: "actually, wait" must not pick `a`."""
        if isinstance(event, Key) and typed_character(event):
            word = "".join(map(typed_character, [*self._word, event])).lower()
            for number, choice in enumerate(self._question.choices):
                if SPELLED_OUT.get(choice.key, choice.key).startswith(word):
                    self._chosen = number
                    self._word.append(event)
                    self._after(WORD_SECONDS, self._answer)
                    return True
        if self._word and (isinstance(event, Paste) or event.key != "enter"):
            self._abandon_word(to_draft=isinstance(event, Paste) or event.key not in STEPS)
        return False

    def _abandon_word(self, *, to_draft: bool) -> None:
        self._cancel_timer()
        word, self._word, self._chosen = self._word, [], len(self._question.choices) - 1
        for key in word if to_draft else ():
            self._prompt.take(key)

    def _choose(self, event: Key) -> bool:
        choices = self._question.choices
        if event.key == "enter":
            self._answer()
        elif self._question.editable and event.key == "tab":
            self._editing = True
        elif event.key in STEPS:
            self._chosen = (self._chosen + STEPS[event.key]) % len(choices)
        else:
            return False
        return True

    def _edit(self, event: Key | Paste) -> None:
        if isinstance(event, Paste):
            self._editor.insert(as_typed(event.text))
        elif event.key == "tab":
            self._editing = False
        elif event.key == "enter":
            self._editor.insert("\n")
        elif event.key in PAGE_KEYS:
            for _ in range(self._shown):
                self._editor.move_vertically(PAGE_KEYS[event.key])
        else:
            self._editor.press(event)

    def _answer(self) -> None:
        question, text = self._question, self._editor.text
        choice = question.choices[self._chosen]
        body = question.body if text == self._unedited else text
        self.close()
        self._send(Answer(self.number, choice.id, body if question.editable else ""))

    def draw(self, width: int, room: int) -> list[Line]:
        question, inner = self._question, width - FRAME_COLUMNS
        if not question.editable and room > 24:
            room = room * 3 // 4  # what led to the question stays in sight
        choices = self._choices(inner, roomy=room >= len(question.choices) + ROOMY)
        rows, hints = self._body(inner, room - FRAME_ROWS - len(choices))
        edge = self.ink.warning if self._armed else self.ink.dim
        hint = " · ".join([*hints, self._keys_hint()])
        return self.framed(question.title, rows + choices, hint, width, edge)

    def _body(self, width: int, room: int) -> tuple[list[Line], list[str]]:
        ink, editor, title = self.ink, self._editor, self._question.title
        cut_title = title if brief(title, width - 2) != title else ""
        remark = "\n".join(filter(None, (cut_title, self._question.remark)))
        above = [[Segment(row, ink.dim)] for row in wrap(revealed(remark), width)] if remark else []
        below: list[Line] = []
        if self.cramped and not self._question.editable:  # what is approved must be in sight
            above, below = below, above
        above += [[]] if above and editor.text and not self.cramped else []
        editor.width = width - 1
        spans = editor.rows() if editor.text or self._question.editable else []
        cursor_row = len(above) + editor.place(spans)[0] if self._editing else None
        remarks, total = above + below, len(above) + len(spans) + len(below)
        shown = self.in_view(total, room, cursor_row)
        rows = [
            editor_row(editor, spans[y - len(above)], ink, ink.text, y == cursor_row)
            if 0 <= y - len(above) < len(spans)
            else remarks[y if above else y - len(spans)]
            for y in shown
        ]
        return rows, self.scroll_hint(shown, total)

    def _choices(self, width: int, *, roomy: bool) -> list[Line]:
        ink, pieces = self.ink, []
        live = self._armed and not self._editing
        for number, choice in enumerate(self._question.choices):
            current = live and number == self._chosen
            style = ink.accent + BOLD if current else ink.text if live else ink.dim
            mark = f"{'▸' if current else ' '} [{choice.key}] "
            lead = Segment(mark, ink.accent + BOLD if live else ink.dim)
            pieces.append(hanging(lead, revealed(choice.label) + " ", style, width))
        if roomy:
            return [[], *(row for piece in pieces for row in piece[:3])]
        rows = flow((piece[0] for piece in pieces), width)
        if len(rows) <= 2 or not self.cramped:
            return rows
        others = Segment(f"←→ {self._chosen + 1}/{len(pieces)}", ink.dim)
        return [spread(pieces[self._chosen][0], [others], width, Segment(" ", ink.text))]

    def _keys_hint(self) -> str:
        if self._editing:
            return "Tab ends editing"
        if not self._armed:
            return "Keys still go to your draft"
        edit = "Tab edits · " if self._question.editable else ""
        return f"{edit}Press a letter, or ↑↓ and Enter"
