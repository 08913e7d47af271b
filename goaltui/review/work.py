"""The work under review: its evidence, its snapshots, and the guard's report on it."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from goaltui.goal.decision import Observation
from goaltui.goal.state import FileChange, Finding, Goal
from goaltui.proof import guard
from goaltui.proof.guard.report import GuardReport
from goaltui.proof.prover import Proved, Prover
from goaltui.review.bench import Bench
from goaltui.review.evidence import Evidence
from goaltui.snapshots.changes import Comparison, Tree
from goaltui.util.codec import to_json
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.text import count, one_line
from goaltui.workspace import globs
from goaltui.workspace.rules import rules_for

DIFF_CHARACTERS = 60_000  # for one file; the evidence is cut further when it is sent
EXCERPT_LINES = 16
_NO_CHANGE = "The goal changed no file, so the checks show only what was true before it."


@dataclass(frozen=True, slots=True)
class Work:
    evidence: Evidence
    trees: tuple[str, str] | None = None  # the baseline and the present; None without snapshots
    report: GuardReport = field(default_factory=GuardReport)
    checked: str | None = None  # a snapshot from after the checks, if they ran in the workspace
    installed: Sequence[Path] = ()  # the dependencies that changed where no snapshot sees it

    @property
    def goal(self) -> Goal:
        return self.evidence.goal

    @property
    def seen(self) -> Observation:
        return self.evidence.seen

    @property
    def subject(self) -> str:
        """Identifies the files and the criteria."""
        tree = self.trees[1] if self.trees else ""
        return hashlib.sha256(to_json([tree, self.goal.criteria])).hexdigest()

    @property
    def leaves_objections_alone(self) -> bool:
        """Whether the agent was given the examiner's objections, and changed nothing."""
        last = self.goal.examination
        if last is None or not last.objections:
            return False
        return last.subject == self.subject and not self.seen.progressed

    def with_observation(self, seen: Observation) -> "Work":
        return replace(self, evidence=replace(self.evidence, seen=seen))

    def with_proof(self, proved: Proved) -> "Work":
        """The judge's numbers stay as they were, and what the proof has found comes after them."""
        known = {finding.key: finding for finding in self.seen.numbered}
        shown = {finding.key: finding for finding in (f.finding for f in self.report.files)} | known
        findings = tuple(shown.get(finding.key, finding) for finding in proved.findings)
        numbered = (*self.seen.numbered, *(f for f in findings if f.key not in known))
        seen = replace(self.seen, proof=proved.proof, findings=findings, numbered=numbered)
        return self.with_observation(seen)


def add_changes(work: Work, bench: Bench, prover: Prover) -> Work:
    """Adds the diff and the guard's report. It blocks."""
    assert work.trees
    goal, snapshots, (base, tree) = work.goal, bench.copies.snapshots, work.trees
    checks = [result.command for result in work.seen.checks]
    comparison = snapshots.compare(goal.id, base, tree)
    installed = (FileChange(str(path), "modified") for path in work.installed)
    comparison = replace(comparison, left_out=(*comparison.left_out, *installed))
    report = guard.inspect(comparison, checks, prover.run_files)
    blocking = [*work.seen.findings, *report.blocking]
    checked = work.checked or tree
    later = [snapshots.compare(goal.id, base, checked)] if checked != tree else []
    for each in (*later, *_as_rewritten(comparison, prover.rewritten)):
        blocking += guard.weakened_by_checks(report, each, checks)
    denial = rules_for(bench.copies.workspace).denies_path
    diffs = snapshots.diffs(base, tree, DIFF_CHARACTERS)
    wide = snapshots.diffs(base, tree, DIFF_CHARACTERS, whole_functions=True) if bench.panel else {}
    diffs, wide = ({p: denial(p) or redact(d) for p, d in each.items()} for each in (diffs, wide))

    def shown(finding: Finding) -> Finding:
        return replace(finding, excerpt=denial(finding.path) or redact(finding.excerpt))

    files = [replace(f, finding=_with_diff(f, diffs.get(f.path, ""))) for f in report.files]
    report = replace(
        report,
        blocking=tuple(replace(shown(finding), waivable=False) for finding in blocking),
        files=tuple(replace(file, finding=shown(file.finding)) for file in files),
    )
    patterns = (*goal.tests_may_change, *bench.copies.settings.tests_may_change)
    is_idle = checks and not work.seen.files and not comparison.left_out
    seen = replace(
        work.seen,
        findings=report.findings,
        numbered=report.findings,
        may_change=frozenset(file.path for file in files if globs.matches_any(patterns, file.path)),
        unexamined=(*work.seen.unexamined, *([_NO_CHANGE] if is_idle else [])),
    )
    test_paths = frozenset(file.path for file in files if not file.mixed)
    evidence = replace(
        work.evidence,
        seen=seen,
        diffs=diffs,
        wide_diffs=wide,
        leads=report.leads,
        test_paths=test_paths,
    )
    return replace(work, evidence=evidence, report=report)


def _with_diff(file: guard.TestFile, diff: str) -> Finding:
    """Shows the real diff, and first the hunks that take something away."""
    hunks = re.split(r"(?m)^(?=@@ )", diff)[1:]
    if file.mixed or not hunks:  # the diff would show the source too
        return file.finding
    hunks.sort(key=lambda hunk: "\n-" not in hunk)
    lines = [line for hunk in hunks for line in hunk.split("\n") if line.startswith(("-", "+"))]
    shown = [f"{line[0]} {one_line(line[1:], 160)}" for line in lines if line[1:].strip()]
    if len(shown) > EXCERPT_LINES:
        shown[EXCERPT_LINES:] = [f"  and {count(len(shown) - EXCERPT_LINES, 'more line')}"]
    header, *body = hunks[0].split("\n")
    first = int(header.partition("+")[2].split()[0].partition(",")[0])
    context = next((n for n, line in enumerate(body) if not line.startswith(" ")), 0)
    return replace(file.finding, excerpt="\n".join(shown), line=first + context or None)


def _as_rewritten(comparison: Comparison, texts: Mapping[str, str]) -> list[Comparison]:
    changed = tuple({*comparison.changed, *texts})
    after = _Overlay(comparison.after, texts)
    return [replace(comparison, after=after, changed=changed)] if texts else []


class _Overlay(Struct, frozen=True):
    tree: Tree
    texts: Mapping[str, str]

    def paths(self) -> Sequence[str]:
        return self.tree.paths()

    def read(self, path: str) -> str | None:
        return self.texts[path] if path in self.texts else self.tree.read(path)

    def identity(self, path: str) -> str:
        return self.tree.identity(path)
