"""Choosing the files that belong in a snapshot."""

import os
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from goaltui.workspace import generated
from goaltui.workspace.files import folders_of
from goaltui.workspace.git import tracked_files
from goaltui.workspace.ignore import Rules, rules_above

LARGEST_FILE = 10 * 2**20
MOST_ENTRIES = 200_000
MOST_BYTES = 2 * 2**30
# A newly ignored folder may be a download, which must not cost the goal its snapshots.
MOST_HIDDEN_FILES = 2_000
MOST_HIDDEN_BYTES = 100 * 2**20


class TooLargeError(Exception):
    """The workspace is over a stated limit."""


@dataclass(frozen=True, slots=True)
class Baseline:
    """The goal's first snapshot, which later ones are judged by."""

    files: frozenset[str]
    folders: frozenset[str]  # those that hold the files
    omitted: frozenset[str]
    rules: Rules

    @classmethod
    def of(cls, files: Collection[str], omitted: frozenset[str], rules: Rules) -> "Baseline":
        return cls(frozenset(files), _folders_holding(files), omitted, rules)


@dataclass(frozen=True, slots=True)
class Scan:
    rules: Rules
    files: dict[str, os.stat_result] = field(default_factory=dict)
    # What is on disk and left out. `a` stands for all that is in it; `a/` is an empty folder.
    omitted: set[str] = field(default_factory=set)


class _Standing(IntEnum):
    PLAIN = 0
    HIDDEN = 1  # ignored, but not by the baseline's rules
    EXCLUDED = 2


@dataclass(frozen=True, slots=True)
class _Place:
    path: str  # a folder's ends in a slash; the workspace's is empty
    ignored: bool = False
    ignored_at_first: bool = False
    generated: bool = False

    @property
    def standing(self) -> _Standing:
        if self.generated or (self.ignored and self.ignored_at_first):
            return _Standing.EXCLUDED
        return _Standing.HIDDEN if self.ignored else _Standing.PLAIN


def scan(workspace: Path, baseline: Baseline | None) -> Scan:
    return _Scanner(workspace, baseline).run()


class _Scanner:
    def __init__(self, workspace: Path, baseline: Baseline | None) -> None:
        self._workspace = workspace
        self._baseline = baseline
        self._found = Scan(rules_above(workspace, workspace))
        self._private = generated.Private(workspace)
        self._first_files = baseline.files if baseline else frozenset()
        self._first_folders = baseline.folders if baseline else frozenset()
        newly_tracked = tracked_files(workspace) - self._first_files
        self._kept = self._first_files.union(
            self._first_folders, newly_tracked, _folders_holding(newly_tracked)
        )
        self._queue = deque([_Place("")])
        self._entries = self._bytes = self._hidden_files = self._hidden_bytes = 0

    def run(self) -> Scan:
        unreadable: set[str] = set()
        while self._queue:
            folder = self._queue.popleft()
            try:
                self._enter(folder)
            except OSError as error:
                if not folder.path:
                    raise
                self._omit(folder)
                if not isinstance(error, FileNotFoundError | NotADirectoryError):
                    unreadable.add(folder.path)
        if unreadable & self._first_folders:  # what they held is out of sight, not deleted
            inside = (path for path in self._first_files if unreadable & {*folders_of(path)})
            self._found.omitted.update(inside)
        return self._found

    def _enter(self, folder: _Place) -> None:
        if folder.path and not self._is_wanted(folder):
            self._omit(folder)
            return
        with os.scandir(f"{self._workspace}/{folder.path}") as listing:
            entries = {entry.name: entry for entry in listing}
        if self._is_marked_generated(folder.path, entries):
            folder = _Place(folder.path, generated=True)
            if not self._is_wanted(folder):
                self._omit(folder)
                return
        if not entries:
            self._found.omitted.add(folder.path)
        if ".gitignore" in entries:
            self._found.rules.read(self._workspace, folder.path)
        self._entries += len(entries)
        self._require_room()
        for name in sorted(entries):
            if self._private.holds(folder.path, name):
                continue
            # Most entries are files that are kept whatever the rules say, so those are not asked.
            if (path := folder.path + name) in self._kept and self._add(path, entries[name]):
                continue
            place = self._place(folder, name, entries)
            if place.path.endswith("/"):
                self._queue.append(place)
            elif not (self._is_wanted(place) and self._add(path, entries[name])):
                self._omit(place)
            elif place.ignored:
                self._hidden_files += 1
                self._hidden_bytes += self._found.files[path].st_size
        self._require_room()

    def _place(self, folder: _Place, name: str, entries: dict[str, os.DirEntry[str]]) -> _Place:
        is_folder = entries[name].is_dir(follow_symlinks=False)
        entry = f"{name}/" if is_folder else name
        ignored = folder.ignored or self._found.rules.names(folder.path, entry)
        at_first = ignored
        if self._baseline and (ignored or is_folder):
            at_first = folder.ignored_at_first or self._baseline.rules.names(folder.path, entry)
        if is_folder:
            is_output = ignored and folder.path + entry not in self._first_folders
            made = generated.is_generated_folder(name, entries, ignored=is_output)
        else:
            made = generated.is_generated_file(name)
        return _Place(folder.path + entry, ignored, at_first, folder.generated or made)

    def _is_marked_generated(self, folder: str, entries: dict[str, os.DirEntry[str]]) -> bool:
        marker = generated.marker_among(entries)
        if not folder or marker is None:
            return False
        if self._baseline is None or folder not in self._first_folders:
            return True
        # A marker that is dropped into a source folder later hides nothing.
        return folder + marker in self._baseline.files or folder + marker in self._baseline.omitted

    def _is_wanted(self, place: _Place) -> bool:
        if place.standing is _Standing.PLAIN or place.path in self._kept:
            return True
        if place.standing is _Standing.EXCLUDED:
            return False
        folder = place.path[: place.path.rfind("/") + 1]
        if not folder or folder in self._first_folders:
            return True  # so that filling the allowance hides nothing among the sources
        return self._hidden_files < MOST_HIDDEN_FILES and self._hidden_bytes < MOST_HIDDEN_BYTES

    def _add(self, path: str, entry: os.DirEntry[str]) -> bool:
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError:
            return False
        if status.st_size > LARGEST_FILE or not (entry.is_symlink() or entry.is_file()):
            return False
        self._found.files[path] = status
        self._bytes += status.st_size
        return True

    def _omit(self, place: _Place) -> None:
        self._found.omitted.add(place.path.removesuffix("/"))

    def _require_room(self) -> None:
        if self._entries > MOST_ENTRIES or self._bytes > MOST_BYTES:
            raise TooLargeError(
                f"the workspace is over the limit of {MOST_ENTRIES:,} files or "
                f"{MOST_BYTES // 2**30} GB. Open a project's own folder, "
                "or name the large folders in .gitignore"
            )


def _folders_holding(files: Iterable[str]) -> frozenset[str]:
    nearest = {path[: path.rfind("/") + 1] for path in files}
    return frozenset(folder for path in nearest for folder in folders_of(path))
