"""Adds goals to the backlog from the app, and says what is waiting there."""

import os
import re
import shlex
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from goaltui import config, limits
from goaltui.backlog import github
from goaltui.backlog.adding import Shared
from goaltui.backlog.api import Backlog
from goaltui.backlog.markdown import GoalList, ListedGoal, read_list
from goaltui.backlog.preview import Preview
from goaltui.cards.backlog import board_row, mark, state_name, urgency
from goaltui.protocol import Noticed, split_command
from goaltui.session import entries
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.text import count, decode
from goaltui.util.threads import abandonable, to_the_end
from goaltui.workspace.files import read_start

_LIST_ITEM = re.compile(r"\s*([-*+]|\d+[.)])\s")
_FILE_NAME = re.compile(r"@?[^\s:]+\.(md|txt|rst)")
_HINT = "Each goal runs in its own git worktree, also after you quit. /queue opens the board."
_NO_HOSTS = "! With no hosts, it cannot install a package. /allow registries lets later goals."


async def add_and_tell(session: Session, text: str, start: bool = True) -> None:
    """Says what will run, as `queue run` does."""

    def describe() -> list[str]:
        preview = Preview(backlog, [backlog.store.row(each) for each in ids], {})
        return [*preview.lines(), *[_NO_HOSTS] * bool(preview.without_registries())]

    backlog = Backlog(session.project_folder)
    ids, (title, *skipped) = await add(session, backlog, text)
    hint = _HINT if start else "To start them, press r on the board, or run `goaltui queue run`."
    lines = [*await to_the_end(describe), *skipped, hint] if ids else skipped
    session.emit(Noticed("\n".join(lines), title=title))
    if start and ids:
        session.background.start_quietly(to_the_end(backlog.start, ids))


async def add(session: Session, backlog: Backlog, text: str) -> tuple[list[str], list[str]]:
    """Adds a goal, a list, a file or issues. Returns the ids, and a headline with what was skipped.

    Checks that wait for the next goal apply to every queued goal, and subgoals only to this one.
    """
    upcoming, settings = session.state.upcoming, session.settings
    flags = {**session.flags, "model": settings.model, "judge_model": settings.judge_model}
    at_launch = config.load(session.flags)
    for name in ("max_turns", "max_cost", "max_time"):  # /budget
        if getattr(settings, name) != getattr(at_launch, name):
            flags[name] = getattr(settings, name)
    if session.hosts.entries:  # /allow
        flags["allowed_hosts"] = session.hosts.entries
    shared = Shared(upcoming.subgoals, upcoming.checks, (), flags)
    notes, issues = await abandonable(named_by, session.workspace, text)
    if issues:
        listed = GoalList(tuple(issue.as_goal() for issue in issues))
    elif notes != text or _LIST_ITEM.match(text):
        listed = await to_the_end(read_list, notes)
    else:
        listed = GoalList((ListedGoal(await _with_skill(session, text)),))
    is_list = bool(issues or listed.goals[0].line)
    added = await to_the_end(lambda: backlog.add_goals(listed.goals, shared, only_new=is_list))
    if upcoming.subgoals:
        session.write(entries.UpcomingStored((), upcoming.checks))
    ids, skipped = added.ids, [f"Skipped {each}" for each in (*listed.skipped, *added.skipped)]
    if len(ids) > 1:
        return ids, [f"Queued as goals {ids[0]} to {ids[-1]}", *skipped]
    return ids, [f"Queued as goal {ids[0]}" if ids else "Nothing new was queued", *skipped]


def named_by(workspace: Path, text: str) -> tuple[str, list[github.Issue]]:
    """Reads the file or the issues (#7, an address, --label L) that the text names, if it does."""
    file = workspace / os.path.expanduser(text.removeprefix("@").strip("\"'"))
    if os.path.isfile(file):
        if file.stat().st_size > limits.FILE_BYTES:
            raise UserError(f"{text} is too large to read.")
        return decode(read_start(file, limits.FILE_BYTES)), []
    if _FILE_NAME.fullmatch(text):
        raise UserError(f"There is no file {text}.")
    words, label = [], None
    with suppress(ValueError):
        words = [word for word in shlex.split(text[:4000]) if word != "--issue"]
    if "--label" in words[:-1]:
        place = words.index("--label")
        label, words[place : place + 2] = words[place + 1], []
    if (words or label) and all(map(github.REFERENCE.fullmatch, words)):
        return "", github.read_issues(workspace, words, label)
    return text, []


async def _with_skill(session: Session, text: str) -> str:
    """Puts a skill's request after `/NAME ARGUMENTS`, since a goal's text is never a command."""
    if not (typed := split_command(text)):
        return text
    await session.project.reload()
    skill = session.project.skills.by_name.get(typed[0].removeprefix("skill:"))
    return f"{text}\n\n{skill.message(typed[1])}" if skill and skill.for_user else text


def waiting(session: Session) -> Noticed | None:
    backlog = Backlog(session.project_folder)
    try:
        with closing(backlog.store):
            backlog.notice_merged()
            rows = [board_row(row) for row in backlog.rows()]
    except UserError as error:
        return Noticed(str(error), "warning")
    rows = sorted((row for row in rows if row.status not in ("merged", "dropped")), key=urgency)
    states = Counter((mark(row)[0], state_name(row).partition(":")[0].lower()) for row in rows)
    facts = "\n".join(f"{sign} {number:>2} {name}" for (sign, name), number in states.items())
    title = f"The backlog has {count(len(rows), 'goal')}. /queue opens the board."
    return Noticed(facts, title=title) if rows else None
