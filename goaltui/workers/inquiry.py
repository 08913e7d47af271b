"""Puts a question to a model that may look at the workspace and must answer in JSON."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from goaltui.model import blocks
from goaltui.model.api import Model, Prompt, Reply
from goaltui.model.content import Block, Message, Text, ToolUse, tool_output
from goaltui.model.retry import complete_patiently
from goaltui.tools.registry import ToolRegistry
from goaltui.util.codec import BYTES_PER_TOKEN, Json, estimate_tokens
from goaltui.util.text import clip
from goaltui.workers.line import CallWatcher, Line
from goaltui.workers.tool_calls import Actor, run_call

T = TypeVar("T")

READING_TRIES = 3
_NO_MORE_LOOKS = "Error: no more tool calls are allowed. Give your answer now."
_ASK_AGAIN = "That could not be read. Reply with only the JSON object that was described."


class Unreadable(Exception):
    """No answer could be read in `READING_TRIES` tries. The message is the last one."""


@dataclass(frozen=True, slots=True)
class Inquiry:
    model: Model
    toolbox: ToolRegistry
    line: Line
    by: Actor
    activity: str
    looks: int  # the most tool calls allowed
    patience: float

    async def answer(self, prompt: Prompt, read: Callable[[str], T | None]) -> T:
        prompt = replace(prompt, tools=self.toolbox.definitions())
        messages = list(prompt.messages)
        room = await self.model.window(prompt.model) * 3 // 4 - estimate_tokens(prompt)
        look_characters = max(room * BYTES_PER_TOKEN // self.looks, 500)
        looks_left, tries_left = self.looks, READING_TRIES
        while True:
            asked = replace(prompt, messages=tuple(messages), forbid_tools=looks_left <= 0)
            reply = await self._complete(asked)
            content, calls = blocks.storable(reply, messages)
            text = reply.text
            if (
                not calls
                and reply.stop_reason != "max_tokens"
                and (found := read(text)) is not None
            ):
                return found
            tries_left -= not calls or looks_left <= 0
            if not tries_left:
                raise Unreadable(text)
            results: list[Block] = []
            for call in calls:
                results.append(await self._look(call, looks_left > 0, look_characters))
                looks_left -= 1
            if content and reply.stop_reason != "max_tokens":
                messages.append(Message("assistant", content))
                messages.append(Message("user", tuple(results) or (Text(_ASK_AGAIN),)))

    async def _complete(self, prompt: Prompt) -> Reply:
        watcher = CallWatcher(self.line, self.activity)
        return await complete_patiently(self.model, prompt, watcher, self.patience)

    async def _look(self, call: ToolUse, allowed: bool, characters: int) -> Block:
        if not allowed:
            return tool_output(call.id, _NO_MORE_LOOKS, ok=False)
        result = await run_call(self.toolbox, call, self.line, self.by)
        return tool_output(call.id, clip(result.text, characters), result.ok, result.images)


def json_objects(text: str) -> Iterator[Json]:
    """Each outermost JSON object in the text, whatever fences or prose surround it."""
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
    """In the strict form that `output_config.format` requires."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
