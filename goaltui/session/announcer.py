"""Tells the screen, Hermes and the agent what has happened to the goal."""

from typing import TYPE_CHECKING

from goaltui import protocol
from goaltui.agent import prompts
from goaltui.goal.events import Change
from goaltui.goal.state import Goal
from goaltui.hermes.facts import Fact

if TYPE_CHECKING:
    from goaltui.session.coordinator import Coordinator

_FACTS: dict[Change, Fact] = {
    "set": Fact.GOAL_SET,
    "respecified": Fact.SPEC_CHANGED,
    "planned": Fact.PLAN_CHANGED,
    "resumed": Fact.RESUMED,
    "reviewed": Fact.REVIEWED,
    "paused": Fact.PAUSED,
    "achieved": Fact.ACHIEVED,
    "dropped": Fact.DROPPED,
}


class Announcer:
    def __init__(self, coordinator: "Coordinator") -> None:
        self._coordinator = coordinator
        self._recorded = False

    def announce(self, change: Change, goal: Goal) -> None:
        coordinator = self._coordinator
        if fact := _FACTS.get(change):
            coordinator.parts.keeper.record(fact, goal)
            self._recorded = True
        if event := _event(change, goal):
            coordinator.emit(event)
        if goal.total.turns and (note := self._note(change, goal)):
            coordinator.note(note)
        if change in ("achieved", "dropped"):
            coordinator.parts.permissions.allow_everything = False
            coordinator.parts.checks.forget_trials(goal.checks)
        if change in ("achieved", "dropped") or (change == "paused" and goal.reason != "user"):
            coordinator.stop_jobs()

    def exited(self) -> None:
        """A session that was only looked at leaves the handoff as it is."""
        if self._recorded and (goal := self._coordinator.loop.unfinished):
            self._coordinator.parts.keeper.record(Fact.EXITED, goal)

    def _note(self, change: Change, goal: Goal) -> str | None:
        job = self._coordinator.loop.job
        match change:
            case "respecified" if job and job.kind == "work":  # else the next prompt carries it
                return prompts.respecified(goal)
            case "dropped":
                return prompts.GOAL_DROPPED
            case "achieved" if goal.marked_done:
                return prompts.GOAL_MARKED_DONE
        return None


def _event(change: Change, goal: Goal) -> protocol.CardEvent | None:
    match change:
        case "set":
            return protocol.GoalSet(goal.text, goal.subgoals, goal.checks)
        case "continued":
            turn = goal.spent.turns
            return protocol.GoalContinued(turn, goal.budget.turns, turn == 1, goal.total.turns)
        case "reviewed" if goal.review:
            return protocol.VerdictGiven(goal.criteria, goal.review)
        case "paused" if goal.reason:
            flagged = goal.review.findings if goal.review and goal.reason == "needs_review" else ()
            return protocol.GoalPaused(goal.reason, goal.detail, flagged)
        case "achieved":
            return protocol.GoalAchieved(goal)
    return None
