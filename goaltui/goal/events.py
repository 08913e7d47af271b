"""What the state machine is told, and what it asks for in return."""

from typing import Literal

from msgspec import Struct

from goaltui.goal.decision import Observation
from goaltui.goal.state import Budget, Goal, PauseReason, Spend, Task, Verdict

Stage = Literal["prepare", "work", "review", "wait"]


class Rewind(Struct, frozen=True):
    goal: Goal
    label: str


class Undo(Struct, frozen=True):
    redo: bool = False
    last_call: bool = False


class DraftContract(Struct, frozen=True):
    text: str


class PlanBacklog(Struct, frozen=True):
    text: str


class Compact(Struct, frozen=True):
    pass


class Recheck(Struct, frozen=True):
    """Runs an achieved goal's checks again, if the files have changed."""


# These follow from what the user does.
UserJob = Rewind | Undo | DraftContract | PlanBacklog | Compact | Recheck
JobKind = Stage | Literal["chat"] | UserJob

# How a job ended


class Finished(Struct, frozen=True):
    pass


class Judged(Struct, frozen=True):
    verdict: Verdict
    seen: Observation


class Failed(Struct, frozen=True):
    reason: PauseReason
    detail: str


Outcome = Finished | Judged | Failed

# Events


class GoalStarted(Struct, frozen=True):
    """This goal takes the place of any other."""

    goal: Goal


class Adopted(Struct, frozen=True):
    """A paused goal, rebuilt from Hermes's files, takes the place of any other."""

    goal: Goal | None


class CriteriaChanged(Struct, frozen=True):
    text: str
    subgoals: tuple[str, ...]
    checks: tuple[str, ...]


class BudgetChanged(Struct, frozen=True):
    budget: Budget
    allow_test_changes: bool = False


class CheckFound(Struct, frozen=True):
    """The project's own tests, for a goal that has no check."""

    command: str


class Planned(Struct, frozen=True):
    plan: tuple[Task, ...]
    notes: tuple[str, ...]


class PauseRequested(Struct, frozen=True):
    """Stops whatever runs, and pauses an active goal."""

    reason: PauseReason
    detail: str = ""


class Resumed(Struct, frozen=True):
    refill: bool = True  # only the user's own resume does


class SentBack(Struct, frozen=True):
    """The user wants more, so even an achieved goal resumes, with these subgoals."""

    subgoals: tuple[str, ...]
    refill: bool = True


class Accepted(Struct, frozen=True):
    pass


class MarkedDone(Struct, frozen=True):
    pass


class Cleared(Struct, frozen=True):
    pass


class MessageSent(Struct, frozen=True):
    pass


class MessagesTaken(Struct, frozen=True):
    pass


class JobWanted(Struct, frozen=True):
    """This job runs as soon as no other does, ahead of the goal's next stage."""

    job: UserJob


class Spent(Struct, frozen=True):
    spend: Spend


class CheckBudgets(Struct, frozen=True):
    """A model is about to be called, or the time budget's end has come."""


class Answered(Struct, frozen=True):
    """The model has begun to answer in the running job. A turn without that is not counted."""


class Rewound(Struct, frozen=True):
    """The files were put back, so the last review no longer describes them."""


class Outdated(Struct, frozen=True):
    """The files have changed since the goal was achieved, and no longer pass."""

    detail: str


class JobEnded(Struct, frozen=True):
    generation: int
    outcome: Outcome


GoalEvent = (
    GoalStarted
    | Adopted
    | CriteriaChanged
    | BudgetChanged
    | CheckFound
    | Planned
    | PauseRequested
    | Resumed
    | SentBack
    | Accepted
    | MarkedDone
    | Cleared
    | MessageSent
    | MessagesTaken
    | JobWanted
    | Spent
    | CheckBudgets
    | Answered
    | Rewound
    | Outdated
    | JobEnded
)

# Effects

Change = Literal[
    "set", "criteria_changed", "planned", "resumed", "continued", "reviewed", "paused", "achieved",
    "dropped",
]  # fmt: skip


class Start(Struct, frozen=True):
    kind: JobKind
    generation: int


class Stop(Struct, frozen=True):
    gently: bool = False  # a running tool call may finish


class Announce(Struct, frozen=True):
    change: Change
    goal: Goal


Effect = Start | Stop | Announce
