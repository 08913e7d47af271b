"""Finds what git leaves out of a worktree: installed packages, build output and local settings."""

import os
import re
import subprocess
from pathlib import Path

from goaltui.checkout.copying import CopyError
from goaltui.checkout.git import Git
from goaltui.sandbox.scratch import Scratch
from goaltui.util import paths
from goaltui.util.text import one_line
from goaltui.workspace.generated import is_generated_file, is_generated_folder

HERMES = ".pantheon"
# These hold the user's own code, compiled or analysed, or belong to another program's session.
_NEVER_SHARED = re.compile(rf"__pycache__|\.\w+_cache|\.hg|\.jj|\.svn|{re.escape(HERMES)}")
_BUILT = ("dist", "build", "out", ".next", ".nuxt", ".output", ".svelte-kit")
_BUILD_RECORDS = ("CMakeCache.txt", "build.ninja", "Makefile", "CACHEDIR.TAG", "pyvenv.cfg")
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
        # Only Linux has layers.
        command = ["cp", "--archive", "--reflink=auto", str(layers), str(target)]
        if (
            copy := subprocess.run(command, capture_output=True, text=True, errors="replace")
        ).returncode:
            reason = one_line(copy.stderr, 300)
            raise CopyError(f"An earlier goal's packages could not be copied: {reason}")


def is_stale_build(folder: Path) -> bool:
    """Returns whether an ignored folder was built from the project's code, and would stay as it is.

    A check that used it would test the code that it was built from. The folders of tools that keep
    a record of what to build again, such as Cargo and CMake, are of use to another version too.
    """
    if folder.name not in _BUILT or folder.is_symlink() or not folder.is_dir():
        return False
    return not any(os.path.exists(folder / record) for record in _BUILD_RECORDS)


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
