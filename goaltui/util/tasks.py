"""Helpers for asyncio tasks."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

CANCEL_AGAIN_SECONDS = 0.05


def cancel_until_done(task: asyncio.Task[Any]) -> None:
    """Cancels the task, and again if needed: a cancellation during a TCP connect is swallowed."""
    if task.done():
        return
    if not task.cancelling():
        task.cancel()
    asyncio.get_running_loop().call_later(CANCEL_AGAIN_SECONDS, cancel_until_done, task)


async def uninterrupted(clean_up: Coroutine[Any, Any, None]) -> None:
    """Runs it to its end. A cancellation that comes meanwhile is raised afterwards."""
    task = asyncio.create_task(clean_up)
    try:
        await asyncio.shield(task)
    finally:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
