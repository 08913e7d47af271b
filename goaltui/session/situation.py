"""Tells the agent the date, the state of git and the money left.

These change, so they go into messages. In the system prompt they would lose the prompt cache.
"""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui.goal.state import Goal
from goaltui.util.text import one_line
from goaltui.workspace import git

if TYPE_CHECKING:
    from goaltui.session.session import Session

PATHS_SHOWN = 20
LOW_MONEY = 0.25  # of the budget


async def describe(session: "Session") -> str:
    goal = session.job_goal
    # Listing the changes costs a `git status`, so only a goal's first turn waits for it.
    is_start = goal is not None and goal.total.turns <= 1
    state = await asyncio.to_thread(_git_state, session.workspace, is_start)
    return "\n".join(filter(None, (time.strftime("Today is %A, %Y-%m-%d."), _money(goal), state)))


def money_warning(session: "Session") -> str:
    """Returns a warning, once for each budget, since one turn can spend all of it."""
    goal = session.job_goal
    if not (goal and goal.budget.cost) or goal.spent.cost < goal.budget.cost * (1 - LOW_MONEY):
        return ""
    before = f"{goal.total.cost - goal.spent.cost:.2f}"
    if not session.is_first_time("low money", goal.id, before, str(goal.budget.cost)):
        return ""
    return f"{_money(goal)} Finish what matters most, and end your turn in time to be judged."


def _money(goal: Goal | None) -> str:
    if goal is None or goal.budget.cost is None or goal.spent.unpriced:
        return ""
    left = max(goal.budget.cost - goal.spent.cost, 0)
    return f"${left:.2f} of the goal's ${goal.budget.cost:.2f} is left; it pauses at zero."


def _git_state(workspace: Path, in_full: bool) -> str:
    if (branch := git.branch(workspace)) is None:
        return "This is not a git repository."
    place = f"on branch {one_line(branch, 100)}" if branch else "on no branch"
    lines = [f"Git is {place}, at {git.head(workspace) or 'no commit yet'}."]
    if in_full and (changes := git.uncommitted(workspace)) is not None:
        lines.append("Uncommitted before you began:" if changes else "Nothing is uncommitted.")
        lines += [change[:200] for change in changes[:PATHS_SHOWN]]
        lines += [f"and {len(changes) - PATHS_SHOWN:,} more"] if changes[PATHS_SHOWN:] else []
    return "\n".join(lines)
