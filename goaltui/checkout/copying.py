"""Gives a copy of a project its own dependencies, where they cannot be mounted into it."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from goaltui.sandbox.original import redirect
from goaltui.workspace import git
from goaltui.workspace.repository import find_repository

MOST_BYTES = 8 * 2**30
LARGEST_REWRITTEN_FILE = 256 * 2**10


def provide_dependencies(project: Path, folder: Path, paths: Sequence[str]) -> list[str]:
    """Copies these relative paths from `project` to `folder`, and points them at `folder`.

    They are real copies, because a write through a link would change the project's own files.
    Returns the paths that were left out because they are too large.
    """
    too_large = copy_paths(project, folder, paths)
    redirect_files(project, folder, paths)
    return too_large


def copy_paths(project: Path, folder: Path, paths: Iterable[str]) -> list[str]:
    """Copies the paths that `folder` lacks, unchanged. Returns those that are too large."""
    room, too_large = MOST_BYTES, []
    for path in paths:
        source, target = project / path, folder / path
        if os.path.lexists(target) or not os.path.lexists(source):
            continue
        if (size := _size(source, room)) > room:
            too_large.append(path)
            continue
        room -= size
        target.parent.mkdir(parents=True, exist_ok=True)
        for entry in _entries(source):
            with suppress(OSError):  # it has just been removed, or may not be read
                _copy(entry, f"{folder}{entry.removeprefix(str(project))}")
    return too_large


def redirect_files(project: Path, folder: Path, paths: Iterable[str]) -> None:
    """Rewrites the links and small text files under these paths of `folder` that name `project`.

    This covers editable installs, the first lines of scripts, and the records of build tools.
    """
    name = os.fsencode(project)
    for entry in (entry for path in paths for entry in _entries(folder / path)):
        with suppress(OSError):
            status = os.lstat(entry)
            if stat.S_ISLNK(status.st_mode):
                if (target := redirect(old := os.readlink(entry), project, folder)) != old:
                    os.unlink(entry)
                    os.symlink(target, entry)
            elif stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_REWRITTEN_FILE:
                data = Path(entry).read_bytes()
                if name in data and b"\0" not in data:
                    text = redirect(os.fsdecode(data), project, folder)
                    Path(entry).write_bytes(os.fsencode(text))


def provide_history(project: Path, folder: Path) -> None:
    """Makes `folder` a git repository that reads the project's history and cannot change it."""
    repository = find_repository(project)
    if repository is None or repository.top != project:
        return
    with suppress(git.GitError, OSError):  # few checks need git, and those then fail in the copy
        _git(folder, "init", "--quiet", "--template=")
        (folder / ".git/objects/info/alternates").write_bytes(bytes(repository.folder / "objects"))
        for name in ("refs", "packed-refs", "shallow"):
            for entry in _entries(repository.folder / name):
                _copy(entry, f"{folder}/.git{entry.removeprefix(str(repository.folder))}")
        if head := git.head(project):
            _git(folder, "update-ref", "--no-deref", "HEAD", head)
            _git(folder, "read-tree", "HEAD")


def _git(folder: Path, *arguments: str) -> None:
    with git.output_of(folder, *arguments) as output:
        output.read()


def _entries(top: Path) -> Iterator[str]:
    """Yields the path and everything below it, each folder before its contents."""
    if os.path.lexists(top):
        yield str(top)
    if not top.is_symlink():
        for parent, folders, files in os.walk(top):
            yield from (f"{parent}/{name}" for name in (*folders, *files))


def _size(top: Path, limit: int) -> int:
    """Adds up the bytes below a path, and stops counting past the limit."""
    total = 0
    for entry in _entries(top):
        with suppress(OSError):
            total += os.lstat(entry).st_size
        if total > limit:
            break
    return total


def _copy(source: str, target: str) -> None:
    status = os.lstat(source)
    if stat.S_ISDIR(status.st_mode):
        os.makedirs(target, exist_ok=True)
    elif stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(status.st_mode):
        shutil.copy2(source, target)  # build tools compare the times
