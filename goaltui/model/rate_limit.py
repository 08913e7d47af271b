"""Shares a rate limit between goaltui's processes, so that all of them wait when one is told to.

The modification time of an empty file in the state folder is the moment when the limit ends.
"""

import hashlib
import os
import time
from contextlib import suppress

from goaltui.util import paths

UNSTATED_SECONDS = 5.0  # if the server does not say how long to wait
LONGEST_SECONDS = 300.0  # about a longer wait, each process asks the server itself


class SharedRateLimit:
    def __init__(self, *scope: object) -> None:
        """`scope` is whatever separates one limit from another: the server, key and model."""
        name = hashlib.sha256(repr(scope).encode()).hexdigest()[:16]
        self._file = paths.state_folder() / "rate-limits" / name
        self._seen_end = self._announced_end = 0.0

    def announce(self, seconds: float | None) -> None:
        seconds = UNSTATED_SECONDS if seconds is None else seconds
        end = time.time() + seconds
        if seconds > LONGEST_SECONDS or end <= self._end():
            return
        with suppress(OSError):  # without the file, each process only learns for itself
            paths.make_private(self._file.parent)
            self._file.touch()
            os.utime(self._file, (end, end))
            self._seen_end = self._announced_end = self._end()

    def withdraw(self) -> None:
        """Takes back this process's announcement, so that a user who starts again can try now."""
        if self._announced_end == self._end():
            with suppress(OSError):
                self._file.unlink()

    def new_wait(self) -> float | None:
        """Returns the seconds that are left of a limit that this process has not yet seen."""
        end = self._end()
        seconds = end - time.time()
        if end == self._seen_end or not 0 < seconds <= LONGEST_SECONDS:
            return None
        self._seen_end = end
        return seconds

    def _end(self) -> float:
        try:
            return self._file.stat().st_mtime
        except OSError:
            return 0.0
