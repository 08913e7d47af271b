"""What a worker tells or asks the coordinator. It may also pass on any event for the screen."""

import asyncio
from dataclasses import dataclass
from typing import Generic, TypeVar

from goaltui.goal.state import Goal, Task
from goaltui.model.api import Setup, Usage
from goaltui.model.content import Message
from goaltui.protocol import Answer, Event, Question

T = TypeVar("T")


class Request(Generic[T]):
    """A report whose sender waits for an answer, which comes once the journal has the fact."""


@dataclass(frozen=True, slots=True)
class History:
    """A frozen copy of the conversation."""

    setup: Setup | None
    messages: tuple[Message, ...]
    tokens: int
    new_tokens: int  # added since the last compaction
    goal: Goal | None  # the one that the agent is working on
    compaction_wanted: bool = False


@dataclass(frozen=True, slots=True)
class Busy:
    activity: str
    seconds: float | None = None  # for a countdown


@dataclass(frozen=True, slots=True)
class TokensUsed:
    model: str
    usage: Usage


@dataclass(frozen=True, slots=True)
class NoteLeft:
    """Text for the agent's next step."""

    text: str


@dataclass(frozen=True, slots=True)
class ChecksAdded:
    commands: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class CallWanted(Request[None]):
    """Sent before every model call. The job is cancelled instead if a budget is spent."""


@dataclass(frozen=True, slots=True)
class HistoryWanted(Request[History]):
    take_queued: bool = True


@dataclass(frozen=True, slots=True)
class SteeringWanted(Request[bool]):
    """Whether a message from the user is waiting."""


@dataclass(frozen=True, slots=True)
class SetupChosen(Request[None]):
    setup: Setup


@dataclass(frozen=True, slots=True)
class MessageAdded(Request[None]):
    message: Message


@dataclass(frozen=True, slots=True)
class ContextMeasured:
    """The size of the conversation as it stands, by the API's count."""

    tokens: int
    window: int


@dataclass(frozen=True, slots=True)
class HistoryReplaced(Request[None]):
    messages: tuple[Message, ...]


@dataclass(frozen=True, slots=True)
class PlanProposed(Request[tuple[Task, ...] | None]):
    """The answer is the list as stored, or None if there is no goal to store it with."""

    tasks: tuple[Task, ...]
    notes: tuple[str, ...]
    head: str | None


@dataclass(frozen=True, slots=True)
class QuestionRaised(Request[asyncio.Future[Answer]]):
    question: Question


Report = (
    Event
    | Busy
    | TokensUsed
    | NoteLeft
    | ChecksAdded
    | ContextMeasured
    | CallWanted
    | HistoryWanted
    | SteeringWanted
    | SetupChosen
    | MessageAdded
    | HistoryReplaced
    | PlanProposed
    | QuestionRaised
)
