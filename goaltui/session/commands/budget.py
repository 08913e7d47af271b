"""Handles /budget."""

import re
from typing import Any

from goaltui import config
from goaltui.goal import events
from goaltui.goal.state import Budget, Goal, Spend
from goaltui.protocol import Noticed
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.text import duration, money

_BUDGET_SETTINGS = {"turns": "max_turns", "cost": "max_cost", "time": "max_time"}


async def budget(session: Session, argument: str) -> None:
    words = re.sub(r"(--)?max[-_]|=", " ", argument.lower()).split()
    if len(words) % 2 or not set(words[::2]) <= _BUDGET_SETTINGS.keys():
        raise UserError("Use /budget turns 30, /budget cost 5 or /budget time 90m; none lifts one.")
    changes = {
        _BUDGET_SETTINGS[word]: config.parse(_BUDGET_SETTINGS[word], value, word.title())
        for word, value in zip(words[::2], words[1::2], strict=True)
    }
    if current := session.unfinished_goal:
        session.dispatch(events.BudgetChanged(with_settings(current.budget, changes)))
        session.emit(Noticed(spending(session.goal or current), title="Budget"))
    else:
        session.settings = replace(session.settings, **changes)
        lines = [_against(Spend(), session.settings.budget), *_cache_share(session.state.spend)]
        session.emit(Noticed("\n".join(lines), title="Next goal's budget"))


def with_settings(old: Budget, changes: dict[str, Any]) -> Budget:
    base = config.Settings(max_turns=old.turns, max_cost=old.cost, max_time=old.seconds)
    return replace(base, **changes).budget


def spending(current: Goal) -> str:
    total, lines = current.total, [_against(current.spent, current.budget)]
    if total.turns > current.spent.turns:
        cost, time = money(total.cost, total.unpriced), duration(total.seconds)
        lines.append(f"In all: {total.turns} turns · {cost} · {time}")
    return "\n".join([*lines, *_cache_share(total)])


def _cache_share(spend: Spend) -> list[str]:
    if not spend.prompt_tokens:
        return []
    share = spend.cached_tokens / spend.prompt_tokens
    return [f"Cache: {share:.0%} of {spend.prompt_tokens:,} prompt tokens were read from it"]


def _against(spent: Spend, limit: Budget) -> str:
    cost = "no limit" if limit.cost is None else money(limit.cost)
    time = "no limit" if limit.seconds is None else duration(limit.seconds)
    return (
        f"Turns {spent.turns}/{limit.turns} · cost {money(spent.cost, spent.unpriced)}/{cost}"
        f" · time {duration(spent.seconds)}/{time}"
    )
