"""The view of one session. It passes a core's events, and the user's keys, to its widgets."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.events import Key, Paste, Resize
from textual.widget import Widget

from goaltui import protocol
from goaltui.hermes.view import HermesView
from goaltui.ui.banner import Banner
from goaltui.ui.connection import ENDED, Connection
from goaltui.ui.drawing.widget import PAGE_KEYS
from goaltui.ui.footer import Footer
from goaltui.ui.input_box.widget import InputBox
from goaltui.ui.panels.area import PanelArea
from goaltui.ui.panels.help import HelpPanel
from goaltui.ui.panels.picker import SessionPicker
from goaltui.ui.sidebar import Sidebar
from goaltui.ui.terminal.notifier import Notifier
from goaltui.ui.transcript.widget import Transcript
from goaltui.ui.welcome import welcome
from goaltui.util.errors import UserError

STATUS_SECONDS = 0.1  # status changes within this time are painted as one


class SessionView(Widget):
    def __init__(
        self,
        connection: Connection,
        workspace: Path,
        notifier: Notifier,
        run_command: Callable[[str, str], bool],
        label: str = "",
    ) -> None:
        """`run_command` gets each slash command first, and returns whether it carried it out.

        A queued goal's session has a `label` above it, and there Esc does not interrupt.
        """
        super().__init__()
        self.session_id = ""
        self.connection = connection
        self._notifier = notifier
        self._run_command = run_command
        self.transcript, self._sidebar, self.footer = Transcript(), Sidebar(), Footer()
        self.input_box = InputBox(workspace, self._submit)
        body = Widget(self.transcript, self._sidebar, classes="body")
        self.panels = PanelArea(body, self.input_box)
        self._label = label
        self._welcome = None if label else welcome(workspace)
        self.transcript.reset((), self._welcome)
        self._hermes = HermesView()
        self._commands: tuple[protocol.CommandHelp, ...] = ()
        self._question_id: int | None = None
        self._status_timer: asyncio.TimerHandle | None = None

    def compose(self) -> ComposeResult:
        if self._label:
            yield Banner(self._label, "accent")
        yield from (self.panels, self.input_box, self.footer)

    def on_mount(self) -> None:
        self._sidebar.fit(self.app.size.width)
        self._paint_status_soon()

    def on_show(self) -> None:
        self._paint_status_soon()
        self.input_box.redraw()  # which puts the terminal's cursor back

    def on_resize(self, event: Resize) -> None:
        self._sidebar.fit(event.size.width)

    def open_help(self) -> None:
        self.panels.open(HelpPanel(self._commands))

    # Events from the core

    def show(self, event: protocol.Event) -> None:
        match event:
            case protocol.StatusChanged():
                urgent = _headline(event) != _headline(self.connection.status)
                self.connection.set_status(event)
                self._paint_status() if urgent else self._paint_status_soon()
            case protocol.SessionOpened(session, transcript):
                self.session_id = session
                self.panels.close_question()
                self.transcript.reset(transcript, None if transcript else self._welcome)
            case protocol.HermesUpdated(view):
                self._hermes = view
                self._paint_status_soon()
            case protocol.CommandsListed(commands):
                self._commands = commands
                self.input_box.set_commands(commands)
            case protocol.QuestionAsked(number, question):
                self._question_id = number
                self.panels.ask(question, partial(self._answer, number))
                self.transcript.mark_waiting(question.call_id)
                self._notifier.ring(event)
                self._paint_status_soon()
            case protocol.QuestionClosed(number):
                if number == self._question_id:
                    self.panels.close_question()
                self.transcript.mark_waiting(None)
                self._paint_status_soon()
            case protocol.InputReturned(text):
                if not self.input_box.restore(text):
                    self.footer.flash("Your last message was not sent. Up brings it back.")
            case protocol.SessionsListed(sessions):
                self.panels.open(SessionPicker(sessions, self.connection.send))
            case protocol.GoalAchieved() | protocol.GoalPaused():
                self.transcript.show(event)
                self._notifier.ring(event)
            case _ if isinstance(event, protocol.TranscriptEvent | protocol.StreamEvent):
                self.transcript.show(event)

    def _answer(self, question_id: int, choice: str, text: str) -> None:
        self.connection.send(protocol.Answer(question_id, choice, text))

    def _paint_status_soon(self) -> None:
        if not self._status_timer:
            loop = asyncio.get_running_loop()
            self._status_timer = loop.call_later(STATUS_SECONDS, self._paint_status)

    def _paint_status(self) -> None:
        if self._status_timer:
            self._status_timer.cancel()
        self._status_timer, status = None, self.connection.status
        if self.is_running:
            self.footer.show(status, esc_interrupts=not (self.panels.asking or self._label))
            self.input_box.show(status)
            self._sidebar.show(status.goal, self._hermes)
            self._notifier.set_title(status, asking=self.panels.asking)

    # Keys from the user

    def handle(self, event: Key | Paste) -> bool:
        """Returns False for Esc or Ctrl+C if there is nothing to close or interrupt."""
        key = event.key if isinstance(event, Key) else "paste"
        match key:
            case "ctrl+c":
                return self.connection.interrupt() or self.panels.cancel()
            case "escape":
                closed = self.panels.cancel() or self.input_box.close_menu()
                return closed or (not self._label and self.connection.interrupt())
            case "ctrl+p" | "ctrl+r":
                self.connection.send(protocol.Pause() if key == "ctrl+p" else protocol.Resume())
            case "ctrl+t":
                self._sidebar.toggle()
            case "ctrl+o":
                self.transcript.toggle_details()
            case _ if self.panels.handle(event):
                pass
            case "pageup" | "pagedown":
                (self._sidebar if self._sidebar.covering else self.transcript).page(PAGE_KEYS[key])
            case "alt+up" | "alt+down":
                self._sidebar.page(-1 if key == "alt+up" else 1)
            case "ctrl+end":
                self.transcript.follow()
            case "f1":
                self.open_help()
            case "f2":
                self._submit(protocol.Submit("/accept"))
            case _:
                self._type(event)
        return True

    def _type(self, event: Key | Paste) -> None:
        try:
            self.input_box.handle(event)
        except UserError as error:
            self.transcript.show(protocol.Noticed(str(error), "error"))
            self._show_newest()
        self.panels.note_typing()

    def _submit(self, command: protocol.Submit | protocol.Recall) -> None:
        text = command.text if isinstance(command, protocol.Submit) else ""
        words = protocol.split_command(text) if "\n" not in text else None  # the core splits lines
        if words and self._run_command(*words):
            return
        if self.connection.ended:
            self.input_box.restore(text)
            raise UserError(ENDED)
        self.connection.send(command)
        self._show_newest()

    def _show_newest(self) -> None:
        if self._sidebar.covering:
            self._sidebar.toggle()
        self.transcript.follow()


def _headline(status: protocol.StatusChanged) -> object:
    """Returns the part of a status that must be painted without delay."""
    return status.goal and (status.goal.status, status.goal.reason), status.queued, status.model
