import time
from dataclasses import replace

import pytest

from goaltui.goal.state import Budget, Spend
from tests.ui.seat import GOAL, eventually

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
async def test_it_starts_with_the_state(sit, goal, start, size):
    async with sit(size) as seat:
        seat.status(goal=goal, **DETAILS)
        await seat.see(start)
        assert any(row.startswith(start) for row in seat.rows[-3:])


async def test_everything_fits_80_columns(sit):
    async with sit((80, 24)) as seat:
        activity = "Running [/x]\x1b[2J " + "long " * 40
        seat.status(goal=GOAL, activity=activity, context_used=120, **DETAILS)
        await seat.see("· Running [/x] long", "$0.42/$20 · 1m 15s")
        await seat.see("12% context · some-model · sandbox")


async def test_totals_stay_visible_after_a_resume(sit):
    goal = replace(GOAL, total=Spend(23, 4.1, 4000), budget=Budget(20, None, 5400))
    async with sit((80, 24)) as seat:
        seat.status(goal=goal, **DETAILS)
        await seat.see("Total 23 turns, $4.10, 1h 06m", "$0.42 · 1m 15s/1h 30m")


async def test_an_unknown_price_is_not_shown_as_free(sit):
    async with sit() as seat:
        seat.status(goal=replace(GOAL, spent=Spend(1, 0, 0, unpriced=True)))
        await seat.see("$?/$20")


@pytest.mark.parametrize("clock", ["clocked_at", "resumes_at"])
async def test_clock_and_countdown_run_with_no_further_event(sit, clock):
    async with sit() as seat:
        moment = time.monotonic() + (50 if clock == "resumes_at" else 0)
        seat.status(goal=GOAL, activity="Retrying", **{clock: moment})
        await seat.see("Retrying")
        first = seat.footer
        await eventually(lambda: seat.footer != first, lambda: first)


async def test_a_burst_of_changes_is_drawn_about_once_and_ends_on_the_last(sit, monkeypatch):
    async with sit() as seat:
        drawn, draw = [], seat.app.footer.draw
        monkeypatch.setattr(seat.app.footer, "draw", lambda *a: drawn.append(a) or draw(*a))
        for step in range(200):
            seat.status(goal=GOAL, activity=f"step {step}")
        await seat.see("step 199")
        assert len(drawn) <= 3
