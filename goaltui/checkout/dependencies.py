"""Finds what git leaves out of a worktree: installed packages, build output and local settings."""

import os
import re
import subprocess
from pathlib import Path

from goaltui.checkout.git import Git
from goaltui.sandbox.scratch import Scratch
from goaltui.util import paths
from goaltui.workspace.generated import is_generated_file, is_generated_folder

HERMES = ".pantheon"
# These hold the user's own code, compiled or analysed, or belong to another program's session.
_NEVER_SHARED = re.compile(rf"__pycache__|\.\w+_cache|\.hg|\.jj|\.svn|{re.escape(HERMES)}")
_MANIFEST = re.compile(
    r"package\.json|pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Pipfile|Gemfile|go\.mod"
    r"|composer\.json|Cargo\.toml|mix\.exs|pom\.xml|build\.gradle(\.kts)?|.*[.-]lock(\.\w+)?"
)


def installed_folders(worktree: Path) -> tuple[str, ...]:
    """Returns the folders of packages that are really in the worktree, and not mounted there."""
    found = (path for path in left_out(worktree) if _is_installed(worktree / path))
    return tuple(path for path in found if any((worktree / path).glob("*")))


def copy_layers(workspace: Path, other: Path) -> None:
    """Gives `other` what the commands of `workspace` have written to the mounted folders."""
    if (layers := Scratch(workspace).lasting / "layers").is_dir():
        target = paths.make_private(Scratch(other).lasting)
        # A layer records deletions as device files and attributes, which shutil cannot copy.
        subprocess.run(["cp", "--archive", "--reflink=auto", layers, target], capture_output=True)


def lists_dependencies(path: str) -> bool:
    return bool(_MANIFEST.fullmatch(os.path.basename(path)))


def left_out(top: Path) -> list[str]:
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
