"""The errors that snapshots raise."""

from collections.abc import Iterator
from contextlib import contextmanager

from goaltui.util.errors import UserError
from goaltui.workspace.git import GitError


class SnapshotError(UserError):
    """Says why a snapshot cannot be taken, read or restored."""


@contextmanager
def as_snapshot_error() -> Iterator[None]:
    try:
        yield
    except (GitError, OSError) as error:
        raise SnapshotError(str(error)) from error
