"""Calls the Messages API through the Anthropic SDK, and adapts requests to what a server allows."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import anthropic

from goaltui.model.api import Fault, Listener, ModelError, Prompt, Reply, Usage
from goaltui.model.cache import ConversationCache
from goaltui.model.connection import Connection, rejection_of
from goaltui.model.content import tokens_in
from goaltui.model.features import Feature
from goaltui.model.listing import find_listing
from goaltui.model.names import claude_in
from goaltui.model.rate_limit import SharedRateLimit
from goaltui.model.rejection import Rejection
from goaltui.model.request import request_body
from goaltui.model.stream import Accumulator, read_usage
from goaltui.model.traits import OLLAMA, Traits, traits_of
from goaltui.util import debug_log
from goaltui.util.codec import Json, estimate_tokens, to_json

DRAIN_SECONDS = 1  # for the body to end after the reply has, which keeps the connection
REFRESH_SECONDS = 30


class AnthropicModel:
    def __init__(
        self, base_url: str | None, idle_timeout: float, context_window: int | None = None
    ) -> None:
        self.has_answered = False
        self._connection = Connection(base_url, idle_timeout)
        self._client = self._connection.client
        self._context_window = context_window
        self._cache = ConversationCache()
        self._traits: dict[str, Traits] = {}
        self._refused: dict[str, frozenset[Feature]] = defaultdict(frozenset)
        self._rate_limits: dict[str, SharedRateLimit] = {}
        self._given_notices: set[str] = set()

    async def problem(self) -> str | None:
        return self._connection.problem()

    async def window(self, model: str) -> int:
        return (await self.traits(model)).window

    async def traits(self, model: str) -> Traits:
        if not (traits := self._traits.get(model)):
            listing = None if await self.problem() else await find_listing(self._client, model)
            traits = self._traits[model] = traits_of(model, listing, self._context_window)
            debug_log.write("model", model=model, traits=str(traits))
        return replace(traits, unsupported=traits.unsupported | self._refused[model])

    async def complete(self, prompt: Prompt, listener: Listener) -> Reply:
        if problem := await self.problem():
            raise ModelError("final", problem)
        if seconds := self._rate_limit(prompt.model).new_wait():
            self.has_answered = True
            raise ModelError("transient", "Another goal has reached the rate limit.", seconds)
        traits = known = await self.traits(prompt.model)
        if traits.server == OLLAMA and (size := _estimated_size(prompt)) > traits.window:
            # Ollama would drop the oldest messages without saying so.
            problem = f"A prompt of about {size:,} tokens does not fit Ollama's window."
            raise ModelError("overflow", f"{problem} {traits.window_warning or ''}".strip())
        while not isinstance(outcome := await self._send(prompt, traits, listener), Reply):
            traits = outcome
        # Only now is it certain that these features were the cause.
        self._refused[prompt.model] |= traits.unsupported - known.unsupported
        notices = [n for n in self._notices(prompt, traits) if n not in self._given_notices]
        self._given_notices.update(notices)
        return replace(_with_true_ending(outcome, traits.window), notices=tuple(notices))

    async def keep_cache_warm(self, charge: Callable[[str, Usage], None]) -> None:
        async def refresh(body: Json) -> Usage | None:
            try:
                async with asyncio.timeout(REFRESH_SECONDS):
                    answer: Any = await self._post(body, stream=False)
                usage = read_usage(answer["usage"], Usage())
            except (
                anthropic.AnthropicError,
                TimeoutError,
                KeyError,
                TypeError,
                ValueError,
            ) as error:
                debug_log.write("cache refresh failed", error=str(error))
                return None
            debug_log.write("cache refresh", model=body["model"], **asdict(usage))
            charge(body["model"], usage)
            return usage

        await self._cache.keep_warm(refresh)

    async def close(self) -> None:
        for limit in self._rate_limits.values():
            limit.withdraw()
        await self._client.close()

    async def _send(self, prompt: Prompt, traits: Traits, listener: Listener) -> Reply | Traits:
        """Returns the reply, or the traits to try next if the server refused an optional part."""
        long_cache = prompt.keep_cached and self._cache.prefers_long_entries
        body = request_body(prompt, traits, long_cache)
        if prompt.keep_cached:
            self._cache.sending(prompt, body)
        accumulator, started = Accumulator(listener), time.monotonic()
        try:
            await self._read(await self._post(body, stream=True), accumulator)
        except anthropic.APIStatusError as error:
            if not accumulator.complete:
                debug_log.write("refused request", model=prompt.model, error=str(error))
                self._learn_from(error, prompt.model)
                # What was streamed must be discarded first, which only the retry loop can do.
                for smaller in () if accumulator.usage.output else _smaller(traits, error):
                    if request_body(prompt, smaller, long_cache) != body:
                        return smaller
                raise self._explain_rejection(error, prompt, traits) from None
        except (anthropic.AnthropicError, ValueError) as error:
            if not accumulator.complete:
                raise self._explain_failure(error, accumulator) from None
        finally:
            usage = self._charge(prompt, traits, accumulator.usage, listener)
            seconds = round(time.monotonic() - started, 3)
            size = len(prompt.messages)
            debug_log.write(
                "request", model=prompt.model, messages=size, seconds=seconds, **asdict(usage)
            )
        return replace(accumulator.reply(), usage=usage)

    async def _post(self, body: Json, stream: bool, renewed: bool = False) -> Any:
        # `messages.create` would walk the whole history in Python at every step, and build a
        # pydantic object for every delta.
        try:
            return await self._client.post(
                "/v1/messages",
                content=to_json(body),
                cast_to=object,
                stream=stream,
                stream_cls=anthropic.AsyncStream[object],
            )
        except anthropic.AuthenticationError:
            if renewed or not self._client.credentials:
                raise
        return await self._post(body, stream, renewed=True)  # the SDK has dropped the old token

    async def _read(self, stream: anthropic.AsyncStream[Any], accumulator: Accumulator) -> None:
        self.has_answered = True
        if "html" in stream.response.headers.get("content-type", ""):  # a proxy, or a wrong URL
            await stream.close()
            fault: Fault = "transient" if self._connection.has_replied else "garbled"
            raise ModelError(fault, "The server sent a web page. Check the base URL.")
        with suppress(TimeoutError):
            async with stream, asyncio.timeout(None) as deadline:
                async for event in stream:
                    accumulator.add(event)
                    if accumulator.complete and deadline.when() is None:
                        self._connection.has_replied = True
                        deadline.reschedule(asyncio.get_running_loop().time() + DRAIN_SECONDS)

    def _charge(self, prompt: Prompt, traits: Traits, usage: Usage, listener: Listener) -> Usage:
        if usage.output and not usage.prompt:  # the cost cap must bind even if the server is silent
            usage = replace(usage, input=_estimated_size(prompt))
        if usage.prompt:
            usage = replace(usage, local=bool(traits.server))
            listener.used(prompt.model, usage)
            if prompt.keep_cached:
                self._cache.billed(usage)
        return usage

    def _learn_from(self, error: anthropic.APIStatusError, model: str) -> None:
        self.has_answered = True
        rejection, traits = rejection_of(error), self._traits.get(model)
        if rejection.status == 503:  # a server that is loading may come back with another window
            self._traits.clear()
        elif rejection.window and traits:
            self._traits[model] = _with_window(traits, rejection)
        elif rejection.status == 429 and rejection.fault == "transient":
            self._rate_limit(model).announce(self._connection.explain(error).retry_after)

    def _explain_rejection(
        self, error: anthropic.APIStatusError, prompt: Prompt, traits: Traits
    ) -> ModelError:
        explained = self._connection.explain(error)
        is_unknown = error.status_code == 400 and explained.fault == "final"
        if is_unknown and _estimated_size(prompt) > traits.window:  # whatever its words are
            explained.fault = "overflow"
        return explained

    def _explain_failure(self, error: Exception, accumulator: Accumulator) -> ModelError:
        explained = self._connection.explain(error)
        if isinstance(error, anthropic.APITimeoutError) and accumulator.is_in_tool_call:
            # A server that holds back tool input would time out again, and bill each attempt.
            hint = "It may hold back a long tool call: raise `stream_idle_timeout`."
            return ModelError("garbled", f"{explained} {hint}")
        if isinstance(error, anthropic.APIConnectionError):
            self._traits.clear()  # the server may come back with another model
        elif isinstance(error, anthropic.WorkloadIdentityError) and error.status_code:
            self.has_answered = True
        return explained

    def _rate_limit(self, model: str) -> SharedRateLimit:
        if model not in self._rate_limits:
            key = self._client.api_key or self._client.auth_token
            self._rate_limits[model] = SharedRateLimit(str(self._client.base_url), key, model)
        return self._rate_limits[model]

    def _notices(self, prompt: Prompt, traits: Traits) -> Iterator[str]:
        model = prompt.model
        for feature in self._refused[model]:
            yield f"The server refuses {feature.description} for {model}. goaltui goes on without."
        if prompt.effort and Feature.EFFORT in traits.unsupported - self._refused[model]:
            yield f"{model} has no effort levels, so the effort setting is not sent."
        if traits.window_warning and (traits.server or not claude_in(model)):
            yield f"{model}: {traits.window_warning}"


def _smaller(traits: Traits, error: anthropic.APIStatusError) -> Iterator[Traits]:
    """Yields the ways to leave out what the error complains of."""
    rejection = rejection_of(error)
    if rejection.window and Feature.LONG_REPLIES.is_named_in(rejection.message):
        yield _with_window(traits, rejection)  # the prompt may fit if less room is kept for a reply
    for feature in Feature if rejection.blames_request else ():
        if feature.is_named_in(rejection.message):
            yield replace(traits, unsupported=traits.unsupported | {feature})


def _with_window(traits: Traits, rejection: Rejection) -> Traits:
    window = min(rejection.window or traits.window, traits.window)
    return replace(traits, window=window, window_is_assumed=False)


def _estimated_size(prompt: Prompt) -> int:
    return estimate_tokens([prompt.system, prompt.tools]) + tokens_in(prompt.messages)


def _with_true_ending(reply: Reply, window: int) -> Reply:
    """Corrects llama.cpp, which also says `max_tokens` when the window has run out."""
    if reply.stop_reason == "max_tokens" and reply.usage.prompt + reply.usage.output == window:
        return replace(reply, stop_reason="model_context_window_exceeded")
    return reply
