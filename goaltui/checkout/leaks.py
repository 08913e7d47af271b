"""Finds what a goal's work has taken from the user's ignored files, whatever name it now has."""

import filecmp
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from goaltui.checkout.git import Git
from goaltui.util.secrets import remember_if_env_file, secret_values
from goaltui.workspace.generated import files_to_keep

SMALLEST_COPY = 8  # bytes; shorter files are often the same by chance
_PATCH = ("--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv")


def copies_among(new: list[str], root: Path, project: Path, ignored: Collection[str]) -> list[str]:
    """Returns the new files under `root` that are the same as one under the `ignored` paths."""
    by_size = defaultdict(list)
    for path in ignored if new else ():
        for file, _ in files_to_keep(project, project / path, path):
            by_size[_size(file)].append(file)
    return [
        path
        for path in new
        if (size := _size(root / path)) >= SMALLEST_COPY
        and any(filecmp.cmp(root / path, file, shallow=False) for file in by_size[size])
    ]


def new_secrets(git: Git, base: str, env_files: Collection[Path], *change: str) -> list[str]:
    """Returns the known secrets that a `git diff` or a `git log` shows, and that `base` lacks."""
    for file in env_files:
        remember_if_env_file(str(file))
    patch = git.output(*change, *_PATCH)
    shown = (secret for secret in secret_values() if secret in patch)
    return [secret for secret in shown if not files_with(git, base, [secret])]


def files_with(git: Git, tree: str, secrets: list[str]) -> list[str]:
    found = git.output("grep", "-lzFf-", tree, feed="\n".join(secrets), codes=(0, 1))
    return [name.partition(":")[2] for name in found.split("\0")[:-1]]


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() and not file.is_symlink() else 0
