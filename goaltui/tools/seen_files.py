"""Remembers which version of each file the agent has seen, so that `write` loses no one's work."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from goaltui.util.paths import make_private, workspace_state

_OUTDATED = ""  # a version that no content has


class SeenFiles:
    """One session's record. It is saved in the state folder, so it survives reopening.

    A file that the agent has never read counts as seen while it `is_original`: while it holds
    what it did before the session changed anything, which /undo can bring back.
    """

    def __init__(
        self, workspace: Path, session_id: str, is_original: Callable[[Path, bytes], bool]
    ) -> None:
        self._file = workspace_state(workspace) / "seen" / f"{session_id}.jsonl"
        self._is_original = is_original
        self._versions: dict[str, str] = {}
        self._rereading: dict[Path, tuple[str, int]] = {}  # the version, and the next unread line
        self._load()

    def is_current(self, path: Path, data: bytes) -> bool:
        """Returns whether the agent has seen every change to the file, which now holds `data`."""
        if str(path) in self._versions:
            return self._versions[str(path)] == _version(data)
        return self._is_original(path, data)

    def note_read(self, path: Path, data: bytes, lines: range, *, to_the_end: bool) -> None:
        """Records a page of a file. A file that changed must be read again from start to end."""
        version = _version(data)
        reread_version, next_line = self._rereading.get(path, (version, 1))
        next_line = next_line if reread_version == version else 1
        if (lines.start <= next_line and to_the_end) or self.is_current(path, data):
            self._note(path, version)
        elif lines.start <= next_line:
            self._rereading[path] = version, max(next_line, lines.stop)

    def note_written(self, path: Path, data: bytes, *, is_known: bool) -> None:
        """`is_known` is false after an edit to a file that holds changes the agent has not seen."""
        self._note(path, _version(data) if is_known else _OUTDATED)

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


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
