"""Keeps the agent's conversation in the API's prompt cache during slow checks, tools and waits.

A cache entry lasts five minutes from its last use. There are two ways to outlast a longer gap:

- A refresh repeats the last request with `max_tokens: 0`. It costs one read of the whole prompt.
- A one-hour entry needs no refresh, but each new token costs more to write.

Refreshes are the default, because they cost nothing until a gap comes. One-hour entries are
written only while their extra cost is below what the last gap cost.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from msgspec import Struct

from goaltui.model.api import Prompt, Usage
from goaltui.model.prices import list_price
from goaltui.util.codec import Json
from goaltui.util.records import replace

SHORT_LIFETIME, LONG_LIFETIME = 300, 3600
MARGIN_SECONDS = 50  # leaves time to try a failed refresh again
POLL_SECONDS = 15


class Clock:
    """Tests replace this class."""

    def now(self) -> float:
        return time.time()  # the monotonic clock stops while the machine sleeps

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class _Entry(Struct):
    prompt: Prompt
    body: Json
    sent_at: float
    used_at: float
    lifetime: int = SHORT_LIFETIME
    tokens: int = 0  # as the server reported them; 0 until it has
    refreshes: int = 0


class ConversationCache:
    def __init__(self) -> None:
        self._clock = Clock()
        self._entry: _Entry | None = None
        self._previous: _Entry | None = None  # the last one that was billed
        self._max_refreshes = 0
        self._missed = False
        # Both are prices times tokens, and are only compared with each other.
        self._gap_cost = 0.0  # what the last gap would have cost with a five-minute entry
        self._long_cost = 0.0  # the extra for writing all tokens since then as one-hour entries

    @property
    def prefers_long_entries(self) -> bool:
        return self._long_cost < self._gap_cost

    def sending(self, prompt: Prompt, body: Json) -> None:
        """Notes a request as it starts, because an entry also ages while the reply is written."""
        now = self._clock.now()
        self._entry = _Entry(prompt, body, now, now)

    def billed(self, usage: Usage) -> None:
        """Learns from the usage of the request that was last sent."""
        entry, previous = self._entry, self._previous
        if not entry or not (price := list_price(entry.prompt.model, usage)):
            self._max_refreshes = 0
            return
        self._previous = entry
        entry.tokens = usage.cache_read + usage.cache_write
        entry.lifetime = LONG_LIFETIME if usage.cache_write_1h else SHORT_LIFETIME
        if usage.cache_write:  # the server charges for caching; more would cost more than a miss
            self._max_refreshes = int(price.cache_write / price.cache_read)
        long_cost = usage.cache_write * (price.cache_write_1h - price.cache_write)
        if previous:
            missed = usage.cache_read < previous.tokens / 2 and _continues(entry, previous)
            refreshes = (entry.sent_at - previous.sent_at) // (SHORT_LIFETIME - MARGIN_SECONDS)
            if missed and not self._missed:  # if every request misses, expiry is not the cause
                self._after_gap(previous.tokens * (price.cache_write - price.cache_read))
                long_cost = 0
            elif refreshes > 0:
                self._after_gap(previous.tokens * price.cache_read * refreshes)
            self._missed = missed
        self._long_cost += long_cost

    async def keep_warm(self, refresh: Callable[[Json], Awaitable[Usage | None]]) -> None:
        """Refreshes the entry shortly before it expires, until this task is cancelled."""
        self._previous, self._gap_cost = None, 0  # idle time says nothing about later gaps
        while True:
            entry, now = self._entry, self._clock.now()
            if (
                entry
                and entry.refreshes < self._max_refreshes
                and 0 < entry.used_at + entry.lifetime - now <= MARGIN_SECONDS
            ):
                usage = await refresh(entry.body)
                if usage and usage.cache_read:
                    entry.used_at, entry.refreshes = now, entry.refreshes + 1
                elif usage:  # it was billed in full, so trying again would waste more
                    entry.refreshes = self._max_refreshes
            await self._clock.sleep(POLL_SECONDS)

    def _after_gap(self, cost: float) -> None:
        self._gap_cost = cost if cost > self._long_cost else 0
        self._long_cost = 0


def _continues(entry: _Entry, previous: _Entry) -> bool:
    """Returns whether the request only added to the previous one, and so should have been a hit."""
    shared = len(previous.prompt.messages) - 1  # the last message can grow

    def start(prompt: Prompt) -> Prompt:
        return replace(prompt, messages=tuple(prompt.messages[:shared]), max_tokens=0)

    return start(entry.prompt) == start(previous.prompt)
