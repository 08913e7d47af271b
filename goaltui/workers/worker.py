"""A worker takes orders from its inbox, one at a time, and always reports how each one ended."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from goaltui.goal.events import Failed, Finished, Stop
from goaltui.goal.state import PauseReason
from goaltui.model.api import ModelError
from goaltui.util.errors import UserError
from goaltui.util.secrets import redact
from goaltui.workers.line import Envelope, Line

Order = TypeVar("Order")
CANCEL_AGAIN_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Do(Generic[Order]):
    generation: int
    order: Order


@dataclass(frozen=True, slots=True)
class Ended:
    generation: int
    result: object  # an outcome for the state machine, or what the job's next leg needs


Post = Callable[[Envelope | Ended], None]


class Worker(Generic[Order]):
    failure: PauseReason = "agent_error"

    def __init__(self, post: Post) -> None:
        self._post = post
        self._inbox: asyncio.Queue[Do[Order] | Stop] = asyncio.Queue()
        self._current: tuple[asyncio.Task[object], Line] | None = None

    def send(self, message: Do[Order] | Stop) -> None:
        self._inbox.put_nowait(message)

    async def run(self) -> None:
        try:
            while True:
                match await self._inbox.get():
                    case Do(generation, order):
                        self._begin(generation, order)
                    case Stop(gently):
                        self._stop(gently)
        finally:
            self._stop(gently=False)

    async def perform(self, order: Order, line: Line) -> object:
        raise NotImplementedError

    def _begin(self, generation: int, order: Order) -> None:
        line = Line(self._post)
        task = asyncio.create_task(self.perform(order, line))
        task.add_done_callback(lambda _: self._post(Ended(generation, self._result(task))))
        self._current = task, line

    def _stop(self, gently: bool) -> None:
        if self._current is None:
            return
        task, line = self._current
        line.stop_wanted = True
        if not (gently and line.mid_tool):
            _cancel(task)

    def _result(self, task: asyncio.Task[object]) -> object:
        if task.cancelled():
            return Finished()  # only a stop cancels, and a stopped job's outcome is dropped
        error = task.exception()
        return task.result() if error is None else failure_of(error, self.failure)


def _cancel(task: asyncio.Task[object]) -> None:
    """Until it has ended, since a cancellation that lands during a TCP connect is swallowed."""
    if task.done():
        return
    if not task.cancelling():
        task.cancel()
    asyncio.get_running_loop().call_later(CANCEL_AGAIN_SECONDS, _cancel, task)


def failure_of(error: BaseException, reason: PauseReason) -> Failed:
    match error:
        case ModelError(fault="refusal"):
            return Failed("refusal", str(error))
        case ModelError() | UserError() | OSError():
            return Failed(reason, redact(str(error)))
    return Failed(reason, redact(f"goaltui hit an internal error: {_describe(error)}"))


def _describe(error: BaseException) -> str:
    """The error and where it arose. Local values stay out, since one may be a key."""
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    where = f" in {frame.tb_frame.f_globals.get('__name__')}:{frame.tb_lineno}" if frame else ""
    return f"{type(error).__name__}: {error}{where}"
