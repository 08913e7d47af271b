"""Builds the bubblewrap command that confines commands, or only puts a copy in place for them."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from goaltui.sandbox import bubblewrap, caches
from goaltui.sandbox.bubblewrap import (
    EMPTY_FOLDER,
    ISOLATED,
    NOT_ISOLATED,
    Mounts,
    find_program,
    read_only,
    writable,
)
from goaltui.sandbox.guards import Guards
from goaltui.sandbox.original import BRANCH_FOLDER
from goaltui.sandbox.overlays import Overlay, mount_overlays
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.view import PRIVATE_TEMP, RUN, View
from goaltui.util import paths
from goaltui.workspace.repository import Repository, is_within, resolved

PRIVATE_CACHE = RUN / "goaltui/cache"
PRIVATE_PROGRAMS = RUN / "goaltui/bin"

_USERS_CHECKOUT = ("refs", "packed-refs", "HEAD", "index")


class Layout:
    """The wrapper command for one supervisor, and the variables that its commands need."""

    def __init__(self, view: View, sandbox: Sandbox | None) -> None:
        # uv warns when it can't link from its cache, which is on another mount.
        self.variables = {"UV_LINK_MODE": "copy"}
        self.guards: Guards | None = None
        self._view = view
        self._repository = view.repository()
        self._mounts: Mounts = {}
        self._overlays = list(view.shared)
        if sandbox:
            self._confine(sandbox)
        if view.moved:
            self._move_into_place(confined=bool(sandbox))
        bwrap = find_program("bwrap", view.owner) or "/usr/bin/bwrap"
        command = [bwrap, *(ISOLATED if sandbox else NOT_ISOLATED)]
        command += ["--share-net"] if sandbox and sandbox.allow_network else []
        mounted = mount_overlays(self._overlays, command, view.scratch)
        # Where an overlay is not possible, the user's files are still there to read.
        readable = {each.place: read_only(each.layers[-1]) for each in self._overlays}
        self._mounts |= {p: m for p, m in readable.items() if os.path.exists(m[1])} | mounted.mounts
        self.without_overlay = {each.place for each in self._overlays} - mounted.mounts.keys()
        if sandbox:
            self._choose_caches([*view.writable(), *mounted.mounts])
        self.command = [*mounted.prefix, *command, *bubblewrap.arguments(self._mounts)]

    def _confine(self, sandbox: Sandbox) -> None:
        view = self._view
        for folder in sandbox.writable:
            with suppress(OSError):  # only what exists can be mounted
                folder.mkdir(parents=True)
        # A throw-away copy gets an overlay on the git folder instead.
        repository = None if view.parent else self._repository
        folders = view.writable()
        users_own: list[Path] = []
        if repository and repository.genuine:
            folders += dict.fromkeys([repository.folder, repository.own_folder])
            if view.original and repository.own_folder != repository.folder:
                users_own = [repository.folder / name for name in _USERS_CHECKOUT]
                folders.append(self._open_own_branches(repository))
        self.guards = Guards(sandbox, folders, repository, view.scratch, users_own)
        self._overlays += view.caches
        self._mounts[RUN] = EMPTY_FOLDER
        self._mounts |= {
            place: writable(paths.make_private(real)) for place, real in view.temp.items()
        }
        self._mounts |= {path: read_only(path) for path in view.still_visible if path.exists()}
        self._mounts |= {path: writable(path) for path in folders if os.path.exists(path)}
        self._mounts |= self.guards.mounts
        self.variables |= {"TMPDIR": str(PRIVATE_TEMP), "XDG_RUNTIME_DIR": str(PRIVATE_TEMP)}
        if repository and not is_within(repository.top, folders):
            self._check_git_commands(repository)

    def _open_own_branches(self, repository: Repository) -> Path:
        """Returns the only folder of refs that a worktree's commands may write."""
        # A clean-up would fail on the other refs, and its log would stop the user's next one.
        count = os.environ.get("GIT_CONFIG_COUNT", "")
        number = int(count) if count.isdecimal() else 0
        self.variables |= {
            "GIT_CONFIG_COUNT": str(number + 1),
            f"GIT_CONFIG_KEY_{number}": "gc.auto",
            f"GIT_CONFIG_VALUE_{number}": "0",
        }
        branches = repository.folder / "refs/heads" / BRANCH_FOLDER
        with suppress(OSError):
            branches.mkdir()  # git removes it when it packs the refs
        return branches

    def _choose_caches(self, usable: list[Path]) -> None:
        private = paths.make_private(self._view.scratch.lasting / "cache")
        self._mounts[PRIVATE_CACHE] = writable(private)
        self.variables |= caches.private_caches(usable, private, PRIVATE_CACHE)
        self.variables["UV_TOOL_DIR"] = str(PRIVATE_CACHE / "uv-tools")  # uvx must lock it

    def _check_git_commands(self, repository: Repository) -> None:
        """Puts a script in front of git that refuses what would only half succeed."""
        view = self._view
        if not (git := find_program("git", view.workspace)):
            return
        subfolder = resolved(view.workspace).relative_to(repository.top)
        values = {"git": git, "top": view.top_place, "subfolder": subfolder}
        lines = ["#!/bin/sh", *(f"{name}={shlex.quote(str(v))}" for name, v in values.items())]
        lines.append(Path(__file__).with_name("git_in_subfolder.sh").read_text())
        script = view.scratch.new_file(os.fsencode("\n".join(lines)), "git")
        script.chmod(0o700)
        self._mounts[PRIVATE_PROGRAMS] = read_only(script.parent)
        self.variables["PATH"] = os.pathsep.join([str(PRIVATE_PROGRAMS), *os.get_exec_path()])

    def _move_into_place(self, *, confined: bool) -> None:
        """Shows the copy at its original's path, with the same mounts as at its own."""
        view, own = self._view, self._mounts
        self._mounts = {path: how for path, how in own.items() if not is_within(path, view.trees)}
        for place, real in view.trees.items():
            # A throw-away copy never writes to the worktree that it was made from.
            open_to_writes = real == resolved(view.workspace) or not (confined or view.parent)
            self._mounts[place] = writable(real) if open_to_writes else read_only(real)
            self._mounts |= _moved(own, real, place)
        python = resolved(Path(sys.base_prefix))
        if is_within(python, view.trees):  # the supervisor needs it
            self._mounts[python] = read_only(python)
        if self._repository and self._repository.genuine:
            self._keep_git_working(self._repository, own)

    def _keep_git_working(self, repository: Repository, own: Mounts) -> None:
        """Mounts the git folder where the copy does not cover it, and points `.git` there."""
        view, folder = self._view, repository.folder
        dot_git = view.top_place / ".git"
        is_usual = repository.own_folder == dot_git
        covered = is_within(folder, view.trees) and not is_usual
        place = view.scratch.new_folder() if covered else folder
        if view.parent and view.top_place != resolved(view.place):
            # In a subfolder, `git stash` would move the user's other changes into the overlay.
            self._mounts[place] = read_only(folder)
        elif view.parent:
            self._overlays.append(Overlay(place, (view.scratch.folder / "git", folder)))
        else:
            self._mounts |= {place: writable(folder)} | _moved(own, folder, place)
        if not is_usual:
            target = place / repository.own_folder.relative_to(folder)
            pointer = view.scratch.new_file(os.fsencode(f"gitdir: {target}\n"))
            self._mounts[dot_git] = read_only(pointer)
            if not view.parent and not is_within(repository.top, view.trees):
                self._mounts[repository.top / ".git"] = read_only(pointer)


def _moved(mounts: Mounts, old: Path, new: Path) -> Mounts:
    """Returns the mounts at and under `old`, at the same places under `new`."""
    return {
        new / path.relative_to(old): how for path, how in mounts.items() if path.is_relative_to(old)
    }
