"""`goaltui verify`: proves the working tree against a commit, whoever wrote it."""

import asyncio
import json
import shlex
import signal
import sys
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from goaltui.cards.rows import as_text
from goaltui.cli.verify_report import Report
from goaltui.config import Settings
from goaltui.goal.state import Goal
from goaltui.proof.saved_checks import find_test_command, saved_checks
from goaltui.review.base import Base, find_base
from goaltui.review.commits import open_bench, review_commit
from goaltui.util.errors import AFTER_SIGNAL, ENDING_SIGNALS, PAUSED, SUCCESS, UserError
from goaltui.util.secrets import redact
from goaltui.util.text import one_line, printable


def verify(
    workspace: Path,
    settings: Settings,
    *,
    base: str | None,
    checks: Sequence[str],
    goal: str | None,
    as_json: bool,
) -> int:
    """Prints the proof, and returns the exit code."""
    start = find_base(workspace, base)
    checks = tuple(checks or saved_checks(workspace))
    report = asyncio.run(_until_signal(_verify(workspace, settings, start, checks, goal)))
    if isinstance(report, signal.Signals):
        return AFTER_SIGNAL + report
    if not checks and not goal and report.status == "verified":  # nothing at all was tried
        raise UserError(_ask_for_check(workspace))
    print(redact(json.dumps(report.as_json()) if as_json else printable(as_text(report.card()))))
    return SUCCESS if report.status == "verified" else PAUSED


async def _verify(
    workspace: Path, settings: Settings, base: Base, checks: tuple[str, ...], goal: str | None
) -> Report:
    async with AsyncExitStack() as cleanup:
        bench = await cleanup.enter_async_context(open_bench(workspace, settings, _show_progress))
        if goal:
            from goaltui.review.alone import open_panel  # slow to import

            panel = await cleanup.enter_async_context(open_panel(workspace, settings))
            bench = replace(bench, panel=panel)
        wanted = Goal("", goal or "", checks=checks, allow_test_changes=settings.allow_test_changes)
        reviewed = await review_commit(bench, base.commit, None, wanted)
    notes = filter(None, (base.warning, "" if checks else _ask_for_check(workspace)))
    return Report(base, reviewed, tuple(notes), goal or "")


async def _until_signal(work: Coroutine[None, None, Report]) -> Report | signal.Signals:
    """A signal cancels the work, so that its commands are stopped and its copy is removed."""
    task = asyncio.create_task(work)
    received: list[signal.Signals] = []

    def stop(number: signal.Signals) -> None:
        if not received:
            task.cancel()
        received.append(number)

    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    await asyncio.wait([task])
    _show_progress("")
    return received[0] if task.cancelled() else task.result()


def _ask_for_check(workspace: Path) -> str:
    example = shlex.quote(find_test_command(workspace) or "make test")
    return f"Give a command that runs the tests, as in: goaltui verify --check {example}"


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{one_line(printable(text), 78)}", end="", file=sys.stderr, flush=True)
