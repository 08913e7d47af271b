"""Stops the garbage collector from scanning objects that are never freed."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """Turns the collector off while lasting objects are made, and then has it skip them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_again() -> None:
    """Frees what `uncollected` protected and is no longer used, such as a closed session."""
    gc.unfreeze()
    gc.collect()
