"""Runs a change's checks, and proves it: the old tests on the new code, and the reverse."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec import Struct

from goaltui.checkout.copies import Version
from goaltui.goal.proof import Outcome, Proof, ProvedChange, ProvedTest
from goaltui.goal.state import CheckResult, Finding
from goaltui.proof import reach
from goaltui.proof.checking import as_first_run, settle
from goaltui.proof.guard import GuardReport
from goaltui.proof.new_tests import prove_new_tests, start_new_tests
from goaltui.proof.originals import Compared, Originals
from goaltui.proof.runs import Check, Run, Runs
from goaltui.proof.starts import Starts
from goaltui.proof.versions import Versions
from goaltui.util.records import replace

MOST_NEW_TESTS = 500  # that a proof lists
FILES_NAMED = 8

_BLOCKING = "Running the tests cannot show that this is harmless."
_NO_CHECK = "No check can run here."
_HARMLESS = "The original tests pass on the new code."
_WORST_FIRST: tuple[Outcome, ...] = ("to_be_met", "unproven", "behaviour", "harmless")


class Proved(Struct, frozen=True):
    proof: Proof
    findings: tuple[Finding, ...]  # one for each of the proof's changes


class Prover:
    """Proves the change between two snapshots. Call `check` for each check, and then `prove`."""

    def __init__(
        self, runs: Runs, starts: Starts, base: str, tree: str, changed: Collection[str]
    ) -> None:
        self.rewritten: dict[str, str] = {}  # the test files that the checks wrote in the copy
        self._runs = runs
        self._starts = starts
        self._base = base
        self._tree = tree
        self._changed = changed
        self._compared: list[Compared] = []
        self._fixes_something = False

    @property
    def run_files(self) -> set[str]:
        """The files that hold tests, as the runners say."""
        runs = (run for each in self._compared for run in (each.start, each.now))
        return {test.file for run in runs for test in run.tests}

    async def start(self, check: Check) -> Run:
        run = partial(self._runs.run, check, Version(self._base), "the old code")
        start = await self._starts.get(
            self._base, check.command, run, _is_telling if check.found else bool
        )
        self._runs.note_time(start)
        return start

    async def check(
        self, check: Check, now: Run | None = None, compare: bool = True
    ) -> CheckResult:
        """Runs the check in a copy, unless it has been run `now` in the workspace."""
        runs, present = self._runs, Version(self._tree)
        is_beside = compare and not (now or check.found) and runs.start_ahead(check, present)
        start = await self.start(check) if check.found or is_beside else None
        now = now or await runs.run(check, present, "the check")
        if is_beside and now.finished and not now.passed and self._base != self._tree:
            now = await runs.run(check, present, "the check alone", again=True)  # it had less CPU
        self._runs.note_time(now)
        self.rewritten |= now.rewritten
        if not check.found and not (now.passed and compare):
            return as_first_run(now, found=False)
        start = start or await self.start(check)
        result, now = await settle(self._runs, check, self._tree, start, now, self._changed)
        if result.is_examined or any(test.name for test in start.tests):
            self._compared.append(Compared(check, start, now))
        fixed = result.tests.fixed if result.tests else now.passed and not start.passed
        self._fixes_something |= bool(fixed)
        if check.found and result.passed and not compare:  # the next change may start from here
            await self._starts.keep(self._tree, now)
        return result

    async def prove(self, report: GuardReport) -> Proved:
        """Call it only if every check holds."""
        runs, versions = self._runs, Versions(self._base, self._tree, report)
        tried = [(each, Originals(runs, versions, report, each)) for each in self._compared]
        for each, originals in tried:
            start_new_tests(runs, versions, report, each)
            await originals.prove()
        changes = [ProvedChange(found.key, "unproven", _BLOCKING) for found in report.blocking]
        changes += (change for _, originals in tried for change in originals.changes)
        changes += await self._unblamed(report, tried, {change.key for change in changes})
        worst_last = sorted(changes, key=lambda each: -_WORST_FIRST.index(each.outcome))
        by_key = {change.key: change for change in worst_last}
        lost = (found for _, originals in tried for found in originals.findings)
        possible = (*report.blocking, *(file.finding for file in report.files), *lost)
        findings = {found.key: found for found in possible if found.key in by_key}
        new_tests = await prove_new_tests(runs, versions, report, tried)
        never_loaded = await self._never_loaded(report, new_tests, changes)
        notes = [*never_loaded, *runs.notes]
        if len(new_tests) > MOST_NEW_TESTS:
            notes.append(f"Only {MOST_NEW_TESTS} of the {len(new_tests):,} new tests are listed.")
        proof = Proof(
            tuple(by_key[key] for key in findings),
            tuple(new_tests[:MOST_NEW_TESTS]),
            tuple(dict.fromkeys(notes)),
            runs.count,
            round(runs.seconds, 3),
            bool(never_loaded),
        )
        return Proved(proof, tuple(findings.values()))

    async def _unblamed(
        self, report: GuardReport, tried: Sequence[tuple[Compared, Originals]], blamed: set[str]
    ) -> list[ProvedChange]:
        """A change that made no original fail is harmless, if a check ran those originals."""
        files = tuple(f for f in report.files if f.alters and f.finding.key not in blamed)
        if not tried:
            return [ProvedChange(file.finding.key, "unproven", _NO_CHECK) for file in files]
        missed = await reach.untested(self._runs, replace(report, files=files), tried)
        return [
            ProvedChange(file.finding.key, "unproven", why)
            if (why := missed.get(file.path))
            else ProvedChange(file.finding.key, "harmless", _HARMLESS)
            for file in files
        ]

    async def _never_loaded(
        self, report: GuardReport, new_tests: Sequence[ProvedTest], changes: Sequence[ProvedChange]
    ) -> list[str]:
        """Breaks the changed code, unless some result has already shown that it matters."""
        is_shown = any(test.result == "fails_before" for test in new_tests) or any(
            change.outcome in ("behaviour", "to_be_met") for change in changes
        )
        if is_shown or self._fixes_something or not report.code or not self._compared:
            return []
        for each in self._compared:
            version = Version(self._tree)
            if await reach.notices(self._runs, each.check, version, each.now, report.code):
                return []
        more = f" and {len(report.code) - FILES_NAMED:,} more" * (len(report.code) > FILES_NAMED)
        named = ", ".join(report.code[:FILES_NAMED]) + more
        return [f"The checks never load the changed code, so they say nothing about {named}."]


def _is_telling(run: Run) -> bool:
    """A found check that passes no test may only lack its packages, so it is tried again."""
    return run.passed or "passed" in run.tests.values()
