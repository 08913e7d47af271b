"""The file system as a sandboxed command sees it, in bubblewrap's arguments."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from goaltui.util.secrets import credential_paths
from goaltui.workspace.commands.sandbox import HERMES_FOLDER, ISOLATION, Sandbox, find_program
from goaltui.workspace.commands.scratch import MOUNTED_CACHE, MOUNTED_TEMP, Scratch
from goaltui.workspace.repository import Repository, find_repository, read_small, resolved

RUN = Path("/run")
SHARED_TEMP = (Path("/tmp"), Path("/var/tmp"))

Mounts = dict[Path, tuple[str, ...]]  # for each place, the arguments that come before it


class Layout:
    """One sandbox's mounts. They fit the disk as it was, so `outdated` is asked before each use."""

    def __init__(self, sandbox: Sandbox, scratch: Scratch) -> None:
        workspace = resolved(sandbox.workspace)
        repository = find_repository(workspace)
        writable = [workspace, *map(resolved, sandbox.writable)]
        protected = [workspace / HERMES_FOLDER]
        if repository:
            writable += [repository.folder] if repository.genuine else []
            if _within(repository.folder, writable):
                _make_mount_points(repository)
            protected += repository.controls(workspace)
        protected = [path for path in protected if _within(path, writable)]
        hidden = [path for path in credential_paths() if path not in writable]
        self._links = {path: os.readlink(path) for path in protected if os.path.islink(path)}
        self._forbidden = [
            path for path in protected if path.name == "commondir" and not os.path.lexists(path)
        ]
        self._held: list[int] = []
        watched = {workspace / ".git", *writable, *protected, *hidden}
        self._seen = {str(path): self._hold(path) for path in watched}

        mounts = _private_folders(scratch)
        mounts |= _still_visible([*_needed(sandbox), *writable])
        mounts |= {path: ("--bind", str(path)) for path in writable if os.path.exists(path)}
        mounts |= _guards(protected, hidden, writable, scratch.empty_file)
        self.command = [find_program("bwrap", workspace) or "/usr/bin/bwrap", *ISOLATION]
        self.command += ["--share-net"] if sandbox.allow_network else []
        for place in sorted(mounts, key=lambda place: len(place.parts)):
            self.command += [*mounts[place], str(place)]
        for place in (place for place, how in mounts.items() if how == ("--tmpfs",)):
            self.command += ["--remount-ro", str(place)]

    def outdated(self) -> bool:
        """Whether a guarded path has appeared or been replaced, which leaves it with no mount."""
        return any(_identity(path) != seen for path, seen in self._seen.items())

    def undo_redirections(self) -> list[Path]:
        """Puts back what no mount can guard: a symbolic link, and the absence of a file.

        A `commondir` would make git take its config and hooks from a folder of the command's.
        """
        changed = [path for path in self._forbidden if os.path.lexists(path)]
        changed += [path for path, target in self._links.items() if _target(path) != target]
        for path in changed:
            with suppress(OSError):
                path.rename(path.with_name(f"{path.name}.refused-{os.urandom(3).hex()}"))
            if path in self._links:
                with suppress(OSError):
                    path.symlink_to(self._links[path])
        return changed

    def close(self) -> None:
        while self._held:
            os.close(self._held.pop())

    def _hold(self, path: Path) -> tuple[int, int] | None:
        """The path's identity, kept open so that no later file can be given the same number."""
        with suppress(OSError):
            self._held.append(os.open(path, os.O_PATH))
        return _identity(str(path))


def _private_folders(scratch: Scratch) -> Mounts:
    mounts: Mounts = {RUN: ("--tmpfs",)}
    mounts[MOUNTED_CACHE] = ("--bind", str(scratch.cache))
    mounts[MOUNTED_TEMP] = ("--bind", str(scratch.temp("TMPDIR")))
    for place in filter(Path.is_dir, SHARED_TEMP):
        mounts[resolved(place)] = ("--bind", str(scratch.temp("-".join(place.parts[1:]))))
    return mounts


def _needed(sandbox: Sandbox) -> Iterator[Path]:
    names = [sys.executable, sys.prefix, sys.base_prefix, str(Path.home()), str(sandbox.workspace)]
    names += ["/etc/resolv.conf"] if sandbox.allow_network else []
    # A command could turn a folder of the workspace into a link to something that should be hidden.
    names += [name for name in os.get_exec_path() if not _within(Path(name), [sandbox.workspace])]
    for name in names:
        if os.path.isabs(name):
            yield from (Path(os.path.normpath(name)), resolved(Path(name)))


def _still_visible(paths: Iterable[Path]) -> Mounts:
    """Brings back, read-only, what the private /tmp and /run would hide."""
    mounts: Mounts = {}
    for path in filter(os.path.exists, paths):
        if RUN in path.parents:
            mounts[path] = ("--ro-bind", str(path))
        # The whole top folder, since no command can then swap a part of the path for a link.
        for top in (path, *path.parents):
            if top.parent in map(resolved, SHARED_TEMP):
                mounts[top] = ("--ro-bind", str(top))
    return mounts


def _guards(protected: list[Path], hidden: list[Path], writable: list[Path], empty: Path) -> Mounts:
    mounts: Mounts = {}
    for path in filter(os.path.exists, map(resolved, protected)):
        if _within(path, writable):
            mounts[path] = ("--ro-bind", str(path))
    for path in filter(os.path.exists, hidden):
        mounts[path] = ("--tmpfs",) if path.is_dir() else ("--ro-bind", str(empty))
    # What lies in a hidden folder needs no mount, and one would show it again.
    covers = [path for path in hidden if not _holds_any(path, writable)]
    mounts = {path: how for path, how in mounts.items() if not _within(path.parent, covers)}
    # A mount point cannot be renamed, but a folder above it can, so those become mount points too.
    above = {folder for path in mounts for folder in path.parents if _within(folder, writable)}
    pins: Mounts = {
        folder: ("--bind", str(folder))
        for folder in above
        if not _within(folder, [path for path in mounts if not _holds_any(path, writable)])
    }
    return pins | mounts


def _make_mount_points(repository: Repository) -> None:
    """Only what exists can be made read-only. Empty, these change nothing for git."""
    for folder in repository.git_folders():
        with suppress(OSError):
            if not (config := read_small(folder / "config")):
                continue
            (folder / "hooks").mkdir(exist_ok=True)
            if "worktreeconfig" in config.lower():
                (folder / "config.worktree").open("x").close()


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _holds_any(folder: Path, paths: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for path in paths)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _target(link: Path) -> str | None:
    return os.readlink(link) if os.path.islink(link) else None
