"""Finds and tries bubblewrap, and turns a table of mounts into its arguments."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from goaltui.sandbox.process import interpreter
from goaltui.util.secrets import clean_environment
from goaltui.workspace.repository import resolved

ISOLATED = (
    *("--unshare-all", "--as-pid-1", "--die-with-parent", "--new-session"),
    *("--cap-drop", "ALL"),
    *("--ro-bind", "/", "/"),
    *("--dev", "/dev"),
    *("--proc", "/proc"),
)
NOT_ISOLATED = ("--dev-bind", "/", "/")
EMPTY_FOLDER = ("--tmpfs",)
TRIAL_SECONDS = 20

Mount = tuple[str, ...]  # the arguments that come before the mount's place
Mounts = dict[Path, Mount]


def writable(source: Path) -> Mount:
    return "--bind", str(source)


def read_only(source: Path) -> Mount:
    return "--ro-bind", str(source)


def arguments(mounts: Mounts) -> list[str]:
    """Returns the mounts as arguments, outermost first."""
    found = []
    for place in sorted(mounts, key=lambda place: len(place.parts)):
        found += [*mounts[place], str(place)]
    for place in (place for place, mount in mounts.items() if mount == EMPTY_FOLDER):
        found += ["--remount-ro", str(place)]
    return found


def find_program(name: str, workspace: Path) -> str | None:
    """Looks on PATH, but takes nothing from the workspace, where a command could have put it."""
    found = shutil.which(name)
    if found and any(resolved(above) == resolved(workspace) for above in Path(found).parents):
        return shutil.which(name, path=os.defpath)
    return found


def why_it_fails(wrapper: Sequence[str]) -> str | None:
    """Starts Python under the wrapper command. Returns the error, or None if there was none."""
    try:
        trial = subprocess.run(
            [*wrapper, *interpreter(), "-V"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env=clean_environment(),
            timeout=TRIAL_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return getattr(error, "strerror", "it did not answer")
    if trial.returncode == 0:
        return None
    return trial.stderr.decode(errors="replace") or f"exit code {trial.returncode}"
