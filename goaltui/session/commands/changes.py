"""/diff, /rewind, /undo and /redo."""

import re

from goaltui.goal import events
from goaltui.goal.state import Goal
from goaltui.protocol import DiffShown, Noticed
from goaltui.session.file_history import ACHIEVED, PRESENT
from goaltui.session.jobs.rewind import UNDO
from goaltui.session.session import Session
from goaltui.snapshots.store import BASELINE
from goaltui.util.errors import UserError
from goaltui.util.text import clip, count
from goaltui.util.threads import abandonable

FILE_CHARACTERS = 40_000
DIFF_CHARACTERS = 400_000


async def diff(session: Session, argument: str) -> None:
    async def show() -> None:
        if diffs := await goal_diffs(session, turn):
            text = clip("\n".join(part.rstrip("\n") for part in diffs.values()), DIFF_CHARACTERS)
            session.emit(DiffShown(f"{count(len(diffs), 'file')} changed {when}", text))
        else:
            session.emit(Noticed(f"No file changed {when}."))

    turn = _turn(argument, _any_goal(session), first=1) if argument else None
    when = _when(turn) if session.goal else "in this session"
    session.background.start(show(), "comparing snapshots")


async def rewind(session: Session, argument: str) -> None:
    goal = _any_goal(session)
    label = UNDO if argument.lower() == UNDO else str(_turn(argument, goal, first=0))
    if label == str(goal.total.turns) and session.job and session.job.kind == "work":
        raise UserError(f"Turn {label} is still running. /rewind {int(label) - 1} undoes it.")
    session.interrupt("user")
    session.dispatch(events.JobWanted(events.Rewind(goal, label)))


async def undo(session: Session, argument: str, redo: bool = False) -> None:
    if argument.lower() not in ("", "step"):
        raise UserError("Use /undo for the last message, or /undo step for the agent's last step.")
    job = session.job
    if not (job and (job.stopping or isinstance(job.kind, events.Undo))):  # it may be typed twice
        session.interrupt("user")
    session.dispatch(events.JobWanted(events.Undo(redo, bool(argument))))


async def redo(session: Session, argument: str) -> None:
    await undo(session, argument, redo=True)


def _any_goal(session: Session) -> Goal:
    if session.goal is None:
        raise UserError("This session has no goal, and so no turns. /undo takes back a message.")
    return session.goal


def _turn(argument: str, goal: Goal, first: int) -> int:
    if re.fullmatch(r"[0-9]{1,9}", argument) and first <= int(argument) <= goal.total.turns:
        return int(argument)
    if goal.total.turns < first:
        raise UserError("The goal has had no turn yet.")
    start = " (0 is the goal's start)" if first == 0 else ""
    raise UserError(f"Give a turn from {first} to {goal.total.turns}{start}.")


async def goal_diffs(
    session: Session, turn: int | None = None, limit: int = FILE_CHARACTERS
) -> dict[str, str]:
    """Returns each changed path's unified diff, for the goal, a turn, or else the chat."""
    if (goal := session.goal) is None:
        return await abandonable(session.undo.steps.diffs, limit)
    files = session.files
    end = await _last_snapshot(session, goal)
    if not (before := await files.find(goal, str(turn - 1) if turn else BASELINE)):
        raise UserError(f"There is no snapshot to show what changed {_when(turn)}.")
    after = (turn and await files.find(goal, str(turn))) or end
    return await abandonable(session.snapshots.diffs, before, after, limit)


async def _last_snapshot(session: Session, goal: Goal) -> str:
    """Returns the files as the goal left them. What later goals changed is not this goal's."""
    files = session.files
    if goal.status == "achieved" and not goal.marked_done:
        labels = [ACHIEVED, str(goal.total.turns)]
    elif await abandonable(session.unfinished_goals.is_latest, goal):
        await files.exclude_outside_commits(goal)
        labels = []
    else:
        labels = [str(goal.total.turns), str(goal.total.turns - 1)]
    for label in labels:
        if tree := await files.find(goal, label):
            return tree
    return await files.take(goal, PRESENT)


def _when(turn: int | None) -> str:
    return f"in turn {turn}" if turn else "since the goal began"
