"""Splits a Markdown file into its YAML front matter and its body."""

import re
from functools import lru_cache
from typing import Any

from goaltui.workspace.setup_files import Unusable

FRONT_MATTER_CHARACTERS = 16_000

_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)


class InvalidFields(Unusable):
    """The front matter is not YAML. The body can still be used."""

    body = ""


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Returns the fields, whose values are strings, lists or tables, and the body."""
    text = text.strip()
    if not (opening := _FENCE.match(text)):
        return {}, text
    closing = _FENCE.search(text, opening.end())
    if not closing:
        raise Unusable("its front matter has no closing --- line")
    if closing.start() > FRONT_MATTER_CHARACTERS:
        raise Unusable(f"its front matter is over {FRONT_MATTER_CHARACTERS:,} characters")
    body = text[closing.end() :].strip()
    try:
        return _parse(text[opening.end() : closing.start()]), body
    except InvalidFields as error:
        error.body = body
        raise


@lru_cache(maxsize=1024)  # skills are read again before each turn
def _parse(source: str) -> dict[str, Any]:
    import yaml  # most projects have no file that needs it

    try:
        # Neither loader builds Python objects.
        fields = yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        fix = "Put quotes around a value that holds a colon, or that starts with [, { or *"
        raise InvalidFields(f"its front matter is not valid YAML{place}. {fix}") from None
    if not isinstance(fields, dict):
        raise InvalidFields("its front matter is not made of `key: value` lines")
    return fields
