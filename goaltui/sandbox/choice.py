"""The one place that finds out what this machine can do, and chooses the sandbox."""

from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from goaltui.config import PermissionMode, Settings
from goaltui.sandbox.bubblewrap import ISOLATED, find_program, why_it_fails
from goaltui.sandbox.policy import Sandbox
from goaltui.util import paths, system
from goaltui.util.errors import UserError
from goaltui.util.text import one_line

WAYS_ON = (
    "`goaltui doctor` shows how to enable a sandbox. On a machine that you can throw away, "
    "--permissions full runs without one."
)

BackEnd = Literal["bubblewrap", "Landlock", "Seatbelt"]


class Abilities(Struct, frozen=True):
    back_end: BackEnd | None
    no_bubblewrap: str | None = None  # why it does not work
    problem: str | None = None  # why nothing can confine commands

    @property
    def confines(self) -> bool:
        """Whether commands can be kept from the user's other files and from the network."""
        return self.back_end is not None

    @property
    def mounts(self) -> bool:
        """Whether a folder can be shown at another path."""
        return self.back_end == "bubblewrap"


def abilities(workspace: Path = Path()) -> Abilities:
    """The first call blocks."""
    return _try_back_ends(find_program("bwrap", workspace))


def has_overlays(workspace: Path) -> bool:
    """Whether a folder can be mounted so that changes to it go elsewhere. The first call blocks."""
    from goaltui.sandbox.overlays import overlay_method

    bwrap = abilities(workspace).mounts and find_program("bwrap", workspace)
    return bool(bwrap and overlay_method(bwrap, paths.state_folder()))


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
        raise UserError(f"{problem} {WAYS_ON}")
    return Sandbox.from_settings(workspace, settings) if mode == "sandbox" else None


@cache
def _try_back_ends(bwrap: str | None) -> Abilities:
    if system.IS_MAC:
        no_bubblewrap = "macOS has no bubblewrap."
    elif not bwrap:
        no_bubblewrap = "bubblewrap is not installed."
    elif reason := why_it_fails([bwrap, *ISOLATED]):
        no_bubblewrap = f"bubblewrap cannot start ({one_line(reason, 200)})."
    else:
        return Abilities("bubblewrap")
    from goaltui.sandbox import confinement

    second: BackEnd = "Seatbelt" if system.IS_MAC else "Landlock"
    if not (reason := confinement.why_it_fails()):
        return Abilities(second, no_bubblewrap)
    failure = f"{second} cannot start ({one_line(reason, 200)})."
    return Abilities(None, no_bubblewrap, f"No sandbox works here: {no_bubblewrap} {failure}")
