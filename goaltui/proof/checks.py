"""Runs the user's checks, and remembers which commands the user has confirmed."""

import asyncio
import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui.config import Settings
from goaltui.goal.state import CheckResult
from goaltui.sandbox.shell import Shell
from goaltui.util import paths
from goaltui.util.codec import to_json
from goaltui.util.text import one_line

if TYPE_CHECKING:
    from goaltui.proof.runs import Run

LEFTOVERS_SHOWN = 10


class Checks:
    def __init__(self, workspace: Path, shell: Shell, settings: Settings) -> None:
        self._shell = shell
        self._settings = settings
        self._confirmed = paths.workspace_state(workspace) / "confirmed-checks"
        self._one_at_a_time = asyncio.Lock()  # two test runs at once can fail each other
        self.tried: dict[str, CheckResult | None] = {}  # first runs; None while one is under way
        self._jobs: tuple[str, ...] = ()
        self._temp_files: set[str] = set()
        self._dependencies: set[str] = set()
        self._made_by_checks: set[str] = set()

    def forget_trials(self, commands: Iterable[str]) -> None:
        for command in commands:
            self.tried.pop(command, None)

    async def run(self, command: str) -> "Run":
        from goaltui.proof.results.running import run_tests  # a chat never needs these
        from goaltui.proof.runs import Run

        timeout, unsandboxed = self._settings.check_timeout, self._settings.unsandboxed_checks
        async with self._one_at_a_time:
            self._jobs = self._shell.running_jobs()
            temp_files, dependencies = await self._unseen_files()
            self._temp_files = temp_files - self._made_by_checks
            self._dependencies = dependencies - self._made_by_checks
            ran = await run_tests(self._shell, command, timeout=timeout, unsandboxed=unsandboxed)
            self._made_by_checks |= (
                set().union(*await self._unseen_files()) - temp_files - dependencies
            )
        return Run(*ran)

    def left_behind(self) -> tuple[str, ...]:
        """Lists the jobs, temporary files and changed packages that the last check could use."""
        notes = [
            f"The background job `{one_line(job, 120)}` was running when the checks ran."
            for job in self._jobs
        ]
        if self._temp_files:
            notes.append(f"The checks could see files left by the agent: {_some(self._temp_files)}")
        if self._dependencies:
            notes.append(f"The agent changed or added installed code: {_some(self._dependencies)}")
        return tuple(notes)

    def is_confirmed(self, command: str) -> bool:
        """Returns whether the user confirmed it, which a command from a project's file needs."""
        return self._marker(command).exists()

    def confirm(self, command: str) -> None:
        with suppress(OSError):  # the user is then asked again another time
            paths.make_private(self._confirmed)
            self._marker(command).touch(0o600)

    async def _unseen_files(self) -> tuple[set[str], set[str]]:
        """Returns the temporary files and the changed dependencies. No snapshot holds these."""
        changed = await self._shell.changed_dependencies()
        return set(self._shell.temp_files()), set(map(str, changed))

    def _marker(self, command: str) -> Path:
        return self._confirmed / hashlib.sha256(to_json(command)).hexdigest()


def _some(files: Collection[str]) -> str:
    listed = ", ".join(one_line(file, 160) for file in sorted(files)[:LEFTOVERS_SHOWN])
    rest = len(files) - LEFTOVERS_SHOWN
    return f"{listed} and {rest:,} more" if rest > 0 else listed
