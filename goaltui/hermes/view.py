"""Defines the data from `.pantheon/` that the sidebar shows."""

from dataclasses import dataclass

from goaltui.goal.state import Task

PIPELINE = (
    "INITIALIZED",
    "SPECCED",
    "PLANNED",
    "AUDITED",
    "SIGNED",
    "IN_PROGRESS",
    "ESCALATED",
    "VERIFIED",
    "COMPLETE",
)


@dataclass(frozen=True, slots=True)
class PastPhase:
    title: str
    status: str
    tasks: str  # such as "2/2 done"


@dataclass(frozen=True, slots=True)
class HermesView:
    """All fields are empty in a workspace that has no `.pantheon/` yet."""

    project: str | None = None
    phase: str | None = None
    status: str | None = None
    tasks: tuple[Task, ...] = ()
    blockers: tuple[str, ...] = ()
    next_action: str | None = None
    history: tuple[PastPhase, ...] = ()  # oldest first
    gaps: tuple[str, ...] = ()
    problem: str | None = None  # why nothing is recorded, such as a corrupt file or another writer
