"""The app: it starts and stops the core, and carries out the screen's own commands and keys.

No widget ever has Textual's focus. Every key and paste passes through `_handle` and has its whole
effect before the next one is read, so a burst of keys is never reordered.
"""

import asyncio
import signal
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from textual.app import App, ComposeResult
from textual.events import Event, Key, Paste

from goaltui import protocol
from goaltui.config import Settings
from goaltui.protocol.board import BoardOpened
from goaltui.ui import theme
from goaltui.ui.banner import Banner
from goaltui.ui.connection import CLOSING_SECONDS, Connection
from goaltui.ui.panels.panel import Panel
from goaltui.ui.terminal import clipboard
from goaltui.ui.terminal.driver import LoopDriver
from goaltui.ui.terminal.notifier import Notifier
from goaltui.ui.views import Views
from goaltui.util.errors import AFTER_SIGNAL, SUCCESS, UserError
from goaltui.util.text import count, printable

QUIT_SECONDS = 2.0  # the time for the second Ctrl+C
QUIT_QUESTION = protocol.Question(
    "The goal is still running",
    "",
    (
        protocol.Choice("detach", "d", "Detach: it goes on, and `goaltui attach` comes back to it"),
        protocol.Choice("quit", "q", "Pause it and quit"),
        protocol.Choice("stay", "s", "Stay"),
    ),
)


class Detaching(NamedTuple):
    offered: bool = False
    on_signal: bool = False  # an ending signal, or a closed terminal, detaches


NEVER_DETACHING = Detaching()


class GoalApp(App[None]):
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        core: protocol.Core,
        workspace: Path,
        settings: Settings,
        banner: str = "",
        typed_ahead: bytes = b"",
        detaching: Detaching = NEVER_DETACHING,
        on_board: bool = False,
    ) -> None:
        driver = partial(LoopDriver, typed_ahead=typed_ahead, on_signal=self.leave)
        # `ansi_color` saves a filter on each row, and makes NO_COLOR mean none rather than greys.
        super().__init__(cast(type[LoopDriver], driver), ansi_color=True)
        self.animation_level = "none"
        for name in theme.NAMES:
            self.register_theme(theme.textual_theme(name))
        self.theme = settings.theme or theme.remembered()
        self.detached = False
        self._banner = banner
        self._on_board = on_board
        self._connection = Connection(core)
        notifier = Notifier(self._write, workspace.name, bell=settings.bell)
        self._views = Views(self._connection, workspace, notifier, self._run_command)
        self._detaching = detaching
        self._quit_question: Panel | None = None
        self._warned_of_merge = False
        self._quit_until = 0.0
        self._leaving = False

    @property
    def failure(self) -> Exception | None:
        return self._exception

    @property
    def resumable_session(self) -> str | None:
        resumable = self._connection.status.resumable and not self.detached
        return self._views.own.session_id if resumable else None

    def compose(self) -> ComposeResult:
        if self._banner:
            yield Banner(self._banner)
        yield self._views

    # Starting and stopping

    def on_load(self) -> None:
        # From Python 3.12 Textual makes tasks eager, which would change how the core behaves.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        if self._on_board:  # before the core starts, so that no key for the board becomes a message
            self._views.show(BoardOpened())

    def on_ready(self) -> None:
        self.call_after_refresh(self._connection.start, self._emit, self._handle_exception)

    def leave(self, signalled: signal.Signals | None = None, *, detach: bool = False) -> None:
        """Exits after closing the core, or after leaving it to go on if the user detaches."""
        if self._leaving:
            return
        self._leaving = True
        detach = detach or bool(signalled and self._detaching.on_signal)
        self.detached = detach and not self._connection.ended
        if signalled and self._connection.working and not detach:
            self._connection.interrupt()
        self._views.flash("Closing…", CLOSING_SECONDS)
        code = AFTER_SIGNAL + signalled if signalled else SUCCESS
        stopped = self._connection.leave() if detach else self._connection.close()
        stopped.add_done_callback(lambda _: self.exit(return_code=code))

    def _quit(self) -> None:
        """Leaves, but first warns of work that would stop. Asked again, it leaves at once."""
        goal = self._connection.status.goal
        pursuing = self._connection.working and goal and goal.status == "active"
        asked = self._quit_question and not self._quit_question.closed
        if self._views.merging and not self._warned_of_merge:
            self._warned_of_merge = True
            self._views.flash("A merge is still running. Quit again to cancel it.")
        elif pursuing and self._detaching.offered and not asked:
            self._quit_question = self._views.ask(QUIT_QUESTION, self._answer_quit_question)
        else:
            self.leave()

    def _answer_quit_question(self, choice: str, _text: str) -> None:
        if choice != "stay":
            self.leave(detach=choice == "detach")

    async def on_unmount(self) -> None:
        await (self._connection.leave() if self._detaching.on_signal else self._connection.close())

    def _handle_exception(self, error: Exception) -> None:
        """Replaces Textual's report, which prints local variables that may hold an API key."""
        self._exception = self._exception or error
        self._exception_event.set()
        self.panic()

    def _emit(self, event: protocol.Event) -> None:
        try:
            if self.is_running or isinstance(event, protocol.StatusChanged):
                self._views.show(event)
        except Exception as error:  # the core must not treat the screen's error as its own
            self._handle_exception(error)

    def _write(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    # Keys and commands

    async def on_event(self, event: Event) -> None:
        if isinstance(event, Key | Paste):
            self._handle(event)
        else:
            await super().on_event(event)

    def _handle(self, event: Key | Paste) -> None:
        key = event.key if isinstance(event, Key) else "paste"
        if key == "ctrl+q":
            self._quit()
        elif key == "ctrl+l":
            self.screen.refresh()
        elif self._views.handle(event):
            self._quit_until = 0.0
        else:
            if key == "ctrl+c" and not self._copy_selection():
                self._clear_or_quit()
            self.screen.clear_selection()

    def _clear_or_quit(self) -> None:
        if self._views.session.input_box.clear():
            self._views.flash("Your text was cleared. Up or Ctrl+Z brings it back.")
        elif time.monotonic() < self._quit_until:
            self._quit()
        else:
            self._quit_until = time.monotonic() + QUIT_SECONDS
            self._views.flash("Press Ctrl+C again to quit.", QUIT_SECONDS)

    def _run_command(self, name: str, argument: str) -> bool:
        """Returns False if the command is the core's. Raises UserError for a wrong argument."""
        match name:
            case "help":
                self._views.session.open_help()
            case "quit" | "exit" | "detach" | "copy" if argument:  # such as "/exit codes are wrong"
                raise UserError(f"/{name} takes no argument.")
            case "quit" | "exit":
                self._quit()
            case "detach" if self._detaching.offered:
                self.leave(detach=True)
            case "detach":
                raise UserError("This session cannot be detached.")
            case "copy" if reply := self._views.session.transcript.document.last_reply():
                self._copy(reply)
            case "copy":
                self._views.flash("There is no reply to copy yet.")
            case "theme" if argument.lower() in ("", *theme.NAMES):
                self.theme = argument.lower() or ("light" if self.current_theme.dark else "dark")
                asyncio.get_running_loop().run_in_executor(None, theme.remember, self.theme)
            case "theme":
                raise UserError(f"There is no theme {argument!r}. Choose dark or light.")
            case _:
                return False
        return True

    def on_text_selected(self) -> None:
        if not self._views.ctrl_c_copies:
            self._copy_selection()

    def _copy_selection(self) -> bool:
        if selection := self.screen.get_selected_text():
            self._copy(selection)
        return bool(selection)

    def _copy(self, text: str) -> None:
        async def copy() -> None:
            copied = await asyncio.to_thread(clipboard.copy, printable(text))
            verb = "Copied" if copied else "Asked the terminal to copy"
            self._views.flash(f"{verb} {count(len(text), 'character')}.")

        self.copy_to_clipboard(printable(text))
        self.run_worker(copy())
