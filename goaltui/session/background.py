"""Small tasks that run beside the current job, such as /diff or a `!command`."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from goaltui.protocol import Noticed
from goaltui.session.failures import explain


class BackgroundTasks:
    def __init__(self, show: Callable[[Noticed], None], changed: Callable[[], None]) -> None:
        self._show = show
        self._changed = changed
        self._interruptible: dict[asyncio.Task[None], str] = {}
        self._services: set[asyncio.Task[None]] = set()
        self._lasting: set[asyncio.Task[None]] = set()

    @property
    def activity(self) -> str:
        return next(iter(self._interruptible.values()), "")

    def start(self, work: Coroutine[Any, Any, None], activity: str) -> asyncio.Task[None]:
        """Starts a task that the footer names and an interrupt cancels."""
        task = self._task(work)
        self._interruptible[task] = activity
        self._changed()
        return task

    def start_quietly(self, work: Coroutine[Any, Any, None]) -> None:
        """Starts a task that ends by itself in a few seconds. Closing waits for it."""
        self._lasting.add(self._task(work))

    def start_service(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Starts a task that runs unseen until it is cancelled or the session closes."""
        self._services.add(task := self._task(work))
        return task

    def interrupt(self) -> None:
        for task in self._interruptible:
            task.cancel()

    async def close(self, seconds: float) -> None:
        self.interrupt()
        for task in self._services:
            task.cancel()
        if tasks := {*self._interruptible, *self._services, *self._lasting}:
            _, late = await asyncio.wait(tasks, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    def _task(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._interruptible.pop(task, None)
        self._lasting.discard(task)
        self._services.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._show(Noticed(explain(error), "error"))
        self._changed()
