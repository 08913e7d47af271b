"""Measures how long the goal is active, since the state machine has no clock."""

import asyncio
import time
from collections.abc import Callable

from goaltui.goal.state import Goal


class GoalClock:
    def __init__(self, time_is_up: Callable[[], None]) -> None:
        self.set_at: float | None = None  # None while the clock is stopped
        self._time_is_up = time_is_up
        self._alarm: asyncio.TimerHandle | None = None

    def elapsed(self) -> float:
        return 0.0 if self.set_at is None else time.monotonic() - self.set_at

    def restart(self, goal: Goal | None) -> None:
        """Counts from zero again, if the goal is active. Add `elapsed()` to the goal first."""
        if self._alarm:
            self._alarm.cancel()
        self.set_at = self._alarm = None
        if goal is None or goal.status != "active":
            return
        self.set_at = time.monotonic()
        if goal.budget.seconds is not None:
            left = goal.budget.seconds - goal.spent.seconds
            self._alarm = asyncio.get_running_loop().call_later(left, self._time_is_up)
