"""Defines the commands that a screen sends to the core, and the events that it gets back.

Transcript events are stored in journals and printed by `run --json`, so a new field needs a
default. Fields whose names end in `_at` are readings of `time.monotonic`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import force_setattr

from goaltui.goal.state import CheckResult, Finding, Goal, PauseReason, Review
from goaltui.hermes.view import HermesView
from goaltui.protocol.board import BoardCommand, BoardEvent

Actor = Literal["agent", "judge", "examiner", "user"]
ToolKind = Literal["command", "edit", "read", "plan", "other"]
_KINDS: dict[str, ToolKind] = {
    "bash": "command",
    "write": "edit",
    "edit": "edit",
    "read": "read",
    "grep": "read",
    "glob": "read",
    "plan": "plan",
}

# Commands


class Submit(Struct, frozen=True):
    """A line as the user typed it: a message, a slash command or a `!command`."""

    text: str


class StartGoal(Struct, frozen=True):
    """Sets a goal whose text is never read as a subcommand."""

    text: str


class Interrupt(Struct, frozen=True):
    pass


class Pause(Struct, frozen=True):
    pass


class Resume(Struct, frozen=True):
    refill: bool = True  # the budgets; False unless the user asked for this goal to go on


class Recall(Struct, frozen=True):
    """Removes the newest queued message. Its text comes back in `InputReturned`."""


class Answer(Struct, frozen=True):
    question: int
    choice: str
    text: str = ""  # the edited body, if the question was editable


class Close(Struct, frozen=True):
    """Pauses an active goal, ends every process and makes `Core.run` return."""


class SendBack(Struct, frozen=True):
    """Resumes the goal, even if it is achieved, with the comment as one more subgoal."""

    comment: str
    refill: bool = True


class Amend(Struct, frozen=True):
    """Replaces the goal's text and criteria with the user's new ones."""

    text: str
    subgoals: tuple[str, ...]
    checks: tuple[str, ...]


class SetAttended(Struct, frozen=True):
    """Says whether someone can answer questions. If not, each gets its safe answer at once."""

    attended: bool


Command = (
    Submit
    | StartGoal
    | Interrupt
    | Pause
    | Resume
    | Recall
    | Answer
    | SendBack
    | Amend
    | SetAttended
    | Close
    | BoardCommand
)

# Events that make up the transcript


class UserSaid(Struct, frozen=True):
    text: str


class AgentReplied(Struct, frozen=True):
    """A whole reply. If it was just streamed, this event only marks its end."""

    text: str
    thinking: str = ""
    cut_short: bool = False


class ToolStarted(Struct, frozen=True):
    id: str
    name: str
    summary: str  # the command, the path or the pattern
    by: Actor = "agent"
    kind: ToolKind | None = None  # if it is not given, that of the built-in tool of this name

    def __post_init__(self) -> None:
        force_setattr(self, "kind", self.kind or _KINDS.get(self.name, "other"))


class ToolFinished(Struct, frozen=True):
    id: str
    ok: bool
    output: str
    seconds: float = 0.0
    exit_code: int | None = None
    diff: str = ""  # unified, for an edit


class GoalSet(Struct, frozen=True):
    text: str
    subgoals: tuple[str, ...]
    checks: tuple[str, ...]


class GoalContinued(Struct, frozen=True):
    turn: int
    max_turns: int
    resumed: bool = False
    overall: int = 0  # the turn's number since the goal was set, as /diff and /rewind count


class CheckTried(Struct, frozen=True):
    """A check's first run, when it is set."""

    result: CheckResult


class VerdictGiven(Struct, frozen=True):
    criteria: tuple[str, ...]
    review: Review


class GoalPaused(Struct, frozen=True):
    reason: PauseReason
    detail: str
    findings: tuple[Finding, ...] = ()


class GoalAchieved(Struct, frozen=True):
    goal: Goal


class Noticed(Struct, frozen=True):
    text: str
    level: Literal["info", "warning", "error"] = "info"
    title: str = ""


class DiffShown(Struct, frozen=True):
    title: str
    diff: str


CardEvent = (
    GoalSet
    | GoalContinued
    | CheckTried
    | VerdictGiven
    | GoalPaused
    | GoalAchieved
    | Noticed
    | DiffShown
)
TranscriptEvent = UserSaid | AgentReplied | ToolStarted | ToolFinished | CardEvent

# Events that are shown but never stored


class ReplyStreamed(Struct, frozen=True):
    text: str
    thinking: bool = False


class ReplyDiscarded(Struct, frozen=True):
    """Tells the screen to remove what was streamed since the last `AgentReplied`."""


class ToolOutputStreamed(Struct, frozen=True):
    id: str
    text: str


StreamEvent = ReplyStreamed | ReplyDiscarded | ToolOutputStreamed


class SessionOpened(Struct, frozen=True):
    """Replaces the transcript. A long session sends it twice: first its end, then all of it."""

    session: str
    transcript: tuple[TranscriptEvent, ...]


@dataclass(frozen=True, slots=True)
class StatusChanged:
    """Everything that the footer shows, and the goal for the sidebar."""

    goal: Goal | None = None
    busy: bool = False  # there is something for `Interrupt` to stop
    activity: str = ""  # what is happening now
    resumes_at: float | None = None  # the end of a retry's delay or of a wait
    clocked_at: float | None = None  # when the goal's time was measured; None if it is not active
    session_cost: float | None = 0.0
    context_used: int = 0  # tokens
    context_window: int = 0  # 0 until it is known
    queued: tuple[str, ...] = ()
    model: str = ""
    permissions: str = ""
    resumable: bool = False  # the session is on disk, so `--resume` can open it


class HermesUpdated(Struct, frozen=True):
    view: HermesView


class Choice(Struct, frozen=True):
    id: str
    key: str  # the letter that picks it
    label: str


class Question(Struct, frozen=True):
    """A question for the user. Esc, or a run with no screen, picks the last (safe) choice."""

    title: str
    body: str
    choices: tuple[Choice, ...]
    editable: bool = False  # the user may edit `body`, which comes back in the answer
    remark: str = ""  # shown above the body, and never editable
    call_id: str = ""  # of the tool call that waits for the answer


class QuestionAsked(Struct, frozen=True):
    """Only one question is open at a time."""

    id: int
    question: Question


class QuestionClosed(Struct, frozen=True):
    """The question was answered, withdrawn or left unanswered for too long."""

    id: int


class InputReturned(Struct, frozen=True):
    """Puts refused or recalled text back into the input box."""

    text: str


class SessionSummary(Struct, frozen=True):
    id: str
    updated: float  # seconds since the epoch
    title: str
    status: str  # "paused", "achieved", "active", "chat" or "unreadable"


class SessionsListed(Struct, frozen=True):
    """Lists sessions, newest first. The screen's picker answers with `Submit("/resume ID")`."""

    sessions: tuple[SessionSummary, ...]


class CommandHelp(Struct, frozen=True):
    name: str
    usage: str  # empty if the command takes no argument
    description: str
    aliases: tuple[str, ...] = ()


class CommandsListed(Struct, frozen=True):
    """All the slash commands, for the menu and the help. It is sent again when they change."""

    commands: tuple[CommandHelp, ...]


Event = (
    TranscriptEvent
    | StreamEvent
    | SessionOpened
    | StatusChanged
    | HermesUpdated
    | QuestionAsked
    | QuestionClosed
    | InputReturned
    | SessionsListed
    | CommandsListed
    | BoardEvent
)
Emit = Callable[[Event], None]


class Core(Protocol):
    """The core as a screen sees it. Both share one event loop, and neither blocks it."""

    def send(self, command: Command) -> None:
        """Queues the command, even before `run` has started. Commands are applied in order."""

    async def run(self, emit: Emit) -> None:
        """Handles commands and emits events until it gets `Close`."""


def split_command(line: str) -> tuple[str, str] | None:
    """Returns the name and the argument of a slash command. A path is not a command."""
    words = line.split(maxsplit=1)
    if not words or not words[0].startswith("/") or "/" in words[0][1:]:
        return None
    return words[0][1:].lower(), words[1].strip() if len(words) > 1 else ""
