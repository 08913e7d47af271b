"""The workspace's files at a goal's start and after each turn, kept outside the workspace.

Every method blocks, and is safe to call from several threads and processes at once.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from goaltui.goal.state import FileChange
from goaltui.util.atomic import write_atomically
from goaltui.util.encoding import is_binary
from goaltui.util.errors import UserError
from goaltui.util.paths import make_private, workspace_state
from goaltui.util.text import decode
from goaltui.workspace.changes import Comparison
from goaltui.workspace.files import shown
from goaltui.workspace.git import GitError
from goaltui.workspace.ignore import RuleFile, Rules
from goaltui.workspace.snapshots.capture import Capture, Index
from goaltui.workspace.snapshots.object_store import BlobReader, Difference, ObjectStore
from goaltui.workspace.snapshots.patches import split_patch
from goaltui.workspace.snapshots.restore import restore_files
from goaltui.workspace.snapshots.scan import Baseline, TooLargeError, scan

BASELINE = "0"
KEPT_GOALS = 10  # the latest; older ones go when there are twice as many, since pruning is slow
LOCK_SECONDS = 600

T = TypeVar("T")


class SnapshotError(UserError):
    """Says why a snapshot cannot be taken, read or restored."""


@dataclass(frozen=True, slots=True)
class _Taken:
    tree: str
    rules: tuple[RuleFile, ...]


@dataclass(frozen=True, slots=True)
class _Record:
    """One goal's snapshots, oldest first, and what was on disk but left out of each tree."""

    labels: dict[str, _Taken] = field(default_factory=dict)
    omitted: dict[str, set[bytes]] = field(default_factory=dict)

    def omitted_from(self, tree: str) -> frozenset[str]:
        return frozenset(map(os.fsdecode, self.omitted.get(tree, ())))


class Snapshots:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._folder = workspace_state(workspace) / "snapshots"
        self._records = self._folder / "goals"
        self._store = ObjectStore(self._folder / "git")
        self._last_baseline: tuple[object, Baseline] | None = None  # slow to rebuild in a big tree

    def take(self, goal: str, label: str) -> str:
        """Returns the id of the tree, which depends only on the files."""
        with self._locked():
            self._store.create()
            file = self._record_file(goal)
            record = _load(file, _Record)
            baseline = None if label == BASELINE else self._baseline(record)
            found = scan(self._workspace, baseline)
            capture = Capture(self._workspace, found, baseline.files if baseline else ())
            tree = self._write_tree(file.name, capture)
            record.labels.pop(label, None)
            record.labels[label] = _Taken(tree, tuple(found.rules.files))
            record.omitted.setdefault(tree, set()).update(map(os.fsencode, capture.omitted))
            _save(file, record)
            self._prune(sparing=file)
            return tree

    def find(self, goal: str, label: str) -> str | None:
        with _explained():
            taken = _load(self._record_file(goal), _Record).labels.get(label)
        return taken.tree if taken else None

    def changes(self, before: str, after: str) -> tuple[FileChange, ...]:
        if before == after:
            return ()
        with _explained():
            counts = self._store.line_counts(before, after)
            return tuple(
                FileChange(shown(each.path), _status(each), *counts.get(each.path, (0, 0)))
                for each in self._store.differences(before, after)
            )

    def diffs(self, before: str, after: str, limit: int) -> dict[str, str]:
        """Each changed path's unified diff, cut to about `limit` characters."""
        with _explained():
            paths = self._changed(before, after)
            with self._store.patch(before, after) as patch:
                pieces = list(split_patch(patch, limit))
        return dict(zip(paths, pieces, strict=True))

    def compare(self, goal: str, before: str, after: str) -> Comparison:
        with _explained():
            blobs = self._store.reader()
            old, new = (_StoredTree(self._store, blobs, tree) for tree in (before, after))
            hidden = self._hidden(_load(self._record_file(goal), _Record), before, after)
            return Comparison(old, new, self._changed(before, after), hidden)

    def restore(self, present: str, target: str) -> tuple[str, ...]:
        """Takes the files from `present`, just taken, to `target`. Returns those left alone."""
        with self._locked():
            records = (_load(file, _Record) for file in self._records.iterdir())
            holding = [record for record in records if target in record.omitted]
            if not holding:
                raise SnapshotError("that snapshot is no longer kept")
            omitted = {path for record in holding for path in record.omitted_from(target)}
            differences = self._store.differences(present, target)
            left_alone = restore_files(self._workspace, differences, omitted, self._store.reader())
        return tuple(map(shown, left_alone))

    def _baseline(self, record: _Record) -> Baseline | None:
        if (taken := record.labels.get(BASELINE)) is None:
            return None
        omitted = record.omitted_from(taken.tree)
        if self._last_baseline is None or self._last_baseline[0] != (taken, omitted):
            baseline = Baseline.of(self._store.files(taken.tree), omitted, Rules(taken.rules))
            self._last_baseline = (taken, omitted), baseline
        return self._last_baseline[1]

    def _write_tree(self, owner: str, capture: Capture) -> str:
        file = self._folder / "index"
        last = _load(file, Index)
        try:
            tree = self._store.write_tree(owner, last.tree, capture.updates(last))
        except GitError:
            if last.tree is None:
                raise
            # The store may have lost the last tree; the files themselves can make a new one.
            tree = self._store.write_tree(owner, None, capture.updates(Index()))
        _save(file, Index(tree, capture.files))
        return tree

    def _changed(self, before: str, after: str) -> tuple[str, ...]:
        return tuple(shown(each.path) for each in self._store.differences(before, after))

    def _hidden(self, record: _Record, before: str, after: str) -> tuple[str, ...]:
        # Rules can change while the tree does not: compare the first of one with the last.
        history = record.labels.values()
        old = next((taken.rules for taken in history if taken.tree == before), None)
        new = next((taken.rules for taken in reversed(history) if taken.tree == after), None)
        if old is None or new is None or old == new:
            return ()
        then, now = Rules(old), Rules(new)
        paths = self._store.files(after)
        return tuple(shown(path) for path in paths if now.ignores(path) and not then.ignores(path))

    def _prune(self, sparing: Path) -> None:
        files = list(self._records.iterdir())
        if len(files) <= 2 * KEPT_GOALS:
            return
        files.sort(key=lambda file: (file == sparing, file.stat().st_mtime_ns), reverse=True)
        for file in files[KEPT_GOALS:]:
            file.unlink()
        self._store.release_all_but({file.name for file in files[:KEPT_GOALS]})

    def _record_file(self, goal: str) -> Path:
        return self._records / hashlib.sha256(goal.encode(errors="replace")).hexdigest()[:24]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock  # slow to import, and not needed before the first goal

        with _explained():
            make_private(self._records)
            with FileLock(self._folder / "lock", timeout=LOCK_SECONDS):
                yield


class _StoredTree:
    def __init__(self, store: ObjectStore, blobs: BlobReader, tree: str) -> None:
        self._store = store
        self._blobs = blobs
        self._tree = tree

    @cached_property
    def _files(self) -> dict[str, str]:
        with _explained():
            return {shown(path): blob for path, blob in self._store.files(self._tree).items()}

    def paths(self) -> Sequence[str]:
        return tuple(self._files)

    def read(self, path: str) -> str | None:
        if path not in self._files:
            return None
        with _explained():
            data = self._blobs.read(self._files[path])
        return None if is_binary(data) else decode(data)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (GitError, TooLargeError, OSError) as error:
        raise SnapshotError(str(error)) from error


def _status(difference: Difference) -> Literal["added", "modified", "deleted"]:
    if difference.old is None:
        return "added"
    return "modified" if difference.new else "deleted"


def _load(file: Path, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(file.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError):
        return kind()


def _save(file: Path, value: object) -> None:
    write_atomically(file, msgspec.msgpack.encode(value), 0o600)
