import pytest

from goaltui.goal.state import CheckResult, Mark, Review, Task, Verdict
from goaltui.hermes.view import HermesView, PastPhase
from goaltui.protocol import HermesUpdated
from goaltui.util.records import replace
from tests.ui.user import ALT_DOWN, ENTER, GOAL, ctrl

TASKS = (
    Task("T-01", "Reproduce", "DONE", commit="abc1234"),
    Task("T-02", "Fix list[str]", "IN_PROGRESS"),
    Task("T-03", "Ask", "ESCALATED"),
    Task("T-04", "Document"),
)


async def test_marks_are_the_judges_latest_and_may_be_missing(open_app):
    verdict = Verdict("continue", criteria=(Mark(0, False), Mark(1, True)))
    review = Review(verdict, (CheckResult("pytest", 1), CheckResult("ruff", 0)))
    goal = replace(GOAL, subgoals=("[/x] a", "b"), checks=("ruff", "pytest", "mypy"), review=review)
    async with open_app() as user:
        user.status(goal=goal)
        await user.see("✗ Fix the parser", "✓ 1. [/x] a", "○ 2. b", "✓ ruff", "✗ pytest", "○ mypy")


async def test_all_of_the_record_is_shown(open_app):
    history = (PastPhase("Set-up", "COMPLETE", "2/2 done"),)
    view = HermesView("shop", "Parser", "IN_PROGRESS", TASKS, ("No key",), "Go on", history, ("X",))
    async with open_app() as user:
        user.emit(HermesUpdated(view))
        await user.see("shop", "Parser", "In progress", "step 6 of 8", "╌  25%", "1/4")
        await user.see("✓ T-01 Reproduce (abc1234)", "▸ T-02 Fix list[str]", "! T-03", "○ T-04")
        await user.see("! No key", "Next: Go on", "? X", "Set-up", "COMPLETE · 2/2 done")


async def test_a_blocked_report_replaces_the_state_and_the_plan_still_shows(open_app):
    async with open_app() as user:
        user.status(goal=replace(GOAL, plan=TASKS))
        user.emit(HermesUpdated(HermesView(problem="[HERMES-BLOCKED: corrupt]\nSee line 3")))
        await user.see("[HERMES-BLOCKED: corrupt]", "See line 3", "▸ T-02")


async def test_it_scrolls_through_200_tasks(open_app):
    tasks = [Task(f"T-{n}", "work", "IN_PROGRESS" if n == 150 else "TODO") for n in range(1, 201)]
    async with open_app() as user:
        user.emit(HermesUpdated(HermesView(tasks=tuple(tasks))))
        await user.see("Now: T-150 work")
        assert "T-200" not in user.text
        await user.type(ALT_DOWN * 10)
        await user.see("T-200")


@pytest.mark.parametrize("size", [(80, 24), (40, 10)])
async def test_it_folds_away_when_narrow_and_can_still_be_opened(open_app, size):
    async with open_app() as user:
        await user.see("None yet")
        await user.pilot.resize_terminal(*size)
        await user.lose("None yet")
        user.status(goal=GOAL)
        await user.see("Pursuing goal")
        await user.type(ctrl("t"))
        await user.see("○ Fix the parser")
        await user.type(ctrl("t"))
        await user.lose("Fix the parser")
        await user.pilot.resize_terminal(120, 40)
        await user.see("○ Fix the parser")


async def test_a_goal_marked_done_gets_its_mark(open_app):
    async with open_app() as user:
        user.status(goal=GOAL)
        await user.see("○ Fix the parser")
        user.status(goal=replace(GOAL, status="achieved"))
        await user.see("✓ Fix the parser")


async def test_it_gets_out_of_the_way_of_a_commands_answer(open_app):
    async with open_app((40, 10)) as user:
        await user.type(ctrl("t"))
        await user.see("None yet")
        await user.type("/status", ENTER)
        await user.lose("None yet")
