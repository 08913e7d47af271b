"""Builds the body of a Messages request from a prompt, within what the model allows."""

from collections.abc import Sequence

from goaltui.model import images
from goaltui.model.api import Prompt
from goaltui.model.content import Message
from goaltui.model.features import Feature
from goaltui.model.traits import Traits
from goaltui.util.codec import Json, to_builtins

SHORT_REPLY_TOKENS = 8_192  # for a server that refuses more


def request_body(prompt: Prompt, traits: Traits, long_cache: bool) -> Json:
    def allows(feature: Feature) -> bool:
        return feature not in traits.unsupported

    fit = images.without_old_images if allows(Feature.IMAGES) else images.without_images
    messages = fit(prompt.messages)
    system: Json = {"type": "text", "text": prompt.system}
    longest = traits.max_output if allows(Feature.LONG_REPLIES) else SHORT_REPLY_TOKENS
    body: Json = {
        "model": prompt.model,
        # A prompt may fill four fifths of the window, and some servers need both to fit.
        "max_tokens": min(prompt.max_tokens, longest, traits.window // 5),
        "stream": True,
        "system": [system],
        "messages": messages,
    }
    if allows(Feature.CACHE):
        lifetime = {"ttl": "1h"} if long_cache and allows(Feature.LONG_CACHE) else {}
        marker = {"cache_control": {"type": "ephemeral", **lifetime}}
        body |= {"system": [system | marker], "messages": _marked(messages, marker)}
    if prompt.tools:
        dropped = () if allows(Feature.STREAMED_TOOL_INPUT) else ("eager_input_streaming",)
        body["tools"] = [{k: v for k, v in t.items() if k not in dropped} for t in prompt.tools]
        if prompt.forbid_tools and allows(Feature.TOOL_CHOICE):
            body["tool_choice"] = {"type": "none"}
    if not allows(Feature.THINKING_AFTER_COMPACTION):
        body["thinking"] = {"type": "disabled"}
    elif prompt.think and allows(Feature.THINKING):
        display = {"display": "summarized"} if allows(Feature.THINKING_SUMMARY) else {}
        body["thinking"] = {"type": "adaptive", **display}
    output: Json = {}
    if prompt.effort and allows(Feature.EFFORT):
        output["effort"] = prompt.effort
    if prompt.schema and allows(Feature.SCHEMA):
        output["format"] = {"type": "json_schema", "schema": prompt.schema}
    return body | {"output_config": output} if output else body


def _marked(messages: Sequence[Message], marker: Json) -> list[Message | Json]:
    """Puts a cache marker at the end, and another where the previous request ended.

    The API looks back only about 20 blocks from a marker for an earlier entry. Without the second
    marker, one step with many tool calls would lose the whole cache.
    """
    last = len(messages) - 1
    last_reply = next((i for i in range(last, 0, -1) if messages[i].role == "assistant"), 0)
    marked: list[Message | Json] = list(messages)
    for index in {last, last_reply - 1} - {-1}:
        *blocks, final = messages[index].content
        marked[index] = {
            "role": messages[index].role,
            "content": [*blocks, to_builtins(final) | marker],
        }
    return marked
