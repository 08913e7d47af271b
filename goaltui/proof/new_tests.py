"""Runs the new and changed tests on the old code, to see which of them show the change."""

from collections.abc import Sequence

from goaltui.goal.proof import NewTestResult, ProvedTest
from goaltui.proof.comparison import Results
from goaltui.proof.guard import GuardReport
from goaltui.proof.originals import Compared, Originals
from goaltui.proof.results.report import TestId
from goaltui.proof.runs import InconclusiveError, Runs
from goaltui.proof.versions import Versions, words_of

_PURPOSE = "the new tests on the old code"
_NOT_RUN = "No check runs it."
_UNCLEAR = "The check fails on the old code, but does not say whether this test does."
_NOT_LOADED = "Its file does not compile or load with the old code."
_BY_EXIT_CODE = "The check gives only an exit code, so this stands for all the new tests together."
_BEST_FIRST: tuple[NewTestResult, ...] = ("fails_before", "passes_both_ways", "unknown")


async def prove_new_tests(
    runs: Runs, versions: Versions, report: GuardReport, tried: Sequence[tuple[Compared, Originals]]
) -> list[ProvedTest]:
    """Tries the tests with each check. A test gets the best result that any check shows."""
    results: dict[tuple[str, str], ProvedTest] = {}
    for compared, originals in tried:
        try:
            if compared.now.report:
                found = await _by_test(runs, versions, report, compared, originals)
            else:
                found = await _by_exit_code(runs, versions, report, compared)
        except InconclusiveError as error:
            found = [
                ProvedTest(path, "", "unknown", str(error)) for path in _with_new_tests(report)
            ]
        for test in found:
            best = results.get((test.path, test.name), test)
            results[test.path, test.name] = min(best, test, key=_rank)
    reported = [test for compared, _ in tried for test in compared.now.tests]
    covered = {path for path, _ in results} | {test.file for test in reported}
    unlisted = [file for file in report.files if file.new_tests and file.path not in covered]
    named = {word for test in reported for word in words_of(test)} if unlisted else set()
    never_run = (
        ProvedTest(file.path, name, "unknown", _NOT_RUN)
        for file in unlisted
        for name in sorted(file.new_tests - named)
    )
    return sorted([*results.values(), *never_run], key=_rank)


def start_new_tests(runs: Runs, versions: Versions, report: GuardReport, of: Compared) -> None:
    """Lets them run on the old code while the originals run on the new."""
    version, tests = versions.new_tests_on_old_code(), _in_question(versions, report, of)
    if tests and version != versions.present:
        runs.start_ahead(of.check, version, tests)


def _in_question(versions: Versions, report: GuardReport, of: Compared) -> list[TestId]:
    """A test that was there may have gained an assertion, and a row may have another's name."""
    start, has_new_data = of.start.tests, any(file.role != "test" for file in report.files)
    return [
        test
        for test in Results(of.now.tests).having("passed")
        if start.get(test, "passed") == "passed"
        and (versions.files_holding(test) or (has_new_data and test not in start))
    ]


async def _by_test(
    runs: Runs, versions: Versions, report: GuardReport, compared: Compared, originals: Originals
) -> list[ProvedTest]:
    if not (tests := _in_question(versions, report, compared)):
        return []
    start = compared.start.tests
    old = {*start, *(originals.run.tests if originals.run is not compared.now else ())}
    version = versions.new_tests_on_old_code()
    run = compared.now
    if version != versions.present:
        run = await runs.finish(compared.check, version, _PURPOSE, tests)
    results = Results(run.tests)

    def result(test: TestId) -> tuple[NewTestResult, str]:
        if status := run.tests.get(test):
            return ("fails_before", "") if status == "failed" else _other(status == "passed")
        if results.did_not_load(test):
            return "fails_before", _NOT_LOADED
        return "unknown", _UNCLEAR

    return [
        ProvedTest(test.file, test.name, *result(test))
        for test in tests
        if test not in old or (test in start and run.tests.get(test) == "failed")
    ]


def _other(passed: bool) -> tuple[NewTestResult, str]:
    return ("passes_both_ways", "") if passed else ("unknown", "It is skipped on the old code.")


async def _by_exit_code(
    runs: Runs, versions: Versions, report: GuardReport, compared: Compared
) -> list[ProvedTest]:
    if not (paths := _with_new_tests(report)):
        return []
    version = versions.new_tests_on_old_code()
    if version == versions.present or (await runs.finish(compared.check, version, _PURPOSE)).passed:
        return [ProvedTest(path, "", "passes_both_ways") for path in paths]
    if compared.start.passed:
        return [ProvedTest(", ".join(paths[:8]), "", "fails_before", _BY_EXIT_CODE)]
    return [ProvedTest(path, "", "unknown", _UNCLEAR) for path in paths]


def _with_new_tests(report: GuardReport) -> list[str]:
    files = (file for file in report.files if file.role == "test" and file.status != "deleted")
    return [file.path for file in files if file.new_tests or not file.alters]


def _rank(test: ProvedTest) -> int:
    return _BEST_FIRST.index(test.result)
