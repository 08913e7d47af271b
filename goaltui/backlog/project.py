"""Finds the repository that a queue belongs to, and the folders where the queue keeps its files."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from goaltui.agent.skills import load_skills
from goaltui.checkout.git import Git
from goaltui.checkout.worktree import Worktree
from goaltui.sandbox.original import Original
from goaltui.util import paths
from goaltui.util.errors import UserError
from goaltui.workspace.repository import find_repository
from goaltui.workspace.setup_files import SetupFiles


@dataclass(frozen=True, slots=True)
class Project:
    """The user's checkout. Its subfolders share one queue."""

    top: Path

    @classmethod
    def containing(cls, workspace: Path) -> "Project":
        repository = find_repository(workspace)
        return cls(repository.top if repository else workspace)

    @property
    def git(self) -> Git:
        return Git(self.top)

    @property
    def state(self) -> Path:
        return paths.workspace_state(self.top) / "queue"

    @property
    def worktrees(self) -> Path:
        """Returns the folder for worktrees. The state folder won't do: the sandbox hides it."""
        name = paths.workspace_state(self.top).name
        return platformdirs.user_data_path("goaltui").resolve() / "worktrees" / name

    def worktree(self, name: str) -> Worktree:
        return Worktree(self.top, self.worktrees / name, self.state / "worktrees.lock")

    def original(self, worktree: Worktree, folder: str) -> Original:
        """The worktree hides the user's checkout, and with it any skill that is not committed."""
        return worktree.original(folder, load_skills(SetupFiles(self.top / folder)).folders)

    def has_uncommitted_changes(self) -> bool:
        return bool(self.git.paths("status", "--untracked-files=no"))

    def require_commit(self) -> None:
        if find_repository(self.top) is None:
            raise UserError(
                f"{self.top} is not a git repository. The queue gives each goal a branch, "
                "so run `git init` and make a commit first."
            )
        self.git.run("rev-parse", "--git-dir")  # git reports it if it cannot use the repository
        if self.git.commit_of("HEAD") is None:
            raise UserError(
                f"The git repository in {self.top} has no commit for a goal to start from. "
                "Make a commit first."
            )
