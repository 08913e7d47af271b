"""Proves a change by running its checks in a copy: old tests on new code, and the reverse."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace

from goaltui.goal.proof import Proof, ProvedChange, ProvedTest
from goaltui.goal.state import CheckResult, Finding
from goaltui.proof import skips
from goaltui.proof.additions import find_side_effects
from goaltui.proof.copies import Copies
from goaltui.proof.guard import GuardReport
from goaltui.proof.new_tests import prove_new_tests
from goaltui.proof.originals import prove_changes
from goaltui.proof.runner import Run, Runner, SharedCopy, label_of, timeout_for, unreliable
from goaltui.proof.versions import Target, Versions

MOST_NEW_TESTS = 500
TOTALS_CHARACTERS = 900  # a runner prints its totals at the end
_BLOCKING = "Running the tests cannot show that this is harmless."
_NEW_DEPENDENCIES = "The old code ran with the dependencies that are installed now."
_NO_CHECK = "There is no check to run."

Progress = Callable[[str], None]


class Prover:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self._results: dict[tuple[str, str], list[CheckResult]] = {}  # by tree and command
        self._proofs: dict[object, Proof] = {}

    def record(self, tree: str, results: Iterable[CheckResult]) -> None:
        """Remembers how the checks did on a snapshot, so that a proof need not run them again."""
        for result in results:
            ending = replace(result, output=result.output[-TOTALS_CHARACTERS:])
            self._results.setdefault((tree, result.command), []).append(ending)

    async def prove(
        self,
        baseline: str,
        present: str,
        checks: Sequence[str],
        report: GuardReport,
        on_progress: Progress = lambda text: None,
        copy: SharedCopy | None = None,
    ) -> Proof:
        """Returns the proof for a snapshot on which the checks pass.

        It runs nothing if no test was added or changed, or if these files were proved before.
        A caller that already has a copy of `present` can pass it, and it is removed afterwards.
        """
        key = baseline, present, tuple(checks), tuple(found.key for found in report.changes)
        if key not in self._proofs:
            versions = Versions(self._copies.snapshots, baseline, present, report.files)
            async with aclosing(copy or SharedCopy(self._copies, present)) as copy:
                runners = [self._runner(command, copy, versions, on_progress) for command in checks]
                self._proofs[key] = await _prove(report, runners, versions, copy)
        flaky = [unreliable(command) for command in checks if self._is_flaky(present, command)]
        proof = self._proofs[key]
        notes = [*flaky, *proof.notes]
        start_is_known = all((baseline, command) in self._results for command in checks)
        if not start_is_known and any(each.outcome == "to_be_met" for each in proof.changes):
            notes.append(_NEW_DEPENDENCIES)
        skipped = () if report.findings else self._new_skips(baseline, present, checks)
        return replace(proof, changes=(*proof.changes, *skipped), notes=tuple(dict.fromkeys(notes)))

    def _new_skips(self, baseline: str, present: str, checks: Sequence[str]) -> list[ProvedChange]:
        for command in checks:
            start, now = (self._results.get((tree, command)) for tree in (baseline, present))
            if start and now and skips.failures_became_skips(start[0], now[-1]):
                why = f"{label_of(command)} skips more tests than at the start, and passes no more."
                return [ProvedChange(skips.FINDING.key, "to_be_met", why, now[-1].output)]
        return []

    def _is_flaky(self, tree: str, command: str) -> bool:
        return len({result.passed for result in self._results.get((tree, command), ())}) > 1

    def _runner(
        self, command: str, copy: SharedCopy, versions: Versions, on_progress: Progress
    ) -> Runner:
        if at_start := self._results.get((versions.baseline.tree, command)):
            # If a check failed even once at the start, it counts as failing at the start.
            worst = min(at_start, key=lambda result: result.passed)
            copy.remember(versions.baseline, Run(worst))
        now = self._results.get((versions.present.tree, command))
        timeout = timeout_for(now[-1].seconds if now else None, self._copies.settings.check_timeout)
        return Runner(command, copy, timeout, on_progress)


def findings_of(report: GuardReport, proof: Proof) -> tuple[Finding, ...]:
    """Lists the changes to show: the guard's findings, and other edits if the originals failed."""
    counted = {each.key for each in proof.changes} | {found.key for found in report.findings}
    additions = (file.addition for file in report.files if file.addition)
    possible = (*report.changes, *additions, skips.FINDING)
    return tuple(found for found in possible if found.key in counted)


async def _prove(
    report: GuardReport, runners: Sequence[Runner], versions: Versions, copy: SharedCopy
) -> Proof:
    tests = list(dict.fromkeys(Target(test.path, test.name) for test in report.new_tests))
    notes = []
    if len(tests) > MOST_NEW_TESTS:
        notes.append(f"Only {MOST_NEW_TESTS} of the {len(tests):,} new tests were examined.")
        tests = tests[:MOST_NEW_TESTS]
    if not runners:
        return Proof(
            tuple(ProvedChange(found.key, "unproven", _NO_CHECK) for found in report.findings),
            tuple(ProvedTest(test.path, test.name, "unknown", _NO_CHECK) for test in tests),
            tuple(notes),
        )
    began = time.monotonic()
    changes = [ProvedChange(found.key, "unproven", _BLOCKING) for found in report.blocking]
    changes += await prove_changes(report, runners, versions, notes)
    if all(change.outcome == "harmless" for change in changes):
        changes += await find_side_effects(report, runners, versions)
    new_tests = await prove_new_tests(tests, runners, versions)
    seconds = round(time.monotonic() - began, 3) if copy.runs else 0.0
    return Proof(tuple(changes), tuple(new_tests), (*notes, *copy.notes), copy.runs, seconds)
