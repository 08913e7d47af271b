"""The space above the prompt, and which panel has it. A question comes before any other."""

from collections.abc import Callable

from textual.events import Key, Paste
from textual.widget import Widget

from goaltui import protocol
from goaltui.ui.panels.help import HelpPanel
from goaltui.ui.panels.panel import Panel
from goaltui.ui.panels.picker import SessionPicker
from goaltui.ui.panels.question import QuestionPanel
from goaltui.ui.prompt.widget import Prompt


class Stage(Widget):
    """Holds the transcript and the sidebar, and docks a panel below them."""

    def __init__(
        self, body: Widget, prompt: Prompt, send: Callable[[protocol.Command], None]
    ) -> None:
        super().__init__(body)
        self._prompt = prompt
        self._send = send
        self._panels: list[Panel] = []  # the last is the one shown

    @property
    def panel(self) -> Panel | None:
        return self._panels[-1] if self._panels else None

    @property
    def question(self) -> QuestionPanel | None:
        return next((panel for panel in self._panels if isinstance(panel, QuestionPanel)), None)

    def ask(self, asked: protocol.QuestionAsked) -> None:
        self.withdraw_question()
        self._open(QuestionPanel(asked, self._send, self._prompt, self._settle))

    def withdraw_question(self, number: int | None = None) -> None:
        if self.question and number in (None, self.question.number):
            self.question.close()
            self._settle()

    def open_help(self) -> None:
        self._open(HelpPanel())

    def open_picker(self, sessions: tuple[protocol.SessionSummary, ...]) -> None:
        self._open(SessionPicker(sessions, self._send))

    def take(self, event: Key | Paste) -> bool:
        """False if no panel had a use for it."""
        if not self.panel:
            return False
        taken = self.panel.take(event)
        self._settle()
        return taken

    def note_typing(self) -> None:
        if self.question:
            self.question.wait_for_quiet()
            self._settle()

    def cancel(self) -> bool:
        """False if no panel is open."""
        if not self.panel:
            return False
        self.panel.cancel()
        self._settle()
        return True

    def _open(self, panel: Panel) -> None:
        for other in self._panels:
            if other is not self.question:
                other.close()
        self._panels.append(panel)
        self.mount(panel)
        self._settle()

    def _settle(self) -> None:
        self._panels = [panel for panel in self._panels if not panel.closed]
        for panel in self._panels:
            panel.display = panel is self.panel
        self._prompt.set_has_keys(not (self.panel and self.panel.has_keys))
