"""`goaltui queue merge` and `pr`."""

import asyncio
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from goaltui import config
from goaltui.backlog.api import Backlog
from goaltui.backlog.merge import MergeResult
from goaltui.backlog.pull_requests import Proposal, in_order
from goaltui.cli.queue_report import remark, say
from goaltui.util import signals
from goaltui.util.errors import AFTER_SIGNAL, PAUSED, SUCCESS, WRONG_USAGE, UserError
from goaltui.util.text import decode


def merge(backlog: Backlog, flags: dict[str, Any], options: dict[str, Any]) -> int:
    received: list[int] = []

    async def land() -> dict[str, MergeResult]:
        wanted = None if options.get("all") else ids
        work = backlog.land(wanted, config.load(flags), say, flags, terminal=True)
        task = asyncio.create_task(work)
        signals.on_ending(lambda number: cancel(task, number))
        return await task

    def cancel(task: asyncio.Task[Any], number: int) -> None:
        received.append(number)
        task.cancel()

    if not (ids := _chosen(backlog, options)):
        return SUCCESS
    try:
        results = asyncio.run(land())
    except asyncio.CancelledError:
        return AFTER_SIGNAL + received[0]
    for goal_id, result in results.items():
        say(result.message)
        if backlog.row(goal_id).merge_failed:
            say(f"To have the agent fix it: goaltui queue resume {goal_id} && goaltui queue run")
    return SUCCESS if all(result.merged for result in results.values()) else PAUSED


def open_pull_requests(backlog: Backlog, options: dict[str, Any]) -> int:
    ids, code = in_order(backlog, _chosen(backlog, options)), SUCCESS
    for proposal in [Proposal(backlog, goal_id, terminal=True) for goal_id in ids]:
        try:
            say(proposal.open())
        except UserError as error:
            remark(f"goaltui: {error}")
            code = WRONG_USAGE
    return code


def _chosen(backlog: Backlog, options: dict[str, Any]) -> list[str]:
    """Returns the goals to act on, once the user has edited their messages if they asked to."""
    if bool(ids := list(dict.fromkeys(options.get("ids", ())))) == options.get("all", False):
        raise UserError("Give either the goals' ids or --all.")
    ids = ids or [row.id for row in backlog.store.rows() if row.status == "achieved"]
    if not ids:
        remark("No achieved goal is waiting.")
    for row in [backlog.store.row(each) for each in ids] if options.get("edit") else ():
        if row.status == "achieved":
            backlog.set_commit_message(row.id, _edited(backlog, backlog.commit_message(row.id)))
    return ids


def _edited(backlog: Backlog, message: str) -> str:
    editor = backlog.project.git.run("var", "GIT_EDITOR")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "COMMIT_EDITMSG")).write_text(message, encoding="utf-8")
        failed = subprocess.run(["sh", "-c", f'{editor} "$@"', editor, file]).returncode
        if failed or not (message := decode(file.read_bytes()).strip()):
            raise UserError("The editor gave no message, so nothing was merged or pushed.")
    return message
