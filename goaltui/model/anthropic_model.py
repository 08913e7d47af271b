"""The Messages API through the Anthropic SDK. No other module imports `anthropic`."""

import asyncio
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import anthropic
import httpx2

from goaltui.model.api import Fault, Listener, ModelError, Prompt, Reply
from goaltui.model.rejection import Rejection, read_rejection
from goaltui.model.stream import Accumulator
from goaltui.model.traits import Traits, traits_of
from goaltui.util.codec import Json, to_json

NO_CREDENTIALS = (
    "No API key was found. Set one and start goaltui again:\n"
    "  export ANTHROPIC_API_KEY=...   (a local server takes any key)\n"
    "Or take a tour that needs no key:\n"
    "  goaltui demo"
)
LOOKUP_SECONDS = 5
DRAIN_SECONDS = 1  # for the body to end after the reply has, which keeps the connection
_CACHED = {"type": "ephemeral"}


class AnthropicModel:
    def __init__(self, base_url: str | None, idle_timeout: float) -> None:
        self.has_answered = False
        self._has_replied = False
        self._idle_timeout = idle_timeout
        self._traits: dict[str, Traits] = {}
        # The connection outlasts a slow command, which saves a handshake at every step.
        pool = httpx2.Limits(max_connections=10, keepalive_expiry=120)
        self._client = anthropic.AsyncAnthropic(
            base_url=base_url,
            max_retries=0,  # the SDK would wait unseen, for up to 50 days
            timeout=httpx2.Timeout(idle_timeout, connect=10),
            http_client=anthropic.DefaultAsyncHttpxClient(limits=pool),
        )

    async def problem(self) -> str | None:
        client = self._client
        key = client.api_key or client.auth_token
        if key and not (key.isascii() and key.isprintable() and key == key.strip()):
            return "ANTHROPIC_API_KEY holds a space, a line break or a character that no key has."
        if client.base_url.scheme not in ("http", "https"):
            return "ANTHROPIC_BASE_URL must be a URL such as http://127.0.0.1:8080."
        return None if key or client.credentials else NO_CREDENTIALS

    async def window(self, model: str) -> int:
        return (await self._traits_of(model)).window

    async def complete(self, prompt: Prompt, listener: Listener) -> Reply:
        if problem := await self.problem():
            raise ModelError("final", problem)
        traits = await self._traits_of(prompt.model)
        body = to_json(_body(prompt, traits))
        accumulator = Accumulator(listener)
        try:
            await self._read(await self._open(body), accumulator)
        except (anthropic.AnthropicError, ValueError) as error:
            if not accumulator.complete:
                self._learn_from(error, prompt.model, traits)
                raise self._translated(error) from None
        finally:
            if accumulator.usage.prompt or accumulator.usage.output:
                listener.used(traits.stand_in or prompt.model, accumulator.usage)
        return _with_true_ending(accumulator.reply(), traits.window)

    async def close(self) -> None:
        await self._client.close()

    async def _open(self, body: bytes, renewed: bool = False) -> anthropic.AsyncStream[Any]:
        # `messages.create` would walk the whole history in Python at every step, and build a
        # pydantic object for every delta.
        try:
            return await self._client.post(
                "/v1/messages",
                content=body,
                cast_to=object,
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
        except anthropic.AuthenticationError:
            if renewed or not self._client.credentials:
                raise
        return await self._open(body, renewed=True)  # the SDK has dropped the expired token

    async def _read(self, stream: anthropic.AsyncStream[Any], accumulator: Accumulator) -> None:
        self.has_answered = True
        if "html" in stream.response.headers.get("content-type", ""):
            await stream.close()
            fault: Fault = "passing" if self._has_replied else "garbled"  # a proxy, or a wrong URL
            raise ModelError(fault, "The server sent a web page. Check the base URL.")
        with suppress(TimeoutError):
            async with stream, asyncio.timeout(None) as deadline:
                async for event in stream:
                    accumulator.add(event)
                    if accumulator.complete and deadline.when() is None:
                        self._has_replied = True
                        deadline.reschedule(asyncio.get_running_loop().time() + DRAIN_SECONDS)

    async def _traits_of(self, model: str) -> Traits:
        if model not in self._traits:
            listed = None
            with suppress(anthropic.AnthropicError, TimeoutError, ValueError):
                async with asyncio.timeout(LOOKUP_SECONDS):
                    listed = None if await self.problem() else await self._listing(model)
            self._traits[model] = traits_of(model, listed)
        return self._traits[model]

    async def _listing(self, model: str) -> Json | None:
        try:
            found = await self._client.get(f"/v1/models/{quote(model, safe='')}", cast_to=object)
        except anthropic.NotFoundError:  # llama.cpp only has the list, and serves any name
            match await self._client.get("/v1/models", cast_to=object):
                case {"data": [only]}:
                    found = only
                case {"data": [*models]}:
                    named = (m for m in models if isinstance(m, dict) and m.get("id") == model)
                    found = next(named, None)
                case _:
                    found = None
        return found if isinstance(found, dict) else None

    def _learn_from(self, error: Exception, model: str, traits: Traits) -> None:
        """A server that is away or still loading may come back with another model or window."""
        match error:
            case anthropic.APIConnectionError():
                self._traits.clear()
            case anthropic.APIStatusError():
                self.has_answered = True
                rejection = _rejection(error)
                if rejection.status == 503:
                    self._traits.clear()
                elif rejection.fault == "overflow" and rejection.window:
                    self._traits[model] = replace(traits, window=rejection.window)

    def _translated(self, error: Exception) -> ModelError:
        url = self._client.base_url
        match error:
            case anthropic.APITimeoutError():
                return ModelError("passing", f"The server was silent for {self._idle_timeout:g}s.")
            case anthropic.APIConnectionError():
                host = url.netloc.decode()
                cause = str(error.__cause__ or "").rstrip(".") or "it was dropped"
                return ModelError("passing", f"The connection to {host} failed: {cause}.")
            case anthropic.NotFoundError() if url.path.rstrip("/").endswith("/v1"):
                return ModelError("final", f"{_rejection(error)}. Leave /v1 off the base URL.")
            case anthropic.APIStatusError():
                rejection = _rejection(error)
                return ModelError(rejection.fault, str(rejection), _retry_after(error))
            case ValueError():
                return ModelError("garbled", f"The server's reply could not be read: {error}")
        passing = isinstance(error, anthropic.RetryableError)
        return ModelError("passing" if passing else "final", str(error))


def _body(prompt: Prompt, traits: Traits) -> Json:
    body: Json = {
        "model": prompt.model,
        "max_tokens": min(prompt.max_tokens, traits.max_output, traits.window // 4),
        "stream": True,
        "cache_control": _CACHED,
        "system": [{"type": "text", "text": prompt.system, "cache_control": _CACHED}],
        "messages": prompt.messages,
    }
    if prompt.tools:
        body["tools"] = prompt.tools
        if prompt.forbid_tools:
            body["tool_choice"] = {"type": "none"}
    if prompt.think and traits.adaptive_thinking:
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    output: Json = {"effort": prompt.effort} if prompt.effort else {}
    if prompt.schema and traits.structured_output:
        output["format"] = {"type": "json_schema", "schema": prompt.schema}
    return body | {"output_config": output} if output else body


def _with_true_ending(reply: Reply, window: int) -> Reply:
    """llama.cpp says `max_tokens` also when it is the window that has run out."""
    if reply.stop_reason == "max_tokens" and reply.usage.prompt + reply.usage.output == window:
        return replace(reply, stop_reason="model_context_window_exceeded")
    return reply


def _rejection(error: anthropic.APIStatusError) -> Rejection:
    return read_rejection(error.status_code, error.body, error.error_code, error.message)


def _retry_after(error: anthropic.APIStatusError) -> float | None:
    with suppress(KeyError, ValueError):
        seconds = float(error.response.headers["retry-after"])
        return seconds if 0 <= seconds < math.inf else None
    return None
