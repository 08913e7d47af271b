"""The tools that read, search and change files."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from goaltui.sandbox.consent import Caller
from goaltui.sandbox.permissions import Permissions, obey
from goaltui.tools.grep import Query, grep, searchable_files
from goaltui.tools.images import is_image, read_image
from goaltui.tools.listing import file_filter, glob, matcher, split_glob
from goaltui.tools.reading import (
    LINE_CHARACTERS,
    PAGE_LINES,
    encoding_note,
    read_page,
    read_text_start,
    require_text,
)
from goaltui.tools.seen_files import SeenFiles
from goaltui.tools.tool import Json, Tool, ToolResult
from goaltui.tools.writing import Change, changed_file_error, load, plan_edit, plan_write
from goaltui.util.encoding import fits
from goaltui.util.errors import ToolError
from goaltui.util.secrets import remember_if_env_file
from goaltui.util.text import encodable
from goaltui.util.threads import to_the_end
from goaltui.workspace.files import as_on_disk, shown_from
from goaltui.workspace.repository import resolved

T = TypeVar("T")

_LONGEST_PATH = 4_096
_FILE_PATH = {"type": "string", "description": "Relative to the workspace, or absolute."}


def agent_file_tools(workspace: Path, permissions: Permissions, seen: SeenFiles) -> list[Tool]:
    """Returns `read`, `grep`, `glob`, `write` and `edit`, which share what the agent has seen."""
    files = _Files(workspace, permissions, seen)
    return _reading_tools(files) + _writing_tools(files)


def reading_tools(workspace: Path, permissions: Permissions) -> list[Tool]:
    """Returns `read`, `grep` and `glob` for a model other than the agent."""
    return _reading_tools(_Files(workspace, permissions, None))


def _reading_tools(files: "_Files") -> list[Tool]:
    return [
        _tool(
            "read",
            files.read,
            f"Reads a text file as numbered lines, up to {PAGE_LINES:,} at a time. A line is cut "
            f"at {LINE_CHARACTERS:,} characters; read it alone, with limit 1, to see more of it. "
            "Also shows PNG, JPEG, GIF and WebP images.",
            required={"file_path": _FILE_PATH},
            offset={"type": "integer", "minimum": 0, "description": "The first line, from 1."},
            limit={"type": "integer", "minimum": 1, "description": "How many lines."},
            encoding={"type": "string", "description": "Only if a first read guessed it wrongly."},
        ),
        _tool(
            "grep",
            files.grep,
            "Finds the lines that match a regular expression, as path:line:text. Start it with "
            "(?i) to ignore case. Skips binary, ignored and generated files.",
            required={"pattern": {"type": "string"}},
            path={"type": "string", "description": "A file or folder; by default the workspace."},
            glob={"type": "string", "description": "Only such files: *.{js,ts}, or !tests/**."},
            context={"type": "integer", "minimum": 0, "description": "Lines around each match."},
            files_only={"type": "boolean", "description": "List only the files that match."},
        ),
        _tool(
            "glob",
            files.glob,
            "Lists the files that match a pattern such as src/**/*.{js,ts}. A pattern with no "
            "slash matches names at any depth. Skips ignored and generated files.",
            required={"pattern": {"type": "string"}},
            path={"type": "string", "description": "A folder; by default the workspace."},
        ),
    ]


def _writing_tools(files: "_Files") -> list[Tool]:
    return [
        _tool(
            "write",
            files.write,
            "Creates a file, with any missing folders, or replaces all of one. An existing file "
            "keeps its encoding and line endings. To change part of a file, use edit.",
            required={"file_path": _FILE_PATH, "content": {"type": "string"}},
        ),
        _tool(
            "edit",
            files.edit,
            "Replaces exact text in a file. old_string must occur once, white space included and "
            "without read's line numbers. A line feed matches any line ending.",
            required={
                "file_path": _FILE_PATH,
                "old_string": {"type": "string"},
                "new_string": {"type": "string"},
            },
            replace_all={"type": "boolean", "description": "Replace every occurrence."},
        ),
    ]


def _tool(
    name: str,
    run: Callable[[Json, Caller], Awaitable[ToolResult]],
    description: str,
    required: Json,
    **optional: Json,
) -> Tool:
    schema = {"type": "object", "properties": required | optional, "required": list(required)}
    return Tool(name, description, schema, run, summary_key=next(iter(required)))


class _Files:
    def __init__(self, workspace: Path, permissions: Permissions, seen: SeenFiles | None) -> None:
        self._workspace = resolved(workspace)
        self._permissions = permissions
        self._seen = seen
        # A file is edited in the encoding that it was shown in, even if a new guess would differ.
        self._codecs: dict[Path, str] = {}
        self._writing = asyncio.Lock()

    async def read(self, arguments: Json, caller: Caller) -> ToolResult:
        path, name = await self._file(arguments, caller, write=False)
        first = max(arguments.get("offset", 1), 1)
        wanted = range(first, first + arguments.get("limit", PAGE_LINES))
        return await _stoppable(partial(self._read, path, name, wanted, arguments.get("encoding")))

    async def grep(self, arguments: Json, caller: Caller) -> ToolResult:
        obey(self._permissions.rules.denies_tool("Grep"))
        files_only = arguments.get("files_only", False)
        context = 0 if files_only else min(arguments.get("context", 0), PAGE_LINES)
        query = Query(_pattern(arguments), context, files_only)
        root = await self._permitted(arguments.get("path", ""), caller, write=False)
        name, matches = self._name(root), file_filter(arguments.get("glob", ""))
        wanted = self._allowed_in(root, lambda path: matches(f"{name}/{path}".lstrip("/")))
        files = await _stoppable(partial(searchable_files, root, name, self._workspace, wanted))
        return ToolResult(await grep(query, files, self._name))

    async def glob(self, arguments: Json, caller: Caller) -> ToolResult:
        obey(self._permissions.rules.denies_tool("Glob"))
        folder, pattern = split_glob(_pattern(arguments))
        start = os.path.join(arguments.get("path", ""), folder)
        root = await self._permitted(start, caller, write=False)
        wanted = self._allowed_in(root, matcher(pattern))
        listing = await _stoppable(partial(glob, root, wanted, self._workspace, self._name))
        return ToolResult(listing)

    async def write(self, arguments: Json, caller: Caller) -> ToolResult:
        obey(self._permissions.rules.denies_tool("Write"))
        path, name = await self._file(arguments, caller, write=True)

        def plan() -> Change:
            file = load(path, name, self._codecs.get(path), may_be_new=True)
            return plan_write(file, arguments["content"])

        return await self._change(plan, replaces_all=True)

    async def edit(self, arguments: Json, caller: Caller) -> ToolResult:
        path, name = await self._file(arguments, caller, write=True)
        old, new = arguments["old_string"], arguments["new_string"]

        def plan() -> Change:
            file = load(path, name, self._codecs.get(path), may_be_new=not old)
            return plan_edit(file, old, new, everywhere=arguments.get("replace_all", False))

        return await self._change(plan, replaces_all=False)

    def _read(
        self, path: Path, name: str, wanted: range, codec: str | None, stop: threading.Event
    ) -> ToolResult:
        data = read_text_start(path, name)
        remember_if_env_file(str(path))
        if is_image(data):
            images, description = read_image(path, name)
            return ToolResult(description, images=images)
        encoding = require_text(data, name, codec or self._codecs.get(path))
        if codec and encoding.is_guess and not fits(data, codec):
            raise ToolError(f"{name} is not valid in {codec!r}. It may be in {encoding.codec}.")
        page = read_page(path, name, encoding, wanted, stop)
        if codec or encoding.codec != "utf-8":
            self._codecs[path] = encoding.codec
        if self._seen and not stop.is_set():
            self._seen.note_read(path, data, page.lines, to_the_end=page.is_last)
        return ToolResult(page.text + encoding_note(encoding))

    async def _change(self, plan: Callable[[], Change], *, replaces_all: bool) -> ToolResult:
        async with self._writing:
            change = await asyncio.to_thread(plan)
            return await to_the_end(self._save, change, replaces_all)

    def _save(self, change: Change, replaces_all: bool) -> ToolResult:
        file = change.original
        is_known = not (self._seen and file.data) or self._seen.is_current(file.path, file.data)
        # An edit replaces only text that the agent quoted, so it cannot lose an unseen change.
        if replaces_all and not is_known and change.data != file.data:
            raise changed_file_error(file.name)
        change.save(self._workspace)
        is_known = is_known or replaces_all
        if self._seen:
            self._seen.note_written(file.path, change.data, is_known=is_known)
        note = "" if is_known else " The file also has other changes that you have not read."
        return ToolResult(change.report + note, diff=change.diff)

    async def _file(self, arguments: Json, caller: Caller, *, write: bool) -> tuple[Path, str]:
        given = arguments["file_path"]
        if not given.strip() or (write and given.endswith("/")):
            raise ToolError("`file_path` must name a file.")
        path = await self._permitted(given, caller, write=write)
        return path, self._name(path)

    async def _permitted(self, given: str, caller: Caller, *, write: bool) -> Path:
        path = await asyncio.to_thread(self._locate, given, write)
        # A rule may name a link, and not its target.
        obey(self._permissions.rules.denies_path(os.path.expanduser(given), write=write))
        await self._permissions.require_path(path, caller, write=write)
        return path

    def _allowed_in(self, root: Path, matches: Callable[[str], bool]) -> Callable[[str], bool]:
        rules, start = self._permissions.rules, self._permissions.ruled_path(root)
        return lambda path: matches(path) and not rules.denies_path(f"{start}/{path}")

    def _locate(self, given: str, write: bool) -> Path:
        """Returns the real path of what a command would find at `given`."""
        if "\0" in given or encodable(given) != given:
            raise ToolError("A path cannot hold a NUL or half of a surrogate pair.")
        if len(given) > _LONGEST_PATH:
            raise ToolError(f"A path has at most {_LONGEST_PATH:,} characters.")
        if given == "~" or given.startswith("~/"):
            given = os.path.expanduser(given)
        path = self._permissions.locate(as_on_disk(self._workspace / given), write=write)
        # At a loop, resolving gives up and leaves the links after it unresolved.
        if any(os.path.islink(place) for place in (path, *path.parents)):
            raise ToolError(f"The symbolic links in {given} form a loop. Use the real path.")
        return path

    def _name(self, path: Path) -> str:
        return shown_from(self._workspace, self._permissions.as_seen(path))


def _pattern(arguments: Json) -> str:
    if not arguments["pattern"]:
        raise ToolError("`pattern` is empty.")
    return encodable(arguments["pattern"])


async def _stoppable(work: Callable[[threading.Event], T]) -> T:
    """Runs `work` in a thread, and sets its event once no one waits for it."""
    stop = threading.Event()
    try:
        return await asyncio.to_thread(work, stop)
    finally:
        stop.set()
