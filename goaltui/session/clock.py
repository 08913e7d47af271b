"""The time that an active goal takes, which the state machine cannot read for itself."""

import asyncio
import time
from collections.abc import Callable

from goaltui.goal.state import Goal


class GoalClock:
    def __init__(self, time_is_up: Callable[[], None]) -> None:
        self.set_at: float | None = None  # None while it stands
        self._time_is_up = time_is_up
        self._alarm: asyncio.TimerHandle | None = None

    def elapsed(self) -> float:
        return 0.0 if self.set_at is None else time.monotonic() - self.set_at

    def restart(self, goal: Goal | None) -> None:
        """`goal` has been charged with all that `elapsed` gave."""
        if self._alarm:
            self._alarm.cancel()
        self.set_at = self._alarm = None
        if goal is None or goal.status != "active":
            return
        self.set_at = time.monotonic()
        if goal.budget.seconds is not None:
            left = goal.budget.seconds - goal.spent.seconds
            self._alarm = asyncio.get_running_loop().call_later(left, self._time_is_up)
