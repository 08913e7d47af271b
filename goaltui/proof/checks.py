"""Runs the user's checks, and remembers which commands the user has vouched for."""

import asyncio
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from goaltui.config import Settings
from goaltui.goal.state import CheckResult
from goaltui.util import paths
from goaltui.util.codec import to_json
from goaltui.util.text import clip
from goaltui.workspace.commands.shell import Shell

FAILED_OUTPUT_CHARACTERS = 12_000
PASSED_OUTPUT_CHARACTERS = 1_500


class Checks:
    def __init__(self, workspace: Path, shell: Shell, settings: Settings) -> None:
        self._shell = shell
        self._settings = settings
        self._confirmed = paths.workspace_state(workspace) / "confirmed-checks"
        self._one_at_a_time = asyncio.Lock()  # two test runs at once can fail each other
        self._tried: set[str] = set()

    def claim_trial(self, command: str) -> bool:
        """True for the one caller who should give a newly set check its first run."""
        is_first = command not in self._tried
        self._tried.add(command)
        return is_first

    def forget_trials(self, commands: Iterable[str]) -> None:
        self._tried.difference_update(commands)

    async def run(self, command: str) -> CheckResult:
        async with self._one_at_a_time:
            result = await self._shell.run(
                command,
                timeout=self._settings.check_timeout,
                unsandboxed=self._settings.unsandboxed_checks,
                is_check=True,
            )
        limit = PASSED_OUTPUT_CHARACTERS if result.exit_code == 0 else FAILED_OUTPUT_CHARACTERS
        output = clip(result.output, limit)
        return CheckResult(command, result.exit_code, output, round(result.seconds, 3))

    def is_confirmed(self, command: str) -> bool:
        """A command read from the workspace's files may run only if this is so."""
        return self._marker(command).exists()

    def confirm(self, command: str) -> None:
        with suppress(OSError):  # the user is then asked again another time
            paths.make_private(self._confirmed)
            self._marker(command).touch(0o600)

    def _marker(self, command: str) -> Path:
        return self._confirmed / hashlib.sha256(to_json(command)).hexdigest()
