"""The messages of a conversation and their content blocks.

Each class encodes to the JSON that the API uses, with its keys in a fixed order. The bytes must
never change: stored thinking and the prompt cache both depend on them.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, TypeVar

import msgspec

from goaltui.util.codec import Json, Verbatim, estimate_tokens

Role = Literal["user", "assistant"]
IMAGE_TOKENS = 1_600  # about what the API counts for an image of the largest size that is sent


class _Known(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Text(_Known, frozen=True, tag="text"):
    text: str


class Thinking(_Known, frozen=True, tag="thinking"):
    thinking: str
    signature: str


class RedactedThinking(_Known, frozen=True, tag="redacted_thinking"):
    data: str


class ImageSource(_Known, frozen=True, tag="base64"):
    media_type: str
    data: str


class Image(_Known, frozen=True, tag="image"):
    source: ImageSource


class ToolUse(_Known, frozen=True, tag="tool_use"):
    id: str
    name: str
    input: Json | None  # None only in a fresh reply, if the model did not send a JSON object


class ToolOutput(_Known, frozen=True, tag="tool_result"):
    tool_use_id: str
    content: str | tuple[Text | Image, ...]
    is_error: bool = False

    def __post_init__(self) -> None:
        # The API refuses an error that holds an image. The text states the failure anyway.
        if self.is_error and any(isinstance(part, Image) for part in self.parts):
            msgspec.structs.force_setattr(self, "is_error", False)

    @property
    def parts(self) -> tuple[Text | Image, ...]:
        return (Text(self.content),) if isinstance(self.content, str) else self.content


class Unknown(Verbatim):
    """A block whose type or fields this version does not know. It is kept as it came."""


_KnownBlock = Text | Thinking | RedactedThinking | Image | ToolUse | ToolOutput
Block = _KnownBlock | Unknown
B = TypeVar("B", bound=Block)

_FIELDS = {
    kind.__struct_config__.tag: {"type", *kind.__struct_fields__}
    for kind in (Text, Thinking, RedactedThinking, Image, ToolUse, ToolOutput)
}


class Message(msgspec.Struct, frozen=True):
    role: Role
    content: tuple[Block, ...]


def read_block(data: Json) -> Block:
    """Converts JSON to a block. Raises ValueError if a known block is damaged."""
    fields = _FIELDS.get(data["type"])
    if fields is None or data.keys() > fields:
        return Unknown(data)
    block: Block = msgspec.convert(data, _KnownBlock)
    return block


def read_message(role: object, content: Iterable[Json]) -> Message:
    blocks = tuple(map(read_block, content))
    if not blocks:
        raise ValueError("a message has no content")
    return Message(msgspec.convert(role, Role), blocks)


def user_message(text: str) -> Message:
    return Message("user", (Text(text),))


def tool_output(call_id: str, text: str, ok: bool, images: tuple[Image, ...] = ()) -> ToolOutput:
    text = text if text.strip() else "(no output)"
    return ToolOutput(call_id, (Text(text), *images) if images else text, is_error=not ok)


def blocks_of(kind: type[B], messages: Iterable[Message]) -> Iterator[B]:
    return (block for message in messages for block in message.content if isinstance(block, kind))


def without_thinking(messages: Iterable[Message]) -> tuple[Message, ...]:
    thinking = Thinking | RedactedThinking
    return tuple(
        Message(message.role, tuple(b for b in message.content if not isinstance(b, thinking)))
        for message in messages
    )


def images_in(block: Block) -> list[Image]:
    if isinstance(block, ToolOutput) and isinstance(block.content, tuple):
        return [part for part in block.content if isinstance(part, Image)]
    return [block] if isinstance(block, Image) else []


def tokens_in(messages: Iterable[Message]) -> int:
    """Estimates the size in tokens. An image counts by its pixels, not by its bytes."""
    return sum(_block_tokens(block) for message in messages for block in message.content)


def _block_tokens(block: Block) -> int:
    images = images_in(block)
    return estimate_tokens(block) + sum(IMAGE_TOKENS - estimate_tokens(image) for image in images)
