"""Gathers the evidence: snapshots, checks and the test guard."""

from dataclasses import replace

from goaltui.goal.decision import Observation
from goaltui.goal.state import FileChange, Goal
from goaltui.judge import guard
from goaltui.judge.activity import Activity
from goaltui.judge.evidence import Evidence
from goaltui.messages import Noticed
from goaltui.secrets import redact
from goaltui.session.parts import Parts
from goaltui.text import one_line
from goaltui.threads import abandonable
from goaltui.work.line import Line
from goaltui.work.reports import Busy
from goaltui.workspace.snapshots.store import BASELINE, SnapshotError

PRESENT = "now"
DIFF_CHARACTERS = 60_000  # for one file; the evidence cuts further
_WITHOUT_SNAPSHOTS = "The goal goes on without the test guard, the judge's diff, /diff and /rewind."


class Inspector:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._snapshots = parts.snapshots
        self._warned = False
        self._baseline: str | None = None
        self._before_turn: str | None = None

    async def begin(self, goal: Goal, line: Line) -> None:
        """Takes the goal's first snapshot, and any that an interrupted turn went without."""
        line.tell(Busy("taking a snapshot"))
        self._baseline = self._before_turn = None
        try:
            kept = await abandonable(self._snapshots.find, goal.id, BASELINE)
            self._baseline = kept or await self._take(goal, BASELINE)
            last_turn = str(goal.total.turns)
            if not await abandonable(self._snapshots.find, goal.id, last_turn):
                await self._take(goal, last_turn)
        except SnapshotError as error:
            if self._baseline:
                raise
            if not self._warned:
                line.tell(Noticed(f"No snapshots: {error}. {_WITHOUT_SNAPSHOTS}", "warning"))
            self._warned = True
            return
        if not kept and goal.total.turns:
            lost = "The goal's first snapshot is gone, so changes and tests are judged from here."
            line.tell(Noticed(lost, "warning"))
        if not kept and not goal.checks:
            self._before_turn = self._baseline

    async def settle(self, goal: Goal) -> None:
        """Notes the files as the next turn finds them: what a check wrote is no progress."""
        if self._baseline and self._before_turn is None:
            self._before_turn = await self._take(goal, PRESENT)

    async def inspect(self, goal: Goal, activity: Activity, line: Line) -> Evidence:
        line.tell(Busy("taking a snapshot"))
        jobs = self._parts.shell.running_jobs()
        baseline = await self._baseline_of(goal)
        tree = await self._take(goal, str(goal.total.turns)) if baseline else None
        changed = tree != self._before_turn if tree else activity.edited
        results = []
        for command in goal.checks:
            line.tell(Busy(f"checking: {one_line(command, 80)}"))
            results.append(await self._parts.checks.run(command))
        files: tuple[FileChange, ...] = ()
        diffs, report = None, guard.GuardReport((), ())
        if baseline and tree:
            line.tell(Busy("gathering evidence"))
            self._before_turn = await self._take(goal, PRESENT) if goal.checks or jobs else tree
            files, diffs, report = await abandonable(self._compare, goal, baseline, tree)
        progressed = changed or activity.ran_something_new
        seen = Observation(tuple(results), report.findings, files, progressed, bool(jobs))
        still_running = self._parts.shell.running_jobs()
        return Evidence(goal, seen, activity, diffs, report.leads, still_running)

    async def _baseline_of(self, goal: Goal) -> str | None:
        """Once there is a baseline, an error pauses the goal: the guard may not be skipped."""
        try:
            return await abandonable(self._snapshots.find, goal.id, BASELINE)
        except SnapshotError:
            if self._baseline:
                raise
            return None

    def _compare(
        self, goal: Goal, baseline: str, tree: str
    ) -> tuple[tuple[FileChange, ...], dict[str, str], guard.GuardReport]:
        snapshots = self._snapshots
        diffs = snapshots.diffs(baseline, tree, DIFF_CHARACTERS)
        report = guard.inspect(snapshots.compare(goal.id, baseline, tree), goal.checks)
        findings = tuple(replace(f, excerpt=redact(f.excerpt)) for f in report.findings)
        return (
            snapshots.changes(baseline, tree),
            {path: redact(diff) for path, diff in diffs.items()},
            replace(report, findings=findings),
        )

    async def _take(self, goal: Goal, label: str) -> str:
        return await abandonable(self._snapshots.take, goal.id, label)
