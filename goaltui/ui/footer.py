"""The last rows of the screen: the goal's state, what is happening, and what it has cost."""

import asyncio
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len

from goaltui.cards import PAUSES
from goaltui.goal.state import Goal, GoalStatus
from goaltui.protocol import StatusChanged
from goaltui.ui.drawing.layout import single_row, spread
from goaltui.ui.drawing.rows import Spans, cells
from goaltui.ui.drawing.widget import RowsWidget
from goaltui.util.text import count, duration, money

STATES: dict[GoalStatus, str] = {
    "active": "● Pursuing goal",
    "paused": "⏸ Goal paused",
    "achieved": "✓ Goal achieved",
}
COLOURS: dict[GoalStatus, str] = {"active": "accent", "paused": "warning", "achieved": "good"}
FLASH_SECONDS = 3.0
SEPARATOR = " · "
SHORTEST_ACTIVITY = 24  # cells; other items are dropped to keep this many for the activity


class Item(NamedTuple):
    text: str
    style: str
    priority: int  # on a narrow screen the lowest is dropped first
    right: bool = False


class Footer(RowsWidget):
    def __init__(self) -> None:
        super().__init__()
        self._status = StatusChanged()
        self._esc_interrupts = True
        self._flash = ""
        self._flash_ends = 0.0
        self._tick: asyncio.TimerHandle | None = None

    def show(self, status: StatusChanged, *, esc_interrupts: bool) -> None:
        self._status, self._esc_interrupts = status, esc_interrupts
        self.redraw()

    def flash(self, text: str, seconds: float = FLASH_SECONDS) -> None:
        """Shows a short message in place of the hints."""
        self._flash, self._flash_ends = text, time.monotonic() + seconds
        self.redraw()

    def draw(self, width: int, room: int) -> list[Spans]:
        now = time.monotonic()
        if now >= self._flash_ends:
            self._flash = ""
        self._schedule_tick(now)
        rows = [self._state_row(width, now)]
        if self._flash:
            rows.append(((single_row(self._flash, width), "warning"),))
        elif not self.short_screen:
            rows.append(arrange((), list(self._details(now)), width))
        return rows

    def _schedule_tick(self, now: float) -> None:
        """Redraws just after the next figure changes. No timer runs if none will."""
        status, waits = self._status, []
        if status.goal and status.clocked_at is not None:
            waits.append(1 - (status.goal.spent.seconds + self._since_status(now)) % 1)
        elif status.resumes_at is not None and status.resumes_at > now:
            waits.append((status.resumes_at - now) % 1)
        if self._flash:
            waits.append(self._flash_ends - now)
        if self._tick:
            self._tick.cancel()
        if waits:
            self._tick = asyncio.get_running_loop().call_later(min(waits) + 0.01, self.redraw)

    def _since_status(self, now: float) -> float:
        """Returns the seconds that the goal's clock has run since the status was sent."""
        clocked_at = self._status.clocked_at
        return 0.0 if clocked_at is None else max(now - clocked_at, 0.0)

    def _state_row(self, width: int, now: float) -> Spans:
        status, goal = self._status, self._status.goal
        lead: Spans = (("◐ Working", "bold accent") if status.busy else ("○ Ready", "dim"),)
        items = [Item(money(status.session_cost), "dim", 5, right=True)]
        if goal:
            turns = f" {goal.spent.turns}/{goal.budget.turns}"
            if _shows_totals(goal):
                turns = f" after {count(goal.total.turns, 'turn')}"
            lead = (STATES[goal.status], f"bold {COLOURS[goal.status]}"), (turns, "")
            items = list(self._goal_items(goal, now))
        room = width - cells(lead) - len(SEPARATOR)
        others = sum(cell_len(item.text) + len(SEPARATOR) for item in items)
        if activity := self._activity(max(room - others, min(room, SHORTEST_ACTIVITY)), now):
            items.append(Item(activity, "", 8))
        return arrange(lead, items, width)

    def _activity(self, width: int, now: float) -> str:
        status, countdown = self._status, ""
        if status.resumes_at is not None:
            countdown = f" ({duration(max(math.ceil(status.resumes_at - now), 0))})"
        return (single_row(status.activity, width - len(countdown)) + countdown).strip()

    def _goal_items(self, goal: Goal, now: float) -> Iterator[Item]:
        if goal.status == "paused" and goal.reason:
            yield Item(PAUSES[goal.reason][0], "warning", 9)
        if goal.status == "achieved" and not (goal.review and goal.review.is_proved):
            yield Item("not proved", "warning", 9)
        totals, budget = _shows_totals(goal), goal.budget
        spend = goal.total if totals else goal.spent
        cost = money(spend.cost, spend.unpriced)
        elapsed = duration(spend.seconds + self._since_status(now))
        if budget.cost is not None and not totals:
            cost += f"/{money(budget.cost).removesuffix('.00')}"
        if budget.seconds is not None and not totals:
            elapsed += f"/{duration(budget.seconds)}"
        yield from (Item(cost, "", 5, right=True), Item(elapsed, "", 4, right=True))

    def _details(self, now: float) -> Iterator[Item]:
        status, goal = self._status, self._status.goal
        if goal and (total := goal.total) != goal.spent and not _shows_totals(goal):
            elapsed = duration(total.seconds + self._since_status(now))
            cost = money(total.cost, total.unpriced)
            bill = f"Total {count(total.turns, 'turn')}, {cost}, {elapsed}"
            yield Item(bill, "dim", 8)
        if goal and money(status.session_cost) != money(goal.total.known_cost):
            yield Item(f"Session {money(status.session_cost)}", "dim", 9)  # chat and other goals
        hints = _hints(status, self._esc_interrupts)
        yield from (Item(hint, "dim", priority) for hint, priority in hints)
        if status.context_window:
            share = status.context_used / status.context_window
            yield Item(f"{share:.0%} context", "warning" if share >= 0.8 else "dim", 7, right=True)
        elif status.context_used:
            yield Item(f"{status.context_used / 1000:.1f}k context", "dim", 7, right=True)
        if status.model:
            yield Item(single_row(status.model, 32), "dim", 4, right=True)
        if mode := status.permissions:
            yield Item(mode, "warning" if mode == "full" else "dim", 5, right=True)


def arrange(lead: Spans, items: list[Item], width: int) -> Spans:
    """Returns one row with `lead` and as many of the items as fit."""
    while True:
        left = _joined(lead, [item for item in items if not item.right])
        right = _joined((), [item for item in items if item.right])
        if not items or cells(left + right) + (2 if right else 0) <= width:
            return spread(left, right, width)
        items.remove(min(items, key=lambda item: item.priority))


def _joined(spans: Spans, items: list[Item]) -> Spans:
    for item in items:
        spans += ((SEPARATOR if spans else "", "dim"), (item.text, item.style))
    return spans


def _shows_totals(goal: Goal) -> bool:
    """Returns whether to show the goal's totals in place of the figures since it was resumed."""
    return goal.total != goal.spent and (goal.status == "achieved" or not goal.spent.turns)


def _hints(status: StatusChanged, esc_interrupts: bool) -> Iterator[tuple[str, int]]:
    state = status.goal.status if status.goal else None
    if status.busy or state == "active":
        yield "Esc interrupt" if esc_interrupts else "Ctrl+C interrupt", 6
    if state == "active":
        yield "Ctrl+P pause", 3
    elif state == "paused":
        yield "Ctrl+R resume", 6
    elif not status.busy:
        yield from [("/review", 6)] * (state == "achieved")
        yield from (("/ commands", 3), ("@ files", 1))
    yield from (("Ctrl+T sidebar", 1), ("F1 help", 2))
