"""Searches the content of files, with ripgrep or with a Python script in its place.

Both get the same files and print in the same way. The script also takes the files that ripgrep
would misread: those in a legacy encoding, and those whose lines end in a bare carriage return.
"""

import asyncio
import os
import re
import shutil
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from goaltui.tools.listing import SKIPPED, walk
from goaltui.tools.reading import PAGE_CHARACTERS, require_file
from goaltui.util.encoding import SNIFFED_BYTES, detect, is_binary
from goaltui.util.errors import ToolError
from goaltui.util.secrets import redact
from goaltui.workspace.files import open_regular, read_start
from goaltui.workspace.globs import spell_out_classes

MOST_MATCHES = 200
LINE_CHARACTERS = 400
PATTERN_CHARACTERS = 10_000
SEARCH_SECONDS = 30.0
_PRINTED_BYTES = 4 * LINE_CHARACTERS + 4
_ARGUMENT_BYTES = 100_000
_LARGE_FILE = 2**20
_BARE_RETURN = re.compile(rb"\r[^\n\0]")


class _PatternRefusedError(Exception):
    pass


class Query(Struct, frozen=True):
    pattern: str
    context: int = 0  # lines before and after each match
    files_only: bool = False

    @property
    def most_in_a_file(self) -> int:
        return 1 if self.files_only else MOST_MATCHES + 1


def searchable_files(
    root: Path, name: str, workspace: Path, wanted: Callable[[str], object], stop: threading.Event
) -> list[str]:
    """`wanted` chooses among a folder's files, by their paths from that folder."""
    if not root.is_dir():
        require_file(root, name)
        with open_regular(root) as file:
            if is_binary(file.read(SNIFFED_BYTES)):
                raise ToolError(f"{name} is a binary file. Search it with a command.")
        return [str(root)]
    files = []
    for entry in (entry for path, entry in walk(root, workspace, stop) if wanted(path)):
        with suppress(OSError):
            # Searching a small binary file costs less than opening every file to find out.
            if entry.is_file(follow_symlinks=False) and not (
                entry.stat().st_size > _LARGE_FILE
                and is_binary(read_start(entry.path, SNIFFED_BYTES))
            ):
                files.append(entry.path)
    return files


async def grep(query: Query, files: list[str], name_of: Callable[[Path], str]) -> str:
    pattern = query.pattern
    if "\0" in pattern or len(pattern) > PATTERN_CHARACTERS:
        raise ToolError(f"A pattern has at most {PATTERN_CHARACTERS:,} characters, and no NUL.")
    if "\n" in pattern:
        raise ToolError("Lines are searched one at a time. Search for one line of the text.")
    refusal = ""
    for command in filter(None, (_ripgrep(query), _fallback(query))):
        search = _Search(query, name_of)
        try:
            async with asyncio.timeout(SEARCH_SECONDS):
                await search.run(command, files)
        except _PatternRefusedError as error:
            refusal = str(error)  # Python knows look-around, which ripgrep refuses
        except TimeoutError:
            raise ToolError(
                f"The search was stopped after {SEARCH_SECONDS:g} s. Simplify the pattern (nested "
                "repeats are slow) or narrow `path`.\n" + "\n".join(search.rows)
            ) from None
        else:
            return search.report()
    raise ToolError(
        f"The pattern is not a valid regular expression: {refusal}. "
        "Put a backslash before any of ( ) [ ] { } . * + ? | ^ $ \\ that is meant as text."
    )


def _ripgrep(query: Query) -> list[str] | None:
    if not (program := shutil.which("rg")):
        return None
    return [
        program,
        *("--no-config", "--no-messages", "--threads=1", "--text", "--crlf"),
        *("--null", "--with-filename", "--line-number", "--no-heading", "--max-columns-preview"),
        *(f"--max-count={query.most_in_a_file}", f"--max-columns={_PRINTED_BYTES}"),
        *(f"--context={query.context}", "--no-context-separator", "--regexp", query.pattern, "--"),
    ]


def _fallback(query: Query, codec: str = "") -> list[str]:
    script = str(Path(__file__).with_name("grep_fallback.py"))
    numbers = map(str, (os.getpid(), query.most_in_a_file, query.context, _PRINTED_BYTES))
    return [sys.executable, "-I", "-S", script, *numbers, codec, spell_out_classes(query.pattern)]


class _Search:
    def __init__(self, query: Query, name_of: Callable[[Path], str]) -> None:
        self._query = query
        self._matches = 0
        self._name_of = name_of
        self._room = PAGE_CHARACTERS
        self._is_full = False
        self.rows: list[str] = []

    async def run(self, command: list[str], files: list[str]) -> None:
        for batch in _batches(files):
            # An ASCII pattern finds a legacy file anyway, and that file is then searched again.
            is_ascii = self._query.pattern.isascii()
            by_codec = {"": batch} if is_ascii else await asyncio.to_thread(_by_codec, batch)
            for codec, group in by_codec.items():
                if codec:
                    await self._search_again(group, codec)
                else:
                    await self._search(command, group, is_final=False)
            if self._is_full:
                return

    def report(self) -> str:
        more = ["[There are more matches. Narrow the pattern or `path`.]"] if self._is_full else []
        return "\n".join(self.rows + more) or f"No matches. {SKIPPED}"

    async def _search(self, command: list[str], files: list[str], *, is_final: bool) -> None:
        process = await asyncio.create_subprocess_exec(
            *command,
            *files,
            env={"LC_ALL": "C.UTF-8"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        assert process.stdout
        wanted: dict[str, bool] = {}
        try:
            with suppress(asyncio.IncompleteReadError):
                while not self._is_full:
                    path = os.fsdecode((await process.stdout.readuntil(b"\0"))[:-1])
                    match = await process.stdout.readline()
                    if path not in wanted:
                        wanted[path] = is_final or await self._takes_matches(path)
                    if wanted[path]:
                        self._add(path, match)
        finally:
            if not process.stdout.at_eof():
                with suppress(ProcessLookupError):
                    process.kill()
            _, errors = await process.communicate()
        if errors and not self._is_full:
            raise _PatternRefusedError(errors.decode(errors="replace").strip())

    async def _takes_matches(self, path: str) -> bool:
        """Returns whether to keep the first search's matches. If not, it may search again."""
        start, codec = await asyncio.to_thread(_start_and_codec, path)
        if codec is None:
            return False
        if codec or _BARE_RETURN.search(start, 0, SNIFFED_BYTES):
            return not await self._search_again([path], codec)
        return True

    async def _search_again(self, files: list[str], codec: str) -> bool:
        """Searches with the script. Returns False if only ripgrep understands the pattern."""
        try:
            await self._search(_fallback(self._query, codec), files, is_final=True)
        except _PatternRefusedError:
            return False
        return True

    def _add(self, path: str, match: bytes) -> None:
        number, mark, line = re.split("([:-])", match.decode(errors="replace"), maxsplit=1)
        line = line.rstrip("\r\n")
        if len(line) > LINE_CHARACTERS:
            line = f"{redact(line)[:LINE_CHARACTERS]}[… the line goes on]"
        row = self._name_of(Path(path))
        row += "" if self._query.files_only else f"{mark}{number}{mark}{line}"
        self._matches += mark == ":"
        self._room -= len(row) + 1
        self._is_full = self._matches > MOST_MATCHES or self._room < 0
        if not self._is_full:
            self.rows.append(row)


def _start_and_codec(path: str) -> tuple[bytes, str | None]:
    """Returns the file's start, and its codec: None if it is binary, empty if ripgrep knows it."""
    start = read_start(path, _LARGE_FILE)
    if len(start) == _LARGE_FILE:
        start = start[: start.rfind(b"\n") + 1 or None]  # not in the middle of a character
    if (encoding := detect(start)) is None:
        return start, None
    is_known = encoding.codec == "utf-8" or (encoding.mark and encoding.codec.startswith("utf-16"))
    return start, "" if is_known else encoding.codec


def _by_codec(files: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for file in files:
        groups[_start_and_codec(file)[1] or ""].append(file)
    return groups


def _batches(files: list[str]) -> Iterator[list[str]]:
    """Yields as many files as fit on a command line. With none, the pattern is still checked."""
    batch: list[str] = []
    size = 0
    for file in files:
        if size > _ARGUMENT_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += len(file) + 9
    yield batch or [os.devnull]
