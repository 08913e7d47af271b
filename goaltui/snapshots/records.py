"""Loads and saves what is known about each goal's snapshots, apart from the files themselves."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from goaltui.snapshots.selection import MOST_BYTES, MOST_FILES
from goaltui.util.atomic import write_atomically
from goaltui.util.text import count
from goaltui.workspace.ignore import RuleFile

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Snapshot:
    tree: str
    rules: tuple[RuleFile, ...]  # the ignore files that applied
    left_out: str | None = None  # the tree of fingerprints; format 1 has none
    essentials_only: bool = False
    unlisted: tuple[str, ...] = ()  # folders that could not be examined
    backup: str | None = field(default=None, compare=False)  # of ignored files and git's stash

    def not_examined(self) -> tuple[str, ...]:
        sentences = []
        if self.essentials_only:
            sentences.append(
                f"The workspace is over the snapshot limit of {MOST_FILES:,} files or "
                f"{MOST_BYTES // 2**30} GB, so only tests and small source files were examined. "
                "Changes to other files are only listed."
            )
        if self.unlisted:
            names = ", ".join(self.unlisted[:5]) + (", …" if self.unlisted[5:] else "")
            sentences.append(
                f"{count(len(self.unlisted), 'folder')} could not be read, or came after too many "
                f"other files, so changes there were not examined: {names}"
            )
        return tuple(sentences)


class Start(msgspec.Struct, frozen=True):
    """Where a goal began, before any commit from outside moved its baseline."""

    baseline: Snapshot
    commit: str
    time: int


@dataclass(slots=True)
class Record:
    labels: dict[str, Snapshot] = field(default_factory=dict)  # oldest first
    undo_points: list[Snapshot] = field(default_factory=list)  # the next to return to is last
    start: Start | None = None
    head: str | None = None  # the commit that the baseline and `outside` are up to date with
    outside: tuple[str, ...] = ()
    omitted: dict[str, set[bytes]] = field(default_factory=dict)  # format 1's left-out paths

    def __post_init__(self) -> None:
        if not self.undo_points and "undo" in self.labels:  # format 1's only undo point
            self.undo_points.append(self.labels["undo"])

    def with_tree(self, tree: str) -> list[Snapshot]:
        """Returns the snapshots that have this tree, oldest first."""
        return [each for each in (*self.undo_points, *self.labels.values()) if each.tree == tree]


class Step(msgspec.Struct, frozen=True):
    """A message, or a run of a goal, that /undo can take back."""

    title: str
    goal: str | None
    before: Snapshot
    after: Snapshot | None = None  # None while it runs, or if goaltui was killed
    paths: tuple[str, ...] = ()  # those that it changed
    head: str | None = None  # the user's commit when it began
    midway: tuple[Snapshot, ...] = ()  # between the agent's calls, and without their rules


@dataclass(slots=True)
class SessionRecord:
    origin: Snapshot | None = None  # the files before the session changed any
    done: list[Step] = field(default_factory=list)  # the next to undo is last
    undone: list[Step] = field(default_factory=list)  # each reverses an undo


def load(file: Path, kind: type[T]) -> T:
    """Reads the value. A missing or damaged file gives an empty one."""
    try:
        return msgspec.msgpack.decode(file.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError):
        return kind()


def save(file: Path, value: object) -> None:
    write_atomically(file, msgspec.msgpack.encode(value), 0o600)
