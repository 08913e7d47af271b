"""Defines the limits on the size of input, and refuses input that exceeds them."""

from collections.abc import Sequence

from goaltui.util.errors import UserError
from goaltui.util.text import encodable

GOAL_CHARACTERS = 50_000  # for the goal and its subgoals together; the judge gets all of it
SUBGOAL_CHARACTERS = 4_000
SUBGOALS = 100
CHECK_CHARACTERS = 4_000
CHECKS = 50
MESSAGE_CHARACTERS = 1_000_000
PLAN_TASKS = 500
TASK_CHARACTERS = 2_000
FILE_BYTES = 20 * 2**20
CONFIG_BYTES = 2**20
HERMES_FILE_BYTES = 5 * 2**20


def require_text(text: str, what: str, limit: int) -> str:
    """Returns the text, trimmed. Raises `UserError` if it is empty or too long."""
    text = encodable(text).strip()
    if not text:
        raise UserError(f"The {what} is empty.")
    if len(text) > limit:
        raise UserError(
            f"The {what} has {len(text):,} characters; the limit is {limit:,}. "
            "Put the details in a file and name that file instead."
        )
    return text


def require_criteria(
    goal: str, subgoals: Sequence[str], checks: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Checks the limits, and returns the subgoals and the checks, trimmed and without repeats."""
    subgoals = _require_items(subgoals, "subgoal", SUBGOALS, SUBGOAL_CHARACTERS)
    if (size := len(goal) + sum(map(len, subgoals))) > GOAL_CHARACTERS:
        raise UserError(
            f"The goal and its subgoals have {size:,} characters; the limit is {GOAL_CHARACTERS:,}."
        )
    return subgoals, _require_items(checks, "check", CHECKS, CHECK_CHARACTERS)


def _require_items(items: Sequence[str], what: str, most: int, limit: int) -> tuple[str, ...]:
    unique = tuple(dict.fromkeys(require_text(item, what, limit) for item in items))
    if len(unique) > most:
        raise UserError(f"A goal may have {most} {what}s at most.")
    return unique
