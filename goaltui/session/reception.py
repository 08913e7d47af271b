"""Where the coordinator takes the running job's reports and answers its requests."""

import asyncio
import time
from typing import TYPE_CHECKING

from goaltui import protocol
from goaltui.goal import events
from goaltui.goal.plan import revise
from goaltui.goal.state import Goal, Spend, Task
from goaltui.model import prices
from goaltui.protocol import Answer, Noticed, Question
from goaltui.session import entries
from goaltui.util.text import duration, one_line
from goaltui.workers import reports
from goaltui.workers.line import Envelope

if TYPE_CHECKING:
    from goaltui.session.coordinator import Coordinator

NOTES_KEPT = 100


class Reception:
    def __init__(self, coordinator: "Coordinator") -> None:
        self._coordinator = coordinator
        self._record = coordinator.record
        self.activity: tuple[str, float | None] = ("", None)  # and when its countdown ends
        self.window = 0
        self.compaction_wanted = False
        self._last_head: str | None = None  # as the task list last changed
        self._goal_id: str | None = None
        self._last_call_started = ""
        self._question: asyncio.Future[Answer] | None = None
        self._unpriced: set[str] = set()

    def open_job(self, goal: Goal | None) -> None:
        self._goal_id = goal.id if goal else None

    def close_job(self) -> None:
        started = self._last_call_started in self._record.conversation.open_calls()
        self._record.close_open_calls(first_may_have_run=started)
        self.activity = ("", None)
        if self._question:
            self._question.cancel()

    def receive(self, envelope: Envelope) -> None:
        answer = self._handle(envelope.report)
        if envelope.answer is None or envelope.answer.done():
            return
        if problem := self._record.journal.problem:  # work that cannot be recorded must not go on
            self._cannot_save(problem)
        if not problem and self._may_go_on(envelope.report):
            envelope.answer.set_result(answer)
        else:
            envelope.answer.cancel()

    def _handle(self, report: reports.Report) -> object:
        coordinator, record = self._coordinator, self._record
        match report:
            case protocol.ReplyStreamed() | protocol.AgentReplied():
                self._replied(report)
            case reports.Busy(activity, seconds):
                self.activity = activity, None if seconds is None else time.monotonic() + seconds
                coordinator.changed()
            case reports.TokensUsed():
                self._charge(report)
            case reports.CallWanted():
                coordinator.dispatch(events.BudgetsDue())
            case reports.HistoryWanted(take_queued):
                return self._history(take_queued)
            case reports.MessageAdded(message):
                coordinator.write(entries.MessageStored.of(message))
            case reports.ContextMeasured(tokens, window):
                self.window = window
                record.conversation.tokens = tokens or record.conversation.tokens
            case reports.SteeringWanted():
                return bool(record.queued_messages)
            case reports.NoteLeft(text):
                coordinator.note(text)
            case reports.SetupChosen(setup):
                coordinator.write(entries.SetupStored(setup))
            case reports.HistoryReplaced(replacement):
                self.compaction_wanted = False
                coordinator.write(entries.HistoryStored.of(replacement))
            case reports.PlanProposed():
                return self._plan(report)
            case reports.ChecksAdded(commands):
                if goal := self._served_goal():
                    checks = tuple(dict.fromkeys(goal.checks + commands))
                    coordinator.dispatch(events.Respecified(goal.text, goal.subgoals, checks))
            case reports.QuestionRaised(question):
                return self._ask(question)
            case protocol.ToolStarted():
                self._last_call_started = report.id
                coordinator.emit(report)
            case _:
                coordinator.emit(report)
        return None

    def _replied(self, reply: protocol.ReplyStreamed | protocol.AgentReplied) -> None:
        job = self._coordinator.loop.job
        if job and not job.answered:
            self._coordinator.dispatch(events.Answered())
        if reply.text or reply.thinking:
            self._coordinator.emit(reply)

    def _may_go_on(self, report: reports.Report) -> bool:
        """A job that was told to stop may record a result, but begins nothing new."""
        job = self._coordinator.loop.job
        if job is None or not job.stopping:
            return True
        return isinstance(report, reports.PlanProposed | reports.QuestionRaised) or (
            isinstance(report, reports.MessageAdded) and report.message.role == "user"
        )

    def _cannot_save(self, problem: str) -> None:
        if not self._coordinator.loop.active:
            self._coordinator.emit(Noticed(problem, "error"))
        self._coordinator.halt("agent_error", f"{problem} Make room, then resume.")

    def _served_goal(self) -> Goal | None:
        goal = self._coordinator.loop.unfinished
        return goal if goal and goal.id == self._goal_id else None

    def _history(self, take_queued: bool) -> reports.History:
        coordinator, record = self._coordinator, self._record
        if take_queued and coordinator.loop.job and not coordinator.loop.job.stopping:
            coordinator.deliver()
        conversation = record.conversation
        return reports.History(
            record.setup,
            tuple(conversation.messages),
            conversation.tokens,
            conversation.new_tokens,
            coordinator.loop.unfinished,
            self.compaction_wanted,
        )

    def _charge(self, used: reports.TokensUsed) -> None:
        coordinator = self._coordinator
        cost = prices.cost(used.model, used.usage, coordinator.settings.prices)
        spend = Spend(cost=cost or 0.0, unpriced=cost is None)
        if cost is None and used.model not in self._unpriced:
            self._unpriced.add(used.model)
            unknown = f"{used.model} has no known price, so the cost budget does not count it."
            coordinator.emit(Noticed(f"{unknown} The `prices` setting gives it one.", "warning"))
        if self._served_goal():
            coordinator.dispatch(events.Spent(spend))
        goal = self._served_goal()
        coordinator.write(entries.Charged(spend, (goal.spent, goal.total) if goal else None))

    def _plan(self, proposed: reports.PlanProposed) -> tuple[Task, ...] | None:
        if not (goal := self._served_goal()):
            return None
        earlier_head = self._last_head if goal.plan and self._last_head else proposed.head
        plan = revise(goal.plan, proposed.tasks, proposed.head, earlier_head)
        self._last_head = proposed.head
        notes = tuple(dict.fromkeys(goal.notes + proposed.notes))[-NOTES_KEPT:]
        self._coordinator.dispatch(events.Planned(plan, notes))
        return plan

    def _ask(self, question: Question) -> asyncio.Future[Answer]:
        coordinator = self._coordinator
        self._question = answer = coordinator.questions.ask(question)
        if coordinator.loop.job and coordinator.loop.job.stopping:
            answer.cancel()
        elif self._served_goal():
            seconds = coordinator.settings.permission_timeout
            asked = one_line(f"{question.title} {question.body}", 300)
            detail = f"No answer in {duration(seconds)} to: {asked}"
            later = asyncio.get_running_loop().call_later
            timer = later(seconds, coordinator.halt, "permission", detail)
            answer.add_done_callback(lambda _: timer.cancel())
        return answer
