"""Reads and writes HANDOFF.md, which tells the next person how to continue the work."""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from goaltui.goal.state import Goal
from goaltui.hermes import statuses
from goaltui.hermes.document import Document, Section, field_value, find_fields, read_list
from goaltui.hermes.escaping import code, escape, is_placeholder, listed, literal, plain, unescape
from goaltui.hermes.folder import HANDOFF, Blocked, Folder
from goaltui.hermes.phase import is_by_hermes
from goaltui.hermes.tasks import Row
from goaltui.util.text import count, one_line

_ACTION = " — requires developer action: "
_BLOCKERS = ("Open Blockers", "Blockers")
_COMMAND = ("Command to run", "Command")
_OUR_SUMMARY = re.compile(r'The goal ".*\. [0-9,]+ of [0-9,]+ tasks? done.*')
_BLANK = """\
# HANDOFF
- **Created by:** Hermes

## Context Summary

## Last Completed Task

## Next Action

## Open Blockers

## Architectural Notes
"""


class HandoffNotes(Struct, frozen=True):
    phase: str | None
    summary: str
    command: str | None
    reason: str | None
    blockers: tuple[str, ...]
    notes: tuple[str, ...]
    remarks: tuple[str, ...]  # text that people added, each part prefixed with its heading


def read_handoff(folder: Folder) -> HandoffNotes | None:
    if (document := _load(folder)) is None:
        return None
    summary, action = document.find("Context Summary"), document.find("Next Action")
    command = field_value(action, *_COMMAND) or ""
    span = re.match(r"`([^`]+)`", command)
    section, notes = document.find(*_BLOCKERS), document.find("Architectural Notes")
    items = [item.text for item in section.items()] if section else []
    blockers = [re.sub(r"^\[\s?\]\s*", "", text) for text in items if text[:3].lower() != "[x]"]
    return HandoffNotes(
        phase=plain(field_value(document.head("HANDOFF"), "Phase") or ""),
        summary=unescape("\n".join(n.text for n in summary.lines).strip()) if summary else "",
        command=plain(span[1] if span else command),
        reason=unescape(field_value(action, "Reason") or "") or None,
        blockers=tuple(unescape(text) for text in blockers if not is_placeholder(text)),
        notes=read_list(notes),
        remarks=tuple(_remarks(document, summary, [action, section, notes])),
    )


def _remarks(
    document: Document, summary: Section | None, lists: Sequence[Section | None]
) -> Iterator[str]:
    read_whole = (document.head("HANDOFF"), summary, document.find("Last Completed Task"))
    for section in document.sections:
        lines = [] if section in read_whole else section.lines
        if section in lists:
            read = {line for item in section.items() for line in item.lines}
            read |= {found.line for found in find_fields([section], [*_COMMAND, "Reason"])}
            # The specification's template explains its lists in block quotes.
            lines = [line for line in lines if line not in read and not line.text.startswith(">")]
        if not is_placeholder(text := "\n".join(line.text for line in lines).strip()):
            yield f"{section.title}: {text}" if section.title else text


def write_handoff(
    folder: Folder,
    phase: str,
    status: str,
    goal: Goal,
    rows: Sequence[Row],
    old_notes: Collection[str],
    dropped: bool,
) -> None:
    """Updates the file. Replaces `old_notes`, which Hermes wrote, and keeps notes added by hand."""
    document = _load(folder) or Document(_BLANK)
    head = document.head("HANDOFF")
    head.set_field("Date", folder.now())
    head.set_field("Phase", literal(phase))
    head.set_field("STATUS at handoff", status)

    summary = document.require("Context Summary")
    ours = [line for line in summary.lines if _OUR_SUMMARY.fullmatch(line.text.strip())]
    summary.replace(ours, [escape(_summary(goal, rows, dropped))])

    last = next((row for row in reversed(rows) if row.status == "DONE"), None)
    last = last or next((row for row in rows if row.status == "ESCALATED"), None)
    section = document.require("Last Completed Task")
    section.set_field("Task", escape(last.label) if last else "NONE")
    section.set_field("Commit", code(last.commit) if last and last.commit else "N/A")
    section.set_field("Result", last.status if last and last.status else "N/A")

    is_over = dropped or goal.status == "achieved"
    section = document.require("Next Action")
    command = "/accept" if goal.reason == "needs_review" else "/goal resume"
    section.set_field("Command to run", "`/goal TEXT`" if is_over else f"`{command}`")
    section.set_field("Reason", "No goal is open." if is_over else escape(_reason(goal)))

    document.require(*_BLOCKERS).replace_items(
        lambda item: item.rpartition(_ACTION)[2] in statuses.REMEDIES or is_placeholder(item),
        () if is_over else (f"- [ ] {escape(blocker)}" for blocker in _blockers(goal)),
    )
    document.require("Architectural Notes").replace_items(
        lambda item: unescape(item) in (*old_notes, *goal.notes) or is_placeholder(item),
        (f"- {listed(note)}" for note in goal.notes),
    )
    folder.write(HANDOFF, document.text)


def _load(folder: Folder) -> Document | None:
    if (text := folder.read(HANDOFF)) is None:
        return None
    document = Document(text)
    head = document.head("HANDOFF")
    if not is_by_hermes(head) and field_value(head, "STATUS at handoff") is None:
        raise Blocked.unrecognised(HANDOFF, "'Created by: Hermes' or 'STATUS at handoff'")
    return document


def _summary(goal: Goal, rows: Sequence[Row], dropped: bool) -> str:
    if goal.status == "achieved":
        state = "was marked done by the user, unverified" if goal.marked_done else "is achieved"
    else:
        state = "was cleared or replaced" if dropped else "is unfinished"
    left = [row.id or "?" for row in rows if row.status != "DONE"]
    summary = (
        f'The goal "{one_line(goal.text, 160)}" {state}. '
        f"{len(rows) - len(left):,} of {count(len(rows), 'task')} done"
    )
    summary += f"; open: {one_line(', '.join(left), 120)}." if left else "."
    if goal.review and goal.review.verdict.reason.strip():
        summary += f" The judge last said: {one_line(goal.review.verdict.reason, 400)}"
    return summary


def _reason(goal: Goal) -> str:
    if goal.reason == "needs_review":
        return f"{one_line(goal.detail, 400)} Read the changes with /diff first, or /rewind them."
    if goal.status == "active":
        return "The goal was running when this was written."
    cause = f" ({goal.reason})" if goal.reason else ""
    detail = one_line(goal.detail, 400)
    return f"The goal is paused{cause}" + (f": {detail}" if detail else ".")


def _blockers(goal: Goal) -> list[str]:
    blockers = [
        f"{task.id} is escalated: {task.note or task.description}{_ACTION}{statuses.TASK_REMEDY}"
        for task in goal.plan
        if task.status == "ESCALATED"
    ]
    if remedy := statuses.remedy(goal):
        blockers.insert(0, f"{goal.detail or goal.reason}{_ACTION}{remedy}")
    return blockers
