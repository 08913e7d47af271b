"""A question that a model answers in JSON, in a conversation of its own."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from goaltui.model.api import Prompt
from goaltui.model.content import Message, Text
from goaltui.protocol import Actor
from goaltui.sandbox.shell import Shell
from goaltui.tools.registry import ToolRegistry
from goaltui.util.codec import Json
from goaltui.util.records import replace
from goaltui.util.secrets import redact

T = TypeVar("T")

READING_TRIES = 3
STRING: Json = {"type": "string"}
STRINGS: Json = {"type": "array", "items": STRING}
ASK_AGAIN = "That could not be read. Reply with only the JSON object that was described."


@dataclass(frozen=True, slots=True)
class Inquiry(Generic[T]):
    by: Actor
    activity: str  # for the footer, such as "judging"
    prompt: Prompt
    read: Callable[[str], T | None]  # turns the reply into the answer, or None if it cannot
    tools: ToolRegistry  # for an agent that has none of its own
    tool_calls: int
    retry_for: float
    shell: Shell | None = None  # in a throw-away copy; without it, nothing may be run or changed

    def __post_init__(self) -> None:
        """Masks the prompt here, since the goal and its checks are in it as they were typed."""
        messages = tuple(
            Message(
                message.role,
                tuple(Text(redact(b.text)) if isinstance(b, Text) else b for b in message.content),
            )
            for message in self.prompt.messages
        )
        object.__setattr__(self, "prompt", replace(self.prompt, messages=messages))


class Unreadable(Exception):
    """No answer could be read in `READING_TRIES` tries. The message is the last answer."""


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
