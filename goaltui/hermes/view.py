"""Defines the data from `.pantheon/` that the sidebar shows."""

from msgspec import Struct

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


class PastPhase(Struct, frozen=True):
    title: str
    status: str
    tasks: str  # such as "2/2 done"


class HermesView(Struct, frozen=True):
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
