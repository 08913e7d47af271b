"""The jobs for /rewind, /undo and /redo. Each saves the present before it puts files back."""

from collections.abc import Sequence

from goaltui.agent import prompts
from goaltui.goal import events
from goaltui.goal.state import FileChange, Goal
from goaltui.protocol import Noticed
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.questions import yes_or_no
from goaltui.session.session import Session
from goaltui.snapshots.changes import summarize
from goaltui.snapshots.store import BASELINE
from goaltui.util.errors import UserError
from goaltui.util.text import clip, count
from goaltui.util.threads import abandonable, to_the_end

UNDO = "undo"
_MOMENTS = {BASELINE: "at the goal's start", UNDO: "before the last rewind"}
_VERBS = {"added": "restore", "modified": "change ", "deleted": "delete "}
_LISTED_CHARACTERS = 20_000
_NOTHING_TO_UNDO = (
    "No message of this session has left a file changed. /undo step goes back within a message, "
    "and /resume opens earlier sessions."
)


async def rewind(session: Session, channel: JobChannel, goal: Goal, label: str) -> None:
    moment = _MOMENTS.get(label, f"after turn {label}")
    channel.busy("rewinding")
    await session.undo.finish()
    await session.files.exclude_outside_commits(goal)
    if label == UNDO:
        target = await abandonable(session.snapshots.undo_point, goal.id)
    else:
        target = await abandonable(session.snapshots.labelled, goal.id, label)
    if target is None:
        raise UserError(f"There is no snapshot of the files {moment}.")
    approved: tuple[FileChange, ...] = ()
    while True:  # if files change while the question is open, it is asked again
        changes = await abandonable(session.snapshots.rewind_changes, goal.id, target)
        if not changes:
            session.emit(Noticed(f"The files are already as they were {moment}."))
            return
        if changes == approved:
            break
        title = f"Put {count(len(changes), 'file')} back as {moment}?"
        question = yes_or_no(
            title, _listed(changes), "Rewind", "Cancel", "/rewind undo reverses this."
        )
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


async def undo(session: Session, channel: JobChannel, redo: bool, last_call: bool) -> None:
    """Puts back what the last step changed. It asks only if a later change would be replaced."""
    channel.busy("putting files back")
    await session.undo.finish()
    steps, reverse = session.undo.steps, "/undo" if redo else "/redo"
    what = "the last step of " * last_call
    while True:  # if files change while the question is open, it is asked again
        if (plan := await abandonable(steps.plan, redo, last_call)) is None:
            raise UserError("There is no /undo to reverse." if redo else _NOTHING_TO_UNDO)
        last_call = False  # it is a step of its own now
        goal = session.goal if session.goal and session.goal.id == plan.step.goal else None
        if goal and not redo and (outside := await session.files.exclude_outside_commits(goal)):
            title, remark = "Take back these commits' changes too?", "/rewind 0 keeps them."
            question = yes_or_no(title, "\n".join(outside), "Take them back", "Cancel", remark)
            if (await channel.ask_user(question)).choice != "yes":
                return
        if plan.overwritten:
            title = f"Replace the later changes to {count(len(plan.overwritten), 'file')}?"
            body = clip("\n".join(plan.overwritten), _LISTED_CHARACTERS)
            question = yes_or_no(title, body, "Replace them", "Cancel", f"{reverse} reverses this.")
            if (await channel.ask_user(question)).choice != "yes":
                return
        if (left := await to_the_end(steps.carry_out, plan, redo)) is not None:
            break
    step, moment = plan.step, f"{'after' if redo else 'before'} {what}“{plan.step.title}”"
    if not plan.changes:
        session.emit(Noticed(f"The files are already as they were {moment}."))
        return
    done = [change for change in plan.changes if change.path not in left]
    session.note(prompts.rewound(moment, [change.path for change in done]))
    commits = "" if step.head == session.snapshots.head() else " New commits stay."
    less = " After that, /undo step takes back less." if step.midway and not redo else ""
    title = f"Put {count(len(done), 'file')} back as {moment}"
    session.emit(Noticed(f"{_listed(done)}\n{reverse} reverses this.{less}{commits}", title=title))
    restorer = session.snapshots.restorer
    unsaved = await abandonable(restorer.unsaved_changes, step.before, step.after or step.before)
    if lines := [*left, *(() if redo else summarize(unsaved))]:
        session.emit(Noticed(clip("\n".join(lines), _LISTED_CHARACTERS), "warning", "Not put back"))
    if goal:
        session.dispatch(events.Rewound())
    else:
        session.recheck_if_achieved()


def _listed(changes: Sequence[FileChange]) -> str:
    lines = (f"{_VERBS[change.status]} {change.path}" for change in changes)
    return clip("\n".join(lines), _LISTED_CHARACTERS)
