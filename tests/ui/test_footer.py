import time

import pytest

from goaltui.goal.state import Budget, Spend
from goaltui.ui.footer import Footer
from goaltui.util.records import replace
from tests.ui.user import GOAL, eventually

PAUSED = replace(GOAL, status="paused", reason="turn_budget")
DETAILS = {"model": "some-model", "permissions": "sandbox", "context_window": 1000}


@pytest.mark.parametrize(
    ("goal", "start"),
    [
        (GOAL, "● Pursuing goal 3/20"),
        (PAUSED, "⏸ Goal paused 3/20 · turn budget spent"),
        (replace(GOAL, status="achieved"), "✓ Goal achieved 3/20"),
        (None, "○ Ready"),
    ],
)
@pytest.mark.parametrize("size", [(120, 40), (40, 10)])
async def test_it_starts_with_the_state(open_app, goal, start, size):
    async with open_app(size) as user:
        user.status(goal=goal, **DETAILS)
        await user.see(start)
        assert any(row.startswith(start) for row in user.rows[-3:])


async def test_everything_fits_80_columns(open_app):
    async with open_app((80, 24)) as user:
        activity = "Running [/x]\x1b[2J " + "long " * 40
        user.status(goal=GOAL, activity=activity, context_used=120, **DETAILS)
        await user.see("· Running [/x] long", "$0.42/$20 · 1m 15s")
        await user.see("12% context · some-model · sandbox")


async def test_totals_stay_visible_after_a_resume(open_app):
    goal = replace(GOAL, total=Spend(23, 4.1, 4000), budget=Budget(20, None, 5400))
    async with open_app((80, 24)) as user:
        user.status(goal=goal, **DETAILS)
        await user.see("Total 23 turns, $4.10, 1h 06m", "$0.42 · 1m 15s/1h 30m")


@pytest.mark.parametrize(("status", "turns"), [("active", 0), ("achieved", 0), ("achieved", 2)])
async def test_a_renewed_budget_is_not_shown_as_what_the_goal_took(open_app, status, turns):
    goal = replace(GOAL, status=status, spent=Spend(turns), total=Spend(23, 4.1, 4000))
    async with open_app((80, 24)) as user:
        user.status(goal=goal)
        await user.see("after 23 turns", "$4.10 · 1h 06m")
        assert "/20" not in user.footer and "$0.00/" not in user.footer


async def test_an_unknown_price_is_not_shown_as_free(open_app):
    async with open_app() as user:
        user.status(goal=replace(GOAL, spent=Spend(1, 0, 0, unpriced=True)))
        await user.see("$?/$20")


@pytest.mark.parametrize("clock", ["clocked_at", "resumes_at"])
async def test_clock_and_countdown_run_with_no_further_event(open_app, clock):
    async with open_app() as user:
        moment = time.monotonic() + (50 if clock == "resumes_at" else 0)
        user.status(goal=GOAL, activity="Retrying", **{clock: moment})
        await user.see("Retrying")
        first = user.footer
        await eventually(lambda: user.footer != first, lambda: first)


async def test_a_burst_of_changes_is_drawn_about_once_and_ends_on_the_last(open_app, monkeypatch):
    async with open_app() as user:
        drawn, draw = [], Footer.draw
        monkeypatch.setattr(Footer, "draw", lambda *a: drawn.append(a) or draw(*a))
        for step in range(200):
            user.status(goal=GOAL, activity=f"step {step}")
        await user.see("step 199")
        assert len(drawn) <= 3
