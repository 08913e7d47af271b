import json

import pytest

from goaltui.model import content
from goaltui.util.codec import to_builtins, to_json

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
BLOCKS = [
    {"type": "text", "text": "Hello"},
    {"type": "thinking", "thinking": "", "signature": "abc"},
    {"type": "redacted_thinking", "data": "xyz"},
    {"type": "tool_use", "id": "a", "name": "bash", "input": {"z": 1, "a": [2]}},
    {"type": "tool_result", "tool_use_id": "a", "content": "ok", "is_error": False},
    {"type": "tool_result", "tool_use_id": "a", "content": [IMAGE], "is_error": False},
    IMAGE,
    {"type": "text", "text": "Cited", "citations": []},
    {"b": 1, "type": "novelty", "a": {"c": None}},
]


@pytest.mark.parametrize("data", BLOCKS)
def test_a_block_is_encoded_to_the_bytes_that_it_was_read_from(data):
    block = content.read_block(data)
    assert to_json(block) == json.dumps(data, separators=(",", ":")).encode()
    assert content.read_block(json.loads(to_json(to_builtins(block)))) == block


def test_a_known_block_with_a_missing_field_is_damaged():
    with pytest.raises(ValueError):
        content.read_block({"type": "tool_use", "id": "a"})


def test_an_image_is_not_counted_by_its_bytes():
    image = content.Image(content.ImageSource("image/png", "A" * 3_000_000))
    message = content.Message("user", (content.tool_output("a", "A picture", True, (image,)),))
    assert content.IMAGE_TOKENS <= content.tokens_in([message]) < content.IMAGE_TOKENS + 100


def test_an_error_with_an_image_is_not_marked_as_one_since_the_api_refuses_that():
    image = content.Image(content.ImageSource("image/png", "AAAA"))
    assert not content.tool_output("a", "Error: no", False, (image,)).is_error
    assert content.tool_output("a", "Error: no", False).is_error
