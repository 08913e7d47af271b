"""Runs one check on one version after another, and never twice on the same."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cached_property

from goaltui.checkout.copies import Copies, CopyError, CopyFolder, Version
from goaltui.goal.state import CheckResult
from goaltui.proof.guard import is_test_file
from goaltui.proof.output import Failures
from goaltui.util.text import one_line
from goaltui.util.threads import to_the_end

MOST_RUNS = 30  # of each check, in one proof
# A run may take this long, or ten times as long as in the workspace, within check_timeout.
SHORTEST_TIMEOUT = 600.0
TIMEOUT_FACTOR = 10
ENDING_CHARACTERS = 1_500


class InconclusiveError(Exception):
    """Running cannot answer the question. The message is one sentence that says why."""


@dataclass(frozen=True)
class Run:
    result: CheckResult
    rewritten: Mapping[str, str] = field(
        default_factory=dict
    )  # the test files that the check wrote

    @property
    def passed(self) -> bool:
        return self.result.passed

    @property
    def ending(self) -> str:
        return self.result.output[-ENDING_CHARACTERS:]

    @cached_property
    def failures(self) -> Failures:
        return Failures(self.result.output)


class SharedCopy:
    """The one copy that all the runs of a proof use. It is made when it is first needed."""

    def __init__(self, copies: Copies, present: str) -> None:
        self.runs = 0
        self._copies = copies
        self._present = present
        self._cleanup = AsyncExitStack()
        self._folder: CopyFolder | None = None
        self._results: dict[tuple[str, bytes], Run] = {}

    @property
    def notes(self) -> list[str]:
        return self._folder.notes if self._folder else []

    def known(self, command: str, version: Version) -> Run | None:
        return self._results.get((command, _identity(version)))

    def remember(self, version: Version, run: Run) -> None:
        self._results[run.result.command, _identity(version)] = run

    async def run(self, command: str, version: Version, timeout: float | None = None) -> Run:
        if self._folder is None:
            making = self._copies.folder(self._present)
            self._folder = await self._cleanup.enter_async_context(making)
        async with self._copies.enter(self._folder, version) as copy:
            self.runs += 1
            result = await copy.run_check(command, timeout)
        run = Run(
            result,
            await to_the_end(
                self._folder.rewritten,
                lambda path: is_test_file(path) or path in {*version.borrowed, *version.written},
            ),
        )
        self.remember(version, run)
        return run

    async def aclose(self) -> None:
        self._folder = None
        await self._cleanup.aclose()


class Runner:
    def __init__(
        self, command: str, copy: SharedCopy, timeout: float, on_progress: Callable[[str], None]
    ) -> None:
        self.command = command
        self.label = label_of(command)
        self._copy = copy
        self._timeout = timeout
        self._on_progress = on_progress
        self._count = 0

    def is_known_to_pass(self, version: Version) -> bool:
        run = self._copy.known(self.command, version)
        return run is not None and run.passed

    async def passes(self, version: Version, purpose: str) -> bool:
        return (await self.run(version, purpose)).passed

    async def run(self, version: Version, purpose: str, *, again: bool = False) -> Run:
        """Runs the check. `purpose` says what is being run, as in "the original tests"."""
        run = None if again else self._copy.known(self.command, version)
        if run is None:
            if self._count >= MOST_RUNS:
                raise InconclusiveError(f"{self.label} reached the limit of {MOST_RUNS} runs.")
            self._count += 1
            self._on_progress(f"running {purpose}: {one_line(self.command, 60)}")
            try:
                run = await self._copy.run(self.command, version, self._timeout)
            except CopyError as error:
                raise InconclusiveError(str(error)) from error
        if run.result.exit_code is None:
            raise InconclusiveError(f"{self.label} did not finish when it ran {purpose}.")
        return run


def label_of(command: str) -> str:
    return f"`{one_line(command, 80)}`"


def unreliable(command: str) -> str:
    return (
        f"{label_of(command)} both failed and passed on the same files. "
        "It may be flaky, or depend on something outside them."
    )


def timeout_for(usual_seconds: float | None, check_timeout: float) -> float:
    if usual_seconds is None:
        return check_timeout
    return min(check_timeout, max(SHORTEST_TIMEOUT, TIMEOUT_FACTOR * usual_seconds))


def _identity(version: Version) -> bytes:
    parts = version.tree, sorted(version.borrowed.items()), sorted(version.written.items())
    return hashlib.sha256(repr(parts).encode()).digest()
