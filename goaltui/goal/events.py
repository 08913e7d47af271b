"""What the state machine is told, and what it asks for in return."""

from dataclasses import dataclass
from typing import Literal

from goaltui.goal.decision import Observation
from goaltui.goal.state import Budget, Goal, PauseReason, Spend, Task, Verdict

Stage = Literal["prepare", "work", "review", "wait"]


@dataclass(frozen=True, slots=True)
class Rewind:
    goal: Goal
    label: str


@dataclass(frozen=True, slots=True)
class Undo:
    redo: bool = False


@dataclass(frozen=True, slots=True)
class DraftContract:
    text: str


@dataclass(frozen=True, slots=True)
class PlanBacklog:
    text: str


@dataclass(frozen=True, slots=True)
class Compact:
    pass


@dataclass(frozen=True, slots=True)
class Recheck:
    """Runs an achieved goal's checks again, if the files have changed."""


# These follow from what the user does.
UserJob = Rewind | Undo | DraftContract | PlanBacklog | Compact | Recheck
JobKind = Stage | Literal["chat"] | UserJob

# How a job ended


@dataclass(frozen=True, slots=True)
class Finished:
    pass


@dataclass(frozen=True, slots=True)
class Judged:
    verdict: Verdict
    seen: Observation


@dataclass(frozen=True, slots=True)
class Failed:
    reason: PauseReason
    detail: str


Outcome = Finished | Judged | Failed

# Events


@dataclass(frozen=True, slots=True)
class GoalStarted:
    """This goal takes the place of any other."""

    goal: Goal


@dataclass(frozen=True, slots=True)
class Adopted:
    """A paused goal, rebuilt from Hermes's files, takes the place of any other."""

    goal: Goal | None


@dataclass(frozen=True, slots=True)
class CriteriaChanged:
    text: str
    subgoals: tuple[str, ...]
    checks: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class BudgetChanged:
    budget: Budget
    allow_test_changes: bool = False


@dataclass(frozen=True, slots=True)
class CheckFound:
    """The project's own tests, for a goal that has no check."""

    command: str


@dataclass(frozen=True, slots=True)
class Planned:
    plan: tuple[Task, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PauseRequested:
    """Stops whatever runs, and pauses an active goal."""

    reason: PauseReason
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Resumed:
    refill: bool = True  # only the user's own resume does


@dataclass(frozen=True, slots=True)
class SentBack:
    """The user wants more, so even an achieved goal resumes, with these subgoals."""

    subgoals: tuple[str, ...]
    refill: bool = True


@dataclass(frozen=True, slots=True)
class Accepted:
    pass


@dataclass(frozen=True, slots=True)
class MarkedDone:
    pass


@dataclass(frozen=True, slots=True)
class Cleared:
    pass


@dataclass(frozen=True, slots=True)
class MessageSent:
    pass


@dataclass(frozen=True, slots=True)
class MessagesTaken:
    pass


@dataclass(frozen=True, slots=True)
class JobWanted:
    """This job runs as soon as no other does, ahead of the goal's next stage."""

    job: UserJob


@dataclass(frozen=True, slots=True)
class Spent:
    spend: Spend


@dataclass(frozen=True, slots=True)
class CheckBudgets:
    """A model is about to be called, or the time budget's end has come."""


@dataclass(frozen=True, slots=True)
class Answered:
    """The model has begun to answer in the running job. A turn without that is not counted."""


@dataclass(frozen=True, slots=True)
class Rewound:
    """The files were put back, so the last review no longer describes them."""


@dataclass(frozen=True, slots=True)
class Outdated:
    """The files have changed since the goal was achieved, and no longer pass."""

    detail: str


@dataclass(frozen=True, slots=True)
class JobEnded:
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


@dataclass(frozen=True, slots=True)
class Start:
    kind: JobKind
    generation: int


@dataclass(frozen=True, slots=True)
class Stop:
    gently: bool = False  # a running tool call may finish


@dataclass(frozen=True, slots=True)
class Announce:
    change: Change
    goal: Goal


Effect = Start | Stop | Announce
