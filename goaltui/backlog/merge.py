"""Merges a goal into the user's branch, once its checks have passed on the merged files."""

from collections.abc import Callable
from dataclasses import dataclass

from goaltui.backlog import transitions
from goaltui.backlog.goal_branch import GoalBranch
from goaltui.backlog.project import Project
from goaltui.backlog.rows import Feedback
from goaltui.backlog.store import Store
from goaltui.checkout.git import GitFailed
from goaltui.config import Settings
from goaltui.goal.state import CheckResult
from goaltui.proof.checks import Checks
from goaltui.sandbox.choice import sandbox_for_checks
from goaltui.sandbox.scratch import remove_tree
from goaltui.sandbox.shell import Shell
from goaltui.util import paths
from goaltui.util.errors import UserError
from goaltui.util.text import clip, count, ending, one_line
from goaltui.util.threads import to_the_end

OUTPUT_CHARACTERS = 2_000
FILE_NAMES_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class MergeResult:
    merged: bool
    message: str


class Merge:
    """One attempt. The caller holds the goal's lock and the queue's merge lock."""

    def __init__(self, project: Project, store: Store, goal_id: str) -> None:
        self._project = project
        self._git = project.git
        self._store = store
        self._id = goal_id
        self._checkout = GoalBranch(project, store, goal_id)
        if (branch := self._git.current_branch()) is None:
            raise UserError("No branch is checked out. Switch to the branch to merge into.")
        self._branch = branch.removeprefix("refs/heads/")
        self._target = self._git.run("rev-parse", "HEAD")
        self._work = self._checkout.tip()
        work = store.work(goal_id)
        self._base, self._folder, self._has_packages = work.base, work.folder, work.has_packages
        # It may have started from a dropped goal, another branch, or commits that were rebased
        # since. The review showed none of that work, so the merge must not bring it in.
        self._own_changes_only = self._git.lacks_work_of(self._target, self._base)
        # The packages that the goal installed belong to its worktree's path.
        self._copy = project.worktree(goal_id if self._has_packages else "merge")
        self._workspace = self._copy.root / self._folder

    async def run(self, settings: Settings, on_progress: Callable[[str], None]) -> MergeResult:
        await to_the_end(self._require_earlier_goals)
        goal, proved = self._store.goal(self._id), self._store.work(self._id).commit
        checks = goal.checks if goal else ()
        try:
            on_progress(f"Merging into a copy of {self._branch}")
            if conflicts := await to_the_end(self._merge_in_copy):
                return self._failed_by_conflict(conflicts)
            merged = await to_the_end(self._copy.git.run, "rev-parse", "HEAD")
            if checks and (failed := await self._first_failure(checks, settings, on_progress)):
                return await to_the_end(self._failed_by_check, failed)
            await to_the_end(self._move_branch, merged)
        finally:
            await to_the_end(self._remove_copy)
        proof = (
            f"{count(len(checks), 'check')} passed on the result" if checks else "it has no checks"
        )
        sentences = [f"Merged goal {self._id} into {self._branch}; {proof}."]
        if self._work != proved:
            sentences.append("Its branch had changed since the judge saw it.")
        if self._own_changes_only:
            sentences.append(
                f"It started from commits that {self._branch} lacks, and those were left out."
            )
        if await to_the_end(self._checkout.changes_dependencies, self._target, merged):
            sentences.append("It changes the dependencies, so install them again.")
        return MergeResult(True, " ".join(sentences))

    def _require_earlier_goals(self) -> None:
        for other in map(self._store.row, self._store.row(self._id).after):
            commit = self._store.work(other.id).commit
            if other.status not in ("merged", "dropped") and not self._git.contains("HEAD", commit):
                raise UserError(
                    f"Goal {self._id} depends on goal {other.id}. Merge that one first."
                )

    def _merge_in_copy(self) -> list[str]:
        """Returns the files that conflict, or that still have an earlier conflict's markers."""
        self._remove_copy()  # a merge that was killed may have left its layers
        self._copy.create(self._target)
        git, text = self._copy.git, self._store.row(self._id).text
        if not self._own_changes_only:
            conflicts = self._copy.merge(self._work, f"Merge goal {self._id}: {one_line(text, 56)}")
        elif not (conflicts := self._copy.replay(self._base, self._work, self._target)):
            options = ("--quiet", "--allow-empty", "--cleanup=verbatim")
            git.with_author().run("commit", *options, f"--reuse-message={self._work}")
        marked = git.ask("grep", "--name-only", "-z", "-E", "^>>>>>>> [0-9a-f]{40}") or ""
        return conflicts or sorted({*marked.split("\0")} & {*git.changed_paths(self._target)})

    async def _first_failure(
        self, commands: tuple[str, ...], settings: Settings, on_progress: Callable[[str], None]
    ) -> CheckResult | None:
        shell = await to_the_end(self._shell, settings)
        try:
            checks = Checks(self._workspace, shell, settings)
            for command in commands:
                on_progress(f"Checking the result: {one_line(command, 200)}")
                if not (result := await checks.run(command)).passed:
                    return result
            return None
        finally:
            await shell.close()

    def _shell(self, settings: Settings) -> Shell:
        workspace = self._workspace
        workspace.mkdir(parents=True, exist_ok=True)
        self._checkout.provide_packages(self._copy)
        self._copy.add_dependencies()
        original = self._project.original(self._copy, self._folder)
        return Shell(workspace, sandbox_for_checks(workspace, settings), original)

    def _move_branch(self, merged: str) -> None:
        now = self._git.current_branch(), self._git.commit_of("HEAD")
        if now != (f"refs/heads/{self._branch}", self._target):
            raise UserError(
                "Your branch moved while the checks ran, so nothing was merged. Try again."
            )
        if self._store.row(self._id).status != "achieved":
            raise UserError(f"Goal {self._id} was sent back meanwhile, so nothing was merged.")
        try:
            keep_files = ("--no-autostash", "--no-overwrite-ignore")
            self._git.run("merge", "--quiet", "--ff-only", "--no-squash", *keep_files, merged)
        except GitFailed as error:
            raise UserError(
                f"Nothing was merged, so that no file of yours is lost. {error}"
            ) from None
        with self._store.transaction():
            self._store.update_work(self._id, commit=self._work, merge_failure=None)
            if self._own_changes_only:  # later goals must start from the commit that was merged
                self._store.update_work(self._id, base=self._target, commit=merged)
            detail = f"Merged into {self._branch}."
            self._store.apply(self._id, transitions.merge, detail)
        self._checkout.clear()

    def _failed_by_conflict(self, files: list[str]) -> MergeResult:
        named = one_line(", ".join(files), FILE_NAMES_CHARACTERS)
        task = (
            f"The newer work on {self._branch} was merged into this worktree, and it conflicts "
            f"with this goal's in: {named}. Resolve the conflicts so that both changes keep "
            "their meaning, and leave no conflict markers."
        )
        return self._failed(f"It conflicts with {self._branch} in {named}.", "", task)

    def _failed_by_check(self, result: CheckResult) -> MergeResult:
        check = f"`{one_line(result.command, 200)}` ({ending(result.exit_code)})"
        output = clip(result.output.strip(), OUTPUT_CHARACTERS)
        task = (
            f"The newer work on {self._branch} was merged into this worktree. In a clean copy of "
            f"the result, the check {check} failed. Make it pass, and keep both changes."
        )
        cause = f"Merged with {self._branch}, it fails the check {check}."
        if self._checkout.changes_dependencies(self._base, self._target):
            cause += (
                f" The dependencies on {self._branch} have changed. If you have not installed "
                "them yet, do that and merge again."
            )
        return self._failed(cause, output, task)

    def _failed(self, cause: str, output: str, task: str) -> MergeResult:
        feedback = Feedback(requirement=task, output=output, commit=self._target)
        with self._store.transaction():
            self._store.update_work(self._id, merge_failure=feedback)
            self._store.apply(self._id, transitions.fail_to_merge, cause)
        lines = (f"Goal {self._id} was not merged, and nothing changed. {cause}", output)
        return MergeResult(False, "\n".join(filter(None, lines)))

    def _remove_copy(self) -> None:
        self._copy.remove()
        if not self._has_packages:
            remove_tree(paths.workspace_state(self._workspace))
