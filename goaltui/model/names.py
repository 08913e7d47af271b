"""Recognises Claude models under the many names that gateways give them."""

import re
from typing import NamedTuple

_FAMILY = r"(?<![a-z])(opus|sonnet|haiku|fable|mythos)(?![a-z])"
_VERSION = r"(?<!\d)(\d)(?:[-_.](\d))?(?![\da-z])"


class Claude(NamedTuple):
    family: str  # empty if the name does not say
    version: float  # 0 if the name does not say


def claude_in(name: str) -> Claude | None:
    """Reads `claude-opus-4-8`, `us.anthropic.claude-opus-4-8-v1:0`, `claude-4.8-opus` and so on."""
    name = name.lower()
    if found := re.search(rf"{_FAMILY}[-_. ]?{_VERSION}", name):
        family, major, minor = found.groups()
    elif found := re.search(rf"claude[-_. ]?{_VERSION}[-_. ]{_FAMILY}", name):
        major, minor, family = found.groups()
    else:
        return Claude("", 0) if re.search(f"claude|anthropic|{_FAMILY}", name) else None
    return Claude(family, float(f"{major}.{minor or 0}"))
