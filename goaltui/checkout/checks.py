"""Runs a check, and cuts its output."""

from goaltui.config import Settings
from goaltui.goal.state import CheckResult
from goaltui.sandbox.shell import Shell
from goaltui.util.records import replace
from goaltui.util.text import clip

FAILED_OUTPUT_CHARACTERS = 12_000
PASSED_OUTPUT_CHARACTERS = 1_500


async def run_check(
    shell: Shell, command: str, settings: Settings, timeout: float | None = None
) -> CheckResult:
    """Runs one check, and returns as much of its output as the shell keeps."""
    result = await shell.run(
        command,
        timeout=timeout or settings.check_timeout,
        unsandboxed=settings.unsandboxed_checks,
        is_check=True,
    )
    return CheckResult(command, result.exit_code, result.output, round(result.seconds, 3))


def shortened(result: CheckResult) -> CheckResult:
    """Cuts the output to what is worth storing and showing to a model."""
    limit = PASSED_OUTPUT_CHARACTERS if result.passed else FAILED_OUTPUT_CHARACTERS
    return replace(result, output=clip(result.output, limit))
