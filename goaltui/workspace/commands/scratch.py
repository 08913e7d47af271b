"""The sandbox's private temp and cache folders, kept on disk in the state folder."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from goaltui.util import paths
from goaltui.workspace.commands.sandbox import Sandbox
from goaltui.workspace.repository import resolved

MOUNTED_CACHE = Path("/run/goaltui/cache")
MOUNTED_TEMP = Path("/run/goaltui/tmp")

# Installed things that live in ~/.cache and can't be fetched again without a network.
_SHARED_FROM_CACHE = ("Cypress", "huggingface", "ms-playwright", "node", "pypoetry")


class Scratch:
    """The cache lasts as long as the workspace's state; the temp folders, until `remove`."""

    def __init__(self, sandbox: Sandbox) -> None:
        base = paths.workspace_state(sandbox.workspace) / "sandbox"
        self.cache = paths.make_private(base / "cache")
        for folder in base.glob("temp-*"):
            if not os.path.exists(f"/proc/{folder.name.split('-')[1]}"):
                _remove_tree(folder)
        self._temp = Path(tempfile.mkdtemp(prefix=f"temp-{os.getpid()}-", dir=base))
        self.empty_file = self._temp / "empty"
        self.empty_file.touch()
        for folder in sandbox.writable:
            with suppress(OSError):  # only what exists can be mounted
                folder.mkdir(parents=True)
        self.variables = _variables(sandbox)
        for name in _SHARED_FROM_CACHE:
            if os.path.isdir(_user_cache() / name):
                with suppress(FileExistsError):
                    (self.cache / name).symlink_to(_user_cache() / name)

    def temp(self, name: str) -> Path:
        return paths.make_private(self._temp / name)

    def remove(self) -> None:
        _remove_tree(self._temp)


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def _variables(sandbox: Sandbox) -> dict[str, str]:
    """Points programs at the private folders, but for a cache that the user made writable."""
    variables = {"TMPDIR": str(MOUNTED_TEMP), "XDG_RUNTIME_DIR": str(MOUNTED_TEMP)}
    for name, usual, private in (
        ("XDG_CACHE_HOME", _user_cache(), MOUNTED_CACHE),
        ("npm_config_cache", Path.home() / ".npm", MOUNTED_CACHE / "npm"),
    ):
        if not any(resolved(usual).is_relative_to(resolved(own)) for own in sandbox.writable):
            variables[name] = str(private)
    return variables


def _remove_tree(top: Path) -> None:
    for parent, names, _ in os.walk(top):  # Go, for one, leaves folders that are read-only
        for folder in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(top, ignore_errors=True)
