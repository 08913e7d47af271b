"""Lists and searches the workspace's paths, for `@` completion."""

import os
import re
import subprocess
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

MOST_FILES = 200_000
SKIPPED_FOLDERS = frozenset({"node_modules", "__pycache__", "venv", "target"})


class FileIndex:
    """Holds all paths in one string, to search quickly. Build it in a thread: it reads the disk."""

    def __init__(self, workspace: Path) -> None:
        listed = islice(_known_to_git(workspace) or _walk(workspace), MOST_FILES)
        files = {name for name in listed if name.isprintable()}
        folders = {name[: cut.end()] for name in files for cut in re.finditer("/", name)}
        self._paths = sorted(files | folders, key=lambda name: (name.count("/", 0, -1), name))
        self._text = "".join(f"/{name.lower()}\n" for name in self._paths)

    def search(self, query: str, limit: int) -> list[str]:
        """Finds names that start with the query or contain it, or else its letters in order."""
        query = query.lower().removeprefix("./")
        literal = re.escape(query) + ("(?!\n)" if query.endswith("/") else "")  # not the folder
        found = self._first(limit, f"/{literal}")
        if len(found) < limit:
            found += self._first(limit, literal)
        if not found:
            letters = [re.escape(letter) for letter in query]
            rest = (f"[^{letter}\n]*+{letter}" for letter in letters[1:])
            found = self._first(limit, "".join(chain(letters[:1], rest)))
        return list(dict.fromkeys(found))[:limit]

    def _first(self, limit: int, pattern: str) -> list[str]:
        found, line, counted_to = [], 0, 0
        for match in islice(re.finditer(f"{pattern}.*\n", self._text), limit):
            line += self._text.count("\n", counted_to, match.start())
            counted_to = match.start()
            found.append(self._paths[line])
        return found


def _known_to_git(workspace: Path) -> list[str]:
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-coz", "--exclude-standard"]
    try:
        listing = subprocess.run(
            command, cwd=workspace, stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return os.fsdecode(listing.stdout).split("\0")[:-1]


def _walk(workspace: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(workspace):
        subfolders[:] = [s for s in subfolders if s[0] != "." and s not in SKIPPED_FOLDERS]
        prefix = "" if folder == str(workspace) else os.path.relpath(folder, workspace) + "/"
        yield from (prefix + name for name in names)
