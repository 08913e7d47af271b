"""Puts goals on top of a commit, one after another, as combining and landing do.

A goal's branch holds only its own work, so that any goal can be left out. What an agent did to make
it fit beside others is kept apart, as a `Settlement`, and is used when those others are there.
"""

from collections.abc import Iterable, Iterator
from copy import copy

from msgspec import Struct

from goaltui.backlog.rows import Settlement
from goaltui.backlog.store import Store
from goaltui.checkout import merging
from goaltui.checkout.git import Git


class Link(Struct, frozen=True):
    goal_id: str
    parent: str
    commit: str


class Chain:
    """It reads the queue once, and never changes. Its methods block."""

    def __init__(self, git: Git, store: Store, start: str) -> None:
        self._git = git
        self.rows = {row.id: row for row in store.rows()}
        self.works = store.works()
        self.start = start
        self.links: tuple[Link, ...] = ()

    @property
    def head(self) -> str:
        return self.links[-1].commit if self.links else self.start

    @property
    def ids(self) -> list[str]:
        return [link.goal_id for link in self.links]

    def in_order(self, ids: Iterable[str]) -> list[str]:
        """Sorts goals as they were combined, but each after the ones that it depends on."""
        wanted = sorted(set(ids), key=lambda each: (self.works[each].place, int(each)))
        found = dict.fromkeys(other for each in wanted for other in (*self.needs(each), each))
        return [each for each in found if each in wanted]

    def needs(self, goal_id: str) -> list[str]:
        """Returns the goals that this one builds on, directly or not, and that are yet to land."""
        found: set[str] = set()
        pending = list(self.rows[goal_id].after)
        while pending:
            row = self.rows[pending.pop()]
            if row.id not in found and row.status not in ("merged", "dropped"):
                found.add(row.id)
                pending += row.after
        return sorted(found, key=lambda each: (self.works[each].place, int(each)))

    def lacks(self, goal_id: str) -> list[str]:
        return [other for other in self.needs(goal_id) if other not in self.ids]

    def add(self, goal_id: str, as_settled: bool = False) -> "tuple[Chain, tuple[str, ...]]":
        """Returns the chain with this goal at its end, and the files that conflict, if any do.

        `as_settled` prefers the goal's settlement even if some of the goals beside it are missing.
        """
        applied = self.apply(goal_id, self.works[goal_id].settled if as_settled else None)
        commit = self._git.scratch_commit(applied.tree, self.head, f"Add goal {goal_id}")
        return self.with_links((*self.links, Link(goal_id, self.head, commit))), applied.conflicts

    def with_links(self, links: tuple[Link, ...]) -> "Chain":
        other = copy(self)
        other.links = links
        return other

    def with_all(self, ids: Iterable[str]) -> "Chain":
        """Adds those of the goals that fit."""
        chain = self
        for goal_id in self.in_order(ids):
            if not chain.lacks(goal_id):
                longer, conflicts = chain.add(goal_id)
                chain = chain if conflicts else longer
        return chain

    def apply(self, goal_id: str, settling: Settlement | None = None) -> merging.Applied:
        """Tries each version of the goal's work. If all conflict, it returns the first result.

        `settling` names the goals that count as being in the chain already.
        """
        results = []
        for base, tip in self._versions(goal_id, settling.beside if settling else ()):
            results.append(merging.apply(self._git, base, tip, self.head, self._examples(goal_id)))
            if not results[-1].conflicts:
                return results[-1]
        return results[0]

    def _examples(self, goal_id: str) -> list[str]:
        return [
            work.settled.commit
            for owner, work in self.works.items()
            if work.settled and goal_id in (owner, *work.settled.beside)
        ]

    def _versions(self, goal_id: str, beside: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yields the changes that stand for the goal, as pairs of commits, the likeliest first."""
        own, settled = self.works[goal_id], self.works[goal_id].current_settlement
        merged = (each for each, row in self.rows.items() if row.status == "merged")
        here = {goal_id, *self.ids, *beside, *merged}
        if settled and here.issuperset(settled.beside):
            yield settled.base, settled.commit
        for owner in sorted(here, key=lambda each: -self.works[each].place):
            later = self.works[owner].current_settlement  # the two may land in the other order
            is_beside = later and later.beside.get(goal_id) == own.commit
            if later and is_beside and (together := self._without(later, here)):
                yield self.works[owner].commit, together
        yield own.base, own.commit
        if settled:  # what is missing may have had no part in the conflict
            yield settled.base, settled.commit

    def _without(self, settled: Settlement, here: set[str]) -> str | None:
        """Takes the goals that are not here out of a settlement, unless that conflicts."""
        commit = settled.commit
        for each in (each for each in reversed(settled.beside) if each not in here):
            tip, base = settled.beside[each], self.works[each].base
            undone = merging.apply(self._git, tip, base, commit, [settled.commit])
            if undone.conflicts or tip != self.works[each].commit:
                return None
            commit = self._git.scratch_commit(undone.tree, commit)
        return commit
