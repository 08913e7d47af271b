"""The Messages API's reasons for answering 400."""

import hashlib
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

Json = dict[str, Any]

NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
UNSUPPORTED_IN_SCHEMA = {
    "oneOf", "not", "nullable", "minimum", "maximum", "minLength", "maxLength", "maxItems",
}  # fmt: skip
MEANINGFUL_KEYS = {
    "type", "text", "thinking", "signature", "id", "name", "input", "tool_use_id", "source",
}  # fmt: skip


def as_list(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def blocks(content: str | list[Json] | None) -> list[Json]:
    """Content as a list of blocks, without the keys that carry no meaning (cache markers)."""
    kept = []
    for block in as_list(content):
        plain = {key: value for key, value in block.items() if key in MEANINGFUL_KEYS}
        if block.get("type") == "tool_result":
            plain["content"] = blocks(block.get("content") or None)
            plain["is_error"] = bool(block.get("is_error"))
        kept.append(plain)
    return kept


def turns(body: Json) -> list[Json]:
    """The messages as the API reads them: neighbours of one role are one turn."""
    merged: list[Json] = []
    for message in body.get("messages", []):
        if merged and merged[-1]["role"] == message["role"]:
            merged[-1]["content"] += blocks(message["content"])
        else:
            merged.append({"role": message["role"], "content": blocks(message["content"])})
    return merged


def prefixes(body: Json) -> list[tuple[str, int]]:
    """Digest and token count of the prompt before each turn, and last of the whole prompt."""
    tools = [{**tool, "cache_control": None} for tool in body.get("tools") or []]
    parts: list[Any] = [[tools, blocks(body.get("system"))]]
    parts += [[b for b in turn["content"] if b["type"] != "thinking"] for turn in turns(body)]
    digest, size, found = hashlib.sha256(), 0, []
    for part in parts:
        text = json.dumps(part, sort_keys=True, ensure_ascii=False).encode(errors="replace")
        digest.update(text)
        size += len(text)
        found.append((digest.hexdigest()[:16], size // 4))
    return found


def sign(prefix: str, thinking: str, previous: str) -> str:
    """A signature binds a thinking block to its prompt and to the thinking block before it."""
    seal = hashlib.sha256(f"{prefix}{thinking}".encode()).hexdigest()[:16]
    return f"{seal}.{previous.partition('.')[0]}"


def signatures(body: Json) -> list[str]:
    content = [block for turn in turns(body) for block in turn["content"]]
    return [block.get("signature", "") for block in content if block["type"] == "thinking"]


def violations(body: Json, version: str) -> Iterator[str]:
    yield from _settings(body, version)
    yield from _content(body)
    yield from _tool_pairs(turns(body))
    yield from _thinking(body)


def _settings(body: Json, version: str) -> Iterator[str]:
    model = body.get("model", "")
    if not model or "max_tokens" not in body or not body.get("messages"):
        yield "model, max_tokens and messages are required"
    output = body.get("output_config") or {}
    if body.get("max_tokens") == 0 and (body.get("stream") or "format" in output):
        yield "max_tokens 0 cannot be combined with stream or output_config.format"
    if "effort" in output and re.search(r"(haiku|sonnet)-4-5", model):
        yield f"{model} does not support the effort parameter"
    if version >= "2026-10-21" and {"temperature", "top_p", "top_k"} & body.keys():
        yield "temperature, top_p and top_k are not accepted in this API version"
    thinking = (body.get("thinking") or {}).get("type")
    if re.search(r"(opus|sonnet)-5-6|opus-5-5", model) and thinking not in (None, "adaptive"):
        yield f"thinking.type {thinking} is not supported by {model}"
    if "haiku-5-5" in model and thinking == "enabled":
        yield f"thinking.type enabled is not supported by {model}"
    if "haiku-4-5" in model and thinking == "adaptive":
        yield f"thinking.type adaptive is not supported by {model}"
    choice = (body.get("tool_choice") or {}).get("type")
    if re.search(r"(opus|sonnet)-5-[56]", model) and choice in ("any", "tool"):
        yield f"tool_choice {choice} is not supported by {model}"
    names = [tool.get("name", "") for tool in body.get("tools") or []]
    if len(set(names)) < len(names) or not all(NAME.fullmatch(name) for name in names):
        yield f"tools: names must be unique and match {NAME.pattern}"
    if cache_markers(body) > 4:
        yield "at most 4 blocks may carry cache_control"
    yield from _schema((output.get("format") or {}).get("schema"))
    for tool in body.get("tools") or []:
        if tool.get("strict"):
            yield from _schema(tool.get("input_schema"))


def cache_markers(body: Json) -> int:
    places = [body, *(body.get("tools") or [])]
    for content in [body.get("system"), *(m["content"] for m in body.get("messages", []))]:
        places += content if isinstance(content, list) else []
    return sum(bool(place.get("cache_control")) for place in places)


def _schema(schema: Json | None) -> Iterator[str]:
    if not schema:
        return
    for keyword in UNSUPPORTED_IN_SCHEMA & schema.keys():
        yield f"schema: {keyword} is not supported"
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "schema: objects need additionalProperties: false"
    nested = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for child in [*nested, *schema.get("anyOf", []), schema.get("items")]:
        yield from _schema(child)


def _content(body: Json) -> Iterator[str]:
    messages = body.get("messages", [])
    if messages and messages[-1]["role"] == "assistant":
        yield "the conversation must not end with an assistant message"
    everything = [block for message in messages for block in as_list(message["content"])]
    everything += [part for block in everything for part in as_list(block.get("content"))]
    if sum(block["type"] == "image" for block in everything) > 100:
        yield "a request may hold at most 100 images"
    for index, message in enumerate(messages):
        content = blocks(message["content"])
        if not content:
            yield f"messages.{index}: content must not be empty"
        for block in content:
            if block["type"] == "text" and not block["text"].strip():
                yield f"messages.{index}: text blocks must contain more than whitespace"
            if block["type"] == "tool_result" and block["is_error"] and not block["content"]:
                yield f"messages.{index}: an error tool_result must have content"
            if block["type"] == "tool_use" and not isinstance(block.get("input"), dict):
                yield f"messages.{index}: tool_use.input must be an object"


def _tool_pairs(conversation: list[Json]) -> Iterator[str]:
    seen: set[str] = set()
    waiting: list[str] = []
    for index, turn in enumerate(conversation):
        is_result = [block["type"] == "tool_result" for block in turn["content"]]
        answered = [b["tool_use_id"] for b in turn["content"] if b["type"] == "tool_result"]
        if sorted(answered) != sorted(waiting):
            yield f"messages.{index}: tool_use ids {waiting} got tool_result ids {answered}"
        if is_result != sorted(is_result, reverse=True):
            yield f"messages.{index}: tool_result blocks must come first"
        waiting = [block["id"] for block in turn["content"] if block["type"] == "tool_use"]
        if seen & set(waiting) or not all(NAME.fullmatch(call) for call in waiting):
            yield f"messages.{index}: tool_use ids must be unique and match {NAME.pattern}"
        seen.update(waiting)


def _thinking(body: Json) -> Iterator[str]:
    for index, (turn, (prefix, _)) in enumerate(zip(turns(body), prefixes(body), strict=False)):
        for block in turn["content"]:
            if block["type"] != "thinking":
                continue
            expected = sign(prefix, block.get("thinking", ""), "")
            if not block.get("signature", "").startswith(expected):
                yield f"messages.{index}: the thinking block is bound to a different conversation"
    for earlier, later in pairwise(signatures(body)):
        if later.partition(".")[2] != earlier.partition(".")[0]:
            yield "a thinking block is missing: the rest are bound to a different conversation"
