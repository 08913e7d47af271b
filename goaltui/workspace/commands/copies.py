"""Describes a copy of a workspace, in which commands run as if it were the workspace itself."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from goaltui.workspace.commands.sandbox import unavailable

_PATH_VARIABLES = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH")


@dataclass(frozen=True, slots=True)
class Original:
    """The workspace that a copy or a git worktree was made from."""

    workspace: Path
    shared: tuple[str, ...] = ()  # its folders and files that the copy sees but can't change


@cache
def can_mount() -> bool:
    """Returns whether a copy can be mounted at its original's path. The first call blocks."""
    return unavailable() is None


def variables_for_copy(original: Path, copy: Path) -> dict[str, str]:
    """Returns the search paths, pointed at a copy that could not be mounted."""

    def moved(name: str) -> str:
        inside = Path(name).is_relative_to(original)
        return str(copy / Path(name).relative_to(original)) if inside else name

    return {
        variable: os.pathsep.join(map(moved, os.environ[variable].split(os.pathsep)))
        for variable in _PATH_VARIABLES
        if variable in os.environ
    }
