"""The gate that every model request passes: it prices each one, and says when no more may be made.

Ask `refusal` before a request, and `charge` it afterwards. So spending passes a cap by one request
at most. A worker does both through its `Channel`.
"""

from collections.abc import Callable

from goaltui.config import BUILTIN, Settings
from goaltui.goal.state import Spend
from goaltui.model import prices
from goaltui.model.api import Usage
from goaltui.util.text import money

SharedCap = Callable[[], str | None]  # says why, if a cap that is shared with others is spent


class Gate:
    def __init__(
        self,
        settings: Settings,
        shared_cap: SharedCap | None = None,
        on_spend: Callable[[Spend], None] = lambda _: None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._prices = settings.prices
        self._shared_cap = shared_cap
        self._on_spend = on_spend
        self._warn = warn
        self._warned: set[str] = set()
        self._cap = settings.max_cost
        self._spent = 0.0

    def begin(self, cap: float | None, spent: float = 0.0) -> None:
        """Counts towards another cap from now on, of which `spent` is used already."""
        self._cap, self._spent = cap, spent

    def refusal(self) -> str | None:
        """Returns why no further request may be made, if a cap is spent."""
        if self._cap is not None and self._spent >= self._cap:
            return f"Spent {money(self._spent)} of {money(self._cap)}."
        return self._shared_cap() if self._shared_cap else None

    def charge(self, model: str, usage: Usage) -> None:
        cost = prices.cost(model, usage, self._prices)
        self._warn_once(prices.warning(model, usage, self._prices))
        self._spent += cost or 0.0
        self._on_spend(
            Spend(
                cost=cost or 0.0,
                unpriced=cost is None,
                prompt_tokens=usage.prompt,
                cached_tokens=usage.cache_read,
            )
        )

    def announce_prices(self, settings: Settings) -> None:
        """Warns of each model that the caps cannot count correctly. Call it before the run."""
        for warning in price_warnings(settings):
            self._warn_once(warning)

    def _warn_once(self, warning: str | None) -> None:
        if warning and warning not in self._warned:
            self._warned.add(warning)
            self._warn(warning)


def price_warnings(settings: Settings) -> list[str]:
    """Returns a sentence for each model of a run whose price is not known."""
    agent, judge = settings.agents
    roles = ((agent, settings.model), (judge, settings.judge_model), (judge, settings.examiner))
    models = dict.fromkeys(name for who, name in roles if name and who == BUILTIN)
    return list(filter(None, (prices.warning(name, Usage(), settings.prices) for name in models)))
