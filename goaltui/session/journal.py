"""A session's append-only JSONL file, locked for as long as it is open."""

import fcntl
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from goaltui.session import entries
from goaltui.session.entries import FORMAT, Entry, Header
from goaltui.util import paths, threads
from goaltui.util.atomic import write_atomically
from goaltui.util.codec import to_json
from goaltui.util.errors import UserError
from goaltui.util.secrets import redact_json

decode_entry: Callable[[bytes], Entry] = msgspec.json.Decoder(Entry).decode

# These entries create a new journal's file, and are synced to the disk.
_USER_INPUT = (entries.GoalStored, entries.UpcomingStored, entries.Queued)


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None  # why lines are waiting to be written
        self._file: int | None = None
        self._backlog = bytearray()
        self._wanted = False
        self._on_disk = False
        self._old_format: re.Match[bytes] | None = None

    @classmethod
    def new(cls, path: Path, workspace: Path) -> "Journal":
        """The file appears with the first input, so that merely opening the app leaves none."""
        journal = cls(path)
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        journal._backlog += to_json(Header(FORMAT, path.stem, str(workspace), created)) + b"\n"
        return journal

    @property
    def on_disk(self) -> bool:
        return self._on_disk

    def lock(self) -> bytes:
        """Takes over an existing file, and returns its content."""
        with self._closed_on_error():
            self._file = _open_locked(self.path, os.O_RDWR)
            data = self.path.read_bytes()
            header = data[: max(data.find(b"\n"), 0)]
            check_header(self.path, header)
        self._old_format = re.search(rb'"format"\s*:\s*(1)\b', header)
        self._wanted = self._on_disk = True
        return data

    def recover(self, data: bytes, apply: Callable[[Entry], None]) -> str | None:
        """Replays what `lock` gave, and cuts off what is bad. Returns a warning about damage."""
        assert self._file is not None
        with self._closed_on_error():
            good, damaged_line = replay(data, apply)
            warning = self._set_aside(data, damaged_line) if damaged_line else None
            if good < len(data):
                os.ftruncate(self._file, good)
        return warning

    def append(self, entry: Entry) -> None:
        """Adds a line. If it cannot be written, it waits in memory and `problem` says why."""
        self._backlog += redact_json(to_json(entry)) + b"\n"
        self._wanted |= isinstance(entry, _USER_INPUT)
        if self._wanted:
            self._flush()
        if self._file is not None and isinstance(entry, _USER_INPUT):
            threads.start(_sync, self.path)

    def close(self) -> None:
        if self._file is not None:
            fcntl.flock(self._file, fcntl.LOCK_UN)  # a child that is being forked shares the lock
            os.close(self._file)
        self._file, self._wanted = None, False

    @contextmanager
    def _closed_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise UserError(f"{self.path} cannot be opened: {error.strerror}.") from None
            raise

    def _flush(self) -> None:
        try:
            if self._file is None:
                paths.make_private(self.path.parent)
                self._file = _open_locked(self.path, os.O_WRONLY | os.O_CREAT)
                self._on_disk = True
            if self._old_format:
                self._raise_format(self._old_format.start(1))
            while self._backlog:  # a short write is continued where it stopped
                del self._backlog[: os.write(self._file, self._backlog)]
            self.problem = None
        except OSError as error:
            self.problem = f"The session cannot be saved to {self.path.parent}: {error.strerror}."

    def _raise_format(self, position: int) -> None:
        """Changes the header's one digit, so that an older goaltui refuses the new lines."""
        with self.path.open("r+b") as file:
            os.pwrite(file.fileno(), str(FORMAT).encode(), position)
        self._old_format = None

    def _set_aside(self, data: bytes, line: int) -> str:
        copy = self.path.with_suffix(f".damaged-{int(time.time())}")
        write_atomically(copy, data, new_mode=0o600)
        return (
            f"Line {line} of this session's journal is damaged. What precedes it was opened, "
            f"and the whole file was kept as {copy}."
        )


def replay(data: bytes, apply: Callable[[Entry], None]) -> tuple[int, int | None]:
    """Returns how many bytes are good, and the number of the first damaged line, if any."""
    header, *lines = data.split(b"\n")[:-1]  # a last line with no end is torn
    good = len(header) + 1
    for number, line in enumerate(lines, 2):
        try:
            if line.strip():
                apply(decode_entry(line))
        except (ValueError, LookupError, TypeError, AttributeError):
            return good, number
        good += len(line) + 1
    return good, None


def check_header(path: Path, line: bytes) -> None:
    try:
        found = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"))["format"]
        newer = found > FORMAT
    except (ValueError, LookupError, TypeError):
        raise UserError(f"Line 1 of {path} is not a journal's header.") from None
    if newer:
        raise UserError(
            f"{path} has format {found}, and this goaltui reads up to {FORMAT}. "
            "It was left untouched: upgrade goaltui to open it."
        )


def _open_locked(path: Path, flags: int) -> int:
    file = os.open(path, flags | os.O_APPEND, 0o600)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the kernel frees it after any death
    except BlockingIOError:
        os.close(file)
        raise UserError(f"Session {path.stem} is open in another goaltui.") from None
    return file


def _sync(path: Path) -> None:
    with suppress(OSError), path.open("rb") as file:
        os.fsync(file.fileno())
