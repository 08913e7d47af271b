"""/rewind: lists what would change, asks, saves the present and puts the files back."""

from dataclasses import dataclass

from goaltui.agent import prompts
from goaltui.goal.events import Finished
from goaltui.goal.state import FileChange, Goal
from goaltui.protocol import Noticed
from goaltui.session.questions import yes_or_no
from goaltui.session.steward.inspection import PRESENT
from goaltui.util.errors import UserError
from goaltui.util.text import count
from goaltui.util.threads import abandonable, to_the_end
from goaltui.workers.line import Line
from goaltui.workers.reports import Busy, NoteLeft
from goaltui.workspace.snapshots.store import BASELINE, Snapshots

UNDO = "undo"
_VERBS = {"added": "restore", "modified": "change ", "deleted": "delete "}


@dataclass(frozen=True, slots=True)
class Rewound:
    goal_id: str


async def rewind(snapshots: Snapshots, goal: Goal, label: str, line: Line) -> Rewound | Finished:
    moment = {BASELINE: "at the goal's start", UNDO: "before the last rewind"}.get(
        label, f"after turn {label}"
    )
    line.tell(Busy("rewinding"))
    if (target := await abandonable(snapshots.find, goal.id, label)) is None:
        raise UserError(f"There is no snapshot of the files {moment}.")
    approved: tuple[FileChange, ...] = ()
    while True:  # files can change while the question is open, and then it is put again
        present = await abandonable(snapshots.take, goal.id, PRESENT)
        changes = await abandonable(snapshots.changes, present, target)
        if not changes:
            line.tell(Noticed(f"The files are already as they were {moment}."))
            return Finished()
        if changes == approved:
            break
        listing = "\n".join(f"{_VERBS[change.status]} {change.path}" for change in changes)
        title = f"Put {count(len(changes), 'file')} back as {moment}?"
        question = yes_or_no(title, listing, "Rewind", "Cancel", "/rewind undo reverses this.")
        if (await line.ask_user(question)).choice != "yes":
            return Finished()
        approved = changes
    line.tell(NoteLeft(prompts.rewound(moment, [change.path for change in changes])))
    present = await abandonable(snapshots.take, goal.id, UNDO)
    left = await to_the_end(snapshots.restore, present, target)
    done = f"Put {count(len(changes) - len(left), 'file')} back as {moment}."
    line.tell(Noticed(f"{done} /rewind undo reverses this."))
    if left:
        line.tell(Noticed("\n".join(left), "warning", "These had to be left as they are"))
    return Rewound(goal.id)
