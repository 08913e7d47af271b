"""The app: it hands the core's events to the widgets, and the user's keys to `Controls`."""

import asyncio
import signal
from pathlib import Path

from textual import events
from textual.app import App, ComposeResult
from textual.widget import Widget

from goaltui import protocol
from goaltui.config import Settings
from goaltui.hermes.view import HermesView
from goaltui.ui import theme
from goaltui.ui.banner import Banner
from goaltui.ui.controls import Controls
from goaltui.ui.footer import Footer
from goaltui.ui.link import CLOSING_SECONDS, CoreLink
from goaltui.ui.panels.stage import Stage
from goaltui.ui.prompt.widget import Prompt
from goaltui.ui.sidebar import Sidebar
from goaltui.ui.terminal.attention import Attention
from goaltui.ui.terminal.driver import LoopDriver
from goaltui.ui.transcript import Transcript
from goaltui.ui.welcome import welcome
from goaltui.util.errors import AFTER_SIGNAL, SUCCESS

STATUS_SECONDS = 0.1  # status changes within this time are painted as one


class GoalApp(App[None]):
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self, core: protocol.Core, workspace: Path, settings: Settings, banner: str = ""
    ) -> None:
        # `ansi_color` spares each row a filter, and makes NO_COLOR mean none rather than greys.
        super().__init__(LoopDriver, ansi_color=True)
        self.animation_level = "none"
        for name in theme.NAMES:
            self.register_theme(theme.textual_theme(name))
        self.theme = settings.theme or theme.remembered()
        self.link = CoreLink(core)
        self.session = ""
        self.typed_ahead = b""
        self._controls = Controls(self)
        self.transcript = Transcript()
        self.sidebar = Sidebar()
        self.prompt = Prompt(workspace, self._controls.send, self._controls.complain)
        self.footer = Footer()
        body = Widget(self.transcript, self.sidebar, id="body")
        self.stage = Stage(body, self.prompt, self.link.send)
        self._banner = banner
        self._welcome = welcome(workspace)
        self._attention = Attention(self._write, workspace.name, bell=settings.bell)
        self._hermes = HermesView()
        self._status_due: asyncio.TimerHandle | None = None

    @property
    def failure(self) -> Exception | None:
        return self._exception

    def compose(self) -> ComposeResult:
        if self._banner:
            yield Banner(self._banner)
        yield from (self.stage, self.prompt, self.footer)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste):
            self._controls.take(event)
        else:
            await super().on_event(event)

    def on_text_selected(self) -> None:
        if self.link.working:  # when Ctrl+C interrupts, it can't be the way to copy
            self._controls.copy_selection()

    def on_resize(self, event: events.Resize) -> None:
        self.sidebar.fit(event.size.width)

    # Starting and stopping

    def on_load(self) -> None:
        # From Python 3.12 Textual makes tasks eager, which would change how the core behaves.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        self.transcript.reset((), self._welcome)

    def on_ready(self) -> None:
        self.call_after_refresh(self.link.start, self._emit, self._handle_exception)

    def leave(self, signalled: signal.Signals | None = None) -> None:
        if signalled and self.link.working:
            self.link.send(protocol.Interrupt())
        self.footer.flash("Closing…", CLOSING_SECONDS)
        code = AFTER_SIGNAL + signalled if signalled else SUCCESS
        if not self.link.closing:
            self.link.close().add_done_callback(lambda _: self.exit(return_code=code))

    async def on_unmount(self) -> None:
        await self.link.close()

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report would print locals, and a key may be among them."""
        self._exception = self._exception or error
        self._exception_event.set()
        self.panic()

    # From the core

    def _emit(self, event: protocol.Event) -> None:
        try:
            if self.is_running or isinstance(event, protocol.StatusChanged):
                self._show(event)
        except Exception as error:  # the core must not take the screen's fault for its own
            self._handle_exception(error)

    def _show(self, event: protocol.Event) -> None:
        match event:
            case protocol.StatusChanged():
                self._note_status(event)
            case protocol.SessionOpened(session, transcript):
                self.session = session
                self.stage.withdraw_question()
                self.transcript.reset(transcript, None if transcript else self._welcome)
            case protocol.HermesUpdated(view):
                self._hermes = view
                self._paint_status_soon()
            case protocol.QuestionAsked(_, question):
                self.stage.ask(event)
                self.transcript.mark_waiting(question.call_id)
                self._attention.call(event)
                self._paint_status_soon()
            case protocol.QuestionClosed(number):
                self.stage.withdraw_question(number)
                self.transcript.mark_waiting(None)
                self._paint_status_soon()
            case protocol.InputReturned(text):
                if not self.prompt.take_back(text):
                    self.footer.flash("Your last message was not sent. Up brings it back.")
            case protocol.SessionsListed(sessions):
                self.stage.open_picker(sessions)
            case protocol.GoalAchieved() | protocol.GoalPaused():
                self.transcript.show(event)
                self._attention.call(event)
            case _ if isinstance(event, protocol.TranscriptEvent | protocol.StreamEvent):
                self.transcript.show(event)

    def _note_status(self, status: protocol.StatusChanged) -> None:
        before = self.link.status
        self.link.note(status)
        if _headline(status) != _headline(before):
            self._paint_status()
        else:
            self._paint_status_soon()

    def _paint_status_soon(self) -> None:
        if not self._status_due:
            loop = asyncio.get_running_loop()
            self._status_due = loop.call_later(STATUS_SECONDS, self._paint_status)

    def _paint_status(self) -> None:
        if self._status_due:
            self._status_due.cancel()
        self._status_due, status = None, self.link.status
        if self.is_running:
            asking = self.stage.question is not None
            self.footer.show(status, asking=asking)
            self.prompt.show(status)
            self.sidebar.show(status.goal, self._hermes)
            self._attention.entitle(status, asking=asking)

    def _write(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)


def _headline(status: protocol.StatusChanged) -> object:
    """The part of a status that should be seen without delay."""
    return status.goal and (status.goal.status, status.goal.reason), status.queued, status.model
