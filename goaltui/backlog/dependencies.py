"""Gives a worktree what git leaves out of it: installed packages, build output and local settings.

Where bubblewrap works, the user's folders are mounted with an overlay, so writes never reach them.
Anything else is copied.
"""

import os
import re
import subprocess
from pathlib import Path

from goaltui.agent.skills import load_skills
from goaltui.backlog.git import Git
from goaltui.backlog.worktree import HERMES
from goaltui.proof.dependencies import copy_paths, provide_dependencies
from goaltui.util import paths
from goaltui.workspace.commands.copies import Original, can_mount
from goaltui.workspace.commands.scratch import Scratch
from goaltui.workspace.generated import is_generated_file, is_generated_folder
from goaltui.workspace.repository import is_within
from goaltui.workspace.setup_files import SetupFiles

# These hold the user's own code, compiled or analysed, or belong to another program's session.
_NEVER_SHARED = re.compile(rf"__pycache__|\.\w+_cache|\.hg|\.jj|\.svn|{re.escape(HERMES)}")
_MANIFEST = re.compile(
    r"package\.json|pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Pipfile|Gemfile|go\.mod"
    r"|composer\.json|Cargo\.toml|mix\.exs|pom\.xml|build\.gradle(\.kts)?|.*[.-]lock(\.\w+)?"
)


def copy_dependencies(top: Path, worktree: Path) -> None:
    """Copies whatever cannot be mounted from the user's checkout into a new worktree."""
    found = _left_out(top)
    if can_mount(top):
        copy_paths(top, worktree, [path for path in found if not (top / path).is_dir()])
    else:
        provide_dependencies(top, worktree, found)


def prepare_mounts(top: Path, worktree: Path, folder: str) -> Original:
    """Makes the mount points, and describes the user's workspace, which is `folder` of `top`."""
    if not can_mount(top):
        return Original(top / folder)
    # The worktree will hide the user's checkout, and with it any skill that is not committed.
    skills = load_skills(SetupFiles(top / folder)).folders
    shared: list[Path] = []
    for path in (*(top / path for path in _left_out(top)), *skills):
        is_wanted = path.is_dir() and top in path.parents and not is_within(path, shared)
        if is_wanted and _make_mount_point(worktree / path.relative_to(top)):
            shared.append(path)
    return Original(top / folder, tuple(os.path.relpath(path, top / folder) for path in shared))


def installed_folders(worktree: Path) -> tuple[str, ...]:
    """Returns the folders of packages that are really in the worktree, and not mounted there."""
    found = (path for path in _left_out(worktree) if _is_installed(worktree / path))
    return tuple(path for path in found if any((worktree / path).glob("*")))


def copy_layers(workspace: Path, other: Path) -> None:
    """Gives `other` what the commands of `workspace` have written to the mounted folders."""
    if (layers := Scratch(workspace).lasting / "layers").is_dir():
        target = paths.make_private(Scratch(other).lasting)
        # A layer records deletions as device files and attributes, which shutil cannot copy.
        subprocess.run(["cp", "--archive", "--reflink=auto", layers, target], capture_output=True)


def lists_dependencies(path: str) -> bool:
    return bool(_MANIFEST.fullmatch(os.path.basename(path)))


def _make_mount_point(place: Path) -> bool:
    """Returns False if the worktree has files of its own there, which a mount would hide."""
    try:
        place.mkdir(parents=True, exist_ok=True)
        return not os.listdir(place)
    except OSError:
        return False


def _left_out(top: Path) -> list[str]:
    """Returns the ignored paths, and the installed folders whether they are ignored or not."""
    git = Git(top)
    untracked = git.paths("ls-files", "--others", "--directory")
    installed = tuple(
        path for path in untracked if path.endswith("/") and _is_installed(top / path)
    )
    options = ("--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all")
    entries = git.paths("status", "--no-renames", *options)
    ignored = [entry[3:] for entry in entries if entry.startswith("!! ")]
    found = [*installed, *(path for path in ignored if not path.startswith(installed))]
    return [path.removesuffix("/") for path in found if not _is_cache(Path(path))]


def _is_installed(path: Path) -> bool:
    return is_generated_folder(path.name, (), ignored=False) or os.path.exists(path / "pyvenv.cfg")


def _is_cache(path: Path) -> bool:
    return is_generated_file(path.name) or any(map(_NEVER_SHARED.fullmatch, path.parts))
