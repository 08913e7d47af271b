"""Translates a goal's state into Hermes's statuses. ESCALATED means that a person must act."""

from goaltui.goal.state import Goal, Task
from goaltui.util.records import replace

# Hermes recognises its own blockers in HANDOFF.md by these texts, so they must not change.
_REMEDIES = {
    "blocked": "reply in goaltui with what is needed",
    "stalled": "give the agent a hint or /amend the goal, then /goal resume",
    "needs_review": "read the test changes with /diff, then /accept or /rewind",
}
TASK_REMEDY = "settle the task, then /goal resume"
REMEDIES = (*_REMEDIES.values(), TASK_REMEDY)


def remedy(goal: Goal) -> str | None:
    """Returns what the user must do, if the goal has paused because it needs them."""
    return _REMEDIES.get(goal.reason or "") if goal.status == "paused" else None


def passed(goal: Goal) -> bool:
    return goal.review is not None and goal.review.verdict.verdict == "done"


def tasks(goal: Goal) -> tuple[Task, ...]:
    """Returns the plan. If the goal needs the user, the current task is marked ESCALATED."""
    if not remedy(goal):
        return goal.plan
    return tuple(
        replace(task, status="ESCALATED") if task.status == "IN_PROGRESS" else task
        for task in goal.plan
    )


def status(goal: Goal) -> str:
    """Returns the STATUS of a phase that has not been completed."""
    if remedy(goal) or any(task.status == "ESCALATED" for task in goal.plan):
        return "ESCALATED"
    if goal.review or any(task.status != "TODO" for task in goal.plan):
        return "IN_PROGRESS"
    if goal.signed:
        return "SIGNED"
    return "AUDITED" if goal.plan else "SPECCED"
