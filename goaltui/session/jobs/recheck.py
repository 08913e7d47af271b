"""The job that takes ✓ away if the files have changed since, and no longer pass."""

from goaltui.goal import events
from goaltui.goal.decision import files_named
from goaltui.proof import guard
from goaltui.protocol import Noticed
from goaltui.session.file_history import ACHIEVED, PRESENT
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.jobs.evidence import run_checks
from goaltui.session.session import Session
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable

_CHANGED = "The files have changed since the goal was achieved."


async def recheck(session: Session, channel: JobChannel) -> None:
    goal = session.goal
    if (
        not goal
        or goal.status != "achieved"
        or not (passed := await session.files.find(goal, ACHIEVED))
    ):
        return
    present = await session.files.take(goal, PRESENT)
    if present == passed or ("rechecked", goal.id, present) in session.done_once:
        return
    results = await run_checks(session, channel, goal)
    problems = [
        f"`{one_line(each.command, 120)}` fails now." for each in results if not each.passed
    ]
    comparison = await abandonable(session.snapshots.compare, goal.id, passed, present)
    if findings := (await abandonable(guard.inspect, comparison, goal.checks)).findings:
        problems.append(f"Tests were changed in {files_named(findings)}.")
    if session.goal is not goal:  # the user has changed the goal meanwhile
        return
    if problems:
        session.dispatch(events.Outdated(" ".join([_CHANGED, *problems])))
    else:
        session.done_once.add(("rechecked", goal.id, present))
        still = " Its checks still pass." if results else ""
        session.emit(Noticed(f"{_CHANGED}{still} The judge has not seen these changes."))
