"""What the command line and the app can do with a project's queue.

The methods block, and any thread may call them. A refusal is a `UserError`.
"""

import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goaltui import config, limits
from goaltui.backlog import adding, transitions, upkeep
from goaltui.backlog.chain import Chain
from goaltui.backlog.elsewhere import has_work
from goaltui.backlog.goal_branch import KEPT_DAYS, GoalBranch
from goaltui.backlog.markdown import ListedGoal
from goaltui.backlog.message import landing_message
from goaltui.backlog.project import Project
from goaltui.backlog.rows import PROVED, Feedback, Row, Work, storable
from goaltui.backlog.store import Store
from goaltui.checkout.fast_forward import recover
from goaltui.goal.state import Goal, PauseReason
from goaltui.util import locks
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.threads import to_the_end

if TYPE_CHECKING:  # listing the queue does not load the review
    from goaltui.backlog.merge import Landing, MergeResult

GOAL_VARIABLE = "GOALTUI_GOAL_ID"
STOP_SECONDS = 30  # for a goal's process to end
POLL_SECONDS = 0.02
# With -P, Python imports nothing from the project's folder.
_START_RUNNER = ("-P", "-m", "goaltui", "queue", "run", "--detach", "--queued-only")


class Backlog:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._looked_at: object = None  # the branches, when merged work was last looked for

    @cached_property
    def project(self) -> Project:
        return Project.containing(self._workspace)

    @cached_property
    def store(self) -> Store:
        return Store(self.project)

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
        return landing_message(self.project.git, self.store.work(goal_id))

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
            if (row := self.store.row(goal_id)).status == "merged":
                raise UserError(f"Goal {goal_id} was merged meanwhile.")
            detail = "It had committed nothing."
            if commit := self.checkout(goal_id).discard():
                command = f"git branch {row.branch} {commit}"
                detail = f"To get its work back within {KEPT_DAYS} days: {command}"
            self.store.apply(goal_id, transitions.drop, detail)
        said = [f"Dropped goal {goal_id}.", *self._release_from(goal_id)]
        if kept := self.store.row(goal_id).kept:
            said.append(f"The files that no commit holds are in {kept}.")
        return " ".join([*said, detail])

    def clean_up(self) -> None:
        upkeep.clean_up(self.project, self.store)

    def kept(self) -> list[str]:
        """Returns sentences about worktrees that the queue has forgotten."""
        return upkeep.forgotten(self.project, self.store)

    def notice_merged(self, also: str = "") -> list[str]:
        """Marks the achieved goals whose work has reached the branch that they were added on.

        Returns their ids. `also` names one more branch to look at.
        """
        git, found = self.project.git, list[str]()
        if not (achieved := [row for row in self.store.rows() if row.status == "achieved"]):
            return found
        listed = git.run("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads")
        if (looked_at := (listed, achieved, also)) == self._looked_at:
            return found
        heads = dict(line.split(" ") for line in listed.splitlines())
        for row in achieved:
            work = self.store.work(row.id)
            if (own := f"refs/heads/{row.branch}") not in heads and not git.commit_of(work.commit):
                self.store.apply(row.id, transitions.drop, "The repository has lost its commits.")
                continue
            if heads.get(own, work.commit) != work.commit:
                work = replace(work, commit=heads[own], pushed="", landed="", settled=None)
            for name in {work.origin, also} & heads.keys() - {own}:
                if heads[name] != work.base and has_work(git, heads[name], work):
                    with locks.if_free(self.store.lock_file(row.id)) as free:
                        if free and self.store.row(row.id).status == "achieved":
                            branch = name.removeprefix("refs/heads/")
                            self.checkout(row.id).record_merge(heads[name], branch)
                            found.append(row.id)
        self._looked_at = looked_at
        return found

    async def land(
        self,
        ids: Sequence[str] | None,
        settings: config.Settings,
        on_progress: Callable[[str], None] = lambda _: None,
        chosen: Collection[str] = (),
        terminal: bool = False,
    ) -> "dict[str, MergeResult]":
        """Lands these goals, or with None every achieved one. Returns each goal's result.

        The flags that a goal ran with replace `settings`, apart from those named in `chosen`.
        With `terminal`, signing may ask for a passphrase there.
        """
        from goaltui.backlog.merge import MergeResult

        for goal_id in ids or ():
            self._require_achieved(goal_id)
            await to_the_end(self._require_other_branch, goal_id)
        git = self.project.git
        if (branch := await to_the_end(git.current_branch)) is None:
            raise UserError("No branch is checked out. Switch to the branch to merge into.")
        async with locks.waiting_for(self.store.merge_file):
            if undone := await to_the_end(recover, git):
                on_progress(undone)
            results = {
                each: MergeResult(True, f"Goal {each} was merged already.")
                for each in await to_the_end(self.notice_merged, branch)
                if ids is None or each in ids
            }
            achieved = (row for row in self.store.rows() if row.status == "achieved")
            wanted = [each for each in ids or (row.id for row in achieved) if each not in results]
            if wanted:
                await to_the_end(self._require_earlier_goals, wanted, ids is not None)
                async with self._landing(
                    wanted, settings, on_progress, chosen, terminal
                ) as landing:
                    results |= await landing.run(wanted)
        await to_the_end(self.clean_up)
        return results

    async def final_commit(
        self, goal_id: str, parent: str | None = None, terminal: bool = False
    ) -> str:
        """Returns the commit that an achieved goal would land as on `parent`. No branch moves."""
        async with (
            locks.waiting_for(self.store.merge_file),
            self._landing([goal_id], config.load({}), lambda _: None, (), terminal) as landing,
        ):
            return await landing.commit_alone(goal_id, parent)

    @asynccontextmanager
    async def _landing(
        self,
        ids: Sequence[str],
        settings: config.Settings,
        on_progress: Callable[[str], None],
        chosen: Collection[str],
        terminal: bool,
    ) -> "AsyncIterator[Landing]":
        from goaltui.backlog.merge import Landing
        from goaltui.backlog.trial import Trials

        def settings_of(goal_id: str) -> config.Settings:
            ran_with = config.load(flags := self.flags(goal_id, {}))
            own = {name: getattr(ran_with, name) for name in flags if name not in chosen}
            return replace(settings, **own)

        async with AsyncExitStack() as stack:
            for goal_id in dict.fromkeys(ids):
                await stack.enter_async_context(locks.waiting_for(self.store.lock_file(goal_id)))
                self._require_achieved(goal_id)  # another process may have changed it meanwhile
            if GOAL_VARIABLE not in os.environ:  # a check may need it
                os.environ[GOAL_VARIABLE] = ids[-1]
                stack.callback(os.environ.pop, GOAL_VARIABLE, None)
            trials = Trials(self.project, self.store, "merge", settings_of, on_progress)
            await stack.enter_async_context(trials)
            yield await to_the_end(Landing, trials, self.store, terminal)

    def _require_earlier_goals(self, ids: list[str], are_named: bool) -> None:
        chain, current = Chain(self.project.git, self.store, ""), self.project.git.current_branch()
        for goal_id in ids:
            if current == f"refs/heads/{chain.rows[goal_id].branch}":
                self._require_other_branch(goal_id)
            if are_named and (
                lacking := [each for each in chain.needs(goal_id) if each not in ids]
            ):
                raise UserError(
                    f"Goal {goal_id} depends on goal {lacking[0]}. Merge that one first."
                )

    def _release_from(self, dropped: str) -> list[str]:
        """Goes back to the achieved work of each goal that was paused over the dropped one."""
        git, said = self.project.git, []
        for goal_id, work in self.store.works().items():
            if dropped not in (work.settling or work.feedback).beside or not work.achieved:
                continue
            with locks.if_free(self.store.lock_file(goal_id)) as free:
                chain = Chain(git, self.store, git.commit_of(work.origin) or work.base)
                achieved = [each for each, row in chain.rows.items() if row.status == "achieved"]
                is_waiting = free and chain.rows[goal_id].status == "paused"
                chain.works[goal_id] = replace(work, settled=None)
                if is_waiting and not chain.with_all(achieved).add(goal_id)[1]:
                    self.checkout(goal_id).give_up_repair()
                    said.append(f"Goal {goal_id} was paused over it, and is achieved again.")
        return said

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
        feedback = replace(feedback, refill=True)
        self.store.update_work(row.id, feedback=feedback, merge_failure=None, repairs=0, landed="")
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
