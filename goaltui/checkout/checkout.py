"""What throw-away copies and git worktrees have in common."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from goaltui.checkout.copying import copy_paths, redirect_files
from goaltui.checkout.dependencies import is_stale_build
from goaltui.sandbox.choice import abilities, has_overlays
from goaltui.workspace.files import shown

LARGEST_COPIED_FILE = 2**20  # a larger one is mounted, where that is possible
MOST_MOUNTS = 16  # each one slows the start of a sandbox, so smaller folders are copied
COUNTED_FOLDERS = 30  # to tell a large folder from a small one


class Checkout:
    """A folder with one version of the project's files, and the project's dependencies.

    Commands that run in it test its code, and cannot change the project's. Its methods block.
    `originals` are the folders that the project itself stands in for.
    """

    def __init__(self, root: Path, project: Path, originals: Sequence[Path] = ()) -> None:
        self.root = root
        self.project = project
        self.notes: list[str] = []  # how it falls short of that
        self._originals = originals

    @property
    def is_mounted(self) -> bool:
        """Whether commands see it at the project's own path."""
        return abilities(self.project).mounts

    def provide(self, paths: Sequence[str]) -> list[str]:
        """Gives it these paths of the project. Returns those that are left to be mounted."""
        built = {path for path in paths if is_stale_build(self.project / path)}
        wanted = [path for path in paths if path not in built]
        mounted = self.to_mount(wanted)
        copied = sorted(set(wanted).difference(mounted))
        missing = copy_paths(self.project, self.root, copied)
        self.redirect(copied)
        missing |= dict.fromkeys(built, "was built from other code, so a check has to build it")
        notes = [
            f"The copy lacks {shown(path)}, which {missing[path]}." for path in sorted(missing)
        ]
        self.notes += notes[:5] + [f"It lacks {len(notes) - 5} more."] * (len(notes) > 5)
        return mounted

    def to_mount(self, paths: Iterable[str]) -> list[str]:
        """Chooses the folders and large files that are mounted rather than copied."""
        found = [path for path in paths if _is_worth_mounting(self.project / path)]
        if not found or not has_overlays(self.project):
            return []
        if len(found) > MOST_MOUNTS:
            found.sort(key=lambda path: -_weight(self.project / path))
        return found[:MOST_MOUNTS]

    def redirect(self, paths: Iterable[str]) -> None:
        """Makes these of its files name it instead of the project, unless it is mounted there."""
        if not self.is_mounted:
            redirect_files(self.project, self.root, paths, self._originals)


def _is_worth_mounting(path: Path) -> bool:
    if path.is_symlink() or not path.exists():
        return False
    return path.is_dir() or path.stat().st_size > LARGEST_COPIED_FILE


def _weight(path: Path) -> int:
    """Estimates the cost of copying the path, in files."""
    if path.is_file():
        return path.stat().st_size // 2**16
    walked = islice(os.walk(path), COUNTED_FOLDERS)
    return sum(10 * len(folders) + len(files) for _, folders, files in walked)
