"""Reads and appends to EXECUTION-SUMMARY.md, a phase's log of changes, verdicts and failures."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from goaltui.goal.state import Goal, Review
from goaltui.hermes.document import Document
from goaltui.hermes.escaping import escape, literal, quoted, unescape
from goaltui.hermes.folder import Blocked
from goaltui.hermes.phase import SIGNATURE, SUMMARY, Phase, Plan, is_by_hermes
from goaltui.util.text import clip

CHECK_FAILED = "Check failed"
TESTS_WEAKENED = "Tests weakened"
TASK_ESCALATED = "Task escalated"
GOAL_ESCALATED = "Goal escalated"
VERIFICATION_FAILED = "Verification failed"
_TASK_EVENTS = {
    "TODO": "Task reopened",
    "IN_PROGRESS": "Task started",
    "DONE": "Task completed",
    "ESCALATED": TASK_ESCALATED,
}
_ENTRY = re.compile(r"^[-*+] [0-9T:Z-]+ — ([\w .]+): (.*)", re.MULTILINE)
_DETAIL_CHARACTERS = 1_500
_HEAD_CHARACTERS = 4_000

# What happened, its subject, and output to quote below it.
Entry = tuple[str, str, str]


def append(phase: Phase, entries: Sequence[Entry]) -> None:
    if not entries:
        return
    blank = f"# EXECUTION SUMMARY\n{SIGNATURE}\n- **Phase:** {literal(phase.id)}\n\n## Log"
    lines = [(_read(phase) or blank).rstrip("\n")]
    for event, subject, output in entries:
        lines.append(
            f"- {phase.folder.now()} — {event}: {escape(clip(subject, _DETAIL_CHARACTERS))}"
        )
        if output.strip():
            lines += [f"  {line}" for line in quoted(clip(output.strip(), _DETAIL_CHARACTERS))]
    phase.folder.write(phase.file(SUMMARY), "\n".join(lines) + "\n")


def subjects(phase: Phase) -> list[tuple[str, str]]:
    """Returns each logged event with its subject, oldest first."""
    return [(event, unescape(text)) for event, text in _ENTRY.findall(_read(phase) or "")]


def ends_with_findings(phase: Phase) -> bool:
    """Returns whether the last logged review found weakened tests."""
    found = last_found = False
    with suppress(Blocked):
        for event, _ in subjects(phase):
            if event.startswith("Verification"):
                found, last_found = False, found
            found |= event == TESTS_WEAKENED
    return last_found


def plan_entries(old: Plan | None, goal: Goal) -> Iterator[Entry]:
    rows = {row.id: row for row in old.rows} if old else {}
    if goal.plan and not rows:
        yield "PLAN.md created", f"PLANNED, {len(goal.plan)} in all", ""
        yield "PLAN.md approved", "AUDITED", ""
    for task in goal.plan:
        row = rows.pop(task.id, None)
        remarks = "".join(f" ({remark})" for remark in (task.commit, task.note) if remark)
        subject = f"{task.id} — {task.description}{remarks}"
        if task.status != (row.status if row else "TODO"):
            yield _TASK_EVENTS[task.status], subject, ""
        elif task.note != (row.note if row else ""):
            yield "Task annotated", subject, ""


def review_entries(review: Review) -> Iterator[Entry]:
    for check in review.checks:
        if not check.passed:
            ending = "did not finish" if check.exit_code is None else f"exit {check.exit_code}"
            yield CHECK_FAILED, f"{check.command} ({ending})", check.output
    for finding in review.findings:
        yield TESTS_WEAKENED, f"{finding.path}: {finding.summary}", finding.excerpt
    verdict = review.verdict
    event = "Verification passed" if verdict.verdict == "done" else VERIFICATION_FAILED
    marks = (
        f"Criterion {mark.id} {'met' if mark.met else 'not met'}: {mark.evidence}"
        for mark in verdict.criteria
    )
    yield event, verdict.reason or verdict.verdict, "\n".join(marks)


def _read(phase: Phase) -> str | None:
    text = phase.folder.read(phase.file(SUMMARY))
    if text is not None and not is_by_hermes(Document(text[:_HEAD_CHARACTERS]).head("EXECUTION")):
        raise Blocked.unrecognised(phase.file(SUMMARY), "'Created by: Hermes' under the title")
    return text
