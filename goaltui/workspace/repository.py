"""Finds the parts of a git repository that a commit writes, and those that make git run code.

A command may have written whatever is in the workspace, so nothing here runs git, and a pointer
out of the workspace is believed only if its target points back.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from goaltui.util import paths

CONTROL_NAMES = ("hooks", "config", "config.worktree", "commondir", "gitdir")
POINTER_BYTES = 64 * 1024


class Repository(Struct, frozen=True):
    top: Path  # the working tree, which holds `.git`
    folder: Path  # objects, refs, config and hooks, shared by all worktrees
    own_folder: Path  # this working tree's HEAD and index: `folder`, or a folder in it
    genuine: bool  # whether `folder` is known to belong to this working tree

    def git_folders(self) -> list[Path]:
        """Lists its own folder and those of its submodules."""
        return [self.folder, *_modules(self.folder / "modules")]

    def controls(self, workspace: Path) -> list[Path]:
        """Lists the paths, present or not, by which git could be made to run a program."""
        dot_git = self.top / ".git"
        found = [] if dot_git == self.folder else [dot_git]
        for folder in self.git_folders():
            found += [folder / name for name in CONTROL_NAMES]
            if folder != self.folder and (tree := _configured_tree(folder)):
                found.append(tree / ".git")
        if (
            self.own_folder != self.folder
        ):  # one entry covers the other worktrees, present or future
            return [*found, self.own_folder.parent, *(self.own_folder / n for n in CONTROL_NAMES)]
        for folder in _subfolders(self.folder / "worktrees"):
            link = _follow(folder / "gitdir")
            # Worktrees that commands made for themselves stay theirs to remove.
            if link and link.exists() and not link.is_relative_to(workspace):
                found += [folder / name for name in CONTROL_NAMES]
        return found


def find_repository(workspace: Path) -> Repository | None:
    for top in (workspace, *workspace.parents):
        dot_git = top / ".git"
        # An empty folder is no repository. Commands can remove HEAD, but never `config`.
        if os.path.lexists(dot_git / "HEAD") or os.path.lexists(dot_git / "config"):
            return Repository(top, resolved(dot_git), resolved(dot_git), not dot_git.is_symlink())
        if folder := _follow(dot_git, "gitdir:"):
            if folder.parent.name == "worktrees":
                shared = folder.parents[1]
                points_back = _follow(folder / "gitdir") == dot_git
                genuine = points_back and os.path.isdir(shared / "objects")
                return Repository(top, shared, folder, genuine)
            return Repository(top, folder, folder, _configured_tree(folder) == top)
    return None


def resolved(path: Path) -> Path:
    """Resolves the path as Path.resolve does, but accepts a loop of links."""
    return Path(os.path.realpath(path))


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    """Returns whether the path is one of the folders or is under one."""
    return any(path.is_relative_to(folder) for folder in folders)


def read_small(file: Path) -> str:
    """Returns the start of a regular file, or nothing if it cannot be read."""
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as stream:
            return os.fsdecode(stream.read(POINTER_BYTES)).replace("\0", "")
    except OSError:
        return ""


def _follow(pointer: Path, prefix: str = "") -> Path | None:
    text = read_small(pointer).strip()
    if not text or not text.startswith(prefix):
        return None
    return resolved(pointer.parent / text.removeprefix(prefix).strip())


def _configured_tree(folder: Path) -> Path | None:
    setting = re.search(r'(?m)^\s*worktree\s*=\s*"?(.+?)"?\s*$', read_small(folder / "config"))
    return resolved(folder / setting[1]) if setting else None


def _modules(parent: Path) -> Iterator[Path]:
    for folder in _subfolders(parent):
        if os.path.isfile(folder / "config"):
            yield folder
            yield from _modules(folder / "modules")
        else:
            yield from _modules(folder)


def _subfolders(parent: Path) -> list[Path]:
    try:
        children = [] if parent.is_symlink() else sorted(parent.iterdir())
        return [child for child in children if child.is_dir() and not child.is_symlink()]
    except OSError:
        return []


def project_state(workspace: Path) -> Path:
    """Returns the private folder that a checkout shares with its linked git worktrees."""
    workspace = resolved(workspace)
    repository = find_repository(workspace)
    if repository and repository.genuine and repository.folder.name == ".git":
        workspace = repository.folder.parent / workspace.relative_to(repository.top)
    return paths.workspace_state(workspace)
