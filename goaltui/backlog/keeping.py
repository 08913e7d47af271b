"""Saves what a goal made and no commit holds. goaltui deletes only what it can make again."""

import filecmp
import os
import shutil
from pathlib import Path

from goaltui.checkout.dependencies import _is_installed
from goaltui.checkout.worktree import Worktree
from goaltui.sandbox.scratch import Scratch, remove_tree
from goaltui.sandbox.view import _file_name
from goaltui.util import paths
from goaltui.workspace.generated import files_to_keep


def save_output(worktree: Worktree, workspace: Path, kept: Path) -> None:
    """Moves the ignored files that are new, or that differ from the user's, to `kept`."""
    root, top = worktree.root, worktree.project
    for path in worktree.changed_submodules():
        _move(root / path, kept / path)
    places = [(root / path, path.rstrip("/")) for path in worktree.untracked()]
    places += [(_layer(workspace, top / path), path) for path in worktree.copied]
    for place, path in places:
        for file, name in list(files_to_keep(root, place, path)):
            is_mount_point = name in worktree.copied and not file.lstat().st_size
            if not is_mount_point and not _is_same(file, top / name):
                _move(file, kept / name)


def restore_output(worktree: Worktree, kept: Path, mounted: list[Path]) -> None:
    """Gives the files back to a goal that goes on. One that would hide the user's stays."""
    for name in files_in(kept):
        target = worktree.root / name
        is_free = worktree.was_copied(name) or not os.path.lexists(target)
        is_inside = target.parent.resolve() == target.parent
        if is_free and is_inside and {target, *target.parents}.isdisjoint(mounted):
            _move(kept / name, target)
    if not files_in(kept):
        remove_tree(kept)


def drop_build_output(worktree: Worktree, workspace: Path) -> None:
    """Leaves only the installed packages among what was written to the mounted folders."""
    for path in worktree.copied:
        if not _is_installed(place := worktree.project / path):
            remove_tree(_layer(workspace, place))


def files_in(folder: Path) -> list[str]:
    found = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return sorted(str(path.relative_to(folder)) for path in found)


def size_of(folder: Path) -> int:
    listed = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(file.stat().st_size for file in listed if file.is_file())


def _layer(workspace: Path, place: Path) -> Path:
    """Returns the folder with what commands wrote to the user's folder that is mounted there."""
    return Scratch(workspace).lasting / "layers" / _file_name(place)


def _is_same(file: Path, users: Path) -> bool:
    if file.is_symlink():
        return users.is_symlink()
    return users.is_file() and filecmp.cmp(file, users)


def _move(source: Path, target: Path) -> None:
    paths.make_private(target.parent)
    shutil.move(source, target)
