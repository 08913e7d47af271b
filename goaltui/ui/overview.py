"""What the sidebar says: the goal with the judge's marks, then Hermes's record of the work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style

from goaltui.goal.state import Goal, Task
from goaltui.hermes.view import PIPELINE, HermesView, PastPhase
from goaltui.ui.lines import Line, brief, flow, hanging, spread
from goaltui.ui.theme import BOLD, Ink

ENTRY_CHARACTERS = 240
REPORT_CHARACTERS = 2000
PHASES_SHOWN = 50
LONG_PLAN = 8  # tasks, beyond which the current one may be out of sight


@dataclass(frozen=True, slots=True)
class Overview:
    ink: Ink
    width: int

    def rows(self, goal: Goal | None, view: HermesView) -> list[Line]:
        sections = [*self._goal(goal), *self._hermes(goal, view)]
        return [row for section in sections if section for row in (*section, [])][:-1]

    def _goal(self, goal: Goal | None) -> Iterator[list[Line]]:
        if goal is None:
            yield self._section("Goal", self._entry("None yet. /goal sets one.", self.ink.dim))
            return
        review = goal.review
        met = {mark.id: mark.met for mark in review.verdict.criteria} if review else {}
        passed = {check.command: check.passed for check in review.checks} if review else {}
        # The goal's own ✓ waits for achievement, since a check can overrule the judge.
        achieved = goal.status == "achieved" or (False if met.get(0) is False else None)
        yield self._section("Goal", self._marked([(goal.text, achieved)]))
        subgoals = [(f"{n}. {text}", met.get(n)) for n, text in enumerate(goal.subgoals, 1)]
        yield self._section("Subgoals", self._marked(subgoals), _score(subgoals))
        checks = [(command, passed.get(command)) for command in goal.checks]
        yield self._section("Checks", self._marked(checks), _score(checks))

    def _hermes(self, goal: Goal | None, view: HermesView) -> Iterator[list[Line]]:
        ink = self.ink
        if view.problem:
            mark = Segment("! ", ink.bad + BOLD)
            report = hanging(mark, view.problem[:REPORT_CHARACTERS].strip(), ink.bad, self.width)
            yield self._section("Hermes", report)
        elif view.phase or view.status:
            phase = self._entry(f"Phase {view.phase}", ink.text) if view.phase else []
            yield self._section(
                "Hermes", [*phase, *self._pipeline(view.status)], view.project or ""
            )
        yield self._section("Blockers", self._listed(view.blockers, Segment("! ", ink.bad)))
        if view.next_action:
            yield self._section("Next action", self._entry(view.next_action, ink.text))
        yield self._tasks(goal.plan if goal and (view.problem or not view.tasks) else view.tasks)
        yield self._section("Gaps", self._listed(view.gaps, Segment("? ", ink.warning)))
        yield self._section("History", self._history(view.history))

    def _pipeline(self, status: str | None) -> list[Line]:
        ink = self.ink
        if status not in PIPELINE:
            return self._entry(f"Status: {status}", ink.warning) if status else []
        # ESCALATED is a detour, so it is on the way only for a phase that has taken it.
        stages = [stage for stage in PIPELINE if stage != "ESCALATED" or stage == status]
        current = {"ESCALATED": ink.bad, "COMPLETE": ink.good}.get(status, ink.accent)
        pieces = [
            [Segment(f"[{stage}]", current + BOLD) if stage == status else Segment(stage, ink.dim)]
            for stage in stages
        ]
        for piece in pieces[:-1]:
            piece.append(Segment(" › ", ink.border))
        return flow(pieces, self.width + 1)

    def _tasks(self, tasks: tuple[Task, ...]) -> list[Line]:
        if not tasks:
            return []
        done = sum(task.status == "DONE" for task in tasks)
        share = f" {done * 100 // len(tasks)}%".rjust(5)
        length = self.width - len(share)
        filled = length * done // len(tasks)
        bar = [Segment("━" * filled, self.ink.good), Segment("╌" * (length - filled), self.ink.dim)]
        rows = [[*bar, Segment(share, self.ink.text)]]
        now = next((task for task in tasks[LONG_PLAN:] if task.status == "IN_PROGRESS"), None)
        if now:
            rows += self._entry(f"Now: {now.id} {now.description}", self.ink.accent)
        rows += [row for task in tasks for row in self._task(task)]
        return self._section("Tasks", rows, f"{done}/{len(tasks)}")

    def _task(self, task: Task) -> list[Line]:
        ink = self.ink
        mark, mark_style, style = {
            "TODO": ("○ ", ink.dim, ink.text),
            "IN_PROGRESS": ("▸ ", ink.accent, ink.strong),
            "DONE": ("✓ ", ink.good, ink.dim),
            "ESCALATED": ("! ", ink.bad, ink.bad),
        }[task.status]
        commit = f" ({task.commit})" if task.commit else ""
        text = f"{task.id} {brief(task.description, ENTRY_CHARACTERS)}{commit}"
        return hanging(Segment(mark, mark_style), text, style, self.width)

    def _history(self, phases: tuple[PastPhase, ...]) -> list[Line]:
        rows = []
        for phase in reversed(phases[-PHASES_SHOWN:]):
            outcome = " · ".join(filter(None, (phase.status, phase.tasks)))
            rows.append([Segment(brief(phase.title, self.width), self.ink.text)])
            rows.append([Segment("  " + brief(outcome, self.width - 2), self.ink.dim)])
        if len(phases) > PHASES_SHOWN:
            rows += self._entry(f"and {len(phases) - PHASES_SHOWN:,} earlier", self.ink.dim)
        return rows

    def _section(self, title: str, rows: list[Line], note: str = "") -> list[Line]:
        left = [Segment(title, self.ink.accent + BOLD)]
        right = [Segment(brief(note, self.width - len(title) - 2), self.ink.dim)]
        return [spread(left, right, self.width, Segment(" ", self.ink.text)), *rows] if rows else []

    def _marked(self, entries: Iterable[tuple[str, bool | None]]) -> list[Line]:
        ink = self.ink
        marks = {True: ("✓ ", ink.good), False: ("✗ ", ink.bad), None: ("○ ", ink.dim)}
        return [row for text, met in entries for row in self._listed([text], Segment(*marks[met]))]

    def _listed(self, texts: Iterable[str], mark: Segment) -> list[Line]:
        return [row for text in texts for row in self._entry(text, self.ink.text, mark)]

    def _entry(self, text: str, style: Style, mark: Segment | None = None) -> list[Line]:
        return hanging(mark or Segment("", style), brief(text, ENTRY_CHARACTERS), style, self.width)


def _score(entries: list[tuple[str, bool | None]]) -> str:
    return f"{sum(bool(met) for _, met in entries)}/{len(entries)}"
