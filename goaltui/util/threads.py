"""Runs blocking work in threads, with a choice of what cancelling it means."""

import asyncio
import importlib
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from goaltui.util.memory import uncollected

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
    """Runs slow work that is safe to leave half done: neither an interrupt nor a quit waits."""
    return await asyncio.wrap_future(start(work, *arguments))


async def import_module(name: str) -> None:
    """Imports a module in a thread, so that the screen stays responsive."""
    if name not in sys.modules:
        with uncollected():
            await asyncio.to_thread(importlib.import_module, name)


async def to_the_end(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Runs the work to its end. If cancelled, it waits, so that nothing changes afterwards."""
    job = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    try:
        return await asyncio.shield(job)
    finally:
        while not job.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([job])
