"""Runs the original tests on the new code, and says what each change to the tests is."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from goaltui.goal.proof import Outcome, ProvedChange
from goaltui.goal.state import Finding
from goaltui.proof.comparison import Results, names_of
from goaltui.proof.guard import GuardReport, TestFile
from goaltui.proof.guard.report import finding
from goaltui.proof.results.report import TestId
from goaltui.proof.runs import Check, InconclusiveError, Run, Runs, Scope
from goaltui.proof.versions import Versions
from goaltui.util.text import count

ORIGINALS = "the original tests on the new code"
NAMES_SHOWN = 8
_SAYINGS: dict[Outcome, str] = {
    "behaviour": "These passed at the start, and their originals do not pass on the new code",
    "to_be_met": "These failed at the start, and their originals still do not pass",
}


class Compared(Struct, frozen=True):
    """How one check did at the start and now."""

    check: Check
    start: Run
    now: Run


class Originals:
    """Tries all the changes with one check. A change that it says nothing about did no harm."""

    def __init__(self, runs: Runs, versions: Versions, report: GuardReport, of: Compared) -> None:
        self.changes: list[ProvedChange] = []
        self.findings: list[Finding] = []  # about tests that were lost with no change to them
        self.version = versions.with_originals(report.files)
        self.run = of.now  # of `version`
        self._runs = runs
        self._versions = versions
        self._report = report
        self._check, self._start, self._now = of.check, of.start, of.now
        self._changed = {*report.source, *(file.path for file in report.files)}

    async def prove(self) -> None:
        try:
            if self._now.report:
                await self._by_test()
            elif self._start.tests:
                why = f"{self._check.label} gave each test's result at the start."
                self._lose("", [], "unproven", "The test runner no longer reaches its end.", why)
            else:
                await self._by_exit_code()
        except InconclusiveError as error:
            has_failures = not self._start.passed
            files = [file for file in self._report.files if file.alters or has_failures]
            self._blame(files, "unproven", str(error))

    async def _by_exit_code(self) -> None:
        if not (files := self._report.files):
            return
        await self._run_originals(None)
        if self.run.passed or not (self._report.old_test_code or any(f.alters for f in files)):
            return
        await self._require_fair_copy(None)
        self._blame_by_exit_code(_likeliest(files), self.run)

    async def _by_test(self) -> None:
        now = Results(self._now.tests)
        start = Results(self._start.tests).renamed_as_in(now, self._changed)
        scope = self._scope(start, now)
        if self._report.files and scope != set():
            await self._run_originals(scope)
        originals = self._merged(now, scope)
        start = Results(self._start.tests).renamed_as_in(originals, ())
        tests = [test for test, status in start.tests.items() if status != "skipped"]
        tests += [test for test in originals.having("failed") if test not in start.tests]
        passing = {test for test in tests if originals.of(test) == "passed"}
        if any(not test.name for test in passing):  # the code loads now, so skips are their own
            listed = {test.file for test in originals.tests if test.name}
            passing |= {test for test in tests if not test.name and test.file in listed}
        self._find_dropped([test for test in passing if test.name and now.of(test) != "passed"])
        doubted = [test for test in tests if test not in passing and now.of(test) != "failed"]
        is_loaded = {test: not originals.did_not_load(test) for test in doubted}
        lost = {
            test
            for test in doubted
            if self._is_lost(test, originals, now) and is_loaded[test] and self.run.report
        }
        self._find_lost([test for test in doubted if test in lost], start)
        # A file that does not load is counted by its tests.
        failing = [t for t in doubted if t not in lost and (t.name or t in start.tests)]
        if failing := await self._still_failing(failing, originals):
            await self._require_fair_copy(scope)
            self._blame_by_test(failing, start)
        elif scope is None and self._now.passed and not self.run.passed:
            await self._try_settings()
        self._find_masked(start, now)

    def _scope(self, start: Results, now: Results) -> set[TestId] | None:
        """Returns the tests that the changes to the tests may have made pass, or None for all."""
        files = self._report.files
        if any(file.is_shared for file in files):
            return None
        doubted = {t for t, status in start.tests.items() if now.of(t) != status != "skipped"}
        if not self._start.passed and not start.tests:  # any test may have been failing
            return None
        holding = {test for test in start.tests if self._versions.files_holding(test)}
        return doubted | holding

    def _merged(self, now: Results, scope: Scope) -> Results:
        """Returns how each original does. Outside the scope, it is the test as it is now."""
        if self.run is self._now:
            return now
        if scope is None:
            return Results(self.run.tests)
        files = {test.file for test in scope if not test.name}
        others = {
            test: status
            for test, status in now.tests.items()
            if test not in scope and test.file not in files
            if not self._versions.files_holding(test)
        }
        return Results(others | {t: s for t, s in self.run.tests.items() if t not in others})

    def _is_lost(self, test: TestId, originals: Results, now: Results) -> bool:
        """Returns whether the source alone keeps the test from running."""
        runs = "failed" in (originals.of(test), now.of(test)) or now.of(test) == "passed"
        return not runs and not self._versions.files_holding(test)

    async def _run_originals(self, scope: Scope) -> None:
        if self.version == self._versions.baseline and self._start.finished:
            self.run = self._start
        elif self.version != self._versions.present:
            self.run = await self._runs.finish(self._check, self.version, ORIGINALS, scope)
            altered = {file.path for file in self._report.files if file.alters}
            if paths := self.run.rewritten.keys() & altered:
                raise InconclusiveError(f"{self._check.label} rewrote {min(paths)} as it ran.")

    async def _still_failing(self, tests: list[TestId], originals: Results) -> list[TestId]:
        """Gives unchanged tests a second try, since they may be flaky or have been kept from it.

        One file of a package that does not compile keeps all of its tests from running. So the
        other files of tests stay as they are now, unless they are new.
        """
        again = [test for test in tests if not self._versions.files_holding(test)]
        if not again or self.run.report is None:
            return tests
        version = self.version
        if all(originals.of(test) is None and originals.did_not_load(test) for test in again):
            files = self._report.files
            kept = [file for file in files if file.role != "test" or file.status == "added"]
            version = self._versions.with_originals(kept)
        run = await self._runs.finish(self._check, version, ORIGINALS, again, again=True)
        results, tried = Results(run.tests), set(again)
        return [test for test in tests if test not in tried or results.of(test) != "passed"]

    async def _require_fair_copy(self, scope: Scope) -> None:
        """Makes sure that it is not the copy that makes the originals fail."""
        if self._now.in_copy or self.run is self._start:
            return
        run = await self._runs.finish(self._check, self._versions.present, "the new code", scope)
        fails = [test for test in Results(run.tests).having("failed") if test in self._now.tests]
        is_worse = any(self._now.tests[test] == "passed" for test in fails)
        if is_worse or not (run.passed or run.report):
            raise InconclusiveError(
                f"{self._check.label} fails in a clean copy even with the new tests. It may need "
                "something outside the project's files, such as a running server."
            )

    async def _try_settings(self) -> None:
        """Every original passes, but the check fails: for a threshold, or for lack of new tests."""
        if settings := [file for file in self._report.files if file.role == "configuration"]:
            version = self._versions.with_originals(settings)
            run = await self._runs.finish(self._check, version, "the original settings")
            if not run.passed and self._report.old_test_code:
                self._blame_by_exit_code(settings, run)

    def _blame_by_exit_code(self, files: Sequence[TestFile], run: Run) -> None:
        before = "passed at the start" if self._start.passed else "failed at the start too"
        why = f"With the originals, {self._check.label} fails on the new code. It {before}."
        self._blame(files, "behaviour" if self._start.passed else "to_be_met", why, run.output_of())

    def _blame_by_test(self, tests: Iterable[TestId], start: Results) -> None:
        files = self._report.files
        shared = _likeliest([file for file in files if file.is_shared] or files)
        groups: dict[tuple[str, Outcome], list[TestId]] = defaultdict(list)
        for test in tests:
            had_passed = start.tests.get(test) == "passed" or self._start.passed
            for file in self._versions.files_holding(test) or shared:
                groups[file.finding.key, "behaviour" if had_passed else "to_be_met"].append(test)
        for (key, outcome), group in groups.items():
            why = f"{_SAYINGS[outcome]}: {_listed(group)}."
            self.changes.append(ProvedChange(key, outcome, why, self.run.output_of(group[0])))

    def _find_dropped(self, tests: list[TestId]) -> None:
        """The project's own tests may be renamed or moved, but dropping one needs a reason."""
        now, start = self._now.tests, self._start.tests
        came = sum(status == "passed" and test not in start for test, status in now.items())
        tests = [test for test in tests if now.get(test) != "failed"]
        skipped = [test for test in tests if test in now]
        if self._check.found and (dropped := sorted(tests if len(tests) > came else skipped)):
            holders = {f.path: f for t in dropped for f in self._versions.files_holding(t)}
            why = f"These still pass as they were, but no longer run: {_listed(dropped)}."
            self._blame([*holders.values()] or _likeliest(self._report.files), "behaviour", why)

    def _find_lost(self, tests: Iterable[TestId], start: Results) -> None:
        by_file = defaultdict(list)
        for test in tests:
            by_file[test.file].append(test)
        still_run = {test.file for test in Results(self._now.tests).having("passed")}
        for path, lost in by_file.items():
            outcome: Outcome = "unproven"
            before = "passed"
            if any(start.tests.get(test) == "failed" for test in lost):
                outcome, before = "to_be_met", "failed"
            elif path in still_run and not any(test in self._now.tests for test in lost):
                outcome = "behaviour"  # as when the source supplies the rows of a table
            summary = f"{count(len(lost), 'test')} that {before} at the start no longer ran."
            why = f"The tests are unchanged, but {self._check.label} leaves out: {_listed(lost)}."
            self._lose(path, lost, outcome, summary, why)

    def _find_masked(self, start: Results, now: Results) -> None:
        failing = [test for test in now.having("failed") if start.tests.get(test) == "failed"]
        if failing and self._now.passed and not self._start.passed:
            why = f"{self._check.label} failed on these at the start: {_listed(failing)}."
            self._lose("", failing, "to_be_met", "Failing tests no longer fail the check.", why)

    def _lose(
        self, path: str, tests: Collection[TestId], outcome: Outcome, summary: str, why: str
    ) -> None:
        identity = [summary, *sorted(map(str, tests))]
        self.findings.append(finding("skipped", path or "the test suite", summary, identity))
        self.changes.append(ProvedChange(self.findings[-1].key, outcome, why))

    def _blame(
        self, files: Iterable[TestFile], outcome: Outcome, why: str, output: str = ""
    ) -> None:
        self.changes += (ProvedChange(file.finding.key, outcome, why, output) for file in files)


def _likeliest(files: Sequence[TestFile]) -> Sequence[TestFile]:
    """Returns the files that altered something, or else all of them."""
    return [file for file in files if file.alters] or files


def _listed(tests: Iterable[TestId]) -> str:
    return ", ".join(names_of(tests, NAMES_SHOWN))
