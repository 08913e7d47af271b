"""Sets up the SDK's client, and explains its errors in words that name the fix."""

import math
import os
import ssl
from contextlib import suppress

import anthropic
import httpx2

from goaltui.model.api import Fault, ModelError
from goaltui.model.rejection import Rejection, is_transient, read_rejection
from goaltui.util.errors import UserError
from goaltui.util.proxies import proxy_for

DEFAULT_URL = "https://api.anthropic.com"
CONNECT_SECONDS = 10
NO_CREDENTIALS = (
    "No API key was found. Set one and start goaltui again:\n"
    "  export ANTHROPIC_API_KEY=...   (a local server takes any key)\n"
    "Or take a tour that needs no key:\n"
    "  goaltui demo"
)
_CERTIFICATE_FIX = (
    "If your network uses its own certificate authority, set SSL_CERT_FILE to its PEM file."
)


class Connection:
    def __init__(self, base_url: str | None, idle_timeout: float) -> None:
        """Raises UserError if a proxy or certificate variable is wrong."""
        self.has_replied = False  # a whole reply has come, so the set-up is right
        self._idle_timeout = idle_timeout
        self._proxy = proxy_for(base_url or os.environ.get("ANTHROPIC_BASE_URL") or DEFAULT_URL)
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

    def problem(self) -> str | None:
        key = self.client.api_key or self.client.auth_token
        if key and not (key.isascii() and key.isprintable() and key == key.strip()):
            return "ANTHROPIC_API_KEY holds a space, a line break or a character that no key has."
        if self.client.base_url.scheme not in ("http", "https"):
            return "ANTHROPIC_BASE_URL must be a URL such as http://127.0.0.1:8080."
        return None if key or self.client.credentials else NO_CREDENTIALS

    def explain(self, error: Exception) -> ModelError:
        match error:
            case anthropic.APIConnectionError():
                return self._explain_network(error)
            case anthropic.APIStatusError():
                rejection = rejection_of(error)
                text = f"{rejection}{self._hint(rejection)}"
                return ModelError(rejection.fault, text, _retry_after(error))
            case anthropic.WorkloadIdentityError(status_code=int(status)) if is_transient(status):
                return ModelError("transient", f"The login could not be renewed: {error}")
            case ValueError():
                return ModelError("garbled", f"The server's reply could not be read: {error}")
        transient = isinstance(error, anthropic.RetryableError)
        return ModelError("transient" if transient else "final", str(error))

    def _explain_network(self, error: anthropic.APIConnectionError) -> ModelError:
        if isinstance(error.__cause__, httpx2.ReadTimeout):
            return ModelError("transient", f"The server was silent for {self._idle_timeout:g}s.")
        host = error.request.url.netloc.decode()
        route = f" through the proxy in {self._proxy.variable}" if self._proxy else ""
        timed_out = isinstance(error, anthropic.APITimeoutError)
        cause = "it timed out" if timed_out else str(error.__cause__ or "") or "it was dropped"
        text = f"The connection to {host}{route} failed: {cause.rstrip('.')}."
        if not _is_certificate_error(error):
            return ModelError("transient", text)
        # If it worked before, the cause is more likely a network's login page than the set-up.
        fault: Fault = "transient" if self.has_replied else "final"
        return ModelError(fault, f"{text} {_CERTIFICATE_FIX}")

    def _hint(self, rejection: Rejection) -> str:
        if rejection.status == 404 and self.client.base_url.path.rstrip("/").endswith("/v1"):
            return ". Leave /v1 off the base URL."
        if rejection.status == 400 and "retention" in rejection.message:
            return ". claude-opus-5-5 works without data retention: choose it with --model."
        return ""


def rejection_of(error: anthropic.APIStatusError) -> Rejection:
    return read_rejection(error.status_code, error.body, error.error_code, error.message)


def _certificates() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        problem = f"SSL_CERT_FILE must name a file of certificates in PEM format: {error.strerror}."
        raise UserError(problem) from None


def _is_certificate_error(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _retry_after(error: anthropic.APIStatusError) -> float | None:
    with suppress(KeyError, ValueError):
        seconds = float(error.response.headers["retry-after"])
        return seconds if 0 <= seconds < math.inf else None
    return None
