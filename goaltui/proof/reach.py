"""Finds out whether the checks really run a changed test, and whether they load changed code."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from posixpath import dirname

from goaltui.checkout.copies import Version
from goaltui.proof.guard import GuardReport, TestFile, layout
from goaltui.proof.guard.runner_settings import is_configuration
from goaltui.proof.originals import Compared, Originals
from goaltui.proof.results.report import Status, TestId
from goaltui.proof.runs import Check, InconclusiveError, Run, Runs
from goaltui.proof.versions import broken, is_named, words_of
from goaltui.workspace.files import folders_of

MOST_PROBES = 4  # with more files than this, they are broken together
MOST_BROKEN = 50

_NAMED_IN_CODE = ("python", "go", "rust")  # a test's name is that of its function


async def untested(
    runs: Runs, report: GuardReport, tried: Sequence[tuple[Compared, Originals]]
) -> dict[str, str]:
    """Returns the altered files whose originals no check ran, each with a sentence."""
    seen: dict[TestId, Status] = {}
    for compared, originals in tried:
        for run in (compared.start, originals.run):
            seen |= {t: s for t, s in run.tests.items() if seen.get(t, "skipped") == "skipped"}
    by_file = defaultdict(list)
    for test in seen:
        by_file[test.file].append(test)
    ran = [test for test, status in seen.items() if status != "skipped"]
    places = {test.file for test in ran}
    missed, unknown = {}, []
    for file in (file for file in report.files if file.alters):
        if file.role != "test":
            unknown += [] if _serves(file, report, places) else [file]
        elif seen and file.mixed and file.path not in by_file and not file.path.endswith(".rs"):
            missed[file.path] = "No check runs the examples in this file."
        elif file.path not in by_file and not any(is_named(t, file.old_tests) for t in ran):
            unknown.append(file)
        elif names := _not_run(file, by_file.get(file.path) or list(seen), seen):
            missed[file.path] = f"No check runs {', '.join(sorted(names)[:8])}."
    # A script may run more than its runner reports, and without a report only trying tells.
    for compared, originals in tried:
        groups = [[file] for file in unknown] if len(unknown) <= MOST_PROBES else [unknown]
        for group in groups if originals.run.passed or compared.now.report else ():
            paths = [path for file in group for path in _to_break(file, report)]
            if await notices(runs, compared.check, originals.version, compared.now, paths):
                unknown = [file for file in unknown if file not in group]
    return missed | {file.path: "No check runs this file." for file in unknown}


async def notices(
    runs: Runs, check: Check, version: Version, usual: Run, paths: Collection[str]
) -> bool:
    """Returns whether the check does worse than `usual` once these files are broken."""
    with suppress(InconclusiveError):
        run = await runs.finish(check, broken(version, paths), "files that are made to fail")
        if usual.passed:
            # Jest does not fail on a broken snapshot file. It writes a new one.
            return not run.passed or not run.rewritten.keys().isdisjoint(paths)
        failed = (test for test, status in run.tests.items() if status == "failed")
        return not run.report or any(usual.tests.get(test) != "failed" for test in failed)
    return False


def _not_run(file: TestFile, tests: Sequence[TestId], seen: dict[TestId, Status]) -> set[str]:
    """Returns the altered tests that the runner skipped or never listed."""
    if layout.language(file.path) in _NAMED_IN_CODE:
        ran = {word for t in tests if seen[t] != "skipped" for word in words_of(t)}
        is_whole = any(not test.name and seen[test] == "failed" for test in tests)
        return set() if is_whole else set(file.altered_tests - ran)
    # A title may be built as the test runs, so only a title that is listed tells anything.
    skipped = [test.name for test in tests if seen[test] == "skipped"]
    titles = {title for title in file.altered_tests if any(n.endswith(title) for n in skipped)}
    others = [test.name for test in tests if titles and seen[test] != "skipped"]
    return {title for title in titles if not any(name.endswith(title) for name in others)}


def _serves(file: TestFile, report: GuardReport, places: Collection[str]) -> bool:
    """Returns whether any test ran among those that this helper, data or setting is for."""
    near = _nearest_tests(file, report)
    if places and (file.role == "configuration" or not near):
        return True
    return any(path in places or (dirname(path) or ".") in places for path in near)


def _to_break(file: TestFile, report: GuardReport) -> list[str]:
    """Any tool may read a file of settings, so it takes a test to show that the tests are run."""
    is_for_tests = file.role == "configuration" and is_configuration(file.path)
    return (_nearest_tests(file, report)[:MOST_BROKEN] if is_for_tests else []) or [file.path]


def _nearest_tests(file: TestFile, report: GuardReport) -> list[str]:
    tests = [path for path in report.old_test_code if layout.is_test_file(path)]
    for folder in reversed(list(folders_of(file.path))):
        if near := [path for path in tests if path.startswith(folder)]:
            return near
    return tests
