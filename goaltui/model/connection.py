"""Sends requests with the SDK's client, and explains its errors in words that name the fix."""

import asyncio
import math
import os
import ssl
from contextlib import suppress
from typing import Any

import anthropic
import httpx2

from goaltui.model.api import Fault, ModelError, Usage
from goaltui.model.rejection import Rejection, is_transient, read_rejection
from goaltui.model.stream import Accumulator, read_usage
from goaltui.util.certificates import certificate_fix
from goaltui.util.codec import Json, to_json
from goaltui.util.errors import UserError
from goaltui.util.proxies import proxy_for

DEFAULT_URL = "https://api.anthropic.com"
CONNECT_SECONDS = 10
REFRESH_SECONDS = 30
DRAIN_SECONDS = 1  # for the body to end after the reply has, which keeps the connection
NO_CREDENTIALS = (
    "No API key was found. Set one and start goaltui again:\n"
    "  export ANTHROPIC_API_KEY=...   (a local server takes any key)\n"
    "Or take a tour that needs no key:\n"
    "  goaltui demo"
)


class Rejected(ModelError):
    """The server answered with an error."""

    def __init__(self, rejection: Rejection, hint: str, retry_after: float | None) -> None:
        super().__init__(rejection.fault, f"{rejection}{hint}", retry_after)
        self.rejection = rejection


class Unreachable(ModelError):
    """The connection failed or went silent."""


class Connection:
    def __init__(self, base_url: str | None, idle_timeout: float) -> None:
        """Raises UserError if a proxy or certificate variable is wrong."""
        self.has_answered = False
        self._has_replied = False  # a whole reply has come, so the set-up is right
        self._idle_timeout = idle_timeout
        self._proxy = proxy_for(base_url or os.environ.get("ANTHROPIC_BASE_URL") or DEFAULT_URL)
        _respell_socks_variable()
        http_client = anthropic.DefaultAsyncHttpxClient(
            # The connection outlasts a slow command, which saves a handshake at every step.
            limits=httpx2.Limits(max_connections=10, keepalive_expiry=120),
            proxy=self._proxy.url if self._proxy else None,
            verify=_certificates(),
            trust_env=False,
        )
        self.client = anthropic.AsyncAnthropic(
            base_url=base_url,
            max_retries=0,  # the SDK would wait unseen, for up to 50 days
            timeout=httpx2.Timeout(idle_timeout, connect=CONNECT_SECONDS),
            http_client=http_client,
        )

    @property
    def account(self) -> tuple[str, str | None]:
        """Returns the server and the key, which together have their own rate limits."""
        return str(self.client.base_url), self.client.api_key or self.client.auth_token

    def problem(self) -> str | None:
        _, key = self.account
        if key and not (key.isascii() and key.isprintable() and key == key.strip()):
            return "ANTHROPIC_API_KEY holds a space, a line break or a character that no key has."
        if self.client.base_url.scheme not in ("http", "https"):
            return "ANTHROPIC_BASE_URL must be a URL such as http://127.0.0.1:8080."
        return None if key or self.client.credentials else NO_CREDENTIALS

    async def stream(self, body: Json, accumulator: Accumulator) -> None:
        """Sends a request and passes its events to the accumulator. Raises ModelError."""
        try:
            await self._read(await self._post(body), accumulator)
        except (anthropic.AnthropicError, ValueError) as error:
            if accumulator.complete:
                return
            explained = self._explain(error)
            if isinstance(error, anthropic.APITimeoutError) and accumulator.is_in_tool_call:
                # A server that holds back tool input would time out again, and bill each attempt.
                hint = "It may hold back a long tool call: raise `stream_idle_timeout`."
                explained = ModelError("garbled", f"{explained} {hint}")
            raise explained from None

    async def refresh_cache(self, body: Json) -> Usage:
        """Repeats a request without asking for a reply. Raises ModelError."""
        try:
            async with asyncio.timeout(REFRESH_SECONDS):
                answer = await self._post(body | {"max_tokens": 0, "stream": False})
            return read_usage(answer["usage"], Usage())
        except (anthropic.AnthropicError, TimeoutError, KeyError, TypeError, ValueError) as error:
            raise self._explain(error) from None

    async def close(self) -> None:
        await self.client.close()

    async def _post(self, body: Json, renewed: bool = False) -> Any:
        # `messages.create` would walk the whole history in Python at every step, and build a
        # pydantic object for every delta.
        try:
            return await self.client.post(
                "/v1/messages",
                content=to_json(body),
                cast_to=object,
                stream=body["stream"],
                stream_cls=anthropic.AsyncStream[object],
            )
        except anthropic.AuthenticationError:
            if renewed or not self.client.credentials:
                raise
        return await self._post(body, renewed=True)  # the SDK has dropped the expired token

    async def _read(self, stream: anthropic.AsyncStream[Any], accumulator: Accumulator) -> None:
        self.has_answered = True
        if "html" in stream.response.headers.get("content-type", ""):  # a proxy, or a wrong URL
            await stream.close()
            fault: Fault = "transient" if self._has_replied else "garbled"
            raise ModelError(fault, "The server sent a web page. Check the base URL.")
        with suppress(TimeoutError):
            async with stream, asyncio.timeout(None) as deadline:
                async for event in stream:
                    accumulator.add(event)
                    if accumulator.complete and deadline.when() is None:
                        self._has_replied = True
                        deadline.reschedule(asyncio.get_running_loop().time() + DRAIN_SECONDS)

    def _explain(self, error: Exception) -> ModelError:
        match error:
            case anthropic.APIConnectionError():
                return self._explain_network(error)
            case anthropic.APIStatusError(status_code=status, body=body):
                self.has_answered = True
                rejection = read_rejection(status, body, error.error_code, error.message)
                return Rejected(rejection, self._hint(rejection), _retry_after(error))
            case anthropic.WorkloadIdentityError(status_code=int(status)) if is_transient(status):
                self.has_answered = True
                return ModelError("transient", f"The login could not be renewed: {error}")
            case ValueError():
                return ModelError("garbled", f"The server's reply could not be read: {error}")
        transient = isinstance(error, anthropic.RetryableError)
        return ModelError("transient" if transient else "final", str(error))

    def _explain_network(self, error: anthropic.APIConnectionError) -> Unreachable:
        if isinstance(error.__cause__, httpx2.ReadTimeout):
            return Unreachable("transient", f"The server was silent for {self._idle_timeout:g}s.")
        host = error.request.url.netloc.decode()
        route = f" through the proxy in {self._proxy.variable}" if self._proxy else ""
        timed_out = isinstance(error, anthropic.APITimeoutError)
        cause = "it timed out" if timed_out else str(error.__cause__ or "") or "it was dropped"
        text = f"The connection to {host}{route} failed: {cause.rstrip('.')}."
        if not (fix := certificate_fix(error)):
            return Unreachable("transient", text)
        # If it worked before, the cause is more likely a network's login page than the set-up.
        fault: Fault = "transient" if self._has_replied else "final"
        return Unreachable(fault, f"{text} {fix}")

    def _hint(self, rejection: Rejection) -> str:
        if rejection.status == 404 and self.client.base_url.path.rstrip("/").endswith("/v1"):
            return ". Leave /v1 off the base URL."
        if rejection.status == 400 and "retention" in rejection.message:
            return ". claude-opus-5-5 works without data retention: choose it with --model."
        return ""


def _respell_socks_variable() -> None:
    """GNOME sets `socks://`, which the SDK's own client for logins knows only as `socks5://`."""
    for name in ("all_proxy", "ALL_PROXY"):
        if (value := os.environ.get(name, "")).startswith("socks://"):
            os.environ[name] = value.replace("socks", "socks5", 1)


def _certificates() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        problem = f"SSL_CERT_FILE must name a file of certificates in PEM format: {error.strerror}."
        raise UserError(problem) from None


def _retry_after(error: anthropic.APIStatusError) -> float | None:
    with suppress(KeyError, ValueError):
        seconds = float(error.response.headers["retry-after"])
        return seconds if 0 <= seconds < math.inf else None
    return None
