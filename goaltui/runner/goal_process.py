"""The process of one queued goal: a whole session in the goal's worktree, with no screen."""

import asyncio
import os
import signal
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from goaltui import config, protocol
from goaltui.backlog import transitions
from goaltui.backlog.api import GOAL_VARIABLE, Backlog
from goaltui.backlog.combining import COMMITTED, combine
from goaltui.backlog.message import request_for_subject
from goaltui.backlog.progress import Progress
from goaltui.backlog.rows import Feedback
from goaltui.backlog.trial import Trials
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
from goaltui.util import locks, signals, system
from goaltui.util.errors import ENDING_SIGNALS, UserError
from goaltui.util.threads import abandonable, to_the_end

if TYPE_CHECKING:
    from goaltui.model.api import Model

T = TypeVar("T")

REPORT_SECONDS = 0.25
_PAUSED_FROM_OUTSIDE = ("user", "interrupted", "reload")


@dataclass(frozen=True, slots=True)
class RunOptions:
    """What one `queue run` gives to all of its goals."""

    cap: CostCap
    flags: Mapping[str, Any] = field(default_factory=dict)  # a goal's own flags come first
    model: "Callable[[Path], Model] | None" = None  # instead of the API; it gets the workspace
    batch: str = field(default_factory=lambda: os.urandom(8).hex())


def pursue(backlog: Backlog, options: RunOptions, goal_id: str, runner: socket.socket) -> None:
    """Works on a goal in a process that has just been forked."""
    if not options.model:  # a scripted model loads none of the system's libraries
        system.exec_if_needed(_pursue, (backlog, options, goal_id), runner.fileno())
    GoalProcess(backlog, goal_id, options).run(runner)


def _pursue(backlog: Backlog, options: RunOptions, goal_id: str, runner: int) -> None:
    os.set_inheritable(runner, False)
    GoalProcess(backlog, goal_id, options).run(socket.socket(fileno=runner))


class GoalProcess:
    def __init__(self, backlog: Backlog, goal_id: str, options: RunOptions) -> None:
        self._backlog = backlog
        self._store = backlog.store
        self._id = goal_id
        self._options = options
        self._checkout = backlog.checkout(goal_id)
        self._progress = Progress(self._store, self._checkout, goal_id)
        self._step: asyncio.Future[Any] | None = None  # it is cancelled to stop
        self._is_stopping = False
        self._core: SharedCore | None = None
        self._session = ""
        self._goal: Goal | None = None
        self._has_begun = False  # the session has worked on the goal since this process started
        self._has_left = False  # someone who is attached has opened another session
        self._stopped_for: PauseReason | None = None
        self._runner_is_gone = False

    def run(self, runner: socket.socket) -> None:
        """Works on the goal until it ends or `runner` closes, and records the outcome."""
        os.environ[GOAL_VARIABLE] = self._id
        try:
            asyncio.run(self._work(runner))
        except Exception as error:
            self._progress.record_pause("agent_error", explain(error))

    async def _work(self, runner: socket.socket) -> None:
        self._stop_on_request(runner)
        watch = asyncio.create_task(self._keep_watch())
        watch.add_done_callback(lambda _: self._stop("agent_error"))  # as when the disk is full
        try:
            has_ended = await self._achieve_and_combine()
        finally:
            signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)  # the outcome is still to save
            if not watch.cancel():
                watch.result()
        if not has_ended and not self._runner_is_gone:  # or else any runner restarts it
            self._progress.record_pause(self._stopped_for or "user")

    async def _achieve_and_combine(self) -> bool:
        """Returns False if it was stopped before it had an outcome."""
        async with AsyncExitStack() as turn:
            has_turn = False
            while not self._is_stopping:
                work = self._store.work(self._id)
                if not work.sealed or work.feedback.has_request or work.edited:
                    await self._pursue()
                    if (ended := await self._record_session()) is not None:
                        return ended
                    continue
                await to_the_end(self._checkout.close)
                # It keeps its turn through repairs, so that what it must fit does not move.
                if not has_turn:
                    self._progress.note_activity("waiting to be combined with the other goals")
                    waiting = locks.waiting_for(self._store.combining_file)
                    has_turn = await self._unless_stopped(turn.enter_async_context(waiting))
                if await self._unless_stopped(combining := asyncio.ensure_future(self._combine())):
                    if (feedback := combining.result()) is None:
                        self._progress.record_achieved()
                    if feedback is None or not self._progress.send_back(feedback):
                        return True
        return False

    async def _unless_stopped(self, work: Awaitable[T]) -> bool:
        self._step = step = asyncio.ensure_future(work)
        if self._is_stopping:
            step.cancel()
        await asyncio.wait([step])
        if not step.cancelled():
            step.result()
        return not step.cancelled()

    async def _combine(self) -> Feedback | None:
        self._progress.note_activity("combining")
        await to_the_end(self._backlog.notice_merged)

        def settings_of(goal_id: str) -> config.Settings:
            of_run = self._options.flags if goal_id == self._id else {}
            return config.load(self._backlog.flags(goal_id, of_run))

        def on_progress(step: str) -> None:
            self._progress.note_activity(f"combining: {step}")

        place = self._backlog.project, self._store, "combining"
        async with Trials(*place, settings_of, on_progress, self._options.batch) as trials:
            return await combine(trials, self._store, self._id)

    async def _pursue(self) -> None:
        # Copying dependencies can be slow. A worktree that is left half made is made again.
        opening = asyncio.ensure_future(abandonable(self._checkout.open))
        if not await self._unless_stopped(opening) or self._is_stopping:
            return
        original = opening.result()
        with closing(self._open_session()) as state:
            launch = self._launch(original, state)
            if commands := self._first_commands():
                await self._run_session(launch, commands)

    async def _run_session(self, launch: Launch, commands: list[Command]) -> None:
        self._core = core = SharedCore(Host(launch))
        for command in commands:
            core.send(command)
        try:
            async with core.listening(self._backlog.socket(self._id)):
                await core.run(self._on_event)
        finally:
            self._core = None

    def _stop_on_request(self, runner: socket.socket) -> None:
        def on_runner_gone() -> None:
            loop.remove_reader(runner)
            self._runner_is_gone = True
            self._stop("interrupted")

        loop = asyncio.get_running_loop()
        loop.add_reader(runner, on_runner_gone)
        signals.on_ending(lambda _: self._stop("interrupted"))

    async def _keep_watch(self) -> None:
        while True:
            await asyncio.sleep(REPORT_SECONDS)
            if (reason := self._store.row(self._id).stopping) or self._is_over():
                self._stop(reason)
            await self._progress.publish()

    def _stop(self, reason: PauseReason | None = None) -> None:
        self._stopped_for = self._stopped_for or reason
        self._is_stopping |= reason is not None
        if self._core:
            self._core.send(protocol.Close())
        elif self._step:
            self._step.cancel()

    def _open_session(self) -> SessionState:
        workspace, journal = self._checkout.workspace, None
        if session := self._store.row(self._id).session:
            with suppress(UserError):  # the process died before the session had saved anything
                journal = catalog.find(workspace, session)
        return SessionState.reopen(journal) if journal else SessionState.new(workspace)

    def _launch(self, original: Original, state: SessionState) -> Launch:
        work, workspace = self._store.work(self._id), self._checkout.workspace
        flags = self._backlog.flags(self._id, self._options.flags)
        self._backlog.remember_run(self._id, self._options.flags)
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
            note=request_for_subject(self._backlog.project.git, work.base) if is_new else "",
            amends_goal=work.edited and not is_new,  # for its budgets
            unattended=True,
            model=partial(model, workspace) if (model := self._options.model) else None,
            project=original.workspace,
            over_budget=self._options.cap.reached,
            original=original,
            batch=self._options.batch,
        )

    def _first_commands(self) -> list[Command]:
        """Returns none if the goal was achieved just before its last process died."""
        work = self._store.work(self._id)
        feedback = work.feedback
        if self._goal is None:
            return [protocol.StartGoal(work.text)]
        is_achieved, refill = work.sealed or self._goal.status == "achieved", feedback.refill
        # A comment on achieved work is a new requirement. On a paused goal it is only a hint.
        subgoals = tuple(filter(None, (feedback.requirement, feedback.comment * is_achieved)))
        if is_achieved and work.edited and not subgoals:
            subgoals = (COMMITTED,)  # only a subgoal opens an achieved goal again
        commands: list[Command] = [protocol.SendBack(text, refill=refill) for text in subgoals]
        if feedback.accept and self._goal.review and self._goal.review.awaits_user:
            commands.append(protocol.Submit("/accept"))
        if not commands and not is_achieved:
            commands.append(protocol.Resume(refill))
        if work.edited:
            commands.append(protocol.Amend(work.text, (*work.subgoals, *subgoals), work.checks))
        # The labels keep text that starts with / or ! from being taken for a command.
        messages = {"Comment": "" if is_achieved else feedback.comment, "Problem": feedback.output}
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
            self._store.update_work(self._id, feedback=Feedback(), edited=False, sealed=False)

    async def _record_session(self) -> bool | None:
        """Returns None if there is more to do, or else whether it has paused by itself."""
        goal, had_begun, self._has_begun = self._goal, self._has_begun, False
        self._has_left = False
        self._progress.finish(goal)
        work = self._store.work(self._id)
        if goal is None or work.feedback.has_request or work.edited:
            return False  # the session was stopped before it read the feedback
        if goal.status == "achieved":
            refused = await to_the_end(self._progress.seal, goal)
            return True if refused and not self._progress.send_back(refused) else None
        if not (had_begun and goal.reason and goal.reason not in _PAUSED_FROM_OUTSIDE):
            return False
        capped = goal.detail == self._options.cap.reached()
        self._progress.record_pause(goal.reason, goal.detail, capped)
        return True
