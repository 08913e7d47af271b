"""Checks new goals and adds them to the queue: all of them, or none."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from goaltui import config, limits
from goaltui.backlog import branches
from goaltui.backlog.github import without_quoted_issue
from goaltui.backlog.markdown import ListedGoal
from goaltui.backlog.project import Project
from goaltui.backlog.rows import Row, Work, storable
from goaltui.backlog.store import Store
from goaltui.backlog.transitions import TEXT_CHARACTERS
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.text import count, one_line


@dataclass(frozen=True, slots=True)
class Shared:
    """What applies to each of the goals that are added together."""

    subgoals: Sequence[str] = ()
    checks: Sequence[str] = ()
    after: Sequence[str] = ()
    flags: Mapping[str, Any] = field(default_factory=dict)  # as `config.parse` gives them


@dataclass(slots=True)
class Added:
    goals: list[tuple[Row, Work]] = field(default_factory=list)
    known: list[str] = field(default_factory=list)  # the ids of those that the queue had already

    @property
    def ids(self) -> list[str]:
        return [row.id for row, _ in self.goals]

    @property
    def skipped(self) -> list[str]:
        ids = one_line(", ".join(self.known), 200)
        return [f"{count(len(self.known), 'goal')} that the queue has already: {ids}"] * bool(ids)


def add(
    project: Project,
    store: Store,
    workspace: Path,
    goals: Sequence[ListedGoal],
    shared: Shared,
    *,
    only_new: bool = True,
    dry_run: bool = False,
) -> Added:
    """With `only_new`, a goal with the text or the issue of one in the queue is left out."""
    project.require_commit()
    origin = project.git.current_branch() or project.git.run("rev-parse", "HEAD")
    common = Work("", folder=str(workspace.relative_to(project.top)), origin=origin)
    works = [_work(goal, shared, common) for goal in goals]
    taken, added = branches.existing(project.git), Added()
    require_usable(store, shared.after)
    with store.transaction():
        existing = _existing(store) if only_new else {}
        first, ids = store.next_number(), []
        new: list[tuple[str, ListedGoal, Work]] = []
        for goal, work in zip(goals, works, strict=True):
            if same := existing.get(_identity(work)):
                added.known.append(goal_id := same.popleft())
            else:
                goal_id = str(first + len(new))
                new.append((goal_id, goal, work))
            ids.append(goal_id)
        for goal_id, goal, work in new:
            after = tuple(dict.fromkeys([*shared.after, *(ids[n] for n in goal.after)]))
            branch = branches.name_for(goal_id, work.text, taken)
            row = Row(
                goal_id, one_line(without_quoted_issue(work.text), TEXT_CHARACTERS), branch, after
            )
            added.goals.append((row, work))
            if not dry_run:
                store.insert(row, work)
    return added


def with_criteria(work: Work, text: str, subgoals: Sequence[str], checks: Sequence[str]) -> Work:
    text = limits.require_text(text, "goal", limits.GOAL_CHARACTERS)
    subgoals, checks = limits.require_criteria(text, subgoals, checks)
    return replace(work, text=text, subgoals=subgoals, checks=checks)


def require_usable(store: Store, dependencies: Sequence[str]) -> None:
    for other in map(store.row, dependencies):
        if other.status == "dropped":
            raise UserError(f"Goal {other.id} was dropped, so no goal can depend on it.")


def _work(goal: ListedGoal, shared: Shared, common: Work) -> Work:
    flags = dict(shared.flags)
    try:
        if goal.tests_may_change:
            globs = config.parse("tests_may_change", [*goal.tests_may_change], "“tests may change”")
            flags["tests_may_change"] = (*flags.get("tests_may_change", ()), *globs)
        work = replace(common, flags=storable(flags), issue=goal.issue)
        subgoals, checks = (*goal.subgoals, *shared.subgoals), (*goal.checks, *shared.checks)
        return with_criteria(work, goal.text, subgoals, checks)
    except UserError as error:
        raise UserError(f"Line {goal.line}: {error}" if goal.line else str(error)) from None


def _existing(store: Store) -> dict[tuple[str, str], deque[str]]:
    """A dropped goal does not count, so that dropping one and adding it again starts it afresh."""
    found: dict[tuple[str, str], deque[str]] = defaultdict(deque)
    for row in store.rows():
        if row.status != "dropped":
            found[_identity(store.work(row.id))].append(row.id)
    return found


def _identity(work: Work) -> tuple[str, str]:
    return work.folder, work.issue or " ".join(work.text.split())
