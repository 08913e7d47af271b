"""/queue and /plan, and the start screen's word on what is waiting."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from goaltui import config, limits
from goaltui.goal import events
from goaltui.protocol import Noticed, board, split_command
from goaltui.session import entries
from goaltui.session.session import Session
from goaltui.util import paths
from goaltui.util.errors import UserError
from goaltui.util.text import count
from goaltui.util.threads import to_the_end
from goaltui.workspace.repository import find_repository

if TYPE_CHECKING:  # a session that never uses the queue does not import it
    from goaltui.backlog.api import Backlog

_LIST_ITEM = re.compile(r"\s*([-*+]|\d+[.)])\s")
_HINT = "Each goal runs in its own git worktree, also after you quit. /queue opens the board."


async def queue(session: Session, text: str) -> None:
    if text:
        await add_and_tell(session, text)
    else:
        session.emit(board.BoardOpened())


async def plan(session: Session, argument: str) -> None:
    if not argument:
        raise UserError("Say what to plan: your notes, a file's name, #ISSUE or --label LABEL.")
    text = limits.require_text(argument, "text to plan", limits.MESSAGE_CHARACTERS)
    if session.is_pursuing:
        raise UserError("Pause the running goal first, or use `goaltui queue plan` in a shell.")
    await to_the_end(open_backlog(session).project.require_commit)
    session.emit(Noticed(text, title="Planning; nothing is queued until you approve"))
    session.dispatch(events.JobWanted(events.PlanBacklog(text)))


async def add_and_tell(
    session: Session, text: str, is_plan: bool = False, start: bool = True
) -> None:
    async def start_them() -> None:
        await to_the_end(backlog.start, ids)

    backlog = open_backlog(session)
    ids, title, skipped = await add(session, backlog, text)
    hint = _HINT if start else "To start them, press r on the board, or run `goaltui queue run`."
    session.emit(Noticed("\n".join([text] * (not is_plan) + [*skipped, hint]), title=title))
    if start and ids:
        session.background.start_quietly(start_them())


async def add(session: Session, backlog: "Backlog", text: str) -> tuple[list[str], str, list[str]]:
    """Adds a goal, or each item of a list. Returns the ids, a headline, and what was skipped.

    Checks that wait for the next goal apply to every queued goal, and subgoals only to this one.
    """
    from goaltui.backlog.adding import Shared
    from goaltui.backlog.markdown import GoalList, ListedGoal, read_list

    upcoming, settings = session.state.upcoming, session.settings
    flags = {**session.flags, "model": settings.model, "judge_model": settings.judge_model}
    at_launch = config.load(session.flags)
    for name in ("max_turns", "max_cost", "max_time"):  # /budget
        if getattr(settings, name) != getattr(at_launch, name):
            flags[name] = getattr(settings, name)
    if session.hosts.entries:  # /allow
        flags["allowed_hosts"] = session.hosts.entries
    shared = Shared(upcoming.subgoals, upcoming.checks, (), flags)
    if is_list := bool(_LIST_ITEM.match(text)):
        listed = await to_the_end(read_list, text)
    else:
        listed = GoalList((ListedGoal(await _with_skill(session, text)),))
    added = await to_the_end(lambda: backlog.add_goals(listed.goals, shared, only_new=is_list))
    if upcoming.subgoals:
        session.write(entries.UpcomingStored((), upcoming.checks))
    skipped = [f"Skipped {each}" for each in (*listed.skipped, *added.skipped)]
    match ids := added.ids:
        case []:
            return ids, "Nothing new was queued", skipped
        case [only]:
            return ids, f"Queued as goal {only}", skipped
    return ids, f"Queued as goals {ids[0]} to {ids[-1]}", skipped


async def _with_skill(session: Session, text: str) -> str:
    """Puts a skill's request after `/NAME ARGUMENTS`, since a goal's text is never a command."""
    if not (typed := split_command(text)):
        return text
    await session.project.reload()
    skill = session.project.skills.by_name.get(typed[0].removeprefix("skill:"))
    return f"{text}\n\n{skill.message(typed[1])}" if skill and skill.for_user else text


def waiting_notice(session: Session) -> Noticed | None:
    """Blocks. It imports the queue only if the project has one."""
    repository = find_repository(session.project_folder)
    if not repository or not (paths.workspace_state(repository.top) / "queue").is_dir():
        return None
    backlog = open_backlog(session)
    try:
        backlog.notice_merged()
        states = Counter[str](row.reason or row.status for row in backlog.rows())
    except UserError as error:
        return Noticed(str(error), "warning")
    finally:
        backlog.store.close()
    del states["merged"], states["dropped"]
    names = {
        "achieved": "ready to merge",
        "blocked": "waiting for your answer",
        "needs_review": "waiting for your review",
        "running": "running",
        "queued": "queued",
    }
    total = states.total()
    facts = [f"{states.pop(state)} {name}" for state, name in names.items() if state in states]
    facts += [f"{states.total()} paused"] if states else []
    title = f"The backlog has {count(total, 'goal')}. /queue opens the board."
    return Noticed(" · ".join(facts), title=title) if total else None


def open_backlog(session: Session) -> "Backlog":
    from goaltui.backlog.api import Backlog

    return Backlog(session.project_folder)
