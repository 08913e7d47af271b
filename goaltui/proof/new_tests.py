"""Runs the new tests against the old code, to see which of them show the change."""

from collections.abc import Collection, Sequence

from goaltui.goal.proof import NewTestResult, ProvedTest
from goaltui.proof.probes import Probes
from goaltui.proof.runner import InconclusiveError, Run, Runner
from goaltui.proof.versions import Target, Versions
from goaltui.util.threads import abandonable

MOST_ROUNDS = 4
_PURPOSE = "the new tests on the old code"
_NOT_RUN = "No check appears to run it."
_UNCLEAR = "The check fails on the old code, but does not say whether this test does."
_NOT_LOADED = "Its file does not compile or load with the old code."
_BEST_FIRST: tuple[NewTestResult, ...] = ("fails_before", "passes_both_ways", "unknown")


async def prove_new_tests(
    tests: Collection[Target], runners: Sequence[Runner], versions: Versions
) -> list[ProvedTest]:
    """Tries the tests with each check. A test gets the best result that any check shows."""
    results = {test: _result(test, "unknown", _NOT_RUN) for test in tests}
    for runner in runners:
        if not (open_tests := {test for test in tests if results[test].result != "fails_before"}):
            break
        try:
            found = await _try(open_tests, runner, versions)
        except InconclusiveError as error:
            found = [_result(test, "unknown", str(error)) for test in open_tests]
        for result in found:
            test = Target(result.path, result.name)
            results[test] = min(result, results[test], key=lambda r: _BEST_FIRST.index(r.result))
    return list(results.values())


async def _try(tests: set[Target], runner: Runner, versions: Versions) -> list[ProvedTest]:
    """Returns a result for each of the tests that this check runs."""
    old = versions.new_tests_on_old_code()
    run = await runner.run(old, _PURPOSE)
    passed_at_once = run.passed
    failed: set[Target] = set()
    not_loaded: set[Target] = set()
    for round_number in range(MOST_ROUNDS):
        remaining = tests - failed - not_loaded
        if run.passed:
            break
        if named := {test for test in remaining if run.failures.names_test(test.name)}:
            failed |= named
        elif round_number:  # only new tests ran, so the failure is not an old test's
            if not (in_named_files := _in_named_files(remaining, run)):
                break
            not_loaded |= in_named_files
        if not (remaining := tests - failed - not_loaded):
            break
        alone = await abandonable(versions.with_only, old, remaining, runner.command)
        run = await runner.run(alone, _PURPOSE)
    if not passed_at_once and not await runner.passes(versions.present, "the new code"):
        raise InconclusiveError(f"{runner.label} fails in a clean copy even with the new code.")
    reached = await Probes(runner, versions).reached(versions.present, tests - failed)
    results = [_result(test, "fails_before") for test in failed]
    for test in reached:
        if test in not_loaded:
            results.append(_result(test, "fails_before", _NOT_LOADED))
        elif run.passed:
            results.append(_result(test, "passes_both_ways"))
        else:
            results.append(_result(test, "unknown", _UNCLEAR))
    return results


def _in_named_files(tests: set[Target], run: Run) -> set[Target]:
    paths = set(filter(run.failures.mentions_file, {test.path for test in tests}))
    return {test for test in tests if test.path in paths}


def _result(test: Target, result: NewTestResult, why: str = "") -> ProvedTest:
    return ProvedTest(test.path, test.name, result, why)
