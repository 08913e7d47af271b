"""Gathers the evidence after a turn: the snapshot, the checks' results and what has changed."""

from collections.abc import Iterator
from dataclasses import replace

from goaltui.goal.decision import Observation
from goaltui.goal.state import CheckResult, Finding, Goal
from goaltui.review.evidence import Evidence
from goaltui.review.work import Work, add_changes
from goaltui.session.file_history import ACHIEVED, CHECKED, LATE_BASELINE
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.session import Session
from goaltui.snapshots.changes import summarize
from goaltui.snapshots.store import BASELINE
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable

_NO_SNAPSHOTS = "There are no snapshots, so the test guard did not run and no change was examined."
_LOST_BASELINE = Finding(
    key="late-baseline",
    kind="unexamined",
    path="the earlier turns",
    summary="The goal's first snapshot was lost, so their changes to tests cannot be examined.",
    waivable=False,
)


async def gather_evidence(session: Session, channel: JobChannel) -> Work:
    goal, files, activity = channel.goal, session.files, session.state.recent_activity()
    turn, jobs_running = str(goal.total.turns), bool(session.shell.running_jobs())
    channel.busy("taking a snapshot")
    outside = await files.exclude_outside_commits(goal)
    baseline = await files.baseline(goal)
    tree, changed = await files.take_new_work(goal, turn) if baseline else (None, activity.edited)

    results = await run_checks(session, channel, goal)
    # A command that only fails may still write a log, and a check's output may vary by itself.
    new_results = session.progress.checks_ran(results) and activity.ran_something_new
    is_progress = (changed or new_results) and not activity.only_failed
    seen = Observation(
        results,
        notes=(*_other_facts(session), *_titled("Commits from outside the goal", outside)),
        unexamined=tuple(session.state.annotations(goal.id, "unexamined").values()),
        strict_tests=session.settings.strict_tests,
        progressed=session.progress.turn_made_progress(goal.total.turns, is_progress),
        ran_something_new=activity.ran_something_new,
        jobs_running=jobs_running,
    )
    references = tuple(session.state.annotations(goal.id, "reference").values())
    jobs = session.shell.running_jobs()
    work = Work(Evidence(goal, seen, activity, None, jobs=jobs, references=references))
    if not baseline or not tree:
        return work.with_observation(replace(seen, unexamined=(*seen.unexamined, _NO_SNAPSHOTS)))

    channel.busy("gathering evidence")
    session.prover.record(tree, (session.checks.latest[command] for command in goal.checks))
    checked = await files.measure_from(goal, CHECKED) if goal.checks or jobs_running else tree
    left_out = summarize(await files.left_out(goal, BASELINE, turn))
    too_large = await abandonable(session.snapshots.not_examined, goal.id, turn)
    seen = replace(
        seen,
        findings=(_LOST_BASELINE,) if await files.find(goal, LATE_BASELINE) else (),
        notes=(*_titled("Ignored, generated or large files changed too", left_out), *seen.notes),
        unexamined=(*seen.unexamined, *too_large),
    )
    installed = await session.shell.changed_dependencies()
    return await abandonable(
        add_changes,
        work.with_observation(seen),
        session.snapshots,
        baseline,
        tree,
        checked,
        installed,
    )


async def changed_while_judged(session: Session, goal: Goal) -> tuple[str, ...]:
    """Lists the ignored files that changed after the checks, such as a server's log."""
    if not goal.checks or not session.files.has_baseline:
        return ()
    changes = summarize(await session.files.left_out(goal, CHECKED, ACHIEVED))
    return _titled("These ignored files changed after the checks had run", changes)


async def run_checks(session: Session, channel: JobChannel, goal: Goal) -> tuple[CheckResult, ...]:
    results = []
    for command in goal.checks:
        channel.busy(f"checking: {one_line(command, 80)}")
        results.append(await session.checks.run(command))
    return tuple(results)


def _other_facts(session: Session) -> Iterator[str]:
    yield from session.checks.left_behind()
    if session.hosts.reached:
        yield f"Hosts reached: {', '.join(session.hosts.reached)}"
    if session.hosts.refused:
        yield f"Hosts refused: {', '.join(session.hosts.refused)}. /allow HOST allows one."


def _titled(title: str, lines: tuple[str, ...]) -> tuple[str, ...]:
    return ("\n".join((f"{title}:", *lines)),) if lines else ()
