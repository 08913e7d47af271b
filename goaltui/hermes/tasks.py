"""Reads and writes a table of tasks, and keeps the columns and rows that people added to it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from goaltui.goal.state import Task, TaskStatus
from goaltui.hermes.document import Line, Section, key
from goaltui.hermes.escaping import code, escape, is_placeholder, literal, plain, unescape

COLUMNS = ("Task ID", "Description", "Status", "Commit")
PLAN_COLUMNS = (*COLUMNS, "Began at", "Note")
_COLUMN_NAMES = {key(name): name for name in PLAN_COLUMNS} | {
    "id": "Task ID",
    "taskdescription": "Description",
    "taskstatus": "Status",
    "commithash": "Commit",
}
_STATUSES: dict[str, TaskStatus] = {
    "todo": "TODO",
    "pending": "TODO",
    "inprogress": "IN_PROGRESS",
    "done": "DONE",
    "complete": "DONE",
    "completed": "DONE",
    "escalated": "ESCALATED",
}
_CELL = re.compile(r"((?:\\.|[^|])*+)\|")
_DELIMITER = re.compile(r"[\s|:]*+[-–—][-–—\s|:]*+")


@dataclass(frozen=True, slots=True)
class Row:
    """A task as it was read from the file. A value that the file lacks is None."""

    id: str | None
    description: str | None
    status: TaskStatus | None
    commit: str | None
    note: str = ""
    began_at: str | None = None
    extra: tuple[str, ...] = ()  # "column: value" for the columns that others added
    line: int = 0

    @property
    def task(self) -> Task | None:
        if self.id is None or self.description is None or self.status is None:
            return None
        return Task(self.id, self.description, self.status, self.note, self.commit, self.began_at)

    @property
    def label(self) -> str:
        return " — ".join(part for part in (self.id, self.description) if part)


def status_key(markdown: str) -> str:
    """Returns a status in a form that can be compared, without any remark that follows it."""
    return key(re.split(r"\s[(—–]|\s-\s|<!--", markdown, maxsplit=1)[0])


def read_commit(markdown: str) -> str | None:
    span = re.match(r"\[?`(\w+)`|\[(\w+)\]|([0-9a-f]{7,40})\s", markdown)
    return plain(span[1] or span[2] or span[3] if span else markdown)


class TaskTable:
    def __init__(self, section: Section) -> None:
        self.section = section
        self._lines: list[Line] = []
        self._rows: list[tuple[int, list[str]]] = []
        self.columns: list[str] = []
        for line in section.lines:
            if not line.ignored and "|" in line.text and not self._add_line(line):
                break

    def _add_line(self, line: Line) -> bool:
        """Adds the line to this table. Returns False if another table begins there."""
        cells = _split(line.text)
        names = _column_names(cells)
        if not self.columns:
            if len(set(names) & set(COLUMNS)) >= 2:
                self.columns = names
                self._lines.append(line)
        elif _DELIMITER.fullmatch(line.text) and self._follows_a_header(line):
            del self._rows[-1], self._lines[-1]
            return False
        elif all(map(is_placeholder, cells)) or names == self.columns:
            self._lines.append(line)
        elif line.text.lstrip().startswith("|") or len(cells) == len(self.columns):
            self._rows.append((line.number, cells))
            self._lines.append(line)
        return True

    def _follows_a_header(self, line: Line) -> bool:
        last = self._row(*self._rows[-1]) if self._rows else None
        return last is not None and last.line == line.number - 1 and last.status is None

    @property
    def rows(self) -> list[Row]:
        return [self._row(number, cells) for number, cells in self._rows]

    def _row(self, number: int, cells: list[str]) -> Row:
        cell = dict(zip(self.columns, cells, strict=False))
        names = [*self.columns, *["Also"] * (len(cells) - len(self.columns))]
        return Row(
            id=plain(cell.get("Task ID", "")),
            description=unescape(cell["Description"]) if cell.get("Description") else None,
            status=_STATUSES.get(status_key(cell.get("Status", ""))),
            commit=read_commit(cell.get("Commit", "")),
            note=unescape(cell.get("Note", "")),
            began_at=read_commit(cell.get("Began at", "")),
            extra=tuple(
                unescape(f"{name}: {value}")
                for name, value in zip(names, cells, strict=False)
                if name not in PLAN_COLUMNS and not is_placeholder(value)
            ),
            line=number,
        )

    def update(
        self, tasks: Sequence[Task], ours: Collection[str], columns: Sequence[str] = COLUMNS
    ) -> None:
        """Writes the tasks. Rows whose ID is not among `ours` were added by others, and stay."""
        old = list(zip(self.rows, (cells for _, cells in self._rows), strict=True))
        self._add_columns(columns)
        wanted = {task.id: task for task in tasks}
        earlier: dict[str | None, list[str]] = {}
        others = []
        for row, cells in old:
            task = wanted.get(row.id or "")
            is_ours = row.id in ours or (task and task.description == row.description)
            if is_ours and row.id not in earlier:
                earlier[row.id] = cells
            elif task:
                others.append(self._filled(cells, {"Task ID": literal(f"{row.id}b")}))
            else:
                others.append(self._filled(cells, {}))
        mine = [self._filled(earlier.get(task.id, []), _cells(task, columns)) for task in tasks]
        self._write([*mine, *others])

    def clear(self) -> None:
        self._add_columns(COLUMNS)
        self._write([])

    def _add_columns(self, columns: Iterable[str]) -> None:
        self.columns += [name for name in columns if name not in self.columns]

    def _filled(self, cells: list[str], values: Mapping[str, str]) -> list[str]:
        padded = cells + [""] * (len(self.columns) - len(cells))
        named = [values.get(name, cell) for name, cell in zip(self.columns, padded, strict=False)]
        return named + padded[len(named) :]

    def _write(self, rows: list[list[str]]) -> None:
        delimiter = "|".join("-" * max(len(name) + 2, 3) for name in self.columns)
        header, *body = (f"| {' | '.join(cells)} |" for cells in (self.columns, *rows))
        self.section.replace(self._lines, [header, f"|{delimiter}|", *body])


def _column_names(cells: list[str]) -> list[str]:
    names = [_COLUMN_NAMES.get(key(cell), cell) for cell in cells]
    # A column named only "Task" counts as whichever of these two columns is missing.
    lacking = next((name for name in ("Description", "Task ID") if name not in names), None)
    return [lacking if lacking and key(name) == "task" else name for name in names]


def _split(text: str) -> list[str]:
    text = text.strip()
    cells = [cell.strip() for cell in _CELL.findall(text.removeprefix("|") + " |")]
    return cells if cells[-1] else cells[:-1]


def _cells(task: Task, columns: Sequence[str]) -> dict[str, str]:
    values = (
        literal(task.id),
        escape(task.description),
        task.status,
        code(task.commit) if task.commit else "—",
        code(task.began_at) if task.began_at else "—",
        escape(task.note),
    )
    return {name: value.replace("|", "\\|") for name, value in zip(columns, values, strict=False)}
