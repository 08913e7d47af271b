"""Replaces a file so that a crash leaves the old content or the new, never a mixture."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def write_atomically(
    path: Path, data: bytes, new_mode: int = 0o666, last_check: Callable[[], None] | None = None
) -> None:
    """Replaces the file, keeping its mode, owner and attributes. A new one gets `new_mode`.

    A symbolic link at `path` is itself replaced: resolve it first to write through it.
    `last_check` runs just before the file is replaced, and can raise to prevent that.
    """
    draft = path.with_name(f".goaltui-{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, new_mode), "wb") as file:
            with suppress(FileNotFoundError):
                old = path.stat()
                with suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                _copy_attributes(path, file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if last_check:
            last_check()
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _copy_attributes(source: Path, file: int) -> None:
    """Copies the extended attributes, which hold access lists too. Python can on Linux only."""
    with suppress(OSError, AttributeError):
        for name in os.listxattr(source):
            with suppress(OSError):
                os.setxattr(file, name, os.getxattr(source, name))
