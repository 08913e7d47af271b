"""Keeps the workspace's files at a goal's start and after each turn, outside the workspace.

Every method blocks, and is safe to call from several threads and processes at once. A tree is
the id of a set of stored files. Paths are as `shown` writes them, unless a method says otherwise.
"""

import hashlib
import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from goaltui.goal.state import FileChange
from goaltui.snapshots import comparing, left_out, records, selection
from goaltui.snapshots.backups import Backups
from goaltui.snapshots.capture import Capturer
from goaltui.snapshots.changes import Comparison
from goaltui.snapshots.commits import Importer
from goaltui.snapshots.contents import LARGEST_FILE, PLACEHOLDER
from goaltui.snapshots.errors import SnapshotError as SnapshotError
from goaltui.snapshots.errors import as_snapshot_error
from goaltui.snapshots.object_store import ObjectStore, TreeEdit, blob_id
from goaltui.snapshots.outside import History, Move, MoveLog
from goaltui.snapshots.patches import paths_of, split_patch
from goaltui.snapshots.records import Record, SessionRecord, Snapshot, Start
from goaltui.snapshots.restore import Restorer
from goaltui.util import locks
from goaltui.util.paths import make_private, workspace_state
from goaltui.util.records import replace
from goaltui.workspace import git
from goaltui.workspace.files import as_on_disk, read_start, shown

BASELINE = "0"
KEPT_GOALS = 10  # older goals are removed when there are twice this many, as removing is slow
_PLACEHOLDER_ID = blob_id(PLACEHOLDER)


class Snapshots:
    def __init__(self, workspace: Path, *, with_backups: bool = False) -> None:
        """With backups, the snapshots that can be returned to also cover ignored files."""
        self._workspace = workspace
        self._folder = workspace_state(workspace) / "snapshots"
        self._records = self._folder / "goals"
        self._store = ObjectStore(self._folder / "git")
        self._capturer = Capturer(workspace, self._store, self._folder / "listings")
        self._sessions = self._folder / "sessions"
        backups = Backups(workspace, self._folder / "backups")
        self._backups = backups if with_backups else None
        self.restorer = Restorer(workspace, self._store, backups)

    # Taking snapshots

    def take(self, goal: str, label: str, *, quick: bool = False) -> str:
        """Stores the files under the label, and returns their tree.

        A `quick` snapshot of a large workspace can miss a rare change, as `watch` explains.
        """
        with self._changing(goal) as record:
            if label == BASELINE:
                return self._begin(record, self.capture(goal, None))
            first = record.labels.get(BASELINE)
            snapshot = self.capture(goal, first, quick=quick, back_up=label.isdigit())
            record.labels.pop(label, None)
            record.labels[label] = snapshot
            return snapshot.tree

    def capture(
        self,
        owner: str,
        first: Snapshot | None,
        *,
        quick: bool = False,
        back_up: bool = True,
        spare: bool = False,
    ) -> Snapshot:
        """Takes a snapshot that follows `first`, or with None a new baseline. Hold the lock."""
        if not self._workspace.is_dir():
            raise SnapshotError(f"the workspace {self._workspace} was moved or deleted")
        snapshot, unstored = self._capturer.capture(_key(owner), first, quick=quick)
        if not (back_up and self._backups):
            return snapshot
        self._backups.load(first.backup if first else None)  # so that later ones never push it out
        return replace(snapshot, backup=self._backups.save(unstored, spare=spare))

    def take_baseline_from(self, goal: str, commit: str, whole: bool = False) -> str:
        """Makes the baseline from a commit. Unless `whole`, it is as sparse as the checkout."""
        if (found := git.find_commit(self._workspace, commit)) is None:
            raise SnapshotError(f"git has no commit named {commit!r} here")
        with self._changing(goal) as record:
            importer = self._importer(goal, self.capture(goal, None, back_up=False))
            absent = () if whole else git.sparse_files(self._workspace)
            return self._begin(record, importer.as_in(found, absent))

    def take_from(self, goal: str, label: str, commit: str) -> str:
        """Stores a commit of the user's repository under the label, and returns its tree."""
        with self._changing(goal) as record:
            present = self.capture(goal, record.labels.get(BASELINE), back_up=False)
            snapshot = self._importer(goal, present).as_in(commit)
            record.labels[label] = snapshot
            return snapshot.tree

    def copy_baseline(self, from_goal: str, to_goal: str) -> str | None:
        """Gives one goal the baseline of another. Returns None if that one has none."""
        with self._changing(to_goal) as record:
            source = self._load(from_goal)
            if (baseline := source.labels.get(BASELINE)) is None:
                return None
            original = source.start.baseline if source.start else baseline
            trees = filter(None, (baseline.tree, baseline.left_out, original.tree))
            self._store.write_trees(_key(to_goal), *map(TreeEdit, trees))
            record.labels[BASELINE], record.start = baseline, source.start
            record.omitted |= source.omitted
            self._moves(to_goal).add(*self._moves(from_goal).read())
            return baseline.tree

    def forget(self, goal: str) -> None:
        """Drops the goal's snapshots, so that it does not count among the goals that are kept."""
        with self._locked():
            self._drop(self._records / _key(goal))

    # Reading them

    def find(self, goal: str, label: str) -> str | None:
        return snapshot.tree if (snapshot := self.labelled(goal, label)) else None

    def labelled(self, goal: str, label: str) -> Snapshot | None:
        return self._load(goal).labels.get(label)

    def paths(self, tree: str) -> Sequence[str]:
        return comparing.StoredTree(self._store, self._store.reader(), tree).paths()

    def read(self, tree: str, path: str) -> bytes | None:
        """Returns the file's bytes, or None if the tree does not hold them."""
        data = comparing.StoredTree(self._store, self._store.reader(), tree).read_bytes(path)
        return None if data == PLACEHOLDER else data

    def contents(self, tree: str) -> dict[str, object]:
        """Returns a value for each file that is equal wherever its content and mode are."""
        with as_snapshot_error():
            return {shown(path): blob for path, blob in self._store.files(tree).items()}

    def export(self, tree: str, folder: Path, paths: Collection[str] | None = None) -> None:
        """Writes the tree's files, or only those of `paths` that it holds, into the folder."""
        wanted = None if paths is None else set(paths)
        with as_snapshot_error():
            folder.mkdir(parents=True, exist_ok=True)
            held = (
                path
                for path, blob in self._store.files(tree).items()
                if blob.id != _PLACEHOLDER_ID and (wanted is None or shown(path) in wanted)
            )
            self._store.check_out(tree, held, folder)

    # Comparing them

    def changes(self, before: str, after: str) -> tuple[FileChange, ...]:
        with as_snapshot_error():
            return comparing.stored_changes(self._store, before, after)

    def diffs(
        self, before: str, after: str, limit: int, *, whole_functions: bool = False
    ) -> dict[str, str]:
        """Returns each changed path's unified diff, cut to about `limit` characters.

        A file that was moved has one diff, under its new path.
        """
        options = ["--find-renames", *["--function-context"] * whole_functions]
        with as_snapshot_error(), self._store.patch(before, after, *options) as patch:
            return {paths_of(piece)[-1]: piece for piece in split_patch(patch, limit)}

    def compare(self, goal: str, before: str, after: str) -> Comparison:
        record = self._load(goal)
        # Two snapshots can have the same tree, so this compares the first with the latest.
        labelled = list(record.labels.values())
        first = next((each for each in labelled if each.tree == before), None)
        # If `after`'s label was reused meanwhile, the newest snapshot is better than none.
        newest = labelled[-1] if labelled else None
        latest = next((each for each in reversed(labelled) if each.tree == after), newest)
        with as_snapshot_error():
            blobs = self._store.reader()
            old, new = (comparing.StoredTree(self._store, blobs, tree) for tree in (before, after))
            return Comparison(
                old,
                new,
                comparing.changed_paths(self._store, before, after),
                comparing.newly_ignored(self._store, first, latest),
                comparing.left_out_changes(self._store, first, latest),
                self._read_from_disk,
            )

    # What they leave out

    def left_out_changes(self, goal: str, before: str, after: str) -> tuple[FileChange, ...]:
        """Lists the ignored, generated and large files that changed between two labels."""
        labels = self._load(goal).labels
        with as_snapshot_error():
            return comparing.left_out_changes(self._store, labels.get(before), labels.get(after))

    def left_out_paths(self, tree: str) -> list[str]:
        """Returns the outermost real paths that were on disk but not in the tree, except caches."""
        with self._locked():
            for file in sorted(self._records.iterdir(), key=os.path.getmtime, reverse=True):
                record = records.load(file, Record)
                if matching := record.with_tree(tree):
                    stored_folders = selection.folders_holding(self._store.paths(tree))
                    return left_out.outermost(self._left_out(record, matching[-1:]), stored_folders)
        raise SnapshotError("that snapshot is no longer kept")

    def not_examined(self, goal: str, label: str) -> tuple[str, ...]:
        """Says in sentences what the snapshot could not cover. Usually there is nothing."""
        return snapshot.not_examined() if (snapshot := self.labelled(goal, label)) else ()

    # Rewinding

    def rewind_changes(self, goal: str, target: Snapshot) -> tuple[FileChange, ...]:
        with self._changing(goal) as record:
            return self.restorer.changes(self._present(goal, record), target)

    def rewind(self, goal: str, target: Snapshot) -> tuple[str, ...]:
        """Saves the files as an undo point, and restores `target`. Returns the paths left alone."""
        with self._changing(goal) as record:
            if not record.with_tree(target.tree):
                raise SnapshotError("that snapshot is no longer kept")
            present = self._present(goal, record)
            record.undo_points = [*_other_undo_points(record, present), present]
            return self._restore(goal, record, present, target)

    def undo_point(self, goal: str) -> Snapshot | None:
        """Returns what `undo` would restore now."""
        with self._changing(goal) as record:
            return self._next_undo_point(record, self._present(goal, record))

    def undo(self, goal: str) -> tuple[str, ...]:
        """Goes back to the latest undo point. Returns the paths left alone.

        That point and the current files become the oldest undo points, so nothing is lost.
        """
        with self._changing(goal) as record:
            present = self._present(goal, record)
            if (point := self._next_undo_point(record, present)) is None:
                raise SnapshotError("there is no rewind to undo")
            record.undo_points = [point, present, *_other_undo_points(record, point, present)]
            return self._restore(goal, record, present, point)

    # A session's steps

    @contextmanager
    def changing_steps(self, session: str) -> Iterator[SessionRecord]:
        """Yields the session's record, and saves it afterwards."""
        with self._locked():
            record = self.steps(session)
            yield record
            if record != SessionRecord():
                records.save(make_private(self._sessions) / _key(session), record)
                self._prune(self._sessions / _key(session))

    def steps(self, session: str) -> SessionRecord:
        with as_snapshot_error():
            return records.load(self._sessions / _key(session), SessionRecord)

    def head(self) -> str | None:
        return git.head_commit(self._workspace)

    # Commits from outside the goal

    @contextmanager
    def own_commits(self, goal: str, command: str) -> Iterator[None]:
        """Wraps an agent's command, so that the commits it brings in count as the goal's."""
        before = git.head_commit(self._workspace)
        try:
            yield
        finally:
            after = git.head_commit(self._workspace)
            if before and after and before != after:
                self._moves(goal).add(Move(before, after, "git" in command))

    def exclude_outside_commits(self, goal: str) -> tuple[str, ...]:
        """Merges the commits that came from outside into the baseline, and describes them all."""
        head, record = git.head_commit(self._workspace), self._load(goal)
        if head is None or record.start is None or head == record.head:
            return record.outside
        start = record.start
        with self._changing(goal) as record:
            outside = History(self._workspace, start, head).outside(self._moves(goal).read())
            baseline = start.baseline
            if outside.differences:
                baseline = self._importer(goal, baseline).merged_with(outside.differences)
            record.labels[BASELINE] = baseline
            record.head, record.outside = head, outside.descriptions
            return record.outside

    def _begin(self, record: Record, baseline: Snapshot) -> str:
        record.labels[BASELINE] = baseline
        record.head, record.outside = git.head_commit(self._workspace), ()
        record.start = Start(baseline, record.head, int(time.time())) if record.head else None
        return baseline.tree

    def _present(self, goal: str, record: Record) -> Snapshot:
        return self.capture(goal, record.labels.get(BASELINE))

    def _next_undo_point(self, record: Record, present: Snapshot) -> Snapshot | None:
        points = reversed(record.undo_points)
        return next((each for each in points if self.restorer.changes(present, each)), None)

    def _importer(self, goal: str, snapshot: Snapshot) -> Importer:
        return Importer(self._workspace, self._store, _key(goal), snapshot)

    def _restore(self, goal: str, record: Record, now: Snapshot, to: Snapshot) -> tuple[str, ...]:
        records.save(self._records / _key(goal), record)  # before any file changes
        omitted = {os.fsdecode(path) for path in record.omitted.get(to.tree, ())}
        return self.restorer.restore(now, to, omitted=omitted)

    def _left_out(self, record: Record, snapshots: list[Snapshot]) -> set[str]:
        paths = {os.fsdecode(path) for path in record.omitted.get(snapshots[0].tree, ())}
        for tree in {each.left_out for each in snapshots if each.left_out}:
            paths |= left_out.paths_in(self._store.files(tree))
        return paths

    def _read_from_disk(self, path: str) -> str | None:
        data = read_start(as_on_disk(self._workspace / path), LARGEST_FILE)
        return comparing.text_of(data) if data else None

    def _moves(self, goal: str) -> MoveLog:
        return MoveLog(self._folder / "moves" / _key(goal))

    def _load(self, goal: str) -> Record:
        with as_snapshot_error():
            return records.load(self._records / _key(goal), Record)

    @contextmanager
    def _changing(self, goal: str) -> Iterator[Record]:
        """Yields the goal's record, and saves it afterwards."""
        with self._locked():
            record = self._load(goal)
            yield record
            records.save(self._records / _key(goal), record)
            self._prune(self._records / _key(goal))

    def _prune(self, sparing: Path) -> None:
        """Drops the oldest records of the goals or of the sessions, whichever `sparing` is of."""
        files = list(sparing.parent.iterdir())
        if len(files) <= 2 * KEPT_GOALS:
            return
        files.sort(key=lambda file: (file == sparing, file.stat().st_mtime_ns), reverse=True)
        for file in files[KEPT_GOALS:]:
            self._drop(file)
        kept = (*self._records.glob("*"), *self._sessions.glob("*"))
        self._store.release_all_but({file.name for file in kept})

    def _drop(self, record: Path) -> None:
        for file in (record, self._folder / "moves" / record.name):
            file.unlink(missing_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with as_snapshot_error():
            make_private(self._records)
            with locks.holding(self._folder / "lock"):
                yield


def _key(goal: str) -> str:
    return hashlib.sha256(goal.encode(errors="replace")).hexdigest()[:24]


def _other_undo_points(record: Record, *these: Snapshot) -> list[Snapshot]:
    states = [(each.tree, each.backup) for each in these]
    return [each for each in record.undo_points if (each.tree, each.backup) not in states]
