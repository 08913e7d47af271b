"""Stated limits on what people bring. Each is refused at once, and the refusal names it."""

from goaltui.errors import UserError

GOAL_CHARACTERS = 50_000
SUBGOAL_CHARACTERS = 4_000
SUBGOALS = 100
CHECK_CHARACTERS = 4_000
CHECKS = 50
MESSAGE_CHARACTERS = 1_000_000
PLAN_TASKS = 500
FILE_BYTES = 20 * 2**20
CONFIG_BYTES = 2**20
HERMES_FILE_BYTES = 5 * 2**20


def require_text(text: str, what: str, limit: int) -> str:
    """The text without surrounding white space, or a refusal if it is empty or too long."""
    text = text.strip()
    if not text:
        raise UserError(f"The {what} is empty.")
    if len(text) > limit:
        raise UserError(
            f"The {what} has {len(text):,} characters; the limit is {limit:,}. "
            "Put the details in a file and name that file instead."
        )
    return text
