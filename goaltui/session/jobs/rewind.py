"""The job for /rewind: list what would change, ask, save the present, and put the files back."""

from goaltui.agent import prompts
from goaltui.goal import events
from goaltui.goal.state import FileChange, Goal
from goaltui.protocol import Noticed
from goaltui.session.file_history import PRESENT
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.questions import yes_or_no
from goaltui.session.session import Session
from goaltui.snapshots.store import BASELINE
from goaltui.util.errors import UserError
from goaltui.util.text import count
from goaltui.util.threads import abandonable, to_the_end

UNDO = "undo"
_MOMENTS = {BASELINE: "at the goal's start", UNDO: "before the last rewind"}
_VERBS = {"added": "restore", "modified": "change ", "deleted": "delete "}


async def rewind(session: Session, channel: JobChannel, goal: Goal, label: str) -> None:
    moment = _MOMENTS.get(label, f"after turn {label}")
    channel.busy("rewinding")
    await session.files.exclude_outside_commits(goal)
    if label == UNDO:
        target = await abandonable(session.snapshots.undo_point, goal.id)
    else:
        target = await session.files.find(goal, label)
    if target is None:
        raise UserError(f"There is no snapshot of the files {moment}.")
    approved: tuple[FileChange, ...] = ()
    while True:  # if files change while the question is open, it is asked again
        present = await session.files.take(goal, PRESENT)
        changes = await abandonable(session.snapshots.changes, present, target)
        if not changes:
            session.emit(Noticed(f"The files are already as they were {moment}."))
            return
        if changes == approved:
            break
        listing = "\n".join(f"{_VERBS[change.status]} {change.path}" for change in changes)
        title = f"Put {count(len(changes), 'file')} back as {moment}?"
        question = yes_or_no(title, listing, "Rewind", "Cancel", "/rewind undo reverses this.")
        if (await channel.ask_user(question)).choice != "yes":
            return
        approved = changes
    session.note(prompts.rewound(moment, [change.path for change in changes]))
    if label == UNDO:
        left = await to_the_end(session.snapshots.undo, goal.id)
    else:
        left = await to_the_end(session.snapshots.rewind, goal.id, target)
    done = f"Put {count(len(changes) - len(left), 'file')} back as {moment}."
    session.emit(Noticed(f"{done} /rewind undo reverses this."))
    if left:
        session.emit(Noticed("\n".join(left), "warning", "These files could not be restored"))
    if session.goal and session.goal.id == goal.id:
        session.dispatch(events.Rewound())
