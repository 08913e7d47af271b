"""Keeps a running goal's row up to date, and records how the goal ended."""

import asyncio
import time
from contextlib import suppress

from goaltui.backlog import transitions
from goaltui.backlog.goal_branch import GoalBranch
from goaltui.backlog.message import SUBJECT, subject_in
from goaltui.backlog.rows import Feedback
from goaltui.backlog.store import Store
from goaltui.checkout.worktree import HoldsSecret
from goaltui.goal.state import Goal, PauseReason
from goaltui.protocol import StatusChanged
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.text import clip

COUNT_SECONDS = 5  # between counts of the changed files, which take git a moment
REPORT_CHARACTERS = 3_000
REPAIRS = 3  # in a row, of a goal that combining sends back
NO_SECRET = "No file that is to be committed holds a secret from the environment or an env file."


class Progress:
    def __init__(self, store: Store, checkout: GoalBranch, goal_id: str) -> None:
        self._store = store
        self._checkout = checkout
        self._id = goal_id
        self._status = StatusChanged()
        self._saved = self._status
        self._reply = ""
        self._files_may_differ = False
        self._counted_at = -float(COUNT_SECONDS)

    def note_status(self, status: StatusChanged) -> None:
        self._status = status
        if _spent(status) != _spent(self._saved):
            self._save()  # at once, since the other goals check the total before each request

    def note_reply(self, text: str) -> None:
        """Keeps the agent's report. A word on a settled conflict does not replace it."""
        self._reply = clip(SUBJECT.sub("", text).strip(), REPORT_CHARACTERS)
        with self._store.transaction(durable=False):
            if not self._store.work(self._id).cause:
                self._store.apply(self._id, transitions.report, self._reply)
                if subject := subject_in(text):
                    self._store.update_work(self._id, subject=subject)

    def note_activity(self, activity: str) -> None:
        with self._store.transaction(durable=False):
            self._store.apply(self._id, transitions.show_activity, activity)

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

    def seal(self, goal: Goal) -> Feedback | None:
        """Commits what the session has achieved, or returns what the agent must first put right."""
        try:
            self._checkout.commit(goal)
        except HoldsSecret as error:
            return Feedback(requirement=NO_SECRET, output=str(error), cause=str(error))
        self._checkout.require_all_committed(goal)
        keys = goal.review.allowed_keys if goal.review else ()
        allowed = tuple({*self._store.work(self._id).allowed, *keys})
        self._store.update_work(self._id, sealed=True, settling=None, allowed=allowed)
        return None

    def record_achieved(self) -> None:
        with self._store.transaction():
            place = max(work.place for work in self._store.works().values()) + 1
            self._store.update_work(self._id, place=place, achieved=None, repairs=0, cause="")
            self._store.apply(self._id, transitions.achieve, self._store.goal(self._id))

    def send_back(self, feedback: Feedback) -> bool:
        """Prepares a repair. Returns False if the agent has had its tries, and the goal pauses."""
        work = self._store.work(self._id)
        self._store.update_work(
            self._id,
            feedback=feedback,
            cause=feedback.cause,
            repairs=work.repairs + 1,
            achieved=work.achieved or self._store.goal(self._id),
        )
        if work.repairs >= REPAIRS:
            self.record_pause("stalled", f"The agent tried {REPAIRS} times to fix that.")
        return work.repairs < REPAIRS

    def record_pause(self, reason: PauseReason, detail: str = "", capped: bool = False) -> None:
        with suppress(UserError, OSError):
            self._checkout.take_back_copies()
        detail = f"{self._store.work(self._id).cause} {detail}"
        if reason == "blocked" and self._reply:
            self._store.apply(self._id, transitions.report, self._reply)
        self._store.apply(self._id, transitions.pause, reason, detail, capped)

    def _save(self) -> None:
        status, goal = self._status, self._status.goal
        if goal is None or status is self._saved:
            return
        self._saved = status
        activity = "waiting for you" if goal.status == "paused" else status.activity
        with self._store.transaction(durable=False):
            self._store.save_goal(self._id, goal)
            self._store.apply(self._id, transitions.show_activity, activity)
            turns, unpriced = goal.total.turns, goal.total.unpriced
            self._store.apply(self._id, transitions.spend, turns, _spent(status), unpriced)

    def _count_files(self) -> None:
        with suppress(UserError):  # the number is only for show
            files = self._checkout.count_changed_files()
            with self._store.transaction(durable=False):
                self._store.apply(self._id, transitions.count_files, files)


def _spent(status: StatusChanged) -> float:
    """Returns the session's cost. If a model has no price, returns the goal's known cost."""
    return max(status.session_cost or 0, status.goal.total.cost if status.goal else 0)
