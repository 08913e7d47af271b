"""Reads and writes PROGRESS.md.

Pantheon, the framework that Hermes comes from, has two layouts for this file: one in its
specification and one in its template. Both are read, and the specification's is written.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, takewhile

from goaltui.goal.state import Task
from goaltui.hermes import history
from goaltui.hermes.document import Document, Field, Line, Section, find_fields, key
from goaltui.hermes.escaping import code, escape, literal, plain, unescape
from goaltui.hermes.folder import PROGRESS, Blocked, Folder
from goaltui.hermes.tasks import COLUMNS, Row, TaskTable, read_commit, status_key
from goaltui.hermes.view import PIPELINE
from goaltui.util.text import one_line

_STATE_TITLES = ("Current State", "Phase Handoffs & State")
_TASK_TITLES = ("Task List", "Phase Tasks Progress", "Tasks")
_SECTIONS = (_STATE_TITLES, _TASK_TITLES, history.TITLES)
_HEAD_FIELDS = ("Project", "Phase", "STATUS", "Last updated")
_OPTIONAL_FIELDS = ("Initialized at", "Started", "Goal ID")
_STATE_FIELDS = (
    *("Spec", "Plan", "Contract", "Verification", "Total tasks", "Completed tasks"),
    *("Current task", "Next pending task", "Last commit"),
)
_TEMPLATE_NAMES = {
    "Phase": "Current Phase",
    "STATUS": "Phase Status",
    "Next pending task": "Pending Tasks",
    "Last commit": "Last Commit Hash",
}
_TEMPLATE_ONLY = ("Last Completed Task", "Next Command")
_TEMPLATE_FIELDS = (*_HEAD_FIELDS, "Current task", *_STATE_FIELDS[-2:], *_TEMPLATE_ONLY)
_STATUSES = {key(status): status for status in PIPELINE} | {"completed": "COMPLETE"}
_EXPECTED = f"a line such as '- **STATUS:** IN_PROGRESS', with one of {', '.join(PIPELINE)}"
_BLANK = """\
# PROGRESS
- **Project:** {project}
- **Phase:** NONE
- **STATUS:** INITIALIZED
- **Last updated:** {now}
- **Initialized at:** {now}

## Current State

## Task List

## Phase History
> Compressed summaries of completed phases.
"""


class Progress:
    def __init__(self, text: str, name: str = PROGRESS) -> None:
        self.document = Document(text, chain(*_SECTIONS))
        self._head = _head_of(self.document)
        self._state = _state_of(self.document)
        self._tasks = self.document.find(*_TASK_TITLES)
        self.status = self._read_status(name)
        self.rows = self._read_rows()
        self._as_loaded = text

    @classmethod
    def load(cls, folder: Folder, name: str = PROGRESS) -> "Progress | None":
        text = folder.read(name)
        return None if text is None else cls(text, name)

    @classmethod
    def require(cls, folder: Folder) -> "Progress":
        if progress := cls.load(folder):
            return progress
        raise Blocked(
            PROGRESS,
            "not found",
            "If this workspace is new, set a goal or run /pantheon:init. "
            "Otherwise restore .pantheon/PROGRESS.md by hand.",
        )

    @classmethod
    def blank(cls, project: str, now: str) -> "Progress":
        progress = cls(_BLANK.format(project=literal(project), now=now))
        progress.reset(None, None)
        return progress

    # Reading

    def value(self, name: str) -> str | None:
        """Returns a field's Markdown, or None if it is missing, empty or has conflicting values."""
        values = {self._value_of(found) for found in self._find(name)}
        return values.pop() or None if len(values) == 1 else None

    def text(self, name: str) -> str | None:
        return plain(self.value(name) or "")

    @property
    def project(self) -> str | None:
        titled = re.fullmatch(r"(?i)\W*progress\s*[-–—:]\s*(.+)", self._head.title)
        return self.text("Project") or (plain(titled[1]) if titled else None)

    @property
    def phase(self) -> str | None:
        return self.text("Phase")

    @property
    def is_open(self) -> bool:
        """Returns whether a phase has begun and has not been completed."""
        begun = bool(self.rows) or (self.phase is not None and self.status != "INITIALIZED")
        return begun and self.status != "COMPLETE"

    @property
    def last_commit(self) -> str | None:
        return read_commit(self.value("Last commit") or "")

    @property
    def last_completed(self) -> str | None:
        if self._find("Last Completed Task"):
            return self.task_id("Last Completed Task")
        return next((row.id for row in reversed(self.rows) if row.status == "DONE"), None)

    def task_id(self, name: str) -> str | None:
        """Returns the ID of the first task that the field names."""
        value = self.value(name) or ""
        whole = unescape(value)
        known = next((row.id for row in self.rows if whole == row.label), None)
        first_word = re.split(r"[\s,;:—–]", value.lstrip("["))[0].rstrip("]")
        return known or plain(first_word)

    def gaps(self) -> Iterator[str]:
        template = self._is_template()
        for name in _TEMPLATE_FIELDS if template else (*_HEAD_FIELDS, *_STATE_FIELDS):
            if name == "STATUS" or self.value(name) or (name == "Project" and self.project):
                continue
            shown = _TEMPLATE_NAMES.get(name, name) if template else name
            lines = [str(found.line.number) for found in self._find(name)]
            yield f"{shown} (lines {' and '.join(lines[:4])} disagree)" if lines[1:] else shown
        columns = next((table.columns for table in self._tables()), [])
        has_loose_tasks = self._tasks is None or bool(self._tasks.items())
        if not columns and (has_loose_tasks or self.text("Total tasks") not in (None, "0")):
            yield "Task List"
        yield from (
            f"Task List: {name} column" for name in COLUMNS if columns and name not in columns
        )
        for row in self.rows:
            cells = zip(COLUMNS, (row.id, row.description, row.status), strict=False)
            lacking = (name for name, value in cells if value is None and name in columns)
            yield from (f"{name} of {row.id or 'the task'} (line {row.line})" for name in lacking)

    def _tables(self) -> list[TaskTable]:
        """Returns the task tables, including any under a subheading that has IDs and statuses."""
        tables = map(TaskTable, self.document.with_subsections(self._tasks))
        return [
            table
            for table in tables
            if {"Task ID", "Status"} <= set(table.columns)
            or (table.columns and table.section is self._tasks)
        ]

    def _read_rows(self) -> list[Row]:
        return [row for table in self._tables() for row in table.rows]

    def _scope(self) -> list[Section]:
        return list(dict.fromkeys([self._head, self._state or self._head]))

    def _find(self, name: str) -> list[Field]:
        found = find_fields(self._scope(), [name, _TEMPLATE_NAMES.get(name, name)])
        if name != "STATUS":
            return found
        # If there is a valid STATUS, a line such as "Status: waiting for Ana" is only a note.
        return [entry for entry in found if status_key(entry.value) in _STATUSES] or found

    def _value_of(self, found: Field) -> str:
        """Returns the field's value, which may be on an indented line below its name."""
        if found.value:
            return found.value
        lines = next(s.lines for s in self._scope() if found.line in s.lines)
        for line in lines[lines.index(found.line) + 1 :][:1]:
            if _indent(line.text) > _indent(found.line.text):
                return line.item or line.text.strip()
        return ""

    def _is_template(self) -> bool:
        return bool(find_fields(self._scope(), ["Phase Status"]))

    def _read_status(self, name: str) -> str:
        lines = self._find("STATUS")
        statuses = {_STATUSES.get(status_key(found.value)) for found in lines} - {None}
        named = [field for field in (*_HEAD_FIELDS, *_STATE_FIELDS) if self._find(field)]
        is_progress = key(self._head.title) == "progress" or self._is_template() or named[2:]
        if len(statuses) == 1 and is_progress:
            return str(statuses.pop())
        found = [f"on line {f.line.number}: {one_line(f.line.text, 80)}" for f in lines[:4]]
        if not lines:
            filled = (n for section in self.document.sections for n in section.lines if n.text)
            first = next(filled, None)
            sample = f"; line {first.number} is: {one_line(first.text, 80)}" if first else ""
            found = [f"no STATUS line{sample}"]
        found.append(f"the fields {', '.join(named)}" if named else "none of Hermes's fields")
        raise Blocked.corrupt(name, found, f"the title '# PROGRESS' and {_EXPECTED}")

    # Writing

    def set(self, values: Mapping[str, str]) -> None:
        """Sets fields to the given Markdown. A field that already exists is not moved."""
        state, _ = self._normalise_layout()
        for name, value in values.items():
            old = [found.line for found in self._find(name)]
            home = self._head if name in (*_HEAD_FIELDS, *_OPTIONAL_FIELDS) else state
            home = next((s for s in self._scope() if old and old[0] in s.lines), home)
            for section in self._scope():
                section.replace(old, [f"- **{name}:** {value}"] if section is home else [])
        self.status = values.get("STATUS", self.status)

    def set_tasks(self, tasks: Sequence[Task], ours: Collection[str]) -> None:
        """Writes each task in the table that already has it. New tasks go in the first table."""
        tables = self._writable_tables()
        homes = {row.id: table for table in reversed(tables) for row in table.rows}
        for table in tables:
            table.update([task for task in tasks if homes.get(task.id, tables[0]) is table], ours)
        self.rows = self._read_rows()
        self._count()

    def clear_tasks(self) -> None:
        """Empties the table. The counts stay, as the record of the phase."""
        for table in self._writable_tables():
            table.clear()
        self.rows = []
        self.set({"Current task": "NONE", "Next pending task": "NONE"})

    def reset(self, phase: str | None, started: str | None) -> None:
        """Resets the fields and the tasks for another phase, or for no phase."""
        self.set({"Phase": literal(phase) if phase else "NONE", "STATUS": "INITIALIZED"})
        self.set({"Spec": "PENDING", "Plan": "N/A", "Contract": "N/A", "Verification": "PENDING"})
        self.set({"Total tasks": "0", "Completed tasks": "0"})
        self.clear_tasks()
        self.set({"Last commit": "N/A"})
        if phase or self._find("Started"):
            self.set({"Started": escape(started or "N/A"), "Goal ID": "N/A"})

    def set_commit(self, commit: str) -> None:
        self.set({"Last commit": code(commit)})

    def save(self, folder: Folder) -> None:
        self.set({"Last updated": folder.now()})
        if folder.read(PROGRESS) not in (None, self._as_loaded):
            detail = "Hermes left it as it is, and will read it again."
            raise Blocked(PROGRESS, "changed while it was being updated", detail)
        text = self.document.text
        folder.write(PROGRESS, text)
        self._as_loaded = text

    def _writable_tables(self) -> list[TaskTable]:
        _, section = self._normalise_layout()
        return self._tables() or [TaskTable(section)]

    def _count(self) -> None:
        self.set(
            {
                "Total tasks": str(len(self.rows)),
                "Completed tasks": str(sum(row.status == "DONE" for row in self.rows)),
                "Current task": _first(self.rows, "IN_PROGRESS", "ESCALATED"),
                "Next pending task": _first(self.rows, "TODO"),
            }
        )

    def _normalise_layout(self) -> tuple[Section, Section]:
        """Converts the file to the specification's layout. Returns the state and task sections."""
        if self._is_template():
            self._convert_template()
        if not (self._state and self._tasks):
            past = self.document.require(*history.TITLES)
            self._tasks = self._tasks or self.document.require(*_TASK_TITLES, before=past)
            self._state = self._state or self.document.require(*_STATE_TITLES, before=self._tasks)
        return self._state, self._tasks

    def _convert_template(self) -> None:
        if (project := self.project) and not self._find("Project"):
            self._head.rename("PROGRESS")
            first = next((found.line for found in self._head.fields()), None)
            place = self._head.lines.index(first) if first else 0
            self._head.lines.insert(place, Line(f"- **Project:** {literal(project)}"))
        for section in self._scope():
            for name, template_name in _TEMPLATE_NAMES.items():
                for found in find_fields([section], [template_name]):
                    section.replace([found.line], [f"- **{name}:** {found.value}"])
            section.replace([found.line for found in find_fields([section], _TEMPLATE_ONLY)], [])
        for titles in _SECTIONS:
            if self.document.find(*titles):
                self.document.require(*titles)
        if self._state and self._tasks:
            self.document.move_before(self._state, self._tasks)


def _head_of(document: Document) -> Section:
    """Returns the section with the opening fields, even if a heading was added above them."""
    head = document.head("PROGRESS")
    names = (*_HEAD_FIELDS, *_TEMPLATE_NAMES.values())
    if find_fields([head], names):
        return head
    known = {document.find(*titles) for titles in _SECTIONS}
    opening = takewhile(lambda section: section not in known, document.below(head))
    return next((section for section in opening if find_fields([section], names)[2:]), head)


def _state_of(document: Document) -> Section | None:
    """Returns the Current State section, or the subsection that its fields were moved to."""
    sections = document.with_subsections(document.find(*_STATE_TITLES))
    return max(sections, key=lambda s: len(find_fields([s], _STATE_FIELDS)), default=None)


def _first(rows: Sequence[Row], *statuses: str) -> str:
    labels = (row.label for status in statuses for row in rows if row.status == status)
    return escape(next(labels, "")) or "NONE"


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
