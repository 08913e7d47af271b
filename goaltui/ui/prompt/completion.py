"""What the menu above the prompt offers for the word at the cursor."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from goaltui.session import slash
from goaltui.ui.prompt.files import FileIndex

FILES_OFFERED = 30
INDEX_LIFETIME = 10.0  # seconds

_COMMAND = re.compile(r"/([\w:]*)")
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]*)|([^\s"]*))\Z')


@dataclass(frozen=True, slots=True)
class Offer:
    label: str
    description: str
    start: int  # it replaces the text from here to the cursor
    replacement: str


class Completer:
    def __init__(self, workspace: Path, on_indexed: Callable[[], None]) -> None:
        self._workspace = workspace
        self._on_indexed = on_indexed
        self._index: FileIndex | None = None
        self._indexing: asyncio.Task[None] | None = None
        self._index_expires = 0.0

    def offers(self, text: str, cursor: int) -> list[Offer]:
        if command := _COMMAND.fullmatch(text, 0, cursor):
            return _commands(command[1].lower())
        if mention := _MENTION.search(text, max(cursor - 300, 0), cursor):
            return self._files(mention[1] or mention[2] or "", mention.start())
        return []

    def _files(self, query: str, start: int) -> list[Offer]:
        if not self._indexing and time.monotonic() >= self._index_expires:
            self._indexing = asyncio.create_task(self._reindex())
        found = self._index.search(query, FILES_OFFERED) if self._index else []
        return [Offer(path, "", start, _mention(path)) for path in found]

    async def _reindex(self) -> None:
        self._index = await asyncio.to_thread(FileIndex, self._workspace)
        self._indexing, self._index_expires = None, time.monotonic() + INDEX_LIFETIME
        self._on_indexed()


def usage(text: str) -> str:
    """What may follow a command that has been typed up to its argument."""
    command = slash.find(text[1:-1].lower()) if text[:1] == "/" and text[-1:] == " " else None
    return command.usage if command else ""


def _commands(typed: str) -> list[Offer]:
    offers = []
    for command in slash.TABLE:
        names = [name for name in (command.name, *command.aliases) if typed in name]
        if names:
            name = min(names, key=lambda name: not name.startswith(typed))
            offers.append(Offer(f"/{name}", command.description, 0, f"/{name} "))
    return sorted(offers, key=lambda offer: (offer.label[1:] != typed, offer.label.find(typed) > 1))


def _mention(path: str) -> str:
    """A folder is left open, so that the menu goes on to what is in it."""
    quote = '"' if " " in path else ""
    return f"@{quote}{path}" if path.endswith("/") else f"@{quote}{path}{quote} "
