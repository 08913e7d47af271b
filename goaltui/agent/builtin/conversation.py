"""The history that the agent is sent. It only grows, until it is compacted."""

from collections.abc import Sequence

from msgspec import Struct

from goaltui.model.content import Message, ToolOutput, ToolUse, blocks_of, tokens_in
from goaltui.util.codec import Json


class Preamble(Struct, frozen=True):
    """The start of every request. Changing it loses the prompt cache and all stored thinking."""

    system: str
    tools: tuple[Json, ...]
    instructions: str = ""  # the project's, as the agent last saw them
    version: str = ""  # of the goaltui that wrote the tools' descriptions


def append_message(messages: list[Message], message: Message) -> None:
    """Appends the message, joined to the last one if both have the same role."""
    if messages and messages[-1].role == message.role:
        message = Message(message.role, messages.pop().content + message.content)
    messages.append(message)


class Conversation:
    def __init__(self, messages: Sequence[Message] = ()) -> None:
        self.messages = list(messages)
        self.tokens = tokens_in(messages)
        self.new_tokens = 0  # added since the last compaction

    def add(self, message: Message) -> None:
        added = tokens_in([message])
        self.tokens += added
        self.new_tokens += added
        append_message(self.messages, message)

    def open_calls(self) -> list[str]:
        """Returns the ids of the tool calls that an interrupt or a crash left without a result."""
        recent = self.messages[-2:]
        if recent and recent[-1].role == "assistant":
            recent = recent[-1:]
        answered = {output.tool_use_id for output in blocks_of(ToolOutput, recent)}
        return [call.id for call in blocks_of(ToolUse, recent) if call.id not in answered]
