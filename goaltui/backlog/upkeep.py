"""Removes what the queue no longer needs, and says what it keeps."""

import os
import time
from contextlib import suppress

from goaltui.backlog import keeping
from goaltui.backlog.goal_branch import KEPT_DAYS, GoalBranch
from goaltui.backlog.project import Project
from goaltui.backlog.store import Store
from goaltui.util import locks, paths
from goaltui.util.errors import UserError
from goaltui.util.text import count


def clean_up(project: Project, store: Store) -> None:
    """Finishes what a killed process left, and removes the state of goals that ended long ago."""
    rows = store.rows()
    for row in rows:
        if row.status not in ("achieved", "merged", "dropped") or not row.session:
            continue
        # What cannot be removed now, as on a full disk, is tried again next time.
        with locks.if_free(store.lock_file(row.id)) as free, suppress(UserError, OSError):
            if not free or store.row(row.id).status != row.status:
                continue
            checkout, ended = GoalBranch(project, store, row.id), store.work(row.id).ended
            if row.status == "achieved":
                checkout.close()
            elif not ended:
                checkout.clear()
                store.update_work(row.id, ended=time.time())
            elif time.time() > ended + KEPT_DAYS * 24 * 3600:
                checkout.expire()
    for name, lock in (("merge", store.merge_file), ("combining", store.combining_file)):
        with locks.if_free(lock) as free:
            for home in project.worktrees.glob(f"{name}*") if free else ():
                project.worktree(home.name).remove()
    if rows and all(row.status in ("merged", "dropped") for row in rows):
        store.forget_passed()


def forgotten(project: Project, store: Store) -> list[str]:
    """Names the files of goals that the database does not know, as after it was lost."""
    known = {row.id for row in store.rows()}
    return [
        f"The queue no longer knows goal {number}. Its files are kept in {home}"
        for home in sorted(project.worktrees.glob("*"))
        if (number := home.name.partition(".")[0]).isdecimal() and number not in known
    ]


def describe(project: Project, store: Store) -> list[str]:
    if not (rows := store.rows()):
        return forgotten(project, store)
    states = [paths.workspace_state(GoalBranch(project, store, row.id).workspace) for row in rows]
    size = sum(map(keeping.size_of, (project.state, project.worktrees, *states)))
    return [
        f"{size / 1e6:,.1f} MB for {count(len(rows), 'goal')}. A goal's session and branch are "
        f"removed {KEPT_DAYS} days after it is merged or dropped.",
        *(
            f"Goal {row.id}'s ignored files stay in {row.kept}"
            for row in rows
            if os.path.exists(row.kept)
        ),
        *forgotten(project, store),
    ]
