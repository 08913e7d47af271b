"""Gathers the evidence for the judge: the checks' results, the diff and the guard's findings."""

from dataclasses import replace

from goaltui.goal.decision import Observation
from goaltui.goal.state import Finding
from goaltui.judge.evidence import Evidence
from goaltui.proof import guard
from goaltui.session.file_history import LATE_BASELINE
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.session import Session
from goaltui.util.secrets import redact
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable
from goaltui.workspace.snapshots.store import Snapshots

DIFF_CHARACTERS = 60_000  # for one file; the evidence is cut further when it is sent
_UNEXAMINED = Finding(
    key="late-baseline",
    kind="unexamined",
    path="the earlier turns",
    summary="The goal's first snapshot was lost, so their changes to tests cannot be examined.",
    waivable=False,
)


async def gather_evidence(session: Session, channel: JobChannel) -> Evidence:
    goal, activity = channel.goal, session.state.recent_activity()
    channel.busy("taking a snapshot")
    jobs_running = bool(session.shell.running_jobs())
    baseline = await session.files.baseline(goal)
    tree, changed = await session.files.end_turn(goal, activity.edited)
    results = []
    for command in goal.checks:
        channel.busy(f"checking: {one_line(command, 80)}")
        results.append(await session.checks.run(command))
    # A command that only fails may still write a log, and a check's output may vary by itself.
    new_results = session.progress.checks_ran(results) and activity.ran_something_new
    news = (changed or new_results) and not activity.only_failed
    seen = Observation(
        tuple(results),
        progressed=session.progress.turn_brought_news(goal.total.turns, news),
        ran_something_new=activity.ran_something_new,
        jobs_running=jobs_running,
    )
    evidence = Evidence(goal, seen, activity, None, jobs=session.shell.running_jobs())
    if not baseline or not tree:
        return evidence
    channel.busy("gathering evidence")
    after = await session.files.look_again(goal) if goal.checks or jobs_running else tree
    return await abandonable(_with_changes, session.snapshots, evidence, baseline, tree, after)


def _with_changes(
    snapshots: Snapshots, evidence: Evidence, baseline: str, tree: str, after: str
) -> Evidence:
    """The guard also reads the files as the checks left them, since a check can edit a test."""
    goal = evidence.goal
    reports = [
        guard.inspect(snapshots.compare(goal.id, baseline, moment), goal.checks)
        for moment in dict.fromkeys((tree, after))
    ]
    found = {finding.key: finding for report in reports for finding in report.findings}
    findings = [replace(finding, excerpt=redact(finding.excerpt)) for finding in found.values()]
    if snapshots.find(goal.id, LATE_BASELINE):
        findings.append(_UNEXAMINED)
    files = snapshots.changes(baseline, tree)
    diffs = snapshots.diffs(baseline, tree, DIFF_CHARACTERS)
    return replace(
        evidence,
        seen=replace(evidence.seen, findings=tuple(findings), files=files),
        diffs={path: redact(diff) for path, diff in diffs.items()},
        leads=reports[0].leads,
    )
