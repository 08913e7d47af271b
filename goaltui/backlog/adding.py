"""Checks new goals and adds them to the queue: all of them, or none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from goaltui import limits
from goaltui.backlog import branches
from goaltui.backlog.markdown import read_goals
from goaltui.backlog.project import Project
from goaltui.backlog.rows import Row, Work, storable
from goaltui.backlog.store import Store
from goaltui.util.errors import UserError
from goaltui.util.text import one_line

ROW_CHARACTERS = 200

NewGoal = tuple[Work, list[int]]  # with the places, among the new goals, of those that it needs


def template(
    project: Project,
    workspace: Path,
    subgoals: Sequence[str],
    checks: Sequence[str],
    flags: Mapping[str, Any] | None,
) -> Work:
    """Returns what the goals that are added together have in common."""
    project.require_commit()
    origin = project.git.current_branch() or project.git.run("rev-parse", "HEAD")
    folder = str(workspace.relative_to(project.top))
    return Work(
        "", tuple(subgoals), tuple(checks), storable(flags or {}), folder=folder, origin=origin
    )


def filled(
    common: Work, text: str, subgoals: Sequence[str] = (), checks: Sequence[str] = ()
) -> Work:
    text = limits.require_text(text, "goal", limits.GOAL_CHARACTERS)
    subgoals, checks = limits.require_criteria(
        text, (*subgoals, *common.subgoals), (*checks, *common.checks)
    )
    return replace(common, text=text, subgoals=subgoals, checks=checks)


def from_list(common: Work, markdown: str) -> list[NewGoal]:
    listed = read_goals(markdown)
    places = {goal.line: place for place, goal in enumerate(listed)}
    goals = []
    for goal in listed:
        try:
            work = filled(common, goal.text, goal.subgoals, goal.checks)
        except UserError as error:
            raise UserError(f"Line {goal.line}: {error}") from None
        goals.append((work, [places[line] for line in goal.after]))
    return goals


def insert(project: Project, store: Store, goals: list[NewGoal], after: Sequence[str]) -> list[str]:
    """Adds the goals, each after the queue's goals with these ids. Returns the new ids."""
    taken = branches.existing(project.git)
    for other in map(store.row, after):
        if other.status == "dropped":
            raise UserError(f"Goal {other.id} was dropped, so no goal can depend on it.")
    with store.transaction():
        first = store.next_number()
        ids = [str(first + place) for place in range(len(goals))]
        for goal_id, (work, places) in zip(ids, goals, strict=True):
            earlier = tuple(dict.fromkeys([*after, *(ids[place] for place in places)]))
            branch = branches.name_for(goal_id, work.text, taken)
            store.insert(Row(goal_id, one_line(work.text, ROW_CHARACTERS), branch, earlier), work)
    return ids
