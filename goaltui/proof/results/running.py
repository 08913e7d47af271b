"""Runs a check with the shims in place, and returns each test's result beside the check's own."""

import asyncio
import shutil
from collections.abc import Collection

from goaltui.goal.state import CheckResult
from goaltui.proof.results.reading import read_report
from goaltui.proof.results.report import Report, TestId
from goaltui.proof.results.switches import prepare
from goaltui.sandbox.shell import Shell


async def run_tests(
    shell: Shell,
    command: str,
    *,
    timeout: float,
    unsandboxed: bool = False,
    only: Collection[TestId] | None = None,
    every_suite: bool = False,
) -> tuple[CheckResult, Report | None]:
    """Runs the command to its last test, even if it says to stop at the first failure.

    With `only`, runners that can do so leave other tests out, so the exit code says little. An id
    with no name stands for its whole file or folder.

    With `every_suite`, a runner whose tests fail exits with 0, so that `&&`, make or a monorepo's
    tool goes on to the next one. The check as a whole still fails.
    """
    workspace = shell.view.workspace
    top, seen_top = shell.exchange_folder(unsandboxed)
    # Node's coverage leaves out whatever is in a folder of this name.
    folder, seen = top / "node_modules", seen_top / "node_modules"
    try:
        wrapped = await asyncio.to_thread(prepare, folder, seen, workspace, command, only)
        if every_suite:
            (folder / "go-on").touch()
        ran = await shell.run(wrapped, timeout=timeout, unsandboxed=unsandboxed, is_check=True)
        code = 1 if ran.exit_code == 0 and (folder / "went-on").exists() else ran.exit_code
        result = CheckResult(command, code, ran.output, round(ran.seconds, 3))
        if ran.exit_code is None:
            return result, None
        return result, await asyncio.to_thread(read_report, folder, workspace)
    finally:
        shutil.rmtree(top, ignore_errors=True)
