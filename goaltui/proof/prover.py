"""Proves a change by running its checks in a copy: old tests on new code, and the reverse."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from goaltui.checkout.checks import shortened
from goaltui.checkout.copies import Copies
from goaltui.goal.proof import Proof, ProvedChange, ProvedTest
from goaltui.goal.state import CheckResult, Finding
from goaltui.proof import vanished
from goaltui.proof.additions import find_side_effects
from goaltui.proof.guard import GuardReport
from goaltui.proof.new_tests import prove_new_tests
from goaltui.proof.originals import prove_changes
from goaltui.proof.runner import InconclusiveError, Run, Runner, SharedCopy, timeout_for, unreliable
from goaltui.proof.totals import Totals, read_totals
from goaltui.proof.versions import Target, Versions

MOST_NEW_TESTS = 500
_BLOCKING = "Running the tests cannot show that this is harmless."
_NEW_DEPENDENCIES = "The old code ran with the dependencies that are installed now."
_NO_CHECK = "There is no check to run."

Progress = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class _Recorded:
    result: CheckResult  # shortened
    totals: Totals  # from its whole output

    @classmethod
    def of(cls, result: CheckResult) -> "_Recorded":
        return cls(shortened(result), read_totals(result.output))


class Prover:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self._results: dict[tuple[str, str], list[_Recorded]] = {}  # by tree and command
        self._trials: dict[tuple[str, str], _Recorded] = {}
        self._proofs: dict[object, Proof] = {}

    def record(self, tree: str, results: Iterable[CheckResult]) -> None:
        """Remembers how the checks did on a snapshot, so that a proof need not run them again."""
        for result in results:
            self._results.setdefault((tree, result.command), []).append(_Recorded.of(result))

    def record_trial(self, tree: str, result: CheckResult) -> None:
        """Remembers a run from before the snapshot. It only suggests which tests were failing."""
        self._trials[tree, result.command] = _Recorded.of(result)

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

        It runs nothing if these files were proved before, or if no test was added or changed and
        nothing suggests that a failing test was left out.
        A caller that already has a copy of `present` can pass it, and it is removed afterwards.
        """
        key = baseline, present, tuple(checks), tuple(found.key for found in report.changes)
        if key not in self._proofs:
            versions = Versions(self._copies.snapshots, baseline, present, report.files)
            async with aclosing(copy or SharedCopy(self._copies, present)) as copy:
                runners = [self._runner(command, copy, versions, on_progress) for command in checks]
                self._proofs[key] = await self._prove(report, runners, versions, copy)
        flaky = [unreliable(command) for command in checks if self._is_flaky(present, command)]
        proof = self._proofs[key]
        notes = [*flaky, *proof.notes]
        start_is_known = all((baseline, command) in self._results for command in checks)
        if not start_is_known and any(each.outcome == "to_be_met" for each in proof.changes):
            notes.append(_NEW_DEPENDENCIES)
        return replace(proof, notes=tuple(dict.fromkeys(notes)))

    async def _prove(
        self, report: GuardReport, runners: Sequence[Runner], versions: Versions, copy: SharedCopy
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
        for runner in runners:
            if all(change.outcome in ("harmless", "behaviour") for change in changes):
                changes += await self._find_vanished(report, runner, versions, notes)
        new_tests = await prove_new_tests(tests, runners, versions)
        seconds = round(time.monotonic() - began, 3) if copy.runs else 0.0
        return Proof(tuple(changes), tuple(new_tests), (*notes, *copy.notes), copy.runs, seconds)

    async def _find_vanished(
        self, report: GuardReport, runner: Runner, versions: Versions, notes: list[str]
    ) -> list[ProvedChange]:
        key = versions.baseline.tree, runner.command
        start = self._results[key][0] if key in self._results else self._trials.get(key)
        present = self._results.get((versions.present.tree, runner.command))
        now = present[-1].totals if present else Totals()
        try:
            if start is None and (report.files or report.alters_build or now.failed):
                start = _Recorded.of((await runner.run(versions.baseline, "the old code")).result)
            if start is None or start.result.passed:
                return []
            totals = start.totals, now
            return await vanished.find_vanished(Run(start.result), totals, report, runner, versions)
        except InconclusiveError as error:
            notes.append(f"The tests that failed at the start were not tried again. {error}")
            return []

    def _is_flaky(self, tree: str, command: str) -> bool:
        return len({each.result.passed for each in self._results.get((tree, command), ())}) > 1

    def _runner(
        self, command: str, copy: SharedCopy, versions: Versions, on_progress: Progress
    ) -> Runner:
        if at_start := self._results.get((versions.baseline.tree, command)):
            # If a check failed even once at the start, it counts as failing at the start.
            worst = min(at_start, key=lambda each: each.result.passed)
            copy.remember(versions.baseline, Run(worst.result))
        now = self._results.get((versions.present.tree, command))
        seconds = now[-1].result.seconds if now else None
        timeout = timeout_for(seconds, self._copies.settings.check_timeout)
        return Runner(command, copy, timeout, on_progress)


def findings_of(report: GuardReport, proof: Proof) -> tuple[Finding, ...]:
    """Lists the changes to show: the guard's findings, and other edits if the originals failed."""
    counted = {each.key for each in proof.changes} | {found.key for found in report.findings}
    additions = (file.addition for file in report.files if file.addition)
    possible = (*report.changes, *additions, *vanished.findings_in(proof))
    return tuple(found for found in possible if found.key in counted)
