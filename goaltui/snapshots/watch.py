"""Asks Linux which folders have changed, so that a scan of a large workspace can skip the rest.

inotify misses a write through a hard link in another folder, and a change that another machine
makes to a shared disk. So a scan that relies on it must never be the last one before ✓.
"""

import ctypes
import fcntl
import os
import struct
import termios
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LIMIT_FILE = Path("/proc/sys/fs/inotify/max_user_watches")
_SHARE_OF_LIMIT = 0.25  # the user's editor and development server need watches too

# From <sys/inotify.h>.
_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO = 0x2, 0x4, 0x8, 0x40, 0x80
_CREATE, _DELETE, _QUEUE_OVERFLOW, _IGNORED, _IS_FOLDER = 0x100, 0x200, 0x4000, 0x8000, 0x40000000
_MOVES = _MOVED_FROM | _MOVED_TO
_CHANGES = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVES | _CREATE | _DELETE
_EVENT = struct.Struct("iIII")  # the watch, what happened, a cookie, and the length of a name


class FolderWatch:
    """Where there is no inotify, or no room for more watches, every folder counts as changed."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._root: tuple[int, int] | None = None
        self._inotify: _Inotify | None = None
        self._is_available = True
        self._folders: dict[int, str] = {}
        self._unchanged: set[str] = set()
        self._scanned: set[str] = set()

    def begin_scan(self, *, quick: bool) -> None:
        """Reads what has happened. Unless the scan is `quick`, every folder counts as changed."""
        status = self._workspace.stat()
        if not quick or self._root != (status.st_dev, status.st_ino):
            self._root = status.st_dev, status.st_ino
            self._unchanged.clear()
        self._scanned.clear()
        for watch, happened in self._inotify.events() if self._inotify else ():
            if happened & _QUEUE_OVERFLOW or (happened & _MOVES and happened & _IS_FOLDER):
                self._unchanged.clear()  # a watch follows its folder, so any path may be wrong now
            self._unchanged.discard(self._folders.get(watch, ""))
            if happened & _IGNORED:
                self._folders.pop(watch, None)

    def is_unchanged(self, folder: str) -> bool:
        """Returns whether the folder's entries are as the last finished scan found them."""
        return folder in self._unchanged

    def add(self, folder: str) -> None:
        """Starts watching the folder. Call it just before listing the folder."""
        if self._inotify is None and self._is_available:
            try:
                self._inotify = _Inotify()
            except OSError:
                self._is_available = False
        if self._inotify and len(self._folders) < self._inotify.most_watches:
            with suppress(OSError):
                self._folders[self._inotify.add(f"{self._workspace}/{folder}")] = folder
                self._scanned.add(folder)

    def finish_scan(self) -> None:
        """Call it once the scan's listings are saved."""
        self._unchanged |= self._scanned


class _Inotify:
    def __init__(self) -> None:
        self.most_watches = int(_LIMIT_FILE.read_text()) * _SHARE_OF_LIMIT  # fails on macOS
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = _checked(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        weakref.finalize(self, os.close, self._descriptor)

    def add(self, path: str) -> int:
        return _checked(self._libc.inotify_add_watch(self._descriptor, os.fsencode(path), _CHANGES))

    def events(self) -> Iterator[tuple[int, int]]:
        """Yields the watch and the flags of each event that is waiting."""
        (waiting,) = struct.unpack("i", fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4)))
        data = os.read(self._descriptor, waiting) if waiting else b""
        position = 0
        while position < len(data):
            watch, happened, _, name_length = _EVENT.unpack_from(data, position)
            yield watch, happened
            position += _EVENT.size + name_length


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "inotify failed")
    return result
