"""The app: it hands the core's events to the widgets, and keys to whatever they are meant for.

No widget ever has Textual's focus. Every key and paste passes through `on_event`, and has had its
whole effect before the next is looked at, so no burst can be reordered.
"""

import asyncio
import os
import signal
import time
from pathlib import Path

from textual import events
from textual.app import App, ComposeResult
from textual.widget import Widget

from goaltui import messages
from goaltui.config import Settings
from goaltui.hermes.view import HermesView
from goaltui.session import slash
from goaltui.text import count, printable
from goaltui.ui import theme
from goaltui.ui.banner import Banner
from goaltui.ui.footer import Footer
from goaltui.ui.link import CLOSING_SECONDS, CoreLink
from goaltui.ui.panels.stage import Stage
from goaltui.ui.prompt.widget import Prompt
from goaltui.ui.sidebar import Sidebar
from goaltui.ui.terminal.attention import Attention
from goaltui.ui.terminal.driver import LoopDriver
from goaltui.ui.transcript import Transcript
from goaltui.ui.welcome import welcome

STATUS_SECONDS = 0.1  # status changes within this time are painted as one
QUIT_SECONDS = 2.0  # for the second Ctrl+C


class GoalApp(App[None]):
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self, core: messages.Core, workspace: Path, settings: Settings, banner: str = ""
    ) -> None:
        # Without `ansi_color`, Textual answers NO_COLOR with shades of grey.
        super().__init__(LoopDriver, ansi_color="NO_COLOR" in os.environ)
        self.animation_level = "none"
        for name in theme.NAMES:
            self.register_theme(theme.textual_theme(name))
        self.theme = settings.theme or theme.remembered()
        self.link = CoreLink(core)
        self.session = ""
        self.typed_ahead = b""
        self.transcript = Transcript()
        self.sidebar = Sidebar()
        self.prompt = Prompt(workspace, self._send, self._complain)
        self.footer = Footer()
        body = Widget(self.transcript, self.sidebar, id="body")
        self.stage = Stage(body, self.prompt, self.link.send)
        self._banner = banner
        self._welcome = welcome(workspace)
        self._attention = Attention(self._write, workspace.name, bell=settings.bell)
        self._hermes = HermesView()
        self._status_due: asyncio.TimerHandle | None = None
        self._quit_until = 0.0

    @property
    def failure(self) -> Exception | None:
        return self._exception

    def compose(self) -> ComposeResult:
        if self._banner:
            yield Banner(self._banner)
        yield from (self.stage, self.prompt, self.footer)

    # Starting and stopping

    def on_load(self) -> None:
        # From Python 3.12 Textual makes tasks eager, which would change how the core behaves.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        self.transcript.reset((), self._welcome)

    def on_ready(self) -> None:
        self.call_after_refresh(self.link.start, self._emit, self._handle_exception)

    def on_resize(self) -> None:
        self.call_next(self.sidebar.fit)

    def leave(self, signalled: signal.Signals | None = None) -> None:
        if signalled and self.link.working:
            self.link.send(messages.Interrupt())
        self.footer.flash("Closing…", CLOSING_SECONDS)
        code = 128 + signalled if signalled else 0
        self.link.close().add_done_callback(lambda _: self.exit(return_code=code))

    async def on_unmount(self) -> None:
        await self.link.close()

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report would print locals, and a key may be among them."""
        self._exception = self._exception or error
        self._exception_event.set()
        self.panic()

    # From the core

    def _emit(self, event: messages.Event) -> None:
        if isinstance(event, messages.StatusChanged):
            self._note_status(event)
        elif self.is_running:
            try:
                self._show(event)
            except Exception as error:  # the core must not take the screen's fault for its own
                self._handle_exception(error)

    def _show(self, event: messages.Event) -> None:
        match event:
            case messages.SessionOpened(session, transcript):
                self.session = session
                self.stage.withdraw_question()
                self.transcript.reset(transcript, None if transcript else self._welcome)
            case messages.HermesUpdated(view):
                self._hermes = view
                self._paint_status_soon()
            case messages.QuestionAsked():
                self.stage.ask(event)
                self._attention.call(event)
                self._paint_status_soon()
            case messages.QuestionClosed(number):
                self.stage.withdraw_question(number)
                self._paint_status_soon()
            case messages.InputReturned(text):
                if not self.prompt.take_back(text):
                    self.footer.flash("Your last message was not sent. Up brings it back.")
            case messages.SessionsListed(sessions):
                self.stage.open_picker(sessions)
            case messages.GoalAchieved() | messages.GoalPaused():
                self.transcript.show(event)
                self._attention.call(event)
            case _:
                self.transcript.show(event)

    def _note_status(self, status: messages.StatusChanged) -> None:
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
            self.footer.show(status)
            self.prompt.show(status)
            self.sidebar.show(status.goal, self._hermes)
            self._attention.entitle(status, asking=self.stage.question is not None)

    def _write(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    # From the user

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste):
            self._take(event)
        else:
            await super().on_event(event)

    def _take(self, event: events.Key | events.Paste) -> None:
        key = event.key if isinstance(event, events.Key) else "paste"
        if self._control(key) or self.stage.take(event) or self._navigate(key):
            return
        self.prompt.take(event, queued=bool(self.link.status.queued))
        self.stage.note_typing()
        self._quit_until = 0.0

    def _control(self, key: str) -> bool:
        """The keys that work whatever is open."""
        match key:
            case "ctrl+c":
                if not self._interrupt() and not self.stage.cancel():
                    self._copy_clear_or_quit()
            case "escape":
                if not (self.stage.cancel() or self.prompt.close_menu() or self._interrupt()):
                    self.screen.clear_selection()
            case "ctrl+p":
                self.link.send(messages.Pause())
            case "ctrl+r":
                self.link.send(messages.Resume())
            case "ctrl+t":
                self.sidebar.toggle()
            case "ctrl+o":
                self.transcript.toggle_details()
            case "ctrl+l":
                self.screen.refresh()
            case "ctrl+q":
                self.leave()
            case _:
                return False
        return True

    def _navigate(self, key: str) -> bool:
        match key:
            case "pageup" | "pagedown":
                self.transcript.page(-1 if key == "pageup" else 1)
            case "alt+up" | "alt+down":
                self.sidebar.page(-1 if key == "alt+up" else 1)
            case "ctrl+end":
                self.transcript.follow()
            case "f1":
                self.stage.open_help()
            case _:
                return False
        return True

    def _interrupt(self) -> bool:
        if self.link.working or self.link.may_be_starting:
            self.link.send(messages.Interrupt())
        return self.link.working

    def _copy_clear_or_quit(self) -> None:
        if selection := self.screen.get_selected_text():
            self._copy(selection)
            self.screen.clear_selection()
        elif not self.prompt.empty:
            self.prompt.clear()
            self.footer.flash("Draft cleared. Up or Ctrl+Z brings it back.")
        elif time.monotonic() < self._quit_until:
            self.leave()
        else:
            self._quit_until = time.monotonic() + QUIT_SECONDS
            self.footer.flash("Press Ctrl+C again to quit.", QUIT_SECONDS)

    def on_text_selected(self) -> None:
        # While the agent works Ctrl+C interrupts, so it can't be the way to copy.
        if self.link.working and (selection := self.screen.get_selected_text()):
            self._copy(selection)

    def _send(self, command: messages.Submit | messages.Recall) -> None:
        words = slash.split(command.text) if isinstance(command, messages.Submit) else None
        if words and (known := slash.find(words[0])) and known.on_screen:
            self._carry_out(known.name, words[1].lower())
        else:
            self.link.send(command)
        self.transcript.follow()

    def _carry_out(self, name: str, argument: str) -> None:
        match name:
            case "help":
                self.stage.open_help()
            case "quit":
                self.leave()
            case "copy":
                self._copy(self.transcript.last_reply() or "")
            case "theme" if argument in ("", *theme.NAMES):
                self.theme = argument or ("light" if self.current_theme.dark else "dark")
                asyncio.get_running_loop().run_in_executor(None, theme.remember, self.theme)
            case "theme":
                self._complain(f"There is no theme {argument!r}. Choose dark or light.")

    def _copy(self, text: str) -> None:
        if text:
            self.copy_to_clipboard(printable(text))
        self.footer.flash(f"Copied {count(len(text), 'character')}." if text else "No reply yet.")

    def _complain(self, text: str) -> None:
        self.transcript.show(messages.Noticed(text, "error"))


def _headline(status: messages.StatusChanged) -> object:
    """The part of a status that should be seen without delay."""
    return status.goal and (status.goal.status, status.goal.reason), status.queued, status.model
