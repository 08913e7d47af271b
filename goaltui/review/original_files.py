"""Lets the judge's `read` tool show a file as it was at the goal's start."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

from goaltui.sandbox.consent import Caller
from goaltui.tools.reading import LINE_CHARACTERS, PAGE_LINES
from goaltui.tools.tool import Tool, ToolResult
from goaltui.util.codec import Json
from goaltui.util.errors import ToolError
from goaltui.util.records import replace
from goaltui.util.text import decode
from goaltui.workspace.rules import rules_for

_ORIGINAL = {"type": "boolean", "description": "Show the file as it was before the work began."}


def with_originals(read: Tool, workspace: Path, original: Callable[[str], bytes | None]) -> Tool:
    """`original` takes a path relative to the workspace, and returns its bytes or None."""

    async def run(given: Json, caller: Caller) -> ToolResult:
        if not given.get("original"):
            return await read.run(given, caller)
        path = os.path.relpath(workspace / given["file_path"], workspace)
        if denial := rules_for(workspace).denies_path(path):
            raise ToolError(denial)
        if (data := await asyncio.to_thread(original, path)) is None:
            raise ToolError(f"The goal's first snapshot has no file {path}.")
        first = max(given.get("offset", 1), 1)
        lines = decode(data).split("\n")[first - 1 :][: given.get("limit", PAGE_LINES)]
        numbered = (f"{n}\t{line[:LINE_CHARACTERS]}" for n, line in enumerate(lines, first))
        return ToolResult("\n".join(numbered))

    properties = read.schema["properties"] | {"original": _ORIGINAL}
    return replace(read, schema=read.schema | {"properties": properties}, run=run)
