"""Remembers the states of a goal's files and checks, to tell progress from a stall."""

from collections import Counter
from collections.abc import Hashable, Iterable

from goaltui.goal.state import CheckResult
from goaltui.review.activity import without_timings

TIMEOUTS_IN_A_ROW = 2


class ProgressMemory:
    def __init__(self) -> None:
        self._states: set[Hashable] = set()
        self._turn_of_last_progress = -1
        self._timeouts: Counter[str] = Counter()

    def clear(self) -> None:
        self._states.clear()
        self._turn_of_last_progress = -1
        self._timeouts.clear()

    def is_new(self, state: Hashable) -> bool:
        """Returns whether this is the first time that the state is seen."""
        is_new = state not in self._states
        self._states.add(state)
        return is_new

    def checks_ran(self, results: Iterable[CheckResult]) -> bool:
        """Records the results, and returns whether any is one that its check never gave before."""
        is_progress = False
        for result in results:
            output = "" if result.passed else without_timings(result.output)
            is_progress |= self.is_new((result.command, result.exit_code, hash(output)))
            timeouts = self._timeouts[result.command]
            self._timeouts[result.command] = timeouts + 1 if result.exit_code is None else 0
        return is_progress

    def hanging_check(self, checks: Iterable[str]) -> str | None:
        return next((c for c in checks if self._timeouts[c] >= TIMEOUTS_IN_A_ROW), None)

    def turn_made_progress(self, turn: int, is_progress: bool) -> bool:
        """A turn can be reviewed twice, and its progress counts both times."""
        if is_progress:
            self._turn_of_last_progress = turn
        return self._turn_of_last_progress == turn

    def forget_timeouts(self) -> None:
        self._timeouts.clear()
