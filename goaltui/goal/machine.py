"""The goal loop as a pure function from a state and an event to a state and effects.

One job runs at a time. No other job starts until a stopped job has ended, and its outcome is
ignored, so a late verdict can neither undo a pause nor complete another goal.
"""

from typing import assert_never

from msgspec import Struct

from goaltui.goal import events
from goaltui.goal.decision import Observation, decide, objection_to
from goaltui.goal.events import Announce, Change, Effect, GoalEvent, JobKind, Stage, Start, Stop
from goaltui.goal.state import EXAMINATIONS, Goal, PauseReason, Review, Spend, Verdict
from goaltui.util.records import replace
from goaltui.util.text import count, duration, money, sentence

IDLE_TURNS = 3  # in a row, in which nothing new happened at all
FRUITLESS_TURNS = 5  # in a row, in which the agent was busy but came no closer to the goal


class Job(Struct, frozen=True):
    kind: JobKind
    generation: int
    goal_id: str | None = None  # the goal that it works for
    stopping: bool = False
    answered: bool = False

    @property
    def serves_goal(self) -> bool:
        return self.goal_id is not None


class MachineState(Struct, frozen=True):
    goal: Goal | None = None
    job: Job | None = None
    generation: int = 0
    stage: Stage = "prepare"  # what an active goal does next
    message_waiting: bool = False
    wanted_jobs: tuple[events.UserJob, ...] = ()
    idle_turns: int = 0
    fruitless_turns: int = 0
    most_met: int = 0  # the most criteria that any verdict has found met
    waits: int = 0  # `wait` verdicts in a row
    warned: frozenset[str] = frozenset()  # files whose weakened tests the agent was told about

    @property
    def active(self) -> bool:
        return self.goal is not None and self.goal.status == "active"

    @property
    def unfinished(self) -> Goal | None:
        return self.goal if self.goal and self.goal.status != "achieved" else None


def step(state: MachineState, event: GoalEvent) -> tuple[MachineState, list[Effect]]:
    """Returns the state after the event, and the effects that the session must carry out."""
    transition = _Transition(state)
    transition.apply(event)
    transition.start_next_job()
    return transition.state, transition.effects


def _objections_after_last_round(seen: Observation) -> str:
    if not seen.examination or seen.examination.rounds < EXAMINATIONS:
        return ""
    return " ".join(objection.problem for objection in seen.examination.objections)


def _both_sides(goal: Goal, answer: str) -> str:
    objections = goal.examination.objections if goal.examination else ()
    said = "\n".join(f"The examiner: {each.problem}\n$ {each.command}" for each in objections)
    return f"The agent disputes the examiner.\n{said}\nThe agent: {answer}"


def _about_tests(review: Review) -> str:
    cause, quote = objection_to(review.findings), review.verdict.waiver
    permission = f" The judge finds this allowed by your words: “{quote}”" if quote else ""
    return sentence(cause) + permission


class _Transition:
    """Holds the state and the effects while one event is applied."""

    def __init__(self, state: MachineState) -> None:
        self.state = state
        self.effects: list[Effect] = []

    @property
    def goal(self) -> Goal:
        assert self.state.goal is not None
        return self.state.goal

    @goal.setter
    def goal(self, goal: Goal) -> None:
        self.state = replace(self.state, goal=goal)

    def apply(self, event: GoalEvent) -> None:
        match event:
            case events.GoalStarted(goal):
                self._drop_goal()
                self._begin(goal)
                self._announce("set")
            case events.Adopted(goal):
                self._stop_goal_job()
                self._begin(goal)
            case events.Cleared():
                self._drop_goal()
            case events.PauseRequested(reason, detail):
                self._halt(reason, detail)
            case events.MessageSent():
                self._message()
            case events.MessagesTaken():
                self.state = replace(self.state, message_waiting=False)
            case events.JobWanted(job):
                self.state = replace(self.state, wanted_jobs=(*self.state.wanted_jobs, job))
            case events.JobEnded(generation, outcome):
                self._job_ended(generation, outcome)
            case events.CheckBudgets():
                if self.state.active:
                    self._pause_if_spent()
            case events.Answered():
                self.state = replace(
                    self.state, job=self.state.job and replace(self.state.job, answered=True)
                )
            case events.Rewound():
                self._rewound()
            case events.Outdated(detail):
                if self.state.goal and self.goal.status == "achieved":
                    self._pause("outdated", detail)
            case events.SentBack(subgoals, refill):
                self._send_back(subgoals, refill)
            case _ if self.state.unfinished:
                self._apply_to_goal(event)

    def _apply_to_goal(
        self,
        event: events.CriteriaChanged
        | events.BudgetChanged
        | events.CheckFound
        | events.Planned
        | events.Resumed
        | events.Accepted
        | events.MarkedDone
        | events.Spent,
    ) -> None:
        goal = self.goal
        match event:
            case events.CriteriaChanged():
                self._change_criteria(event)
            case events.BudgetChanged(budget, allow):
                self.goal = replace(
                    self.goal, budget=budget, allow_test_changes=goal.allow_test_changes or allow
                )
            case events.CheckFound(command):
                self.goal = replace(goal, found_check="" if goal.checks else command)
            case events.Planned(plan, notes):
                self.goal = replace(self.goal, plan=plan, notes=notes)
                self._announce("planned")
            case events.Resumed(refill):
                self._resume(refill)
            case events.Accepted():
                self._accept()
            case events.MarkedDone():
                self._stop_goal_job()
                self._achieve(marked_done=True)
            case events.Spent(spend):
                self._charge(spend)
            case _:
                assert_never(event)

    def start_next_job(self) -> None:
        if self.state.job:
            return
        if wanted := self.state.wanted_jobs:
            self.state = replace(self.state, wanted_jobs=wanted[1:])
            self._start(wanted[0])
        elif self.state.active:
            self._start_stage()
        elif self.state.message_waiting:
            self.state = replace(self.state, message_waiting=False)
            self._start("chat")

    def _start_stage(self) -> None:
        if self.state.stage in ("work", "wait") and self._pause_if_out_of_turns():
            return
        if self._pause_if_spent():
            return
        if self.state.stage == "work":
            self._charge(Spend(turns=1))
            findings = self.goal.review.findings if self.goal.review else ()
            self.state = replace(self.state, warned=frozenset(finding.path for finding in findings))
            if self.goal.total.turns > 1:
                self._announce("continued")
        self._start(self.state.stage, self.goal.id)

    def _job_ended(self, generation: int, outcome: events.Outcome) -> None:
        job = self.state.job
        if job is None or job.generation != generation:
            return
        self.state = replace(self.state, job=None)
        if job.stopping or not job.serves_goal:
            return
        match outcome:
            case events.Failed(reason, detail):
                self._refund_if_unanswered(job)
                self._pause(reason, detail)
            case events.Judged() if job.kind == "review":
                self._judged(outcome)
            case _:
                self.state = replace(self.state, stage="review" if job.kind == "work" else "work")

    def _judged(self, judged: events.Judged) -> None:
        unread = self.state.message_waiting and self.goal.spent.turns < self.goal.budget.turns
        review = decide(self.goal, judged.verdict, replace(judged.seen, message_unread=unread))
        ruling = review.verdict.verdict
        found_check = judged.seen.found_check or self.goal.found_check
        self.goal = replace(self.goal, review=review, found_check=found_check)
        self._announce("reviewed")
        self._count_progress(review.verdict, judged.seen)
        waits = self.state.waits + 1 if ruling == "wait" else 0
        stage: Stage = "wait" if waits and not self.state.message_waiting else "work"
        self.state = replace(self.state, waits=waits, stage=stage)
        stall = self._stall()
        if ruling == "done":
            self._achieve(marked_done=False)
        elif judged.seen.dispute and ruling != "wait" and not self.state.message_waiting:
            self._pause("needs_review", _both_sides(self.goal, judged.seen.dispute))
        elif objections := _objections_after_last_round(judged.seen):
            self._pause("needs_review", f"The examiner's objection still holds: {objections}")
        elif self._ignored_warning(review) and (judged.verdict.verdict == "done" or stall):
            self._pause("needs_review", _about_tests(review))
        elif ruling == "blocked" and not self.state.message_waiting:
            self._pause("blocked", review.verdict.reason or "The judge found the goal blocked.")
        elif stall and not self.state.message_waiting:
            self._pause("stalled", f"{stall} {review.verdict.reason}")

    def _count_progress(self, verdict: Verdict, seen: Observation) -> None:
        met = sum(mark.met for mark in verdict.criteria)
        if verdict.verdict == "wait":
            busy = closer = seen.jobs_running
        else:
            busy = seen.progressed or seen.ran_something_new
            # Only the judge can tell real work from busywork, so its answer comes first.
            closer = seen.progressed if verdict.progress is None else busy and verdict.progress
        self.state = replace(
            self.state,
            idle_turns=0 if busy else self.state.idle_turns + 1,
            fruitless_turns=0
            if closer or (busy and met > self.state.most_met)
            else self.state.fruitless_turns + 1,
            most_met=max(met, self.state.most_met),
        )

    def _stall(self) -> str | None:
        """Returns a sentence that describes the stall, if the goal has stalled."""
        if self.state.idle_turns >= IDLE_TURNS:
            idle = "waited with nothing running" if self.state.waits else "did nothing new"
            return f"For {IDLE_TURNS} turns in a row, the agent {idle}."
        if self.state.fruitless_turns >= FRUITLESS_TURNS:
            return f"{FRUITLESS_TURNS} turns in a row brought the goal no closer."
        return None

    def _ignored_warning(self, review: Review) -> bool:
        return any(finding.path in self.state.warned for finding in review.findings)

    def _change_criteria(self, event: events.CriteriaChanged) -> None:
        goal, review = self.goal, self.goal.review
        if review:  # a mark holds its criterion's number, so renumber it or drop it
            places = {text: n for n, text in enumerate((event.text, *event.subgoals))}
            kept = ((mark, places.get(goal.criteria[mark.id])) for mark in review.verdict.criteria)
            marks = tuple(replace(mark, id=place) for mark, place in kept if place is not None)
            checks = tuple(result for result in review.checks if result.command in event.checks)
            review = replace(review, verdict=replace(review.verdict, criteria=marks), checks=checks)
        self.goal = replace(
            self.goal, text=event.text, subgoals=event.subgoals, checks=event.checks, review=review
        )
        if event.checks:
            self.goal = replace(self.goal, found_check="")
        self._announce("criteria_changed")
        self._redo_review()
        self._end_wait()

    def _accept(self) -> None:
        review = self.goal.review
        if not review or not review.awaits_user:
            return
        keys = (*self.goal.accepted, *(finding.key for finding in review.findings))
        review = replace(review, findings=(), accepted=review.accepted + review.findings)
        if examined := review.examination:
            accepted = examined.accepted + examined.objections
            review = replace(
                review, examination=replace(examined, objections=(), accepted=accepted)
            )
        self.goal = replace(self.goal, accepted=keys, review=review)
        self._redo_review()
        may_be_finished = self.goal.reason == "needs_review"
        self._resume()
        if may_be_finished:
            self.state = replace(self.state, stage="review")

    def _send_back(self, subgoals: tuple[str, ...], refill: bool) -> None:
        if self.state.goal is None:
            return
        if self.goal.status == "achieved":
            self.goal = replace(self.goal, status="paused", marked_done=False)
        self._resume(refill)
        self._change_criteria(events.CriteriaChanged(self.goal.text, subgoals, self.goal.checks))

    def _rewound(self) -> None:
        if self.state.goal is None:
            return
        self.goal = replace(self.goal, review=None, marked_done=False)
        self.state = replace(self.state, warned=frozenset())
        if not self.state.active and self.goal.reason != "user":
            self._pause("user", "The files were rewound.")

    def _message(self) -> None:
        self.state = replace(self.state, message_waiting=True)
        if self.state.goal and self.goal.reason == "blocked":
            self._resume()
        self._end_wait()

    def _halt(self, reason: PauseReason, detail: str) -> None:
        self.state = replace(self.state, message_waiting=False, wanted_jobs=())
        if self.state.active:
            self._pause(reason, detail)
        else:
            self._stop(gently=reason == "user")

    def _resume(self, refill: bool = True) -> None:
        if self.goal.status != "paused":
            return
        if self.state.job and self.state.job.kind == "chat":
            self._stop(gently=True)
        spent = Spend() if refill else self.goal.spent
        if self.goal.reason not in (None, "turn_budget"):  # a turn that was cut short may go on
            spent = replace(spent, turns=min(spent.turns, self.goal.budget.turns - 1))
        self._begin(replace(self.goal, status="active", reason=None, detail="", spent=spent))
        self._announce("resumed")

    def _begin(self, goal: Goal | None) -> None:
        self.state = replace(
            self.state,
            goal=goal,
            stage="prepare",
            idle_turns=0,
            fruitless_turns=0,
            most_met=0,
            waits=0,
        )

    def _drop_goal(self) -> None:
        if self.state.job and not isinstance(self.state.job.kind, events.UserJob):
            self._stop()
        if self.state.unfinished:
            self._announce("dropped")
        self.state = replace(self.state, goal=None, warned=frozenset())

    def _achieve(self, marked_done: bool) -> None:
        self.goal = replace(
            self.goal, status="achieved", reason=None, detail="", marked_done=marked_done
        )
        self._announce("achieved")

    def _pause(self, reason: PauseReason, detail: str) -> None:
        if self.state.job and not self.state.job.stopping:
            self._refund_if_unanswered(self.state.job)
        self._stop(gently=reason in ("user", "time_budget"))
        self.state = replace(self.state, message_waiting=False)  # it stays queued until resumed
        self.goal = replace(self.goal, status="paused", reason=reason, detail=detail)
        self._announce("paused")

    def _refund_if_unanswered(self, job: Job) -> None:
        if job.kind == "work" and not job.answered:
            self._charge(Spend(turns=-1))

    def _pause_if_out_of_turns(self) -> bool:
        goal = self.goal
        if goal.spent.turns >= goal.budget.turns:
            last = f" {goal.review.verdict.reason}" if goal.review else ""
            self._pause("turn_budget", f"Not achieved in {count(goal.spent.turns, 'turn')}.{last}")
        return not self.state.active

    def _pause_if_spent(self) -> bool:
        spent, budget = self.goal.spent, self.goal.budget
        if budget.cost is not None and spent.cost >= budget.cost:
            self._pause("cost_budget", f"Spent {money(spent.cost)} of {money(budget.cost)}.")
        elif budget.seconds is not None and spent.seconds >= budget.seconds:
            taken = f"Took {duration(spent.seconds)} of {duration(budget.seconds)}."
            self._pause("time_budget", taken)
        return not self.state.active

    def _redo_review(self) -> None:
        if self.state.job and self.state.job.kind == "review":
            self._stop()

    def _end_wait(self) -> None:
        if self.state.stage == "wait":
            self.state = replace(self.state, stage="work")
            if self.state.job and self.state.job.kind == "wait":
                self._stop()

    def _stop_goal_job(self) -> None:
        if self.state.job and self.state.job.serves_goal:
            self._stop()

    def _stop(self, gently: bool = False) -> None:
        if self.state.job:
            self.state = replace(self.state, job=replace(self.state.job, stopping=True))
            self.effects.append(Stop(gently))

    def _start(self, kind: JobKind, goal_id: str | None = None) -> None:
        generation = self.state.generation + 1
        self.state = replace(self.state, job=Job(kind, generation, goal_id), generation=generation)
        self.effects.append(Start(kind, generation))

    def _charge(self, spend: Spend) -> None:
        self.goal = replace(self.goal, spent=self.goal.spent + spend, total=self.goal.total + spend)

    def _announce(self, change: Change) -> None:
        self.effects.append(Announce(change, self.goal))
