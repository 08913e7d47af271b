"""Builds a reply from the events of a Messages stream."""

import msgspec

from goaltui.model.api import Listener, ModelError, Reply, Usage
from goaltui.model.content import Block, RedactedThinking, Text, Thinking, ToolUse, Unknown
from goaltui.util.codec import Json

_USAGE_KEYS = (
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
)
_DELTA_KEYS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class Accumulator:
    """Blocks are tracked by index, since some servers let them overlap."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._counts = dict.fromkeys(_USAGE_KEYS, 0)
        self._stop_reason = "end_turn"
        self._last_streamed: dict[str, int] = {}
        self.complete = False

    @property
    def usage(self) -> Usage:
        return Usage(*self._counts.values())

    def add(self, event: Json) -> None:
        try:
            self._add(event)
        except (AttributeError, KeyError, TypeError) as error:
            raise ModelError("garbled", f"The server sent a malformed event: {error!r}") from None

    def reply(self) -> Reply:
        if not self.complete:
            raise ModelError("passing", "The reply ended early.")
        content = [self._finished(index) for index in sorted(self._blocks)]
        return Reply(content, self._stop_reason, self.usage)

    def _add(self, event: Json) -> None:
        match event["type"]:
            case "content_block_delta":
                delta = event["delta"]
                if key := _DELTA_KEYS.get(delta["type"]):
                    self._extend(event["index"], key, delta[key])
            case "content_block_start":
                self._open(event["index"], event["content_block"])
            case "message_start":
                self._count(event["message"].get("usage"))
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._count(event.get("usage"))
            case "message_stop":
                self.complete = True

    def _open(self, index: int, block: Json) -> None:
        self._blocks[index] = block
        if block["type"] == "tool_use":
            self._listener.composing(str(block.get("name")))
        for key in ("text", "thinking", "signature"):
            self._extend(index, key, block.get(key))

    def _extend(self, index: int, key: str, piece: object) -> None:
        if not piece or not isinstance(piece, str):
            return
        self._pieces.setdefault((index, key), []).append(piece)
        if key in ("text", "thinking"):
            new_paragraph = self._last_streamed.get(key, index) != index
            self._last_streamed[key] = index
            self._listener.streamed("\n\n" + piece if new_paragraph else piece, key == "thinking")

    def _count(self, usage: Json | None) -> None:
        for key in _USAGE_KEYS:
            if isinstance(number := (usage or {}).get(key), int) and number > 0:
                self._counts[key] = number

    def _finished(self, index: int) -> Block:
        def whole(key: str) -> str:
            return "".join(self._pieces.get((index, key), ()))

        block = self._blocks[index]
        match block:
            case {"type": "text"}:
                return Text(whole("text"))
            case {"type": "thinking"}:
                return Thinking(whole("thinking"), whole("signature"))
            case {"type": "redacted_thinking", "data": str(data)}:
                return RedactedThinking(data)
            case {"type": "tool_use"}:
                text = whole("partial_json")
                given = _parsed(text) if text else block.get("input") or {}
                call_id, name = str(block.get("id") or ""), str(block.get("name"))
                return ToolUse(call_id, name, given if isinstance(given, dict) else None)
        return Unknown(block)


def _parsed(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
