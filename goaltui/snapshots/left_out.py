"""Tracks the files that a snapshot does not store: ignored, generated and large ones.

Each snapshot has a second tree, which holds a fingerprint in place of each such file. Git then
finds the differences between two snapshots, and shares what they have in common. The first half
of a fingerprint comes from the content, if that was read. The second half comes from the
file's size and times.
"""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from goaltui.snapshots.contents import content_of
from goaltui.snapshots.object_store import ID_ONLY, Blob, Difference, Update
from goaltui.workspace.files import folders_of
from goaltui.workspace.generated import is_cache

# How much content one snapshot reads. All of a large `node_modules` would take too long.
MOST_READ_FILES = 5_000
MOST_READ_BYTES = 32 * 2**20

# Stored in place of a fingerprint, for a folder whose content is not listed.
EMPTY_FOLDER, CACHE, NOT_EXAMINED = (b"%040d" % number for number in (1, 2, 3))

_HALF = 20
_UNREAD = "0" * _HALF
# These are read first, so that reinstalling the same test runner never looks like a change.
_RUNNER = re.compile(
    r"\.pth$|customize\.py$|(^|/)(\.?bin|_?pytest|pluggy|@?jest|mocha|@?vitest)[^/]*/"
)


def fingerprints(workspace: Path, paths: Iterable[str]) -> Iterator[Update]:
    room = MOST_READ_BYTES
    by_priority = sorted(paths, key=lambda path: (not _RUNNER.search(path), path.count("/")))
    for number, path in enumerate(by_priority):
        place, first_half, second_half = f"{workspace}/{path}", _UNREAD, _hash(b"gone")
        with suppress(OSError):
            status = os.lstat(place)
            second_half = _hash(_metadata(status))
            has_room = number < MOST_READ_FILES and status.st_size <= room
            if has_room and (content := content_of(place)):
                room -= status.st_size
                first_half = _hash(content[0].encode() + content[1])
        yield Update(path, ID_ONLY, (first_half + second_half).encode())


def real_changes(differences: Collection[Difference]) -> list[Difference]:
    """Keeps the differences between two fingerprint trees that show a change to a file."""
    unseen = {
        f"{each.path}/" for each in differences if NOT_EXAMINED in (_id(each.old), _id(each.new))
    }
    changes = []
    for each in differences:
        old, new = (None if _is_folder(blob) else blob for blob in (each.old, each.new))
        is_unseen = unseen and not unseen.isdisjoint(folders_of(each.path))
        if not (_is_same(old, new) or is_unseen or is_cache(each.path)):
            changes.append(Difference(each.path, old, new))
    return changes


def paths_in(tree: dict[str, Blob]) -> set[str]:
    """Returns a fingerprint tree's paths. Only an empty folder's ends in a slash."""
    return {path + "/" * (_id(blob) == EMPTY_FOLDER) for path, blob in tree.items()}


def outermost(paths: Iterable[str], stored_folders: Collection[str]) -> list[str]:
    """Replaces each path by the outermost folder above it that holds no stored file, if any."""
    found = set()
    for path in paths:
        if not is_cache(path):
            folders = (folder for folder in folders_of(path) if folder not in stored_folders)
            found.add(next(folders, path).removesuffix("/"))
    return sorted(found)


def _metadata(status: os.stat_result) -> bytes:
    # uv and pnpm share files between projects by hard links, and each new link changes the ctime.
    changed = status.st_ctime_ns if status.st_nlink == 1 else 0
    return b"%d %d %d %d" % (
        stat.S_IMODE(status.st_mode),
        status.st_size,
        status.st_mtime_ns,
        changed,
    )


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_HALF]


def _id(blob: Blob | None) -> bytes | None:
    return blob.id.encode() if blob else None


def _is_folder(blob: Blob | None) -> bool:
    return _id(blob) in (EMPTY_FOLDER, CACHE, NOT_EXAMINED)


def _is_same(old: Blob | None, new: Blob | None) -> bool:
    if old is None or new is None:
        return old is new
    if old.id.startswith(_UNREAD) or new.id.startswith(_UNREAD):
        return old.id[_HALF:] == new.id[_HALF:]
    return old.id[:_HALF] == new.id[:_HALF]
