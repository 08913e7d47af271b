"""Changes a goal that is queued or paused, from flags or from a form that the user has edited."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from goaltui import config
from goaltui.backlog import adding
from goaltui.backlog.api import Backlog
from goaltui.backlog.rows import Work, storable
from goaltui.goal.contract import read_sections, write_sections
from goaltui.util.errors import UserError
from goaltui.util.records import replace

_HEADINGS = ("goal", "subgoals", "checks", "after", "hosts")


def edit(
    backlog: Backlog,
    goal_id: str,
    text: str | None = None,
    subgoals: Sequence[str] | None = None,
    checks: Sequence[str] | None = None,
    after: Sequence[str] | None = None,
    flags: Mapping[str, Any] | None = None,
) -> None:
    """Each value that is given replaces the old one."""
    with backlog.store.transaction():
        row, work = backlog.store.row(goal_id), present_work(backlog, goal_id)
        work = adding.with_criteria(
            replace(work, flags={**work.flags, **storable(flags or {})}),
            work.text if text is None else text,
            work.subgoals if subgoals is None else subgoals,
            work.checks if checks is None else checks,
        )
        after = row.after if after is None else tuple(dict.fromkeys(after))
        if set(after) != set(row.after):
            adding.require_usable(backlog.store, after)
            if goal_id in with_dependencies(backlog, after):
                raise UserError(f"Goal {goal_id} would depend on itself, in a circle.")
            if work.base:
                raise UserError(
                    f"Goal {goal_id} has started, so the work that it builds on is fixed. "
                    "To change that, drop it and add it again."
                )
        backlog.edit(goal_id, work, after)


def allow_hosts(backlog: Backlog, goal_id: str, hosts: Sequence[str]) -> None:
    """Lets the goal reach these hosts too."""
    known = _hosts(backlog, goal_id)
    if not set(hosts).issubset(known):
        edit(backlog, goal_id, flags={"allowed_hosts": tuple(dict.fromkeys((*known, *hosts)))})


def as_form(backlog: Backlog, goal_id: str) -> str:
    row, work = backlog.store.row(goal_id), present_work(backlog, goal_id)
    values = ([work.text], work.subgoals, work.checks, row.after, _hosts(backlog, goal_id))
    form = write_sections(dict(zip(_HEADINGS, values, strict=True)))
    return re.sub(r"\n\n(?=\S)", "\n", form).strip()  # the board has few rows to spare


def from_form(backlog: Backlog, goal_id: str, form: str) -> None:
    goal, subgoals, checks, after, hosts = read_sections(form, _HEADINGS)
    allowed = config.parse("allowed_hosts", list(hosts), "Hosts")
    flags = {"allowed_hosts": allowed} if allowed != _hosts(backlog, goal_id) else {}
    ids = re.findall(r"[^\s,#]+", " ".join(after))
    edit(backlog, goal_id, "\n".join(goal), subgoals, checks, ids, flags)


def with_dependencies(backlog: Backlog, ids: Sequence[str]) -> set[str]:
    """Returns these goals, and all that they depend on."""
    found: set[str] = set()
    pending = list(ids)
    while pending:
        if (goal_id := pending.pop()) not in found:
            found.add(goal_id)
            pending += backlog.store.row(goal_id).after
    return found


def present_work(backlog: Backlog, goal_id: str) -> Work:
    """Includes what its session has gained since it was added, such as a comment as a subgoal."""
    work, goal = backlog.store.work(goal_id), backlog.goal(goal_id)
    if goal is None or work.edited:
        return work
    return replace(work, text=goal.text, subgoals=goal.subgoals, checks=goal.checks)


def _hosts(backlog: Backlog, goal_id: str) -> tuple[str, ...]:
    return tuple(backlog.flags(goal_id, {}).get("allowed_hosts", ()))
