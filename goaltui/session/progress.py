"""Remembers the states of a goal's files and checks, to tell progress from a stall."""

from collections import Counter
from collections.abc import Hashable, Iterable

from goaltui.goal.state import CheckResult
from goaltui.judge.activity import without_timings

TIMEOUTS_IN_A_ROW = 2


class ProgressMemory:
    def __init__(self) -> None:
        self._states: set[Hashable] = set()
        self._turn_of_last_news = -1
        self._timeouts: Counter[str] = Counter()

    def clear(self) -> None:
        self._states.clear()
        self._turn_of_last_news = -1
        self._timeouts.clear()

    def is_new(self, state: Hashable) -> bool:
        """Returns whether this is the first time that the state is seen."""
        is_new = state not in self._states
        self._states.add(state)
        return is_new

    def checks_ran(self, results: Iterable[CheckResult]) -> bool:
        """Records the results, and returns whether any is one that its check never gave before."""
        news = False
        for result in results:
            output = "" if result.passed else without_timings(result.output)
            news |= self.is_new((result.command, result.exit_code, hash(output)))
            timeouts = self._timeouts[result.command]
            self._timeouts[result.command] = timeouts + 1 if result.exit_code is None else 0
        return news

    def hanging_check(self, checks: Iterable[str]) -> str | None:
        return next((c for c in checks if self._timeouts[c] >= TIMEOUTS_IN_A_ROW), None)

    def turn_brought_news(self, turn: int, news: bool) -> bool:
        """A turn can be reviewed twice, and its news counts both times."""
        if news:
            self._turn_of_last_news = turn
        return self._turn_of_last_news == turn

    def forget_timeouts(self) -> None:
        self._timeouts.clear()
