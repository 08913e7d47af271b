"""Runs a check on one version of the files after another, and never twice on the same."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from msgspec import Struct

from goaltui.checkout.copies import Copies, CopyError, CopyFolder, Version
from goaltui.goal.state import CheckResult
from goaltui.proof.guard.layout import is_test_file
from goaltui.proof.results.report import Report, Status, TestId
from goaltui.proof.results.running import run_tests
from goaltui.util.text import one_line
from goaltui.util.threads import to_the_end

# A run may take this long, or ten times as long as the check is known to, within check_timeout.
SHORTEST_TIMEOUT = 600.0
TIMEOUT_FACTOR = 10
ENDING_CHARACTERS = 1_500

Scope = Collection[TestId] | None  # the tests in question, or None for all


class InconclusiveError(Exception):
    """Running cannot answer the question. The message is one sentence that says why."""


class Check(Struct, frozen=True):
    command: str
    found: bool = False  # goaltui chose it, so it never runs outside the sandbox

    @property
    def label(self) -> str:
        return f"`{one_line(self.command, 80)}`"


@dataclass(frozen=True, slots=True)
class Run:
    result: CheckResult
    report: Report | None = None
    rewritten: Mapping[str, str] = field(default_factory=dict)  # the test files that it wrote
    in_copy: bool = False

    @property
    def passed(self) -> bool:
        return self.result.exit_code == 0

    @property
    def finished(self) -> bool:
        return self.result.exit_code is not None

    @property
    def tests(self) -> Mapping[TestId, Status]:
        return self.report.tests if self.report else {}

    def output_of(self, test: TestId | None = None) -> str:
        said = self.report.outputs.get(test, "") if self.report and test else ""
        return (said or self.result.output)[-ENDING_CHARACTERS:]


class Runs:
    """The runs of one review. They share copies, which are made when they are first needed.

    Where two runs cannot meet, the old code has a copy of its own, and may run beside the new.
    """

    def __init__(
        self,
        copies: Copies,
        present: str,
        on_progress: Callable[[str], None],
        done: dict[bytes, Run],
    ) -> None:
        """`done` holds the runs so far, and may be handed on to a review of the same files."""
        self.count = 0
        self.seconds = 0.0
        self._copies = copies
        self._present = present
        self._on_progress = on_progress
        self._cleanup = AsyncExitStack()
        self._folders: dict[bool, CopyFolder] = {}  # by whether it is for the old code
        self._in_use: dict[bool, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._ahead: dict[bytes, asyncio.Task[Run]] = {}
        self._done = done
        self._usual_seconds: dict[str, float] = {}

    @property
    def notes(self) -> list[str]:
        return [note for folder in self._folders.values() for note in folder.notes]

    def note_time(self, run: Run) -> None:
        if run.finished:
            known = self._usual_seconds.get(run.result.command, 0)
            self._usual_seconds[run.result.command] = max(known, run.result.seconds)

    def start_ahead(self, check: Check, version: Version, only: Scope = None) -> bool:
        """Starts a run that will be asked for, if it may run beside another. Says if it did."""
        key = _identity(check.command, version, only)
        if is_started := self._copies.are_apart and key not in (*self._done, *self._ahead):
            self._ahead[key] = asyncio.create_task(self._run(check, version, only))
        return is_started

    async def run(
        self, check: Check, version: Version, purpose: str, only: Scope = None, again: bool = False
    ) -> Run:
        """`purpose` says what is being run, as in "the original tests". It may not finish."""
        key = _identity(check.command, version, only)
        if again or key not in self._done or not self._done[key].finished:
            self._on_progress(f"running {purpose}: {one_line(check.command, 60)}")
            ahead = self._ahead.pop(key, None)
            self._done[key] = await (ahead or self._run(check, version, only))
        return self._done[key]

    async def finish(
        self, check: Check, version: Version, purpose: str, only: Scope = None, again: bool = False
    ) -> Run:
        """Like `run`, but raises InconclusiveError if it does not finish."""
        run = await self.run(check, version, purpose, only, again)
        if not run.finished:
            cause = "" if run.in_copy else f" {run.result.output}"
            raise InconclusiveError(f"{check.label} did not finish when it ran {purpose}.{cause}")
        return run

    async def aclose(self) -> None:
        for task in self._ahead.values():
            task.cancel()
        await asyncio.gather(*self._ahead.values(), return_exceptions=True)
        await self._cleanup.aclose()

    async def _run(self, check: Check, version: Version, only: Scope) -> Run:
        is_old = self._copies.are_apart and version.tree != self._present
        try:
            async with self._in_use[is_old]:
                if is_old not in self._folders:
                    making = self._copies.folder(self._present)
                    self._folders[is_old] = await self._cleanup.enter_async_context(making)
                return await self._run_in(self._folders[is_old], check, version, only)
        except CopyError as error:
            return Run(CheckResult(check.command, None, str(error)))

    async def _run_in(self, folder: CopyFolder, check: Check, version: Version, only: Scope) -> Run:
        settings = self._copies.settings
        timeout = settings.check_timeout
        if (usual := self._usual_seconds.get(check.command)) is not None:
            timeout = min(timeout, max(SHORTEST_TIMEOUT, TIMEOUT_FACTOR * usual))
        unsandboxed = settings.unsandboxed_checks and not check.found
        async with self._copies.enter(folder, version) as copy:
            result, report = await run_tests(
                copy.shell,
                check.command,
                timeout=timeout,
                unsandboxed=unsandboxed,
                only=only,
                every_suite=check.found,
            )
        self.count += 1
        self.seconds += result.seconds
        replaced = {*version.borrowed, *version.written}
        rewritten = await to_the_end(
            folder.rewritten, lambda path: path in replaced or is_test_file(path)
        )
        return Run(result, report, rewritten, in_copy=True)


def _identity(command: str, version: Version, only: Scope) -> bytes:
    files = version.tree, sorted(version.borrowed.items()), sorted(version.written.items())
    return hashlib.sha256(repr((command, files, only and sorted(only))).encode()).digest()
