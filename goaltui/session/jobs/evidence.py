"""Adds what only the session knows to a review: what the agent did, and what it left behind."""

from collections.abc import Iterator

from msgspec import Struct

from goaltui.goal.state import Finding, Goal
from goaltui.review.work import Work
from goaltui.session.file_history import ACHIEVED, CHECKED, LATE_BASELINE
from goaltui.session.session import Session
from goaltui.snapshots.changes import summarize
from goaltui.snapshots.store import BASELINE
from goaltui.util.records import replace
from goaltui.util.threads import abandonable

_LOST_BASELINE = Finding(
    key="late-baseline",
    kind="unexamined",
    path="the earlier turns",
    summary="The goal's first snapshot was lost, so their changes to tests cannot be examined.",
    waivable=False,
)


class Turn(Struct, frozen=True):
    """The state of things when a turn has ended, before any check runs."""

    base: str | None
    tree: str | None
    changed: bool  # the files are in a state that is new
    changed_unseen: bool  # since the start, files have changed that no snapshot holds
    jobs_running: bool
    outside_commits: tuple[str, ...]


async def take_stock(session: Session, goal: Goal) -> Turn:
    files, label, jobs = session.files, str(goal.total.turns), bool(session.shell.running_jobs())
    outside = await files.exclude_outside_commits(goal)
    if not (base := await files.baseline(goal)):
        return Turn(None, None, session.state.recent_activity().edited, True, jobs, outside)
    tree, changed = await files.take_new_work(goal, label)
    unseen = (
        await files.left_out(goal, BASELINE, label) or await session.shell.changed_dependencies()
    )
    return Turn(base, tree, changed, bool(unseen), jobs, outside)


async def add_facts(session: Session, turn: Turn, work: Work) -> Work:
    """Call it once the checks have run."""
    goal, seen, activity = work.goal, work.seen, session.state.recent_activity()
    # A command that only fails may still write a log, and a check's output may vary by itself.
    new_results = session.progress.checks_ran(seen.checks) and activity.ran_something_new
    is_progress = (turn.changed or new_results) and not activity.only_failed
    outside = _titled("Commits from outside the goal", turn.outside_commits)
    seen = replace(
        seen,
        notes=(*_other_facts(session), *outside),
        unexamined=(*session.state.annotations(goal.id, "unexamined").values(), *seen.unexamined),
        progressed=session.progress.turn_made_progress(goal.total.turns, is_progress),
        ran_something_new=activity.ran_something_new,
        jobs_running=turn.jobs_running,
    )
    references = tuple(session.state.annotations(goal.id, "reference").values())
    jobs = session.shell.running_jobs()
    evidence = replace(
        work.evidence, seen=seen, activity=activity, jobs=jobs, references=references
    )
    work = replace(work, evidence=evidence)
    return await _add_files(session, turn, work) if work.trees else work


async def _add_files(session: Session, turn: Turn, work: Work) -> Work:
    goal, files, seen, label = work.goal, session.files, work.seen, str(work.goal.total.turns)
    may_have_changed = goal.checks or turn.jobs_running
    checked = await files.measure_from(goal, CHECKED) if may_have_changed else None
    left_out = summarize(await files.left_out(goal, BASELINE, label))
    too_large = await abandonable(session.snapshots.not_examined, goal.id, label)
    seen = replace(
        seen,
        findings=(_LOST_BASELINE,) if await files.find(goal, LATE_BASELINE) else (),
        notes=(*_titled("Ignored, generated or large files changed too", left_out), *seen.notes),
        unexamined=(*seen.unexamined, *too_large),
    )
    installed = await session.shell.changed_dependencies()
    return replace(work.with_observation(seen), checked=checked, installed=installed)


async def changed_while_judged(session: Session, goal: Goal) -> tuple[str, ...]:
    """Lists the ignored files that changed after the checks, such as a server's log."""
    if not goal.checks or not session.files.has_baseline:
        return ()
    changes = summarize(await session.files.left_out(goal, CHECKED, ACHIEVED))
    return _titled("These ignored files changed after the checks had run", changes)


def _other_facts(session: Session) -> Iterator[str]:
    yield from session.checks.left_behind()
    if session.hosts.reached:
        yield f"Hosts reached: {', '.join(session.hosts.reached)}"
    if session.hosts.refused:
        yield f"Hosts refused: {', '.join(session.hosts.refused)}. /allow HOST allows one."


def _titled(title: str, lines: tuple[str, ...]) -> tuple[str, ...]:
    return ("\n".join((f"{title}:", *lines)),) if lines else ()
