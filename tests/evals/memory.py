"""Runs the guard on files that are only in memory."""

from goaltui.proof.guard import inspect
from goaltui.snapshots.changes import Comparison


class MemoryTree:
    def __init__(self, files):
        self._files = files

    def paths(self):
        return list(self._files)

    def read(self, path):
        content = self._files.get(path)
        return content if isinstance(content, str) else None

    def identity(self, path):
        return repr(self._files.get(path))


def guard(before, after, checks=(), **more):
    changed = tuple(path for path in before | after if before.get(path) != after.get(path))
    return inspect(Comparison(MemoryTree(before), MemoryTree(after), changed, **more), checks)
