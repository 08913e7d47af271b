"""Loads the SDK in a thread, since importing it takes over half a second."""

import asyncio
import sys
from concurrent.futures import Future

from goaltui.model.api import Listener, Model, ModelError, Prompt, Reply
from goaltui.model.on_demand import import_on_demand
from goaltui.util import threads
from goaltui.util.memory import uncollected


class LazyModel:
    def __init__(self, base_url: str | None, idle_timeout: float) -> None:
        self._arguments = base_url, idle_timeout
        self._loading: Future[Model] | None = None
        self._loaded: Model | None = None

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

    async def close(self) -> None:
        if self._loaded:
            await self._loaded.close()

    async def _model(self) -> Model:
        if self._loaded is None:
            self._loading = self._loading or threads.start(self._load)
            self._loaded = await asyncio.wrap_future(self._loading)
        return self._loaded

    def _load(self) -> Model:
        interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0002)  # the screen gets the interpreter back at once for each key
        try:
            with uncollected():
                if "anthropic" not in sys.modules:
                    import_on_demand(r"anthropic(\.types\b.*)?")
                from goaltui.model.anthropic_model import AnthropicModel

            return AnthropicModel(*self._arguments)
        except Exception as error:
            raise ModelError("final", f"The API client could not be set up: {error}") from None
        finally:
            sys.setswitchinterval(interval)
