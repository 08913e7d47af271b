"""What a model allows, from the Models API where it answers and from the name where not."""

import re
from dataclasses import dataclass
from typing import Any

from goaltui.util.codec import Json


@dataclass(frozen=True, slots=True)
class Traits:
    window: int
    max_output: int
    adaptive_thinking: bool
    structured_output: bool = True
    stand_in: str | None = None  # the local model that answers to a Claude model's name


def traits_of(model: str, listed: Json | None) -> Traits:
    current = bool(re.search(r"claude-[a-z]+-(?:[5-9]\b|4-[6-9]\b)", model))
    window = _lookup(listed, "max_input_tokens") or _lookup(listed, "meta", "n_ctx")
    output = _lookup(listed, "max_tokens")
    adaptive = _lookup(listed, "capabilities", "thinking", "types", "adaptive", "supported")
    borrowed_name = model.startswith("claude-") and _lookup(listed, "owned_by") == "llamacpp"
    return Traits(
        window=_positive(window) or (1_000_000 if current else 200_000),
        max_output=_positive(output) or (128_000 if current else 32_000),
        adaptive_thinking=current if adaptive is None else bool(adaptive),
        structured_output=_lookup(listed, "capabilities", "structured_outputs", "supported")
        is not False,
        stand_in=str(_lookup(listed, "id")) if borrowed_name else None,
    )


def _lookup(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _positive(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
