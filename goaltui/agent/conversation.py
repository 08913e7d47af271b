"""The history that the agent is sent. It only grows, until it is compacted."""

from collections.abc import Sequence

from goaltui.model.content import Message, ToolOutput, ToolUse, blocks_of, tokens_in


class Conversation:
    def __init__(self, messages: Sequence[Message] = ()) -> None:
        self.messages = list(messages)
        self.tokens = tokens_in(messages)
        self.new_tokens = 0  # added since the last compaction

    def add(self, message: Message) -> None:
        added = tokens_in([message])
        self.tokens += added
        self.new_tokens += added
        if self.messages and self.messages[-1].role == message.role:
            message = Message(message.role, self.messages.pop().content + message.content)
        self.messages.append(message)

    def open_calls(self) -> list[str]:
        """Returns the ids of the tool calls that an interrupt or a crash left without a result."""
        recent = self.messages[-2:]
        if recent and recent[-1].role == "assistant":
            recent = recent[-1:]
        answered = {output.tool_use_id for output in blocks_of(ToolOutput, recent)}
        return [call.id for call in blocks_of(ToolUse, recent) if call.id not in answered]
