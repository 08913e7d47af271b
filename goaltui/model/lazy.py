"""Loads the SDK in a thread, since importing it takes over a second."""

import asyncio
import gc
import sys
import threading
from concurrent.futures import Future

from goaltui.model.api import Listener, Model, ModelError, Prompt, Reply


class LazyModel:
    def __init__(self, base_url: str | None, idle_timeout: float) -> None:
        self._arguments = base_url, idle_timeout
        self._loading: Future[Model] = Future()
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
            if not self._loading.running() and not self._loading.done():
                self._loading.set_running_or_notify_cancel()  # no waiter can cancel it now
                # A daemon, so that quitting never waits for the import.
                threading.Thread(target=self._load, daemon=True).start()
            self._loaded = await asyncio.wrap_future(self._loading)
        return self._loaded

    def _load(self) -> None:
        interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0002)  # the screen gets the interpreter back at once for each key
        gc.disable()  # the import makes many objects and next to no garbage
        try:
            from goaltui.model.anthropic_model import AnthropicModel

            self._loading.set_result(AnthropicModel(*self._arguments))
        except Exception as error:
            problem = f"The API client could not be set up: {error}"
            self._loading.set_exception(ModelError("final", problem))
        finally:
            gc.freeze()  # later collections skip the SDK's classes
            gc.enable()
            sys.setswitchinterval(interval)
