"""The last rows of the screen: the goal's state, what is happening, and what it has cost."""

import asyncio
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from goaltui.cards import PAUSES
from goaltui.goal.state import Goal, GoalStatus
from goaltui.protocol import StatusChanged
from goaltui.ui.lines import Line, brief, spread, width_of
from goaltui.ui.painted import Painted
from goaltui.ui.theme import BOLD
from goaltui.util.text import count, duration, money

STATES: dict[GoalStatus, str] = {
    "active": "● Pursuing goal",
    "paused": "⏸ Goal paused",
    "achieved": "✓ Goal achieved",
}
FLASH_SECONDS = 3.0
SEPARATOR = " · "
SHORTEST_ACTIVITY = 24  # cells, below which other parts give way to it


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    style: Style
    worth: int  # the least is dropped first
    right: bool = False


class Footer(Painted):
    def __init__(self) -> None:
        super().__init__()
        self._status = StatusChanged()
        self._asking = False
        self._flash = ""
        self._flash_ends = 0.0
        self._tick: asyncio.TimerHandle | None = None

    def show(self, status: StatusChanged, *, asking: bool) -> None:
        self._status, self._asking = status, asking
        self.redraw()

    def flash(self, text: str, seconds: float = FLASH_SECONDS) -> None:
        """A passing remark, in place of the hints."""
        self._flash, self._flash_ends = text, time.monotonic() + seconds
        self.redraw()

    def draw(self, width: int, room: int) -> list[Line]:
        now = time.monotonic()
        if now >= self._flash_ends:
            self._flash = ""
        self._schedule_tick(now)
        rows = [self._state_row(width, now)]
        if self._flash:
            rows += [[Segment(brief(self._flash, width), self.ink.warning)]]
        elif not self.cramped:
            rows += [self._arrange([], list(self._details(now)), width)]
        return rows

    def _schedule_tick(self, now: float) -> None:
        """Wakes just after the next figure changes, and never while all stand still."""
        status, waits = self._status, []
        if status.goal and status.clocked_at is not None:
            waits.append(1 - (status.goal.spent.seconds + self._unclocked(now)) % 1)
        elif status.resumes_at is not None and status.resumes_at > now:
            waits.append((status.resumes_at - now) % 1)
        if self._flash:
            waits.append(self._flash_ends - now)
        if self._tick:
            self._tick.cancel()
        if waits:
            self._tick = asyncio.get_running_loop().call_later(min(waits) + 0.01, self.redraw)

    def _unclocked(self, now: float) -> float:
        clocked_at = self._status.clocked_at
        return 0.0 if clocked_at is None else max(now - clocked_at, 0.0)

    def _state_row(self, width: int, now: float) -> Line:
        ink, status, goal = self.ink, self._status, self._status.goal
        if goal:
            style = {"active": ink.accent, "paused": ink.warning, "achieved": ink.good}[goal.status]
            turn = f" {goal.spent.turns}/{goal.budget.turns}"
            lead = [Segment(STATES[goal.status], style + BOLD), Segment(turn, ink.text)]
            parts = list(self._goal_parts(goal, now))
        else:
            state = ("◐ Working", ink.accent + BOLD) if status.busy else ("○ Ready", ink.dim)
            lead = [Segment(*state)]
            parts = [Part(money(status.session_cost), ink.dim, 5, right=True)]
        room = width - width_of(lead) - len(SEPARATOR)
        others = sum(cell_len(part.text) + len(SEPARATOR) for part in parts)
        if activity := self._activity(max(room - others, min(room, SHORTEST_ACTIVITY)), now):
            parts.append(Part(activity, ink.text, 8))
        return self._arrange(lead, parts, width)

    def _activity(self, width: int, now: float) -> str:
        status, countdown = self._status, ""
        if status.resumes_at is not None:
            countdown = f" ({duration(max(math.ceil(status.resumes_at - now), 0))})"
        return (brief(status.activity, width - len(countdown)) + countdown).strip()

    def _goal_parts(self, goal: Goal, now: float) -> Iterator[Part]:
        ink, budget = self.ink, goal.budget
        if goal.status == "paused" and goal.reason:
            yield Part(PAUSES[goal.reason][0], ink.warning, 9)
        cost_limit = "" if budget.cost is None else f"/{money(budget.cost).removesuffix('.00')}"
        yield Part(money(goal.spent.known_cost) + cost_limit, ink.text, 5, right=True)
        time_limit = "" if budget.seconds is None else f"/{duration(budget.seconds)}"
        elapsed = duration(goal.spent.seconds + self._unclocked(now))
        yield Part(elapsed + time_limit, ink.text, 4, right=True)

    def _details(self, now: float) -> Iterator[Part]:
        ink, status, goal = self.ink, self._status, self._status.goal
        if goal and goal.total != goal.spent:
            total = goal.total
            elapsed = duration(total.seconds + self._unclocked(now))
            bill = f"Total {count(total.turns, 'turn')}, {money(total.known_cost)}, {elapsed}"
            yield Part(bill, ink.dim, 8)
        yield from (Part(hint, ink.dim, worth) for hint, worth in _hints(status, self._asking))
        if status.context_window:
            share = status.context_used / status.context_window
            style = ink.warning if share >= 0.8 else ink.dim
            yield Part(f"{share:.0%} context", style, 7, right=True)
        elif status.context_used:
            yield Part(f"{status.context_used / 1000:.1f}k context", ink.dim, 7, right=True)
        if status.model:
            yield Part(brief(status.model, 32), ink.dim, 4, right=True)
        if status.permissions:
            style = ink.warning if status.permissions == "full" else ink.dim
            yield Part(status.permissions, style, 5, right=True)

    def _arrange(self, lead: Line, parts: list[Part], width: int) -> Line:
        while True:
            left = self._joined(lead, [part for part in parts if not part.right])
            right = self._joined([], [part for part in parts if part.right])
            if not parts or width_of(left) + width_of(right) + (2 if right else 0) <= width:
                return spread(left, right, width, Segment(" ", self.ink.text))
            parts.remove(min(parts, key=lambda part: part.worth))

    def _joined(self, lead: Line, parts: list[Part]) -> Line:
        line = list(lead)
        for part in parts:
            if line:
                line.append(Segment(SEPARATOR, self.ink.dim))
            line.append(Segment(part.text, part.style))
        return line


def _hints(status: StatusChanged, asking: bool) -> Iterator[tuple[str, int]]:
    state = status.goal.status if status.goal else None
    if status.busy or state == "active":
        yield "Ctrl+C interrupt" if asking else "Esc interrupt", 6  # Esc answers a question
    if state == "active":
        yield "Ctrl+P pause", 3
    elif state == "paused":
        yield "Ctrl+R resume", 6
    elif not status.busy:
        yield "/ commands", 3
        yield "@ files", 1
    yield "Ctrl+T sidebar", 1
    yield "F1 help", 2
