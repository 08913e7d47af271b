"""`goaltui queue add`, `plan` and `edit`."""

import asyncio
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from goaltui import config
from goaltui.backlog import editing, github
from goaltui.backlog.adding import Shared
from goaltui.backlog.api import Backlog
from goaltui.backlog.markdown import GoalList, ListedGoal, read_list, write_goal
from goaltui.backlog.rows import Row, Work
from goaltui.cli.queue_report import remark, say
from goaltui.util.errors import UserError
from goaltui.util.text import decode, one_line

FILE_BYTES = 2**20


def add(backlog: Backlog, flags: dict[str, Any], options: dict[str, Any]) -> None:
    has_issues = "issues" in options or "label" in options
    match options.get("text"), options.get("file"), has_issues:
        case str(text), None, False:
            listed = GoalList((ListedGoal(_read("-") if text == "-" else text),))
        case None, str(file), False:
            listed = read_list(_read(file))
        case None, None, True:
            listed = GoalList(tuple(i.as_goal() for i in _issues(backlog.project.top, options)))
        case _:
            raise UserError('Give either a goal, as "TEXT", or --file FILE, or --issue N.')
    subgoals, checks = _given(options, "subgoals") or (), _given(options, "checks") or ()
    shared = Shared(subgoals, checks, options.get("after", ()), flags)
    is_list, dry_run = "text" not in options, options.get("dry_run", False)
    added = backlog.add_goals(listed.goals, shared, only_new=is_list, dry_run=dry_run)
    for row, work in added.goals:
        if dry_run:
            say(_describe(row, work, work.text))
        elif not (is_list and sys.stdout.isatty()):  # a person finds the ids in the descriptions
            say(row.id)
        if is_list and not dry_run:
            remark(_describe(row, work, one_line(work.text.partition("\n")[0], 200)))
    for skipped in (*listed.skipped, *added.skipped):
        remark(f"Skipped {skipped}")
    if dry_run:
        remark("Nothing was added, because of --dry-run.")
    elif backlog.project.has_uncommitted_changes():
        remark("Note: a queued goal will not see your uncommitted changes.")


def edit(backlog: Backlog, flags: dict[str, Any], options: dict[str, Any]) -> None:
    goal_id, text = options["id"], options.get("goal")
    lists = [_given(options, name) for name in ("subgoals", "checks", "after")]
    if text is None and not flags and all(each is None for each in lists):
        raise UserError(
            "Say what to change, with --goal, --check, --subgoal, --after or a setting."
        )
    subgoals, checks, after = (each and [*filter(str.strip, each)] for each in lists)
    text = _read("-") if text == "-" else text
    editing.edit(backlog, goal_id, text, subgoals, checks, after, flags)
    row, work = backlog.store.row(goal_id), backlog.store.work(goal_id)
    say(_describe(row, work, one_line(work.text, 200)))
    if row.status == "paused" and not row.interrupted:
        say(f"It is still paused. To go on: goaltui queue resume {goal_id}")


def plan(workspace: Path, flags: dict[str, Any], options: dict[str, Any]) -> None:
    from goaltui.agent.instructions import Instructions
    from goaltui.backlog.planning import Plan, Planner
    from goaltui.model.api import ModelError
    from goaltui.review.alone import open_answerer
    from goaltui.util.secrets import remember_env_files
    from goaltui.workspace.setup_files import SetupFiles

    async def ask() -> Plan:
        async with open_answerer(workspace, settings, "agent") as (agent, channel):
            remark("Reading the project and planning…")
            return await planner.plan(
                partial(agent.answer, channel=channel), settings, instructions
            )

    if not {"file", "issues", "label"}.intersection(options):
        raise UserError("Give a file with your notes, - for standard input, --issue or --label.")
    settings = config.load(flags)
    remember_env_files(workspace)
    notes = _read(options["file"]) if "file" in options else ""
    planner = Planner(workspace, notes, _issues(workspace, options))
    instructions = Instructions(SetupFiles(workspace)).load_general().prompt
    try:
        proposed = asyncio.run(ask())
    except ModelError as error:
        raise UserError(f"The agent gave no plan: {error}") from None
    say(proposed.text)
    advice = "Nothing is queued. Read the plan, save it, and then: goaltui queue add --file FILE"
    remark("\n".join([*proposed.remarks, advice]))


def _issues(folder: Path, options: dict[str, Any]) -> list[github.Issue]:
    return github.read_issues(folder, options.get("issues", ()), options.get("label"))


def _given(options: dict[str, Any], name: str) -> list[str] | None:
    return options.get(name, []) + options.get(f"more_{name}", []) or None


def _describe(row: Row, work: Work, text: str) -> str:
    globs = tuple(work.flags.get("tests_may_change", ()))
    goal = ListedGoal(text, work.subgoals, work.checks, (), globs, work.issue)
    return write_goal(goal, row.id, row.after)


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
