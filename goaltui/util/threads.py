"""Blocking work, with a choice of what cancelling it means."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def start(work: Callable[[*Arguments], T], *arguments: *Arguments) -> Future[T]:
    """Runs the work in a thread that no waiter can cancel and that never delays the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def abandonable(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """For slow work that is safe to leave half done: neither an interrupt nor a quit waits."""
    return await asyncio.wrap_future(start(work, *arguments))


async def to_the_end(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Cancellation waits for the work, so that nothing lands afterwards."""
    job = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    try:
        return await asyncio.shield(job)
    finally:
        while not job.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([job])
