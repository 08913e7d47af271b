from dataclasses import replace

import pytest

from goaltui.goal.state import CheckResult, Mark, Review, Task, Verdict
from goaltui.hermes.view import HermesView, PastPhase
from goaltui.protocol import HermesUpdated
from tests.ui.seat import ALT_DOWN, ENTER, GOAL, ctrl

TASKS = (
    Task("T-01", "Reproduce", "DONE", commit="abc1234"),
    Task("T-02", "Mend list[str]", "IN_PROGRESS"),
    Task("T-03", "Ask", "ESCALATED"),
    Task("T-04", "Document"),
)


async def test_marks_are_the_judges_latest_and_may_be_missing(sit):
    verdict = Verdict("continue", criteria=(Mark(0, False), Mark(1, True)))
    review = Review(verdict, (CheckResult("pytest", 1), CheckResult("ruff", 0)))
    goal = replace(GOAL, subgoals=("[/x] a", "b"), checks=("ruff", "pytest", "mypy"), review=review)
    async with sit() as seat:
        seat.status(goal=goal)
        await seat.see("✗ Fix the parser", "✓ 1. [/x] a", "○ 2. b", "✓ ruff", "✗ pytest", "○ mypy")


async def test_all_of_the_record_is_shown(sit):
    history = (PastPhase("Set-up", "COMPLETE", "2/2 done"),)
    view = HermesView("shop", "Parser", "IN_PROGRESS", TASKS, ("No key",), "Go on", history, ("X",))
    async with sit() as seat:
        seat.emit(HermesUpdated(view))
        await seat.see("shop", "Parser", "INITIALIZED ›", "[IN_PROGRESS]", "╌  25%", "1/4")
        await seat.see("✓ T-01 Reproduce (abc1234)", "▸ T-02 Mend list[str]", "! T-03", "○ T-04")
        await seat.see("! No key", "Go on", "? X", "Set-up", "COMPLETE · 2/2 done")


async def test_a_blocked_report_stands_in_place_and_the_plan_still_shows(sit):
    async with sit() as seat:
        seat.status(goal=replace(GOAL, plan=TASKS))
        seat.emit(HermesUpdated(HermesView(problem="[HERMES-BLOCKED: corrupt]\nSee line 3")))
        await seat.see("[HERMES-BLOCKED: corrupt]", "See line 3", "▸ T-02")


async def test_it_scrolls_through_200_tasks(sit):
    tasks = [Task(f"T-{n}", "work", "IN_PROGRESS" if n == 150 else "TODO") for n in range(1, 201)]
    async with sit() as seat:
        seat.emit(HermesUpdated(HermesView(tasks=tuple(tasks))))
        await seat.see("Now: T-150 work")
        assert "T-200" not in seat.text
        await seat.type(ALT_DOWN * 10)
        await seat.see("T-200")


@pytest.mark.parametrize("size", [(80, 24), (40, 10)])
async def test_it_folds_away_when_narrow_and_can_still_be_opened(sit, size):
    async with sit() as seat:
        await seat.see("None yet")
        await seat.pilot.resize_terminal(*size)
        await seat.lose("None yet")
        seat.status(goal=GOAL)
        await seat.see("Pursuing goal")
        await seat.type(ctrl("t"))
        await seat.see("○ Fix the parser")
        await seat.type(ctrl("t"))
        await seat.lose("Fix the parser")
        await seat.pilot.resize_terminal(120, 40)
        await seat.see("○ Fix the parser")


async def test_a_goal_marked_done_gets_its_mark(sit):
    async with sit() as seat:
        seat.status(goal=GOAL)
        await seat.see("○ Fix the parser")
        seat.status(goal=replace(GOAL, status="achieved"))
        await seat.see("✓ Fix the parser")


async def test_it_gets_out_of_the_way_of_a_commands_answer(sit):
    async with sit((40, 10)) as seat:
        await seat.type(ctrl("t"))
        await seat.see("None yet")
        await seat.type("/status", ENTER)
        await seat.lose("None yet")
