"""Describes what changed between two snapshots."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from posixpath import commonpath
from typing import Protocol

from goaltui.goal.state import FileChange
from goaltui.util.text import count

_NAMED_FILES = 5  # a folder with more changes than this is summed up in one line
_MOST_LINES = 20


class Tree(Protocol):
    """The workspace's files at one moment. Paths are relative, with forward slashes."""

    def paths(self) -> Sequence[str]: ...

    def read(self, path: str) -> str | None:
        """Returns the text with line feeds, or None if the file is absent, binary or very large."""

    def identity(self, path: str) -> str:
        """Returns a text that changes with the file's content, whatever that is."""


@dataclass(frozen=True, slots=True)
class Comparison:
    before: Tree
    after: Tree
    changed: tuple[str, ...]  # added, modified or deleted; a rename is a deletion and an addition
    hidden: tuple[str, ...] = ()  # on disk, and ignored only by rules added since `before`
    left_out: tuple[FileChange, ...] = ()  # changes to ignored, generated and large files
    read_left_out: Callable[[str], str | None] = lambda path: None  # as it is on disk now


def summarize(changes: Sequence[FileChange]) -> tuple[str, ...]:
    """Describes any number of changes in a few lines, such as `added lib/ops.py`."""
    groups: dict[str, list[FileChange]] = defaultdict(list)
    for change in changes:
        folder, slash, _ = change.path.partition("/")
        groups[folder + slash].append(change)
    lines = []
    for group in groups.values():
        if len(group) <= _NAMED_FILES:
            lines += [f"{change.status} {change.path}" for change in group]
        else:
            totals = sorted(Counter(change.status for change in group).items())
            counts = ", ".join(f"{count(number, 'file')} {status}" for status, number in totals)
            lines.append(f"{commonpath([change.path for change in group])}/: {counts}")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more"]
    return tuple(lines)
