"""Keeps sandboxed commands from secrets, and from files that would run programs outside."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from goaltui.sandbox.policy import Access, Sandbox
from goaltui.util import paths, system
from goaltui.workspace.repository import (
    CONTROL_NAMES,
    find_repository,
    is_within,
    resolved,
)

HERMES_FOLDER = ".pantheon"
MOST_HELD = 60  # macOS gives a process only 256 descriptors

# Through these, a command could run a program outside the sandbox or set a GOALTUI_ variable.
_START_UP_FILES = """
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile .zshrc
    .zlogin .pam_environment .xprofile .gitconfig .config/git/config .config/fish
    .config/environment.d .config/autostart .config/systemd
""".split()  # noqa: SIM905


class Guards:
    """Watches one sandbox's hidden and read-only paths.

    They fit the disk as it was when they were made, so `outdated` is asked before each command.
    """

    def __init__(self, access: Access, workspace: Path) -> None:
        writable = access.writable
        self._links = {
            link: os.readlink(link)
            for link in _links_on_the_way([*access.protected, *access.not_made])
            if is_within(link, writable)
        }
        self._absent = [
            path
            for path in dict.fromkeys(map(resolved, access.not_made))
            if is_within(path, writable) and not os.path.lexists(path)
        ]
        self._held: list[int] = []
        watched = [resolved(workspace) / ".git", *writable, *access.guarded()[::-1], *access.hidden]
        self._seen = {path: self._hold(path) for path in dict.fromkeys(watched)}

    def remember(self) -> None:
        """Is called before a command starts, if nothing else is running."""

    def outdated(self) -> bool:
        """Returns whether a guarded path has appeared or been replaced, and so has no mount."""
        replaced = any(identity(path) != seen for path, seen in self._seen.items())
        return replaced or bool(self._changed_links())

    def put_back(self, *, is_idle: bool) -> list[Path]:
        """Restores and returns what no mount can guard: symbolic links, and absent files.

        Nothing is deleted, in case it was the user who made the change.
        """
        changed = self._changed_links()
        for path in changed:
            set_aside(path)
            with suppress(OSError):
                path.symlink_to(self._links[path])
        appeared = [path for path in self._absent if os.path.lexists(path)]
        for path in appeared:
            set_aside(path)
        return changed + appeared

    def close(self) -> None:
        while self._held:
            os.close(self._held.pop())

    def _changed_links(self) -> list[Path]:
        return [path for path, target in self._links.items() if _target(path) != target]

    def _hold(self, path: Path) -> tuple[int, int] | None:
        """Returns the path's identity, and keeps it open so that no later file gets its number."""
        with suppress(OSError):
            if len(self._held) < MOST_HELD:
                self._held.append(os.open(path, system.ONLY_HOLD))
        return identity(path)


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
    return is_within(path, map(resolved, [*controls, *settings_files(sandbox), *sandbox.unsaved()]))


def settings_files(sandbox: Sandbox) -> list[Path]:
    """Lists goaltui's settings and, if all of the home folder is writable, its start-up files.

    A project of dotfiles can still be worked on, and so can a file that the user made writable.
    """
    found = [paths.config_file(), *sandbox.settings_files]
    if is_within(resolved(Path.home()), map(resolved, (sandbox.workspace, *sandbox.writable))):
        start_up = (Path.home() / name for name in _START_UP_FILES)
        found += [file for file in start_up if file not in sandbox.writable]
    return found


def _links_on_the_way(named: Iterable[Path]) -> set[Path]:
    steps = {step for path in named for step in (path, *path.parents)}
    return {resolved(step.parent) / step.name for step in steps if os.path.islink(step)}


def set_aside(path: Path) -> None:
    with suppress(OSError):
        path.rename(path.with_name(f"{path.name}.refused-{os.urandom(3).hex()}"))


def identity(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _target(link: Path) -> str | None:
    return os.readlink(link) if os.path.islink(link) else None
