"""Brings the content of the user's git commits into a snapshot."""

import os
import tempfile
from collections.abc import Container, Iterable, Iterator
from functools import partial
from pathlib import Path

from goaltui.snapshots.contents import LARGEST_FILE, PLACEHOLDER
from goaltui.snapshots.object_store import (
    ID_ONLY,
    PLAIN,
    Blob,
    BlobReader,
    Difference,
    ObjectStore,
    TreeEdit,
    Update,
    parse_files,
)
from goaltui.snapshots.records import Snapshot
from goaltui.util.records import replace
from goaltui.workspace import generated, git
from goaltui.workspace.files import folders_of
from goaltui.workspace.ignore import RuleFile

_LFS_POINTER = b"version https://git-lfs"


class Importer:
    """Makes changed versions of one snapshot."""

    def __init__(self, workspace: Path, store: ObjectStore, owner: str, snapshot: Snapshot) -> None:
        self._workspace = workspace
        self._store = store
        self._owner = owner
        self._snapshot = snapshot
        self._files = store.files(snapshot.tree)
        self._stored = store.reader()
        self._committed = BlobReader(partial(git.start_in_repository, workspace))
        self._private = generated.Private(workspace)

    def as_in(self, commit: str, without: Container[str] = ()) -> Snapshot:
        """Returns the snapshot with the commit's files in place of its own."""
        listed = parse_files(git.ask(self._workspace, "ls-tree", "-r", "-z", commit))
        committed = {path: blob for path, blob in listed.items() if path not in without}
        submodules = {f"{path}/" for path, blob in committed.items() if blob.mode == ID_ONLY}
        absent = self._files.keys() - committed.keys()
        updates = [Update(path) for path in absent if submodules.isdisjoint(folders_of(path))]
        not_stored = self._left_out() if self._snapshot.essentials_only else ()
        for path, blob in committed.items():
            if blob == self._files.get(path) or path in not_stored or not self._takes(path, blob):
                continue
            data, present = self._committed.read(blob.id), self._read(path)
            if len(data) > LARGEST_FILE:
                updates += [] if present is None else [Update(path, PLAIN, PLACEHOLDER)]
            elif not data.startswith(_LFS_POINTER):
                updates.append(Update(path, blob.mode, _with_line_endings_of(present, data)))
        return self._updated(updates)

    def merged_with(self, differences: Iterable[Difference]) -> Snapshot:
        """Applies differences between commits, in order. One that conflicts is skipped."""
        updates: dict[str, Update] = {}
        for each in differences:
            if not all(self._takes(each.path, blob) for blob in (each.old, each.new) if blob):
                continue
            ours = updates[each.path].data if each.path in updates else self._read(each.path)
            base, theirs = (
                _with_line_endings_of(ours, self._committed.read(blob.id)) if blob else None
                for blob in (each.old, each.new)
            )
            data = theirs if ours == base else _merge(ours, base, theirs)
            if (ours == base or data) and len(data or b"") <= LARGEST_FILE:
                updates[each.path] = Update(each.path, each.new.mode if each.new else PLAIN, data)
        return self._updated(sorted(updates.values(), key=lambda update: update.data is not None))

    def _takes(self, path: str, blob: Blob) -> bool:
        folders = ["", *folders_of(path)]
        steps = zip(folders, path.split("/"), strict=True)
        return blob.mode != ID_ONLY and not any(self._private.holds(*step) for step in steps)

    def _read(self, path: str) -> bytes | None:
        return self._stored.read(self._files[path].id) if path in self._files else None

    def _left_out(self) -> set[str]:
        return set(self._store.paths(self._snapshot.left_out) if self._snapshot.left_out else ())

    def _updated(self, updates: list[Update]) -> Snapshot:
        (tree,) = self._store.write_trees(self._owner, TreeEdit(self._snapshot.tree, updates))
        return replace(self._snapshot, tree=tree, rules=tuple(self._rules_after(updates)))

    def _rules_after(self, updates: list[Update]) -> Iterator[RuleFile]:
        changed = {
            os.fsencode(update.path.removesuffix(".gitignore")): update
            for update in updates
            if os.path.basename(update.path) == ".gitignore"
        }
        old = [RuleFile(self._read(each.path) or b"", folder) for folder, each in changed.items()]
        yield from (file for file in self._snapshot.rules if file not in old)
        yield from (RuleFile(each.data, folder) for folder, each in changed.items() if each.data)


def _with_line_endings_of(present: bytes | None, committed: bytes) -> bytes:
    """Converts to CRLF if git seems to have done so when it checked the file out."""
    is_converted = present and 0 < present.count(b"\r\n") == present.count(b"\n")
    is_plain_text = b"\r" not in committed and b"\0" not in committed
    return committed.replace(b"\n", b"\r\n") if is_converted and is_plain_text else committed


def _merge(ours: bytes | None, base: bytes | None, theirs: bytes | None) -> bytes | None:
    """Merges three versions of a file. Returns None if they conflict."""
    if ours is None or base is None or theirs is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, data in {"ours": ours, "base": base, "theirs": theirs}.items():
            Path(folder, name).write_bytes(data)
        with git.start(Path(folder), "merge-file", "-p", "ours", "base", "theirs") as process:
            merged, _ = process.communicate()
    return None if process.returncode else merged
