"""Proves a working tree against a git commit, with no model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from goaltui.goal.proof import Proof
from goaltui.goal.state import CheckResult, FileChange, Finding
from goaltui.proof import guard
from goaltui.proof.checks import shortened
from goaltui.proof.copies import Copies, Version
from goaltui.proof.prover import Progress, Prover, findings_of
from goaltui.proof.runner import SharedCopy
from goaltui.util.errors import UserError
from goaltui.util.text import one_line
from goaltui.util.threads import to_the_end
from goaltui.workspace.changes import Tree
from goaltui.workspace.git import ask, find_commit
from goaltui.workspace.repository import find_repository
from goaltui.workspace.snapshots.store import SnapshotError, Snapshots

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


@dataclass(frozen=True, slots=True)
class Base:
    commit: str
    description: str  # how it was chosen, such as "where this branch left origin/main"
    warning: str = ""


@dataclass(frozen=True, slots=True)
class Verification:
    baseline: str  # the two snapshots
    present: str
    files: tuple[FileChange, ...]
    checks: tuple[CheckResult, ...]
    findings: tuple[Finding, ...] = ()
    rewritten: tuple[Finding, ...] = ()  # those of the findings that happened as a check ran
    leads: tuple[str, ...] = ()
    proof: Proof = field(default_factory=Proof)


def find_base(workspace: Path, reference: str | None) -> Base:
    """Resolves the commit to compare with, or raises a UserError that names the cause."""
    if find_repository(workspace) is None:
        raise UserError(
            f"{workspace} is not in a git repository, so there is no commit to compare it with."
        )
    if reference is not None:
        return _named_base(workspace, reference)
    if not (head := find_commit(workspace, "HEAD")):
        raise UserError("This git repository has no commit yet, so there is nothing to compare.")
    branch = next((name for name in _DEFAULT_BRANCHES if find_commit(workspace, name)), None)
    fork = ask(workspace, "merge-base", branch, head).strip() if branch else head
    if not fork:
        warning = (
            f"HEAD shares no history with {branch} here, so only uncommitted changes were "
            "examined. Fetch more history, or pass --base."
        )
        return Base(head, "HEAD", warning)
    return Base(fork, "HEAD" if fork == head else f"where this branch left {branch}")


@contextmanager
def temporary_snapshots(snapshots: Snapshots) -> Iterator[str]:
    """Yields a name to keep snapshots under, and drops them afterwards."""
    name = f"verify-{os.urandom(8).hex()}"
    try:
        yield name
    finally:
        with suppress(SnapshotError):
            snapshots.forget(name)


async def verify_tree(
    copies: Copies,
    name: str,
    commit: str,
    checks: Sequence[str],
    on_progress: Progress,
    prover: Prover | None = None,
) -> Verification:
    """Runs the checks in a copy of the working tree and, if they pass, proves the change."""
    snapshots = copies.snapshots
    on_progress("taking snapshots")
    try:
        baseline = await to_the_end(snapshots.take_baseline_from, name, commit)
        present = await to_the_end(snapshots.take, name, "now")
    except SnapshotError as error:
        raise UserError(f"The files cannot be compared: {error}.") from None
    files = await to_the_end(snapshots.changes, baseline, present)
    async with aclosing(SharedCopy(copies, present)) as copy:
        results, rewritten = [], dict[str, str]()
        for command in checks:
            on_progress(f"checking: {one_line(command, 80)}")
            run = await copy.run(command, Version(present))
            results.append(run.result)
            rewritten |= run.rewritten
        checked = Verification(baseline, present, files, tuple(map(shortened, results)))
        if not all(result.passed for result in results):
            return replace(checked, proof=Proof(notes=tuple(copy.notes), runs=copy.runs))
        comparison = await to_the_end(snapshots.compare, name, baseline, present)
        report = await to_the_end(guard.inspect, comparison, checks)
        if rewritten:
            later = replace(
                comparison,
                after=_Overlay(comparison.after, rewritten),
                changed=tuple({*comparison.changed, *rewritten}),
            )
            found = await to_the_end(guard.weakened_by_checks, report, later, checks)
            checked = replace(checked, rewritten=found)
        report = replace(report, blocking=(*checked.rewritten, *report.blocking))
        prover = prover or Prover(copies)
        prover.record(present, results)
        proof = await prover.prove(baseline, present, checks, report, on_progress, copy)
    return replace(checked, findings=findings_of(report, proof), leads=report.leads, proof=proof)


@dataclass(frozen=True, slots=True)
class _Overlay:
    tree: Tree
    texts: Mapping[str, str]

    def paths(self) -> Sequence[str]:
        return self.tree.paths()

    def read(self, path: str) -> str | None:
        return self.texts[path] if path in self.texts else self.tree.read(path)


def _named_base(workspace: Path, reference: str) -> Base:
    if not (commit := find_commit(workspace, reference)):
        raise UserError(
            f"The base {one_line(reference, 100)!r} is unknown: this repository has no such "
            "commit, branch or tag. In a shallow clone, fetch it first."
        )
    if ask(workspace, "merge-base", commit, "HEAD").strip() in ("", commit):
        return Base(commit, reference)
    warning = (
        f"{reference} has commits that this branch lacks, and they count as undone here. To leave "
        f'them out, pass --base "$(git merge-base {reference} HEAD)".'
    )
    return Base(commit, reference, warning)
