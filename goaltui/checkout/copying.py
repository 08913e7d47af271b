"""Gives a copy of a project its own dependencies, where they cannot be mounted into it."""

import os
import shlex
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from goaltui.sandbox.original import redirect, redirect_script
from goaltui.sandbox.scratch import remove_tree
from goaltui.util import system
from goaltui.util.errors import UserError
from goaltui.workspace import git
from goaltui.workspace.repository import find_repository

MOST_BYTES = 8 * 2**30
LARGEST_REWRITTEN_FILE = 256 * 2**10
THREADS = 4
FILES_PER_THREAD = 200  # at least

_Entry = tuple[str, os.stat_result]


class CopyError(UserError):
    """A copy could not be made. The message says why."""


def copy_paths(project: Path, folder: Path, paths: Iterable[str]) -> dict[str, str]:
    """Copies the paths that `folder` lacks, unchanged. Returns those left out, with the reasons.

    They are real copies, because a write through a link would change the project's own files.
    """
    room, left_out = MOST_BYTES, {}
    files: list[_Entry] = []
    try:
        for path in paths:
            if os.path.lexists(folder / path):
                continue
            try:
                entries, size = _listed(project / path, room)
            except PermissionError:
                left_out[path] = "may not be read"
                continue
            if size > room:
                left_out[path] = "is too large"
                continue
            room -= size
            if entries:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
            for source, status in entries:
                if stat.S_ISDIR(status.st_mode):
                    os.mkdir(_moved(source, project, folder), stat.S_IMODE(status.st_mode) | 0o700)
            files += (entry for entry in entries if not stat.S_ISDIR(entry[1].st_mode))
        count = min(THREADS, len(files) // FILES_PER_THREAD + 1)
        shares = [
            files[len(files) * n // count : len(files) * (n + 1) // count] for n in range(count)
        ]
        with ThreadPoolExecutor(count) as pool:
            for closed in pool.map(partial(_copy_files, project, folder), shares):
                left_out |= dict.fromkeys(closed, "may not be read")
    except OSError as error:
        raise CopyError(f"The project's ignored files could not be copied: {error}.") from error
    return left_out


def redirect_files(
    project: Path, folder: Path, paths: Iterable[str], also: Iterable[Path] = ()
) -> None:
    """Rewrites the links and small text files under these paths of `folder` that name `project`.

    This covers editable installs, the first lines of scripts, and the records of build tools.
    `also` are further originals of `folder`.
    """
    redirects = dict.fromkeys((project, *also), folder)
    names = list(map(os.fsencode, redirects))
    for entry in (entry for path in paths for entry in _may_name_project(f"{folder}/{path}")):
        if stat.S_ISLNK((status := os.lstat(entry)).st_mode):
            if (target := redirect(old := os.readlink(entry), redirects)) != old:
                os.unlink(entry)
                os.symlink(target, entry)
        elif stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_REWRITTEN_FILE:
            data = Path(entry).read_bytes()
            if any(name in data for name in names) and b"\0" not in data:
                os.chmod(entry, status.st_mode | stat.S_IRUSR | stat.S_IWUSR)
                Path(entry).write_bytes(
                    os.fsencode(_redirected(entry, os.fsdecode(data), redirects))
                )


def _redirected(name: str, text: str, redirects: dict[Path, Path]) -> str:
    """The copy's path may hold a space, as on macOS, where the original's held none."""
    first, newline, rest = text.partition("\n") if text.startswith("#!") else ("", "", text)
    words = [redirect(word, redirects) for word in first[2:].split()]
    if any(" " in word for word in words):
        first = f"#!/usr/bin/env -S {shlex.join(words)}"
    is_shell = name.endswith((".sh", "/activate")) or any(word.endswith("sh") for word in words)
    rest = redirect_script(rest, redirects) if is_shell else redirect(rest, redirects)
    return redirect(first, redirects) + newline + rest


def _may_name_project(path: str, in_package: bool = False) -> Iterator[str]:
    """Yields the links and files, but not the published files of installed packages."""
    if os.path.islink(path) or not os.path.isdir(path):
        yield from filter(os.path.lexists, [path])
        return
    holds_packages = path.endswith(("/site-packages", "/node_modules"))
    with os.scandir(path) as listing:
        entries = list(listing)
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            if not in_package or entry.is_symlink():
                yield entry.path
        elif not path.endswith("/site-packages"):
            is_package = (in_package or holds_packages) and entry.name != ".bin"
            yield from _may_name_project(entry.path, is_package)


def provide_history(project: Path, folder: Path) -> None:
    """Makes `folder` a git repository that reads the project's history and cannot change it."""
    repository = find_repository(project)
    if repository is None or repository.top != project:
        return
    with suppress(git.GitError, OSError):  # few checks need git, and those then fail in the copy
        _git(folder, "init", "--quiet", "--template=")
        (folder / ".git/objects/info/alternates").write_bytes(bytes(repository.folder / "objects"))
        remove_tree(folder / ".git/refs")
        copy_paths(repository.folder, folder / ".git", ("refs", "packed-refs", "shallow"))
        if head := git.head(project):
            _git(folder, "update-ref", "--no-deref", "HEAD", head)
            _git(folder, "read-tree", "HEAD")


def _git(folder: Path, *arguments: str) -> None:
    with git.output_of(folder, *arguments) as output:
        output.read()


def _listed(top: Path, limit: int) -> tuple[list[_Entry], int]:
    """Lists the path and all below it, each folder first, and their bytes. Stops past the limit."""
    entries: list[_Entry] = []
    pending, size = [str(top)], 0
    while pending and size <= limit:
        with suppress(FileNotFoundError, NotADirectoryError):  # it has just been removed
            entries.append((path := pending.pop(), status := os.lstat(path)))
            size += status.st_size
            if stat.S_ISDIR(status.st_mode):
                pending += (f"{path}/{name}" for name in os.listdir(path))
    return entries, size


def _copy_files(project: Path, folder: Path, files: list[_Entry]) -> list[str]:
    """Returns the files that may not be read. Sockets and devices are passed over."""
    closed = []
    for source, status in files:
        target = _moved(source, project, folder)
        try:
            if stat.S_ISLNK(status.st_mode):
                os.symlink(os.readlink(source), target)
            elif stat.S_ISREG(status.st_mode):
                system.copy_file(source, target)
                if os.stat(target).st_size < status.st_size <= os.stat(source).st_size:
                    raise OSError(f"the copy of {source} is short")
                os.chmod(target, stat.S_IMODE(status.st_mode))
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))  # builds compare them
        except OSError:
            if os.access(source, os.R_OK) or os.path.islink(source):
                raise
            closed += [os.path.relpath(source, project)] if os.path.exists(source) else []
    return closed


def _moved(path: str, project: Path, folder: Path) -> str:
    return f"{folder}{path.removeprefix(str(project))}"
