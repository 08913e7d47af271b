"""Reads and writes a session's append-only JSONL file, which is locked while it is open."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from goaltui.session import entries
from goaltui.session.entries import FORMAT, Entry, Header
from goaltui.util import locks, paths, threads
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
        self._unwritten = bytearray()
        self._should_write = False
        self._on_disk = False
        self._old_format: re.Match[bytes] | None = None

    @classmethod
    def new(cls, path: Path, workspace: Path) -> "Journal":
        """Starts a journal. Its file is not created until the user's first input."""
        journal = cls(path)
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        journal._unwritten += to_json(Header(FORMAT, path.stem, str(workspace), created)) + b"\n"
        return journal

    @property
    def on_disk(self) -> bool:
        return self._on_disk

    def lock(self) -> bytes:
        """Opens and locks an existing file, and returns its content."""
        with self._closed_on_error():
            self._file = _open_locked(self.path, os.O_RDWR)
            data = self.path.read_bytes()
            header = data[: max(data.find(b"\n"), 0)]
            check_header(self.path, header)
        self._old_format = re.search(rb'"format"\s*:\s*([12])\b', header)
        self._should_write = self._on_disk = True
        return data

    def recover(self, data: bytes, apply: Callable[[Entry], None]) -> str | None:
        """Replays the data from `lock` and truncates a bad end. Returns a warning about damage."""
        assert self._file is not None
        with self._closed_on_error():
            good, damaged_line = replay(data, apply)
            warning = self._keep_damaged_copy(data, damaged_line) if damaged_line else None
            if good < len(data):
                os.ftruncate(self._file, good)
        return warning

    def append(self, entry: Entry) -> None:
        """Adds a line. If it cannot be written, it waits in memory and `problem` says why."""
        self._unwritten += redact_json(to_json(entry), keep=_commands_in(entry)) + b"\n"
        self._should_write |= isinstance(entry, _USER_INPUT)
        if self._should_write:
            self._flush()
        if self._file is not None and isinstance(entry, _USER_INPUT):
            threads.start(_sync, self.path)

    def close(self) -> None:
        if self._file is not None:
            locks.release(self._file)
        self._file, self._should_write = None, False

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
                self._upgrade_format(self._old_format.start(1))
            while self._unwritten:  # a short write is continued where it stopped
                del self._unwritten[: os.write(self._file, self._unwritten)]
            self.problem = None
        except OSError as error:
            self.problem = f"The session cannot be saved to {self.path.parent}: {error.strerror}."

    def _upgrade_format(self, position: int) -> None:
        """Changes the header's one digit, so that an older goaltui refuses the new lines."""
        with self.path.open("r+b") as file:
            os.pwrite(file.fileno(), str(FORMAT).encode(), position)
        self._old_format = None

    def _keep_damaged_copy(self, data: bytes, line: int) -> str:
        copy = self.path.with_suffix(f".damaged-{int(time.time())}")
        write_atomically(copy, data, new_mode=0o600)
        return (
            f"Line {line} of this session's journal is damaged. The lines before it were opened, "
            f"and the whole file was kept as {copy}."
        )


def replay(data: bytes, apply: Callable[[Entry], None]) -> tuple[int, int | None]:
    """Returns how many bytes are good, and the number of the first damaged line, if any."""
    header, *lines = data.split(b"\n")[:-1]  # a last line without a line feed is incomplete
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


def _commands_in(entry: Entry) -> tuple[str, ...]:
    """Returns the checks, which must run as they were typed, even if they hold a password."""
    if isinstance(entry, entries.GoalStored) and entry.goal:
        return entry.goal.checks
    return entry.checks if isinstance(entry, entries.UpcomingStored) else ()


def _open_locked(path: Path, flags: int) -> int:
    file = os.open(path, flags | os.O_APPEND, 0o600)
    if not locks.take(file):
        os.close(file)
        raise UserError(f"Session {path.stem} is open in another goaltui.")
    return file


def _sync(path: Path) -> None:
    with suppress(OSError), path.open("rb") as file:
        os.fsync(file.fileno())
