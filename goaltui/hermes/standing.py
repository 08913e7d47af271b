"""Where a goal stands, in Hermes's terms."""

from dataclasses import replace

from goaltui.goal.state import Goal, Task

_REMEDIES = {
    "blocked": "reply in goaltui with what is needed",
    "stalled": "give the agent a hint or /amend the goal, then /goal resume",
    "needs_review": "read the test changes with /diff, then /accept or /rewind",
}
TASK_REMEDY = "settle the task, then /goal resume"
REMEDIES = (*_REMEDIES.values(), TASK_REMEDY)


def remedy(goal: Goal) -> str | None:
    """What the developer must do, if the goal's pause is an escalation."""
    return _REMEDIES.get(goal.reason or "") if goal.status == "paused" else None


def passed(goal: Goal) -> bool:
    return goal.review is not None and goal.review.verdict.verdict == "done"


def tasks(goal: Goal) -> tuple[Task, ...]:
    """The plan, with the current task escalated if the goal is."""
    if not remedy(goal):
        return goal.plan
    return tuple(
        replace(task, status="ESCALATED") if task.status == "IN_PROGRESS" else task
        for task in goal.plan
    )


def status(goal: Goal) -> str:
    """The STATUS of a phase that has not been completed."""
    if remedy(goal) or any(task.status == "ESCALATED" for task in goal.plan):
        return "ESCALATED"
    if goal.review or any(task.status != "TODO" for task in goal.plan):
        return "IN_PROGRESS"
    if goal.signed:
        return "SIGNED"
    return "AUDITED" if goal.plan else "SPECCED"
