"""Rebuilds a goal from the files alone, for a session that has never seen it."""

from goaltui import limits
from goaltui.goal.state import Goal, Handover, Task
from goaltui.hermes import summary
from goaltui.hermes.facts import Handoff
from goaltui.hermes.folder import PROGRESS, Blocked, Folder
from goaltui.hermes.phase import CONTRACT, SPEC, Phase, Plan
from goaltui.hermes.progress import Progress
from goaltui.hermes.status_report import StatusReport
from goaltui.util.records import replace
from goaltui.util.text import clip, encodable

_BRIEF_CHARACTERS = 20_000
_INTRODUCTION = (
    "This goal was begun earlier, perhaps on another machine. Below is the handoff from "
    ".pantheon/. Check it against the workspace before you rely on it."
)


def unfinished(folder: Folder) -> StatusReport | None:
    """Returns the status report, or None if no phase is unfinished."""
    report = StatusReport.read(folder) if folder.has(PROGRESS) else None
    return report if report and report.progress.is_open else None


def unfinished_text(folder: Folder) -> str | None:
    report = unfinished(folder)
    return report.as_text(most_tasks=10) if report else None


def rebuild(folder: Folder) -> Handoff | None:
    if (report := unfinished(folder)) is None:
        return None
    progress = report.progress
    phase = Phase.named(folder, progress.phase)
    if phase is None or (spec := phase.spec()) is None:
        place = f".pantheon/{phase.file(SPEC)}" if phase else "the phase's folder"
        detail = f"The goal's text is kept in {place}. Restore it, or set a goal with /goal TEXT."
        raise Blocked(SPEC, "not found", detail)
    plan = phase.plan() or Plan()
    goal = replace(
        spec.goal,
        status="paused",
        plan=_tasks(progress, plan),
        notes=plan.notes,
        signed=folder.has(phase.file(CONTRACT)),
    )
    _check_limits(goal)
    brief = clip(encodable(report.as_text()), _BRIEF_CHARACTERS)
    return Handoff(
        goal, f"{_INTRODUCTION}\n\n{brief}", Handover(spec.base, summary.ends_with_findings(phase))
    )


def _tasks(progress: Progress, plan: Plan) -> tuple[Task, ...]:
    """Reads the tasks from PROGRESS.md, and adds their notes and starting commits from PLAN.md."""
    if "Task List" in progress.gaps():
        raise Blocked.corrupt(PROGRESS, ["no table of tasks"], "one under Task List", "incomplete")
    planned = {row.id: row for row in plan.rows}
    tasks: dict[str, Task] = {}
    for row in progress.rows:
        task = row.task
        if task is None or task.id in tasks:
            expected = "a unique ID, a description, and TODO, IN_PROGRESS, DONE or ESCALATED"
            found = [f"an unreadable task on line {row.line}"]
            raise Blocked.corrupt(PROGRESS, found, expected, "incomplete")
        if more := planned.get(task.id):
            task = replace(task, note=more.note, began_at=more.began_at)
            if (task.status, more.status) == ("ESCALATED", "IN_PROGRESS"):
                task = replace(task, status="IN_PROGRESS")  # it was escalated only by the pause
        tasks[task.id] = task
    return tuple(tasks.values())


def _check_limits(goal: Goal) -> None:
    limits.require_text(goal.text, f"goal in {SPEC}", limits.GOAL_CHARACTERS)
    for what, texts, most, longest in (
        ("subgoal", goal.subgoals, limits.SUBGOALS, limits.SUBGOAL_CHARACTERS),
        ("check", goal.checks, limits.CHECKS, limits.CHECK_CHARACTERS),
    ):
        if len(texts) > most:
            raise Blocked(SPEC, "too large", f"It has {len(texts):,} {what}s; the limit is {most}.")
        for text in texts:
            limits.require_text(text, f"{what} in {SPEC}", longest)
