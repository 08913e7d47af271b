"""Splits a Markdown file into its YAML front matter and its body."""

import re
from functools import lru_cache
from typing import Any

from goaltui.util.text import printable
from goaltui.workspace.setup_files import Unusable

FRONT_MATTER_CHARACTERS = 16_000

_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
_PLAIN_LINE = re.compile(r"^([\w-]+): +(\w[^#\n]*)$", re.MULTILINE)
# People write `description: Use when: ...`, `argument-hint: [a] [b]` and `paths: **/*.ts`. None is
# valid YAML, but other agents accept them, so such values become block scalars before parsing.
_FREE_TEXT = re.compile(
    r"""^((?!name:|[\w-]+:[ \t]+(?:true|false)\b)[\w-]+:[ \t]+(?=[^\s"'|>\[{#])"""
    r"|argument-hint:[ \t]+(?=[\[{])|paths:[ \t]+(?=\{)|( *)- +(?=\*|\{[\w,]+\}))",
    re.MULTILINE,
)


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
    return _parse(text[opening.end() : closing.start()]), text[closing.end() :].strip()


@lru_cache(maxsize=1024)  # skills are read again before each turn
def _parse(source: str) -> dict[str, Any]:
    # Most files have only such lines, and importing the YAML library would slow the launch.
    if not _PLAIN_LINE.sub("", source).strip():
        return {key: value.strip() for key, value in _PLAIN_LINE.findall(source)}

    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # neither builds Python objects
    source = printable(source).replace("\N{NO-BREAK SPACE}", " ")  # as in text copied from a page
    try:
        fields = yaml.load(_FREE_TEXT.sub(r"\1>-\n\2 ", source), loader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", None) or "it cannot be parsed"
        raise Unusable(f"its front matter is not valid YAML ({problem})") from None
    if not isinstance(fields, dict):
        raise Unusable("its front matter is not made of `key: value` lines")
    return fields
