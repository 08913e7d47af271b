"""JSON for requests, journals and `run --json`."""

import json
from typing import Any

import msgspec

from goaltui.util.text import encodable

Json = dict[str, Any]

# Code and JSON run to about 3.5 bytes a token; erring low keeps estimates on the safe side.
BYTES_PER_TOKEN = 3


class Verbatim:
    """A JSON object that is encoded exactly as it was read."""

    def __init__(self, data: Json) -> None:
        self.data = data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verbatim) and other.data == self.data


def to_builtins(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=_unwrap)


def to_json(value: object) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=_unwrap)
    except UnicodeEncodeError:  # a lone surrogate, as in a file name that is not UTF-8
        text = json.dumps(to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return encodable(text).encode()


def _unwrap(value: object) -> Json:
    if not isinstance(value, Verbatim):
        raise TypeError(f"{type(value).__name__} cannot be encoded as JSON")
    return value.data


def estimate_tokens(value: object) -> int:
    return len(to_json(value)) // BYTES_PER_TOKEN
