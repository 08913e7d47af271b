"""The gate that every model request passes: it prices each one, and says when no more may be made.

Ask `refusal` before a request, and `charge` it afterwards. So spending passes a cap by one request
at most. A worker does both through its `Channel`.
"""

import sys

from goaltui.config import BUILTIN, Settings
from goaltui.goal.state import Spend
from goaltui.model import prices
from goaltui.model.api import Usage
from goaltui.util.text import money


class Gate:
    """Holds a command to `max_cost`. A session's subclass knows the goal's and the queue's caps."""

    def __init__(self, settings: Settings) -> None:
        self.spent = 0.0
        self._settings = settings
        self._warned: set[str] = set()

    def refusal(self) -> str | None:
        """Returns why no further request may be made, if a cap is spent."""
        self.announce_prices()
        cap, spent = self._allowance()
        return None if cap is None or spent < cap else f"Spent {money(spent)} of {money(cap)}."

    def charge(self, model: str, usage: Usage) -> None:
        cost = prices.cost(model, usage, self._settings.prices)
        self._warn_once(prices.warning(model, usage, self._settings.prices))
        tokens = {"prompt_tokens": usage.prompt, "cached_tokens": usage.cache_read}
        self._record(Spend(cost=cost or 0.0, unpriced=cost is None, **tokens))

    def announce_prices(self) -> None:
        """Warns, once, of each model that the caps cannot count correctly."""
        for warning in price_warnings(self._settings):
            self._warn_once(warning)

    def _allowance(self) -> tuple[float | None, float]:
        """Returns the cap that applies now, and how much of it is spent."""
        return self._settings.max_cost, self.spent

    def _record(self, spend: Spend) -> None:
        self.spent += spend.cost

    def _warn_once(self, warning: str | None) -> None:
        if warning and warning not in self._warned:
            self._warned.add(warning)
            self._warn(warning)

    def _warn(self, warning: str) -> None:
        print(warning, file=sys.stderr)


def price_warnings(settings: Settings) -> list[str]:
    """Returns a sentence for each model of a run whose price is not known."""
    agent, judge = settings.agents
    roles = ((agent, settings.model), (judge, settings.judge_model), (judge, settings.examiner))
    models = dict.fromkeys(name for who, name in roles if name and who == BUILTIN)
    return list(filter(None, (prices.warning(name, Usage(), settings.prices) for name in models)))
