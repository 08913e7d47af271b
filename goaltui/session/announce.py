"""Tells the screen, Hermes and the agent what has happened to the goal."""

import asyncio

from goaltui import protocol
from goaltui.agent import prompts
from goaltui.goal.events import Change
from goaltui.goal.state import Goal
from goaltui.hermes.facts import Fact
from goaltui.session.session import Session

_FACTS: dict[Change, Fact] = {
    "set": Fact.GOAL_SET,
    "criteria_changed": Fact.SPEC_CHANGED,
    "planned": Fact.PLAN_CHANGED,
    "resumed": Fact.RESUMED,
    "reviewed": Fact.REVIEWED,
    "paused": Fact.PAUSED,
    "achieved": Fact.ACHIEVED,
    "dropped": Fact.DROPPED,
}


def announce(session: Session, change: Change, goal: Goal) -> None:
    if fact := _FACTS.get(change):
        session.hermes.record(fact, goal)
    if event := _event(change, goal):
        session.emit(event)
    if goal.total.turns and (note := _note(session, change, goal)):
        session.note(note)
    if change == "achieved":
        session.background.start_quietly(
            asyncio.to_thread(session.unfinished_goals.remove, goal.id)
        )
    if change in ("achieved", "dropped") or (change == "paused" and goal.reason != "user"):
        session.stop_background_commands()


def _note(session: Session, change: Change, goal: Goal) -> str | None:
    match change:
        case "criteria_changed" if session.job and session.job.kind == "work":
            return prompts.criteria_changed(goal)  # between turns, the next prompt has the new goal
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
