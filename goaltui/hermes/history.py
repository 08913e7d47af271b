"""Reads and writes the Phase History of PROGRESS.md, which has an entry for each ended phase."""

import re
from collections.abc import Sequence

from msgspec import Struct

from goaltui.hermes.document import Document, Section, field_value, find_fields
from goaltui.hermes.escaping import code, escape, is_placeholder, plain, unescape
from goaltui.hermes.tasks import Row
from goaltui.hermes.view import PastPhase

TITLES = ("Phase History", "Compact History")


class Ending(Struct, frozen=True):
    """What the history records about a phase."""

    phase: str
    name: str
    status: str
    started: str | None
    ended: str | None
    rows: Sequence[Row]
    commits: Sequence[str] = ()  # in addition to the commits in `rows`
    notes: Sequence[str] = ()


def read_history(document: Document) -> tuple[PastPhase, ...]:
    phases = []
    for entry in _entries(document):
        status = re.search(r"\(([\w ]{1,20})\)$", entry.title)
        title = entry.title[: status.start() if status else None].strip()
        tasks = plain(field_value(entry, "Tasks") or "") or ""
        phases.append(PastPhase(unescape(title), status[1].upper() if status else "", tasks))
    return tuple(phases)


def phase_number(name: str) -> int:
    """Returns the number in "02-export" or "Phase 2 — Export", or 0 if there is none."""
    found = re.match(r"(?:phase[\s_-]?)?([0-9]{1,6})(?![0-9])", name, re.IGNORECASE)
    return int(found[1]) if found else 0


def last_number(document: Document) -> int:
    return max((phase_number(entry.title) for entry in _entries(document)), default=0)


def add_entry(document: Document, ending: Ending) -> None:
    """Adds the phase's entry. If the phase has ended before, updates its entry instead."""
    number = phase_number(ending.phase) or last_number(document) + 1
    title = f"Phase {number} — {escape(ending.name)} ({ending.status})"
    entry = _entry_of(document, ending.phase, title)
    commits = re.findall(r"`([^`]+)`", field_value(entry, "Commits") or "")
    commits += [row.commit for row in ending.rows if row.commit not in ending.commits if row.commit]
    commits += ending.commits
    done = sum(row.status == "DONE" for row in ending.rows)
    notes = [escape(note) for note in (*filter(None, map(_task_note, ending.rows)), *ending.notes)]
    if not is_placeholder(earlier := field_value(entry, "Notes") or ""):
        notes = [earlier, *(note for note in notes if note not in earlier)]
    ended = "Completed" if ending.status == "COMPLETE" else "Stopped"
    for stopped in find_fields([entry], ["Stopped"]):
        entry.replace([stopped.line], [f"- {ended}:"])
    for name, value in {
        "ID": escape(ending.phase),
        "Started": escape(ending.started or "not recorded"),
        ended: escape(ending.ended or "not recorded"),
        "Tasks": f"{done}/{len(ending.rows)} done",
        "Commits": ", ".join(map(code, dict.fromkeys(commits))) or "none",
        "Notes": " · ".join(notes) or "none",
    }.items():
        entry.set_field(name, value, label="{}:")


def reopen(document: Document, phase: str) -> None:
    """Changes COMPLETE to REOPENED in the title of the phase's entry."""
    if entry := _find_entry(document, phase):
        entry.rename(re.sub(r"\(COMPLETE\)$", "(REOPENED)", entry.title))


def _task_note(row: Row) -> str | None:
    remarks = [remark for remark in (row.note, *row.extra) if remark]
    if row.status == "DONE" and not remarks:
        return None
    return ": ".join([f"{row.label} ({row.status or 'no status'})", *remarks])


def _entries(document: Document) -> list[Section]:
    history = document.find(*TITLES)
    below = document.below(history) if history else []
    return [entry for entry in below if entry.level == below[0].level]


def _find_entry(document: Document, phase: str) -> Section | None:
    return next((e for e in _entries(document) if field_value(e, "ID") == escape(phase)), None)


def _entry_of(document: Document, phase: str, title: str) -> Section:
    if entry := _find_entry(document, phase):
        entry.rename(title)
        return entry
    history = document.require(*TITLES)
    below = document.below(history)
    index = document.sections.index(history) + len(below) + 1
    return document.insert(
        index, Section.new(below[0].level if below else history.level + 1, title)
    )
