"""Knows where package managers keep their caches, and how to point them at private ones."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from goaltui.sandbox.scratch import remove_tree
from goaltui.workspace.repository import is_within, resolved

# A variable, the folder in the home folder that it replaces, and the caches in that folder.
_MOVABLE = {
    "XDG_CACHE_HOME": (".cache", ("",)),
    "npm_config_cache": (".npm", ("",)),
    "UV_CACHE_DIR": (None, ("",)),
    "PIP_CACHE_DIR": (None, ("",)),
    "GOCACHE": (None, ("",)),
    "GOMODCACHE": (None, ("",)),
    "GOPATH": ("go", ("pkg",)),
    "CARGO_HOME": (".cargo", ("registry", "git")),
    "CARGO_TARGET_DIR": (None, ("",)),
    "GRADLE_USER_HOME": (".gradle", ("",)),
}
# These are of use even if they are read-only, so they are not replaced by empty ones.
_READABLE = ("GOMODCACHE", "GOPATH", "CARGO_HOME")
_FIXED = (
    *(".local/share/pnpm/store", ".yarn/berry", ".bun/install/cache", ".bundle/cache"),
    *(".m2/repository", ".ivy2", ".nuget/packages", ".pub-cache", ".hex/packages"),
)
# Programs that are installed in ~/.cache, and can't be fetched again without a network.
_INSTALLED_IN_CACHE = ("Cypress", "huggingface", "ms-playwright", "node", "pypoetry")


def cache_folders() -> list[Path]:
    """Lists the user's caches. One that is missing from its tool's folder is made, to mount on."""
    found = [Path.home() / name for name in _FIXED]
    for variable, (_, names) in _MOVABLE.items():
        if (folder := _folder(variable)) and os.path.isdir(folder):
            for name in names:
                with suppress(OSError):
                    (folder / name).mkdir(exist_ok=True)
                found.append(folder / name)
    folders = {resolved(folder) for folder in found if os.path.isdir(folder)}
    return sorted(folder for folder in folders if not is_within(folder, folders - {folder}))


def private_caches(usable: Collection[Path], private: Path, place: Path) -> dict[str, str]:
    """Returns variables that move each cache that is not within `usable` to a private folder.

    `private` is that folder, and `place` is where commands see it.
    """
    variables = {}
    for variable, (_, names) in _MOVABLE.items():
        folder = _folder(variable)
        if not folder or (variable in _READABLE and os.path.isdir(folder)):
            continue
        if not is_within(resolved(folder / names[0]), usable):
            variables[variable] = str(place / variable.lower())
    if "XDG_CACHE_HOME" in variables:
        variables["XDG_CACHE_HOME"] = str(place)
        for name in _INSTALLED_IN_CACHE:
            if os.path.isdir(installed := (_folder("XDG_CACHE_HOME") or Path()) / name):
                with suppress(FileExistsError):
                    (private / name).symlink_to(installed)
    return variables


def drop_outdated(layer: Path, cache: Path) -> None:
    """Removes from a private layer whatever hides something newer in the user's cache."""
    with suppress(OSError):
        for name in set(os.listdir(layer)).intersection(os.listdir(cache)):
            ours, theirs = (layer / name).lstat(), (cache / name).lstat()
            if not stat.S_ISDIR(ours.st_mode):
                # An overlay marks a deleted file with a character device.
                if stat.S_ISCHR(ours.st_mode) or ours.st_mtime < theirs.st_mtime:
                    (layer / name).unlink()
            elif "user.overlay.opaque" in os.listxattr(layer / name):
                remove_tree(layer / name)
            else:
                drop_outdated(layer / name, cache / name)


def _folder(variable: str) -> Path | None:
    given = os.environ.get(variable) or os.environ.get(variable.upper(), "")
    if given:
        return Path(given.split(os.pathsep)[0]) if os.path.isabs(given) else None
    usual = _MOVABLE[variable][0]
    return Path.home() / usual if usual else None
