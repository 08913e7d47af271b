"""What the queue stores about each goal. It is saved as JSON: add fields with defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from goaltui.goal.state import Goal, PauseReason

Status = Literal["queued", "running", "achieved", "paused", "merged", "dropped"]
PROVED: tuple[Status, ...] = ("achieved", "merged")


@dataclass(frozen=True, slots=True)
class Row:
    """A goal's line in the report and on the board. It stays small, since it is read often."""

    id: str
    text: str  # the start of the goal, on one line
    branch: str
    after: tuple[str, ...] = ()  # the goals that must be achieved first
    status: Status = "queued"
    reason: PauseReason | None = None
    detail: str = ""  # what it is doing, why it stopped, or what it waits for
    session: str = ""
    turns: int = 0
    spent: float = 0.0  # US dollars, for the models that have a known price
    unpriced: bool = False
    files: int = 0  # how many it has changed
    capped: bool = False  # the total cost of a run paused it, or kept it from starting
    merge_failed: bool = False
    stopping: PauseReason | None = None  # asks the goal's process to pause
    proved: bool = False  # its ✓ rests on checks that ran, and not only on a model's opinion
    report: str = ""  # the agent's last reply: what it did, or what it asks
    pull_request: str = ""  # its address
    kept: str = ""  # the folder with the files that it made and that no commit holds

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.spent

    @property
    def interrupted(self) -> bool:
        """Whether it stopped only because its run did, so that the next run goes on with it."""
        capped = self.reason == "cost_budget" and self.capped
        return self.status == "paused" and (self.reason == "interrupted" or capped)


@dataclass(frozen=True, slots=True)
class Feedback:
    """What the goal's session is told the next time that it starts."""

    comment: str = ""  # the user's
    requirement: str = ""  # what a failed merge or combination asks for, as one more subgoal
    output: str = ""  # what went wrong there, for the agent
    cause: str = ""  # the same, in a sentence for the user
    accept: bool = False  # accept the flagged test changes
    commit: str = ""  # move the work on top of this commit first
    beside: dict[str, str] = field(default_factory=dict)  # as in `Settlement`
    refill: bool = False  # the user asked for it, so the budgets start afresh

    @property
    def has_request(self) -> bool:
        return bool(self.comment or self.requirement)


class Settlement(msgspec.Struct, frozen=True):
    """A goal's work as its agent changed it to fit beside other goals."""

    base: str  # the user's branch with those goals
    beside: dict[str, str]  # their ids, and the commit of each
    commit: str = ""  # empty while the agent is at work
    of: str = ""  # the goal's own commit at the time


@dataclass(frozen=True, slots=True)
class Work:
    """What a goal's process needs in order to start, or to go on."""

    text: str
    subgoals: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    flags: dict[str, Any] = field(default_factory=dict)  # the settings that it was added with
    run_flags: dict[str, Any] = field(default_factory=dict)  # those of the run that last started it
    folder: str = "."  # the workspace, relative to the top of the repository
    origin: str = "HEAD"  # the branch that was checked out when the goal was added, or a commit
    base: str = ""  # the commit that the goal's changes are compared with, once it has started
    commit: str = ""  # the commit that holds its achieved or dropped work
    checked_out: bool = False  # its worktree is complete
    has_packages: bool = False  # it changed a list of dependencies, or built on a goal that did
    kept_packages: tuple[str, ...] = ()  # the installed folders that were saved from its worktree
    feedback: Feedback = field(default_factory=Feedback)
    merge_failure: Feedback | None = None  # what to tell the agent if the user sends it back
    issue: str = ""  # the address of the issue that it came from
    message: str = ""  # its commit message, if the user has edited that
    pushed: str = ""  # the commit that was last pushed for its pull request
    edited: bool = False  # its session has not yet been given the present text and criteria
    subject: str = ""  # the agent's proposal for its commit
    copied: tuple[str, ...] | None = None  # the paths that its worktree got from the user's
    allowed: tuple[str, ...] = ()  # the changes to tests that its reviews let through
    sealed: bool = False  # its session has achieved it, and the work is committed
    achieved: Goal | None = None  # as it was then, until it has been combined
    repairs: int = 0  # how often combining has sent it back since the user last did
    cause: str = ""  # why it last did
    settling: Settlement | None = None
    settled: Settlement | None = None
    place: int = 0  # in the order of combining
    landed: str = ""  # a commit of the user's that has its work
    guards: int = 0  # once it is merged, its checks hold up the goals with ids up to this one
    ended: float = 0.0  # when it was first seen to be merged or dropped, in Unix time

    @property
    def start(self) -> str:
        """The commit that the files in its worktree are compared with."""
        return self.settling.base if self.settling else self.base

    @property
    def current_settlement(self) -> Settlement | None:
        return self.settled if self.settled and self.settled.of == self.commit else None


def storable(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Returns parsed settings as JSON values, which `config.parse` can read again."""
    stored: dict[str, Any] = msgspec.to_builtins(dict(flags), enc_hook=str)
    return stored
