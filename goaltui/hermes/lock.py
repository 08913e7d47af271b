"""One writer to a workspace's `.pantheon/` at a time. The kernel frees a dead process's locks."""

import fcntl
import os
import re
from contextlib import suppress
from pathlib import Path

from goaltui.util import paths
from goaltui.util.errors import UserError


class WriteLock:
    """A file in the state folder names the writer, and holds also while there is no folder.

    A lock on the folder itself keeps out those who have another state folder.
    """

    def __init__(self, root: Path, session: str) -> None:
        self._root = root
        self._session = session
        self._file: int | None = None
        self._folder: int | None = None

    def acquire(self) -> None:
        """Call it before each write, since the folder may have been replaced."""
        try:
            if self._file is None:
                self._file = self._lock_file()
        except OSError as error:
            raise UserError(f"Hermes cannot take its write lock: {error}.") from None
        # A folder that is missing or unusable is the write's to report, and NFS can't lock one.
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
            if not _locks(file.fileno()):
                raise _taken(file.read(200) or "just starting")
            file.truncate()
            file.write(f"pid {os.getpid()}, session {self._session}")
            return os.dup(file.fileno())

    def _lock_folder(self) -> int:
        descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if not _locks(descriptor):
                self.release()  # so that nobody is told that this process is the writer
                raise _taken(_holder(descriptor))
            return os.dup(descriptor)
        finally:
            os.close(descriptor)


def _locks(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _holder(descriptor: int) -> str:
    """Linux lists who holds each lock."""
    entry = rf"FLOCK +ADVISORY +WRITE +([1-9]\d*) \w+:\w+:{os.fstat(descriptor).st_ino} "
    with suppress(OSError):
        if found := re.search(entry, Path("/proc/locks").read_text()):
            return f"pid {found[1]}, with another home folder"
    return "with another home folder"


def _taken(holder: str) -> UserError:
    return UserError(
        f"Another goaltui ({holder}) writes .pantheon/. "
        "This one records nothing there until that one exits."
    )


def _close(descriptor: int | None) -> None:
    if descriptor is not None:
        os.close(descriptor)
