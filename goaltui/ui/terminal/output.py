"""Writes to a terminal that may be gone, or may stall as it does on a dropped connection."""

import os
import select
from queue import SimpleQueue
from threading import Thread


class Output:
    """Writes in a thread. `write` never waits or fails, because the core shares the event loop."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._queued = self._sent = 0  # each is changed by one thread only
        self._thread = Thread(target=self._drain, name="terminal-output", daemon=True)
        self._thread.start()

    @property
    def unwritten_bytes(self) -> int:
        """Returns the number of bytes that wait to be written."""
        return self._queued - self._sent

    def write(self, text: str) -> None:
        data = text.encode(errors="replace")
        self._queued += len(data)
        self._queue.put(data)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _drain(self) -> None:
        while (data := self._queue.get()) is not None:
            rest = data
            while rest:
                rest = rest[self._send(rest) :]
            self._sent += len(data)

    def _send(self, data: bytes) -> int:
        try:
            return os.write(self._descriptor, data)
        except BlockingIOError:
            select.select([], [self._descriptor], [])
            return 0
        except OSError:
            return len(data)
