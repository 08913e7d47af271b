"""Reads a file in the form that a snapshot stores."""

import errno
import os
import stat
from pathlib import Path

from goaltui.snapshots.object_store import EXECUTABLE, LINK, PLAIN

LARGEST_FILE = 10 * 2**20
# Stored for a file that still exists but can no longer be stored, so that it does not look deleted.
PLACEHOLDER = b"\0This file was too large for a snapshot, or could not be read.\n"


def content_of(path: Path | str, largest: int = LARGEST_FILE) -> tuple[str, bytes] | None:
    """Returns the mode and the bytes, or None if a snapshot cannot hold the file."""
    try:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
        except OSError as error:
            return (LINK, os.fsencode(os.readlink(path))) if error.errno == errno.ELOOP else None
        try:  # without a file object, which would double the cost of a small file
            status = os.fstat(descriptor)
            if status.st_size > largest or not stat.S_ISREG(status.st_mode):
                return None
            data = b""
            while len(data) < status.st_size and (more := os.read(descriptor, status.st_size)):
                data += more
            return EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN, data
        finally:
            os.close(descriptor)
    except OSError:
        return None
