"""`goaltui queue` and its actions."""

import asyncio
import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from goaltui import config
from goaltui.backlog.api import Backlog
from goaltui.backlog.merge import MergeResult
from goaltui.cli import queue_report
from goaltui.cli.queue_report import say
from goaltui.util.errors import AFTER_SIGNAL, PAUSED, SUCCESS, UserError
from goaltui.util.text import count, decode

FILE_BYTES = 2**20


def main(workspace: Path, flags: dict[str, Any], options: dict[str, Any]) -> int:
    """Does the action. `flags` are the settings among the command line's `options`."""
    backlog = Backlog(workspace)
    backlog.project.require_commit()
    goal_id = options.get("id", "")
    match options.get("action"):
        case "add":
            print("\n".join(_add(backlog, flags, options)))
            if backlog.project.has_uncommitted_changes():
                print("Note: a queued goal will not see your uncommitted changes.", file=sys.stderr)
        case "run":
            from goaltui.cli import queue_run

            return queue_run.main(backlog, flags, options)
        case "merge":
            return _merge(backlog, goal_id, flags)
        case "show":
            if options.get("transcript"):
                say(queue_report.transcript(backlog.row(goal_id), backlog))
            say(queue_report.one_goal(backlog.row(goal_id), backlog))
        case "resume":
            if options.get("accept"):
                backlog.accept(goal_id)
            backlog.resume(goal_id, options.get("comment", ""))
            say(f"Goal {goal_id} is queued. `goaltui queue run` starts it, if none is running.")
        case "drop":
            say(backlog.drop(goal_id))
        case "stop":
            stopped = count(len(backlog.stop()), "goal")
            say(f"Paused {stopped}. `goaltui queue run` goes on from here.")
        case _ if options.get("json"):
            print(queue_report.as_json(backlog.rows(), backlog))
        case _:
            say(queue_report.as_text(backlog.rows()))
    return SUCCESS


def _add(backlog: Backlog, flags: dict[str, Any], options: dict[str, Any]) -> list[str]:
    subgoals, checks = (
        options.get(name, []) + options.get(f"more_{name}", []) for name in ("subgoals", "checks")
    )
    shared = (subgoals, checks, options.get("after", []), flags)
    match options.get("text"), options.get("file"):
        case str(text), None:
            return [backlog.add(_read("-") if text == "-" else text, *shared)]
        case None, str(file):
            return backlog.add_list(_read(file), *shared)
    raise UserError('Give either a goal or a list: goaltui queue add "TEXT", or --file FILE.')


def _read(file: str) -> str:
    name = "Standard input" if file == "-" else file
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as stream:
            data = stream.read(FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from None
    if len(data) > FILE_BYTES:
        raise UserError(f"{name} is over the limit of {FILE_BYTES // 2**20} MB.")
    if "\0" in (text := decode(data)):
        raise UserError(f"{name} is not text. Save it as UTF-8.")
    return text


def _merge(backlog: Backlog, goal_id: str, flags: dict[str, Any]) -> int:
    received: list[int] = []

    async def merge() -> MergeResult:
        task = asyncio.create_task(backlog.merge(goal_id, config.load(flags), say, flags))
        for number in (signal.SIGTERM, signal.SIGHUP):  # asyncio does the same for SIGINT
            asyncio.get_running_loop().add_signal_handler(number, cancel, task, number)
        return await task

    def cancel(task: asyncio.Task[MergeResult], number: int) -> None:
        received.append(number)
        task.cancel()

    try:
        result = asyncio.run(merge())
    except asyncio.CancelledError:
        return AFTER_SIGNAL + received[0]
    say(result.message)
    if not result.merged:
        say(f"To have the agent fix it: goaltui queue resume {goal_id} && goaltui queue run")
    return SUCCESS if result.merged else PAUSED
