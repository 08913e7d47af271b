"""A workspace's list of goals that were not achieved, so that their changes to tests stay known."""

from contextlib import suppress
from pathlib import Path

import msgspec

from goaltui.goal.state import Goal
from goaltui.util import paths
from goaltui.util.atomic import write_atomically
from goaltui.util.codec import to_json

KEPT = 10


class Unfinished(msgspec.Struct, frozen=True):
    id: str
    text: str
    checks: tuple[str, ...]
    accepted: tuple[str, ...]
    open_keys: tuple[str, ...] | None  # of its findings; None if its last turn was not reviewed
    last_tree: str | None = None  # the files as such a turn left them, unless goaltui was killed

    def is_continued_by(self, goal: Goal) -> bool:
        same_words = self.text.casefold().split() == goal.text.casefold().split()
        return same_words or not set(self.checks).isdisjoint(goal.checks)


class _Stored(msgspec.Struct, frozen=True):
    latest: str = ""  # the id of the goal that last changed the files
    goals: tuple[Unfinished, ...] = ()


class UnfinishedGoals:
    """Its methods block. A list that cannot be read or written counts as empty."""

    def __init__(self, workspace: Path) -> None:
        self._file = paths.workspace_state(workspace) / "unfinished-goals.json"

    def all(self) -> tuple[Unfinished, ...]:
        """Returns them, oldest first."""
        return self._load().goals

    def is_latest(self, goal: Goal) -> bool:
        return self._load().latest in ("", goal.id)

    def store(
        self, goal: Goal, open_keys: tuple[str, ...] | None, last_tree: str | None = None
    ) -> None:
        keys = () if goal.allow_test_changes else open_keys
        entry = Unfinished(goal.id, goal.text, goal.checks, goal.accepted, keys, last_tree)
        others = (each for each in self.all() if each.id != goal.id)
        self._save(_Stored(goal.id, (*others, entry)[-KEPT:]))

    def remove(self, goal_id: str) -> None:
        stored = self._load()
        self._save(_Stored(stored.latest, tuple(g for g in stored.goals if g.id != goal_id)))

    def _load(self) -> _Stored:
        with suppress(OSError, ValueError):
            return msgspec.json.decode(self._file.read_bytes(), type=_Stored)
        return _Stored()

    def _save(self, stored: _Stored) -> None:
        with suppress(OSError):
            paths.make_private(self._file.parent)
            write_atomically(self._file, to_json(stored), 0o600)
