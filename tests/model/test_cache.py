"""The prompt cache across gaps, with the client alone. The clock is moved by hand."""

import asyncio

import pytest

from goaltui.model import cache, prices
from goaltui.model.content import Message, ToolUse, blocks_of, tool_output, user_message
from goaltui.util.records import replace
from tests.model.wire import PROMPT, FakeListener
from tests.support.prompt_cache import FakeClock, PromptCache
from tests.support.strict_api import call, calls


class Talk:
    """A conversation of about 20,000 tokens that grows by one step at a time."""

    def __init__(self, api, model, clock):
        self.api, self.model, self.clock = api, model, clock
        self.prompt = replace(PROMPT, messages=(user_message("word " * 16_000),), keep_cached=True)
        self.listener = FakeListener()
        self.may_spend = True
        self.warming = asyncio.create_task(
            model.keep_cache_warm(self.listener.used, lambda: self.may_spend)
        )

    async def step(self, after=0, output="ok"):
        await self.clock.advance(after)
        reply = await self.model.complete(self.prompt, self.listener)
        said = Message("assistant", tuple(reply.content))
        results = tuple(tool_output(c.id, output, True) for c in blocks_of(ToolUse, [said]))
        messages = (*self.prompt.messages, said, Message("user", results))
        self.prompt = replace(self.prompt, messages=messages)
        return reply.usage


@pytest.fixture
async def talk(serve, connect, monkeypatch):
    clock = FakeClock()
    monkeypatch.setattr(cache, "Clock", lambda: clock)
    api = serve([call("bash")])
    api.cache = PromptCache(clock.now)
    talk = Talk(api, connect(api.url), clock)
    await talk.step()
    yield talk
    talk.warming.cancel()


def is_hit(usage):
    return usage.cache_read > 20_000


async def test_an_entry_expires_if_nothing_keeps_it_warm(talk):
    talk.warming.cancel()
    assert [is_hit(await talk.step(after)) for after in (299, 299, 301)] == [True, True, False]


async def test_a_step_with_many_tool_calls_is_a_hit(talk):
    talk.api.respond = lambda _: calls(*[("bash", {})] * 30)
    assert all([is_hit(await talk.step()) for _ in range(3)])


async def test_quick_steps_pay_for_no_refresh_and_no_long_entry(talk):
    usages = [await talk.step(after=240) for _ in range(10)]
    assert all(map(is_hit, usages)) and not talk.api.refreshes
    assert not any(usage.cache_write_1h for usage in usages)


async def test_one_slow_gap_is_bridged_by_refreshes_that_are_charged(talk):
    assert is_hit(await talk.step(after=1800))
    assert len(talk.listener.usage) - 2 == len(talk.api.refreshes) == 7
    assert not (await talk.step()).cache_write_1h


async def test_a_spent_cap_allows_no_refresh(talk):
    talk.may_spend = False
    assert not is_hit(await talk.step(after=600)) and not talk.api.refreshes


async def test_repeated_gaps_switch_to_long_entries_while_those_are_cheaper(talk):
    usages = [await talk.step(after=600) for _ in range(8)]
    assert all(map(is_hit, usages)) and usages[-1].cache_write_1h
    assert len(talk.api.refreshes) == 6
    usages = [await talk.step(output="word " * 4000) for _ in range(3)]
    assert not usages[-1].cache_write_1h


async def test_refreshes_stop_when_they_have_cost_as_much_as_a_miss(talk):
    await talk.clock.advance(24 * 3600)
    miss, *refreshes = (prices.cost(PROMPT.model, usage, {}) for usage in talk.listener.usage)
    assert miss == pytest.approx(sum(refreshes), rel=0.05)


async def test_a_server_that_refuses_refreshes_gets_long_entries(talk, monkeypatch):
    monkeypatch.setattr("tests.support.api_rules.violations", refuse_refreshes)
    hits = [is_hit(await talk.step(after)) for after in (600, 0, 600, 600)]
    assert hits == [False, True, True, True]
    talk.api.violations.clear()


def refuse_refreshes(body, version):
    return iter([] if body["max_tokens"] else ["max_tokens must be at least 1"])


async def test_long_entries_are_given_up_if_every_request_misses(talk):
    usages = []
    for _ in range(8):
        talk.api.cache = PromptCache()
        usages.append(await talk.step())
    assert sum(bool(usage.cache_write_1h) for usage in usages) <= 2


async def test_a_miss_that_a_change_explains_is_not_taken_for_a_gap(talk):
    talk.prompt = replace(talk.prompt, effort="high")
    assert not is_hit(await talk.step())
    assert not (await talk.step()).cache_write_1h


async def test_another_conversation_does_not_replace_the_one_that_is_kept(talk):
    await talk.model.complete(PROMPT, FakeListener())
    assert is_hit(await talk.step(after=600))
