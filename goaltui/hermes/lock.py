"""Lets only one process write `.pantheon/`. The kernel frees the locks when that process dies."""

import os
import re
from contextlib import suppress
from pathlib import Path

from goaltui.util import locks, paths
from goaltui.util.errors import UserError


class WriteLock:
    """Locks both a file in the state folder and `.pantheon/` itself.

    The file names the writer, and stays locked even if `.pantheon/` is deleted. The lock on
    `.pantheon/` stops processes that use a different state folder.
    """

    def __init__(self, root: Path, session: str) -> None:
        self._root = root
        self._session = session
        self._file: int | None = None
        self._folder: int | None = None

    def acquire(self) -> None:
        """Takes the locks. Call it before each write, since the folder may have been replaced."""
        try:
            if self._file is None:
                self._file = self._lock_file()
        except OSError as error:
            raise UserError(f"Hermes cannot take its write lock: {error}.") from None
        # NFS cannot lock a folder. If the folder is missing or unusable, the write will report it.
        with suppress(OSError):
            if self._folder is None or not self._is_root(self._folder):
                stale, self._folder = self._folder, self._lock_folder()
                _close(stale)

    def release(self) -> None:
        _close(self._folder)
        _close(self._file)
        self._folder = self._file = None

    def _is_root(self, descriptor: int) -> bool:
        return os.path.samestat(os.fstat(descriptor), self._root.lstat())

    def _lock_file(self) -> int:
        folder = paths.make_private(paths.workspace_state(self._root.parent.resolve()))
        with open(os.open(folder / "hermes.lock", os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
            if not locks.take(file.fileno()):
                raise _already_locked(file.read(200) or "just starting")
            file.truncate()
            file.write(f"pid {os.getpid()}, session {self._session}")
            return os.dup(file.fileno())

    def _lock_folder(self) -> int:
        descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if not locks.take(descriptor):
                self.release()  # so that nobody is told that this process is the writer
                raise _already_locked(_holder(descriptor))
            return os.dup(descriptor)
        finally:
            os.close(descriptor)


def _holder(descriptor: int) -> str:
    """Describes the process that holds the lock. Linux lists it in /proc/locks."""
    entry = rf"FLOCK +ADVISORY +WRITE +([1-9]\d*) \w+:\w+:{os.fstat(descriptor).st_ino} "
    with suppress(OSError):
        if found := re.search(entry, Path("/proc/locks").read_text()):
            return f"pid {found[1]}, with another home folder"
    return "with another home folder"


def _already_locked(holder: str) -> UserError:
    return UserError(
        f"Another goaltui ({holder}) writes .pantheon/. "
        "This one records nothing there until that one exits."
    )


def _close(descriptor: int | None) -> None:
    if descriptor is not None:
        os.close(descriptor)
