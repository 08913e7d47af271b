"""The only writer of a session's state. It feeds the state machine and carries out its effects."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from goaltui import protocol
from goaltui.agent import prompts
from goaltui.agent.worker import TakeTurn
from goaltui.config import Settings
from goaltui.goal import events, machine
from goaltui.goal.contract import Contract
from goaltui.goal.decision import decide
from goaltui.goal.state import Goal, PauseReason, Spend
from goaltui.judge.evidence import Evidence
from goaltui.judge.worker import Audit, Judge
from goaltui.protocol import Emit, Event, Noticed, TranscriptEvent
from goaltui.session import entries
from goaltui.session.announcer import Announcer
from goaltui.session.clock import GoalClock
from goaltui.session.crew import Crew, Order
from goaltui.session.errands import Errands
from goaltui.session.notify import notification, notify
from goaltui.session.parts import Parts
from goaltui.session.questions import Questions
from goaltui.session.reception import Reception
from goaltui.session.record import Record
from goaltui.session.steward.worker import Confirm, Inspect, Prepare, Wait
from goaltui.util.secrets import redact
from goaltui.workers.line import Envelope
from goaltui.workers.worker import Ended

CLOSING_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Chore:
    order: Order
    then: Callable[[object], None]  # gets the result, unless the chore was stopped


class Coordinator:
    def __init__(self, record: Record, settings: Settings, parts: Parts, emit: Emit) -> None:
        self.record = record
        self.settings = settings
        self.parts = parts
        self.loop = machine.Loop(record.goal)
        self.questions = Questions(self.emit, parts.unattended)
        self.errands = Errands(self.emit, self.changed)
        self.reception = Reception(self)
        self._screen = emit
        self._inbox: asyncio.Queue[Envelope | Ended] = asyncio.Queue()
        self._crew = Crew(self._inbox.put_nowait, parts, settings)
        self._announcer = Announcer(self)
        self._chores: list[Chore] = []
        self._chore: Chore | None = None
        self._clock = GoalClock(lambda: self.dispatch(events.BudgetsDue()))
        self._status: protocol.StatusChanged | None = None
        self._status_due = False
        self._idle = asyncio.Event()
        self._idle.set()

    async def run(self) -> None:
        """Serves the workers until it is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._crew.run())
            tasks.create_task(self.parts.keeper.watch())
            while True:
                match await self._inbox.get():
                    case Envelope() as envelope:
                        self.reception.receive(envelope)
                    case Ended(generation, result):
                        self._leg_ended(generation, result)

    async def close(self, reason: PauseReason) -> None:
        """Call it while `run` is still serving, so that the last reports are recorded."""
        self.interrupt(reason)
        stopped = asyncio.create_task(self._idle.wait())
        await asyncio.wait([stopped], timeout=CLOSING_SECONDS)
        stopped.cancel()
        self._announcer.exited()
        await self.errands.close(CLOSING_SECONDS)
        await self.parts.close()
        self._publish_status()
        self.record.journal.close()

    def dispatch(self, event: events.Event) -> None:
        if seconds := self._clock.elapsed():
            self._tally(events.Spent(Spend(seconds=seconds)))
        self.loop, effects = machine.step(self.loop, event)
        for effect in effects:  # before all else, since an interrupt should be felt at once
            if isinstance(effect, events.Stop):
                self._crew.stop(effect)
        self._clock.restart(self.loop.goal)
        self._store_goal()
        for effect in effects:
            if isinstance(effect, events.Announce):
                self._announcer.announce(effect.change, effect.goal)
            elif isinstance(effect, events.Start):
                self._idle.clear()
                self.reception.open_job(self.loop.goal if self.serving_goal else None)
                self._crew.give(effect.generation, self._order_for(effect.kind))
        if self.loop.job is None:
            self._idle.set()
        self.changed()

    def halt(self, reason: PauseReason, detail: str = "") -> None:
        self._chores.clear()
        self.dispatch(events.Halted(reason, detail))

    def interrupt(self, reason: PauseReason = "interrupted") -> None:
        self.halt(reason)
        self.errands.interrupt()
        self.questions.withdraw_all()
        self.stop_jobs()

    def stop_jobs(self) -> None:
        if self.parts.shell.running_jobs():
            self.note(prompts.JOBS_STOPPED)
            self.errands.start_quietly(self.parts.shell.stop_jobs())

    def add_chore(self, order: Order, then: Callable[[object], None] = lambda _: None) -> None:
        self._chores.append(Chore(order, then))
        self.dispatch(events.ChoreWanted())

    @property
    def serving_goal(self) -> bool:
        return self.loop.job is not None and self.loop.job.serves_goal

    def write(self, entry: entries.Entry) -> None:
        self.record.write(entry)
        self._pass_on_fresh()

    def note(self, text: str) -> None:
        """Leaves text for the agent's next step."""
        self.write(entries.Queued(redact(text), from_user=False))

    def deliver(self, prompt: str = "") -> None:
        if news := self.parts.shell.job_news():
            self.note(news)
        if prompt or self.record.queue:
            self.write(entries.Delivered(redact(prompt)))
            self._tally(events.MessagesTaken())

    def emit(self, event: Event) -> None:
        if type(event) in entries.EVENT_NAMES:
            assert isinstance(event, TranscriptEvent)
            self.record.show(event)
            self._pass_on_fresh()
        else:
            self._screen(event)
        if isinstance(event, protocol.QuestionAsked | protocol.QuestionClosed):
            self.changed()
        command = self.settings.notify_command
        if command and (payload := notification(event, self.loop.goal)):
            payload["session"] = self.record.id
            self.errands.start_quietly(notify(command, payload, self.parts.workspace))

    def changed(self) -> None:
        """The status is published once, after all that is happening right now."""
        if not self._status_due:
            self._status_due = True
            asyncio.get_running_loop().call_soon(self._publish_status)

    def _pass_on_fresh(self) -> None:
        for event in self.record.take_fresh():
            self._screen(event)
        self.changed()

    def _tally(self, event: events.Spent | events.MessagesTaken) -> None:
        """For the events that only keep count, and may come in the middle of a dispatch."""
        self.loop, effects = machine.step(self.loop, event)
        assert not effects

    def _store_goal(self) -> None:
        """Cost and time alone are no reason: those ride on each call's `Charged` entry."""
        goal, stored = self.loop.goal, self.record.goal
        if goal and stored and goal.total.turns == stored.total.turns:
            stored = replace(stored, spent=goal.spent, total=goal.total)
        if goal != stored:
            self.write(entries.GoalStored(goal))

    def _order_for(self, kind: events.JobKind) -> Order:
        if kind == "chore":
            self._chore = self._chores.pop(0)
            return self._chore.order
        if kind == "chat":
            self.deliver(prompts.GOAL_PAUSED if self.loop.unfinished else "")
            return TakeTurn(self.settings, for_goal=False)
        assert self.loop.goal is not None
        return self._order_for_goal(kind, self.loop.goal)

    def _order_for_goal(self, stage: events.Stage, goal: Goal) -> Order:
        match stage:
            case "prepare":
                return Prepare(goal)
            case "work":
                self.deliver(prompts.turn(goal))
                return TakeTurn(self.settings, for_goal=True)
            case "review":
                return Inspect(goal, self.record.activity.frozen())
            case "wait":
                return Wait(self.loop.waits)

    def _leg_ended(self, generation: int, result: object) -> None:
        job = self.loop.job
        assert job is not None and job.generation == generation
        if not job.stopping and (order := self._next_leg(result)):
            self._crew.give(generation, order)
            return
        self.reception.close_job()
        outcome = result if isinstance(result, events.Outcome) else events.Finished()
        if isinstance(outcome, events.Failed) and not job.serves_goal and not job.stopping:
            self.emit(Noticed(outcome.detail, "error"))
        if job.kind == "chore" and self._chore and not job.stopping:
            self._chore.then(result)
        if self._chores:
            self.dispatch(events.ChoreWanted())
        self.dispatch(events.JobEnded(generation, outcome))

    def _next_leg(self, result: object) -> Order | None:
        """Some jobs pass from one worker to another."""
        match result, self.loop.goal:
            case Evidence() as evidence, _:
                return Judge(self.settings, evidence)
            case Contract() as contract, _:
                return Audit(self.settings, contract)
            case events.Judged(verdict, seen) as judged, Goal() as goal if seen.jobs_running:
                if decide(goal, verdict, seen).verdict.verdict == "done":
                    return Confirm(goal, judged)
        return None

    def _publish_status(self) -> None:
        self._status_due = False
        activity, resumes_at = self.reception.activity
        waiting = "waiting for you" if self.questions.any_open else ""
        status = protocol.StatusChanged(
            goal=self.loop.goal,
            busy=bool(self.loop.job or self.errands.activity),
            activity=waiting or activity or self.errands.activity,
            resumes_at=resumes_at,
            clocked_at=self._clock.set_at,
            session_cost=self.record.spend.known_cost,
            context_used=self.record.conversation.tokens,
            context_window=self.reception.window,
            queued=self.record.queued_messages,
            model=self.settings.model,
            permissions="full"
            if self.parts.permissions.allow_everything
            else self.parts.permissions.mode,
            resumable=self.record.journal.on_disk or bool(self._status and self._status.resumable),
        )
        if status != self._status:
            self._status = status
            self._screen(status)
