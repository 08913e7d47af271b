"""Stores the messages that were sent in this workspace, across sessions."""

import json
import os
from contextlib import suppress
from pathlib import Path

from goaltui.util import paths
from goaltui.util.atomic import write_atomically

KEPT_BYTES = 2**19
LONGEST_STORED = 60_000  # characters; a longer entry lasts only for this session


class History:
    """Keeps one JSON string per line of a file. It works in memory if the file is unusable."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._entries: list[str] | None = None  # read on first use
        self._steps_back = 0

    @property
    def browsing(self) -> bool:
        return self._steps_back > 0

    def add(self, text: str) -> None:
        entries = self._all()
        self._steps_back = 0
        if entries[-1:] == [text]:
            return
        entries.append(text)
        if len(text) <= LONGEST_STORED:
            with suppress(OSError):
                self._append(text)

    def step(self, direction: int) -> str | None:
        """Returns the earlier (-1) or later (1) entry: "" after the newest, None at either end."""
        entries, wanted = self._all(), self._steps_back - direction
        if not 0 <= wanted <= len(entries):
            return None
        self._steps_back = wanted
        return entries[-wanted] if wanted else ""

    def stop_browsing(self) -> None:
        self._steps_back = 0

    def _all(self) -> list[str]:
        if self._entries is None:
            self._entries = []
            with suppress(OSError):
                self._entries = [entry for line in self._tail() if (entry := _parse(line))]
        return self._entries

    def _tail(self) -> list[bytes]:
        with self._file.open("rb") as file:
            if (excess := self._file.stat().st_size - KEPT_BYTES) > 0:
                file.seek(excess)
                file.readline()
            return file.readlines()

    def _append(self, text: str) -> None:
        paths.make_private(self._file.parent)
        with open(os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
            # The line break comes first, so that a half-written line cannot spoil this one.
            file.write(b"\n" + json.dumps(text).encode())
        if self._file.stat().st_size > 2 * KEPT_BYTES:
            write_atomically(self._file, b"".join(self._tail()))


def _parse(line: bytes) -> str:
    try:
        entry = json.loads(line)
    except ValueError:
        return ""
    return entry if isinstance(entry, str) else ""
