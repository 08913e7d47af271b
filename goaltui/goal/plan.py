"""Keeps each task's id and commit when the agent rewrites the task list."""

import itertools
import re
from collections.abc import Iterator, Sequence

from goaltui.goal.state import Task
from goaltui.util.records import replace


def revise(
    old: Sequence[Task], new: Sequence[Task], head: str | None, earlier_head: str | None
) -> tuple[Task, ...]:
    """Returns `new` with ids and commits filled in. `earlier_head` is HEAD at the last revision."""
    known = {task.id: task for task in old}
    new = _completed(known, new)
    return tuple(
        _with_commit(replace(task, id=task_id), known.get(task_id), head, earlier_head)
        for task, task_id in zip(new, _ids(old, new), strict=True)
    )


def _completed(known: dict[str, Task], new: Sequence[Task]) -> Sequence[Task]:
    """Fills in each task that was given by its id alone. Such a call keeps the tasks it omits."""
    if all(task.description for task in new):
        return new
    tasks, added = dict(known), []
    for task in new:
        if was := known.get(_canonical(task.id)):
            note = task.note or (was.note if task.status == was.status else "")
            tasks[was.id] = Task(was.id, task.description or was.description, task.status, note)
        elif task.description:
            added.append(task)
        else:
            raise ValueError(f"There is no task {task.id!r}, and a new one needs a description.")
    return [*tasks.values(), *added]


def _ids(old: Sequence[Task], new: Sequence[Task]) -> Iterator[str]:
    given = [_canonical(task.id) for task in new]
    unclaimed: dict[str, list[str]] = {}
    for task in old:
        if task.id not in given:
            unclaimed.setdefault(task.description, []).append(task.id)
    reserved = {task.id for task in old} | set(given)
    fresh = (name for n in itertools.count(1) if (name := f"T-{n:02}") not in reserved)
    used = {""}
    for task, task_id in zip(new, given, strict=True):
        if task_id in used:
            same_words = unclaimed.get(task.description)
            task_id = same_words.pop(0) if same_words else next(fresh)
        used.add(task_id)
        yield task_id


def _canonical(task_id: str) -> str:
    if numbered := re.fullmatch(r"(?i)T?-?([0-9]{1,6})", task_id.strip()):
        return f"T-{int(numbered[1]):02}"
    return task_id if re.fullmatch(r"[\w.-]{1,24}", task_id) else ""


def _with_commit(task: Task, was: Task | None, head: str | None, earlier_head: str | None) -> Task:
    begun = was if was and was.status != "TODO" else None
    if task.status == "TODO":
        return task
    if task.status != "DONE":
        return replace(task, began_at=begun.began_at if begun and begun.status != "DONE" else head)
    if begun and begun.status == "DONE":
        return replace(task, began_at=begun.began_at, commit=begun.commit)
    began_at = begun.began_at if begun else earlier_head
    return replace(task, began_at=began_at, commit=head if head != began_at else None)
