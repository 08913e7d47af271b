"""Builds the bubblewrap command that confines commands, or only puts a copy in place for them."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from goaltui.sandbox import bubblewrap, caches
from goaltui.sandbox.access import access_for, git_for_subfolder, without_tokens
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
from goaltui.sandbox.overlays import Overlay, mount_overlays
from goaltui.sandbox.policy import NOTHING_MORE, Access, Grant, Sandbox
from goaltui.sandbox.scratch import Scratch
from goaltui.sandbox.view import PRIVATE_TEMP, RUN, View
from goaltui.util import paths
from goaltui.workspace.repository import Repository, is_within, resolved

PRIVATE_CACHE = RUN / "goaltui/cache"
PRIVATE_PROGRAMS = RUN / "goaltui/bin"


class Layout:
    """The wrapper command for one supervisor, and the variables that its commands need.

    Unless it is `careful`, it assumes that an overlay works on every folder if it works on one.
    """

    def __init__(
        self,
        view: View,
        sandbox: Sandbox | None,
        grant: Grant = NOTHING_MORE,
        *,
        careful: bool = True,
    ) -> None:
        # uv warns when it can't link from its cache, which is on another mount.
        self.variables = {"UV_LINK_MODE": "copy"}
        self.guards: Guards | None = None
        self._view = view
        self._grant = grant
        self._repository = view.repository()
        self._mounts: Mounts = {}
        self._overlays = list(view.shared)
        if sandbox:
            self._confine(access_for(view, sandbox, grant))
        if view.moved:
            self._move_into_place(confined=bool(sandbox))
        bwrap = find_program("bwrap", view.owner) or "/usr/bin/bwrap"
        command = [bwrap, *(ISOLATED if sandbox else NOT_ISOLATED)]
        command += ["--share-net"] if sandbox and sandbox.allow_network else []
        wanted = [] if grant.read_only else self._overlays
        mounted = mount_overlays(wanted, command, view.scratch, careful=careful)
        # Where an overlay is not possible, the user's files are still there to read.
        readable = {each.place: read_only(each.layers[-1]) for each in self._overlays}
        self._mounts |= {p: m for p, m in readable.items() if os.path.exists(m[1])} | mounted.mounts
        self.without_overlay = {each.place for each in self._overlays} - mounted.mounts.keys()
        if sandbox:
            self._choose_caches([*view.writable(), *mounted.mounts])
        elif view.moved:
            self._also_at_own_path()
        self.command = [*mounted.prefix, *command, *bubblewrap.arguments(self._mounts)]

    def _confine(self, access: Access) -> None:
        view = self._view
        self.guards = Guards(access, view.workspace)
        self._overlays += view.caches
        self._mounts[RUN] = EMPTY_FOLDER
        self._mounts |= {
            place: writable(paths.make_private(real)) for place, real in view.temp.items()
        }
        shown = filter(os.path.exists, (*view.still_visible, *access.readable))
        self._mounts |= {path: read_only(path) for path in shown}
        self._mounts |= {path: writable(path) for path in filter(os.path.exists, access.writable)}
        self._mounts |= _guard_mounts(access, view.scratch)
        self.variables |= access.variables
        self.variables |= {"TMPDIR": str(PRIVATE_TEMP), "XDG_RUNTIME_DIR": str(PRIVATE_TEMP)}
        if programs := git_for_subfolder(view, access):
            self._mounts[PRIVATE_PROGRAMS] = read_only(programs)
            self.variables["PATH"] = os.pathsep.join([str(PRIVATE_PROGRAMS), *os.get_exec_path()])

    def _also_at_own_path(self) -> None:
        """Gives the copy its dependencies at its real path too, where checks start."""
        place, real = self._view.own_tree
        for path, mount in _moved(self._mounts, place, real).items():
            if "--overlay" in mount:  # each needs a work folder of its own
                mount = (*mount[:-1], str(self._view.scratch.new_folder()))
            self._mounts[path] = mount

    def _choose_caches(self, usable: list[Path]) -> None:
        private = paths.make_private(self._view.scratch.lasting / "cache")
        self._mounts[PRIVATE_CACHE] = writable(private)
        self.variables |= caches.private_caches(usable, private, PRIVATE_CACHE)
        self.variables["UV_TOOL_DIR"] = str(PRIVATE_CACHE / "uv-tools")  # uvx must lock it

    def _move_into_place(self, *, confined: bool) -> None:
        """Shows the copy at its original's path, with the same mounts as at its own."""
        view, own = self._view, self._mounts
        self._mounts = {path: how for path, how in own.items() if not is_within(path, view.trees)}
        for place, real in view.trees.items():
            # A throw-away copy never writes to the worktree that it was made from.
            open_to_writes = real == resolved(view.workspace) or not (confined or view.parent)
            mount = writable if open_to_writes and not self._grant.read_only else read_only
            self._mounts[place] = mount(real)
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
        if self._grant.read_only or (view.parent and view.top_place != resolved(view.place)):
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


def _guard_mounts(access: Access, scratch: Scratch) -> Mounts:
    protected, hidden, opened = access.guarded(), access.hidden, access.writable
    mounts: Mounts = {path: read_only(path) for path in filter(os.path.exists, protected)}
    empty = scratch.new_file(b"")
    for path in filter(os.path.exists, hidden):
        mounts[path] = EMPTY_FOLDER if path.is_dir() else read_only(empty)
    if (npmrc := resolved(Path.home() / ".npmrc")) in mounts and npmrc.is_file():
        mounts[npmrc] = read_only(scratch.new_file(without_tokens(npmrc)))
    # What lies in a hidden folder needs no mount, and one would show it again.
    mounts = {
        path: mount
        for path, mount in mounts.items()
        if not _is_covered(path.parent, hidden, [*opened, *access.readable])
    }
    # A mount point can't be renamed, but a folder above it can, so those become mount points too.
    above = {folder for path in mounts for folder in path.parents if is_within(folder, opened)}
    pins = {folder for folder in above if not _is_covered(folder, mounts, opened)}
    return {folder: writable(folder) for folder in pins} | mounts


def _is_covered(path: Path, guarded: Iterable[Path], opened: list[Path]) -> bool:
    """Returns whether the nearest mount at or above the path is a guard, not a writable folder."""
    guards = set(guarded)
    nearest = (each for each in (path, *path.parents) if each in guards or each in opened)
    return next(nearest, None) in guards


def _moved(mounts: Mounts, old: Path, new: Path) -> Mounts:
    """Returns the mounts at and under `old`, at the same places under `new`."""
    return {
        new / path.relative_to(old): how for path, how in mounts.items() if path.is_relative_to(old)
    }
