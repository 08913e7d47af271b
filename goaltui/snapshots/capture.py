"""Takes one snapshot, reading only the files that changed since the last one."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from goaltui.snapshots import records
from goaltui.snapshots.contents import PLACEHOLDER, content_of
from goaltui.snapshots.left_out import NOT_EXAMINED, fingerprints
from goaltui.snapshots.object_store import ID_ONLY, PLAIN, ObjectStore, TreeEdit, Update
from goaltui.snapshots.records import Snapshot
from goaltui.snapshots.scan import Listing, Scan, Scanner, TooLargeError
from goaltui.snapshots.selection import Baseline
from goaltui.snapshots.watch import FolderWatch
from goaltui.workspace import git
from goaltui.workspace.files import shown
from goaltui.workspace.ignore import Rules


@dataclass(frozen=True, slots=True)
class _Index:
    """The last scan of any goal, and its trees. It only saves time, so it can be lost."""

    latest: Snapshot | None = None
    baseline: Snapshot | None = None  # the baseline that the listings belong to
    newly_tracked: frozenset[bytes] = frozenset()
    listings: dict[bytes, Listing] = field(default_factory=dict)
    unlisted: dict[bytes, bytes] = field(default_factory=dict)


class Capturer:
    def __init__(self, workspace: Path, store: ObjectStore, index_file: Path) -> None:
        self._workspace = workspace
        self._store = store
        self._index_file = index_file
        self._watch = FolderWatch(workspace)
        # Both of these are slow to work out again in a large workspace.
        self._baseline: tuple[Snapshot, Baseline] | None = None
        self._tracked: tuple[object, frozenset[str]] | None = None

    def capture(
        self, owner: str, first: Snapshot | None, *, quick: bool
    ) -> tuple[Snapshot, list[str]]:
        """Returns a snapshot, and the paths that it does not store. With no `first`, a baseline."""
        self._store.create()
        self._watch.begin_scan(quick=quick)
        last = records.load(self._index_file, _Index)
        try:
            return self._capture(owner, first, last)
        except git.GitError:
            if last.latest is None:
                raise
            # The store may have lost the last trees. The files themselves can make new ones.
            return self._capture(owner, first, _Index())

    def _capture(
        self, owner: str, first: Snapshot | None, last: _Index
    ) -> tuple[Snapshot, list[str]]:
        baseline = self._load_baseline(first) if first else None
        tracked = self._newly_tracked(first, baseline)
        tracked_keys = frozenset(map(os.fsencode, tracked)) if first else frozenset()
        if first and first == last.baseline and last.latest:
            essentials_only = last.latest.essentials_only
            changed = tracked_keys ^ last.newly_tracked
            _classify_again(last, {path[: path.rfind(b"/") + 1] for path in changed})
        else:
            essentials_only = bool(first and first.essentials_only)
            _classify_again(last, last.listings)

        def scan() -> Scan:
            return Scanner(
                self._workspace,
                last.listings,
                baseline,
                tracked,
                self._watch,
                essentials_only=essentials_only,
            ).run()

        try:
            found = scan()
        except TooLargeError:
            essentials_only = True
            _classify_again(last, last.listings)
            found = scan()
        unlisted = {os.fsencode(path): reason for path, reason in found.unlisted.items()}
        old_tree = last.latest.tree if last.latest else None
        old_left_out = last.latest.left_out if last.latest else None
        tree, left_out = self._store.write_trees(
            owner,
            TreeEdit(old_tree, self._stored_updates(found, baseline.files if baseline else ())),
            TreeEdit(old_left_out, self._left_out_updates(found, last.unlisted, unlisted)),
        )
        unseen = (shown(path) for path, reason in found.unlisted.items() if reason == NOT_EXAMINED)
        snapshot = Snapshot(tree, found.rules, left_out, essentials_only, tuple(unseen))
        index = _Index(snapshot, first or snapshot, tracked_keys, found.listings, unlisted)
        records.save(self._index_file, index)
        self._watch.finish_scan()
        return snapshot, found.unstored

    def _stored_updates(self, found: Scan, first_files: Collection[str]) -> Iterator[Update]:
        yield from map(Update, found.removed)
        for path in found.to_store:
            if content := content_of(f"{self._workspace}/{path}"):
                yield Update(path, *content)
            else:
                found.leave_out(path)
                yield Update(path, PLAIN, PLACEHOLDER if path in first_files else None)
        yield from (Update(path, PLAIN, PLACEHOLDER) for path in found.placeholders)

    def _left_out_updates(
        self, found: Scan, old: dict[bytes, bytes], new: dict[bytes, bytes]
    ) -> Iterator[Update]:
        """Yields the fingerprints. It runs after `_stored_updates`, which can add to them."""
        yield from map(Update, found.removed)
        yield from (Update(os.fsdecode(folder[:-1])) for folder in old.keys() - new.keys())
        for folder, reason in new.items() - old.items():
            yield Update(os.fsdecode(folder[:-1]), ID_ONLY, reason)
        yield from fingerprints(self._workspace, found.to_leave_out)

    def _load_baseline(self, first: Snapshot) -> Baseline:
        if self._baseline is None or self._baseline[0] != first:
            baseline = Baseline(
                self._store.paths(first.tree),
                Rules(first.rules),
                lambda: set(self._store.paths(first.left_out)) if first.left_out else (),
            )
            self._baseline = first, baseline
        return self._baseline[1]

    def _newly_tracked(self, first: Snapshot | None, baseline: Baseline | None) -> frozenset[str]:
        """Returns the files that git tracks and the baseline lacks."""
        version = git.index_version(self._workspace)
        if self._tracked is None or self._tracked[0] != (first, version):
            tracked = frozenset(git.tracked_files(self._workspace))
            self._tracked = (first, version), tracked - baseline.files if baseline else tracked
        return self._tracked[1]


def _classify_again(index: _Index, folders: Collection[bytes]) -> None:
    for folder in folders:
        if listing := index.listings.get(folder):
            listing.digest = b""
