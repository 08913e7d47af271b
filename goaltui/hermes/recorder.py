"""Updates the files in `.pantheon/` when something happens to a goal.

Each update writes the goal's whole state, so if one fails, the next one fills in what it missed.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from goaltui.goal.state import Goal
from goaltui.hermes import history, project, statuses, summary
from goaltui.hermes.escaping import literal
from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import HANDOFF, PROGRESS, Blocked, Folder
from goaltui.hermes.handoff import read_handoff, write_handoff
from goaltui.hermes.phase import CONTRACT, SPEC, Phase, Plan, Spec
from goaltui.hermes.progress import Progress
from goaltui.hermes.tasks import Row
from goaltui.util.records import replace
from goaltui.util.text import one_line

_HANDOFF_FACTS = (Fact.PAUSED, Fact.ACHIEVED, Fact.DROPPED, Fact.EXITED)


class Recorder:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._written: Goal | None = None

    def forget(self) -> None:
        """Forgets what was last written. Call it after the files were replaced."""
        self._written = None

    def record(self, fact: Fact, goal: Goal, head: str | None) -> list[str]:
        """Updates the files and returns problems. Raises `Blocked` if PROGRESS.md is unusable."""
        progress = Progress.load(self._folder)
        is_unfinished = progress and progress.is_open and progress.text("Goal ID") == goal.id
        if goal.status == "achieved" and fact in (Fact.EXITED, Fact.DROPPED) and not is_unfinished:
            return []
        progress = progress or project.blank_progress(self._folder)
        written = self._written if self._written and self._written.id == goal.id else None
        problems = _Update(self._folder, progress, fact, goal, head).apply(written)
        self._written = goal
        return problems


class _Update:
    """Applies one fact to the files."""

    def __init__(
        self, folder: Folder, progress: Progress, fact: Fact, goal: Goal, head: str | None
    ) -> None:
        self._folder, self._progress = folder, progress
        self._fact, self._goal, self._head = fact, goal, head
        self._problems: list[str] = []
        self._entries: list[summary.Entry] = []
        self._completes = goal.status == "achieved" and fact is not Fact.REVIEWED
        self._ends = self._completes or fact is Fact.DROPPED

    def apply(self, written: Goal | None) -> list[str]:
        """Returns any problems. `written` is the goal as this process last recorded it."""
        phase, is_new = self._find_phase()
        is_current = phase.id == self._progress.phase
        if not is_new and self._has_nothing_to_add(is_current, written):
            return []
        spec, plan = Spec(self._goal, None, None), None
        with self._collecting_problems():
            spec = phase.spec() or spec
        with self._collecting_problems():
            plan = phase.plan()
        before = written or self._previous_goal(spec, plan)
        self._write_phase(phase, before, plan, written)
        moved = self._head if self._head != spec.base else None
        if is_current or self._becomes_current(is_new):
            self._write_state(phase, spec, before, plan, moved)
        elif self._ends:
            rows = [Row(t.id, t.description, t.status, t.commit, t.note) for t in self._goal.plan]
            self._add_to_history(phase, spec, rows, plan, None)
            self._progress.save(self._folder)
        with self._collecting_problems():
            summary.append(phase, self._entries)
        return self._problems

    def _find_phase(self) -> tuple[Phase, bool]:
        folder, goal = self._folder, self._goal
        current = Phase.named(folder, self._progress.phase)
        if current and current.belongs_to(goal):
            return current, False
        if current and self._progress.text("Goal ID") == goal.id:
            return self._with_spec(current)
        if earlier := Phase.of(folder, goal):
            return earlier, False
        last = history.last_number(self._progress.document)
        after = max(last, history.phase_number(self._progress.phase or ""))
        return self._with_spec(Phase.new(folder, goal, after))

    def _with_spec(self, phase: Phase) -> tuple[Phase, bool]:
        """Creates the phase's SPEC.md if it is missing. Also returns whether it was created."""
        if self._folder.has(phase.file(SPEC)):
            return phase, False
        phase.create_spec(self._goal, self._head)
        self._entries.append(("SPEC.md created", "SPECCED", ""))
        return phase, True

    def _has_nothing_to_add(self, is_current: bool, written: Goal | None) -> bool:
        """Returns whether to skip the update. Reopening a session must not undo later edits."""
        if self._goal.status == "active" or not self._folder.has(PROGRESS):
            return False
        is_reload = self._fact is Fact.PAUSED and self._goal.reason == "reload"
        if is_current and self._progress.status == "COMPLETE":
            # Any other pause of a completed goal means that its work was rewound.
            return is_reload or self._fact is not Fact.PAUSED
        is_idle = written is None and (is_reload or self._fact is Fact.EXITED)
        return is_idle and not self._ends and self._folder.has(HANDOFF)

    def _becomes_current(self, is_new: bool) -> bool:
        """Returns whether this goal becomes current. Only an active goal replaces an open phase."""
        if self._fact is Fact.GOAL_SET or (self._goal.status == "active" and not self._ends):
            return True
        return not self._progress.is_open and (is_new or not self._folder.has(PROGRESS))

    def _previous_goal(self, spec: Spec, plan: Plan | None) -> Goal:
        """Rebuilds the goal as it was before this fact, to tell which lines Hermes itself wrote."""
        if self._fact is Fact.SPEC_CHANGED:
            return replace(spec.goal, plan=self._goal.plan, notes=self._goal.notes)
        goal = replace(
            self._goal,
            subgoals=tuple(text for text in self._goal.subgoals if text in spec.goal.subgoals),
            checks=tuple(text for text in self._goal.checks if text in spec.goal.checks),
        )
        if self._fact is Fact.PLAN_CHANGED and plan:
            tasks = tuple(task for row in plan.rows if (task := row.task))
            return replace(goal, plan=tasks, notes=plan.notes)
        return goal

    def _write_phase(
        self, phase: Phase, before: Goal, plan: Plan | None, written: Goal | None
    ) -> None:
        goal = self._goal
        if (before.criteria, before.checks) != (goal.criteria, goal.checks):
            with self._collecting_problems():
                phase.change_spec(before, goal)
                self._entries.append(("SPEC.md changed", one_line(goal.text, 200), ""))
        if plan or goal.plan or goal.notes:
            with self._collecting_problems():
                phase.write_plan(before, goal)
                self._entries += summary.plan_entries(plan, goal)
        if goal.signed and not self._folder.has(phase.file(CONTRACT)):
            with self._collecting_problems():
                phase.sign(goal)
                self._entries.append(("CONTRACT.md signed", "SIGNED", ""))
        was_missed = written is not None and written.review != goal.review
        if goal.review and (self._fact is Fact.REVIEWED or was_missed):
            self._entries += summary.review_entries(goal.review)
        if self._fact is Fact.PAUSED:
            event = summary.GOAL_ESCALATED if statuses.remedy(goal) else "Goal paused"
            self._entries.append((event, f"{goal.reason}: {goal.detail}".rstrip(": "), ""))
        elif self._fact is Fact.RESUMED:
            self._entries.append(("Goal resumed", statuses.status(goal), ""))
        elif self._ends:
            event = "Phase completed" if self._completes else "Goal dropped"
            self._entries.append((event, self._status(), ""))

    def _write_state(
        self, phase: Phase, spec: Spec, before: Goal, plan: Plan | None, moved: str | None
    ) -> None:
        progress, goal = self._progress, self._goal
        if phase.id != progress.phase:
            if progress.is_open or progress.rows:
                _archive(self._folder, progress)
            progress.reset(phase.id, spec.started)
        elif progress.status == "COMPLETE":
            progress.set({"Verification": "PENDING"})
        if progress.status in ("INITIALIZED", "COMPLETE"):
            history.reopen(progress.document, phase.id)
        progress.set({"Goal ID": literal(goal.id)} | self._fields())
        progress.set_tasks(statuses.tasks(goal), {task.id for task in before.plan})
        commits = [task.commit for task in goal.plan if task.commit]
        if commit := moved or (commits[-1] if commits else None):
            progress.set_commit(commit)
        rows, status = progress.rows, progress.status
        if self._ends:
            self._add_to_history(phase, spec, rows, plan, progress.last_commit)
            progress.clear_tasks()
            if not self._completes:
                progress.reset(None, None)
        progress.save(self._folder)
        if self._fact in _HANDOFF_FACTS or status == "ESCALATED" or self._folder.has(HANDOFF):
            with self._collecting_problems():
                notes = (*before.notes, *self._notes_of_earlier_phase(phase))
                dropped = self._fact is Fact.DROPPED
                write_handoff(self._folder, phase.id, status, goal, rows, notes, dropped)

    def _status(self) -> str:
        if self._completes:
            return "COMPLETE"
        if self._fact is Fact.REVIEWED and statuses.passed(self._goal):
            return "VERIFIED"
        return statuses.status(self._goal)

    def _fields(self) -> dict[str, str]:
        goal = self._goal
        fields = {
            "STATUS": self._status(),
            "Spec": "DONE",
            "Plan": "APPROVED" if goal.plan or goal.signed else "N/A",
            "Contract": "SIGNED" if goal.signed else "N/A",
        }
        if self._completes and goal.marked_done:
            fields["Verification"] = "N/A"
        elif goal.review:
            fields["Verification"] = "PASS" if statuses.passed(goal) else "FAIL"
        return fields

    def _add_to_history(
        self, phase: Phase, spec: Spec, rows: list[Row], plan: Plan | None, commit: str | None
    ) -> None:
        goal = self._goal
        remarks = {task.id: task.note for task in goal.plan}
        notes = list(goal.notes)
        if not self._completes:
            notes.append("The goal was cleared or replaced.")
        elif goal.marked_done:
            notes.append("The user marked it done; nothing was verified.")
        ending = history.Ending(
            phase=phase.id,
            name=one_line(goal.text, 80),
            status=self._status(),
            started=spec.started,
            ended=self._folder.now(),
            rows=[replace(row, note=remarks.get(row.id or "") or row.note) for row in rows],
            commits=[*(plan.commits if plan else ()), *([commit] if commit else [])],
            notes=notes,
        )
        history.add_entry(self._progress.document, ending)

    def _notes_of_earlier_phase(self, phase: Phase) -> tuple[str, ...]:
        handoff = read_handoff(self._folder)
        earlier = Phase.named(self._folder, handoff.phase if handoff else None)
        with suppress(Blocked):
            if earlier and earlier != phase and (plan := earlier.plan()):
                return plan.notes
        return ()

    @contextmanager
    def _collecting_problems(self) -> Iterator[None]:
        try:
            yield
        except Blocked as error:
            if str(error) not in self._problems:
                self._problems.append(str(error))


def _archive(folder: Folder, progress: Progress) -> None:
    """Adds the current phase to the history, without changing its status."""
    name = progress.phase or "unnamed"
    spec, plan = None, None
    if phase := Phase.named(folder, progress.phase):
        with suppress(Blocked):
            spec, plan = phase.spec(), phase.plan()
    plan = plan or Plan()
    remarks = {row.id: row.note for row in plan.rows}
    ending = history.Ending(
        phase=name,
        name=one_line(spec.goal.text, 80) if spec else name,
        status=progress.status,
        started=progress.text("Started"),
        ended=progress.text("Last updated"),
        rows=[replace(row, note=row.note or remarks.get(row.id, "")) for row in progress.rows],
        commits=[*plan.commits, *filter(None, [progress.last_commit])],
        notes=plan.notes,
    )
    history.add_entry(progress.document, ending)
