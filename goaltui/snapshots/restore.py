"""Puts files back as a snapshot has them. It never touches content that no snapshot holds."""

import os
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from goaltui.goal.state import FileChange
from goaltui.snapshots import comparing, left_out
from goaltui.snapshots.backups import LARGEST_BACKUP, Backup, Backups
from goaltui.snapshots.contents import PLACEHOLDER, content_of
from goaltui.snapshots.errors import as_snapshot_error, raise_if_full
from goaltui.snapshots.object_store import EXECUTABLE, LINK, Blob, Difference, ObjectStore, blob_id
from goaltui.snapshots.records import Snapshot
from goaltui.util.atomic import write_atomically
from goaltui.workspace.files import folders_of, make_folders, shown
from goaltui.workspace.git import GitError


class Restorer:
    """Works on all that two snapshots hold: their trees, and their backups if both have one."""

    def __init__(self, workspace: Path, store: ObjectStore, backups: Backups) -> None:
        self._workspace = workspace
        self._store = store
        self._backups = backups

    def changes(self, present: Snapshot, target: Snapshot) -> tuple[FileChange, ...]:
        """Returns what restoring the target would change."""
        with as_snapshot_error():
            old, new = self._backups_of(present, target)
            files = (
                FileChange(shown(each.path), comparing.status_of(each))
                for each in self._differences(present, target, old, new)
            )
            parts = old.git.differences(self._workspace, new.git)
            return (*files, *(FileChange(part, "added") for part in parts))

    def unsaved_changes(self, before: Snapshot, after: Snapshot) -> tuple[FileChange, ...]:
        """Returns the changes that cannot be restored: to generated files, and very large ones."""
        saved = {each.path for each in self.changes(before, after)}
        with as_snapshot_error():
            changes = comparing.left_out_changes(self._store, before, after)
        return tuple(each for each in changes if each.path not in saved)

    def too_large(self, snapshot: Snapshot) -> set[str]:
        return set(map(os.fsdecode, (self._backups.load(snapshot.backup) or Backup()).too_large))

    def holds(self, snapshot: Snapshot, path: str, data: bytes) -> bool:
        """Returns whether the snapshot has the file with this very content."""
        with as_snapshot_error():
            stored = comparing.StoredTree(self._store, self._store.reader(), snapshot.tree)
            if stored.read_bytes(shown(path)) == data:
                return True
            blob = (self._backups.load(snapshot.backup) or Backup()).files.get(os.fsencode(path))
            return blob is not None and blob.id == blob_id(data)

    def restore(
        self,
        present: Snapshot,
        target: Snapshot,
        only: Collection[str] | None = None,
        omitted: Collection[str] = (),
    ) -> tuple[str, ...]:
        """Returns the paths left alone. `omitted` adds to what the target is known to lack."""
        with as_snapshot_error():
            old, new = self._backups_of(present, target)
            differences = self._differences(present, target, old, new)
            wanted = [each for each in differences if only is None or shown(each.path) in only]
            lacking = left_out.paths_in(
                self._store.files(target.left_out) if target.left_out else {}
            )
            left_alone = self._restore_files(wanted, lacking.union(omitted), set(new.private))
            for part in old.git.differences(self._workspace, new.git):
                try:
                    if only is None or part in only:
                        pack = self._backups.read(new.pack) or b""
                        old.git.restore(self._workspace, new.git, part, pack)
                except GitError as error:
                    raise_if_full(error)
                    left_alone.append(part)
        return tuple(map(shown, sorted(left_alone)))

    def _backups_of(self, *snapshots: Snapshot) -> tuple[Backup, Backup]:
        old, new = (self._backups.load(each.backup) for each in snapshots)
        return (old, new) if old and new else (Backup(), Backup())

    def _differences(
        self, present: Snapshot, target: Snapshot, old: Backup, new: Backup
    ) -> list[Difference]:
        found = {each.path: each for each in self._store.differences(present.tree, target.tree)}
        for key in old.files.keys() | new.files.keys():  # a file can move between tree and backup
            path = os.fsdecode(key)
            each = found.get(path) or Difference(path, None, None)
            found[path] = Difference(
                path, old.files.get(key, each.old), new.files.get(key, each.new)
            )
        return [each for _, each in sorted(found.items()) if each.old != each.new]

    def _restore_files(
        self, differences: list[Difference], omitted: set[str], private: set[bytes]
    ) -> list[str]:
        workspace, blobs, left_alone = self._workspace, self._store.reader(), []

        def read(blob: str) -> bytes | None:
            return blobs.find(blob) if (data := self._backups.read(blob)) is None else data

        # Removals come first, because a file may take the place of a folder.
        for each in sorted(differences, key=lambda difference: difference.new is not None):
            mode = 0o600 if os.fsencode(each.path) in private else 0o666
            try:
                done = _is_untouched(workspace, each) and (
                    _put(workspace, workspace / each.path, each.new, read, mode)
                    if each.new
                    else _remove(workspace, each.path, omitted)
                )
            except OSError as error:
                raise_if_full(error)  # so that the same step can be tried again
                done = False
            if not done:
                left_alone.append(each.path)
        return left_alone


def _is_untouched(workspace: Path, difference: Difference) -> bool:
    """Returns whether the disk matches the present snapshot, so that the change can be undone."""
    if any((workspace / folder).is_symlink() for folder in folders_of(difference.path)):
        return False
    path = workspace / difference.path
    if difference.old is None:
        return not path.is_symlink() and (path.is_dir() or not path.exists())
    content = content_of(path, LARGEST_BACKUP)
    return content is not None and blob_id(content[1]) == difference.old.id


def _remove(workspace: Path, path: str, omitted: Collection[str]) -> bool:
    folders = folders_of(path)
    if path in omitted or any(folder[:-1] in omitted for folder in folders):
        return False
    (workspace / path).unlink()
    with suppress(OSError):  # stops at the first folder that is not empty
        for folder in reversed(folders):
            if folder in omitted:
                break
            (workspace / folder).rmdir()
    return True


def _put(
    workspace: Path, path: Path, blob: Blob, read: Callable[[str], bytes | None], new_mode: int
) -> bool:
    data = read(blob.id)
    if data is None or data == PLACEHOLDER:
        return False
    if path.is_dir() and not path.is_symlink():
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)  # fails if a file is in the way
    make_folders(path.parent, workspace)
    if blob.mode == LINK or path.is_symlink():
        path.unlink(missing_ok=True)
    if blob.mode == LINK:
        path.symlink_to(os.fsdecode(data))
        return True
    # A hard link's other name may lie outside the snapshots, so the file is replaced.
    write_atomically(path, data, new_mode)
    mode = stat.S_IMODE(path.stat().st_mode)
    if bool(mode & stat.S_IXUSR) != (blob.mode == EXECUTABLE):
        path.chmod(mode | (mode & 0o444) >> 2 if blob.mode == EXECUTABLE else mode & ~0o111)
    return True
