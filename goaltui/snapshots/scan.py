"""Walks the workspace and finds the files that changed since the last scan.

The cost of a scan is mostly one `lstat` for each file. A folder whose entries are all as they
were, under the same rules, is not looked at further. A folder that the watch knows to be
unchanged is not even listed.
"""

import hashlib
import os
import stat
import time
from array import array
from collections import defaultdict, deque
from dataclasses import dataclass, field
from os import stat_result
from pathlib import Path
from typing import NamedTuple

import msgspec

from goaltui.snapshots.left_out import CACHE, EMPTY_FOLDER, NOT_EXAMINED
from goaltui.snapshots.selection import Baseline, Selection, Status, Total
from goaltui.snapshots.watch import FolderWatch
from goaltui.util.secrets import remember_if_env_file
from goaltui.workspace import generated
from goaltui.workspace.files import folders_of
from goaltui.workspace.ignore import RuleFile, rules_above

MOST_ENTRIES = 500_000  # stored or not
_UNWATCHED_ENTRIES = 5_000  # a smaller workspace is quick to list, and needs no watch
COARSEST_CLOCK_NS = 2 * 10**9
_UNSETTLED = 0  # the stamp of a file that must be looked at again in the next scan
_SKIPPED, _FOLDER, _STORED, _LEFT_OUT, _PLACEHOLDER = range(5)
_FILE_KINDS = (_STORED, _LEFT_OUT, _PLACEHOLDER)


class TooLargeError(Exception):
    """The files to store are over the limits."""


class Listing(msgspec.Struct, array_like=True, gc=False):
    """One folder's entries, packed so that the whole folder can be compared at once."""

    digest: bytes = b""  # of the rules that classified the entries; empty to classify again
    names: bytes = b""  # joined by slashes
    stamps: bytes = b""  # for each name, a number that changes when the entry does
    kinds: bytes = b""  # for each name, one of the constants above
    stored_size: int = 0

    @property
    def is_settled(self) -> bool:
        return _UNSETTLED.to_bytes(8) not in self.stamps

    def name_list(self) -> list[str]:
        return os.fsdecode(self.names).split("/") if self.names else []

    def entries(self) -> dict[str, tuple[int, int]]:
        details = zip(array("q", self.stamps), self.kinds, strict=True)
        return dict(zip(self.name_list(), details, strict=True))


@dataclass(slots=True)
class Scan:
    """The workspace now, and how it differs from the last scan. Folders end in a slash."""

    rules: tuple[RuleFile, ...] = ()
    listings: dict[bytes, Listing] = field(default_factory=dict)
    unlisted: dict[str, bytes] = field(default_factory=dict)  # folders, each with the reason
    removed: list[str] = field(default_factory=list)
    to_store: list[str] = field(default_factory=list)
    to_leave_out: list[str] = field(default_factory=list)
    placeholders: list[str] = field(default_factory=list)
    unstored: list[str] = field(default_factory=list)  # all ignored or large paths, changed or not

    def leave_out(self, path: str) -> None:
        """Leaves out a file that could not be read after all. The next scan tries it again."""
        self.to_leave_out.append(path)
        folder, slash, name = os.fsencode(path).rpartition(b"/")
        listing = self.listings[folder + slash]
        position = listing.names.split(b"/").index(name)
        stamps, kinds = array("q", listing.stamps), bytearray(listing.kinds)
        stamps[position], kinds[position] = _UNSETTLED, _LEFT_OUT
        listing.stamps, listing.kinds = stamps.tobytes(), bytes(kinds)


class _Folder(NamedTuple):
    path: str  # the workspace's own is empty
    status: Status
    rules: bytes  # a digest of the ignore files above it

    @property
    def digest(self) -> bytes:
        """Returns a digest of everything that decides which of the folder's files are stored."""
        return self.rules + bytes(self.status)


class Scanner:
    def __init__(
        self,
        workspace: Path,
        last: dict[bytes, Listing],
        baseline: Baseline | None,
        tracked: frozenset[str],
        watch: FolderWatch,
        *,
        essentials_only: bool,
    ) -> None:
        self._workspace = workspace
        self._last = last
        self._watch = watch
        self._first_files = baseline.files if baseline else frozenset()
        self._first_folders = baseline.folders if baseline else frozenset()
        self._essentials_only = essentials_only
        self._rules = rules_above(workspace, workspace)
        self._selection = Selection(self._rules, baseline, tracked, essentials_only=essentials_only)
        self._private = generated.Private(workspace)
        self._settled = time.time_ns() - COARSEST_CLOCK_NS
        self._found = Scan()
        self._stored = Total()
        self._entries = 0
        self._with_stored_files: deque[_Folder] = deque()
        self._others: deque[_Folder] = deque()  # visited last, in case there are too many

    def run(self) -> Scan:
        """Raises TooLargeError if the files to store are over the limits."""
        self._visit(_Folder("", Status(), _digest(b"", self._rules.files)))
        unreadable = set()
        while queue := self._with_stored_files or self._others:
            folder = queue.popleft()
            if self._entries > MOST_ENTRIES and folder.path not in self._first_folders:
                self._found.unlisted[folder.path] = NOT_EXAMINED
                continue
            try:
                self._visit(folder)
            except (FileNotFoundError, NotADirectoryError):
                pass  # it was removed during the scan
            except OSError:
                self._found.unlisted[folder.path] = NOT_EXAMINED
                unreadable.add(folder.path)
        for key in self._last.keys() - self._found.listings.keys():
            self._note_removed(os.fsdecode(key), self._last[key].entries())
        self._keep_unreadable(unreadable & self._first_folders)
        self._found.rules = tuple(self._rules.files)
        return self._found

    def _visit(self, folder: _Folder) -> None:
        path, status, rules = folder
        key = os.fsencode(path)
        last = self._last.get(key) or Listing()
        can_skip = last.digest and last.is_settled and self._watch.is_unchanged(path)
        names, statuses = (last.name_list(), None) if can_skip else self._list(path)
        self._entries += len(names)
        if path and not names:
            self._found.unlisted[path] = EMPTY_FOLDER
            return
        status = self._selection.after_listing(path, status, names)
        if ".gitignore" in names and self._selection.holds_stored_files(path, status):
            known = len(self._rules.files)
            self._rules.read(self._workspace, path)
            rules = _digest(rules, self._rules.files[known:])
        folder = _Folder(path, status, rules)
        if statuses is None and last.digest != folder.digest:
            names, statuses = self._list(path)
        listing = last if statuses is None else self._listing(folder, names, statuses, last)
        self._found.listings[key] = listing
        if not status.generated and (b".env" in listing.names or b".dev." in listing.names):
            for name in names:  # no other walk reaches every folder
                remember_if_env_file(f"{self._workspace}/{path}{name}")
        self._stored.add(listing.stored_size, listing.kinds.count(_STORED))
        if not (self._essentials_only or self._stored.is_within_limits):
            raise TooLargeError
        if (_LEFT_OUT in listing.kinds or _PLACEHOLDER in listing.kinds) and self._is_own(folder):
            kinds = zip(names, listing.kinds, strict=True)
            self._found.unstored += (path + n for n, k in kinds if k in (_LEFT_OUT, _PLACEHOLDER))
        if _FOLDER in listing.kinds:
            kinds = zip(names, listing.kinds, strict=True)
            for name in sorted(name for name, kind in kinds if kind == _FOLDER):
                self._add_subfolder(folder, name, names)

    def _list(self, folder: str) -> tuple[list[str], list[stat_result]]:
        if self._entries > _UNWATCHED_ENTRIES:
            self._watch.add(folder)
        return _list_folder(f"{self._workspace}/{folder}")

    def _add_subfolder(self, folder: _Folder, name: str, names: list[str]) -> None:
        status = self._selection.subfolder(folder.path, folder.status, name, names)
        inner = _Folder(f"{folder.path}{name}/", status, folder.rules)
        if self._selection.holds_stored_files(inner.path, status):
            self._with_stored_files.append(inner)
        elif generated.is_cache(name):
            self._found.unlisted[inner.path] = CACHE
        else:
            self._others.append(inner)
            is_installed = generated.is_generated_folder(name, names, ignored=False)
            if self._is_own(folder) and not is_installed:
                self._found.unstored.append(inner.path)

    def _is_own(self, folder: _Folder) -> bool:
        """Returns whether the folder is neither wholly ignored nor generated."""
        path, status, _ = folder
        return not status.generated and self._selection.holds_stored_files(path, status)

    def _listing(
        self, folder: _Folder, names: list[str], statuses: list[stat_result], last: Listing
    ) -> Listing:
        """Returns the folder's listing, and notes how it differs from the last one."""
        settled = self._settled  # a newer file could change again within one tick of its clock
        stamps = [
            hash((each.st_ctime_ns, each.st_mtime_ns, each.st_size, each.st_ino))
            if each.st_ctime_ns < settled
            else _UNSETTLED
            for each in statuses
        ]
        digest = folder.digest
        listing = Listing(digest, os.fsencode("/".join(names)), array("q", stamps).tobytes())
        is_same = (last.names, last.stamps) == (listing.names, listing.stamps)
        if is_same and listing.is_settled and last.digest == digest:
            return last
        before, kinds = last.entries(), {}
        hidden_files = self._selection.hidden.files
        for name, status, stamp in sorted(zip(names, statuses, stamps, strict=True)):
            old_stamp, old_kind = before.pop(name, (_UNSETTLED, _SKIPPED))
            has_changed = stamp == _UNSETTLED or stamp != old_stamp
            is_decided = last.digest == digest and not has_changed
            kind = old_kind if is_decided else self._kind(folder, name, status)
            if has_changed or kind != old_kind:
                self._note_changed(folder.path + name, old_kind, kind)
            if kind == _STORED:
                listing.stored_size += status.st_size
            kinds[name] = kind
        self._note_removed(folder.path, before)
        listing.kinds = bytes(map(kinds.__getitem__, names))
        if self._selection.hidden.files != hidden_files:
            listing.digest = b""  # each scan counts newly ignored files against their limit
        return listing

    def _kind(self, folder: _Folder, name: str, status: stat_result) -> int:
        if self._private.holds(folder.path, name):
            return _SKIPPED
        if stat.S_ISDIR(status.st_mode):
            return _FOLDER
        is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
        if is_file and self._selection.stores(folder.path, folder.status, name, status.st_size):
            return _STORED
        if folder.path + name in self._first_files:
            return _PLACEHOLDER
        return _LEFT_OUT if is_file else _SKIPPED

    def _note_changed(self, path: str, old_kind: int, kind: int) -> None:
        if old_kind in _FILE_KINDS and kind != old_kind:
            self._found.removed.append(path)
        if kind == _STORED:
            self._found.to_store.append(path)
        elif kind in _FILE_KINDS:
            self._found.to_leave_out.append(path)
            if kind == _PLACEHOLDER:
                self._found.placeholders.append(path)

    def _note_removed(self, folder: str, entries: dict[str, tuple[int, int]]) -> None:
        files = (name for name, (_, kind) in entries.items() if kind in _FILE_KINDS)
        self._found.removed += (folder + name for name in files)

    def _keep_unreadable(self, folders: set[str]) -> None:
        """Gives the baseline's files in these folders placeholders, as they are not deleted."""
        names: dict[bytes, list[bytes]] = defaultdict(list)
        for path in self._first_files if folders else ():
            if not folders.isdisjoint(folders_of(path)):
                self._found.placeholders.append(path)
                folder, slash, name = os.fsencode(path).rpartition(b"/")
                names[folder + slash].append(name)
        for key, inside in names.items():
            stamps = array("q", [_UNSETTLED] * len(inside)).tobytes()
            kinds = bytes([_PLACEHOLDER] * len(inside))
            self._found.listings[key] = Listing(b"", b"/".join(inside), stamps, kinds)


def _list_folder(path: str) -> tuple[list[str], list[stat_result]]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        names, statuses = [], []
        for name in os.listdir(descriptor):
            try:
                statuses.append(os.lstat(name, dir_fd=descriptor))
            except FileNotFoundError:
                continue
            names.append(name)
        return names, statuses
    finally:
        os.close(descriptor)


def _digest(outer: bytes, files: list[RuleFile]) -> bytes:
    return hashlib.blake2b(outer + msgspec.msgpack.encode(files), digest_size=12).digest()
