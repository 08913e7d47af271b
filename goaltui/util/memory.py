"""Sparing the garbage collector work that cannot free anything."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For making many objects that will last, which no later collection need walk either."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
