"""Finds the repository that a queue belongs to, and the folders where the queue keeps its files."""

import itertools
from pathlib import Path

import platformdirs
from msgspec import Struct

from goaltui.agent.skills import load_skills
from goaltui.checkout.git import Git
from goaltui.checkout.worktree import Worktree
from goaltui.sandbox.original import Original
from goaltui.util import paths
from goaltui.util.atomic import write_atomically
from goaltui.util.errors import UserError
from goaltui.workspace.repository import find_repository, read_small
from goaltui.workspace.setup_files import SetupFiles

_MARK = "goaltui-queue"


class Project(Struct, frozen=True):
    """The user's checkout. Its subfolders share one queue."""

    top: Path
    known_as: Path  # where it was when its queue was made, which names the queue's folders

    @classmethod
    def containing(cls, workspace: Path) -> "Project":
        """Finds the queue also after the project was moved. A copy gets a queue of its own."""
        top = repository.top if (repository := find_repository(workspace)) else workspace
        others = (top.parent / str(number) / top.name for number in itertools.count(2))
        for known_as in itertools.chain(filter(None, [_known_as(top), top]), others):
            project = cls(top, known_as)
            owner = Path(read_small(project.state / "owner") or top)
            if owner == top:
                break
            if _known_as(top) == known_as != _known_as(owner):
                for root in project.worktrees.glob("*/*/.git"):
                    project.git.ask("worktree", "repair", str(root.parent))
                project.remember()
                break
        return project

    def remember(self) -> None:
        """Records, in the repository and in the queue, that the two belong together."""
        if read_small(owner := self.state / "owner") != str(self.top) or not _known_as(self.top):
            write_atomically(self.git.own_file(_MARK), bytes(self.known_as))
            paths.make_private(self.state)
            write_atomically(owner, bytes(self.top))

    @property
    def git(self) -> Git:
        return Git(self.top)

    @property
    def state(self) -> Path:
        return paths.workspace_state(self.known_as) / "queue"

    @property
    def worktrees(self) -> Path:
        """Returns the folder for worktrees. The state folder won't do: the sandbox hides it."""
        name = paths.workspace_state(self.known_as).name
        return platformdirs.user_data_path("goaltui").resolve() / "worktrees" / name

    def worktree(self, name: str) -> Worktree:
        # Some tools name a project after its folder, so the folder keeps its name.
        root = self.worktrees / name / (self.known_as.name or "project")
        return Worktree(self.top, root, self.state / "worktrees.lock")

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


def _known_as(top: Path) -> Path | None:
    repository = find_repository(top)
    mark = repository and repository.top == top and read_small(repository.own_folder / _MARK)
    return Path(mark) if mark else None
