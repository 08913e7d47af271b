"""Stores the task list that the agent sends with the `plan` tool."""

from goaltui import limits
from goaltui.goal import events
from goaltui.goal.plan import revise
from goaltui.goal.state import Task
from goaltui.session.session import Session
from goaltui.util.errors import ToolError

NOTES_KEPT = 100


class PlanStore:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._last_head: str | None = None  # git's HEAD when the list last changed

    def store(
        self, tasks: tuple[Task, ...], notes: tuple[str, ...], head: str | None
    ) -> tuple[Task, ...] | None:
        """Returns the list as stored, or None if the agent is not working on a goal."""
        if not (goal := self._session.job_goal):
            return None
        earlier_head = self._last_head if goal.plan and self._last_head else head
        try:
            plan = revise(goal.plan, tasks, head, earlier_head)
        except ValueError as error:
            raise ToolError(str(error)) from None
        if len(plan) > limits.PLAN_TASKS:
            raise ToolError(f"A plan may have {limits.PLAN_TASKS} tasks at most. Group them.")
        self._last_head = head
        notes = tuple(dict.fromkeys(goal.notes + notes))[-NOTES_KEPT:]
        self._session.dispatch(events.Planned(plan, notes))
        return plan
