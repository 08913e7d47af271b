"""Calls the Messages API through the Anthropic SDK, and adapts requests to what a server allows."""

import time
from collections.abc import Callable
from dataclasses import asdict

from goaltui.model.api import Charge, Listener, ModelError, Prompt, Reply, Usage
from goaltui.model.cache import ConversationCache
from goaltui.model.catalog import Catalog, ways_to_send_less
from goaltui.model.connection import Connection, Rejected, Unreachable
from goaltui.model.content import tokens_in
from goaltui.model.rate_limit import SharedRateLimit
from goaltui.model.request import request_body
from goaltui.model.stream import Accumulator
from goaltui.model.traits import OLLAMA, Traits
from goaltui.util import debug_log
from goaltui.util.codec import Json, estimate_tokens
from goaltui.util.records import replace


class AnthropicModel:
    def __init__(
        self, base_url: str | None, idle_timeout: float, context_window: int | None = None
    ) -> None:
        self._connection = connection = Connection(base_url, idle_timeout)
        self._catalog = Catalog(None if connection.problem() else connection.client, context_window)
        self._cache = ConversationCache()
        self._rate_limits: dict[str, SharedRateLimit] = {}

    @property
    def has_answered(self) -> bool:
        return self._connection.has_answered

    async def problem(self) -> str | None:
        return self._connection.problem()

    async def window(self, model: str) -> int:
        return (await self.traits(model)).window

    async def traits(self, model: str) -> Traits:
        return await self._catalog.traits(model)

    async def complete(self, prompt: Prompt, listener: Listener) -> Reply:
        if problem := await self.problem():
            raise ModelError("final", problem)
        if seconds := self._rate_limit(prompt.model).new_wait():
            self._connection.has_answered = True  # it has answered the other goal, so it exists
            raise ModelError("transient", "Another goal has reached the rate limit.", seconds)
        traits = known = await self.traits(prompt.model)
        if traits.server == OLLAMA and (size := _estimated_size(prompt)) > traits.window:
            # Ollama would drop the oldest messages without saying so.
            problem = f"A prompt of about {size:,} tokens does not fit Ollama's window."
            raise ModelError("overflow", f"{problem} {traits.window_warning or ''}".strip())
        while isinstance(outcome := await self._try(prompt, traits, listener), Traits):
            traits = outcome
        # Only now is it certain that the features that were left out had caused the errors.
        self._catalog.remember_refused(prompt.model, traits.unsupported - known.unsupported)
        notices = self._catalog.new_notices(prompt, traits)
        return replace(_with_corrected_stop_reason(outcome, traits.window), notices=notices)

    async def keep_cache_warm(self, charge: Charge, may_spend: Callable[[], bool]) -> None:
        async def refresh(body: Json) -> Usage | None:
            if not may_spend():
                return None
            try:
                usage = await self._connection.refresh_cache(body)
            except ModelError as error:
                debug_log.write("cache refresh failed", error=str(error))
                return None
            debug_log.write("cache refresh", model=body["model"], **asdict(usage))
            charge(body["model"], usage)
            return usage

        await self._cache.keep_warm(refresh)

    async def close(self) -> None:
        for limit in self._rate_limits.values():
            limit.withdraw()
        await self._connection.close()

    async def _try(self, prompt: Prompt, traits: Traits, listener: Listener) -> Reply | Traits:
        """Returns the reply, or the traits to try next if the server refused an optional part."""
        long_cache = prompt.keep_cached and self._cache.prefers_long_entries
        body = request_body(prompt, traits, long_cache)
        if prompt.keep_cached:
            self._cache.sending(prompt, body)
        accumulator, started = Accumulator(listener), time.monotonic()
        try:
            await self._connection.stream(body, accumulator)
        except Unreachable:
            self._catalog.forget_listings()
            raise
        except Rejected as error:
            self._learn_from(error, prompt, traits)
            if not accumulator.usage.output:  # else the retry loop must discard it first
                for less in ways_to_send_less(traits, error.rejection):
                    if request_body(prompt, less, long_cache) != body:
                        return less
            raise
        finally:
            usage = self._charge(prompt, traits, accumulator.usage, listener)
            seconds = round(time.monotonic() - started, 3)
            debug_log.write("request", model=prompt.model, seconds=seconds, **asdict(usage))
        return replace(accumulator.reply(), usage=usage)

    def _learn_from(self, error: Rejected, prompt: Prompt, traits: Traits) -> None:
        debug_log.write("refused request", model=prompt.model, error=str(error))
        self._catalog.learn_from(prompt.model, error.rejection)
        match error.rejection.status, error.fault:
            case 429, "transient":
                self._rate_limit(prompt.model).announce(error.retry_after)
            case 400, "final" if _estimated_size(prompt) > traits.window:
                error.fault = "overflow"  # its wording is not recognised

    def _charge(self, prompt: Prompt, traits: Traits, usage: Usage, listener: Listener) -> Usage:
        if usage.output and not usage.prompt:  # the cost cap must apply even with no counts
            usage = replace(usage, input=_estimated_size(prompt))
        if usage.prompt:
            usage = replace(usage, local=bool(traits.server))
            listener.used(prompt.model, usage)
            if prompt.keep_cached:
                self._cache.billed(usage)
        return usage

    def _rate_limit(self, model: str) -> SharedRateLimit:
        if model not in self._rate_limits:
            self._rate_limits[model] = SharedRateLimit(self._connection.account, model)
        return self._rate_limits[model]


def _estimated_size(prompt: Prompt) -> int:
    return estimate_tokens([prompt.system, prompt.tools]) + tokens_in(prompt.messages)


def _with_corrected_stop_reason(reply: Reply, window: int) -> Reply:
    """Corrects llama.cpp, which also says `max_tokens` when the window has run out."""
    if reply.stop_reason == "max_tokens" and reply.usage.prompt + reply.usage.output == window:
        return replace(reply, stop_reason="model_context_window_exceeded")
    return reply
