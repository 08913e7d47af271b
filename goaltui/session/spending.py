"""Connects a session to the gate: which cap applies now, and where each charge is recorded."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from goaltui.goal import events
from goaltui.goal.state import Spend
from goaltui.model.gate import Gate
from goaltui.protocol import Noticed
from goaltui.session import entries

if TYPE_CHECKING:
    from goaltui.session.session import Session

_RAISE_IT = "Another message goes on; /budget cost changes what one may spend."


class Spending(Gate):
    """A running goal spends its own budget. Anything else has that much for each message."""

    def __init__(self, session: "Session", shared_cap: Callable[[], str | None] | None) -> None:
        super().__init__(session.settings)
        self._session = session
        self._shared_cap = shared_cap or (lambda: None)

    def begin_message(self) -> None:
        self.spent, self._settings = 0.0, self._session.settings

    def refusal(self) -> str | None:
        self._session.publish_status()  # the queue reads the latest cost from the status
        return super().refusal() or self._shared_cap()

    def check(self) -> None:
        """Stops the running job, and pauses the goal, if no further request may be made."""
        session = self._session
        session.dispatch(events.CheckBudgets())
        if session.job and not session.job.stopping and (refusal := self.refusal()):
            if not session.is_pursuing:
                title = "Stopped at the cost budget"
                session.emit(Noticed(f"{refusal} {_RAISE_IT}", "warning", title))
            session.dispatch(events.PauseRequested("cost_budget", refusal))

    async def keep_cache_warm(self) -> None:
        """Runs while there is work, so that a slow check or a wait does not lose the cache."""
        if model := self._session.model:
            await model.keep_cache_warm(self.charge, lambda: not self.refusal())

    def _allowance(self) -> tuple[float | None, float]:
        if not (goal := self._session.unfinished_goal):
            return self._session.settings.max_cost, self.spent
        if self._is_for_goal:
            return goal.budget.cost, goal.spent.cost
        if self._session.questions.attended:
            return goal.budget.cost, self.spent
        # With nobody there, a message is the queue's own, and must not stretch the goal's budget.
        return goal.budget.cost, goal.spent.cost + self.spent

    @property
    def _is_for_goal(self) -> bool:
        return self._session.is_pursuing or self._session.job_goal is not None

    def _record(self, spend: Spend) -> None:
        session, counters = self._session, None
        if self._is_for_goal:
            session.dispatch(events.Spent(spend))
            counters = (session.goal.spent, session.goal.total) if session.goal else None
        else:
            super()._record(spend)
        session.write(entries.Charged(spend, counters))

    def _warn(self, warning: str) -> None:
        self._session.emit(Noticed(warning, "warning"))
