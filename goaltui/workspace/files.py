"""Opening, naming and saving files that may be anything at all."""

import errno
import os
import re
import stat
from pathlib import Path
from typing import BinaryIO

from goaltui.util.atomic import write_atomically

_ESCAPED_BYTE = re.compile(rb"\\x([0-9a-f]{2})")
_CONTROL = re.compile(r"[\x00-\x1f]")


def open_regular(path: Path | str) -> BinaryIO:
    """Opens an ordinary file. A link is not followed, and a pipe is not waited for."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not an ordinary file", str(path))
    return open(descriptor, "rb")


def read_start(path: Path | str, size: int) -> bytes:
    """Up to `size` bytes; none if the file is absent, unreadable or not an ordinary file."""
    try:
        with open_regular(path) as file:
            return file.read(size)
    except OSError:
        return b""


def shown(path: Path | str) -> str:
    r"""The name on one line, with controls and bytes that are not UTF-8 written like `\xe9`."""
    name = os.fsencode(path).decode(errors="backslashreplace")
    return _CONTROL.sub(lambda control: f"\\x{ord(control[0]):02x}", name)


def shown_from(workspace: Path, path: Path) -> str:
    return shown(path.relative_to(workspace) if path.is_relative_to(workspace) else path)


def unshown(name: str) -> str:
    """The reverse of `shown`."""
    raw = _ESCAPED_BYTE.sub(lambda byte: bytes.fromhex(byte[1].decode()), os.fsencode(name))
    return os.fsdecode(raw)


def folders_of(path: str) -> list[str]:
    """The folders on the way to a relative path, outermost first: `a/`, `a/b/`."""
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def save(path: Path, data: bytes) -> None:
    """Writes atomically, unless replacing the file is impossible or would split its hard links."""
    if path.exists() and (path.stat().st_nlink > 1 or not os.access(path.parent, os.W_OK)):
        _overwrite(path, data)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_atomically(path, data)
    except OSError as error:
        if error.errno != errno.EBUSY:  # a file that is mounted into a container
            raise OSError(error.errno, error.strerror, str(path)) from None  # not the draft's name
        _overwrite(path, data)


def _overwrite(path: Path, data: bytes) -> None:
    size = path.stat().st_size
    try:
        # Growing comes first, so that a full disk is met while the old content is whole.
        with path.open("ab") as file:
            file.write(data[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(data[:size])
        file.truncate(len(data))
        os.fsync(file.fileno())
