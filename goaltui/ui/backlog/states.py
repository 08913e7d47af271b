"""How each state of a goal is named, marked and summed up, and which actions it allows."""

from dataclasses import replace
from typing import NamedTuple

from goaltui import cards, protocol
from goaltui.goal.state import Goal
from goaltui.protocol.board import BoardRow, QueueStatus

# The mark and the colour of each state, in the order in which the board counts them.
MARKS: dict[QueueStatus, tuple[str, str]] = {
    "achieved": ("✓", "good"),
    "paused": ("⏸", "warning"),
    "running": ("●", "accent"),
    "merging": ("◐", "accent"),
    "queued": ("○", "dim"),
    "merged": ("✓", "dim"),
    "dropped": ("✗", "dim"),
}


class Hint(NamedTuple):
    key: str
    label: str
    priority: int = 5  # on a narrow screen the lowest is dropped first


def mark(row: BoardRow) -> tuple[str, str]:
    return ("!", "bad") if row.merge_failed and row.status == "achieved" else MARKS[row.status]


def state_name(row: BoardRow) -> str:
    if row.status == "achieved":
        return "Merge failed" if row.merge_failed else "Ready to merge"
    if row.status == "paused" and row.reason:
        return f"Paused: {cards.PAUSES[row.reason][0]}"
    return row.status.capitalize()


def awaits_review(row: BoardRow) -> bool:
    return row.status in ("achieved", "paused")


def actions(row: BoardRow) -> list[Hint]:
    """Returns the keys that act on a queued goal in its present state."""
    drop = Hint("d", "drop", 4)
    match row.status:
        case "queued":
            return [Hint("r", "start", 8), Hint("p", "pause", 7), drop]
        case "running":
            return [Hint("p", "pause", 7), drop]
        case "paused" if row.reason == "needs_review":
            return [Hint("a", "accept what is flagged", 8), Hint("b", "send back", 7), drop]
        case "paused":
            return [Hint("r", "resume", 8), Hint("b", "answer or steer", 7), drop]
        case "achieved" if row.merge_failed:
            fix = Hint("f", "have the agent fix it", 8)
            return [fix, Hint("m", "merge", 3), Hint("b", "send back", 3), drop]
        case "achieved":
            return [Hint("m", "merge", 8), Hint("b", "send back", 7), drop]
        case _:
            return []


def summary_card(goal: Goal) -> cards.Card:
    """Returns the receipt, or for an unfinished goal the card that says where it stopped."""
    findings = goal.review.findings if goal.review else ()
    event: protocol.CardEvent = protocol.GoalSet(goal.text, goal.subgoals, goal.checks)
    if goal.status == "achieved":
        event = protocol.GoalAchieved(goal)
    elif goal.reason:
        event = protocol.GoalPaused(goal.reason, goal.detail or "It is not proved yet.", findings)
    return replace(cards.card_for(event), hint="")  # the hint names the input box's commands
