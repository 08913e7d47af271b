"""Carries out what the state machine asks for: it starts and stops jobs, and announces changes."""

import asyncio
from typing import assert_never

from goaltui.agent.inquiry import READING_TRIES, Unreadable
from goaltui.goal import events
from goaltui.goal.events import Failed, Finished, Outcome
from goaltui.goal.state import PauseReason
from goaltui.hermes.facts import Fact
from goaltui.model.api import ModelError
from goaltui.protocol import Noticed
from goaltui.session.announce import announce
from goaltui.session.failures import explain
from goaltui.session.jobs.baseline import note_interruption
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.jobs.draft import draft
from goaltui.session.jobs.prepare import prepare
from goaltui.session.jobs.rewind import rewind, undo
from goaltui.session.jobs.turn import chat, compact, work
from goaltui.session.jobs.wait import wait
from goaltui.session.session import Session
from goaltui.session.tools import agent_tools
from goaltui.util.tasks import cancel_until_done
from goaltui.util.text import one_line
from goaltui.util.threads import import_module

CLOSING_SECONDS = 3


async def run_job(kind: events.JobKind, session: Session, channel: JobChannel) -> Outcome:
    """Runs the job that the state machine has asked for."""
    match kind:
        case "prepare":
            await prepare(session, channel)
        case "work":
            await work(session, channel)
        case "review":
            await import_module("goaltui.session.jobs.review")  # slow, so not at launch
            from goaltui.session.jobs.review import review

            return await review(session, channel)
        case "wait":
            await wait(session, channel)
        case "chat":
            await chat(session, channel)
        case events.Rewind(goal, label):
            await rewind(session, channel, goal, label)
        case events.Undo(redo, last_call):
            await undo(session, channel, redo, last_call)
        case events.DraftContract(text):
            await draft(session, channel, text)
        case events.PlanBacklog(text):
            await import_module("goaltui.session.jobs.plan")
            from goaltui.session.jobs.plan import plan

            await plan(session, channel, text)
        case events.Compact():
            await compact(session, channel)
        case events.Recheck():
            from goaltui.session.jobs.recheck import recheck

            await recheck(session, channel)
        case _:
            assert_never(kind)
    return Finished()


class Coordinator:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._running: tuple[asyncio.Task[Outcome], JobChannel] | None = None
        self._cache_warmer: asyncio.Task[None] | None = None
        self._has_announced = False
        self._is_closing = False
        session.on_effect = self._carry_out
        session.tools.add(agent_tools(session))

    async def run(self) -> None:
        """Runs the workers and Hermes until it is cancelled."""
        session = self._session
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(session.agent.run())
            tasks.create_task(session.judge.run())
            tasks.create_task(session.hermes.watch())

    async def close(self, reason: PauseReason) -> None:
        """Call it before `run` is cancelled, so that the running job can save its last step."""
        session = self._session
        self._is_closing = True
        session.interrupt(reason)
        if self._running:
            await asyncio.wait([self._running[0]], timeout=CLOSING_SECONDS)
        if self._has_announced and session.unfinished_goal:  # not if it was only opened
            session.hermes.record(Fact.EXITED, session.unfinished_goal)
        await session.background.close(CLOSING_SECONDS)
        await session.roles.stop()
        await asyncio.gather(
            session.shell.close(),
            session.hermes.close(),
            *([session.model.close()] if session.model else []),
            session.project.close(),
        )
        session.publish_status()
        session.state.close()

    def _carry_out(self, effect: events.Effect) -> None:
        match effect:
            case events.Start():
                self._start(effect)
            case events.Stop(gently):
                self._stop(gently)
            case events.Announce(change, goal):
                self._has_announced = True
                announce(self._session, change, goal)
            case _:
                assert_never(effect)

    def _start(self, start: events.Start) -> None:
        self._session.spending.begin_message()
        if start.kind == "prepare":
            self._session.spending.announce_prices()
        channel = JobChannel(self._session)
        task = asyncio.create_task(run_job(start.kind, self._session, channel))
        task.add_done_callback(lambda _: self._ended(start, task, channel))
        self._running = task, channel
        if self._cache_warmer is None and (self._session.is_pursuing or start.kind == "chat"):
            self._cache_warmer = self._session.background.start_service(
                self._session.spending.keep_cache_warm()
            )

    def _stop(self, gently: bool) -> None:
        if self._running:
            task, channel = self._running
            if not (gently and channel.is_running_tool):
                cancel_until_done(task)

    def _ended(self, start: events.Start, task: asyncio.Task[Outcome], channel: JobChannel) -> None:
        session, job = self._session, self._session.job
        self._running = None
        channel.close()
        outcome = _outcome(start.kind, task)
        if isinstance(outcome, Failed) and job and not job.serves_goal and not job.stopping:
            session.emit(Noticed(outcome.detail, "error"))
        session.dispatch(events.JobEnded(start.generation, outcome))
        goal = session.unfinished_goal
        was_cut_short = start.kind in ("work", "review") and not isinstance(outcome, events.Judged)
        if was_cut_short and goal and job and goal.id == job.goal_id and not session.is_pursuing:
            session.background.start_quietly(note_interruption(session, goal))
        if not session.is_pursuing:
            session.background.start_quietly(session.undo.finish())
        if start.kind == "chat" and not self._is_closing:
            session.recheck_if_achieved()
        if self._cache_warmer and not session.is_pursuing:
            self._cache_warmer.cancel()
            self._cache_warmer = None


def _outcome(kind: events.JobKind, task: asyncio.Task[Outcome]) -> Outcome:
    if task.cancelled():
        return Finished()  # only a stop cancels a job, and a stopped job's outcome is dropped
    match error := task.exception():
        case None:
            return task.result()
        case Unreadable():
            said = one_line(str(error), 200) or "(nothing)"
            detail = f"{READING_TRIES} verdicts in a row could not be read. The last was: {said}"
            return Failed("judge_unparseable", detail)
        case ModelError(fault="refusal"):
            return Failed("refusal", explain(error))
        case _:
            return Failed("judge_error" if kind == "review" else "agent_error", explain(error))
