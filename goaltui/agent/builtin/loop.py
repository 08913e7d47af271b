"""The one tool loop: call the model, run the tools that it asks for, and repeat.

The agent, the judge and /draft all use it. Each brings its own conversation, tools and limits.
"""

import math
from typing import Literal, Protocol

from msgspec import Struct

from goaltui.agent.builtin.tool_call import run_call
from goaltui.agent.channel import Channel
from goaltui.model.api import Reply
from goaltui.model.content import Message, ToolUse, tool_output
from goaltui.protocol import Actor
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.tool import ToolResult
from goaltui.util.text import clip

Ending = Literal["finished", "out_of_steps"]
_NO_MORE_CALLS = ToolResult("Error: no more tool calls are allowed. Give your answer now.", False)


class Role(Struct, frozen=True):
    name: Actor
    tools: ToolRegistry
    max_steps: int  # calls to the model
    max_tool_calls: float = math.inf


class Dialogue(Protocol):
    """A conversation with a model, as the loop needs it."""

    async def next_reply(self, tools_allowed: bool) -> tuple[Reply, list[ToolUse]]:
        """Calls the model, adds its reply to the conversation, and returns its tool calls too."""

    async def add_result(self, call: ToolUse, result: ToolResult) -> None: ...

    def is_finished(self, reply: Reply, called_tools: bool) -> bool: ...


def result_message(call: ToolUse, result: ToolResult, longest: int) -> Message:
    output = tool_output(call.id, clip(result.text, longest), result.ok, result.images)
    return Message("user", (output,))


async def run_tool_loop(dialogue: Dialogue, role: Role, channel: Channel) -> Ending:
    calls_left = role.max_tool_calls
    for _ in range(role.max_steps):
        reply, calls = await dialogue.next_reply(tools_allowed=calls_left > 0)
        for call in calls:
            with channel.running_tool():
                result = _NO_MORE_CALLS
                if calls_left > 0:
                    result = await run_call(role.tools, call, channel, role.name)
                await dialogue.add_result(call, result)
            calls_left -= 1
        if dialogue.is_finished(reply, called_tools=bool(calls)):
            return "finished"
    return "out_of_steps"
