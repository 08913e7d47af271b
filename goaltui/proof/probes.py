"""Finds out whether a check really runs a test, by making the test fail in a copy."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from posixpath import dirname

from goaltui.checkout.copies import Version
from goaltui.proof import languages
from goaltui.proof.runner import Run, Runner
from goaltui.proof.versions import Target, Versions
from goaltui.util.threads import abandonable

MOST_ROUNDS = 8
# A check that stops at the first failure shows one test a run. After this many runs, a test counts
# as run if another in its file does.
EXACT_ROUNDS = 3
MOST_GROUPS = 4  # files that can only be broken whole take one run for each group
MOST_SAMPLED_FILES = 50
_GARBAGE = "goaltui broke this file to see whether a check reads it. \"'{[(<\n"
_PURPOSE = "a changed test that is made to fail"


class Probes:
    def __init__(self, runner: Runner, versions: Versions) -> None:
        self._runner = runner
        self._versions = versions
        self._runs_tests = False  # whether the check has been seen to run any test

    async def reached(self, version: Version, targets: Collection[Target]) -> set[Target]:
        """Returns the targets that the check runs. It must pass on `version`."""
        breakable = await abandonable(self.breakable, version, targets)
        # If no failing statement can be put into a test, it counts as run when its file is.
        files = {Target(target.path) for target in targets if target not in breakable}
        breakable |= await abandonable(self.breakable, version, files)
        reached = await self._fail_at_run_time(version, breakable)
        # A whole file can be broken whatever its format, but a linter would notice that too.
        opaque = sorted(files - breakable)
        for group in _groups(opaque):
            garbage = version.writing({target.path: _GARBAGE for target in group})
            run = await self._runner.run(garbage, "a broken test file")
            # Jest does not fail on a broken snapshot file. It writes a new one.
            noticed = not run.passed or any(target.path in run.rewritten for target in group)
            if noticed and await self._runs_any_test(version):
                reached.update(group)
        return {
            target
            for target in targets
            if (target if target in breakable else Target(target.path)) in reached
        }

    async def seen_to_run(self, version: Version, targets: Collection[Target]) -> set[Target]:
        """Returns the targets that one run shows to be run, even if the check fails anyway."""
        ordered = sorted(targets)
        return _marked_in(await self._run(version, ordered), ordered) if ordered else set()

    async def passes_if_broken(self, version: Version, targets: Collection[Target]) -> bool:
        return (await self._run(version, sorted(targets))).passed

    async def _fail_at_run_time(self, version: Version, targets: Iterable[Target]) -> set[Target]:
        remaining, reached = sorted(targets), set[Target]()
        for round_number in range(1, MOST_ROUNDS + 1):
            if not remaining or (run := await self._run(version, remaining)).passed:
                break
            if not (
                seen := _seen_in(run, remaining)
                or await self._ran_without_marker(version, remaining)
            ):
                break
            if round_number >= EXACT_ROUNDS:
                paths = {target.path for target in seen}
                seen = {target for target in remaining if target.path in paths}
            reached |= seen
            remaining = [target for target in remaining if target not in seen]
        self._runs_tests |= bool(reached)
        return reached

    async def _ran_without_marker(self, version: Version, targets: list[Target]) -> set[Target]:
        """Handles a failure with no marker. A linter failed, or the runner hides its output."""
        if not (await self._run(version, targets, active=False)).passed:
            return set()
        failures = (await self._run(version, targets)).failures
        if named := {target for target in targets if failures.names_test(target.name)}:
            return named
        return {
            target
            for target in targets[:MOST_ROUNDS]
            if not (await self._run(version, [target])).passed
        }

    async def _runs_any_test(self, version: Version) -> bool:
        """Tells a test runner from a linter. With no tests to try it on, the answer is yes."""
        if not self._runs_tests:
            paths = await abandonable(self._versions.test_paths, version)
            step = len(paths) // MOST_SAMPLED_FILES + 1
            tests = await abandonable(self.breakable, version, list(map(Target, paths[::step])))
            self._runs_tests = not tests or await self._fails_for_any(version, sorted(tests))
        return self._runs_tests

    async def _fails_for_any(self, version: Version, targets: list[Target]) -> bool:
        if (run := await self._run(version, targets)).passed:
            return False
        if _seen_in(run, targets):
            return True
        return (await self._run(version, targets, active=False)).passed

    async def _run(self, version: Version, targets: list[Target], *, active: bool = True) -> Run:
        texts = await abandonable(self._with_failures, version, targets, active)
        return await self._runner.run(version.writing(texts), _PURPOSE)

    def breakable(self, version: Version, targets: Collection[Target]) -> set[Target]:
        """Returns the targets into which a failing statement can be put."""
        found = set()
        for path, numbers in _numbered(targets).items():
            if (text := self._versions.text(version, path)) is not None:
                names = languages.breakable_names(path, text)
                found |= {Target(path, name) for name in numbers if name in names}
        return found

    def _with_failures(
        self, version: Version, targets: list[Target], active: bool
    ) -> dict[str, str]:
        return {
            path: languages.with_failures(
                path, self._versions.text(version, path) or "", numbers, active=active
            )
            for path, numbers in _numbered(targets).items()
        }


def _numbered(targets: Iterable[Target]) -> dict[str, dict[str, int]]:
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    for number, target in enumerate(targets):
        numbers[target.path][target.name] = number
    return numbers


def _marked_in(run: Run, targets: list[Target]) -> set[Target]:
    numbers = languages.markers_in(run.result.output)
    return {targets[number] for number in numbers if number < len(targets)}


def _seen_in(run: Run, targets: list[Target]) -> set[Target]:
    seen = _marked_in(run, targets)
    if seen:  # tests did run, so a test that is listed as failed ran too, even if its text was cut
        seen |= {target for target in targets if run.failures.names_test(target.name)}
    paths = {target.path for target in seen}
    return seen | {target for target in targets if not target.name and target.path in paths}


def _groups(targets: list[Target]) -> list[list[Target]]:
    if len(targets) <= MOST_GROUPS:
        return [[target] for target in targets]
    folders = defaultdict(list)
    for target in targets:
        folders[dirname(target.path)].append(target)
    return list(folders.values()) if len(folders) <= MOST_GROUPS else [targets]
