"""The area above the input box, where panels open. A question stays open under other panels."""

from collections.abc import Callable

from textual.events import Key, Paste
from textual.widget import Widget

from goaltui.protocol import Question
from goaltui.ui.input_box.widget import InputBox
from goaltui.ui.panels.panel import Panel
from goaltui.ui.panels.question import QuestionPanel


class PanelArea(Widget):
    """Holds the transcript and the sidebar, and docks a panel below them."""

    def __init__(self, body: Widget, input_box: InputBox) -> None:
        super().__init__(body)
        self._input_box = input_box
        self._panels: list[Panel] = []  # only the last is shown
        self._question: QuestionPanel | None = None

    @property
    def asking(self) -> bool:
        return self._question in self._panels

    def open(self, panel: Panel) -> None:
        for other in self._panels:
            if other is not self._question:
                other.close()
        self._panels.append(panel)
        self.mount(panel)
        self._update()

    def ask(self, question: Question, on_answer: Callable[[str, str], None]) -> None:
        """Shows the core's question, in place of any earlier one."""
        self.close_question()
        self._question = self.open_question(question, on_answer)

    def open_question(
        self, question: Question, on_answer: Callable[[str, str], None]
    ) -> QuestionPanel:
        def answered(choice: str, text: str) -> None:
            self._update()
            on_answer(choice, text)

        self.open(panel := QuestionPanel(question, answered, self._input_box))
        return panel

    def close_question(self) -> None:
        if self._question and self.asking:
            self._question.close()
            self._update()

    def handle(self, event: Key | Paste) -> bool:
        """Returns False if no panel had a use for the event."""
        if not self._panels:
            return False
        handled = self._panels[-1].handle(event)
        self._update()
        return handled

    def note_typing(self) -> None:
        if self._question and self.asking:
            self._question.wait_for_quiet()

    def cancel(self) -> bool:
        """Gives Esc to the panel that is shown. Returns False if there is none."""
        if not self._panels:
            return False
        self._panels[-1].cancel()
        self._update()
        return True

    def _update(self) -> None:
        self._panels = [panel for panel in self._panels if not panel.closed]
        for panel in self._panels:
            panel.display = panel is self._panels[-1]
        self._input_box.set_active(not (self._panels and self._panels[-1].active))
