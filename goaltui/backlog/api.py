"""What the command line and the app can do with a project's queue.

The methods block, and any thread may call them. A refusal is a `UserError`.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from goaltui import config, limits
from goaltui.backlog import adding, transitions
from goaltui.backlog.commits import commit_message
from goaltui.backlog.goal_branch import GoalBranch
from goaltui.backlog.markdown import ListedGoal
from goaltui.backlog.merge import Merge, MergeResult
from goaltui.backlog.project import Project
from goaltui.backlog.rows import PROVED, Feedback, Row, Work, storable
from goaltui.backlog.store import Store
from goaltui.goal.state import Goal, PauseReason
from goaltui.util import locks
from goaltui.util.errors import UserError
from goaltui.util.threads import to_the_end

STOP_SECONDS = 30  # for a goal's process to end
POLL_SECONDS = 0.02
# With -P, Python imports nothing from the project's folder.
_START_RUNNER = ("-P", "-m", "goaltui", "queue", "run", "--detach", "--queued-only")


class Backlog:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace

    @cached_property
    def project(self) -> Project:
        return Project.containing(self._workspace)

    @cached_property
    def store(self) -> Store:
        return Store(self.project.state)

    def rows(self) -> list[Row]:
        """Returns every goal, oldest first. A queued goal's detail says what it waits for."""
        rows = {row.id: row for row in self.store.rows()}
        return [_with_wait(row, rows.__getitem__) for row in rows.values()]

    def row(self, goal_id: str) -> Row:
        return _with_wait(self.store.row(goal_id), self.store.row)

    def goal(self, goal_id: str) -> Goal | None:
        self.store.row(goal_id)
        return self.store.goal(goal_id)

    def diff(self, goal_id: str) -> str:
        return self.checkout(goal_id).diff()

    def socket(self, goal_id: str) -> Path:
        return self.store.socket_file(goal_id)

    def flags(self, goal_id: str, of_run: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the settings that the goal was added with, over those of the run.

        A run that is given none repeats the goal's last run, as when the app sends a goal back.
        """
        work = self.store.work(goal_id)
        return {**(of_run or _parsed(work.run_flags)), **_parsed(work.flags)}

    def remember_run(self, goal_id: str, flags: Mapping[str, Any]) -> None:
        if flags:
            self.store.update_work(goal_id, run_flags=storable(flags))

    def checkout(self, goal_id: str) -> GoalBranch:
        return GoalBranch(self.project, self.store, goal_id)

    def add(
        self,
        text: str,
        subgoals: Sequence[str] = (),
        checks: Sequence[str] = (),
        after: Sequence[str] = (),
        flags: Mapping[str, Any] | None = None,
    ) -> str:
        """Adds a goal, and returns its id. `flags` holds settings as `config.parse` gives them."""
        shared = adding.Shared(subgoals, checks, after, flags or {})
        return self.add_goals([ListedGoal(text)], shared, only_new=False).ids[0]

    def add_goals(
        self,
        goals: Sequence[ListedGoal],
        shared: adding.Shared,
        *,
        only_new: bool = True,
        dry_run: bool = False,
    ) -> adding.Added:
        """Adds all of the goals or none."""
        place = self.project, self.store, self._workspace
        return adding.add(*place, goals, shared, only_new=only_new, dry_run=dry_run)

    def edit(self, goal_id: str, work: Work, after: tuple[str, ...]) -> None:
        """Gives a queued or paused goal the text, criteria and settings of `work`."""
        with self.store.transaction():
            if (status := self.store.row(goal_id).status) not in ("queued", "paused"):
                raise UserError(f"Goal {goal_id} is {status}. Only a waiting goal can be changed.")
            self.store.update_work(
                goal_id,
                text=work.text,
                subgoals=work.subgoals,
                checks=work.checks,
                flags=work.flags,
                edited=True,
            )
            self.store.apply(goal_id, transitions.edit, work.text, after)

    def commit_message(self, goal_id: str) -> str:
        """Returns the message that the goal will land with."""
        work = self.store.work(goal_id)
        return work.message or commit_message(self.goal(goal_id) or Goal(goal_id, work.text))

    def set_commit_message(self, goal_id: str, message: str) -> None:
        """An empty message brings goaltui's own back."""
        self.store.update_work(goal_id, message=message.strip())

    def start(self, ids: Sequence[str] = ()) -> None:
        """Starts a runner in the background, for these goals or for all, unless one takes all."""
        with locks.if_free(self.store.runners_file) as no_runner:
            if not no_runner:
                return
        command = [sys.executable, *_START_RUNNER, *ids]
        result = subprocess.run(
            command, cwd=self.project.top, input=b"", capture_output=True, start_new_session=True
        )
        if result.returncode:
            cause = result.stderr.decode(errors="replace").strip().removeprefix("goaltui: ")
            raise UserError(f"The queue cannot start, so its goals are still waiting. {cause}")

    def pause(self, goal_id: str) -> None:
        """Pauses a queued or running goal, and waits until its process has ended."""
        with self.store.transaction():
            row = self.store.row(goal_id)
            if row.status not in ("queued", "running"):
                raise UserError(f"Goal {goal_id} is {row.status}, so there is nothing to pause.")
            self._ask_to_stop(row, "user")
        self._wait_until_stopped(goal_id)

    def stop(self) -> list[str]:
        """Pauses every goal as interrupted, so that the next run continues it. Returns the ids."""
        with self.store.transaction():
            abandoned = self.store.abandoned()
            rows = self.store.rows()
            rows = [
                row for row in rows if row.status in ("queued", "running") or row.id in abandoned
            ]
            for row in rows:
                self._ask_to_stop(row, "interrupted")
        for row in rows:
            self._wait_until_stopped(row.id)
        return [row.id for row in rows]

    def resume(self, goal_id: str, comment: str = "") -> None:
        """Queues a paused goal again, or sends an achieved one back to the agent."""
        comment = comment.strip()
        self._require_other_branch(goal_id)
        with self.store.transaction():
            row, work = self.store.row(goal_id), self.store.work(goal_id)
            if row.status == "achieved" and not comment and not work.merge_failure:
                raise UserError(f"Goal {goal_id} is achieved. To send it back, add a comment.")
            if row.status not in ("paused", "achieved", "queued"):
                raise UserError(f"Goal {goal_id} is {row.status}, so it cannot be resumed.")
            earlier = work.merge_failure or work.feedback
            if comments := "\n\n".join(filter(None, (earlier.comment, comment))):
                comments = limits.require_text(comments, "comment", limits.SUBGOAL_CHARACTERS)
            self._queue_again(row, replace(earlier, comment=comments))

    def accept(self, goal_id: str) -> None:
        """Accepts the test changes that paused the goal, and queues it again."""
        with self.store.transaction():
            if (row := self.store.row(goal_id)).reason != "needs_review":
                raise UserError(f"Goal {goal_id} is not waiting for a review of its test changes.")
            self._queue_again(row, replace(self.store.work(goal_id).feedback, accept=True))

    def drop(self, goal_id: str) -> str:
        """Discards the goal, its worktree and its branch. Returns how to get the work back."""
        self._require_other_branch(goal_id)
        with self.store.transaction():
            if (row := self.store.row(goal_id)).status in ("merged", "dropped"):
                raise UserError(f"Goal {goal_id} is {row.status} already.")
            if row.status != "achieved":
                self._ask_to_stop(row, "user")
        self._wait_until_stopped(goal_id)
        with locks.holding(self.store.lock_file(goal_id)):
            if self.store.row(goal_id).status == "merged":
                raise UserError(f"Goal {goal_id} was merged meanwhile.")
            detail = "It had changed nothing."
            if commit := self.checkout(goal_id).discard():
                branch = self.store.row(goal_id).branch
                detail = f"To get its work back: git branch {branch} {commit}"
            self.store.apply(goal_id, transitions.drop, detail)
        return f"Dropped goal {goal_id}. {detail}"

    def notice_merged(self) -> list[str]:
        """Marks the achieved goals whose work has reached their branches. Returns their ids."""
        git, found = self.project.git, []
        for row in self.store.rows():
            work = self.store.work(row.id)
            if row.status == "achieved" and git.contains(work.origin, work.commit):
                self.store.apply(row.id, transitions.merge, "Merged elsewhere.")
                found.append(row.id)
        return found

    async def land(
        self,
        ids: Sequence[str] | None,
        settings: config.Settings,
        on_progress: Callable[[str], None] = lambda _: None,
        chosen: Collection[str] = (),
        terminal: bool = False,
    ) -> dict[str, MergeResult]:
        """Lands these goals, or with None every achieved one. Returns each goal's result."""
        wanted = ids or [row.id for row in self.store.rows() if row.status == "achieved"]
        return {each: await self.merge(each, settings, on_progress, chosen) for each in wanted}

    async def merge(
        self,
        goal_id: str,
        settings: config.Settings,
        on_progress: Callable[[str], None] = lambda _: None,
        chosen: Collection[str] = (),
    ) -> MergeResult:
        """Merges an achieved goal into the current branch, if its checks pass on the result.

        The flags that the goal ran with replace `settings`, apart from those named in `chosen`.
        """
        self._require_achieved(goal_id)
        await to_the_end(self._require_other_branch, goal_id)
        flags = self.flags(goal_id, {})
        ran_with = config.load(flags)
        own = {name: getattr(ran_with, name) for name in flags if name not in chosen}
        async with (
            locks.waiting_for(self.store.merge_file),
            locks.waiting_for(self.store.lock_file(goal_id)),
        ):
            self._require_achieved(goal_id)  # another process may have merged it meanwhile
            merge = await to_the_end(Merge, self.project, self.store, goal_id)
            return await merge.run(replace(settings, **own), on_progress)

    async def final_commit(
        self, goal_id: str, parent: str | None = None, terminal: bool = False
    ) -> str:
        """Returns one commit with the goal's files and its message. No branch moves."""
        work, git = self.store.work(goal_id), self.project.git.with_author()
        if parent and git.changed_paths(parent, work.base):
            raise UserError(f"Goal {goal_id} did not start from the files of {parent[:12]}.")
        tree, message = f"{work.commit}^{{tree}}", self.commit_message(goal_id)
        return git.run("commit-tree", tree, "-p", parent or work.base, feed=message)

    def _require_achieved(self, goal_id: str) -> None:
        if (status := self.store.row(goal_id).status) != "achieved":
            raise UserError(f"Goal {goal_id} is {status}. Only an achieved goal can be merged.")

    def _require_other_branch(self, goal_id: str) -> None:
        branch = self.store.row(goal_id).branch
        if self.project.git.current_branch() == f"refs/heads/{branch}":
            raise UserError(f"You have {branch} checked out. Switch back to your own branch first.")

    def _ask_to_stop(self, row: Row, reason: PauseReason) -> None:
        if row.status == "running":
            self.store.apply(row.id, transitions.ask_to_stop, reason)
        else:
            self.store.apply(row.id, transitions.pause, reason)

    def _queue_again(self, row: Row, feedback: Feedback) -> None:
        after = row.after
        if not self.store.work(row.id).base:  # it will now start without a dropped goal's work
            after = tuple(other for other in after if self.store.row(other).status != "dropped")
        self.store.update_work(row.id, feedback=feedback, merge_failure=None)
        self.store.apply(row.id, transitions.edit, row.text, after)
        self.store.apply(row.id, transitions.queue)

    def _wait_until_stopped(self, goal_id: str) -> None:
        deadline = time.monotonic() + STOP_SECONDS
        while locks.is_locked(self.store.lock_file(goal_id)):
            if time.monotonic() > deadline:
                raise UserError(f"Another goaltui is still working on goal {goal_id}. Try again.")
            time.sleep(POLL_SECONDS)


def _parsed(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: config.parse(name, value, name) for name, value in stored.items()}


def _with_wait(row: Row, find: Callable[[str], Row]) -> Row:
    for other in map(find, row.after if row.status == "queued" else ()):
        if other.status == "dropped":
            return replace(
                row,
                detail=f"It depends on dropped goal {other.id}. Resume it to run it anyway.",
            )
        if other.status not in PROVED:
            return replace(row, detail=f"Waits for goal {other.id}, which is {other.status}.")
    if row.status == "queued" and row.capped:
        return replace(row, detail="Not started, because the last run reached its cost cap.")
    return row
