"""Reads and writes the files in `.pantheon/`, and refuses links and names that lead outside it."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from goaltui import limits
from goaltui.util.atomic import write_atomically
from goaltui.util.errors import UserError
from goaltui.util.text import decode, printable

Clock = Callable[[], datetime]
PROGRESS = "PROGRESS.md"
HANDOFF = "HANDOFF.md"
CONFIG = "config.json"
LESSONS = "memory/LESSONS.md"
IGNORE_FILE = ".gitignore"
IGNORE_RULES = "# Hides Hermes's files from git. /pantheon:init --share removes this file.\n*\n"
_CONFLICT_MARKER = re.compile(r"(?:<{7}|>{7}|\|{7})(?:\s|$)")
_LIMIT = f"{limits.HERMES_FILE_BYTES // 2**20} MB"


class Blocked(UserError):
    """Reports a file that Hermes cannot use. The file is left unchanged."""

    def __init__(self, name: str, state: str, *details: str) -> None:
        super().__init__("\n".join([f"[HERMES-BLOCKED: {name} {state}]", *details]))

    @classmethod
    def corrupt(
        cls, name: str, found: Sequence[str], expected: str, state: str = "corrupted"
    ) -> "Blocked":
        return cls(
            name,
            state,
            *(f"Found: {finding}" for finding in found),
            f"Expected: {expected}",
            "The file was left as it is. Inspect .pantheon/ and fix it by hand, "
            "or run /pantheon:init to move it aside.",
        )

    @classmethod
    def unrecognised(cls, name: str, expected: str) -> "Blocked":
        return cls.corrupt(name, ["a file in another format"], expected, "not recognised")


def system_clock() -> datetime:
    return datetime.now(UTC)


def is_safe_name(name: str) -> bool:
    """Returns whether the name is a single file name, with no path in it."""
    return (
        name.isprintable()
        and 0 < len(name.encode()) <= 200
        and name not in (".", "..")
        and not {"/", "\\"} & set(name)
    )


class Folder:
    """Accesses one `.pantheon/` folder. Each `name` is a path relative to it."""

    def __init__(self, workspace: Path, clock: Clock = system_clock) -> None:
        self.workspace = workspace
        self.root = workspace / ".pantheon"
        self._clock = clock

    def now(self) -> str:
        return self._clock().astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def read_bytes(self, name: str) -> bytes | None:
        with _os_errors_as_blocked(name, "cannot be read"), suppress(FileNotFoundError):
            path = self._path(name)
            if not stat.S_ISREG(path.lstat().st_mode):
                raise Blocked.corrupt(name, ["a folder or a device"], "a file", "cannot be read")
            with path.open("rb") as file:
                data = file.read(limits.HERMES_FILE_BYTES + 1)
            if len(data) > limits.HERMES_FILE_BYTES:
                size = f"{path.lstat().st_size:,} bytes"
                raise Blocked.corrupt(name, [size], f"at most {_LIMIT}", "too large")
            return data
        return None

    def read(self, name: str) -> str | None:
        """Returns the text, or None if there is no file. Raises `Blocked` for a merge conflict."""
        if (data := self.read_bytes(name)) is None:
            return None
        text = printable(decode(data)).lstrip("\ufeff")
        markers = [
            f"a merge-conflict marker on line {number}: {line[:7]}"
            for number, line in enumerate(text.split("\n"), 1)
            if _CONFLICT_MARKER.match(line)
        ]
        if markers:
            raise Blocked.corrupt(name, markers[:6], "one version, with no conflict markers")
        return text

    def create(self) -> None:
        """Makes the folder, hidden from git, if there is none."""
        if not os.path.lexists(self.root):
            with _os_errors_as_blocked(PROGRESS, "cannot be written"):
                self.root.mkdir(exist_ok=True)
                write_atomically(self.root / IGNORE_FILE, IGNORE_RULES.encode())
        elif not self.has(PROGRESS) and self._is_install_folder():
            detail = "~/.pantheon is Pantheon's install folder. Start goaltui in a project."
            raise Blocked(PROGRESS, "cannot be written", detail)

    def write(self, name: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        if len(data) > limits.HERMES_FILE_BYTES:
            raise Blocked(name, "too large", f"It would exceed the limit of {_LIMIT}.")
        with _os_errors_as_blocked(name, "cannot be written"):
            path = self._path(name)
            self.create()
            path.parent.mkdir(parents=True, exist_ok=True)
            if self.read_bytes(name) != data:
                write_atomically(path, data)

    def remove(self, name: str) -> None:
        with _os_errors_as_blocked(name, "cannot be removed"):
            self._path(name).unlink(missing_ok=True)

    def move_aside(self, name: str) -> str:
        """Renames a file, folder or link to NAME.aside, and returns the new name."""
        parent, _, leaf = name.rpartition("/")
        with _os_errors_as_blocked(name, "cannot be moved"):
            place = self._path(parent)
            aside = f"{leaf}.aside"
            number = 1
            while os.path.lexists(place / aside):
                number += 1
                aside = f"{leaf}.aside-{number}"
            (place / leaf).rename(place / aside)
        return name.removesuffix(leaf) + aside

    def names(self, name: str) -> list[str]:
        with _os_errors_as_blocked(name, "cannot be read"), suppress(FileNotFoundError):
            return sorted(os.listdir(self._path(name)))
        return []

    def has(self, name: str) -> bool:
        return os.path.lexists(self.root / name)

    def stamp(self) -> tuple[object, ...]:
        """Returns a value that changes whenever PROGRESS.md or HANDOFF.md does."""
        stamps: list[object] = []
        for name in (PROGRESS, HANDOFF):
            try:
                found = os.lstat(self.root / name)
                stamps.append((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
            except OSError as error:
                stamps.append(error.errno)
        return tuple(stamps)

    def _is_install_folder(self) -> bool:
        at_home = os.path.realpath(self.workspace) == os.path.realpath(os.path.expanduser("~"))
        return at_home and self.read(IGNORE_FILE) != IGNORE_RULES

    def _path(self, name: str) -> Path:
        path = self.workspace
        for part in (self.root.name, *(name.split("/") if name else ())):
            if not is_safe_name(part):
                raise Blocked(ascii(name), "is not a name inside .pantheon/")
            path /= part
            if path.is_symlink():
                link = f"a symbolic link at {path.relative_to(self.workspace)}"
                raise Blocked.corrupt(name, [link], "no links, which could lead outside", "refused")
        return path


@contextmanager
def _os_errors_as_blocked(name: str, state: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Blocked(name, state, f".pantheon/{name}: {error.strerror}.") from None
