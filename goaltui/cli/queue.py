"""`goaltui queue` and its actions."""

from pathlib import Path
from typing import Any

from goaltui.backlog.api import Backlog
from goaltui.cli import queue_add, queue_land, queue_report
from goaltui.cli.queue_report import say
from goaltui.util.errors import SUCCESS, UserError
from goaltui.util.text import count


def main(workspace: Path, flags: dict[str, Any], options: dict[str, Any]) -> int:
    """Does the action. `flags` are the settings among the command line's `options`."""
    backlog = Backlog(workspace)
    backlog.project.require_commit()
    backlog.notice_merged()
    goal_id = options.get("id", "")
    match options.get("action"):
        case "add":
            queue_add.add(backlog, flags, options)
        case "plan":
            queue_add.plan(workspace, flags, options)
        case "edit":
            queue_add.edit(backlog, flags, options)
        case "run":
            from goaltui.cli import queue_run

            return queue_run.main(backlog, flags, options)
        case "merge":
            return queue_land.merge(backlog, flags, options)
        case "pr":
            return queue_land.open_pull_requests(backlog, options)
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
            _drop(backlog, options["ids"])
        case "stop":
            stopped = count(len(backlog.stop()), "goal")
            say(f"Paused {stopped}. `goaltui queue run` goes on from here.")
        case _ if options.get("json"):
            print(queue_report.as_json(backlog.rows(), backlog))
        case _:
            say("\n".join([queue_report.as_text(backlog.rows()), *backlog.kept()]))
    return SUCCESS


def _drop(backlog: Backlog, ids: list[str]) -> None:
    rows = [backlog.store.row(each) for each in dict.fromkeys(ids)]
    for row in rows:
        if row.status in ("merged", "dropped"):
            raise UserError(f"Goal {row.id} is {row.status} already. Nothing was dropped.")
    for row in rows:
        say(backlog.drop(row.id))
