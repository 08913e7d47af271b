"""JSON for requests, journals and `run --json`."""

import json
from typing import Any

import msgspec

from goaltui.util.text import encodable

Json = dict[str, Any]

# Code and JSON run to about 3.5 bytes a token; erring low keeps estimates on the safe side.
BYTES_PER_TOKEN = 3


def to_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a lone surrogate, as in a file name that is not UTF-8
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return encodable(text).encode()


def estimate_tokens(value: object) -> int:
    return len(to_json(value)) // BYTES_PER_TOKEN
