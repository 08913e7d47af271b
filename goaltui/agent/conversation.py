"""The history that the agent is sent. It only grows, but for compaction."""

from collections.abc import Sequence

from goaltui.model.blocks import call_ids
from goaltui.util.codec import Json, estimate_tokens


class Conversation:
    def __init__(self, messages: Sequence[Json] = ()) -> None:
        self.messages = list(messages)
        self.tokens = estimate_tokens(self.messages) if messages else 0
        self.new_tokens = 0

    def add(self, role: str, content: Sequence[Json]) -> None:
        added = estimate_tokens(content)
        self.tokens += added
        self.new_tokens += added
        # A message is replaced and never changed, since workers hold copies of the list.
        same_role = self.messages and self.messages[-1]["role"] == role
        earlier = self.messages.pop()["content"] if same_role else []
        self.messages.append({"role": role, "content": [*earlier, *content]})

    def open_calls(self) -> list[str]:
        """The tool calls that an interrupt or a crash left without a result, in order."""
        recent = self.messages[-2:]
        if recent and recent[-1]["role"] == "assistant":
            recent = recent[-1:]
        answered = {b.get("tool_use_id") for message in recent for b in message["content"]}
        return [call for call in call_ids(recent) if call not in answered]
