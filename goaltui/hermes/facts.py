"""What Hermes is told, and what it hands back to a session that takes over."""

from dataclasses import dataclass
from enum import Enum, auto

from goaltui.goal.state import Goal, Handover


class Fact(Enum):
    """Each comes with the goal as it stands after the fact."""

    GOAL_SET = auto()
    SPEC_CHANGED = auto()
    PLAN_CHANGED = auto()
    RESUMED = auto()
    REVIEWED = auto()
    PAUSED = auto()
    ACHIEVED = auto()
    DROPPED = auto()  # cleared or replaced
    EXITED = auto()


@dataclass(frozen=True, slots=True)
class Handoff:
    goal: Goal  # rebuilt word for word from the files, and paused
    brief: str  # for the agent
    handover: Handover
