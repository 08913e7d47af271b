"""The errors that snapshots raise."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from goaltui.util.errors import UserError
from goaltui.workspace.git import GitError

# As the system, Python and git put it. At a limit on the size of files, git ends by signal 25.
_FULL = re.compile(
    "No space left|No usable temp|Out of disk|quota exceeded|File too large|code -25"
)


class SnapshotError(UserError):
    """Says why a snapshot cannot be taken, read or restored."""


def raise_if_full(error: Exception) -> None:
    """A full disk is no `SnapshotError`, since callers go on without snapshots after those."""
    if _FULL.search(str(error)):
        problem = "The disk is too full to save or restore your files."
        raise UserError(f"{problem} Make room, then try again.") from None


@contextmanager
def as_snapshot_error() -> Iterator[None]:
    try:
        yield
    except (GitError, OSError) as error:
        raise_if_full(error)
        raise SnapshotError(str(error)) from error
