"""Keeps a command's output in bounded memory, and makes it safe to show."""

import asyncio
import codecs
import re
from collections.abc import Callable

from goaltui.util.secrets import redact
from goaltui.util.text import printable

RESULT_CHARACTERS = 30_000  # the most that one tool's result adds to the model's context
END_BYTES = 64 * 1024  # kept of the head, and again of the tail
LIVE_BYTES = 8 * 1024
LIVE_SECONDS = 0.05

# What the next piece may complete: an escape sequence, or the first half of a CRLF.
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-?]{0,32}|\][^\x07\x1b\n]{0,512}\x1b?)?|\r)\Z")


class OutputBuffer:
    """The head and the tail of a stream of any length."""

    def __init__(self) -> None:
        self._head = b""
        self._tail = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = END_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += memoryview(data)[room:][-END_BYTES:]
        del self._tail[:-END_BYTES]

    def text(self, limit: int) -> str:
        """Returns at most `limit` characters, and says so if the middle is left out."""
        if self._size == len(self._head) + len(self._tail):
            head = tail = _decoded(self._head + self._tail)
            if len(head) <= limit:
                return head
        else:
            head, tail = _decoded(self._head), _decoded(bytes(self._tail))
        gap = f"\n[… the middle of {self._size:,} bytes of output is left out …]\n"
        third = (limit - len(gap)) // 3
        return head[:third] + gap + tail[-2 * third :]


class LiveFeed:
    """Passes output on as it comes, a little at a time. If too much comes, it keeps the newest."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = b""
        self._unfinished = ""
        self._timer: asyncio.TimerHandle | None = None

    def add(self, data: bytes) -> None:
        self._pending += data[-LIVE_BYTES - 1 :]
        if len(self._pending) > LIVE_BYTES:
            newest = self._pending[-LIVE_BYTES:]
            self._pending = "\n[…]\n".encode() + (newest.partition(b"\n")[2] or newest)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(LIVE_SECONDS, self.flush)

    def flush(self, final: bool = False) -> None:
        if self._timer:
            self._timer.cancel()
        text = self._unfinished + self._decoder.decode(self._pending, final)
        self._pending, self._timer = b"", None
        unfinished = None if final else _UNFINISHED.search(text)
        self._unfinished = unfinished[0] if unfinished else ""
        if shown := _presentable(text.removesuffix(self._unfinished)):
            self._show(shown)


def _decoded(data: bytes) -> str:
    return _presentable(data.decode(errors="replace"))


def _presentable(text: str) -> str:
    # Redacted once more, since colour codes may have split a secret.
    return redact(printable(text.replace("\r\n", "\n").replace("\r", "\n")))
