"""File locks that show which processes are alive. The kernel frees them when a process dies."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from goaltui.util import paths

POLL_SECONDS = 0.05


def take(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    """Locks an open file or folder until it is closed. Returns False if the lock is taken."""
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def release(descriptor: int) -> None:
    """Frees the lock and closes the file. A child that is being forked would else keep the lock."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def try_lock(file: Path, mode: int = fcntl.LOCK_EX) -> int | None:
    """Returns a descriptor that holds the lock until it is closed, or None if the lock is taken."""
    if take(descriptor := _open(file), mode):
        return descriptor
    os.close(descriptor)
    return None


@contextmanager
def if_free(file: Path, mode: int = fcntl.LOCK_EX) -> Iterator[bool]:
    """Holds the lock for the length of the block if it is free, and yields whether it was."""
    descriptor = try_lock(file, mode)
    try:
        yield descriptor is not None
    finally:
        if descriptor is not None:
            os.close(descriptor)


def is_locked(file: Path) -> bool:
    """Returns whether a process holds the lock for itself alone."""
    with if_free(file, fcntl.LOCK_SH) as free:
        return not free


@contextmanager
def holding(file: Path) -> Iterator[None]:
    """Waits for the lock, and holds it for the length of the block."""
    descriptor = _open(file)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@asynccontextmanager
async def waiting_for(file: Path) -> AsyncIterator[None]:
    """Like `holding`, but the wait can be cancelled."""
    while (descriptor := try_lock(file)) is None:
        await asyncio.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        os.close(descriptor)


def _open(file: Path) -> int:
    if file.is_dir():
        return os.open(file, os.O_RDONLY | os.O_DIRECTORY)
    paths.make_private(file.parent)
    return os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
