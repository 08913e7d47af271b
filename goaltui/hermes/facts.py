"""Defines what a session tells Hermes, and what it gets back when it resumes from the files."""

from enum import Enum, auto

from msgspec import Struct

from goaltui.goal.state import Goal, Handover


class Fact(Enum):
    """Something that happened to a goal. Hermes also gets the goal as it is afterwards."""

    GOAL_SET = auto()
    SPEC_CHANGED = auto()
    PLAN_CHANGED = auto()
    RESUMED = auto()
    REVIEWED = auto()
    PAUSED = auto()
    ACHIEVED = auto()
    DROPPED = auto()  # cleared or replaced
    EXITED = auto()


class Handoff(Struct, frozen=True):
    goal: Goal  # rebuilt word for word from the files, and paused
    brief: str  # the status report, as a note for the agent
    handover: Handover
