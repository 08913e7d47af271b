"""Charges each model call to the session and to the goal."""

from goaltui.goal import events
from goaltui.goal.state import Spend
from goaltui.model import prices
from goaltui.model.api import Usage
from goaltui.protocol import Noticed
from goaltui.session import entries
from goaltui.session.session import Session


def charge(session: Session, model: str, usage: Usage) -> None:
    overrides = session.settings.prices
    cost = prices.cost(model, usage, overrides)
    spend = Spend(
        cost=cost or 0.0,
        unpriced=cost is None,
        prompt_tokens=usage.prompt,
        cached_tokens=usage.cache_read,
    )
    if (warning := prices.warning(model, usage, overrides)) and session.is_first_time(warning):
        session.emit(Noticed(warning, "warning"))
    if session.job_goal:
        session.dispatch(events.Spent(spend))
    goal = session.job_goal
    session.write(entries.Charged(spend, (goal.spent, goal.total) if goal else None))


def check_budgets(session: Session) -> None:
    """Pauses the goal if one of its budgets, or a cap that it shares with others, is spent."""
    session.dispatch(events.CheckBudgets())
    if session.is_pursuing and session.over_budget:
        session.publish_status()  # the queue reads the latest cost from the status
        if detail := session.over_budget():
            session.dispatch(events.PauseRequested("cost_budget", detail))


async def keep_cache_warm(session: Session) -> None:
    """Runs while there is work, so that a slow check or a wait does not lose the prompt cache."""

    def refreshed(model: str, usage: Usage) -> None:
        charge(session, model, usage)
        check_budgets(session)

    await session.model.keep_cache_warm(refreshed)
