"""Opens, names and saves files, including links, pipes and files with unusual names."""

import errno
import os
import re
import stat
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from goaltui.util.atomic import write_atomically
from goaltui.workspace.hard_links import is_installed

_CONTROL = re.compile(r"[\x00-\x1f]")


def open_regular(path: Path | str) -> BinaryIO:
    """Opens an ordinary file. A link is not followed, and a pipe is not waited for."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not an ordinary file", str(path))
    return open(descriptor, "rb")


def read_start(path: Path | str, size: int) -> bytes:
    """Reads up to `size` bytes. Returns none if there is no ordinary file that can be read."""
    try:
        with open_regular(path) as file:
            return file.read(size)
    except OSError:
        return b""


def shown(path: Path | str) -> str:
    r"""Returns the name on one line. Controls and bytes that are not UTF-8 look like `\xe9`."""
    if (name := str(path)).isprintable():
        return name
    name = os.fsencode(path).decode(errors="backslashreplace")
    return _CONTROL.sub(lambda control: f"\\x{ord(control[0]):02x}", name)


def shown_from(workspace: Path, path: Path) -> str:
    return shown(path.relative_to(workspace) if path.is_relative_to(workspace) else path)


def composed(name: str) -> str:
    """Joins each accent to its letter. macOS often stores the two as separate characters."""
    return unicodedata.normalize("NFC", name)


def as_on_disk(path: Path) -> Path:
    """Returns the path with each part spelled as the entry on disk that looks the same."""
    if os.path.lexists(path):
        return path
    found = Path()
    for part in path.parts:
        if re.search(r"[^!-~]|\\", part) and not os.path.lexists(found / part):
            with suppress(OSError):
                spellings = {_look(shown(name)): name for name in os.listdir(found)}
                part = spellings.get(_look(part), part)
        found /= part
    return found


def _look(name: str) -> str:
    """macOS puts a narrow space in the name of every screenshot, which no one types."""
    return composed(name).replace("\N{NARROW NO-BREAK SPACE}", " ")


def folders_of(path: str) -> list[str]:
    """Returns the folders above a relative path, outermost first: `a/`, `a/b/`."""
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def make_folders(folder: Path, workspace: Path) -> None:
    """Creates the folder and any missing parent, but never the workspace itself."""
    if folder.is_dir():
        return
    if workspace.is_relative_to(folder):
        raise FileNotFoundError(errno.ENOENT, "The workspace was moved or deleted", str(workspace))
    make_folders(folder.parent, workspace)
    folder.mkdir(exist_ok=True)


def save(path: Path, data: bytes, last_check: Callable[[], None]) -> None:
    """Writes atomically, unless replacing the file is impossible or would split its hard links.

    An installed file's links are split, since they lead to the package manager's cache.
    """
    is_linked = path.exists() and path.stat().st_nlink > 1 and not is_installed(path)
    if not path.exists() or (not is_linked and os.access(path.parent, os.W_OK)):
        try:
            write_atomically(path, data, last_check=last_check)
            return
        except OSError as error:
            if error.errno != errno.EBUSY:  # a file that is mounted into a container
                raise OSError(error.errno, error.strerror, str(path)) from None
    last_check()
    _overwrite(path, data)


def _overwrite(path: Path, data: bytes) -> None:
    size = path.stat().st_size
    try:
        # The file grows first, so that a full disk fails while the old content is still whole.
        with path.open("ab") as file:
            file.write(data[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(data[:size])
        file.truncate(len(data))
        os.fsync(file.fileno())
