"""The work under review: its evidence, its snapshots, and the guard's report on it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from goaltui.goal.decision import Observation
from goaltui.goal.proof import Proof
from goaltui.goal.state import FileChange, Finding, Goal
from goaltui.proof import guard
from goaltui.proof.guard.report import GuardReport
from goaltui.proof.prover import findings_of
from goaltui.review.evidence import Evidence
from goaltui.snapshots.changes import Tree
from goaltui.snapshots.store import Snapshots
from goaltui.util.secrets import redact

DIFF_CHARACTERS = 60_000  # for one file; the evidence is cut further when it is sent


@dataclass(frozen=True, slots=True)
class Work:
    evidence: Evidence
    trees: tuple[str, str] | None = None  # the baseline and the present; None without snapshots
    report: GuardReport = field(default_factory=GuardReport)

    @property
    def goal(self) -> Goal:
        return self.evidence.goal

    @property
    def seen(self) -> Observation:
        return self.evidence.seen

    def with_observation(self, seen: Observation) -> "Work":
        return replace(self, evidence=replace(self.evidence, seen=seen))

    def with_proof(self, proof: Proof) -> "Work":
        findings = _shown(findings_of(self.report, proof), self.report)
        return self.with_observation(replace(self.seen, proof=proof, findings=findings))


def add_changes(
    work: Work,
    snapshots: Snapshots,
    baseline: str,
    tree: str,
    checked: str,
    installed: Iterable[Path] = (),
    rewritten: Mapping[str, str] | None = None,
) -> Work:
    """Adds the diff and the guard's report.

    `checked` is the snapshot taken after the checks. `installed` are the dependencies that commands
    changed where no snapshot sees it.
    """
    goal = work.goal
    comparison = snapshots.compare(goal.id, baseline, tree)
    left_out = (*comparison.left_out, *(FileChange(str(path), "modified") for path in installed))
    report = guard.inspect(replace(comparison, left_out=left_out), goal.checks)
    blocking = [*work.seen.findings, *report.blocking]
    if checked != tree:
        later = snapshots.compare(goal.id, baseline, checked)
        blocking += guard.weakened_by_checks(report, later, goal.checks)
    if rewritten:
        changed = tuple({*comparison.changed, *rewritten})
        later = replace(comparison, after=_Overlay(comparison.after, rewritten), changed=changed)
        blocking += guard.weakened_by_checks(report, later, goal.checks)
    report = replace(report, blocking=tuple(blocking))
    seen = replace(
        work.seen,
        findings=_shown(report.findings, report),
        numbered=_shown(report.changes, report),
        files=snapshots.changes(baseline, tree),
    )
    diffs = snapshots.diffs(baseline, tree, DIFF_CHARACTERS)
    evidence = replace(
        work.evidence,
        seen=seen,
        diffs={path: redact(diff) for path, diff in diffs.items()},
        leads=report.leads,
        test_paths=frozenset(file.path for file in report.files if not file.mixed),
    )
    return Work(evidence, (baseline, tree), report)


def _shown(findings: tuple[Finding, ...], report: GuardReport) -> tuple[Finding, ...]:
    """Masks secrets, and marks the findings that no model may allow."""
    blocking = {finding.key for finding in report.blocking}
    return tuple(
        replace(f, excerpt=redact(f.excerpt), waivable=f.waivable and f.key not in blocking)
        for f in findings
    )


@dataclass(frozen=True, slots=True)
class _Overlay:
    tree: Tree
    texts: Mapping[str, str]

    def paths(self) -> Sequence[str]:
        return self.tree.paths()

    def read(self, path: str) -> str | None:
        return self.texts[path] if path in self.texts else self.tree.read(path)
