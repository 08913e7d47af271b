"""Works out the differences between two snapshots."""

import posixpath
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from goaltui.goal.state import FileChange
from goaltui.snapshots import left_out
from goaltui.snapshots.errors import as_snapshot_error
from goaltui.snapshots.object_store import (
    Blob,
    BlobReader,
    Difference,
    ObjectStore,
    blob_id,
    checked_tree,
)
from goaltui.snapshots.records import Snapshot
from goaltui.util.encoding import is_binary
from goaltui.util.text import decode
from goaltui.workspace.files import shown
from goaltui.workspace.ignore import Rules


class StoredTree:
    """A `Tree` whose files are in the object store."""

    def __init__(self, store: ObjectStore, blobs: BlobReader, tree: str) -> None:
        self._store = store
        self._blobs = blobs
        self._tree = tree

    def paths(self) -> Sequence[str]:
        return self._paths

    def read(self, path: str) -> str | None:
        data = self.read_bytes(path)
        return None if data is None else text_of(data)

    def identity(self, path: str) -> str:
        return blob_id(self.read_bytes(path) or b"")

    def read_bytes(self, path: str) -> bytes | None:
        path = posixpath.normpath(path)
        if path.partition("/")[0] in ("", ".", "..") or shown(path) != path:
            return None
        with as_snapshot_error():
            if "\\" not in path:
                return self._blobs.find(f"{checked_tree(self._tree)}:{path}")
            blob = self._escaped_files.get(path)
            return self._blobs.read(blob.id) if blob else None

    @cached_property
    def _paths(self) -> tuple[str, ...]:
        with as_snapshot_error():
            paths = self._store.paths(self._tree)
        return tuple(paths if "".join(paths).isprintable() else map(shown, paths))

    @cached_property
    def _escaped_files(self) -> dict[str, Blob]:
        """The files by their shown names, for a name that git would not recognise."""
        return {shown(path): blob for path, blob in self._store.files(self._tree).items()}


def text_of(data: bytes) -> str | None:
    return None if is_binary(data) else decode(data)


def changed_paths(store: ObjectStore, before: str, after: str) -> tuple[str, ...]:
    return tuple(shown(each.path) for each in store.differences(before, after))


def stored_changes(store: ObjectStore, before: str, after: str) -> tuple[FileChange, ...]:
    if before == after:
        return ()
    counts = store.line_counts(before, after)
    return tuple(
        FileChange(shown(each.path), status_of(each), *counts.get(each.path, (0, 0)))
        for each in store.differences(before, after)
    )


def left_out_changes(
    store: ObjectStore, before: Snapshot | None, after: Snapshot | None
) -> tuple[FileChange, ...]:
    if not (before and before.left_out and after and after.left_out):
        return ()
    if before.left_out == after.left_out:
        return ()
    differences = store.differences(before.left_out, after.left_out)
    # A file that became stored, or stopped being stored, is among the ordinary changes.
    stored = {each.path for each in store.differences(before.tree, after.tree)}
    changes = (each for each in left_out.real_changes(differences) if each.path not in stored)
    return tuple(FileChange(shown(each.path), status_of(each)) for each in changes)


def newly_ignored(
    store: ObjectStore, before: Snapshot | None, after: Snapshot | None
) -> tuple[str, ...]:
    if before is None or after is None or before.rules == after.rules:
        return ()
    then, now = Rules(before.rules), Rules(after.rules)
    paths = store.paths(after.tree)
    return tuple(shown(path) for path in paths if now.ignores(path) and not then.ignores(path))


def status_of(difference: Difference) -> Literal["added", "modified", "deleted"]:
    if difference.old is None:
        return "added"
    return "modified" if difference.new else "deleted"
