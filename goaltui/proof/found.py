"""Finds the project's own tests, by trying the likely commands in a copy."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from goaltui.checkout.copies import Version
from goaltui.proof.candidates import candidates
from goaltui.proof.guard import layout
from goaltui.proof.reach import notices
from goaltui.proof.runs import Check, Run, Runs
from goaltui.proof.saved_checks import remember_found_check, remembered_found_check
from goaltui.proof.starts import Starts
from goaltui.snapshots.store import Snapshots
from goaltui.util.threads import abandonable

MOST_FILES_BROKEN = 200
_CANNOT_START = (126, 127)

Consent = Callable[[str], Awaitable[bool]]


class Found(Struct, frozen=True):
    check: Check
    run: Run
    runs_tests: bool  # if not, it is only the best there is, and the search goes on next time


class Finder:
    def __init__(
        self, project: Path, workspace: Path, snapshots: Snapshots, starts: Starts
    ) -> None:
        """`workspace` may be a worktree of `project`, which has the installed dependencies."""
        self.hung: str | None = None  # a command that never finished; the search ends with it
        self._project = project
        self._workspace = workspace
        self._snapshots = snapshots
        self._starts = starts

    async def find(self, runs: Runs, trees: Sequence[str], may_run: Consent) -> Found | None:
        """Returns the first command that really runs tests on one of the snapshots."""
        commands = await abandonable(likely_commands, self._project, self._workspace)
        fallbacks: list[Found] = []
        for tree in dict.fromkeys(trees):
            for command in commands:
                if self.hung or not await may_run(command):
                    break
                check = Check(command, found=True)
                if tree != trees[-1]:
                    runs.start_ahead(check, Version(trees[-1]))
                attempt = partial(runs.run, check, Version(tree), "the project's tests")
                # A command that runs no test today may do so once its packages are installed.
                run = await self._starts.get(tree, command, attempt, keep_if=_has_tests)
                if await self._runs_tests(runs, check, tree, run):
                    await self._starts.keep(tree, run)
                    remember_found_check(self._project, command)
                    return Found(check, run, runs_tests=True)
                if not run.finished:
                    self.hung = command if run.in_copy else None
                elif run.tests or not (run.passed or run.report or _cannot_start(run)):
                    fallbacks.append(Found(check, run, runs_tests=False))
        return min(fallbacks, key=lambda found: not found.run.tests, default=None)

    async def _runs_tests(self, runs: Runs, check: Check, tree: str, run: Run) -> bool:
        if run.report:
            return _has_tests(run)
        if not run.passed:
            return False
        # With no report, `echo "no tests yet"` looks like any runner until the tests are broken.
        code = [
            path for path in await abandonable(self._snapshots.paths, tree) if layout.language(path)
        ]
        paths = list(layout.test_code_among(code)) or code
        return await notices(runs, check, Version(tree), run, paths[:MOST_FILES_BROKEN])


def likely_commands(project: Path, workspace: Path) -> list[str]:
    """The one that worked last time comes first, for as long as the project suggests it."""
    folders = dict.fromkeys((project, workspace))
    commands = dict.fromkeys(command for folder in folders for command in candidates(folder))
    return sorted(commands, key=remembered_found_check(project).__ne__)


def _has_tests(run: Run) -> bool:
    return any(test.name and status != "skipped" for test, status in run.tests.items())


def _cannot_start(run: Run) -> bool:
    return run.result.exit_code in _CANNOT_START
