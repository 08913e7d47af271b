from typing import get_args

import anthropic
import pytest

from goaltui.model.api import Usage
from goaltui.model.prices import cost, warning

MILLION = Usage(1_000_000, 1_000_000, 1_000_000, 1_000_000)


@pytest.mark.parametrize(
    ("model", "usage", "usd"),
    [
        ("claude-opus-5-6", MILLION, 29.2),
        ("claude-haiku-4-5-20251001", MILLION, 7.35),
        ("claude-haiku-5-5", Usage(input=100_000), 0.01),
        ("claude-haiku-5-5", Usage(input=100_000, cache_read=100_000), 0.055),
        ("mine", MILLION, 2 + 3 + 2.5 + 0.2),
        ("claude-opus-5-6", Usage(cache_write=3_000_000, cache_write_1h=1_000_000), 2 * 5 + 8),
        ("claude-saga-7", MILLION, 10 + 50 + 12.5 + 1),
        ("claude-opus-5-7", MILLION, 10 + 50 + 12.5 + 1),
        ("mistral-magnum", MILLION, None),
        ("octopus-2", MILLION, None),
        ("unheard-of", MILLION, None),
    ],
)
def test_cost(model, usage, usd):
    assert cost(model, usage, {"mine": {"input": 2, "output": 3}}) == pytest.approx(usd)


@pytest.mark.parametrize("model", get_args(get_args(anthropic.types.Model)[0]))
def test_every_model_that_the_sdk_names_has_a_price(model):
    assert cost(model, MILLION, {}) > 0 and warning(model, MILLION, {}) is None


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("anthropic/claude-sonnet-4.6", "claude-sonnet-4-6"),
        ("anthropic/claude-4.5-sonnet:thinking", "claude-sonnet-4-5"),
        ("global.anthropic.claude-opus-4-8-v1:0", "claude-opus-4-8"),
        ("us.anthropic.claude-opus-5-v1:0", "claude-opus-5"),
        ("claude-opus-5-20260701", "claude-opus-5"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("databricks-Claude-Opus-5-6[1m]", "claude-opus-5-6"),
        ("opus-5.5", "claude-opus-5-5"),
    ],
)
def test_a_gateways_name_has_the_models_price(name, model):
    assert (cost(name, MILLION, {}), warning(name, MILLION, {})) == (cost(model, MILLION, {}), None)


def test_the_user_is_told_how_an_unknown_model_is_counted():
    assert "highest known price: $10 " in warning("claude-next", Usage(), {})
    assert "does not count it" in warning("qwen", Usage(), {})
    assert warning("qwen", Usage(), {"qwen": {"input": 0, "output": 0}}) is None
