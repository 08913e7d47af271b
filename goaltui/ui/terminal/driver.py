"""Textual's driver, reading on the event loop and outliving its terminal."""

import asyncio
import io
import os
import select
import signal
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from goaltui.ui.terminal.decoder import InputDecoder
from goaltui.ui.terminal.modes import ENDING_SIGNALS

if TYPE_CHECKING:
    from goaltui.ui.app import GoalApp


class _Output(io.RawIOBase):
    """Standard output. Were a write to fail, Textual's writer would die and the app would hang."""

    def writable(self) -> bool:
        return True

    def write(self, data: memoryview) -> int:  # type: ignore[override]
        try:
            return os.write(1, data)
        except BlockingIOError:
            select.select([], [1], [])
            return 0
        except OSError:
            return len(data)


class LoopDriver(LinuxDriver):
    """With no thread that polls for input, a key is handled at once and idling costs nothing."""

    _flush_due: asyncio.TimerHandle | None = None

    def start_application_mode(self) -> None:
        for number in ENDING_SIGNALS:
            self._loop.add_signal_handler(number, self._goal_app.leave, number)
        self._file = io.TextIOWrapper(io.BufferedWriter(_Output()), "utf-8", errors="replace")
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self._decoder = InputDecoder()
        self._loop.add_reader(self.fileno, self._read)
        self._deliver(self._decoder.feed(self._goal_app.typed_ahead))
        self._goal_app.typed_ahead = b""

    def run_input_thread(self) -> None:
        """Does nothing, since `_read` has the job."""

    def disable_input(self) -> None:
        self._loop.remove_reader(self.fileno)
        super().disable_input()

    def send_message(self, message: Message) -> None:
        self._app.post_message(message)

    @property
    def _goal_app(self) -> "GoalApp":
        return cast("GoalApp", self._app)

    def _read(self) -> None:
        data = b""
        with suppress(OSError):
            data = os.read(self.fileno, 65536)
        if not data:
            self._loop.remove_reader(self.fileno)
            self._goal_app.leave(signal.SIGHUP)
            return
        self._deliver(self._decoder.feed(data))

    def _deliver(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.process_message(message)
        if self._flush_due:
            self._flush_due.cancel()
        if (patience := self._decoder.patience) is not None:
            self._flush_due = self._loop.call_later(patience, self._flush)

    def _flush(self) -> None:
        # After a busy spell the rest of the sequence may be waiting, and `_read` comes next.
        if not select.select([self.fileno], [], [], 0)[0]:
            self._deliver(self._decoder.flush())
