"""Replaces the images that a request cannot hold with text that says what is missing."""

from collections import deque
from collections.abc import Iterator, Sequence

from goaltui.model.content import (
    Block,
    Image,
    Message,
    Text,
    ToolOutput,
    images_in,
    without_thinking,
)
from goaltui.util.records import replace

MAX_IMAGES = 100  # the API's limit for one request
MAX_IMAGE_BYTES = 24 * 2**20  # of the API's 32 MB; the rest is for text


def without_images(messages: Sequence[Message]) -> Sequence[Message]:
    count = sum(len(_sizes(message)) for message in messages)
    return _replace_first(count, messages, "this model cannot see images")


def without_old_images(messages: Sequence[Message]) -> Sequence[Message]:
    """Leaves out the oldest images whenever a limit is exceeded, until half of it is free.

    That loses the cache and makes the earlier thinking invalid, so many images go at once. Between
    those moments, the result for a longer history starts with the result for a shorter one.
    """
    kept: deque[int] = deque()
    left_out = changed_at = 0

    def is_over(share: float) -> bool:
        return len(kept) > MAX_IMAGES * share or sum(kept) > MAX_IMAGE_BYTES * share

    for index, message in enumerate(messages):
        if message.role != "user" or not (new := _sizes(message)):
            continue
        kept += new
        if is_over(1):
            changed_at = index
            while is_over(0.5 if len(kept) > len(new) else 1):  # the newest go only if they must
                kept.popleft()
                left_out += 1
    valid = (*without_thinking(messages[:changed_at]), *messages[changed_at:])
    reason = "the request would be too large. Read the file again if you need it"
    return _replace_first(left_out, valid, reason)


def _sizes(message: Message) -> list[int]:
    return [len(image.source.data) for block in message.content for image in images_in(block)]


def _replace_first(count: int, messages: Sequence[Message], reason: str) -> Sequence[Message]:
    if not count:
        return messages
    left = iter(range(count))

    def replaced(blocks: Sequence[Block]) -> Iterator[Block]:
        for block in blocks:
            match block:
                case Image(source) if next(left, None) is not None:
                    size = len(source.data) * 3 // 4
                    image = f"An image ({source.media_type}, {size:,} bytes)"
                    yield Text(f"[{image} was left out here, because {reason}.]")
                case ToolOutput(content=tuple(parts)):
                    yield replace(block, content=tuple(replaced(parts)))  # type: ignore[arg-type]
                case _:
                    yield block

    return [Message(message.role, tuple(replaced(message.content))) for message in messages]
