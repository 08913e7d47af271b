"""What a session is started with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goaltui.config import Settings

if TYPE_CHECKING:  # the first frame must not wait for these imports
    from goaltui.model.api import Model
    from goaltui.sandbox.original import Original
    from goaltui.session.state import SessionState


@dataclass(frozen=True, slots=True)
class Launch:
    workspace: Path
    settings: Settings
    flags: Mapping[str, Any] = field(default_factory=dict)  # they still apply after /reload
    state: "SessionState | None" = None  # a session to reopen
    subgoals: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    note: str = ""  # for the agent, before its first step
    amends_goal: bool = True  # the subgoals, checks and budget flags are for the reopened goal
    unattended: bool = False  # nobody can answer a question, or read that a command was refused
    project: Path | None = None  # the user's own folder, if the workspace is a worktree of it
    original: "Original | None" = None  # how commands in such a worktree see the user's folder
    batch: str = ""  # names a run of the queue, whose goals share the results of their starts
    over_budget: Callable[[], str | None] | None = None  # says why, if a shared cost cap is spent
    model: "Callable[[], Model] | None" = None  # instead of the API
