"""The process of one queued goal: a whole session in the goal's worktree, with no screen."""

import asyncio
import signal
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goaltui import config, protocol
from goaltui.backlog import transitions
from goaltui.backlog.api import Backlog
from goaltui.backlog.progress import Progress
from goaltui.backlog.rows import Feedback
from goaltui.goal.state import Goal, PauseReason
from goaltui.protocol import Command, Event, StatusChanged
from goaltui.protocol.remote import SharedCore
from goaltui.runner.scheduler import CostCap
from goaltui.sandbox.original import Original
from goaltui.session import catalog
from goaltui.session.failures import explain
from goaltui.session.host import Host
from goaltui.session.launch import Launch
from goaltui.session.state import SessionState
from goaltui.util.errors import ENDING_SIGNALS, UserError
from goaltui.util.threads import abandonable

if TYPE_CHECKING:
    from goaltui.model.api import Model

REPORT_SECONDS = 0.25
_PAUSED_FROM_OUTSIDE = ("user", "interrupted", "reload")


@dataclass(frozen=True, slots=True)
class RunOptions:
    """What one `queue run` gives to all of its goals."""

    cap: CostCap
    flags: Mapping[str, Any] = field(default_factory=dict)  # a goal's own flags come first
    model: "Callable[[Path], Model] | None" = None  # instead of the API; it gets the workspace


class GoalProcess:
    def __init__(self, backlog: Backlog, goal_id: str, options: RunOptions) -> None:
        self._backlog = backlog
        self._store = backlog.store
        self._id = goal_id
        self._options = options
        self._checkout = backlog.checkout(goal_id)
        self._progress = Progress(self._store, self._checkout, goal_id)
        self._opening: asyncio.Task[Original] | None = None
        self._core: SharedCore | None = None
        self._session = ""
        self._goal: Goal | None = None
        self._has_begun = False  # the session has worked on the goal since this process started
        self._has_left = False  # someone who is attached has opened another session
        self._stopped_for: PauseReason | None = None
        self._runner_is_gone = False

    def run(self, runner: socket.socket) -> None:
        """Works on the goal until it ends or `runner` closes, and records the outcome."""
        try:
            asyncio.run(self._work(runner))
            self._record_outcome()
        except Exception as error:
            self._progress.record_pause("agent_error", explain(error))

    async def _work(self, runner: socket.socket) -> None:
        self._stop_on_request(runner)
        watch = asyncio.create_task(self._keep_watch())
        watch.add_done_callback(lambda _: self._stop())  # as when the database cannot be written
        # Copying dependencies can be slow. A worktree that is left half made is made again.
        self._opening = asyncio.create_task(abandonable(self._checkout.open))
        try:
            await asyncio.wait([self._opening])
            if not self._opening.cancelled():
                await self._pursue(self._launch(self._opening.result()))
        finally:
            signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)  # the outcome is still to save
            if not watch.cancel():
                watch.result()

    async def _pursue(self, launch: Launch) -> None:
        if not (commands := self._first_commands()) or self._stopped_for:
            return
        self._core = core = SharedCore(Host(launch))
        for command in commands:
            core.send(command)
        async with core.listening(self._backlog.socket(self._id)):
            await core.run(self._on_event)

    def _stop_on_request(self, runner: socket.socket) -> None:
        def on_runner_gone() -> None:
            loop.remove_reader(runner)
            self._runner_is_gone = True
            self._stop("interrupted")

        loop = asyncio.get_running_loop()
        loop.add_reader(runner, on_runner_gone)
        for number in ENDING_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                loop.add_signal_handler(number, self._stop, "interrupted")

    async def _keep_watch(self) -> None:
        while True:
            await asyncio.sleep(REPORT_SECONDS)
            if (reason := self._store.row(self._id).stopping) or self._is_over():
                self._stop(reason)
            await self._progress.publish()

    def _stop(self, reason: PauseReason | None = None) -> None:
        self._stopped_for = self._stopped_for or reason
        if self._core:
            self._core.send(protocol.Close())
        elif self._opening:
            self._opening.cancel()

    def _launch(self, original: Original) -> Launch:
        work, workspace = self._store.work(self._id), self._checkout.workspace
        flags = self._backlog.flags(self._id, self._options.flags)
        self._backlog.remember_run(self._id, self._options.flags)
        journal = None
        if session := self._store.row(self._id).session:
            with suppress(UserError):  # the process died before the session had saved anything
                journal = catalog.find(workspace, session)
        state = SessionState.reopen(journal) if journal else SessionState.new(workspace)
        self._session, self._goal = state.id, state.goal
        self._store.apply(self._id, transitions.open_session, state.id)
        is_new = state.goal is None
        return Launch(
            workspace,
            config.load(flags),
            flags,
            state,
            (*work.subgoals, *filter(None, [work.feedback.comment])) if is_new else (),
            work.checks if is_new else (),
            amends_goal=False,
            unattended=True,
            model=partial(model, workspace) if (model := self._options.model) else None,
            project=original.workspace,
            over_budget=self._options.cap.reached,
            original=original,
        )

    def _first_commands(self) -> list[Command]:
        """Returns none if the goal was achieved just before its last process died."""
        work = self._store.work(self._id)
        feedback = work.feedback
        if self._goal is None:
            return [protocol.StartGoal(work.text)]
        is_achieved = self._goal.status == "achieved"
        # A comment on achieved work is a new requirement. On a paused goal it is only a hint.
        subgoals = (feedback.requirement, feedback.comment if is_achieved else "")
        hint = "" if is_achieved else feedback.comment
        commands: list[Command] = [
            protocol.SendBack(text, feedback.commit) for text in subgoals if text
        ]
        if feedback.accept and self._goal.review and self._goal.review.awaits_user:
            commands.append(protocol.Submit("/accept"))
        if not commands and not is_achieved:
            commands.append(protocol.Resume())
        # The labels keep text that starts with / or ! from being taken for a command.
        messages = {"Comment": hint, "Output of the check": feedback.output}
        return commands + [protocol.Submit(f"{k}: {text}") for k, text in messages.items() if text]

    def _on_event(self, event: Event) -> None:
        match event:
            case protocol.SessionOpened(session):
                self._has_left = session != self._session
            case _ if self._has_left:
                pass
            case protocol.AgentReplied(text) if text.strip():
                self._progress.note_reply(text)
            case protocol.ToolFinished():
                self._progress.note_tool_call()
            case StatusChanged(goal):
                self._goal = goal
                self._progress.note_status(event)
                if goal and goal.status == "active":
                    self._begin()
                elif self._is_over():
                    self._stop()
            case protocol.GoalPaused(reason="reload"):
                pass
            case protocol.GoalPaused() | protocol.GoalAchieved():
                self._begin()

    def _is_over(self) -> bool:
        """Returns whether to end. Someone who is attached may pause the goal to steer it."""
        goal = self._goal
        if self._has_left or not self._has_begun:
            return self._has_left
        if goal and goal.status == "active":
            return False
        is_watched = self._core is not None and self._core.is_watched
        return not (is_watched and goal and goal.reason in _PAUSED_FROM_OUTSIDE)

    def _begin(self) -> None:
        """Notes that the session has taken its first commands, which must not be sent again."""
        if not self._has_begun:
            self._has_begun = True
            self._store.update_work(self._id, feedback=Feedback())

    def _record_outcome(self) -> None:
        goal = self._goal
        self._progress.finish(goal)
        if self._store.work(self._id).feedback != Feedback():
            goal = None  # the session was stopped before it read the feedback
        if goal and goal.status == "achieved":
            self._progress.record_achieved(goal)
        elif goal and self._has_begun and goal.reason and goal.reason not in _PAUSED_FROM_OUTSIDE:
            capped = goal.detail == self._options.cap.reached()
            self._progress.record_pause(goal.reason, goal.detail, capped)
        elif not self._runner_is_gone:  # else it is left as running, and any runner restarts it
            self._progress.record_pause(self._stopped_for or "user")
