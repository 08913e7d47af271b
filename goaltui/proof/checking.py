"""Decides whether a check holds, from how it did at the start and how it does now."""

from collections.abc import Collection

from goaltui.checkout.checks import shortened
from goaltui.checkout.copies import Version
from goaltui.goal.state import CheckResult
from goaltui.proof.comparison import Results, broken_tests, tally
from goaltui.proof.results.report import Report, TestId
from goaltui.proof.runs import Check, Run, Runs
from goaltui.util.records import replace

RETRIES = 2  # of the failed tests alone
_AGAIN = "the failed tests again"


def as_first_run(run: Run, found: bool) -> CheckResult:
    """Describes a run that there is nothing to compare with."""
    tests = tally(None, run, (), ()) if run.report else None
    return replace(shortened(run.result), found=found, tests=tests)


async def settle(
    runs: Runs, check: Check, tree: str, start: Run, now: Run, changed: Collection[str]
) -> tuple[CheckResult, Run]:
    """Returns the check's result, and its run with the flaky tests counted as passed."""
    broken = broken_tests(start, now, changed, check.found)
    flaky: list[TestId] = []
    is_silent = now.finished and bool(start.tests) and not now.tests
    # The proof rules on tests that were all deleted, as it does when only some are.
    is_emptied = is_silent and bool(now.report) and all(t.file in changed for t in start.tests)
    if check.found and broken and all(start.tests.get(test) == "passed" for test in broken):
        flaky = await _flaky(runs, check, Version(tree), broken)
    elif check.found and not (broken or is_emptied or _is_no_worse(start, now)) and now.finished:
        again = await runs.run(check, Version(tree), "the tests again", again=True)
        if _is_no_worse(start, again) and not broken_tests(start, again, changed, True):
            now, flaky = again, [TestId("", "")]
    broken = sorted(set(broken).difference(flaky))
    result = replace(
        shortened(now.result),
        found=check.found,
        tests=tally(start, now, broken, flaky) if now.report else None,
        passed_before=start.passed,
        tolerated=check.found and (bool(flaky) or is_emptied or _is_no_worse(start, now)),
        fell_silent=check.found and is_silent and not is_emptied,
    )
    if now.report and flaky:
        steadied = dict(now.tests)
        steadied |= {test: "passed" for test in flaky if test in now.tests}
        now = replace(now, report=Report(steadied, now.report.outputs))
    return result, now


def _is_no_worse(start: Run, now: Run) -> bool:
    """Compares the exit codes, and whether there are results. The tests are compared apart."""
    if not now.finished or (start.tests and not now.tests):
        return False
    return now.passed or not start.passed


async def _flaky(runs: Runs, check: Check, version: Version, tests: list[TestId]) -> list[TestId]:
    """Returns the tests that pass when they are run again.

    Before none is blamed, they must pass among all the others, where alone a fault may show.
    """
    failing = tests
    for _ in range(RETRIES):
        run = await runs.run(check, version, _AGAIN, failing, again=True)
        if not (failing := _not_passed(failing, run)):
            break
    if failing:
        return sorted(set(tests).difference(failing))
    for _ in range(RETRIES):
        run = await runs.run(check, version, "the tests again", again=True)
        if not _not_passed(tests, run):
            return tests
    return []


def _not_passed(tests: list[TestId], run: Run) -> list[TestId]:
    results = Results(run.tests)
    return [test for test in tests if results.of(test) != "passed"]
