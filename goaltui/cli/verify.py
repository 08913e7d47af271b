"""`goaltui verify`: proves the working tree against a commit, whoever wrote it."""

import asyncio
import json
import shlex
import signal
import sys
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from pathlib import Path

from goaltui.cards.rows import as_text
from goaltui.cli.verify_report import Report
from goaltui.config import Settings
from goaltui.goal.state import Goal
from goaltui.proof.copies import Copies
from goaltui.proof.prover import Prover
from goaltui.proof.verification import Base, find_base, temporary_snapshots, verify_tree
from goaltui.util.errors import AFTER_SIGNAL, ENDING_SIGNALS, PAUSED, SUCCESS, UserError
from goaltui.util.secrets import redact
from goaltui.util.text import one_line, printable
from goaltui.workspace import project
from goaltui.workspace.commands.sandbox import Sandbox, unavailable
from goaltui.workspace.commands.shell import Shell
from goaltui.workspace.snapshots.store import Snapshots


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
    checks = tuple(checks or project.saved_checks(workspace))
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
        shell = Shell(workspace, _sandbox(workspace, settings))
        cleanup.push_async_callback(shell.close)
        copies = Copies(workspace, Snapshots(workspace), shell, settings)
        prover, opinion = Prover(copies), None
        if goal:
            from goaltui.session.second_opinion import SecondOpinion  # slow to import

            opinion = SecondOpinion(workspace, copies, prover)
            await cleanup.enter_async_context(aclosing(opinion))
            await opinion.require_model()
        name = cleanup.enter_context(temporary_snapshots(copies.snapshots))
        seen = await verify_tree(copies, name, base.commit, checks, _show_progress, prover)
        notes = filter(None, (base.warning, "" if checks else _ask_for_check(workspace)))
        report = Report(base, seen, settings.allow_test_changes, tuple(notes))
        if not (goal and opinion) or report.status == "failed":
            return report
        _show_progress("asking the judge and the examiner")
        wanted = Goal(name, goal, checks=checks, allow_test_changes=settings.allow_test_changes)
        may_run_commands = bool(shell.sandbox) or settings.permissions == "full"
        return replace(
            report, goal=goal, review=await opinion.assess(wanted, seen, may_run_commands)
        )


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


def _sandbox(workspace: Path, settings: Settings) -> Sandbox | None:
    """Uses the sandbox where it works. The checks are the user's own, so they run without it."""
    if settings.permissions in ("ask", "full"):
        return None
    if (missing := unavailable(workspace)) and settings.permissions == "sandbox":
        raise UserError(missing)
    return None if missing else Sandbox.from_settings(workspace, settings)


def _ask_for_check(workspace: Path) -> str:
    example = shlex.quote(project.find_test_command(workspace) or "make test")
    return f"Give a command that runs the tests, as in: goaltui verify --check {example}"


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{one_line(printable(text), 78)}", end="", file=sys.stderr, flush=True)
