"""Content blocks that the API will accept back, whatever the model sent."""

import re
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from goaltui.model.api import Reply
from goaltui.util.codec import Json

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_DEEPEST_INPUT = 20


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    input: Json | None  # None: it was not a JSON object


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def user_message(text: str) -> Json:
    return {"role": "user", "content": [text_block(text)]}


def result_block(call_id: str, text: str, ok: bool) -> Json:
    content = text if text.strip() else "(no output)"
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": not ok}


def call_ids(messages: Iterable[Json]) -> list[str]:
    return [b["id"] for message in messages for b in message["content"] if b["type"] == "tool_use"]


def without_thinking(messages: Iterable[Json]) -> list[Json]:
    return [
        {**message, "content": [b for b in message["content"] if "thinking" not in b["type"]]}
        for message in messages
    ]


def storable(reply: Reply, history: Sequence[Json]) -> tuple[list[Json], list[ToolCall]]:
    """The blocks to keep (none, if only thinking is left) and the tool calls to run."""
    blocks: list[Json] = []
    calls: list[ToolCall] = []
    taken = set(call_ids(history))
    for block in reply.content:
        match block:
            case {"type": "text", "text": text} if text.strip():
                blocks.append(block)
            case {"type": "thinking", "signature": signature} if signature:
                blocks.append(block)
            case {"type": "redacted_thinking", "data": str(data)}:
                blocks.append({"type": "redacted_thinking", "data": data})
            case {"type": "tool_use"} if reply.stop_reason == "tool_use":
                call = _call(block, taken)
                taken.add(call.id)
                calls.append(call)
                named = {"id": call.id, "name": call.name, "input": call.input or {}}
                blocks.append({"type": "tool_use", **named})
    while blocks and "thinking" in blocks[-1]["type"]:  # a message may not end in thinking
        blocks.pop()
    return blocks, calls


def _call(block: Json, taken: set[str]) -> ToolCall:
    call_id, name, given = str(block.get("id") or ""), str(block.get("name")), block.get("input")
    if call_id in taken or not _NAME.fullmatch(call_id):
        call_id = f"toolu_{uuid.uuid4().hex}"
    if not _NAME.fullmatch(name):
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"
    usable = isinstance(given, dict) and _is_shallow(given, _DEEPEST_INPUT)
    return ToolCall(call_id, name, given if usable else None)


def _is_shallow(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(item, levels - 1) for item in items)
