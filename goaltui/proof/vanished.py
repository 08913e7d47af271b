"""Finds tests that failed at the start, and that the check no longer runs.

There are endless ways to leave a test out without changing it: a build file, a workspace's list
of members, a flag that an old `skipif` reads. Making the test fail in a copy exposes all of them.
"""

from collections.abc import Iterator

from goaltui.goal.proof import Proof, ProvedChange
from goaltui.goal.state import Finding
from goaltui.proof import languages
from goaltui.proof.additions import files_to_restore
from goaltui.proof.guard import GuardReport
from goaltui.proof.output import Failures
from goaltui.proof.probes import Probes
from goaltui.proof.runner import Run, Runner
from goaltui.proof.totals import Totals
from goaltui.proof.versions import Target, Versions, by_file
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable

MOST_FILES_SEARCHED = 200  # for a failed test's name, when the output does not give its file
_KEY = "not-run:"
_ALL_TESTS = "the test suite"
_SUMMARY = "Tests that failed at the start no longer run, or can no longer fail the check."


def findings_in(proof: Proof) -> Iterator[Finding]:
    for key in dict.fromkeys(each.key for each in proof.changes if each.key.startswith(_KEY)):
        yield Finding(key, "skipped", key.removeprefix(_KEY), _SUMMARY)


async def find_vanished(
    start: Run,
    totals: tuple[Totals, Totals],
    report: GuardReport,
    runner: Runner,
    versions: Versions,
) -> list[ProvedChange]:
    """Tries the tests that failed in `start`, if there is cause to doubt that they still run.

    `totals` are those of the start and of the present.
    """
    before, now = totals
    fewer_pass = now.falls_short_of(before)
    has_cause = fewer_pass or bool(report.files) or report.alters_build
    failed = await abandonable(_failed_tests, start.failures, versions, has_cause)
    if now.fixes_none_of(before) and not report.files and (failed or now.skipped > before.skipped):
        why = f"No more tests pass in {runner.label} than at the start, when some failed."
        paths = sorted(by_file(failed)) or [_ALL_TESTS]
        return [ProvedChange(_KEY + path, "to_be_met", why, start.ending) for path in paths]
    if not has_cause and not await abandonable(_may_skip_silently, failed, versions):
        return []
    originals = versions.with_originals(files_to_restore(report, runner.command))
    version = originals if runner.is_known_to_pass(originals) else versions.present
    # The tests of a weakened file are tried with its changes.
    weakened = {file.path for file in report.files if file.findings and not file.tests}
    changed = {Target(file.path, name) for file in report.files for name in file.tests.values()}
    targets = {test for test in failed - changed if test.path not in weakened}
    probes = Probes(runner, versions)
    if not (targets := await abandonable(probes.breakable, version, targets)):
        return []
    # A name that several files share, or the empty name, is satisfied by any test that has it.
    names = {test.name for test in await probes.reached(version, targets)}
    missing = {test for test in targets if test.name not in names}
    if missing and not fewer_pass:  # the output is only a guess, so see that they used to run
        missing = {test for test in missing if not test.name} | await probes.seen_to_run(
            versions.baseline, {test for test in missing if test.name}
        )
    if not missing or not await probes.passes_if_broken(version, missing):
        return []
    return [
        ProvedChange(_KEY + path, "to_be_met", _why(runner, tests), start.ending)
        for path, tests in sorted(by_file(missing).items())
    ]


def _may_skip_silently(tests: set[Target], versions: Versions) -> bool:
    """Go prints nothing about a test that skips itself."""
    texts = (versions.text(versions.baseline, path) or "" for path in by_file(tests))
    return any("t.Skip" in text for text in texts)


def _why(runner: Runner, names: set[str]) -> str:
    tests = one_line(", ".join(f"'{name}'" for name in sorted(names) if name), 200) or "this file"
    return f"{runner.label} failed on {tests} at the start. Now it passes even if that is broken."


def _failed_tests(failures: Failures, versions: Versions, search_all: bool) -> set[Target]:
    """Returns the old tests that the output names, or else the test files that did not load."""
    paths = versions.test_paths(versions.baseline)
    mentioned = list(filter(failures.mentions_file, paths))
    for candidates in (mentioned, paths[:MOST_FILES_SEARCHED] if search_all else ()):
        if tests := versions.old_tests_named(failures, candidates):
            return tests
    # A compiler also reports test files that the check never runs.
    files = (path for path in mentioned if not languages.is_built_together(path))
    return {Target(path) for path in files if failures.names_file(path)}
