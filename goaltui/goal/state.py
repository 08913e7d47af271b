"""A goal and the facts about it. These values are stored in journals: add fields with defaults."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from goaltui.goal.proof import Proof, Tally

GoalStatus = Literal["active", "paused", "achieved"]
PauseReason = Literal[
    "turn_budget",
    "cost_budget",
    "time_budget",
    "judge_unparseable",
    "judge_error",
    "agent_error",
    "refusal",
    "reload",
    "interrupted",
    "user",
    "blocked",
    "stalled",
    "needs_review",
    "permission",
    "outdated",
]
TaskStatus = Literal["TODO", "IN_PROGRESS", "DONE", "ESCALATED"]
EXAMINATIONS = 3  # for one goal, at most
Ruling = Literal["done", "continue", "blocked", "wait"]


@dataclass(frozen=True, slots=True)
class Budget:
    turns: int = 20
    cost: float | None = 20.0
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Spend:
    turns: int = 0
    cost: float = 0.0
    seconds: float = 0.0
    unpriced: bool = False  # a model with no known price took part, so `cost` is a lower bound
    prompt_tokens: int = 0
    cached_tokens: int = 0  # the part of `prompt_tokens` that was read from the cache

    @property
    def known_cost(self) -> float | None:
        return None if self.unpriced else self.cost

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.turns + other.turns,
            self.cost + other.cost,
            self.seconds + other.seconds,
            self.unpriced or other.unpriced,
            self.prompt_tokens + other.prompt_tokens,
            self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    description: str
    status: TaskStatus = "TODO"
    note: str = ""
    commit: str | None = None  # the short hash of HEAD, if HEAD moved during the task
    began_at: str | None = None  # the short hash of HEAD when the task began


class Mark(Struct, frozen=True):
    """The judge's answer for one criterion: 0 is the goal, 1 to n are the subgoals."""

    id: int
    met: bool
    evidence: str = ""


class ChangeRuling(Struct, frozen=True):
    """The judge's answer for one numbered change to the tests."""

    id: int
    required: bool  # the goal requires it, so the judge approves
    why: str = ""


@dataclass(frozen=True, slots=True)
class Verdict:
    verdict: Ruling
    reason: str = ""
    criteria: tuple[Mark, ...] = ()
    waiver: str = ""
    progress: bool | None = None  # whether the turn brought the goal closer, if the judge said
    test_changes: tuple[ChangeRuling, ...] = ()


@dataclass(frozen=True, slots=True)
class CheckResult:
    command: str
    exit_code: int | None  # None: it timed out or could not start
    output: str = ""
    seconds: float = 0.0
    found: bool = False  # it is the project's own tests, and the user did not give it
    tests: Tally | None = None  # None if the runner gave no report, so that the exit code decides
    passed_before: bool | None = None  # whether it exited 0 at the goal's start, if that is known
    tolerated: bool = False  # whatever its exit code, it does no worse than at the start
    fell_silent: bool = False  # it reported tests at the start, and reports none now

    @property
    def passed(self) -> bool:
        """Whether it lets the goal have its ✓."""
        is_broken = self.fell_silent or bool(self.tests and self.tests.broken)
        return (self.exit_code == 0 or self.tolerated) and not is_broken

    @property
    def is_examined(self) -> bool:
        """A found check that failed before and after, with no test that passes, shows nothing."""
        tests = self.tests
        is_telling = bool(tests.passed or tests.broken) if tests else self.exit_code == 0
        return is_telling or not self.found


@dataclass(frozen=True, slots=True)
class Finding:
    """A change to the tests since the goal began, which may make them ask for less."""

    key: str  # the same for as long as this change is there, and different for any other
    kind: str
    path: str
    summary: str
    line: int | None = None
    excerpt: str = ""  # the lines concerned, each behind "-" or "+"
    waivable: bool = True  # False if only /accept can allow it, as for a masked exit code
    why: str = ""  # what running showed, or why the judge approved
    untested: bool = False  # nothing is known against it, but nothing could run it


class FileChange(Struct, frozen=True):
    path: str
    status: Literal["added", "modified", "deleted"]
    added: int = 0
    removed: int = 0


class Objection(Struct, frozen=True):
    """A fault that the examiner found, with a command that fails because of it."""

    problem: str
    command: str
    criterion: int = 0
    output: str = ""  # from goaltui's own run of the command


class Examination(Struct, frozen=True):
    """Where the examiner's work on a goal has led so far."""

    rounds: int = 0
    subject: str = ""  # identifies the files and criteria that were examined last
    summary: str = ""
    objections: tuple[Objection, ...] = ()  # these reproduce, and withhold ✓
    fixed: tuple[Objection, ...] = ()
    accepted: tuple[Objection, ...] = ()  # by the user
    notes: tuple[str, ...] = ()  # what was not examined
    ran: bool = True  # whether the examiner ran any command; if not, its summary is no evidence


class Handover(Struct, frozen=True):
    """What a goal that was rebuilt from Hermes's files knows about its start."""

    commit: str | None = None
    had_findings: bool = False


@dataclass(frozen=True, slots=True)
class Review:
    """The decision after a turn, with its evidence."""

    verdict: Verdict  # as it counts: an overruled `done` is `continue`, with the cause added
    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()  # these withhold ✓
    waived: tuple[Finding, ...] = ()  # by --tests-may-change; in old journals, by a quote
    accepted: tuple[Finding, ...] = ()  # by /accept or --allow-test-changes
    files: tuple[FileChange, ...] = ()  # since the goal began
    approved: tuple[Finding, ...] = ()  # changes of behaviour that the judge approved
    harmless: tuple[Finding, ...] = ()  # the original tests pass on the new code
    proof: Proof | None = None
    examination: Examination | None = None
    notes: tuple[str, ...] = ()  # further facts, such as changes to ignored files
    unexamined: tuple[str, ...] = ()

    @property
    def awaits_user(self) -> bool:
        """Whether there is anything for /accept to accept."""
        return bool(self.findings or (self.examination and self.examination.objections))

    @property
    def allowed_keys(self) -> tuple[str, ...]:
        """The changes to tests that were let through. A later review needs them."""
        allowed = (*self.waived, *self.accepted, *self.approved, *self.harmless)
        return tuple(finding.key for finding in allowed)

    @property
    def is_proved(self) -> bool:
        """Whether anything was run. If not, ✓ is only a model's opinion."""
        return any(result.is_examined for result in self.checks)


@dataclass(frozen=True, slots=True)
class Goal:
    id: str  # unique, and safe in a file name
    text: str
    subgoals: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    status: GoalStatus = "active"
    reason: PauseReason | None = None
    detail: str = ""
    budget: Budget = field(default_factory=Budget)
    spent: Spend = field(default_factory=Spend)  # since the goal was set or last resumed
    total: Spend = field(default_factory=Spend)
    plan: tuple[Task, ...] = ()
    notes: tuple[str, ...] = ()  # the agent's decisions, for the handoff
    review: Review | None = None  # the latest
    signed: bool = False  # the user approved a draft of it
    marked_done: bool = False  # achieved by /goal done, with nothing verified
    allow_test_changes: bool = False
    tests_may_change: tuple[str, ...] = ()  # patterns of paths
    accepted: tuple[str, ...] = ()  # keys of the findings that the user accepted
    handover: Handover | None = None
    found_check: str = ""  # the project's own tests; a check from the user replaces it

    @property
    def examination(self) -> Examination | None:
        return self.review.examination if self.review else None

    @property
    def all_checks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (*self.checks, self.found_check))))

    @property
    def criteria(self) -> tuple[str, ...]:
        return (self.text, *self.subgoals)
