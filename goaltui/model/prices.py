"""Computes the cost of a request. The API gives no prices, so they are listed here."""

from collections.abc import Mapping
from typing import NamedTuple

from goaltui.model.api import Usage
from goaltui.model.names import Claude, claude_in

Overrides = Mapping[str, Mapping[str, float]]  # the `prices` setting


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_write: float
    cache_read: float

    @property
    def cache_write_1h(self) -> float:
        return max(2 * self.input, self.cache_write)


def _price(input: float, output: float, **cache: float) -> Price:
    usual = {"cache_write": input * 1.25, "cache_read": input * 0.1}
    return Price(input, output, **(usual | cache))


PRICES = {
    Claude(family, version): price
    for family, versions, price in (
        ("fable", (5.2,), _price(8, 40, cache_read=0.20)),
        ("fable", (5, 5.1), _price(10, 50)),
        ("mythos", (5, 5.1, 5.2), _price(10, 50)),  # 5.1 and 5.2 are assumed to cost what 5 does
        ("opus", (5.5, 5.6), _price(4, 20, cache_read=0.20)),
        ("opus", (4.5, 4.6, 4.7, 4.8, 5), _price(5, 25)),
        ("sonnet", (5.5, 5.6), _price(2, 10, cache_read=0.10)),
        ("sonnet", (5,), _price(2, 10)),
        ("sonnet", (4.5, 4.6), _price(3, 15)),
        ("haiku", (5.5,), _price(0.10, 0.50)),
        ("haiku", (4.5,), _price(1, 5)),
    )
    for version in versions
}
HIGHEST = Price(*map(max, *PRICES.values()))
LONG_PROMPT_TOKENS = 100_000
LONG_PROMPT_PRICES = {Claude("haiku", 5.5): _price(0.50, 2.50)}


def list_price(model: str, usage: Usage) -> Price | None:
    """Returns Anthropic's price for this request, or None if no Claude model answered it."""
    if usage.local or not (claude := claude_in(model)):
        return None
    if usage.prompt > LONG_PROMPT_TOKENS and claude in LONG_PROMPT_PRICES:
        return LONG_PROMPT_PRICES[claude]
    return PRICES.get(claude, HIGHEST)


def cost(model: str, usage: Usage, overrides: Overrides) -> float | None:
    """Returns the cost in US dollars, or None if the model has no price."""
    if usage.dollars is not None:
        return usage.dollars
    price = _price(**overrides[model]) if model in overrides else list_price(model, usage)
    if price is None:
        return None
    millionths = (
        usage.input * price.input
        + usage.output * price.output
        + usage.cache_read * price.cache_read
        + usage.cache_write * price.cache_write
        + usage.cache_write_1h * (price.cache_write_1h - price.cache_write)
    )
    return millionths / 1e6


def warning(model: str, usage: Usage, overrides: Overrides) -> str | None:
    """Returns what the user should be told if the model's real price is not known."""
    price = list_price(model, usage)
    if usage.dollars is not None or model in overrides or (price and claude_in(model) in PRICES):
        return None
    cause = "runs on a local server" if usage.local and claude_in(model) else "has no known price"
    effect = "does not count it"
    if price:
        rates = f"${price.input:g} for a million input tokens and ${price.output:g} for output"
        effect = f"counts it at the highest known price: {rates}"
    return f"{model} {cause}, so the cost budget {effect}. The `prices` setting gives it a price."
