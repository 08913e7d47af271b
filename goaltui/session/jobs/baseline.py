"""Finds the baseline of a goal that continues earlier work, so that no change to a test is lost."""

from contextlib import suppress

from goaltui.goal.decision import files_named
from goaltui.goal.state import Finding, Goal
from goaltui.protocol import Noticed
from goaltui.session import entries
from goaltui.session.file_history import PRESENT
from goaltui.session.session import Session
from goaltui.session.unfinished_goals import Unfinished
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable
from goaltui.workspace.snapshots.store import BASELINE, SnapshotError, Snapshots

_NO_START = "Changes from before the handoff were not examined: the goal's first commit is missing."


async def inherit_baseline(session: Session, goal: Goal) -> None:
    """Does nothing if the goal has a baseline, or if it should start from the present files."""
    if goal.total.turns or await session.files.find(goal, BASELINE):
        return
    if goal.handover:
        await _from_handover(session, goal, goal.handover.commit)
    else:
        await _from_unfinished_goal(session, goal)


async def _from_handover(session: Session, goal: Goal, commit: str | None) -> None:
    with suppress(SnapshotError):
        if commit:
            await session.files.start_from_commit(goal, commit)
            return
    session.write(entries.GoalAnnotated(goal.id, "unexamined", "handoff", _NO_START))


async def _from_unfinished_goal(session: Session, goal: Goal) -> None:
    for earlier in await abandonable(session.unfinished_goals.all):
        if earlier.open_keys == () or earlier.id == goal.id:
            continue
        if not (left := await abandonable(_findings_left_by, earlier, session.snapshots)):
            await abandonable(session.unfinished_goals.remove, earlier.id)
            continue
        text = f"The earlier goal “{one_line(earlier.text, 80)}” changed {files_named(left)}"
        if earlier.is_continued_by(goal):
            await abandonable(session.snapshots.copy_baseline, earlier.id, goal.id)
            await abandonable(session.unfinished_goals.store, goal, None)
            await abandonable(session.unfinished_goals.remove, earlier.id)
            start = "So the test guard, /diff and /rewind 0 go back to that goal's start."
            session.emit(Noticed(f"{text}, and was not achieved. {start}", "warning"))
            return
        text += ". Nobody has accepted those changes to the tests."
        session.write(entries.GoalAnnotated(goal.id, "unexamined", earlier.id, text))


def _findings_left_by(earlier: Unfinished, snapshots: Snapshots) -> tuple[Finding, ...]:
    from goaltui.proof import guard  # slow to import, and most goals never get here

    with suppress(SnapshotError):
        if start := snapshots.find(earlier.id, BASELINE):
            comparison = snapshots.compare(earlier.id, start, snapshots.take(earlier.id, PRESENT))
            return tuple(
                finding
                for finding in guard.inspect(comparison, earlier.checks).changes
                if finding.key not in earlier.accepted
                and (earlier.open_keys is None or finding.key in earlier.open_keys)
            )
    return ()
