"""Parts installed files from the caches that uv and pnpm link them to, before they are edited."""

import glob
import os
import re
import shlex
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from goaltui.util import system
from goaltui.workspace.repository import resolved

MOST_FILES = 5_000  # for one command
PACKAGES = re.compile(r"node_modules|site-packages|\.venv")


def is_installed(path: Path) -> bool:
    return any(PACKAGES.fullmatch(part) for part in path.parent.parts)


def unlink_named(command: str, workspace: Path) -> None:
    """Gives a copy of their own to the installed files and packages that the command names.

    Doing so for all of them would take as long, and as much disk, as the links had saved.
    """
    words = set(re.findall(r"[^\s'\"<>|;&()=,]+", command))
    with suppress(ValueError):
        words |= set(shlex.split(command))
    top = resolved(workspace)
    folders = {top, *(top / word for word in words if os.path.isdir(top / word))}
    named = (Path(f, p) for f in folders for word in words for p in _matches(word, f))
    wanted = (p for p in map(resolved, named) if p.is_relative_to(top) and _is_in_package(p))
    for file in islice((file for path in wanted for file in _files(path)), MOST_FILES):
        with suppress(OSError):
            if stat.S_ISREG((status := file.lstat()).st_mode) and status.st_nlink > 1:
                draft = file.with_name(f".goaltui-{os.urandom(6).hex()}.tmp")
                try:
                    system.copy_file(str(file), str(draft))
                    draft.chmod(stat.S_IMODE(status.st_mode))
                    os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
                    draft.replace(file)
                finally:
                    draft.unlink(missing_ok=True)


def _matches(word: str, folder: Path) -> list[str]:
    return glob.glob(word, root_dir=folder) if PACKAGES.search(f"{folder}/{word}") else []


def _is_in_package(path: Path) -> bool:
    holds_packages = path.is_dir() and not {"node_modules", "site-packages"} & {*path.parent.parts}
    return is_installed(path) and not holds_packages


def _files(path: Path) -> Iterator[Path]:
    return path.rglob("*") if path.is_dir() else iter([path])
