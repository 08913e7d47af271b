"""Gathers the evidence: snapshots, checks and the test guard."""

from dataclasses import replace

from goaltui.goal.decision import Observation
from goaltui.goal.state import Finding, Goal
from goaltui.judge.activity import Activity
from goaltui.judge.evidence import Evidence
from goaltui.proof import guard
from goaltui.protocol import Noticed
from goaltui.session.parts import Parts
from goaltui.util.secrets import redact
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable
from goaltui.workers.line import Line
from goaltui.workers.reports import Busy
from goaltui.workspace.snapshots.store import BASELINE, SnapshotError

PRESENT = "now"
LATE_BASELINE = "late"  # its existence says that the baseline was taken after the work began
DIFF_CHARACTERS = 60_000  # for one file; the evidence cuts further
_WITHOUT_SNAPSHOTS = "The goal goes on without the test guard, the judge's diff, /diff and /rewind."
_UNEXAMINED = Finding(
    key="late-baseline",
    kind="unexamined",
    path="the earlier turns",
    summary="The goal's first snapshot was lost, so their changes to tests cannot be examined.",
    waivable=False,
)


class Inspector:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._snapshots = parts.snapshots
        self._warned = False
        self._has_baseline = False
        self._last_seen: str | None = None  # the files as the next turn finds them
        self._last_change: tuple[str, int] | None = None  # the goal and the turn

    async def begin(self, goal: Goal, line: Line) -> None:
        """Takes the goal's first snapshot, and any that an interrupted turn went without."""
        line.tell(Busy("taking a snapshot"))
        self._last_seen = None
        self._has_baseline = bool(await self._find(goal, BASELINE))
        if not self._has_baseline:
            await self._take_baseline(goal, line)
        if self._has_baseline and not await self._find(goal, str(goal.total.turns)):
            await self._take(goal, str(goal.total.turns))

    async def settle(self, goal: Goal) -> None:
        """Call it after the checks' first run: what a check wrote is no progress."""
        if self._has_baseline and self._last_seen is None:
            self._last_seen = await self._take(goal, PRESENT)

    async def inspect(self, goal: Goal, activity: Activity, line: Line) -> Evidence:
        line.tell(Busy("taking a snapshot"))
        jobs_running = bool(self._parts.shell.running_jobs())
        baseline = await self._find(goal, BASELINE)
        if self._has_baseline and not baseline:  # going on would skip the guard
            raise SnapshotError(
                "The goal's snapshots were deleted, so its tests cannot be checked."
            )
        tree = await self._take(goal, str(goal.total.turns)) if baseline else None
        if tree != self._last_seen if tree else activity.edited:
            self._last_change = goal.id, goal.total.turns  # a turn can be inspected twice
        progressed = self._last_change == (goal.id, goal.total.turns) or activity.ran_something_new
        results = []
        for command in goal.checks:
            line.tell(Busy(f"checking: {one_line(command, 80)}"))
            results.append(await self._parts.checks.run(command))
        seen = Observation(tuple(results), progressed=progressed, jobs_running=jobs_running)
        evidence = Evidence(goal, seen, activity, None, jobs=self._parts.shell.running_jobs())
        if not baseline or not tree:
            return evidence
        line.tell(Busy("gathering evidence"))
        may_have_moved = goal.checks or jobs_running
        self._last_seen = after = await self._take(goal, PRESENT) if may_have_moved else tree
        return await abandonable(self._with_changes, evidence, baseline, tree, after)

    async def confirm(self, goal: Goal, seen: Observation, line: Line) -> Observation:
        """Runs the checks and the guard again if the files moved while the judge was thinking."""
        if self._last_seen and await self._take(goal, PRESENT) != self._last_seen:
            again = (await self.inspect(goal, Activity(), line)).seen
            seen = replace(again, progressed=seen.progressed)
        return replace(seen, jobs_running=False)

    async def _take_baseline(self, goal: Goal, line: Line) -> None:
        try:
            if goal.total.turns:
                await self._take(goal, LATE_BASELINE)
            baseline = await self._take(goal, BASELINE)
        except SnapshotError as error:
            if not self._warned:
                line.tell(Noticed(f"No snapshots: {error}. {_WITHOUT_SNAPSHOTS}", "warning"))
            self._warned = True
            return
        self._has_baseline = True
        self._last_seen = None if goal.checks else baseline

    def _with_changes(self, evidence: Evidence, baseline: str, tree: str, after: str) -> Evidence:
        """The guard also reads the files as the checks left them, since a check can edit a test."""
        snapshots, goal = self._snapshots, evidence.goal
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

    async def _find(self, goal: Goal, label: str) -> str | None:
        try:
            return await abandonable(self._snapshots.find, goal.id, label)
        except SnapshotError:
            return None

    async def _take(self, goal: Goal, label: str) -> str:
        return await abandonable(self._snapshots.take, goal.id, label)
