"""The one retry loop. It shows every wait, and cancelling its task ends it."""

import random
import time
from collections.abc import Callable
from typing import Protocol

from goaltui.model.api import Listener, Model, ModelError, Prompt, Reply
from goaltui.util import debug_log
from goaltui.util.text import duration

SHORT_RETRY_SECONDS = 30.0  # for a user who is watching, or a server that may not exist
FIRST_DELAY = 0.5
LONGEST_DELAY = 60.0
GARBLED_TRIES = 5


class RetryListener(Listener, Protocol):
    async def before_attempt(self) -> None:
        """Returns only if the budgets allow another call."""

    def discarded(self) -> None:
        """Called when an attempt fails, so that what it streamed can be removed."""

    async def wait_to_retry(self, cause: str, attempt: int, seconds: float) -> None: ...


async def complete_with_retries(
    model: Model,
    prompt: Prompt,
    listener: RetryListener,
    retry_for: float,
    clock: Callable[[], float] = time.monotonic,
) -> Reply:
    """Returns a whole, usable reply. Transient errors are retried for `retry_for` seconds."""
    failing_since: float | None = None
    attempt = garbled = 0
    while True:
        await listener.before_attempt()
        try:
            return _usable(await model.complete(prompt, listener))
        except ModelError as caught:
            error = caught
        listener.discarded()
        attempt += 1
        debug_log.write("failed attempt", attempt=attempt, fault=error.fault, error=str(error))
        garbled += error.fault == "garbled"
        if error.fault not in ("transient", "garbled") or garbled == GARBLED_TRIES:
            raise error
        failing_since = clock() if failing_since is None else failing_since
        limit = retry_for if model.has_answered else min(retry_for, SHORT_RETRY_SECONDS)
        left = failing_since + limit - clock()
        if left <= 0:
            raise ModelError("final", f"{error} Retried for {duration(limit)}.")
        if error.retry_after is not None and error.retry_after > left:
            wait = f"The server asks for a wait of {duration(error.retry_after)}"
            raise ModelError("final", f"{error} {wait}, which is longer than retries last.")
        delay = min(FIRST_DELAY * 2 ** min(attempt - 1, 10), LONGEST_DELAY)
        delay = max(delay * random.uniform(0.8, 1), error.retry_after or 0)
        await listener.wait_to_retry(str(error), attempt, min(delay, left))


def _usable(reply: Reply) -> Reply:
    match reply.stop_reason:
        case "refusal":
            raise ModelError("refusal", f"The model refused to go on. {reply.stop_details}".strip())
        case "model_context_window_exceeded":
            raise ModelError("overflow", "The reply ran past the context window.")
        case "schema_enforcement_failed":
            raise ModelError("garbled", "The reply did not fit its schema.")
    return reply
