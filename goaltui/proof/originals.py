"""Runs the original tests against the new code, and says what each change to them is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from goaltui.checkout.copies import Version
from goaltui.goal.proof import Outcome, ProvedChange
from goaltui.goal.state import Finding
from goaltui.proof.additions import ORIGINALS, files_to_restore, old_tests_are_the_cause
from goaltui.proof.guard import GuardReport, TestFile
from goaltui.proof.probes import Probes
from goaltui.proof.runner import InconclusiveError, Run, Runner, unreliable
from goaltui.proof.versions import Target, Versions
from goaltui.util.threads import abandonable

MOST_ROUNDS = 4  # of setting failed tests aside
MOST_FILES_TRIED = 6  # one at a time, when the output does not say which original fails
NOT_RUN = "No check runs this test, so the change could not be tried."
_WORST_FIRST: tuple[Outcome, ...] = ("to_be_met", "unproven", "behaviour", "harmless")


@dataclass(frozen=True, slots=True)
class Change:
    finding: Finding
    file: TestFile

    @property
    def target(self) -> Target:
        return Target(self.file.path, self.file.tests.get(self.finding.key, ""))

    @property
    def counts_only_if_failed(self) -> bool:
        return not self.file.findings


@dataclass(frozen=True, slots=True)
class Blame:
    """Records which originals fail, and a version that passes with all the other originals."""

    passing: Version
    targets: frozenset[Target] = frozenset()

    def covers(self, change: Change) -> bool:
        """Returns whether a change belongs to a failed test.

        A change outside any test belongs to all the tests in its file.
        """
        if not change.target.name:
            return any(target.path == change.file.path for target in self.targets)
        return not self.targets.isdisjoint({change.target, Target(change.file.path)})


async def prove_changes(
    report: GuardReport, runners: Sequence[Runner], versions: Versions, notes: list[str]
) -> list[ProvedChange]:
    """Tries the changes with each check. A change gets the worst outcome that any check shows."""
    changes = [Change(finding, file) for file in report.files for finding in file.changes]
    if not changes:
        return []
    outcomes: dict[str, list[ProvedChange]] = {change.finding.key: [] for change in changes}
    reached: set[Target] = set()
    for runner in runners:
        trial = _Trial(runner, versions, report, changes, reached)
        for proved in await trial.outcomes():
            outcomes[proved.key].append(proved)
        notes += trial.notes
    results = []
    for change in changes:
        key = change.finding.key
        found = sorted(outcomes[key], key=lambda each: _WORST_FIRST.index(each.outcome))
        if change.target in reached or (found and found[0].outcome in _WORST_FIRST[:2]):
            results += found[:1]
        elif not change.counts_only_if_failed:
            results.append(ProvedChange(key, "unproven", NOT_RUN))
    return results


class _Trial:
    """Tries all the changes with one check. It adds the tests that the check runs to `reached`."""

    def __init__(
        self,
        runner: Runner,
        versions: Versions,
        report: GuardReport,
        changes: Sequence[Change],
        reached: set[Target],
    ) -> None:
        self.notes: list[str] = []
        self._runner = runner
        self._versions = versions
        self._changes = changes
        self._reached = reached
        self._probes = Probes(runner, versions)
        self._report = report
        self._passing_part: Version | None = None  # of a start at which the check failed
        self._files = files_to_restore(report, runner.command)
        self._originals = versions.with_originals(self._files)

    async def outcomes(self) -> list[ProvedChange]:
        try:
            return await self._decide()
        except InconclusiveError as error:
            self.notes.append(str(error))
            nothing_to_meet = self._runner.is_known_to_pass(self._versions.baseline)
            return [
                ProvedChange(change.finding.key, "unproven", str(error))
                for change in self._changes
                if not (change.counts_only_if_failed and nothing_to_meet)
            ]

    async def _decide(self) -> list[ProvedChange]:
        run = await self._run_originals()
        if run.passed:
            return await self._harmless(self._changes, self._originals)
        if await self._fails_for_lack_of_new_tests():
            return []
        blame = await self._blame_tests(run) or await self._blame_files(run)
        failed = [change for change in self._changes if blame.covers(change)]
        others = [change for change in self._changes if not blame.covers(change)]
        outcomes = await self._failed(failed, blame, run) if failed else []
        try:
            return outcomes + await self._harmless(others, blame.passing)
        except InconclusiveError as error:
            keys = [change.finding.key for change in others if not change.counts_only_if_failed]
            return outcomes + [ProvedChange(key, "unproven", str(error)) for key in keys]

    async def _run_originals(self) -> Run:
        """Runs them a second time if the failure seems unrelated, in a check that used to pass."""
        run = await self._runner.run(self._originals, ORIGINALS)
        if run.passed or self._named_files(run) or self._named_tests(run):
            return run
        if not await self._passed_at_start():
            return run
        again = await self._runner.run(self._originals, ORIGINALS, again=True)
        if again.passed:
            self.notes.append(unreliable(self._runner.command))
        return again

    async def _fails_for_lack_of_new_tests(self) -> bool:
        if not all(change.counts_only_if_failed for change in self._changes):
            return False
        return await old_tests_are_the_cause(self._report, self._runner, self._versions) is False

    async def _blame_tests(self, run: Run) -> Blame | None:
        """Sets aside the changed tests that are reported as failed, until the rest pass."""
        blamed: set[Target] = set()
        for _ in range(MOST_ROUNDS):
            if not (named := self._named_tests(run) - blamed):
                break
            blamed |= named
            version = await abandonable(self._versions.without, self._originals, blamed)
            run = await self._runner.run(version, "the other original tests")
            if run.passed:
                return Blame(version, frozenset(blamed))
        return None

    async def _blame_files(self, run: Run) -> Blame:
        """Starts from the new files, and puts back as many originals as still pass."""
        suspects = self._named_files(run)
        restored = [file for file in self._files if file.changes and file not in suspects]
        if not (restored and suspects and await self._passes_with(restored)):
            restored = []
            if not await self._runner.passes(self._versions.present, "the new code"):
                raise InconclusiveError(
                    f"{self._runner.label} fails in a clean copy even with the new tests. It may "
                    "need something outside the project's files, such as a running server."
                )
        untried = [file for file in self._files if file.changes and file not in restored]
        doubtful = [file for file in untried if not run.failures.names_file(file.path)]
        for file in sorted(doubtful, key=lambda file: file in suspects)[:MOST_FILES_TRIED]:
            if await self._passes_with([*restored, file]):
                restored.append(file)
        targets = frozenset(Target(file.path) for file in untried if file not in restored)
        return Blame(self._versions.with_originals(restored), targets)

    async def _failed(self, changes: list[Change], blame: Blame, run: Run) -> list[ProvedChange]:
        """Decides whether the originals passed at the start, or already failed."""
        label, output = self._runner.label, run.ending
        if await self._passed_at_start():
            start: Version | None = self._versions.baseline
            for test in (target for target in blame.targets if target.name):
                self._reached |= {test, Target(test.path)}  # it was seen to fail
        else:
            start = self._passing_part = await self._passing_part_of_start(blame)
        if start is None:
            why = f"The original test fails on the new code, and {label} failed before too."
            return [ProvedChange(each.finding.key, "to_be_met", why, output) for each in changes]
        await self._probe(start, changes)
        why = f"The original test passed at the start, and with it {label} fails on the new code."
        return [ProvedChange(each.finding.key, "behaviour", why, output) for each in changes]

    async def _passing_part_of_start(self, blame: Blame) -> Version | None:
        """Shows that what failed at the start was other tests, and that those now pass.

        Returns the old code with only the blamed tests, if that passes.
        """
        paths = {target.path for target in blame.targets}
        blamed_files = [file for file in self._files if file.path in paths]
        if any(file.role != "test" or file.status == "added" for file in blamed_files):
            return None  # it could affect any test
        versions = self._versions
        others = await abandonable(versions.without, self._originals, blame.targets)
        if not await self._runner.passes(others, "the other original tests"):
            return None
        await self._require_unchanged(others)
        command = self._runner.command
        alone = await abandonable(versions.with_only, versions.baseline, blame.targets, command)
        return (
            alone if await self._runner.passes(alone, "the changed tests on the old code") else None
        )

    async def _harmless(self, changes: Sequence[Change], passing: Version) -> list[ProvedChange]:
        if changes:
            await self._require_unchanged(passing)
        changes = [change for change in changes if not change.counts_only_if_failed]
        missed = await self._probe(passing, changes)
        why = "The original test passes on the new code."
        proved = {c.finding.key: ProvedChange(c.finding.key, "harmless", why) for c in changes}
        # The new code can stop a test from running, as when its module is no longer compiled. And
        # data is no longer read once the test that reads it has been set aside.
        if missed and (start := await self._passing_start()):
            await self._probe(start, missed)
            why = "A passing test used this at the start, and fails or no longer runs now."
            for key in (each.finding.key for each in missed if each.target in self._reached):
                proved[key] = replace(proved[key], outcome="behaviour", why=why)
        return list(proved.values())

    async def _require_unchanged(self, passing: Version) -> None:
        """Raises if a test file was rewritten during the run, since the new code could do that."""
        run = await self._runner.run(passing, ORIGINALS)
        if paths := run.rewritten.keys() & {change.file.path for change in self._changes}:
            raise InconclusiveError(f"{self._runner.label} rewrote {min(paths)} as it ran.")

    async def _probe(self, version: Version, changes: Collection[Change]) -> list[Change]:
        """Records which of these tests the check runs. Returns the changes that no check runs."""
        changes = [change for change in changes if change.target not in self._reached]
        # An added file has no original. Beside the originals it may define a moved test twice.
        added = {change.target for change in changes if change.file.status == "added"}
        others = {change.target for change in changes} - added
        self._reached |= await self._probes.reached(version, others)
        self._reached |= await self._probes.reached(self._versions.present, added)
        return [change for change in changes if change.target not in self._reached]

    def _named_tests(self, run: Run) -> set[Target]:
        targets = {change.target for change in self._changes}
        return {target for target in targets if run.failures.names_test(target.name)}

    def _named_files(self, run: Run) -> list[TestFile]:
        return [
            file for file in self._files if file.changes and run.failures.mentions_file(file.path)
        ]

    async def _passing_start(self) -> Version | None:
        return self._versions.baseline if await self._passed_at_start() else self._passing_part

    async def _passed_at_start(self) -> bool:
        try:
            return await self._runner.passes(self._versions.baseline, "the old code")
        except InconclusiveError:  # the goal may have been to stop it from hanging
            return False

    async def _passes_with(self, originals: Collection[TestFile]) -> bool:
        version = self._versions.with_originals(originals)
        return await self._runner.passes(version, "some original tests")
