"""What a request cost. The API gives no prices, so they are listed here and in the settings."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from goaltui.model.api import Usage


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_write: float
    cache_read: float


_OPUS = Price(4, 20, 5, 0.20)
_SONNET = Price(2, 10, 2.50, 0.10)
PRICES = {
    "claude-fable-5-2": Price(8, 40, 10, 0.20),
    "claude-opus-5-6": _OPUS,
    "claude-opus-5-5": _OPUS,
    "claude-sonnet-5-6": _SONNET,
    "claude-sonnet-5-5": _SONNET,
    "claude-haiku-5-5": Price(0.10, 0.50, 0.125, 0.01),
    "claude-haiku-4-5": Price(1, 5, 1.25, 0.10),
}
LONG_PROMPT_TOKENS = 100_000
LONG_PROMPT_PRICES = {"claude-haiku-5-5": Price(0.50, 2.50, 0.625, 0.05)}


def cost(model: str, usage: Usage, overrides: Mapping[str, Mapping[str, float]]) -> float | None:
    """In US dollars; None if the model has no known price."""
    name = re.sub(r"-\d{8}$", "", model)
    if own := overrides.get(model):
        usual_cache = {"cache_write": own["input"] * 1.25, "cache_read": own["input"] * 0.1}
        price = Price(**{**usual_cache, **own})
    elif usage.prompt > LONG_PROMPT_TOKENS and name in LONG_PROMPT_PRICES:
        price = LONG_PROMPT_PRICES[name]
    elif name in PRICES:
        price = PRICES[name]
    else:
        return None
    tokens = (usage.input, usage.output, usage.cache_write, usage.cache_read)
    return sum(number * rate for number, rate in zip(tokens, price, strict=True)) / 1e6
