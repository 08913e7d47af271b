"""Finds the commands and files that the menu suggests for the word at the cursor."""

import asyncio
import re
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from goaltui.protocol import CommandHelp
from goaltui.ui.input_box.files import FileIndex

FILES_SUGGESTED = 30
INDEX_LIFETIME = 10.0  # seconds

_COMMAND = re.compile(r"/([\w:.-]*)")
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]*)|([^\s"]*))\Z')


class Suggestion(Struct, frozen=True):
    label: str
    description: str
    start: int  # it replaces the text from here to the cursor
    replacement: str


class Completer:
    def __init__(self, workspace: Path, on_indexed: Callable[[], None]) -> None:
        self.commands: tuple[CommandHelp, ...] = ()
        self._workspace = workspace
        self._on_indexed = on_indexed
        self._index: FileIndex | None = None
        self._indexing: asyncio.Task[None] | None = None
        self._index_expires = 0.0

    def suggestions(self, text: str, cursor: int) -> list[Suggestion]:
        if command := _COMMAND.fullmatch(text, 0, cursor):
            return self._commands(command[1].lower())
        if mention := _MENTION.search(text, max(cursor - 300, 0), cursor):
            return self._files(mention[1] or mention[2] or "", mention.start())
        return []

    def usage(self, text: str) -> str:
        """Returns what may follow a command that has been typed up to its argument."""
        if not (typed := text.endswith(" ") and _COMMAND.fullmatch(text, 0, len(text) - 1)):
            return ""
        name = typed[1].lower()
        return next(
            (each.usage for each in self.commands if name in (each.name, *each.aliases)), ""
        )

    def _commands(self, typed: str) -> list[Suggestion]:
        found = []
        for command in self.commands:
            if names := [name for name in (command.name, *command.aliases) if typed in name]:
                name = min(names, key=lambda name: not name.startswith(typed))
                found.append(Suggestion(f"/{name}", command.description, 0, f"/{name} "))
        return sorted(found, key=lambda each: (each.label[1:] != typed, each.label.find(typed) > 1))

    def _files(self, query: str, start: int) -> list[Suggestion]:
        if not self._indexing and time.monotonic() >= self._index_expires:
            self._indexing = asyncio.create_task(self._reindex())
        found = self._index.search(query, FILES_SUGGESTED) if self._index else []
        return [Suggestion(path, "", start, _mention(path)) for path in found]

    async def _reindex(self) -> None:
        self._index = await asyncio.to_thread(FileIndex, self._workspace)
        self._indexing, self._index_expires = None, time.monotonic() + INDEX_LIFETIME
        self._on_indexed()


def _mention(path: str) -> str:
    """Returns the text to insert. A folder gets no space after it, so the menu lists its files."""
    quote = '"' if " " in path else ""
    return f"@{quote}{path}" if path.endswith("/") else f"@{quote}{path}{quote} "
