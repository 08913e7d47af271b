"""Writes standard output on its own thread, so that a slow reader never delays the goal."""

import asyncio
import os
import queue
import sys
from collections.abc import Callable

from goaltui.util import threads


class Printer:
    def __init__(self, reader_left: Callable[[], None]) -> None:
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._writing = asyncio.wrap_future(threads.start(self._write_all))
        self._writing.add_done_callback(lambda done: None if done.result() else reader_left())

    def print(self, line: str) -> None:
        self._lines.put(line)

    def close(self) -> asyncio.Future[bool]:
        """Returns a future that is done when everything is written or the reader has gone."""
        self._lines.put(None)
        return self._writing

    def _write_all(self) -> bool:
        # This avoids the buffer, since Python aborts if a thread holds the buffer's lock at exit.
        try:
            while (line := self._lines.get()) is not None:
                data = f"{line}\n".encode(sys.stdout.encoding, errors="replace")
                while data:
                    data = data[os.write(sys.stdout.fileno(), data) :]
        except OSError:
            return False
        return True
