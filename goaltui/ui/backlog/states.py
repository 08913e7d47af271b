"""Which actions each state of a goal allows, and the card that sums it up."""

from typing import NamedTuple

from goaltui import cards, protocol
from goaltui.goal.state import Goal
from goaltui.protocol.board import BoardRow
from goaltui.util.records import replace

KEYS = (
    ("↑↓, Space", "select, scroll; page"),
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
            return [Hint("a", "accept", 8), Hint("b", "send back", 7), edit, drop]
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


def as_set(goal: Goal) -> protocol.GoalSet:
    checks = goal.checks or tuple(filter(None, [goal.found_check]))
    return protocol.GoalSet(goal.text, goal.subgoals, checks)


def summary_card(goal: Goal) -> cards.Card:
    """Returns the receipt, or for an unfinished goal the card that says where it stopped."""
    findings = goal.review.findings if goal.review else ()
    event: protocol.CardEvent = as_set(goal)
    if not goal.id:  # it stands for plain chat
        event = protocol.Noticed("Nothing was proved. /undo takes a message back.", title="Chat")
    elif goal.status == "achieved":
        event = protocol.GoalAchieved(goal)
    elif goal.reason:
        event = protocol.GoalPaused(goal.reason, goal.detail or "It is not proved yet.", findings)
    return replace(cards.card_for(event), hint="")  # the hint names the input box's commands
