"""Describes a copy of a workspace, in which commands run as if it were the workspace itself."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from goaltui.workspace.commands.sandbox import unavailable

BRANCH_FOLDER = "goaltui"  # in the sandbox, a worktree can move only the branches under it

_PATH_VARIABLES = ("PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH")


@dataclass(frozen=True, slots=True)
class Original:
    """The workspace that a copy or a git worktree was made from."""

    workspace: Path
    shared: tuple[str, ...] = ()  # its folders and files that the copy sees but can't change


@cache
def can_mount(workspace: Path = Path()) -> bool:
    """Returns whether a copy can be mounted at its original's path. The first call blocks."""
    return unavailable(workspace) is None


def redirect(text: str, original: Path, copy: Path) -> str:
    """Replaces the original's absolute path with the copy's, for a copy that is not mounted."""
    # The copy's path is matched too, and so left alone, in case it starts with the original's.
    paths = "|".join(re.escape(str(path)) for path in (copy, original))
    return re.sub(rf"(?<![\w.-])(?:{paths})(?![\w.-])", lambda _: str(copy), text)


def redirected_variables(original: Path, copy: Path) -> dict[str, str]:
    names = filter(os.environ.__contains__, _PATH_VARIABLES)
    return {name: redirect(os.environ[name], original, copy) for name in names}
