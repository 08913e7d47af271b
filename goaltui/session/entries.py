"""The lines of a journal. A released format must open for ever: add fields with defaults only."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from goaltui import protocol
from goaltui.agent.builtin.conversation import Preamble
from goaltui.config import BUILTIN
from goaltui.goal.state import Goal, Spend
from goaltui.model.content import Image, Message, read_message
from goaltui.util.codec import Json, to_builtins

FORMAT = 3  # each format only adds entries and fields to the one before


class Header(Struct, frozen=True, tag="header"):
    format: int
    session: str = ""
    workspace: str = ""
    created: str = ""


class GoalStored(Struct, frozen=True, tag="goal"):
    goal: Goal | None


class UpcomingStored(Struct, frozen=True, tag="upcoming"):
    """Subgoals and checks that wait for the next goal."""

    subgoals: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


class Charged(Struct, frozen=True, tag="charge"):
    """A model call's cost. It has the goal's counters too, which saves storing the whole goal."""

    spend: Spend
    counters: tuple[Spend, Spend] | None = None  # `spent` and `total`


class SetupStored(Struct, frozen=True, tag="setup"):
    setup: Preamble


class ModelsChosen(Struct, frozen=True, tag="models"):
    """What the user has chosen with /model, by the name of the setting."""

    models: dict[str, str]


class AgentsUsed(Struct, frozen=True, tag="agents"):
    """Who worked and who judged last, and another agent's own session with its reported cost."""

    agent: str = BUILTIN
    judge: str = BUILTIN
    session: str = ""
    cost: float | None = None


class GoalAnnotated(Struct, frozen=True, tag="annotation"):
    """Text that a goal refers to, or a note for its receipt on what was not examined."""

    goal: str
    kind: Literal["reference", "unexamined"]
    name: str
    text: str


class Queued(Struct, frozen=True, tag="queued", omit_defaults=True):
    text: str
    from_user: bool
    sent: str = ""  # what the agent gets, if `text` is only the command that the user typed
    images: tuple[Image, ...] = ()


class Recalled(Struct, frozen=True, tag="recalled"):
    """The newest queued message from the user was taken back."""


class Delivered(Struct, frozen=True, tag="delivered"):
    """The whole queue went into the conversation, with this prompt if it opens a turn."""

    prompt: str = ""


class MessageStored(Struct, frozen=True, tag="message"):
    role: str
    content: tuple[Json, ...]

    @classmethod
    def of(cls, message: Message) -> "MessageStored":
        return cls(message.role, to_builtins(message.content))

    def read(self) -> Message:
        return read_message(self.role, self.content)


class HistoryStored(Struct, frozen=True, tag="history"):
    messages: tuple[Json, ...]

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "HistoryStored":
        return cls(to_builtins(tuple(messages)))

    def read(self) -> list[Message]:
        return [read_message(each["role"], each["content"]) for each in self.messages]


class Shown(Struct, frozen=True, tag="shown"):
    event: str
    data: Any


Entry = (
    GoalStored
    | UpcomingStored
    | Charged
    | SetupStored
    | ModelsChosen
    | AgentsUsed
    | GoalAnnotated
    | Queued
    | Recalled
    | Delivered
    | MessageStored
    | HistoryStored
    | Shown
)

# These names are also the `type` of each line of `run --json`.
EVENT_TYPES: dict[str, type[protocol.TranscriptEvent]] = {
    "user_message": protocol.UserSaid,
    "agent_message": protocol.AgentReplied,
    "tool_started": protocol.ToolStarted,
    "tool_finished": protocol.ToolFinished,
    "goal_set": protocol.GoalSet,
    "goal_continued": protocol.GoalContinued,
    "check_tried": protocol.CheckTried,
    "verdict": protocol.VerdictGiven,
    "goal_paused": protocol.GoalPaused,
    "goal_achieved": protocol.GoalAchieved,
    "notice": protocol.Noticed,
    "diff": protocol.DiffShown,
}
EVENT_NAMES: dict[type, str] = {kind: name for name, kind in EVENT_TYPES.items()}
