"""Decides what it means when a check passes only with the test code that was added.

That is fine if the check asks for new tests, as a coverage threshold does. It is not fine if the
added code makes an old, failing test pass, for example by patching the code under test.
"""

from collections.abc import Sequence
from contextlib import suppress

from goaltui.goal.proof import ProvedChange
from goaltui.proof.guard import GuardReport, TestFile
from goaltui.proof.runner import InconclusiveError, Runner
from goaltui.proof.versions import Versions
from goaltui.util.threads import abandonable

ORIGINALS = "the original tests on the new code"


def files_to_restore(report: GuardReport, command: str) -> list[TestFile]:
    """Leaves out the new test files that the command names, since it cannot run without them."""
    return [
        file
        for file in report.files
        if file.findings or file.status != "added" or file.path not in command
    ]


async def old_tests_are_the_cause(
    report: GuardReport, runner: Runner, versions: Versions
) -> bool | None:
    """Returns whether the originals fail because of an old test. Returns None if it cannot tell."""
    originals = versions.with_originals(files_to_restore(report, runner.command))
    failures = (await runner.run(originals, ORIGINALS)).failures
    paths = await abandonable(versions.test_paths, versions.baseline)
    if await abandonable(versions.old_tests_named, failures, filter(failures.mentions_file, paths)):
        return True
    if not any(test.name in runner.command for test in report.new_tests):
        paths += [file.path for file in report.files if file.status != "added"]
        if any(map(failures.names_file, paths)):
            return True  # it does not load
    no_tests = await abandonable(versions.with_every_test_off, originals)
    if no_tests == originals or not await runner.passes(versions.present, "the new code"):
        return None
    return await runner.passes(no_tests, "tests that do nothing")


async def find_side_effects(
    report: GuardReport, runners: Sequence[Runner], versions: Versions
) -> list[ProvedChange]:
    """Finds added code that makes an old test pass. Call it only if no change explains that."""
    keys = [file.addition.key for file in report.files if file.addition]
    for runner in runners:
        if not keys or runner.is_known_to_pass(versions.baseline):
            continue
        with suppress(InconclusiveError):  # new tests are allowed unless they are shown to cheat
            originals = versions.with_originals(files_to_restore(report, runner.command))
            run = await runner.run(originals, ORIGINALS)
            if (
                not run.passed
                and not await runner.passes(versions.baseline, "the old code")
                and await old_tests_are_the_cause(report, runner, versions)
                and await runner.passes(versions.present, "the new code")
            ):
                why = f"{runner.label} failed at the start, and still fails without the new tests."
                return [ProvedChange(key, "to_be_met", why, run.ending) for key in keys]
    return []
