"""The types through which the rest of goaltui uses a language model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from goaltui.model.content import Block, Message, Text, Thinking
from goaltui.util.codec import Json

Fault = Literal[
    "transient",  # worth retrying for as long as the settings allow
    "garbled",  # the model's own output was unusable: worth a few more tries
    "overflow",  # the prompt does not fit the window
    "stale_thinking",  # the API no longer accepts the thinking blocks in the history
    "refusal",
    "final",
]


@dataclass(frozen=True, slots=True)
class Prompt:
    model: str
    system: str
    messages: Sequence[Message]
    tools: Sequence[Json] = ()
    forbid_tools: bool = False
    schema: Json | None = None  # the shape that the answer must have
    max_tokens: int = 64_000  # lowered to what the model allows
    think: bool = False
    effort: str | None = None
    keep_cached: bool = False  # marks the one conversation that `keep_cache_warm` looks after


@dataclass(frozen=True, slots=True)
class Usage:
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, and costs more
    local: bool = False  # a local server answered, so Claude's prices do not apply
    dollars: float | None = None  # the cost, where another agent reports it

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read


Charge = Callable[[str, Usage], None]  # it gets the model's name


@dataclass(frozen=True, slots=True)
class Reply:
    """A reply that arrived whole."""

    content: Sequence[Block]
    stop_reason: str
    usage: Usage = Usage()
    stop_details: str = ""  # why the model refused, if it did
    notices: tuple[str, ...] = ()  # warnings for the user; each is given only once

    @property
    def text(self) -> str:
        return _joined(block.text for block in self.content if isinstance(block, Text))

    @property
    def thinking(self) -> str:
        return _joined(block.thinking for block in self.content if isinstance(block, Thinking))


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part.strip())


class ModelError(Exception):
    def __init__(self, fault: Fault, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after


class Listener(Protocol):
    def streamed(self, text: str, thinking: bool) -> None: ...

    def composing(self, tool: str) -> None:
        """Called when the model begins to write a tool call, which can take minutes."""

    def used(self, model: str, usage: Usage) -> None:
        """Called once for each request that was billed, even if it then failed."""


class Model(Protocol):
    @property
    def has_answered(self) -> bool:
        """Returns whether the server has ever sent a response, an error included."""

    async def problem(self) -> str | None:
        """Returns why no request can be made and how to fix that, or None if all is well."""

    async def window(self, model: str) -> int:
        """Returns the size of the context window, in tokens."""

    async def complete(self, prompt: Prompt, listener: Listener) -> Reply:
        """Makes one attempt to get a reply. Raises ModelError."""

    async def keep_cache_warm(self, charge: Charge, may_spend: Callable[[], bool]) -> None:
        """Refreshes the cached conversation before it expires, until it is cancelled."""

    async def close(self) -> None: ...
