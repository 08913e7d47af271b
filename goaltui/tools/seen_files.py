"""Remembers which version of each file the agent has seen, so that `write` loses no one's work."""

import asyncio
import hashlib
import json
import os
import re
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from goaltui.limits import FILE_BYTES
from goaltui.sandbox.consent import Caller
from goaltui.tools.tool import Json, Tool, ToolResult
from goaltui.util.paths import make_private, workspace_state
from goaltui.workspace.files import read_start
from goaltui.workspace.repository import resolved

# During a longer command, the change may well be the user's.
QUICK_COMMAND_SECONDS = 5.0
_FILE_CLOCK_LAG_SECONDS = 0.01
_OUTDATED = ""  # a version that no content has
_WORD = re.compile(r"""[^\s'"<>|;&()=\0\ud800-\udfff]+""")
_MOST_WORDS = 200
_NEXT_COMMAND = re.compile(r"&&|[;\n]")
_MAY_WRITE = re.compile(
    r">(?!&| ?/dev/null)|\s-\w?[iwo]\b|in-place|write|open\(|fix|fmt|format"
    r"|\b(?:cp|mv|tee|patch|checkout|restore|black|isort)\b"
)


class SeenFiles:
    """One session's record. It is saved in the state folder, so it survives reopening.

    A file that the agent has never read counts as seen if it has not changed since the session
    `started`, or if one of the agent's own quick commands changed it.
    """

    def __init__(self, workspace: Path, session_id: str, started: float) -> None:
        self._workspace = resolved(workspace)
        self._file = workspace_state(workspace) / "seen" / f"{session_id}.jsonl"
        self._started = started
        self._versions: dict[str, str] = {}
        self._quick_commands: list[tuple[float, float]] = []  # when each began and ended
        self._rereading: dict[Path, tuple[str, int]] = {}  # the version, and the next unread line
        self._load()

    def is_current(self, path: Path, data: bytes) -> bool:
        """Returns whether the agent has seen every change to the file, which now holds `data`."""
        if str(path) in self._versions:
            return self._versions[str(path)] == _version(data)
        changed = path.stat().st_ctime
        return changed <= self._started or any(
            start <= changed <= end for start, end in self._quick_commands
        )

    def note_read(self, path: Path, data: bytes, lines: range, *, to_the_end: bool) -> None:
        """Records a page of a file. A file that changed must be read again from start to end."""
        version = _version(data)
        if not self.is_current(path, data):
            reread_version, next_line = self._rereading.get(path, (version, 1))
            next_line = next_line if reread_version == version else 1
            if lines.start > next_line:
                return
            if not to_the_end:
                self._rereading[path] = version, max(next_line, lines.stop)
                return
        self._note(path, version)

    def note_written(self, path: Path, data: bytes, *, is_known: bool) -> None:
        """`is_known` is false after an edit to a file that holds changes the agent has not seen."""
        self._note(path, _version(data) if is_known else _OUTDATED)

    def watching(self, bash: Tool) -> Tool:
        """Wraps the command tool, so that what a quick command changes counts as seen."""

        async def run(arguments: Json, caller: Caller) -> ToolResult:
            named = await asyncio.to_thread(self._current_files_in, arguments["command"])
            start = time.time()
            result = await bash.run(arguments, caller)
            if (end := time.time()) - start <= QUICK_COMMAND_SECONDS:
                self._quick_commands.append((start - _FILE_CLOCK_LAG_SECONDS, end))
                self._append(self._quick_commands[-1])
                for path in named:
                    self._note(path, _version(await asyncio.to_thread(_content, path)))
            return result

        return replace(bash, run=run)

    def _current_files_in(self, command: str) -> list[Path]:
        """Notes the files that the command may write, and returns those that are current.

        If a file changes during `python app.py` or `cat app.py`, it was the user who saved it.
        """
        writing = " ".join(filter(_MAY_WRITE.search, _NEXT_COMMAND.split(command)))
        words = list(dict.fromkeys(_WORD.findall(writing)))[:_MOST_WORDS]
        given = (os.path.join(self._workspace, word) for word in words)
        paths = {resolved(Path(path)) for path in given if os.path.isfile(path)}
        names = set(map(os.path.basename, words))  # the command may change folder first
        known = list(self._versions)  # a read in another thread may add to it
        paths.update(Path(path) for path in known if os.path.basename(path) in names)
        current = []
        for path in paths:
            with suppress(OSError):
                if not path.is_relative_to(self._workspace) or path.stat().st_size > FILE_BYTES:
                    continue
                data = _content(path)
                is_current = self.is_current(path, data)
                self.note_written(path, data, is_known=is_current)
                if is_current:
                    current.append(path)
        return current

    def _note(self, path: Path, version: str) -> None:
        if self._versions.get(str(path)) != version:
            self._versions[str(path)] = version
            self._append((str(path), version))

    def _append(self, entry: object) -> None:
        with suppress(OSError):  # a lost entry only makes the agent read a file once more
            make_private(self._file.parent)
            with self._file.open("a") as file:
                file.write("\n" + json.dumps(entry))

    def _load(self) -> None:
        with suppress(OSError):
            for line in self._file.read_bytes().splitlines():
                with suppress(ValueError):
                    match json.loads(line):
                        case [str(path), str(version)]:
                            self._versions[path] = version
                        case [float(start), float(end)]:
                            self._quick_commands.append((start, end))


def _content(path: Path) -> bytes:
    return read_start(path, FILE_BYTES)


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
