"""How each state of a goal is named, marked and summed up, and which actions it allows."""

from typing import NamedTuple

from goaltui import cards, protocol
from goaltui.goal.state import Goal
from goaltui.protocol.board import BoardRow, QueueStatus
from goaltui.util.records import replace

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

KEYS = (
    ("↑↓ PgUp PgDn", "select, or scroll"),
    ("Enter, v", "review; Enter watches"),
    ("←→ l", "other file; list files"),
    ("Tab", "review the next goal"),
    ("s", "search; finds dropped too"),
    ("n", "new goal"),
    ("e", "edit goal or message"),
    ("Esc, q", "back"),
    ("m, M", "merge one, merge all"),
    ("P", "push a pull request"),
    ("b", "answer, or send back"),
    ("a", "accept what is flagged"),
    ("f", "have a merge fixed"),
    ("p, r", "pause; resume or start"),
    ("d", "drop"),
    ("c", "commit your own goal"),
)


class Hint(NamedTuple):
    key: str
    label: str
    priority: int = 5  # on a narrow screen the lowest is dropped first


def mark(row: BoardRow) -> tuple[str, str]:
    if row.status == "achieved" and (row.merge_failed or not row.proved):
        return ("!", "bad") if row.merge_failed else ("?", "warning")
    return MARKS[row.status]


def state_name(row: BoardRow) -> str:
    if row.status == "achieved" and (row.merge_failed or not row.proved):
        return "Merge failed" if row.merge_failed else "Not proved: no check"
    if row.status == "achieved":
        return "Pull request open" if row.pull_request else "Ready to merge"
    if row.reason == "blocked":
        return "Needs your answer"
    if row.reason == "needs_review":
        return "Needs your review"
    if row.status == "paused" and row.reason:
        return f"Paused: {cards.PAUSES[row.reason][0]}"
    return row.status.capitalize()


def awaits_review(row: BoardRow) -> bool:
    return row.status in ("achieved", "paused")


def actions(row: BoardRow) -> list[Hint]:
    """Returns the keys that act on a queued goal in its present state."""
    drop, edit = Hint("d", "drop", 4), Hint("e", "edit", 3)
    match row.status:
        case "queued":
            return [Hint("r", "start", 8), Hint("p", "pause", 7), edit, drop]
        case "running":
            return [Hint("p", "pause", 7), drop]
        case "paused" if row.reason == "needs_review":
            return [Hint("a", "accept what is flagged", 8), Hint("b", "send back", 7), edit, drop]
        case "paused" if row.reason == "blocked":
            return [Hint("b", "answer", 8), Hint("r", "resume", 7), edit, drop]
        case "paused":
            return [Hint("r", "resume", 8), Hint("b", "steer", 7), edit, drop]
        case "achieved" if row.merge_failed:
            fix = Hint("f", "have the agent fix it", 8)
            return [fix, Hint("m", "merge", 3), Hint("b", "send back", 3), drop]
        case "achieved":
            others = Hint("P", "pull request", 2), Hint("e", "edit message", 2)
            return [Hint("m", "merge", 8), Hint("b", "send back", 7), *others, drop]
        case _:
            return []


def links(row: BoardRow) -> list[str]:
    named = {"Pull request": row.pull_request, "Files that no commit holds": row.kept}
    return [f"{name}: {place}" for name, place in named.items() if place]


def last_words(row: BoardRow) -> str:
    """Returns the agent's report or question, unless the agent is about to say something newer."""
    return "" if row.status in ("queued", "running") else row.report.strip()


def summary_card(goal: Goal) -> cards.Card:
    """Returns the receipt, or for an unfinished goal the card that says where it stopped."""
    findings = goal.review.findings if goal.review else ()
    checks = goal.checks or tuple(filter(None, [goal.found_check]))
    event: protocol.CardEvent = protocol.GoalSet(goal.text, goal.subgoals, checks)
    if not goal.id:  # it stands for plain chat
        event = protocol.Noticed("Nothing was proved. /undo takes a message back.", title="Chat")
    elif goal.status == "achieved":
        event = protocol.GoalAchieved(goal)
    elif goal.reason:
        event = protocol.GoalPaused(goal.reason, goal.detail or "It is not proved yet.", findings)
    return replace(cards.card_for(event), hint="")  # the hint names the input box's commands
