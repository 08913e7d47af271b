"""Asks a model a question that it must answer in JSON. It may use tools first."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

from goaltui.agent.channel import Channel
from goaltui.agent.conversation import append_message
from goaltui.agent.loop import Role, result_message, run_tool_loop
from goaltui.agent.model_call import ModelCaller
from goaltui.model.api import Prompt, Reply
from goaltui.model.blocks import storable
from goaltui.model.content import Message, ToolUse, user_message
from goaltui.protocol import Actor
from goaltui.tools.registry import ToolRegistry
from goaltui.util.codec import BYTES_PER_TOKEN, Json, estimate_tokens
from goaltui.workspace.tool import ToolResult

T = TypeVar("T")

READING_TRIES = 3
STRING: Json = {"type": "string"}
STRINGS: Json = {"type": "array", "items": STRING}
_ASK_AGAIN = "That could not be read. Reply with only the JSON object that was described."


class Unreadable(Exception):
    """No answer could be read in `READING_TRIES` tries. The message is the last answer."""


class Query(Generic[T]):
    """`read` turns the model's text into the answer, or returns None if it cannot."""

    def __init__(
        self, model: ModelCaller, prompt: Prompt, read: Callable[[str], T | None], activity: str
    ) -> None:
        self._model = model
        self._prompt = prompt
        self._read = read
        self._activity = activity
        self._messages = list(prompt.messages)
        self._longest_result = 0
        self._tries_left = READING_TRIES
        self._tools_allowed = True
        self._last_text = ""
        self._answer: T | None = None

    async def ask(self, by: Actor, tools: ToolRegistry, tool_calls: int, channel: Channel) -> T:
        self._prompt = replace(self._prompt, tools=tools.definitions())
        room = await self._model.window(self._prompt.model) * 3 // 4 - estimate_tokens(self._prompt)
        self._longest_result = max(room * BYTES_PER_TOKEN // tool_calls, 500)
        await run_tool_loop(self, Role(by, tools, tool_calls + READING_TRIES, tool_calls), channel)
        if self._answer is None:
            raise Unreadable(self._last_text)
        return self._answer

    async def next_reply(self, tools_allowed: bool) -> tuple[Reply, list[ToolUse]]:
        self._tools_allowed = tools_allowed
        prompt = replace(self._prompt, messages=(*self._messages,), forbid_tools=not tools_allowed)
        reply = await self._model.complete(prompt, self._activity)
        content, calls = storable(reply, self._messages)
        if content and reply.stop_reason != "max_tokens":
            self._messages.append(Message("assistant", content))
        return reply, calls

    async def add_result(self, call: ToolUse, result: ToolResult) -> None:
        append_message(self._messages, result_message(call, result, self._longest_result))

    def is_finished(self, reply: Reply, called_tools: bool) -> bool:
        self._last_text = reply.text
        if called_tools and self._tools_allowed:
            return False
        if not called_tools and reply.stop_reason != "max_tokens":
            self._answer = self._read(reply.text)
        if self._messages[-1].role == "assistant":
            self._messages.append(user_message(_ASK_AGAIN))
        self._tries_left -= 1
        return self._answer is not None or not self._tries_left


def json_objects(text: str) -> Iterator[Json]:
    """Yields each outermost JSON object in the text, whatever fences or prose surround it."""
    decoder = json.JSONDecoder(strict=False)
    end = 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() < end:
            continue
        try:
            value, end = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        yield value


def object_schema(**properties: Json) -> Json:
    """Returns a JSON schema in the strict form that `output_config.format` requires."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
