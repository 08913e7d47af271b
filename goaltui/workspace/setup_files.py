"""Reads the files that set an agent up: instructions, skills, commands and MCP servers."""

import json
import os
import re
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from goaltui.util.encoding import is_binary
from goaltui.util.text import decode
from goaltui.workspace.credentials import credential_paths
from goaltui.workspace.files import open_regular, shown
from goaltui.workspace.repository import find_repository, resolved

FILE_BYTES = 2**20
FOLDER_ENTRIES = 2_000
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_STRING_OR_EXTRA = re.compile(
    rf'("(?:[^"\\]++|\\.)*+"?)|{_COMMENT}|,(?=(?:\s|(?>{_COMMENT}))*+[]}}])'
)


class Unusable(Exception):
    """A file or an entry cannot be used. The message says why, as in "it is not text"."""


class Skipped(msgspec.Struct, frozen=True):
    name: str
    reason: str


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


class SetupFiles:
    """Reads set-up files for one workspace. A project's file must really be in the project."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = resolved(workspace)
        self._home = resolved(Path.home())
        repository = find_repository(self.workspace)
        # A repository of dotfiles would make the whole home folder a part of the project.
        is_project = repository and not self._home.is_relative_to(repository.top)
        self.root = repository.top if repository and is_project else self.workspace

    def folders_to(self, path: Path) -> list[Path]:
        """Returns the folders from the project's root down to `path`, if it is inside."""
        return [each for each in (*reversed(path.parents), path) if each.is_relative_to(self.root)]

    def name(self, path: Path) -> str:
        """Returns the short name by which both the user and the agent can find the file."""
        if path.is_relative_to(self.root):
            return shown(os.path.relpath(path, self.workspace))
        return shown("~" / path.relative_to(self._home) if self._home in path.parents else path)

    def real_path(self, path: Path, *, from_project: bool) -> Path:
        """Follows symbolic links. Raises `Unusable` if they lead to a place that is not allowed."""
        real = resolved(path)
        if from_project and not real.is_relative_to(self.root):
            raise Unusable("it leads outside the project")
        is_private = real.name.startswith(".env") or ".git" in real.parts
        if is_private or f"{real}/".startswith(self._secret_folders):
            raise Unusable("it may hold credentials")
        return real

    def is_projects(self, path: Path) -> bool:
        """Returns whether the path is in the project. The home folder is never a project."""
        return path.is_relative_to(self.root) and not self._home.is_relative_to(self.root)

    def markdown_files(self, folder: Path, *, from_project: bool, last: str = "") -> list[Path]:
        """Lists the Markdown files under a folder, nearest first. Links are followed.

        With `last`, only files of that name are listed, and their folders are searched no deeper.
        """
        if not os.path.isdir(folder):
            return []
        self.real_path(folder, from_project=from_project)
        found: list[Path] = []
        pending, searched = [folder], set()
        for current in pending:
            if len(pending) + len(found) > FOLDER_ENTRIES:
                raise Unusable(f"it holds over {FOLDER_ENTRIES:,} files and folders")
            with suppress(OSError):
                if (identity := os.stat(current).st_ino) in searched:
                    continue
                searched.add(identity)
                names = sorted(name for name in os.listdir(current) if not name.startswith("."))
                markdown = [name for name in names if fnmatch(name.lower(), last or "*.md")]
                found += [current / name for name in markdown]
                if not (last and markdown):
                    pending += [current / name for name in names if name not in markdown]
        return found

    @cached_property
    def _secret_folders(self) -> tuple[str, ...]:
        # The project itself may be in such a folder, as a queued goal's worktree is.
        folders = (path for path in credential_paths() if not self.root.is_relative_to(path))
        return tuple(f"{path}/" for path in folders)


def read_text(real_path: Path, limit: int = FILE_BYTES) -> str:
    """Returns the text of a file whose links are already resolved, or raises `Unusable`."""
    try:
        with open_regular(real_path) as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                raise Unusable(f"it is over the limit of {limit // 2**20} MB")
            data = file.read(size)
    except OSError as error:
        raise Unusable(f"it cannot be read ({error.strerror})") from None
    if is_binary(data):
        raise Unusable("it is not a text file")
    return decode(data)


def parse_json(text: str) -> Any:
    """Reads JSON as editors write settings, with comments and trailing commas."""
    plain = _STRING_OR_EXTRA.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
    try:
        return json.loads(plain)
    except (ValueError, RecursionError) as error:
        raise Unusable(f"it is not valid JSON ({error})") from None
