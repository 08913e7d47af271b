"""The tools that read, search and change files."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from goaltui.tools.grep import grep, searchable_files
from goaltui.tools.listing import glob, split_glob
from goaltui.tools.reading import LINE_CHARACTERS, PAGE_LINES, read_page
from goaltui.tools.writing import Draft, draft_edit, draft_write
from goaltui.util.text import encodable
from goaltui.util.threads import to_the_end
from goaltui.workspace.files import shown_from, unshown
from goaltui.workspace.permissions import Permissions
from goaltui.workspace.repository import resolved
from goaltui.workspace.tool import Caller, Json, Tool, ToolError, ToolResult

T = TypeVar("T")

_FILE_PATH = {"type": "string", "description": "Relative to the workspace, or absolute."}


def reading_tools(workspace: Path, permissions: Permissions) -> list[Tool]:
    files = _Files(workspace, permissions)
    return [
        _tool(
            "read",
            files.read,
            f"Reads a text file as numbered lines, up to {PAGE_LINES:,} at a time. A line is cut "
            f"at {LINE_CHARACTERS:,} characters; read it alone, with limit 1, to see more of it.",
            required={"file_path": _FILE_PATH},
            offset={"type": "integer", "minimum": 0, "description": "The first line, from 1."},
            limit={"type": "integer", "minimum": 1, "description": "How many lines."},
        ),
        _tool(
            "grep",
            files.grep,
            "Finds the lines that match a regular expression, as path:line:text. Start it with "
            "(?i) to ignore case. Skips binary, ignored and generated files.",
            required={"pattern": {"type": "string"}},
            path={"type": "string", "description": "A file or folder; by default the workspace."},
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


def writing_tools(workspace: Path, permissions: Permissions) -> list[Tool]:
    files = _Files(workspace, permissions)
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
    def __init__(self, workspace: Path, permissions: Permissions) -> None:
        self._workspace = resolved(workspace)
        self._permissions = permissions
        self._writing = asyncio.Lock()

    async def read(self, arguments: Json, caller: Caller) -> ToolResult:
        path, name = await self._file(arguments, caller, write=False)
        offset, limit = arguments.get("offset", 1), arguments.get("limit", PAGE_LINES)
        return ToolResult(await _stoppable(partial(read_page, path, name, offset, limit)))

    async def grep(self, arguments: Json, caller: Caller) -> ToolResult:
        pattern = _pattern(arguments)
        root = await self._permitted(arguments.get("path", ""), caller, write=False)
        files = await _stoppable(partial(searchable_files, root, self._workspace))
        return ToolResult(await grep(pattern, files, self._workspace))

    async def glob(self, arguments: Json, caller: Caller) -> ToolResult:
        folder, pattern = split_glob(_pattern(arguments))
        start = os.path.join(arguments.get("path", ""), folder)
        root = await self._permitted(start, caller, write=False)
        return ToolResult(await _stoppable(partial(glob, root, pattern, self._workspace)))

    async def write(self, arguments: Json, caller: Caller) -> ToolResult:
        path, name = await self._file(arguments, caller, write=True)
        return await self._change(partial(draft_write, path, name, arguments["content"]))

    async def edit(self, arguments: Json, caller: Caller) -> ToolResult:
        path, name = await self._file(arguments, caller, write=True)
        old, new = arguments["old_string"], arguments["new_string"]
        everywhere = arguments.get("replace_all", False)
        return await self._change(partial(draft_edit, path, name, old, new, everywhere=everywhere))

    async def _change(self, prepare: Callable[[], Draft]) -> ToolResult:
        async with self._writing:
            draft = await asyncio.to_thread(prepare)
            return await to_the_end(draft.commit)

    async def _file(self, arguments: Json, caller: Caller, *, write: bool) -> tuple[Path, str]:
        given = arguments["file_path"]
        if not given.strip() or (write and given.endswith("/")):
            raise ToolError("`file_path` must name a file.")
        path = await self._permitted(given, caller, write=write)
        return path, shown_from(self._workspace, path)

    async def _permitted(self, given: str, caller: Caller, *, write: bool) -> Path:
        path = await asyncio.to_thread(_resolve, self._workspace, given)
        await self._permissions.require_path(path, caller, write=write)
        return path


def _pattern(arguments: Json) -> str:
    if not arguments["pattern"]:
        raise ToolError("`pattern` is empty.")
    return encodable(arguments["pattern"])


def _resolve(workspace: Path, given: str) -> Path:
    if "\0" in given or encodable(given) != given:
        raise ToolError("A path cannot hold a NUL or half of a surrogate pair.")
    if given == "~" or given.startswith("~/"):
        given = os.path.expanduser(given)
    path = workspace / given
    if not os.path.lexists(path) and os.path.lexists(workspace / unshown(given)):
        path = workspace / unshown(given)
    path = resolved(path)
    # At a loop, resolving gives up and leaves the links after it unresolved.
    if any(os.path.islink(place) for place in (path, *path.parents)):
        raise ToolError(f"The symbolic links in {given} form a loop. Use the real path.")
    return path


async def _stoppable(work: Callable[[threading.Event], T]) -> T:
    """Runs `work` in a thread, and sets its event once no one waits for it."""
    stop = threading.Event()
    try:
        return await asyncio.to_thread(work, stop)
    finally:
        stop.set()
