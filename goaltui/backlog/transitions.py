"""Every way in which a queued goal's row can change. `Store.apply` saves the result.

queued → running → achieved → merged
   ↑        ↓         │
   └───── paused      │        Any goal that is not merged can be dropped.
   └──────────────────┘
"""

from goaltui.backlog.rows import Row, Status
from goaltui.goal.state import Goal, PauseReason
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.text import one_line

DETAIL_CHARACTERS = 400
TEXT_CHARACTERS = 200

_NEXT: dict[Status, tuple[Status, ...]] = {
    "queued": ("queued", "running", "paused", "achieved", "dropped"),
    "running": ("queued", "paused", "achieved", "dropped"),
    "paused": ("queued", "paused", "achieved", "dropped"),
    "achieved": ("queued", "merged", "dropped"),
    "merged": (),
    "dropped": (),
}


def queue(row: Row) -> Row:
    return _to(row, "queued")


def start(row: Row) -> Row:
    return _to(row, "running", "getting ready")


def pause(row: Row, reason: PauseReason, detail: str = "", capped: bool = False) -> Row:
    return replace(_to(row, "paused", detail), reason=reason, capped=capped)


def ask_to_stop(row: Row, reason: PauseReason) -> Row:
    return replace(row, stopping=reason) if row.status == "running" else pause(row, reason)


def hold_at_cap(row: Row) -> Row:
    """Keeps a goal that a run had no money left for until the user starts another run."""
    return replace(_to(row, "queued"), capped=True)


def achieve(row: Row, goal: Goal | None) -> Row:
    review = goal.review if goal and not goal.marked_done else None
    detail = review.verdict.reason if review else "Marked done by you. Nothing was verified."
    return replace(_to(row, "achieved", detail), proved=bool(review and review.is_proved))


def fail_to_merge(row: Row, cause: str) -> Row:
    return replace(row, detail=one_line(cause, DETAIL_CHARACTERS), merge_failed=True)


def merge(row: Row, detail: str) -> Row:
    return _to(row, "merged", detail)


def drop(row: Row, detail: str) -> Row:
    return _to(row, "dropped", detail)


# These leave the status as it is.


def edit(row: Row, text: str, after: tuple[str, ...]) -> Row:
    return replace(row, text=one_line(text, TEXT_CHARACTERS), after=after)


def name_branch(row: Row, branch: str) -> Row:
    return replace(row, branch=branch)


def open_session(row: Row, session: str) -> Row:
    return replace(row, session=session)


def show_activity(row: Row, activity: str) -> Row:
    return replace(row, detail=one_line(activity, DETAIL_CHARACTERS) or row.detail)


def spend(row: Row, turns: int, spent: float, unpriced: bool) -> Row:
    return replace(row, turns=turns, spent=max(row.spent, spent), unpriced=unpriced)


def count_files(row: Row, files: int) -> Row:
    return replace(row, files=files)


def report(row: Row, text: str) -> Row:
    return replace(row, report=text)


def keep(row: Row, folder: str) -> Row:
    return replace(row, kept=folder)


def expire(row: Row) -> Row:
    return replace(row, session="", detail="" if row.status == "dropped" else row.detail)


def link_pull_request(row: Row, address: str) -> Row:
    return replace(row, pull_request=address)


def _to(row: Row, status: Status, detail: str = "") -> Row:
    if status not in _NEXT[row.status]:
        raise UserError(f"Goal {row.id} is {row.status}, so it cannot be {status}.")
    return replace(
        row,
        status=status,
        reason=None,
        detail=one_line(detail, DETAIL_CHARACTERS),
        capped=False,
        merge_failed=False,
        stopping=None,
    )
