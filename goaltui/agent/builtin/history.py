"""The built-in agent's view of its conversation."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from goaltui.agent.builtin.conversation import Preamble
from goaltui.goal.state import Goal
from goaltui.model.content import Message, ToolUse
from goaltui.util.codec import Json


class History(Struct, frozen=True):
    """A copy of the agent's conversation."""

    preamble: Preamble | None
    messages: tuple[Message, ...]
    tokens: int
    new_tokens: int  # added since the last compaction
    goal: Goal | None  # the one that the agent is working on
    compaction_wanted: bool = False


class HistoryStore(Protocol):
    """The conversation, which the session stores. Each change is saved before it returns."""

    def history(self, take_queued: bool = True) -> History: ...

    def has_queued_message(self) -> bool: ...

    def add_message(self, message: Message) -> None: ...

    def replace_history(self, messages: tuple[Message, ...]) -> None: ...

    def store_preamble(self, preamble: Preamble) -> None: ...

    def note(self, text: str) -> None:
        """Leaves text for the agent's next step."""

    async def before_tools(self, calls: Sequence[ToolUse]) -> None:
        """Lets the session save the files that the calls could change."""

    async def tool_was_used(self, call: ToolUse) -> None:
        """Lets the session add a note, such as the instructions of a folder that is new."""

    async def new_tools(self) -> tuple[Json, ...] | None:
        """Returns all the definitions, if an MCP server has changed its tools."""

    async def files_are_new(self) -> bool:
        """Returns whether the files are in a state that they have not been in before."""

    def context_measured(self, tokens: int, window: int) -> None: ...
