"""The API's prompt cache as it is documented, and a clock that tests move by hand."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable
from typing import NamedTuple

from tests.support import api_rules
from tests.support.api_rules import Json

LOOK_BACK = 20  # blocks, from each marker
LIFETIMES = {"5m": 300, "1h": 3600}


class Place(NamedTuple):
    """The prompt up to the end of one block."""

    digest: bytes
    tokens: int
    lifetime: int  # 0 if the block has no marker


class PromptCache:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._entries: dict[bytes, Place] = {}
        self._expiry: dict[bytes, float] = {}

    def usage(self, body: Json, tokens: int) -> tuple[Json, Json]:
        """Reads and writes the cache. Returns the usage, and the tokens written by lifetime."""
        places, now = _places(body, tokens), self._now()
        markers = [index for index, place in enumerate(places) if place.lifetime]
        seen = [p.digest for m in markers for p in places[max(m + 1 - LOOK_BACK, 0) : m + 1]]
        hits = [self._entries[digest] for digest in seen if self._expiry.get(digest, now) > now]
        read = min(max((place.tokens for place in hits), default=0), tokens)
        written = [places[index] for index in markers if places[index].tokens > read]
        for place in [*written, *hits]:  # a hit keeps the lifetime that it was written with
            self._entries[place.digest] = place
            self._expiry[place.digest] = now + place.lifetime
        long_end = max([read, *(p.tokens for p in written if p.lifetime == LIFETIMES["1h"])])
        end = max([read, *(place.tokens for place in written)])
        usage = {
            "input_tokens": tokens - end,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": end - read,
            "output_tokens": 1,
        }
        return usage, {
            "ephemeral_1h_input_tokens": long_end - read,
            "ephemeral_5m_input_tokens": end - long_end,
        }


def _places(body: Json, tokens: int) -> list[Place]:
    digest, size, places = hashlib.sha256(body["model"].encode()), 0, []

    def add(block: Json) -> None:
        nonlocal size
        text = json.dumps({k: v for k, v in block.items() if k != "cache_control"}).encode()
        digest.update(text)
        size += len(text) * (block.get("type") != "thinking")
        places.append(Place(digest.digest(), size, _lifetime(block)))

    for block in [*(body.get("tools") or []), *api_rules.as_list(body.get("system"))]:
        add(block)
    settings = [body.get("tool_choice"), body.get("thinking"), body.get("output_config")]
    digest.update(json.dumps(settings).encode())  # changing these loses the cached messages
    for message in body["messages"]:
        for block in api_rules.as_list(message["content"]):
            add(block)
    places[-1] = places[-1]._replace(lifetime=places[-1].lifetime or _lifetime(body))
    return [place._replace(tokens=place.tokens * tokens // size) for place in places]


def _lifetime(holder: Json) -> int:
    marker = holder.get("cache_control")
    return LIFETIMES[marker.get("ttl", "5m")] if marker else 0


class FakeClock:
    """Replaces `goaltui.model.cache.Clock`. Give its `now` to the scripted server too."""

    def __init__(self) -> None:
        self._now = 0.0
        self._sleeper: tuple[asyncio.Task, asyncio.Event, float] | None = None

    def now(self) -> float:
        return self._now

    async def sleep(self, seconds: float) -> None:
        self._sleeper = asyncio.current_task(), asyncio.Event(), self._now + seconds
        await self._sleeper[1].wait()

    async def advance(self, seconds: float) -> None:
        """Wakes the sleeper at each of its times, and lets it finish before time goes on."""
        end = self._now + seconds
        await asyncio.sleep(0)
        while (sleeper := self._sleeper) and sleeper[2] <= end and not sleeper[0].done():
            task, wake, self._now = sleeper
            wake.set()
            await asyncio.sleep(0)
            while self._sleeper is sleeper and not task.done():
                await asyncio.sleep(0.001)
        self._now = end
