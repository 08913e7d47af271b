"""Copies of what a snapshot's tree leaves out and no tool can make again, such as `.env`.

They serve only to restore files. They have a folder of their own, apart from the trees, so that
no diff, review or commit can reach them.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec

from goaltui.snapshots import records
from goaltui.snapshots.contents import LARGEST_FILE, content_of
from goaltui.snapshots.git_state import GitState
from goaltui.snapshots.object_store import Blob, blob_id
from goaltui.snapshots.scan import COARSEST_CLOCK_NS
from goaltui.util.paths import make_private
from goaltui.workspace import generated, git
from goaltui.workspace.files import read_start

LARGEST_BACKUP = 100 * 2**20
MOST_FILES, MOST_BYTES = 10_000, 300 * 2**20  # in one backup
KEPT_BACKUPS, KEPT_BYTES = 200, 2**30  # the oldest are removed when there is twice this much
MOST_PROTECTED = 500
MOST_OUTPUT_FILES, MOST_OUTPUT_BYTES = 1_000, 20 * 2**20  # of a folder such as `out`

# A build or a server must be able to write these, so they are never protected.
_REMADE_FOLDERS = frozenset({"bin", "deps", "log", "logs", "Pods", "temp", "tmp", "vendor"})
_REMADE_ENDINGS = (".a", ".class", ".dylib", ".jar", ".log", ".o", ".so")
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")

_Found = list[tuple[str, os.stat_result]]


@dataclass(frozen=True, slots=True)
class Backup:
    files: dict[bytes, Blob] = field(default_factory=dict)
    private: tuple[bytes, ...] = ()  # the files that only their owner may read
    too_large: tuple[bytes, ...] = ()  # files and folders to protect, since they have no copy
    git: GitState = field(default_factory=GitState)
    pack: str = ""


@dataclass(frozen=True, slots=True)
class _Last:
    """The last backup, with a number for each file that changes when the file does."""

    backup: Backup = field(default_factory=Backup)
    stamps: dict[bytes, int] = field(default_factory=dict)


class Backups:
    """Its caller holds the snapshots' lock."""

    def __init__(self, workspace: Path, folder: Path) -> None:
        self._workspace = workspace
        self._contents = folder / "contents"
        self._lists = folder / "lists"
        self._last = folder / "last"

    def save(self, unstored: Iterable[str], *, spare: bool) -> str:
        """Saves git's state and these files and folders, smallest first. Returns the id.

        A `spare` backup is among the first to go when there are too many.
        """
        last, settled = records.load(self._last, _Last), time.time_ns() - COARSEST_CLOCK_NS
        held = set(os.listdir(make_private(self._contents)))
        found, too_large = self._choose(unstored)
        files, stamps = {}, {}
        for path, status in found:
            key = os.fsencode(path)
            stamp = hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))
            if last.stamps.get(key) == stamp and last.backup.files[key].id in held:
                files[key] = last.backup.files[key]
            elif content := content_of(self._workspace / path, LARGEST_BACKUP):
                files[key] = Blob(content[0], _store(self._contents, content[1]))
            if key in files and status.st_ctime_ns < settled:
                stamps[key] = stamp
        state, pack = GitState.of(self._workspace), last.backup.pack
        if state != last.backup.git or pack not in held:
            pack = ""
        if not pack and state != GitState():
            with suppress(git.GitError):  # git keeps the objects for two weeks in any case
                pack = _store(self._contents, state.pack(self._workspace))
        private = (os.fsencode(path) for path, status in found if not status.st_mode & 0o077)
        backup = Backup(files, tuple(private), tuple(map(os.fsencode, too_large)), state, pack)
        data = msgspec.msgpack.encode(backup)
        saved = blob_id(data)
        if not (spare and (self._lists / saved).exists()):
            _store(make_private(self._lists), data)
            os.utime(self._lists / saved, (0, time.time() / 2) if spare else None)
        records.save(self._last, _Last(backup, stamps))
        self._prune()
        return saved

    def load(self, backup: str | None) -> Backup | None:
        """Returns None if it is no longer kept. One that is used is kept for longer."""
        if backup is None or not (self._lists / backup).exists():
            return None
        (self._lists / backup).touch()
        return records.load(self._lists / backup, Backup)

    def read(self, blob: str) -> bytes | None:
        data = read_start(self._contents / blob, 2**31) if blob else b""
        return data if blob_id(data) == blob else None

    def _choose(self, unstored: Iterable[str]) -> tuple[_Found, list[str]]:
        """Returns the files that fit, and the largest of the paths that do not."""
        private, roots = generated.Private(self._workspace), list(unstored)
        groups = {root: list(islice(self._files(root, private), MOST_FILES + 1)) for root in roots}
        sizes = {root: sum(status.st_size for _, status in groups[root]) for root in roots}
        if len(roots) > MOST_FILES or max(sizes.values(), default=0) > LARGEST_FILE:
            changed = git.ask(self._workspace, "diff-files", "--name-only", "-z", "--relative")
            in_git = git.tracked_files(self._workspace).difference(changed.split("\0"))
            roots = [root for root in roots if root not in in_git]
        chosen: _Found = []
        too_large, room = [], MOST_BYTES
        for root in sorted(roots, key=lambda root: (sizes[root] + 4096 * len(groups[root]), root)):
            small = [each for each in groups[root] if each[1].st_size <= LARGEST_BACKUP]
            size = sum(status.st_size for _, status in small)
            is_small = len(groups[root]) <= MOST_OUTPUT_FILES and sizes[root] <= MOST_OUTPUT_BYTES
            if not is_small and self._is_output(root):
                continue
            if size > room or len(chosen) + len(groups[root]) > MOST_FILES:
                too_large.append(root.removesuffix("/"))
                continue
            chosen, room = chosen + small, room - size
            too_large += (path for path, each in groups[root] if each.st_size > LARGEST_BACKUP)
        precious = (path for path in reversed(too_large) if not self._is_remade(path))
        return chosen, sorted(islice(precious, MOST_PROTECTED))

    def _files(self, path: str, private: generated.Private) -> Iterator[tuple[str, os.stat_result]]:
        """Yields the file, or those in the folder that no tool generated."""
        with suppress(OSError):
            if not path.endswith("/"):
                if not generated.is_generated_file(os.path.basename(path)):
                    yield path, os.lstat(f"{self._workspace}/{path}")
                return
            entries = {each.name: each for each in os.scandir(f"{self._workspace}/{path}")}
            for name in () if generated.marker_among(entries) else sorted(entries):
                if private.holds(path, name):
                    continue
                if not entries[name].is_dir(follow_symlinks=False):
                    yield from self._files(path + name, private)
                elif not generated.is_generated_folder(name, entries, ignored=True):
                    yield from self._files(f"{path}{name}/", private)

    def _is_output(self, root: str) -> bool:
        """Returns whether a build probably made it. It could also hold results."""
        path = self._workspace / root
        return generated.is_generated_folder(path.name, os.listdir(path.parent), ignored=True)

    def _is_remade(self, path: str) -> bool:
        if path.endswith(_REMADE_ENDINGS) or not _REMADE_FOLDERS.isdisjoint(path.split("/")):
            return True
        return read_start(self._workspace / path, 4) in _PROGRAMS

    def _prune(self) -> None:
        sizes = {each.name: each.stat().st_size for each in os.scandir(self._contents)}
        lists = sorted(self._lists.iterdir(), key=lambda file: -file.stat().st_mtime_ns)
        if len(lists) <= 2 * KEPT_BACKUPS and sum(sizes.values()) <= 2 * KEPT_BYTES:
            return
        used: dict[str, int] = {}
        for number, file in enumerate(lists):
            if number >= KEPT_BACKUPS or sum(used.values()) > KEPT_BYTES:
                file.unlink()
                continue
            backup = records.load(file, Backup)
            names = (backup.pack, *(blob.id for blob in backup.files.values()))
            used |= {name: sizes.get(name, 0) for name in names}
        for name in sizes.keys() - used.keys():
            (self._contents / name).unlink()


def _store(folder: Path, data: bytes) -> str:
    """Saves the data under its id. Nothing is synced, as `read` checks the content."""
    file, draft = folder / blob_id(data), folder / "draft"
    try:
        if not file.exists():
            draft.write_bytes(data)
            draft.replace(file)
        file.touch()
    finally:
        draft.unlink(missing_ok=True)
    return file.name
