"""One goal's worktree and branch, from its first start until it is merged or dropped.

Each step is recorded in the store after it is done, and can be repeated after a crash. The caller
of a method that changes anything holds the goal's lock.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from goaltui.backlog import branches, transitions
from goaltui.backlog.commits import commit_message
from goaltui.backlog.project import Project
from goaltui.backlog.store import Store
from goaltui.checkout import dependencies
from goaltui.checkout.copying import copy_paths, redirect_files
from goaltui.checkout.dependencies import HERMES
from goaltui.checkout.git import GitFailed
from goaltui.checkout.worktree import Worktree, new_files
from goaltui.goal.state import Goal
from goaltui.sandbox.original import Original
from goaltui.sandbox.scratch import remove_tree
from goaltui.util import paths
from goaltui.util.errors import UserError

_DIFF = ("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")
_PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")


class GoalBranch:
    def __init__(self, project: Project, store: Store, goal_id: str) -> None:
        self._project = project
        self._git = project.git
        self._store = store
        self._id = goal_id
        self._worktree = project.worktree(goal_id)
        self._kept_hermes = project.state / f"{goal_id}.hermes"
        self._kept_packages = project.worktrees / f"{goal_id}.packages"
        self.workspace: Path = self._worktree.root / store.work(goal_id).folder

    def open(self) -> Original:
        """Makes the worktree if there is none and, after a failed merge, merges the user's branch.

        Returns what commands in the worktree share with the user's checkout.
        """
        work = self._store.work(self._id)
        if work.base:  # the branch is this goal's own, so a lock on it was left by a killed git
            branch = self._store.row(self._id).branch
            with suppress(OSError):
                self._git.own_file(f"refs/heads/{branch}.lock").unlink()
        if work.checked_out and self._worktree.root.exists():
            self._worktree.unlock()
        else:
            self._create()
        git, commit = self._worktree.git, work.feedback.commit
        if commit and work.base != commit:
            if git.lacks_work_of(commit, work.base):
                self._worktree.replay(work.base, self.tip(), commit)
            elif not git.commit_of("MERGE_HEAD"):
                self._worktree.merge(commit, f"Merge newer work into goal {self._id}")
            self._store.update_work(self._id, base=commit)
        if self._kept_hermes.exists():  # after the merge, which changed files would have blocked
            shutil.copytree(self._kept_hermes, self.workspace / HERMES, dirs_exist_ok=True)
            remove_tree(self._kept_hermes)
        return self._project.original(self._worktree, work.folder)

    def commit(self, goal: Goal | None) -> None:
        """Commits the worktree's files to the goal's branch."""
        work, branch = self._store.work(self._id), self._store.row(self._id).branch
        if work.checked_out and self._worktree.root.exists():
            self._worktree.unlock()
            message = commit_message(goal or Goal(self._id, work.text))
            commit = self._worktree.commit(branch, message, work.base)
            installs = work.has_packages or self.changes_dependencies(work.base, commit)
            self._store.update_work(self._id, commit=commit, has_packages=installs)

    def require_all_committed(self, goal: Goal) -> None:
        """Refuses work in a submodule, which removing the worktree would destroy."""
        files = [file.path for file in goal.review.files] if goal.review else []
        is_open = self._store.work(self._id).checked_out and self._worktree.root.exists()
        for name in self._worktree.changed_submodules() if is_open else ():
            folder = self._worktree.root / name
            if any((self.workspace / file).is_relative_to(folder) for file in files):
                raise UserError(
                    f"It changed files in the submodule {name}, which its branch cannot hold. "
                    f"Commit them in {folder}, and then resume the goal."
                )

    def changes_dependencies(self, *commits: str) -> bool:
        return any(map(dependencies.lists_dependencies, self._git.changed_paths(*commits)))

    def provide_packages(self, worktree: Worktree) -> None:
        """Copies the packages that were kept from this goal's worktree into a new worktree."""
        kept = self._store.work(self._id).kept_packages
        copy_paths(self._kept_packages, worktree.root, kept)
        if worktree.root != self._worktree.root and not worktree.is_mounted:
            redirect_files(self._worktree.root, worktree.root, kept)

    def close(self) -> None:
        """Removes the worktree, but keeps its Hermes files and the packages that it installed."""
        work = self._store.work(self._id)
        if not (work.checked_out or self._worktree.exists()):
            return
        if work.has_packages and work.checked_out and self._worktree.root.exists():
            self._keep_packages()
        self._store.update_work(self._id, checked_out=False)
        if (hermes := self.workspace / HERMES).is_dir() and not hermes.is_symlink():
            remove_tree(self._kept_hermes)
            shutil.move(hermes, self._kept_hermes)
        self._worktree.remove()

    def clear(self) -> None:
        """Removes everything but the branch and the session's journal."""
        self._store.update_work(self._id, has_packages=False, kept_packages=())
        self.close()
        remove_tree(self._kept_hermes)
        remove_tree(self._kept_packages)
        for path in paths.workspace_state(self.workspace).glob("*"):
            if path.name != "sessions":
                remove_tree(path)

    def discard(self) -> str | None:
        """Removes the worktree and the branch. Returns the commit that keeps the work, if any."""
        self.commit(self._store.goal(self._id))
        self.clear()
        if not (base := self._store.work(self._id).base):
            return None
        commit, branch = self.tip() or base, self._store.row(self._id).branch
        self._store.update_work(self._id, commit=commit)
        if commit != base:  # the reference keeps git from deleting the commit
            self._git.run("update-ref", f"refs/goaltui/dropped/{commit[:12]}", commit)
        if self._git.commit_of(f"refs/heads/{branch}"):
            self._git.run("branch", "--delete", "--force", branch)
        return commit[:12] if commit != base else None

    def tip(self) -> str:
        """Returns the branch's last commit, or the recorded one if the branch was deleted."""
        return self._tip_of(self._id)

    def diff(self) -> str:
        """Returns all of the goal's work as a unified diff, whether it is committed or not."""
        work = self._store.work(self._id)
        if not work.base:
            return ""
        latest = None
        if work.checked_out:
            with suppress(GitFailed, OSError):  # the goal may be achieved, and closed, meanwhile
                latest = self._worktree.write_tree(work.base)
        return (
            self._git.run(*_DIFF, *_PREFIXES, work.base, latest or self.tip() or work.base) + "\n"
        )

    def count_changed_files(self) -> int:
        base = self._store.work(self._id).base
        changed = self._worktree.git.changed_paths(base)
        return len({*changed, *new_files(self._worktree.git)})

    def _create(self) -> None:
        self._store.update_work(self._id, checked_out=False)
        if not self._store.work(self._id).base:
            self._choose_start()
        work, branch = self._store.work(self._id), self._store.row(self._id).branch
        if not self._git.commit_of(f"refs/heads/{branch}"):
            self._git.run("branch", "--no-track", branch, work.commit or work.base)
        self._worktree.create(branch)
        self.provide_packages(self._worktree)
        if not work.commit:
            self._inherit_packages()
        self._worktree.add_dependencies()
        self.workspace.mkdir(parents=True, exist_ok=True)
        self._store.update_work(self._id, checked_out=True)

    def _inherit_packages(self) -> None:
        for goal_id in self._store.row(self._id).after:
            if self._store.work(goal_id).has_packages:
                earlier = GoalBranch(self._project, self._store, goal_id)
                earlier.provide_packages(self._worktree)
                dependencies.copy_layers(earlier.workspace, self.workspace)
                self._store.update_work(self._id, has_packages=True)

    def _keep_packages(self) -> None:
        folders = dependencies.installed_folders(self._worktree.root)
        kept = {*folders, *self._store.work(self._id).kept_packages}
        self._store.update_work(self._id, kept_packages=tuple(sorted(kept)))
        for folder in folders:
            remove_tree(target := self._kept_packages / folder)
            paths.make_private(target.parent)
            (self._worktree.root / folder).replace(target)

    def _choose_start(self) -> None:
        """Records the commit to start from: the user's branch, or the work that it depends on."""
        row, work = self._store.row(self._id), self._store.work(self._id)
        origin = self._git.commit_of(work.origin) or self._git.run("rev-parse", "HEAD")
        starts = [self._commit_with(other, origin) for other in row.after] or [origin]
        base, *others = dict.fromkeys(starts)
        if others:
            self._worktree.create(base)
            for commit in others:
                message = f"Combine the goals that goal {self._id} depends on"
                if conflicts := self._worktree.merge(commit, message):
                    self._worktree.remove()
                    raise UserError(
                        f"It depends on goals {', '.join(row.after)}, and they conflict in "
                        f"{', '.join(conflicts[:10])}. Merge them, and then resume this goal."
                    )
            base = self._worktree.git.run("rev-parse", "HEAD")
        branch = branches.name_for(self._id, work.text, branches.existing(self._git))
        with self._store.transaction():
            self._store.apply(self._id, transitions.name_branch, branch)
            self._store.update_work(self._id, base=base)

    def _commit_with(self, goal_id: str, origin: str) -> str:
        """Returns a commit that has that goal's work: `origin`, once the work is merged there."""
        commit = self._tip_of(goal_id)
        return origin if self._git.contains(origin, commit) else commit

    def _tip_of(self, goal_id: str) -> str:
        row, recorded = self._store.row(goal_id), self._store.work(goal_id).commit
        if row.status in ("merged", "dropped"):
            return recorded
        return self._git.commit_of(f"refs/heads/{row.branch}") or recorded
