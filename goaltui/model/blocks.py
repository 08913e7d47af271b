"""Picks the blocks of a reply that can be stored, and sent back to the API without an error."""

import re
import uuid
from collections.abc import Sequence

from goaltui.model.api import Reply
from goaltui.model.content import (
    Block,
    Message,
    RedactedThinking,
    Text,
    Thinking,
    ToolUse,
    blocks_of,
)

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_DEEPEST_INPUT = 20


def storable(reply: Reply, history: Sequence[Message]) -> tuple[tuple[Block, ...], list[ToolUse]]:
    """Returns the blocks to keep (none, if only thinking is left) and the tool calls to run."""
    blocks: list[Block] = []
    calls: list[ToolUse] = []
    taken = {call.id for call in blocks_of(ToolUse, history)}
    for block in reply.content:
        match block:
            case Text(text) if text.strip():
                blocks.append(block)
            case Thinking(_, signature) if signature:
                blocks.append(block)
            case RedactedThinking():
                blocks.append(block)
            case ToolUse() if reply.stop_reason == "tool_use":
                call = _valid_call(block, taken)
                taken.add(call.id)
                calls.append(call)
                blocks.append(ToolUse(call.id, call.name, call.input or {}))
    while blocks and isinstance(blocks[-1], Thinking | RedactedThinking):
        blocks.pop()  # a message may not end in thinking
    return tuple(blocks), calls


def _valid_call(call: ToolUse, taken: set[str]) -> ToolUse:
    call_id, name = call.id, call.name
    if call_id in taken or not _NAME.fullmatch(call_id):
        call_id = f"toolu_{uuid.uuid4().hex}"
    if not _NAME.fullmatch(name):
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"
    return ToolUse(call_id, name, call.input if _is_shallow(call.input, _DEEPEST_INPUT) else None)


def _is_shallow(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(item, levels - 1) for item in items)
