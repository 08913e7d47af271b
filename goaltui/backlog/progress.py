"""Keeps a running goal's row up to date, and records how the goal ended."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from goaltui.backlog.goal_branch import GoalBranch
from goaltui.backlog.store import Store
from goaltui.goal.state import Goal, PauseReason
from goaltui.protocol import StatusChanged
from goaltui.util.errors import UserError
from goaltui.util.text import one_line

COUNT_SECONDS = 5  # between counts of the changed files, which take git a moment
DETAIL_CHARACTERS = 400


class Progress:
    def __init__(self, store: Store, checkout: GoalBranch, goal_id: str) -> None:
        self._store = store
        self._checkout = checkout
        self._id = goal_id
        self._status = StatusChanged()
        self._saved = self._status
        self._files_may_differ = False
        self._counted_at = -float(COUNT_SECONDS)

    def note_status(self, status: StatusChanged) -> None:
        self._status = status
        if _spent(status) != _spent(self._saved):
            self._save()  # at once, since the other goals check the total before each request

    def note_tool_call(self) -> None:
        self._files_may_differ = True

    async def publish(self) -> None:
        """Saves what has changed since the last call."""
        self._save()
        if self._files_may_differ and time.monotonic() > self._counted_at + COUNT_SECONDS:
            self._files_may_differ, self._counted_at = False, time.monotonic()
            await asyncio.to_thread(self._count_files)

    def finish(self, goal: Goal | None) -> None:
        """Saves the last figures, once the session has closed."""
        self._status = replace(self._status, goal=goal)
        self._save()
        self._count_files()

    def record_achieved(self, goal: Goal) -> None:
        self._checkout.commit(goal)
        self._checkout.require_all_committed(goal)
        self._checkout.close()
        detail = "Marked done by you. Nothing was verified."
        if goal.review and not goal.marked_done:
            detail = one_line(goal.review.verdict.reason, DETAIL_CHARACTERS)
        self._store.update_row(self._id, status="achieved", reason=None, detail=detail)

    def record_pause(self, reason: PauseReason, detail: str = "", capped: bool = False) -> None:
        detail = one_line(detail, DETAIL_CHARACTERS)
        self._store.update_row(
            self._id, status="paused", reason=reason, detail=detail, capped=capped
        )

    def _save(self) -> None:
        status, goal = self._status, self._status.goal
        if goal is None or status is self._saved:
            return
        self._saved = status
        activity = "waiting for you" if goal.status == "paused" else status.activity
        with self._store.transaction(durable=False):
            row = self._store.row(self._id)
            self._store.save_goal(self._id, goal)
            self._store.update_row(
                self._id,
                detail=one_line(activity, DETAIL_CHARACTERS) or row.detail,
                turns=goal.total.turns,
                spent=max(row.spent, _spent(status)),
                unpriced=goal.total.unpriced,
            )

    def _count_files(self) -> None:
        with suppress(UserError):  # the number is only for show
            files = self._checkout.count_changed_files()
            self._store.update_row(self._id, durable=False, files=files)


def _spent(status: StatusChanged) -> float:
    """Returns the session's cost. If a model has no price, returns the goal's known cost."""
    return max(status.session_cost or 0, status.goal.total.cost if status.goal else 0)
