"""Connects a session to the gate: which cap applies now, and where each charge is recorded."""

from typing import TYPE_CHECKING

from goaltui.goal import events
from goaltui.goal.state import Spend
from goaltui.model.gate import Gate, SharedCap
from goaltui.protocol import Noticed
from goaltui.session import entries

if TYPE_CHECKING:
    from goaltui.session.session import Session

_RAISE_IT = "Another message goes on; /budget cost changes what one may spend."


class Spending:
    """A running goal spends its own budget. Anything else has that much for each message."""

    def __init__(self, session: "Session", shared_cap: SharedCap | None) -> None:
        self._session = session
        self._outside_goal = 0.0  # since the last message or command
        self._gate = Gate(session.settings, shared_cap, self._record, self._warn)
        self.charge = self._gate.charge

    def begin_message(self) -> None:
        self._outside_goal = 0.0

    def announce_prices(self) -> None:
        self._gate.announce_prices(self._session.settings)

    def check(self) -> None:
        """Stops the running job, and pauses the goal, if no further request may be made."""
        session = self._session
        session.dispatch(events.CheckBudgets())
        if session.job and not session.job.stopping and (refusal := self._refusal()):
            if not session.is_pursuing:
                title = "Stopped at the cost budget"
                session.emit(Noticed(f"{refusal} {_RAISE_IT}", "warning", title))
            session.dispatch(events.PauseRequested("cost_budget", refusal))

    async def keep_cache_warm(self) -> None:
        """Runs while there is work, so that a slow check or a wait does not lose the cache."""
        if model := self._session.model:
            await model.keep_cache_warm(self.charge, lambda: not self._refusal())

    def _refusal(self) -> str | None:
        session, goal = self._session, self._session.unfinished_goal
        session.publish_status()  # the queue reads the latest cost from the status
        cap = goal.budget.cost if goal else session.settings.max_cost
        spent = goal.spent.cost if goal and self._is_for_goal else self._outside_goal
        self._gate.begin(cap, spent)
        return self._gate.refusal()

    @property
    def _is_for_goal(self) -> bool:
        return self._session.is_pursuing or self._session.job_goal is not None

    def _record(self, spend: Spend) -> None:
        session, counters = self._session, None
        if self._is_for_goal:
            session.dispatch(events.Spent(spend))
            counters = (session.goal.spent, session.goal.total) if session.goal else None
        else:
            self._outside_goal += spend.cost
        session.write(entries.Charged(spend, counters))

    def _warn(self, warning: str) -> None:
        self._session.emit(Noticed(warning, "warning"))
