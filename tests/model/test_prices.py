import pytest

from goaltui.model.api import Usage
from goaltui.model.prices import cost

MILLION = Usage(1_000_000, 1_000_000, 1_000_000, 1_000_000)


@pytest.mark.parametrize(
    ("model", "usage", "usd"),
    [
        ("claude-opus-5-6", MILLION, 29.2),
        ("claude-haiku-4-5-20251001", MILLION, 7.35),
        ("claude-haiku-5-5", Usage(input=100_000), 0.01),
        ("claude-haiku-5-5", Usage(input=100_000, cache_read=100_000), 0.055),
        ("mine", MILLION, 2 + 3 + 2.5 + 0.2),
        ("unheard-of", MILLION, None),
    ],
)
def test_cost(model, usage, usd):
    assert cost(model, usage, {"mine": {"input": 2, "output": 3}}) == pytest.approx(usd)
