"""Lays out the sidebar's text: the goal, where the work is, and then the details."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from goaltui.goal.state import Goal, Task
from goaltui.hermes.view import PIPELINE, HermesView, PastPhase
from goaltui.ui.drawing.layout import paragraph, single_row, spread
from goaltui.ui.drawing.rows import Span, Spans

ENTRY_CHARACTERS = 240
REPORT_CHARACTERS = 2000
PHASES_SHOWN = 50
LONG_PLAN = 8  # tasks; in a longer plan the current one may be not visible
STEPS = [status for status in PIPELINE if status != "ESCALATED"]  # that one interrupts a step

_MARKS = {True: ("✓ ", "good"), False: ("✗ ", "bad"), None: ("○ ", "dim")}
_TASK_STYLES = {  # the mark, and the style of the text
    "TODO": (("○ ", "dim"), ""),
    "IN_PROGRESS": (("▸ ", "accent"), "bold"),
    "DONE": (("✓ ", "good"), "dim"),
    "ESCALATED": (("! ", "bad"), "bad"),
}


class Overview(Struct, frozen=True):
    width: int

    def rows(self, goal: Goal | None, view: HermesView) -> list[Spans]:
        sections = [
            self._section("Goal", self._goal(goal)),
            self._section("Hermes", self._position(view), view.project or ""),
            self._section("Blockers", self._list(view.blockers, ("! ", "bad"))),
            *self._criteria(goal),
            self._tasks(goal.plan if goal and (view.problem or not view.tasks) else view.tasks),
            self._section("Gaps", self._list(view.gaps, ("? ", "warning"))),
            self._section("History", self._history(view.history)),
        ]
        return [row for section in sections if section for row in (*section, ())][:-1]

    def _goal(self, goal: Goal | None) -> list[Spans]:
        if goal is None:
            return self._entry("None yet. /goal sets one.", "dim")
        # The goal gets its ✓ only when it is achieved, because a check can overrule the judge.
        met = goal.status == "achieved" or (False if _judged(goal).get(0) is False else None)
        return self._entry(goal.text, "", _MARKS[met])

    def _position(self, view: HermesView) -> list[Spans]:
        """Returns the current state, its place in the sequence, the next action and the phase."""
        rows: list[Spans] = []
        if view.problem:
            report = view.problem[:REPORT_CHARACTERS].strip()
            rows = paragraph(report, "bad", self.width, ("! ", "bold bad"))
        elif status := view.status:
            step = "IN_PROGRESS" if status == "ESCALATED" else status
            place = f"step {STEPS.index(step) + 1} of {len(STEPS)}" if step in STEPS else ""
            colour = {"ESCALATED": "bad", "COMPLETE": "good"}.get(status, "")
            name = single_row(status.replace("_", " ").capitalize(), self.width)
            rows = [spread([(name, f"bold {colour}")], ((place, "dim"),), self.width)]
        if view.next_action:
            rows += self._entry(view.next_action, "", ("Next: ", "dim"))
        if view.phase and not view.problem:
            rows += self._entry(f"Phase {view.phase}", "dim")
        return rows

    def _criteria(self, goal: Goal | None) -> Iterator[list[Spans]]:
        if goal is None:
            return
        met = _judged(goal)
        passed = {each.command: each.passed for each in goal.review.checks} if goal.review else {}
        subgoals = [(f"{n}. {text}", met.get(n)) for n, text in enumerate(goal.subgoals, 1)]
        checks = [(command, passed.get(command)) for command in goal.checks]
        if goal.found_check and not checks:
            checks = [(f"{goal.found_check} (found)", passed.get(goal.found_check))]
        for title, entries in (("Subgoals", subgoals), ("Checks", checks)):
            rows = [row for text, good in entries for row in self._entry(text, "", _MARKS[good])]
            score = f"{sum(bool(good) for _, good in entries)}/{len(entries)}"
            yield self._section(title, rows, score)

    def _tasks(self, tasks: tuple[Task, ...]) -> list[Spans]:
        if not tasks:
            return []
        done = sum(task.status == "DONE" for task in tasks)
        share = f" {done * 100 // len(tasks)}%".rjust(5)
        filled = (self.width - len(share)) * done // len(tasks)
        rows = [spread([("━" * filled, "good")], ((share, ""),), self.width, ("╌", "dim"))]
        now = next((task for task in tasks[LONG_PLAN:] if task.status == "IN_PROGRESS"), None)
        if now:
            rows += self._entry(f"Now: {now.id} {now.description}", "accent")
        for task in tasks:
            mark, style = _TASK_STYLES[task.status]
            commit = f" ({task.commit})" if task.commit else ""
            text = f"{task.id} {single_row(task.description, ENTRY_CHARACTERS)}{commit}"
            rows += paragraph(text, style, self.width, mark)
        return self._section("Tasks", rows, f"{done}/{len(tasks)}")

    def _history(self, phases: tuple[PastPhase, ...]) -> list[Spans]:
        rows: list[Spans] = []
        for phase in reversed(phases[-PHASES_SHOWN:]):
            outcome = " · ".join(filter(None, (phase.status, phase.tasks)))
            rows.append(((single_row(phase.title, self.width), ""),))
            rows.append((("  " + single_row(outcome, self.width - 2), "dim"),))
        if len(phases) > PHASES_SHOWN:
            rows += self._entry(f"and {len(phases) - PHASES_SHOWN:,} earlier", "dim")
        return rows

    def _section(self, title: str, rows: list[Spans], note: str = "") -> list[Spans]:
        right = ((single_row(note, self.width - len(title) - 2), "dim"),)
        return [spread([(title, "bold accent")], right, self.width), *rows] if rows else []

    def _list(self, texts: Iterable[str], mark: Span) -> list[Spans]:
        return [row for text in texts for row in self._entry(text, "", mark)]

    def _entry(self, text: str, style: str, mark: Span = ("", "")) -> list[Spans]:
        from goaltui.util.secrets import redact  # not needed for the first frame

        return paragraph(single_row(redact(text), ENTRY_CHARACTERS), style, self.width, mark)


def _judged(goal: Goal) -> dict[int, bool]:
    """Returns whether the judge found each criterion met. Criterion 0 is the goal itself."""
    return {mark.id: mark.met for mark in goal.review.verdict.criteria} if goal.review else {}
