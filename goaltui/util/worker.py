"""A worker takes requests from its inbox, one at a time, and replies to each."""

import asyncio
from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from goaltui.util.tasks import cancel_until_done

Resources = TypeVar("Resources")
Needed = TypeVar("Needed", contravariant=True)  # a request may need less than a worker has
Result = TypeVar("Result")


class Request(ABC, Generic[Needed, Result]):
    """A message to a worker. Its class names the type of the reply, and says how to produce it."""

    @abstractmethod
    async def handle(self, resources: Needed) -> Result: ...


class Worker(Generic[Resources]):
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._inbox: asyncio.Queue[_Envelope[Resources, Any]] = asyncio.Queue()

    async def ask(self, request: Request[Resources, Result]) -> Result:
        """Sends the request and returns the reply. If cancelled, it waits for the work to stop."""
        envelope = _Envelope(request)
        self._inbox.put_nowait(envelope)
        try:
            return await envelope.reply
        finally:
            await envelope.closed.wait()

    async def run(self) -> None:
        while True:
            envelope = await self._inbox.get()
            try:
                await envelope.answer(self._resources)
            finally:
                envelope.reply.cancel()  # which does nothing once there is a reply
                envelope.closed.set()


class _Envelope(Generic[Resources, Result]):
    def __init__(self, request: Request[Resources, Result]) -> None:
        self._request = request
        self.reply: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self.closed = asyncio.Event()

    async def answer(self, resources: Resources) -> None:
        if self.reply.cancelled():
            return
        task = asyncio.create_task(self._request.handle(resources))
        self.reply.add_done_callback(lambda _: cancel_until_done(task))
        await asyncio.wait([task])
        if task.cancelled():
            return
        error = task.exception()
        if self.reply.cancelled():
            return
        if error:
            self.reply.set_exception(error)
        else:
            self.reply.set_result(task.result())
