"""Storing the scanned files, reading only those that changed since the last snapshot."""

import os
import stat
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from goaltui.workspace.files import open_regular
from goaltui.workspace.snapshots.object_store import EXECUTABLE, LINK, PLAIN, Blob, Update, blob_id
from goaltui.workspace.snapshots.scan import LARGEST_FILE, Scan

# Stands in for a baseline's file that is still there, so that it does not seem deleted.
PLACEHOLDER = b"\0This file was too large for a snapshot, or could not be read.\n"
_COARSEST_CLOCK_NS = 2 * 10**9


@dataclass(frozen=True, slots=True)
class Index:
    """The latest tree, and for each of its files the status on disk and the blob."""

    tree: str | None = None
    files: dict[bytes, tuple[int | None, Blob]] = field(default_factory=dict)


def content_of(path: Path | str) -> tuple[str, bytes] | None:
    """The mode and the bytes as a snapshot holds them; None if it cannot hold them."""
    try:
        if os.path.islink(path):
            return LINK, os.fsencode(os.readlink(path))
        with open_regular(path) as file:
            status = os.fstat(file.fileno())
            if status.st_size > LARGEST_FILE:
                return None
            return EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN, file.read(status.st_size)
    except OSError:
        return None


class Capture:
    """Once `updates` is exhausted, `files` and `omitted` describe the new tree."""

    def __init__(self, workspace: Path, found: Scan, baseline: Collection[str]) -> None:
        self._workspace = workspace
        self._found = found
        self._baseline = baseline
        self.files: dict[bytes, tuple[int | None, Blob]] = {}
        self.omitted = set(found.omitted)

    def updates(self, last: Index) -> Iterator[Update]:
        wanted = {os.fsencode(path): path for path in self._found.files}
        wanted |= {os.fsencode(path): path for path in self.omitted if path in self._baseline}
        for key in last.files.keys() - wanted.keys():
            yield Update(os.fsdecode(key))
        settled = time.time_ns() - _COARSEST_CLOCK_NS
        self.files = {}
        for key, path in wanted.items():
            stamp = _stamp(self._found.files.get(path), settled)
            last_stamp, last_blob = last.files.get(key, (None, None))
            if last_blob and stamp is not None and stamp == last_stamp:
                self.files[key] = stamp, last_blob
                continue
            content = content_of(f"{self._workspace}/{path}")
            if content is None:
                self.omitted.add(path)
                if path not in self._baseline:
                    yield Update(path)
                    continue
                stamp, content = None, (PLAIN, PLACEHOLDER)
            mode, data = content
            blob = Blob(mode, blob_id(data))
            self.files[key] = stamp, blob
            if blob != last_blob:
                yield Update(path, mode, data)


def _stamp(status: os.stat_result | None, settled: int) -> int | None:
    """None for a file so fresh that it could change again within one tick of its clock."""
    if status is None or status.st_ctime_ns > settled:
        return None
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))
