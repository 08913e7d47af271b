"""Finds the baseline of a goal that continues earlier work, so that no change to a test is lost."""

from contextlib import suppress

from goaltui.goal.decision import files_named
from goaltui.goal.state import Finding, Goal
from goaltui.protocol import Noticed
from goaltui.session import entries
from goaltui.session.file_history import INTERRUPTED, PRESENT
from goaltui.session.session import Session
from goaltui.session.unfinished_goals import Unfinished
from goaltui.snapshots.store import BASELINE, SnapshotError, Snapshots
from goaltui.util.errors import UserError
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable

_NO_START = "Changes from before the handoff were not examined: the goal's first commit is missing."


async def inherit_baseline(session: Session, goal: Goal) -> None:
    """Does nothing if the goal has a baseline, or if it should start from the present files."""
    if goal.total.turns or await session.files.find(goal, BASELINE):
        return
    if goal.handover:
        await _from_handover(session, goal, goal.handover.commit)
    else:
        await _from_unfinished_goal(session, goal)


async def note_interruption(session: Session, goal: Goal) -> None:
    """Records the files as a stopped turn left them, so that later edits are not blamed on it."""
    with suppress(UserError):
        tree = await session.files.take(goal, INTERRUPTED)
        if not session.is_pursuing:
            await abandonable(session.unfinished_goals.store, goal, None, tree)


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
    """Returns the earlier goal's own changes to tests that are still there, and not accepted."""
    from goaltui.proof import guard  # slow to import, and most goals never get here

    def changes(start: str, end: str) -> tuple[Finding, ...]:
        return guard.inspect(snapshots.compare(earlier.id, start, end), earlier.checks).findings

    with suppress(SnapshotError):
        if start := snapshots.find(earlier.id, BASELINE):
            own = earlier.open_keys
            if earlier.last_tree:
                own = tuple(finding.key for finding in changes(start, earlier.last_tree))
            return tuple(
                finding
                for finding in changes(start, snapshots.take(earlier.id, PRESENT))
                if finding.key not in earlier.accepted and (own is None or finding.key in own)
            )
    return ()
