"""One goal's worktree and branch, from its first start until it is merged or dropped.

Each step is recorded in the store after it is done, and can be repeated after a crash. The caller
of a method that changes anything holds the goal's lock.
"""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from goaltui.backlog import branches, keeping, transitions
from goaltui.backlog.chain import Chain
from goaltui.backlog.commits import commit_message
from goaltui.backlog.project import Project
from goaltui.backlog.rows import Feedback, Settlement, Work
from goaltui.backlog.store import Store
from goaltui.checkout import dependencies
from goaltui.checkout.copying import copy_paths, redirect_files
from goaltui.checkout.dependencies import HERMES
from goaltui.checkout.git import GitFailed
from goaltui.checkout.worktree import Worktree, new_files
from goaltui.goal.state import Goal
from goaltui.sandbox.original import Original
from goaltui.sandbox.scratch import remove_tree
from goaltui.snapshots.store import BASELINE, SnapshotError, Snapshots
from goaltui.util import paths
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.workspace.files import folders_of

KEPT_DAYS = 30  # after a goal is merged or dropped, for its session, its branch and its commits

_DIFF = ("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames")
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
        self._kept_output = project.worktrees / f"{goal_id}.kept"
        self.workspace: Path = self._worktree.root / self._work.folder

    @property
    def _work(self) -> Work:
        return self._store.work(self._id)

    @property
    def _branch(self) -> str:
        return self._store.row(self._id).branch

    def open(self) -> Original:
        """Makes the worktree if there is none, with the work moved to where the feedback wants it.

        Returns what commands in the worktree share with the user's checkout.
        """
        work = self._work
        if work.base:  # the branch is this goal's own, so a lock on it was left by a killed git
            with suppress(OSError):
                self._git.own_file(f"refs/heads/{self._branch}.lock").unlink()
        onto = work.feedback.commit
        moves = onto and onto != work.start and self._git.commit_of(onto)
        if moves or work.sealed:
            self.close()
        if moves:
            settling = Settlement(onto, work.feedback.beside)
            self._store.update_work(self._id, settling=settling)
        if self._is_open():
            self._worktree.unlock()
        else:
            self._create()
        if self._kept_hermes.exists():
            shutil.copytree(self._kept_hermes, self.workspace / HERMES, dirs_exist_ok=True)
            remove_tree(self._kept_hermes)
        original = self._project.original(self._worktree, work.folder)
        self._store.update_work(self._id, copied=tuple(self._worktree.copied))
        if self._kept_output.exists():
            mounted = [(self.workspace / path).resolve() for path in original.shared]
            keeping.restore_output(self._worktree, self._kept_output, mounted)
            self._note_kept()
        return original

    def commit(self, goal: Goal | None) -> None:
        """Commits the worktree's files: to the branch, or as a settlement with other goals."""
        if (work := self._work).sealed or not self._is_open():
            return
        self._worktree.unlock()
        commit = self._worktree.commit(
            commit_message(goal or Goal(self._id, work.text)), work.start
        )
        installs = work.has_packages or self.changes_dependencies(work.start, commit)
        self._store.update_work(self._id, has_packages=installs)
        self._record(work.start, commit, work.settling)

    def amend(self, tree: str) -> None:
        """Adds what the user's hook has changed to the latest version of the work."""
        work = self._work
        latest = work.current_settlement or work
        commit = self._git.scratch_commit(tree, latest.commit, "Apply the pre-commit hook")
        self._record(latest.base, commit, work.current_settlement)

    def take_back_copies(self) -> None:
        if self._is_open():
            self._worktree.take_back_copies(self._work.start)

    def require_all_committed(self, goal: Goal) -> None:
        """Refuses work in a submodule, which removing the worktree would destroy."""
        files = [file.path for file in goal.review.files] if goal.review else []
        for name in self._worktree.changed_submodules() if self._is_open() else ():
            folder = self._worktree.root / name
            if any((self.workspace / file).is_relative_to(folder) for file in files):
                raise UserError(
                    f"It changed files in the submodule {name}, which its branch cannot hold. "
                    f"Commit them in {folder}, and then resume the goal."
                )

    def changes_dependencies(self, *commits: str) -> bool:
        return any(map(dependencies.lists_dependencies, self._git.changed_paths(*commits)))

    def lend_packages(self, worktree: Worktree) -> bool:
        """Gives a new worktree the packages that this goal installed, if it has any."""
        if not (work := self._work).has_packages:
            return False
        is_own = worktree.root == self._worktree.root
        for path in work.kept_packages:  # a later goal's have those of the earlier ones too
            remove_tree(worktree.root / path)
        copy_paths(self._kept_packages, worktree.root, work.kept_packages)
        if not is_own and not worktree.is_mounted:
            redirect_files(self._worktree.root, worktree.root, work.kept_packages)
        if not is_own:
            dependencies.copy_layers(self.workspace, worktree.root / work.folder)
        return True

    def close(self) -> None:
        """Removes the worktree, and all else that can be made again from the commits."""
        work = self._work
        if not (work.checked_out or self._worktree.exists()):
            return
        if self._is_open():
            keeping.save_output(self._worktree, self.workspace, self._kept_output)
            self._note_kept()
            keeping.drop_build_output(self._worktree, self.workspace)
            if work.has_packages:
                self._keep_packages()
        self._store.update_work(self._id, checked_out=False, copied=())
        if (hermes := self.workspace / HERMES).is_dir() and not hermes.is_symlink():
            remove_tree(self._kept_hermes)
            shutil.move(hermes, self._kept_hermes)
        self._remove_state(but=("sessions", "sandbox") if work.has_packages else ("sessions",))
        self._worktree.remove()

    def clear(self) -> None:
        """Removes everything but the branch, the session's journal and the ignored output."""
        self._store.update_work(self._id, has_packages=False, kept_packages=())
        self.close()
        remove_tree(self._kept_hermes)
        remove_tree(self._kept_packages)
        self._remove_state(but=("sessions",))

    def discard(self) -> str | None:
        """Removes the worktree and the branch. Returns the commit that keeps the work, if any."""
        try:
            self.commit(self._store.goal(self._id))
        except UserError:  # as when a file holds a secret, or a filter fails
            with suppress(GitFailed):
                keeping.save_output(self._worktree, self.workspace, self._kept_output)
            paths.make_private(self._kept_output)
            self._worktree.root.rename(self._kept_output / f"worktree-{time.time():.0f}")
            self._note_kept()
        self.clear()
        if not (base := self._work.base):
            return None
        commit = self.tip() or base
        self._store.update_work(self._id, commit=commit)
        if commit != base:  # the reference keeps git from deleting the commit
            self._git.run("update-ref", f"refs/goaltui/dropped/{commit[:12]}", commit)
        if self._git.commit_of(f"refs/heads/{self._branch}"):
            self._git.run("branch", "--delete", "--force", self._branch)
        return commit[:12] if commit != base else None

    def give_up_repair(self) -> None:
        """Goes back to the work as it was achieved, because what it had to fit was dropped."""
        goal = self._work.achieved
        self.commit(goal)
        self.close()
        with self._store.transaction():
            self._store.update_work(self._id, settling=None, settled=None, feedback=Feedback())
            self._store.update_work(self._id, sealed=True, achieved=None, repairs=0, cause="")
            if goal:
                self._store.save_goal(self._id, goal)
            self._store.apply(self._id, transitions.achieve, goal)

    def record_merge(self, commit: str, place: str) -> None:
        newest = self._store.next_number() - 1
        self._store.update_work(self._id, landed=commit, guards=newest, merge_failure=None)
        self._store.apply(self._id, transitions.merge, f"Merged into {place}.")

    def expire(self) -> None:
        """Removes the last of a merged or dropped goal, apart from its ignored output."""
        work = self._work
        self._git.ask("update-ref", "-d", f"refs/goaltui/dropped/{work.commit[:12]}")
        self._git.ask("update-ref", "-d", self._settled_ref)
        if work.commit and self._git.commit_of(f"refs/heads/{self._branch}") == work.commit:
            self._git.ask("branch", "--delete", "--force", self._branch)
        remove_tree(paths.workspace_state(self.workspace))
        with self._store.transaction():
            self._store.update_work(self._id, settled=None, guards=0)
            self._store.apply(self._id, transitions.expire)

    def tip(self) -> str:
        """Returns the branch's last commit, or the recorded one if the branch was deleted."""
        if self._store.row(self._id).status in ("merged", "dropped"):
            return self._work.commit
        return self._git.commit_of(f"refs/heads/{self._branch}") or self._work.commit

    def base_of(self, tip: str) -> str:
        """Returns where the branch's own work begins, now that the user may have rebased it."""
        work = self._work
        shared = self._git.ask("merge-base", tip, work.origin) or work.base
        is_newer = self._git.contains(shared, work.base) or not self._git.contains(tip, work.base)
        return shared if is_newer else work.base

    def diff(self) -> str:
        """Returns all of the goal's work as a unified diff, whether it is committed or not."""
        if not (work := self._work).base:
            return ""
        versions = work.base, self.tip() or work.base
        with suppress(GitFailed, OSError):  # the goal may be achieved, and closed, meanwhile
            if self._is_open():
                versions = work.start, self._worktree.write_tree(work.start)
        return self._git.run(*_DIFF, *_PREFIXES, *versions) + "\n"

    def count_changed_files(self) -> int:
        if not self._is_open():
            return self._store.row(self._id).files
        git = self._worktree.git
        changed = {*git.changed_paths(self._work.start), *new_files(git)}
        return sum(not self._worktree.was_copied(path) for path in changed)

    @property
    def _settled_ref(self) -> str:
        return f"refs/goaltui/settled/{self._project.worktrees.name}/{self._id}"

    def _is_open(self) -> bool:
        if not ((work := self._work).checked_out and self._worktree.root.exists()):
            return False
        copied = dependencies.left_out(self._project.top) if work.copied is None else work.copied
        self._worktree.copied = frozenset(copied)
        return True

    def _record(self, base: str, commit: str, settlement: Settlement | None) -> None:
        if settlement and settlement.beside:
            self._git.run("update-ref", self._settled_ref, commit)
            settled = replace(settlement, commit=commit, of=self._work.commit)
            self._store.update_work(self._id, settled=settled)
        else:
            self._git.run("update-ref", f"refs/heads/{self._branch}", commit)
            self._store.update_work(self._id, base=base, commit=commit)

    def _note_kept(self) -> None:
        kept = str(self._kept_output) if self._kept_output.exists() else ""
        self._store.apply(self._id, transitions.keep, kept)

    def _remove_state(self, but: tuple[str, ...]) -> None:
        for path in paths.workspace_state(self.workspace).glob("*"):
            if path.name not in but:
                remove_tree(path)

    def _create(self) -> None:
        self._store.update_work(self._id, checked_out=False)
        if not self._work.base:
            self._choose_start()
        if not self._git.commit_of(f"refs/heads/{self._branch}"):
            self._git.run("branch", "--no-track", self._branch, self.tip() or self._work.base)
        if self._work.commit and (tip := self.tip()) != self._work.commit:
            self._store.update_work(self._id, base=self.base_of(tip), commit=tip)
        work, worktree = self._work, self._worktree
        worktree.create(work.start)
        others = work.settling.beside if work.settling else self._store.row(self._id).after
        for each in (*(others if work.settling or not work.commit else ()), self._id):
            if GoalBranch(self._project, self._store, each).lend_packages(worktree):
                self._store.update_work(self._id, has_packages=True)
        worktree.add_dependencies()
        self.workspace.mkdir(parents=True, exist_ok=True)
        if not work.settling:  # before the snapshot, or its commits would count as someone else's
            worktree.git.run("symbolic-ref", "HEAD", f"refs/heads/{self._branch}")
        if goal := self._store.goal(self._id):  # its snapshots were not kept
            with suppress(SnapshotError):  # the session tries again, and says why it cannot
                Snapshots(self.workspace).take(goal.id, BASELINE)
        self._check_out_work()

    def _check_out_work(self) -> None:
        work, worktree = self._work, self._worktree
        files = self.tip()
        if work.settling:
            files = Chain(self._git, self._store, work.start).apply(self._id, work.settling).tree
        if files != work.start:
            worktree.set_files(files)
        own = self._git.changed_paths(work.start, files)
        worktree.copied -= {*own, *(folder[:-1] for path in own for folder in folders_of(path))}
        self._store.update_work(self._id, checked_out=True, copied=tuple(worktree.copied))

    def _keep_packages(self) -> None:
        folders = dependencies.installed_folders(self._worktree.root)
        kept = {*folders, *self._work.kept_packages}
        self._store.update_work(self._id, kept_packages=tuple(sorted(kept)))
        for folder in folders:
            remove_tree(target := self._kept_packages / folder)
            paths.make_private(target.parent)
            (self._worktree.root / folder).replace(target)

    def _choose_start(self) -> None:
        """Records the commit to start from: the user's branch, or the work that it depends on."""
        row, work = self._store.row(self._id), self._work
        base = self._git.commit_of(work.origin) or self._git.run("rev-parse", "HEAD")
        if row.after:
            base = self._work_of(row.after, base)
        branch = branches.name_for(self._id, work.text, branches.existing(self._git))
        with self._store.transaction():
            self._store.apply(self._id, transitions.name_branch, branch)
            self._store.update_work(self._id, base=base)

    def _work_of(self, ids: tuple[str, ...], origin: str) -> str:
        chain = Chain(self._git, self._store, origin)
        for each in ids:
            work = chain.works[each]
            is_merged, landed = chain.rows[each].status == "merged", work.landed or work.commit
            if is_merged and self._git.contains(landed, chain.start):  # into another branch
                chain.start = landed
            elif not is_merged and len(ids) == 1:
                return GoalBranch(self._project, self._store, each).tip()
        chain = chain.with_all(chain.needs(self._id))
        if lacking := chain.lacks(self._id):
            raise UserError(
                f"It depends on goal {lacking[0]}, which conflicts with the other work that it "
                "needs. Merge those goals, and then resume this one."
            )
        return chain.head
