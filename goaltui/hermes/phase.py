"""Reads and writes one phase's SPEC.md, PLAN.md and CONTRACT.md."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct

from goaltui.goal.state import Goal
from goaltui.hermes.document import Document, Line, Section, field_value, read_list
from goaltui.hermes.escaping import code, listed, literal, plain, quoted, uncode, unescape, unquoted
from goaltui.hermes.folder import Blocked, Folder, is_safe_name
from goaltui.hermes.history import phase_number
from goaltui.hermes.tasks import PLAN_COLUMNS, Row, TaskTable, read_commit

SPEC, PLAN, CONTRACT, SUMMARY = "SPEC.md", "PLAN.md", "CONTRACT.md", "EXECUTION-SUMMARY.md"
FILES = (SPEC, PLAN, CONTRACT, SUMMARY)
SIGNATURE = "- **Created by:** Hermes"


class Spec(Struct, frozen=True):
    goal: Goal  # only its id, text, subgoals and checks
    started: str | None
    base: str | None  # HEAD when the phase began


class Plan(Struct, frozen=True):
    rows: tuple[Row, ...] = ()
    notes: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()  # includes the commits of tasks that were later removed


class Phase(Struct, frozen=True):
    folder: Folder
    id: str

    @classmethod
    def named(cls, folder: Folder, name: str | None) -> "Phase | None":
        """Returns the phase, or None if `name` is not safe as a folder's name."""
        return cls(folder, name) if name and is_safe_name(name) else None

    @classmethod
    def of(cls, folder: Folder, goal: Goal) -> "Phase | None":
        phases = (cls.named(folder, name) for name in reversed(folder.names("phases")))
        return next((phase for phase in phases if phase and phase.belongs_to(goal)), None)

    @classmethod
    def new(cls, folder: Folder, goal: Goal, after: int) -> "Phase":
        number = max([after, *map(phase_number, folder.names("phases"))]) + 1
        letters = unicodedata.normalize("NFKD", goal.text[:200]).encode("ascii", "ignore").decode()
        slug = "-".join(re.findall(r"[a-z0-9]+", letters.lower())[:5])[:32].strip("-")
        return cls(folder, f"{number:02}-{slug or 'goal'}")

    def file(self, name: str) -> str:
        return f"phases/{self.id}/{name}"

    def belongs_to(self, goal: Goal) -> bool:
        with suppress(Blocked):
            spec = self.spec()
            return spec is not None and spec.goal.id == goal.id
        return False

    def spec(self) -> Spec | None:
        if (text := self.folder.read(self.file(SPEC))) is None:
            return None
        document = Document(text)
        head, section = document.head("SPEC"), document.find("Goal")
        wording = unquoted([line.text for line in _goal_lines(section)]) if section else ""
        if not wording.strip():
            raise Blocked.unrecognised(self.file(SPEC), "the goal's text under '## Goal'")
        given = plain(field_value(head, "Goal ID") or "") or ""
        derived = hashlib.sha256(self.id.encode()).hexdigest()[:12]
        goal = Goal(
            id=given if re.fullmatch(r"\w[\w.-]{0,99}", given) else derived,
            text=wording,
            subgoals=read_list(document.find("Subgoals")),
            checks=_read_checks(document.find("Checks")),
        )
        started = plain(field_value(head, "Started") or "")
        return Spec(goal, started, read_commit(field_value(head, "Base commit") or ""))

    def create_spec(self, goal: Goal, head: str | None) -> None:
        fields = {
            "Goal ID": literal(goal.id),
            "Started": self.folder.now(),
            "Base commit": code(head) if head else "N/A",
        }
        self._write_criteria(SPEC, self._blank("SPEC", fields), Goal(goal.id, ""), goal)

    def change_spec(self, before: Goal, goal: Goal) -> None:
        """Writes only what differs between the two goals, so that edits by hand are kept."""
        if self.spec():
            document = Document(self.folder.read(self.file(SPEC)) or "")
            self._write_criteria(SPEC, document, before, goal)

    def sign(self, goal: Goal) -> None:
        """Writes CONTRACT.md with what the user approved. Later changes go only to SPEC.md."""
        document = self._blank("CONTRACT", {"Status": "SIGNED", "Signed": self.folder.now()})
        self._write_criteria(CONTRACT, document, Goal(goal.id, ""), goal)

    def plan(self) -> Plan | None:
        document = self._plan_document()
        return _read_plan(document) if document else None

    def write_plan(self, before: Goal, goal: Goal) -> None:
        document = self._plan_document() or self._blank("PLAN", {"Status": "APPROVED"})
        commits = [*_read_plan(document).commits, *(t.commit for t in goal.plan if t.commit)]
        listing = ", ".join(map(code, dict.fromkeys(commits)))
        document.head("PLAN").set_field("Commits", listing or "none")
        ours = {task.id for task in before.plan}
        TaskTable(document.require("Tasks")).update(goal.plan, ours, PLAN_COLUMNS)
        notes = [f"- {listed(note)}" for note in goal.notes]
        _change(document.require("Notes"), before.notes + goal.notes, notes, unescape)
        self.folder.write(self.file(PLAN), document.text)

    def _plan_document(self) -> Document | None:
        if (text := self.folder.read(self.file(PLAN))) is None:
            return None
        document = Document(text)
        if not is_by_hermes(document.head("PLAN")):
            raise Blocked.unrecognised(self.file(PLAN), "'Created by: Hermes' under the title")
        return document

    def _blank(self, title: str, fields: dict[str, str]) -> Document:
        lines = [f"# {title}", SIGNATURE, f"- **Phase:** {literal(self.id)}"]
        return Document("\n".join([*lines, *(f"- **{k}:** {v}" for k, v in fields.items())]))

    def _write_criteria(self, name: str, document: Document, before: Goal, goal: Goal) -> None:
        section = document.require("Goal")
        if goal.text != before.text:
            section.replace(_goal_lines(section), quoted(goal.text))
        subgoals = [f"{n}. {listed(text)}" for n, text in enumerate(goal.subgoals, 1)]
        checks = [f"- {code(command)}" for command in goal.checks]
        _change(document.require("Subgoals"), before.subgoals + goal.subgoals, subgoals, unescape)
        _change(document.require("Checks"), before.checks + goal.checks, checks, uncode)
        self.folder.write(self.file(name), document.text)


def is_by_hermes(head: Section) -> bool:
    return "hermes" in (field_value(head, "Created by") or "").lower()


def _goal_lines(section: Section) -> list[Line]:
    """Returns the section's opening block quote, or all its text if there is none."""
    lines = section.lines
    quotes = [n for n, line in enumerate(lines) if line.text.lstrip().startswith(">")]
    filled = [n for n, line in enumerate(lines) if line.text.strip()]
    if quotes and quotes[0] == filled[0]:
        return lines[quotes[0] : quotes[-1] + 1]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _change(
    section: Section, ours: Sequence[str], lines: list[str], read: Callable[[str], str]
) -> None:
    section.replace_items(lambda item: read(item) in ours, lines)


def _read_checks(section: Section | None) -> tuple[str, ...]:
    items = [item.text for item in section.items()] if section else []
    return tuple(uncode(item) for item in items if item.startswith("`") or plain(item))


def _read_plan(document: Document) -> Plan:
    tasks = document.find("Tasks")
    commits = re.findall(r"`([^`]+)`", field_value(document.head("PLAN"), "Commits") or "")
    rows = tuple(TaskTable(tasks).rows) if tasks else ()
    return Plan(rows, read_list(document.find("Notes")), tuple(commits))
