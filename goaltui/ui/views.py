"""Switches between the user's own session, the board with its reviews, and a watched goal."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.events import Key, Paste
from textual.widget import Widget

from goaltui import protocol
from goaltui.protocol import board
from goaltui.ui.connection import Connection
from goaltui.ui.footer import FLASH_SECONDS
from goaltui.ui.panels.panel import Panel
from goaltui.ui.session_view import SessionView
from goaltui.ui.terminal.notifier import Notifier

if TYPE_CHECKING:
    from goaltui.ui.backlog.view import BacklogView


class Views(Widget):
    """Shows one view at a time. The hidden ones still get their events."""

    def __init__(
        self,
        connection: Connection,
        workspace: Path,
        notifier: Notifier,
        run_command: Callable[[str, str], bool],
    ) -> None:
        super().__init__()
        self._send = connection.send
        self._workspace = workspace
        self._notifier, self._run_command = notifier, run_command
        self.own = SessionView(connection, workspace, notifier, run_command)
        self._backlog: BacklogView | None = None  # made on first use, to keep the start quick
        self._watched: tuple[str, Connection] | None = None  # the goal's id, and its connection
        self.session = self.own  # the session that is shown, or is behind the board
        self._shown: SessionView | BacklogView = self.own

    def compose(self) -> ComposeResult:
        yield self.own

    def on_unmount(self) -> None:
        self._stop_watching()

    @property
    def merging(self) -> bool:
        return self._backlog is not None and self._backlog.merging

    @property
    def ctrl_c_copies(self) -> bool:
        """Returns False where Ctrl+C has another job: to interrupt, or to go back."""
        return self._shown is self.session and not self.session.connection.working

    def flash(self, text: str, seconds: float = FLASH_SECONDS) -> None:
        if self._backlog and self._shown is self._backlog:
            self._backlog.warn(text)
        else:
            self.session.footer.flash(text, seconds)

    def ask(self, question: protocol.Question, on_answer: Callable[[str, str], None]) -> Panel:
        self._show_own()
        return self.own.panels.open_question(question, on_answer)

    def show(self, event: protocol.Event) -> None:
        """Takes an event from the user's own core."""
        if isinstance(event, board.BoardEvent):
            self._show_board_event(event)
            return
        self.own.show(event)
        if isinstance(event, protocol.QuestionAsked) and self._shown is not self.own:
            self.flash("Your own session has a question for you. Esc goes back to it.")

    def handle(self, event: Key | Paste) -> bool:
        """Returns False for Esc or Ctrl+C if there is nothing to close or interrupt."""
        if self._shown.handle(event):
            return True
        if self._shown is not self.session:  # the user has begun to type a command
            self._show_own()
            return self.own.handle(event)
        if going_back := bool(self._watched and isinstance(event, Key) and event.key == "escape"):
            self._show_backlog()
        return going_back

    def _show_board_event(self, event: board.BoardEvent) -> None:
        own_review = isinstance(event, board.ReviewOpened) and event.goal_id is None
        if own_review or isinstance(event, board.BoardOpened):
            self._show_backlog()
        if self._backlog:
            self._backlog.show(event)
        if isinstance(event, board.ActionFinished) and self._shown is not self._backlog:
            self.session.show(protocol.Noticed(event.text, "info" if event.ok else "error"))

    def _show_own(self) -> None:
        if self._shown is not self.own and not self.merging:
            self._send(board.WatchBoard(False))
        self._stop_watching()
        self._switch_to(self.own)

    def _show_backlog(self) -> "BacklogView":
        if self._backlog is None:
            from goaltui.ui.backlog.view import BacklogView

            self._backlog = BacklogView(self._send, self._watch, self._show_own)
            self.mount(self._backlog)
        self._stop_watching()
        self._switch_to(self._backlog)
        return self._backlog

    def _switch_to(self, view: "SessionView | BacklogView") -> None:
        self._shown.display, self._shown = False, view
        view.display = True

    def _watch(self, row: board.BoardRow) -> None:
        from goaltui.protocol.remote import RemoteCore

        def failed(error: Exception) -> None:
            self._show_backlog().warn(f"Goal {row.id} cannot be opened. {error}")

        connection = Connection(RemoteCore(Path(row.socket)))
        label = f"Esc goes back to the board · Goal {row.id}: {row.text}"
        view = SessionView(connection, self._workspace, self._notifier, self._run_watched, label)
        self._watched, self.session = (row.id, connection), view
        self.mount(view)
        self._switch_to(view)
        connection.start(view.show, failed)

    def _run_watched(self, name: str, argument: str) -> bool:
        """Gives the board's commands to the user's own core, which is the one that has a board."""
        if name not in ("queue", "review") or not self._watched:
            return self._run_command(name, argument)
        goal_id, backlog = self._watched[0], self._show_backlog()
        if name == "review":
            backlog.open_review(goal_id)
        elif argument:
            self._send(board.QueueGoal(argument))
        return True

    def _stop_watching(self) -> None:
        if self._watched:
            self._watched[1].leave()
            self.session.remove()
            self._watched, self.session = None, self.own
