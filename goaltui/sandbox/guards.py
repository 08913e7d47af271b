"""Keeps sandboxed commands from secrets, and from files that would run programs outside."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from goaltui.sandbox import bubblewrap
from goaltui.sandbox.bubblewrap import EMPTY_FOLDER, Mounts, read_only
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.scratch import Scratch
from goaltui.util import paths
from goaltui.workspace.credentials import credential_paths
from goaltui.workspace.repository import (
    CONTROL_NAMES,
    Repository,
    find_repository,
    is_within,
    read_small,
    resolved,
)

HERMES_FOLDER = ".pantheon"

# Through these, a command could run a program outside the sandbox or set a GOALTUI_ variable.
_START_UP_FILES = """
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile .zshrc
    .zlogin .pam_environment .xprofile .gitconfig .config/git/config .config/fish
    .config/environment.d .config/autostart .config/systemd
""".split()  # noqa: SIM905
# A line that sets a credential, unless it only names a variable, and the login in a URL.
_NPM_CREDENTIAL = re.compile(
    r"""^[^=\n]*(?:_auth\w*|_password|\bkey|\botp)["']?\s*=(?!\s*["']?\$\{).*|(?<=://)[^/\s]+@""",
    re.IGNORECASE | re.MULTILINE,
)


class Guards:
    """One sandbox's hidden and read-only paths.

    They fit the disk as it was when they were made, so `outdated` is asked before each command.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        writable: list[Path],
        repository: Repository | None,
        scratch: Scratch,
        also_read_only: Iterable[Path] = (),
    ) -> None:
        workspace, settings = resolved(sandbox.workspace), _settings_files(sandbox)
        paths.make_private(scratch.folder)  # and with it the state folder, which is to be hidden
        controls = repository.controls(workspace) if repository else []
        _make_mount_points(repository, writable)
        named = [*settings, *credential_paths(resolve=False)]
        protected = [workspace / HERMES_FOLDER, *controls, *settings, *also_read_only]
        hidden = [path for path in credential_paths() if path not in writable]
        self._links = {
            link: os.readlink(link)
            for link in _links_on_the_way([*protected, *named])
            if is_within(link, writable)
        }
        commondirs = [path for path in controls if path.name == "commondir"]
        self._absent = [
            path
            for path in dict.fromkeys(map(resolved, [*named, *commondirs]))
            if is_within(path, writable) and not os.path.lexists(path)
        ]
        protected = [path for path in map(resolved, protected) if is_within(path, writable)]
        self._held: list[int] = []
        watched = {workspace / ".git", *writable, *protected, *hidden}
        self._seen = {path: self._hold(path) for path in watched}
        self.mounts = _guard_mounts(protected, hidden, writable, scratch)

    def outdated(self) -> bool:
        """Returns whether a guarded path has appeared or been replaced, and so has no mount."""
        replaced = any(_identity(path) != seen for path, seen in self._seen.items())
        return replaced or bool(self._changed_links())

    def put_back(self) -> list[Path]:
        """Restores and returns what no mount can guard: symbolic links, and absent files.

        Nothing is deleted, in case it was the user who made the change.
        """
        changed = self._changed_links()
        for path in changed:
            _set_aside(path)
            with suppress(OSError):
                path.symlink_to(self._links[path])
        appeared = [path for path in self._absent if os.path.lexists(path)]
        for path in appeared:
            _set_aside(path)
        return changed + appeared

    def close(self) -> None:
        while self._held:
            os.close(self._held.pop())

    def _changed_links(self) -> list[Path]:
        return [path for path, target in self._links.items() if _target(path) != target]

    def _hold(self, path: Path) -> tuple[int, int] | None:
        """Returns the path's identity, and keeps it open so that no later file gets its number."""
        with suppress(OSError):
            self._held.append(os.open(path, os.O_PATH))
        return _identity(path)


def is_hermes_file(workspace: Path, path: Path) -> bool:
    return path.is_relative_to(resolved(workspace / HERMES_FOLDER)) or (
        path.is_relative_to(workspace)
        and path.relative_to(workspace).as_posix().lower().split("/")[0] == HERMES_FOLDER
    )


def is_protected(sandbox: Sandbox, path: Path) -> bool:
    """Returns whether the sandbox keeps the resolved path read-only, even in the workspace."""
    workspace = resolved(sandbox.workspace)
    if is_hermes_file(workspace, path):
        return True
    inside = path.relative_to(workspace) if path.is_relative_to(workspace) else path
    parts = [part.lower() for part in inside.parts]
    if ".git" in parts:
        below = parts[parts.index(".git") + 1 :]
        if not below or any(part in CONTROL_NAMES for part in below):
            return True
    repository = find_repository(workspace)
    controls = repository.controls(workspace) if repository else []
    return is_within(path, map(resolved, [*controls, *_settings_files(sandbox)]))


def _settings_files(sandbox: Sandbox) -> list[Path]:
    """Lists goaltui's settings and, if all of the home folder is writable, its start-up files.

    A project of dotfiles can still be worked on, and so can a file that the user made writable.
    """
    found = [paths.config_file(), *sandbox.settings_files]
    if is_within(resolved(Path.home()), map(resolved, (sandbox.workspace, *sandbox.writable))):
        start_up = (Path.home() / name for name in _START_UP_FILES)
        found += [file for file in start_up if file not in sandbox.writable]
    return found


def _make_mount_points(repository: Repository | None, writable: list[Path]) -> None:
    """Makes the most important guarded paths, since only what exists can be mounted on."""
    for folder in (paths.config_file().parent, Path.home() / ".ssh"):
        with suppress(OSError):
            if is_within(resolved(folder), writable):
                paths.make_private(resolved(folder))
    if not repository or not is_within(repository.folder, writable):
        return
    for folder in repository.git_folders():
        with suppress(OSError):
            if config := read_small(folder / "config"):
                (folder / "hooks").mkdir(exist_ok=True)
                if "worktreeconfig" in config.lower():
                    (folder / "config.worktree").open("x").close()


def _guard_mounts(
    protected: list[Path], hidden: list[Path], writable: list[Path], scratch: Scratch
) -> Mounts:
    mounts: Mounts = {path: read_only(path) for path in filter(os.path.exists, protected)}
    empty = scratch.new_file(b"")
    for path in filter(os.path.exists, hidden):
        mounts[path] = EMPTY_FOLDER if path.is_dir() else read_only(empty)
    if (npmrc := resolved(Path.home() / ".npmrc")) in mounts and npmrc.is_file():
        settings = _NPM_CREDENTIAL.sub("", read_small(npmrc).replace("\r", "\n"))
        mounts[npmrc] = read_only(scratch.new_file(os.fsencode(settings)))
    # What lies in a hidden folder needs no mount, and one would show it again.
    mounts = {
        path: mount
        for path, mount in mounts.items()
        if not _is_covered(path.parent, hidden, writable)
    }
    # A mount point can't be renamed, but a folder above it can, so those become mount points too.
    above = {folder for path in mounts for folder in path.parents if is_within(folder, writable)}
    pins = {folder for folder in above if not _is_covered(folder, mounts, writable)}
    return {folder: bubblewrap.writable(folder) for folder in pins} | mounts


def _is_covered(path: Path, guarded: Iterable[Path], writable: list[Path]) -> bool:
    """Returns whether the nearest mount at or above the path is a guard, not a writable folder."""
    guards = set(guarded)
    nearest = (each for each in (path, *path.parents) if each in guards or each in writable)
    return next(nearest, None) in guards


def _links_on_the_way(named: Iterable[Path]) -> set[Path]:
    steps = {step for path in named for step in (path, *path.parents)}
    return {resolved(step.parent) / step.name for step in steps if os.path.islink(step)}


def _set_aside(path: Path) -> None:
    with suppress(OSError):
        path.rename(path.with_name(f"{path.name}.refused-{os.urandom(3).hex()}"))


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _target(link: Path) -> str | None:
    return os.readlink(link) if os.path.islink(link) else None
