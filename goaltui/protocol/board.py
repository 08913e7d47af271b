"""The commands and events of the board, which lists the queued goals, and of the review screen.

A `goal_id` names a goal in the queue. None means the session's own goal.
"""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from goaltui.goal.state import FileChange, Goal, PauseReason

QueueStatus = Literal["queued", "running", "achieved", "paused", "merging", "merged", "dropped"]
Action = Literal[
    "pause", "resume", "accept", "send_back", "commit", "merge", "pull_request", "drop"
]
Editable = Literal["goal", "message"]  # a waiting goal, or an achieved one's commit message


class WatchBoard(Struct, frozen=True):
    """Starts or stops the `BoardUpdated` events, and `GoalPreviewed` for the selected goal."""

    watching: bool = True
    selected: str | None = None


class QueueGoal(Struct, frozen=True):
    text: str


class ReviewGoal(Struct, frozen=True):
    goal_id: str | None = None


class ActOnGoal(Struct, frozen=True):
    """`ActionFinished` says how it went. After a failed merge, "send_back" needs no comment."""

    goal_id: str | None
    action: Action
    comment: str = ""


class MergeAll(Struct, frozen=True):
    pass


class EditGoal(Struct, frozen=True):
    """Asks for `EditorOpened`."""

    goal_id: str


class SaveEdit(Struct, frozen=True):
    goal_id: str
    part: Editable
    text: str


BoardCommand = WatchBoard | QueueGoal | ReviewGoal | ActOnGoal | MergeAll | EditGoal | SaveEdit


@dataclass(frozen=True, slots=True)
class BoardRow:
    id: str
    text: str
    status: QueueStatus = "queued"
    reason: PauseReason | None = None
    detail: str = ""  # what it is doing, or why it stopped
    turns: int = 0
    spent: float = 0.0
    files: int = 0
    branch: str = ""
    merge_failed: bool = False
    socket: str = ""  # where its session listens, while it is running
    proved: bool = True  # if it is achieved, checks ran
    report: str = ""  # the agent's last reply: what it did, or what it asks
    pull_request: str = ""
    kept: str = ""  # the folder with the files that it made and that no commit holds
    unpriced: bool = False  # `spent` leaves out a model with no known price


class BoardOpened(Struct, frozen=True):
    """Asks the screen to show the board."""


class BoardUpdated(Struct, frozen=True):
    rows: tuple[BoardRow, ...]  # oldest first


class GoalPreviewed(Struct, frozen=True):
    goal_id: str
    goal: Goal


class ReviewFile(Struct, frozen=True):
    change: FileChange
    diff: str  # unified
    is_test: bool = False


class ReviewOpened(Struct, frozen=True):
    goal_id: str | None
    goal: Goal
    files: tuple[ReviewFile, ...]  # tests first


class ActionFinished(Struct, frozen=True):
    text: str
    ok: bool = True
    goal_id: str | None = None
    comment: str = ""  # the user's text, if it was refused


class EditorOpened(Struct, frozen=True):
    goal_id: str
    part: Editable
    text: str
    problem: str = ""  # why this text was refused


BoardEvent = (
    BoardOpened | BoardUpdated | GoalPreviewed | ReviewOpened | EditorOpened | ActionFinished
)
