"""Loads the SDK in a thread, because importing it is the slowest part of the start."""

import asyncio
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from goaltui.model.api import Charge, Listener, ModelError, Prompt, Reply
from goaltui.model.on_demand import import_on_call, import_on_demand
from goaltui.model.traits import Traits
from goaltui.util import threads
from goaltui.util.errors import UserError
from goaltui.util.memory import uncollected

if TYPE_CHECKING:
    from goaltui.model.anthropic_model import AnthropicModel

_IMPORTING = threading.Lock()  # a second model must not replace modules that are half loaded


class LazyModel:
    def __init__(
        self, base_url: str | None, idle_timeout: float, context_window: int | None = None
    ) -> None:
        self._loading = threads.start(_load, base_url, idle_timeout, context_window)
        self._loaded: AnthropicModel | None = None

    @property
    def has_answered(self) -> bool:
        return self._loaded is not None and self._loaded.has_answered

    async def problem(self) -> str | None:
        try:
            return await (await self._model()).problem()
        except ModelError as error:
            return str(error)

    async def window(self, model: str) -> int:
        return await (await self._model()).window(model)

    async def complete(self, prompt: Prompt, listener: Listener) -> Reply:
        return await (await self._model()).complete(prompt, listener)

    async def traits(self, model: str) -> Traits:
        return await (await self._model()).traits(model)

    async def keep_cache_warm(self, charge: Charge, may_spend: Callable[[], bool]) -> None:
        with suppress(ModelError):  # the next request reports it
            await (await self._model()).keep_cache_warm(charge, may_spend)

    async def close(self) -> None:
        if self._loaded:
            await self._loaded.close()

    async def _model(self) -> "AnthropicModel":
        if self._loaded is None:
            self._loaded = await asyncio.wrap_future(self._loading)
        return self._loaded


def _load(base_url: str | None, idle_timeout: float, window: int | None) -> "AnthropicModel":
    try:
        with _IMPORTING, _yielding_to_screen(), uncollected():
            if "anthropic" not in sys.modules:
                import_on_demand(r"anthropic(\.types\b.*|\.lib\._tracing)?")
                # Each of these would load the classes of all of the API's messages or errors.
                import_on_call("anthropic._error_classes", "make_status_error")
                import_on_call("anthropic.lib._tracing._api_call", "finish_api_call_span")
            from goaltui.model.anthropic_model import AnthropicModel

        return AnthropicModel(base_url, idle_timeout, window)
    except UserError as error:
        raise ModelError("final", str(error)) from None
    except Exception as error:
        raise ModelError("final", f"The API client could not be set up: {error}") from None


@contextmanager
def _yielding_to_screen() -> Iterator[None]:
    """Lets the screen's thread have the interpreter back at once for each key."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
