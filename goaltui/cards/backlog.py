"""How queued goals are marked, named and counted, on the board and in the report."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from goaltui.cards import PAUSES
from goaltui.protocol.board import BoardRow, QueueStatus

# The mark and the colour of each status, in the order in which they are counted.
MARKS: dict[QueueStatus, tuple[str, str]] = {
    "achieved": ("✓", "good"),
    "paused": ("⏸", "warning"),
    "running": ("●", "accent"),
    "merging": ("◐", "accent"),
    "queued": ("○", "dim"),
    "merged": ("✓", "dim"),
    "dropped": ("✗", "dim"),
}
_NEEDS = {"blocked": "Needs your answer", "needs_review": "Needs your review"}


def board_row(stored: object) -> BoardRow:
    """Takes the fields of the same names from one of the queue's rows."""
    return msgspec.convert(stored, BoardRow, from_attributes=True)


def mark(row: BoardRow) -> tuple[str, str]:
    if row.merge_failed:
        return "!", "bad"
    if row.status in ("achieved", "merged") and not row.proved:
        return "?", "warning"
    return MARKS[row.status]


def state_name(row: BoardRow) -> str:
    if row.status == "paused" and row.reason:
        return _NEEDS.get(row.reason) or f"Paused: {PAUSES[row.reason][0]}"
    if row.status != "achieved":
        return row.status.capitalize()
    if row.merge_failed or not row.proved:
        return "Merge failed" if row.merge_failed else "Not proved: no check"
    return "Pull request open" if row.pull_request else "Ready to merge"


def urgency(row: BoardRow) -> int:
    """Puts first what is stuck without the user, so that it goes on while they review the rest."""
    return -1 if row.merge_failed or row.status == "paused" else list(MARKS).index(row.status)


def totals(rows: Sequence[BoardRow]) -> dict[QueueStatus, str]:
    counts = Counter(row.status for row in rows)
    said = {status: f"{counts[status]} {status}" for status in MARKS if counts[status]}
    if unproved := sum(row.status == "achieved" and not row.proved for row in rows):
        said["achieved"] += f" ({unproved} not proved)"
    return said


def links(row: BoardRow) -> list[str]:
    named = {"Pull request": row.pull_request, "Files that no commit holds": row.kept}
    return [f"{name}: {place}" for name, place in named.items() if place]


def last_words(row: BoardRow) -> str:
    """Returns the agent's report or question, unless the agent is about to say something newer."""
    return "" if row.status in ("queued", "running") else row.report.strip()
