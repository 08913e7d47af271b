"""Handles the signals that end goaltui."""

import asyncio
import signal
from collections.abc import Callable

from goaltui.util.errors import ENDING_SIGNALS


def on_ending(stop: Callable[[int], object]) -> None:
    """Calls `stop` with each one's number: in the event loop, if one is running."""
    for number in ENDING_SIGNALS:
        if number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN:
            continue  # as under nohup
        try:
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
        except RuntimeError:
            signal.signal(number, lambda received, _: stop(received))


def ignore_endings() -> None:
    for number in ENDING_SIGNALS:
        asyncio.get_running_loop().remove_signal_handler(number)
        signal.signal(number, signal.SIG_IGN)
