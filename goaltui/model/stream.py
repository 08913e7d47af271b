"""Builds a reply from the events of a Messages stream."""

import msgspec

from goaltui.model.api import Listener, ModelError, Reply, Usage
from goaltui.model.content import Block, RedactedThinking, Text, Thinking, ToolUse, Unknown
from goaltui.util.codec import Json, estimate_tokens
from goaltui.util.records import replace
from goaltui.util.text import one_line

_USAGE_FIELDS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_creation_input_tokens": "cache_write",
    "cache_read_input_tokens": "cache_read",
    "ephemeral_1h_input_tokens": "cache_write_1h",
}
_DELTA_KEYS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def read_usage(reported: Json | None, earlier: Usage) -> Usage:
    """Updates the counts. The server's counts are running totals, and any may be missing."""
    reported = reported or {}
    counts = reported | (reported.get("cache_creation") or {})
    given = {field: counts.get(key) for key, field in _USAGE_FIELDS.items()}
    valid: Json = {field: n for field, n in given.items() if isinstance(n, int) and n > 0}
    return replace(earlier, **valid)


class Accumulator:
    """Collects one reply. Blocks are tracked by index, because some servers let them overlap."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._reported = Usage()
        self._output_is_reported = False
        self._stop_details = ""
        self._stop_reason = "end_turn"
        self._last_streamed: dict[str, int] = {}
        self.complete = False

    @property
    def usage(self) -> Usage:
        """Returns the usage. The output is estimated if the stream ended before its count."""
        if self._output_is_reported:
            return self._reported
        written = (pieces for (_, key), pieces in self._pieces.items() if key != "signature")
        estimate = sum(map(estimate_tokens, map("".join, written)))
        return replace(self._reported, output=max(self._reported.output, estimate))

    @property
    def is_in_tool_call(self) -> bool:
        return bool(self._blocks) and self._blocks[max(self._blocks)].get("type") == "tool_use"

    def add(self, event: Json) -> None:
        try:
            self._add(event)
        except (AttributeError, KeyError, TypeError) as error:
            raise ModelError("garbled", f"The server sent a malformed event: {error!r}") from None

    def reply(self) -> Reply:
        if not self.complete:
            raise ModelError("transient", "The reply ended early.")
        content = [self._finished(index) for index in sorted(self._blocks)]
        return Reply(content, self._stop_reason, self.usage, self._stop_details)

    def _add(self, event: Json) -> None:
        match event["type"]:
            case "content_block_delta":
                delta = event["delta"]
                if key := _DELTA_KEYS.get(delta["type"]):
                    self._extend(event["index"], key, delta[key])
            case "content_block_start":
                self._open(event["index"], event["content_block"])
            case "message_start":
                self._reported = read_usage(event["message"].get("usage"), self._reported)
            case "message_delta":
                self._end(event["delta"], event.get("usage") or {})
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

    def _end(self, delta: Json, usage: Json) -> None:
        self._stop_reason = delta.get("stop_reason") or self._stop_reason
        if details := delta.get("stop_details"):
            category = details.get("category") and f"(category: {details['category']})"
            self._stop_details = one_line(
                f"{details.get('explanation') or ''} {category or ''}", 999
            )
        self._reported = read_usage(usage, self._reported)
        self._output_is_reported = bool(usage.get("output_tokens"))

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
