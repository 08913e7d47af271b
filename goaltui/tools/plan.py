"""The `plan` tool: the task list that the sidebar shows and Hermes records."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from goaltui import limits
from goaltui.goal.state import Task, TaskStatus
from goaltui.sandbox.consent import Caller
from goaltui.tools.tool import Tool, ToolResult
from goaltui.util.codec import Json
from goaltui.util.errors import ToolError
from goaltui.util.text import one_line
from goaltui.workspace import git

# Takes the tasks, the notes and git's HEAD. Returns the stored tasks, or None if no goal is open.
StorePlan = Callable[[tuple[Task, ...], tuple[str, ...], str | None], tuple[Task, ...] | None]

_DESCRIPTION = (
    "Set the task list for the goal. When a task starts or ends, send only its id and "
    "status; the others stay. A list in which every task has a description replaces the old one. "
    "Use ESCALATED, with a note, for a task that needs the user."
)
_TASK = {
    "type": "object",
    "properties": {
        "id": {"type": "string", "description": "As an earlier result gave it. Omit if new."},
        "description": {"type": "string"},
        "status": {"type": "string", "enum": list(get_args(TaskStatus))},
        "note": {"type": "string", "description": "A deviation from the plan, or the blocker."},
    },
    "required": ["status"],
}
_SCHEMA = {
    "type": "object",
    "properties": {
        "tasks": {"type": "array", "items": _TASK},
        "notes": {
            "type": "array",
            "items": {"type": "string"},
            "description": "Decisions for whoever continues the work. Earlier ones are kept.",
        },
    },
    "required": ["tasks"],
}
_MARKS = {"TODO": "[ ]", "IN_PROGRESS": "[>]", "DONE": "[x]", "ESCALATED": "[!]"}


def plan_tool(workspace: Path, store: StorePlan) -> Tool:
    async def run(given: Json, _: Caller) -> ToolResult:
        tasks = tuple(map(_task, given["tasks"]))
        notes = tuple(filter(None, map(_bounded, given.get("notes", ()))))
        head = await asyncio.to_thread(git.head, workspace)
        stored = store(tasks, notes, head)
        if stored is None:
            return ToolResult("No goal is open, so the plan was not recorded. Go on without it.")
        rows = (f"{_MARKS[t.status]} {t.id} {one_line(t.description, 100)}" for t in stored)
        done = sum(task.status == "DONE" for task in stored)
        return ToolResult("\n".join([f"{done} of {len(stored)} tasks done", *rows]))

    return Tool("plan", _DESCRIPTION, _SCHEMA, run, "tasks")


def _task(given: Json) -> Task:
    description = _bounded(given.get("description", ""))
    if not (description or given.get("id")):
        raise ToolError("Every task needs a description, or the id of an earlier one.")
    return Task(given.get("id", ""), description, given["status"], _bounded(given.get("note", "")))


def _bounded(text: str) -> str:
    if len(text) > limits.TASK_CHARACTERS:
        raise ToolError(f"A description or note may have {limits.TASK_CHARACTERS:,} characters.")
    return text.strip()
