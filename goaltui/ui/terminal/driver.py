"""A driver for Textual that reads on the event loop, and keeps working if the terminal is gone."""

import asyncio
import os
import select
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from textual.constants import DISABLE_KITTY_KEY
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from goaltui.ui.terminal import kitty
from goaltui.ui.terminal.decoder import InputDecoder
from goaltui.ui.terminal.output import Output
from goaltui.util.errors import ENDING_SIGNALS

MOST_UNWRITTEN = 2**17  # bytes, beyond which no frame is drawn until the terminal has caught up
CATCH_UP_SECONDS = 0.1


class LoopDriver(LinuxDriver):
    """Has no thread that polls for input, so a key is handled at once and idling costs nothing."""

    def __init__(
        self, app: Any, typed_ahead: bytes, on_signal: Callable[[signal.Signals], None], **rest: Any
    ) -> None:
        super().__init__(app, **rest)
        self._typed_ahead, self._on_signal = typed_ahead, on_signal
        self._flush_due: asyncio.TimerHandle | None = None
        self._catching_up: asyncio.Task[None] | None = None

    def start_application_mode(self) -> None:
        for number in ENDING_SIGNALS:
            self._loop.add_signal_handler(number, self._on_signal, number)
        self._output = Output(1)
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if not DISABLE_KITTY_KEY:
            self.write(kitty.REQUEST_FLAGS)
        self._decoder = InputDecoder()
        self._loop.add_reader(self.fileno, self._read)
        self._deliver(self._decoder.feed(self._typed_ahead))
        self._typed_ahead = b""

    def resume_application_mode(self) -> None:
        super().resume_application_mode()
        self._loop.call_soon_threadsafe(self._repaint)

    def run_input_thread(self) -> None:
        """Does nothing, because `_read` reads the input."""

    def disable_input(self) -> None:
        self._loop.remove_reader(self.fileno)
        super().disable_input()

    def write(self, data: str) -> None:
        self._output.write(data)
        if self._output.unwritten_bytes > MOST_UNWRITTEN and not self._catching_up:
            self._catching_up = self._loop.create_task(self._catch_up())

    def close(self) -> None:
        super().close()
        self._output.close()

    def send_message(self, message: Message) -> None:
        self._app.post_message(message)

    async def _catch_up(self) -> None:
        with self._app.batch_update():
            while self._output.unwritten_bytes:
                await asyncio.sleep(CATCH_UP_SECONDS)
        self._catching_up = None
        self._repaint()

    def _repaint(self) -> None:
        for screen in self._app.screen_stack:
            screen.refresh()

    def _read(self) -> None:
        data = b""
        with suppress(OSError):
            data = os.read(self.fileno, 65536)
        if not data:
            self._loop.remove_reader(self.fileno)
            self._on_signal(signal.SIGHUP)
            return
        self._deliver(self._decoder.feed(data))

    def _deliver(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.process_message(message)
        if self._flush_due:
            self._flush_due.cancel()
        if (timeout := self._decoder.timeout) is not None:
            self._flush_due = self._loop.call_later(timeout, self._flush)

    def _flush(self) -> None:
        # After the loop was busy, the rest of the sequence may be waiting, and `_read` comes next.
        if not select.select([self.fileno], [], [], 0)[0]:
            self._deliver(self._decoder.flush())
