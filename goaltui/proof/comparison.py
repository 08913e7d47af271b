"""Compares two runs of a check, test by test. It runs nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from posixpath import dirname

from goaltui.goal.proof import FailedTest, Tally
from goaltui.proof.guard.layout import is_test_file
from goaltui.proof.results.report import Status, TestId
from goaltui.proof.runs import Run
from goaltui.util.text import one_line

NAMES_KEPT = 50
OUTPUTS_KEPT = 10
NAME_CHARACTERS = 300


class Results:
    """The tests of one run. A test with no name stands for a file or a package as a whole."""

    def __init__(self, tests: Mapping[TestId, Status]) -> None:
        self.tests = tests

    def of(self, test: TestId) -> Status | None:
        """Returns None for a test that the run did not reach."""
        if (status := self.tests.get(test)) or test.name:
            return status
        # It did not load in another run. Source that is only searched for examples may have none.
        has_tests = test.file in self._places_that_passed
        may_be_empty = "." in test.file and not is_test_file(test.file)
        return "passed" if has_tests or may_be_empty else None

    def did_not_load(self, test: TestId) -> bool:
        return any(self.tests.get(TestId(place, "")) == "failed" for place in _places(test))

    def having(self, status: Status) -> list[TestId]:
        return [test for test, its in self.tests.items() if its == status]

    def renamed_as_in(self, other: "Results", changed: Collection[str]) -> "Results":
        """Follows tests whose names differ between runs, as with a random value in a table.

        In a file that is not among the `changed`, as many tests must have come as have gone.
        """
        gone = _by_file(test for test in self.tests if test not in other.tests)
        came = _by_file(test for test in other.tests if test not in self.tests)
        names = {
            old: new
            for file, tests in gone.items()
            if file not in changed and len(tests) == len(came.get(file, ()))
            for old, new in zip(tests, came[file], strict=True)
        }
        return Results({names.get(t, t): s for t, s in self.tests.items()}) if names else self

    @cached_property
    def _places_that_passed(self) -> set[str]:
        return {place for test in self.having("passed") for place in (*_places(test), "")}


def broken_tests(start: Run, now: Run, changed: Collection[str], found: bool) -> list[TestId]:
    """Returns the failures that are the change's doing.

    Of a check that the user gave, the exit code covers all but those that it hides.
    """
    present = Results(now.tests)
    before = Results(start.tests).renamed_as_in(present, changed)
    moved = {test.name for test in before.having("failed") if test not in now.tests} - {""}

    def is_new_failure(test: TestId) -> bool:
        if not found:
            return before.tests.get(test) == "passed"
        if start.report is None:  # as when the code did not build
            return start.passed or test.file in changed
        is_old = before.tests.get(test) == "failed"
        return not is_old and not (test not in before.tests and test.name in moved)

    return list(filter(is_new_failure, present.having("failed")))


def tally(
    start: Run | None, now: Run, broken: Collection[TestId], flaky: Collection[TestId]
) -> Tally:
    before, present = Results(start.tests if start else {}), Results(now.tests)
    failed = present.having("failed")
    known = {*broken, *flaky}
    fixed = [test for test in before.having("failed") if present.of(test) == "passed"]
    failures = (
        FailedTest(name_of(test), now.report.outputs.get(test, "") if number < OUTPUTS_KEPT else "")
        for number, test in enumerate(list(broken)[:NAMES_KEPT])
        if now.report
    )
    return Tally(
        passed=len(present.having("passed")),
        failed=len(failed),
        skipped=len(present.having("skipped")),
        broken=tuple(failures),
        old_failures=names_of(test for test in failed if test not in known),
        fixed=names_of(fixed),
        flaky=names_of(flaky),
    )


def names_of(tests: Iterable[TestId], most: int = NAMES_KEPT) -> tuple[str, ...]:
    """Returns the first names, and then a line that counts the rest."""
    listed = list(tests)
    rest = [f"and {len(listed) - most:,} more"] if len(listed) > most else []
    return *map(name_of, listed[:most]), *rest


def name_of(test: TestId) -> str:
    return one_line(str(test) or "the test suite", NAME_CHARACTERS)


def _places(test: TestId) -> tuple[str, ...]:
    return test.file, dirname(test.file), dirname(test.file) or "."


def _by_file(tests: Iterable[TestId]) -> dict[str, list[TestId]]:
    found = defaultdict(list)
    for test in tests:
        if test.name:
            found[test.file].append(test)
    return found
