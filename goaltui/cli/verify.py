"""`goaltui verify`: proves the working tree against a commit, whoever wrote it."""

import asyncio
import json
import shlex
import signal
import sys
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Literal

from goaltui.cards import as_markdown
from goaltui.cards.rows import as_text
from goaltui.cli.verify_report import Report
from goaltui.config import Settings
from goaltui.goal.state import Goal
from goaltui.proof.candidates import candidates
from goaltui.proof.saved_checks import saved_checks
from goaltui.review.base import Base, find_base, outside_the_checkout, require_commit
from goaltui.review.commits import open_bench, review_commit
from goaltui.review.review import Reviewed
from goaltui.sandbox.choice import permission_mode
from goaltui.util import debug_log
from goaltui.util.errors import AFTER_SIGNAL, ENDING_SIGNALS, PAUSED, SUCCESS, UserError
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.text import one_line, printable


def verify(
    workspace: Path,
    settings: Settings,
    *,
    base: str | None,
    branch: str | None,
    checks: Sequence[str],
    goal: str | None,
    form: Literal["text", "json", "markdown"],
) -> int:
    """Prints the proof, and returns the exit code."""
    if settings.debug:
        debug_log.start()
    start = find_base(workspace, base, branch)
    commit = require_commit(workspace, branch, "branch") if branch else None
    checks = tuple(checks or saved_checks(workspace))
    wanted = Goal("", goal or "", checks=checks, allow_test_changes=settings.allow_test_changes)
    reviewed = asyncio.run(_until_signal(_review(workspace, settings, start, commit, wanted)))
    if isinstance(reviewed, signal.Signals):
        return AFTER_SIGNAL + reviewed
    advice = "" if reviewed.review.is_proved else _ask_for_check(workspace, settings, reviewed)
    unseen = "" if commit else outside_the_checkout(workspace, start)
    notes = tuple(filter(None, (start.warning, unseen, advice)))
    report = Report(start, reviewed, notes, goal or "")
    if advice and not goal and report.status == "verified":  # nothing at all was tried
        raise UserError(advice)
    if form == "json":
        print(redact(json.dumps(report.as_json())))
    else:
        print(redact(printable((as_text if form == "text" else as_markdown)(report.card()))))
    return SUCCESS if report.status == "verified" else PAUSED


async def _review(
    workspace: Path, settings: Settings, base: Base, commit: str | None, goal: Goal
) -> Reviewed:
    async with AsyncExitStack() as cleanup:
        bench = await cleanup.enter_async_context(open_bench(workspace, settings, _show_progress))
        if goal.text:
            from goaltui.review.alone import open_panel  # slow to import

            panel = await cleanup.enter_async_context(open_panel(workspace, settings))
            bench = replace(bench, panel=panel)
        return await review_commit(bench, base.commit, commit, goal)


async def _until_signal(work: Coroutine[None, None, Reviewed]) -> Reviewed | signal.Signals:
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


def _ask_for_check(workspace: Path, settings: Settings, reviewed: Reviewed) -> str:
    commands = candidates(workspace)
    if tried := reviewed.review.checks:
        cause = f"`{tried[0].command}` passes no test: {one_line(tried[0].output[-300:], 300)}"
    elif commands and settings.auto_check and permission_mode(workspace, settings)[0] == "ask":
        cause = "With no sandbox, only a command that you give is run."
    else:
        cause = " ".join(reviewed.review.unexamined) or "No tests were found that run here."
    example = shlex.quote(next(iter(commands), "make test"))
    return f"{cause} Give a command that runs the tests, as in: goaltui verify --check {example}"


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{one_line(printable(text), 78)}", end="", file=sys.stderr, flush=True)
