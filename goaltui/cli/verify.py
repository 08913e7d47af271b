"""`goaltui verify`: proves the working tree against a commit, whoever wrote it."""

import asyncio
import json
import shlex
import signal
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from goaltui import cards
from goaltui.cards import Card, Row
from goaltui.config import Settings
from goaltui.goal.proof import OUTCOME_NAMES, RESULT_NAMES
from goaltui.goal.state import Finding
from goaltui.proof.copies import Copies
from goaltui.proof.verification import (
    Base,
    Verification,
    find_base,
    temporary_snapshots,
    verify_tree,
)
from goaltui.util.codec import Json, to_builtins
from goaltui.util.errors import AFTER_SIGNAL, ENDING_SIGNALS, PAUSED, SUCCESS, UserError
from goaltui.util.secrets import redact
from goaltui.util.text import count, ending, one_line, printable
from goaltui.workspace import project
from goaltui.workspace.commands import sandbox
from goaltui.workspace.commands.shell import Shell
from goaltui.workspace.snapshots.store import Snapshots

Status = Literal["verified", "failed", "needs_review"]

OUTPUT_LINES = 20
ITEMS_SHOWN = 10  # of the new tests with one result, and of the harmless changes
_TITLES: dict[Status, str] = {
    "verified": "✓ Verified",
    "failed": "✗ Failed",
    "needs_review": "! Needs review",
}


@dataclass(frozen=True, slots=True)
class _Result:
    status: Status
    detail: str
    base: Base
    seen: Verification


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
    checks = checks or project.saved_checks(workspace)
    if not checks:
        example = shlex.quote(project.find_test_command(workspace) or "make test")
        raise UserError(
            f"Give a command that runs the tests, as in: goaltui verify --check {example}"
        )
    result = asyncio.run(_until_signal(workspace, settings, start, checks))
    if isinstance(result, signal.Signals):
        return AFTER_SIGNAL + result
    text = json.dumps(_as_json(result)) if as_json else printable(cards.as_text(_card(result)))
    print(redact(text))
    return SUCCESS if result.status == "verified" else PAUSED


async def _until_signal(
    workspace: Path, settings: Settings, base: Base, checks: Sequence[str]
) -> _Result | signal.Signals:
    """A signal cancels the work, so that its commands are stopped and its copy is removed."""
    work = asyncio.create_task(_verify(workspace, settings, base, checks))
    received: list[signal.Signals] = []

    def stop(number: signal.Signals) -> None:
        if not received:
            work.cancel()
        received.append(number)

    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    await asyncio.wait([work])
    _show_progress("")
    return received[0] if work.cancelled() else work.result()


async def _verify(
    workspace: Path, settings: Settings, base: Base, checks: Sequence[str]
) -> _Result:
    snapshots = Snapshots(workspace)
    shell = _shell(workspace, settings)
    try:
        with temporary_snapshots(snapshots) as name:
            copies = Copies(workspace, snapshots, shell, settings)
            seen = await verify_tree(copies, name, base.commit, checks, _show_progress)
    finally:
        await shell.close()
    if base.warning:
        seen = replace(seen, proof=replace(seen.proof, notes=(base.warning, *seen.proof.notes)))
    return _Result(*_decide(seen, settings), base, seen)


def _shell(workspace: Path, settings: Settings) -> Shell:
    """Uses the sandbox where it works. The checks are the user's own, so they run without it."""
    if settings.permissions in ("ask", "full"):
        return Shell(workspace, None)
    if missing := sandbox.unavailable(workspace):
        if settings.permissions == "sandbox":
            raise UserError(missing)
        return Shell(workspace, None)
    return Shell(workspace, sandbox.Sandbox.from_settings(workspace, settings))


def _decide(seen: Verification, settings: Settings) -> tuple[Status, str]:
    if failed := [result for result in seen.checks if not result.passed]:
        return "failed", f"The check `{one_line(failed[0].command, 80)}` fails."
    passing = "The check passes" if len(seen.checks) == 1 else "The checks pass"
    changes = [found for found in seen.findings if not _is_harmless(found, seen)]
    if not changes:
        return "verified", f"{passing}{', with the original tests too' if seen.findings else ''}."
    if settings.allow_test_changes:
        return "verified", f"{passing}, and you allowed {count(len(changes), 'test change')}."
    return "needs_review", f"{passing}, but {count(len(changes), 'test change')} must be reviewed."


def _is_harmless(finding: Finding, seen: Verification) -> bool:
    return seen.proof.change(finding.key).outcome == "harmless"


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        line = one_line(printable(text), 78)
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def _as_json(result: _Result) -> Json:
    seen = result.seen
    return {
        "type": "result",
        "status": result.status,
        "detail": result.detail,
        "base": result.base.commit,
        "checks": to_builtins(seen.checks),
        "files": to_builtins(seen.files),
        "findings": to_builtins(seen.findings),
        "leads": seen.leads,
        "proof": to_builtins(seen.proof),
    }


def _card(result: _Result) -> Card:
    seen, base = result.seen, result.base
    changed = f"{count(len(seen.files), 'file')} changed" if seen.files else "No file changed"
    rows = [Row(f"{changed} since {base.commit[:7]} ({base.description})")]
    rows += [*_check_rows(seen), *_change_rows(seen), *_new_test_rows(seen)]
    if remarks := (*seen.leads, *seen.proof.notes):
        rows += [Row("Notes", "heading"), *(Row(text, mark="-", indent=2) for text in remarks)]
    return Card("info", f"{_TITLES[result.status]}. {result.detail}", tuple(rows))


def _check_rows(seen: Verification) -> Iterator[Row]:
    for result in seen.checks:
        how = f"{ending(result.exit_code)}, {result.seconds:.1f}s"
        yield Row(f"{result.command}  ({how})", mark="✓" if result.passed else "✗")
        if not result.passed and (lines := result.output.strip().splitlines()):
            yield Row("\n".join(line[:400] for line in lines[-OUTPUT_LINES:]), indent=4)


def _change_rows(seen: Verification) -> Iterator[Row]:
    harmless = [found for found in seen.findings if _is_harmless(found, seen)]
    reasons: dict[str, list[Finding]] = {}
    for found in (found for found in seen.findings if found not in harmless):
        proved = seen.proof.change(found.key)
        heading = f"{OUTCOME_NAMES[proved.outcome].capitalize()}. {proved.why}"
        reasons.setdefault(heading, []).append(found)
    for heading, findings in reasons.items():
        yield Row(heading, "heading")
        for found in findings:
            yield Row(_described(found), mark="!", indent=2)
            if found.excerpt:
                yield Row(found.excerpt, "diff", indent=4)
    if harmless:
        yield Row("Harmless. The original tests pass on the new code.", "heading")
        yield from _listed(list(map(_described, harmless)), "✓")


def _new_test_rows(seen: Verification) -> Iterator[Row]:
    for result, meaning in RESULT_NAMES.items():
        tests = [test for test in seen.proof.new_tests if test.result == result]
        for why in dict.fromkeys(test.why for test in tests):
            names = [": ".join(filter(None, (t.path, t.name))) for t in tests if t.why == why]
            yield Row(f"New test: {meaning}. {why}".strip(), "heading")
            yield from _listed(names, "✓" if result == "fails_before" else "-")


def _described(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{place}: {finding.summary}"


def _listed(items: Sequence[str], mark: str) -> Iterator[Row]:
    yield from (Row(one_line(item, 200), mark=mark, indent=2) for item in items[:ITEMS_SHOWN])
    if len(items) > ITEMS_SHOWN:
        yield Row(f"and {len(items) - ITEMS_SHOWN:,} more", indent=2)
