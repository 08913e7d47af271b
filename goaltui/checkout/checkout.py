"""What throw-away copies and git worktrees have in common."""

from collections.abc import Sequence
from pathlib import Path

from goaltui.checkout.copying import copy_paths, provide_dependencies
from goaltui.sandbox.choice import abilities
from goaltui.workspace.files import shown

NOT_MOUNTED = (
    "bubblewrap is not available, so the copy ran at another path. Paths to the project were "
    "rewritten, but an installation outside the project may still have loaded its present code."
)


class Checkout:
    """A folder with one version of the project's files, and the project's dependencies.

    Commands that run in it test its code, and cannot change the project's. Its methods block.
    """

    def __init__(self, root: Path, project: Path) -> None:
        self.root = root
        self.project = project
        self.notes: list[str] = []  # how it falls short of that

    @property
    def is_mounted(self) -> bool:
        """Whether commands see it at the project's own path."""
        return abilities(self.project).mounts

    def provide(self, paths: Sequence[str]) -> list[str]:
        """Gives it these paths of the project. Returns the folders that are left to be mounted."""
        if self.is_mounted:
            folders = [path for path in paths if _is_folder(self.project / path)]
            missing = copy_paths(self.project, self.root, set(paths).difference(folders))
        else:
            folders, missing = [], provide_dependencies(self.project, self.root, paths)
            self.notes.append(NOT_MOUNTED)
        self.notes += [f"The copy lacks {shown(path)}, which is too large." for path in missing]
        return folders


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
