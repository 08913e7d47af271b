"""The one place that finds out what this machine can do, and chooses the sandbox."""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from goaltui.config import PermissionMode, Settings
from goaltui.sandbox.bubblewrap import ISOLATED, find_program, why_it_fails
from goaltui.sandbox.policy import Sandbox
from goaltui.util.errors import UserError
from goaltui.util.text import one_line


@dataclass(frozen=True, slots=True)
class Abilities:
    confines: bool  # commands can be kept from the user's other files and from the network
    mounts: bool  # a folder can be shown at another path
    problem: str | None = None  # why it cannot confine, and how to fix that


@cache
def abilities(workspace: Path = Path()) -> Abilities:
    """The first call for a workspace blocks."""
    problem = unavailable(workspace)
    return Abilities(not problem, not problem, problem)


def permission_mode(workspace: Path, settings: Settings) -> tuple[PermissionMode, str | None]:
    """Returns the permission mode, and why the sandbox does not work if that decided it."""
    if (chosen := settings.permissions) in ("ask", "full"):
        return chosen, None
    able = abilities(workspace)
    return ("sandbox" if able.confines else "ask"), able.problem


def sandbox_for_checks(workspace: Path, settings: Settings) -> Sandbox | None:
    """Uses the sandbox where it works. The user's own checks also run without it."""
    mode, problem = permission_mode(workspace, settings)
    if problem and settings.permissions == "sandbox":
        raise UserError(problem)
    return Sandbox.from_settings(workspace, settings) if mode == "sandbox" else None


def unavailable(workspace: Path = Path()) -> str | None:
    """Tries bubblewrap. Returns None if it works, or else the cause and how to fix it."""
    if sys.platform != "linux":
        return "The sandbox needs Linux. Use --permissions ask, or full inside a container."
    if not (bwrap := find_program("bwrap", workspace)):
        return "bubblewrap is not installed. Install it, as with `apt-get install bubblewrap`."
    if not (reason := why_it_fails([bwrap, *ISOLATED])):
        return None
    return (
        f"bubblewrap cannot start here ({one_line(reason, 200)}). Allow it user namespaces "
        "(on Ubuntu, with an AppArmor profile for bwrap), or, inside a container that you can "
        "throw away, use --permissions full."
    )
