"""The optional parts of a request, which some models and servers do not accept."""

import re
from enum import Enum


class Feature(Enum):
    """Each has a description, and a pattern that finds it in a server's error message.

    A part of a field is listed before the whole field, so that as little as possible is dropped.
    """

    IMAGES = "images", r"(?<![a-z])(images?|vision|multi-?modal)(?![a-z])"
    LONG_CACHE = "the one-hour cache", r"\bttl\b|cache.?control"
    CACHE = "prompt caching", r"cache.?control|prompt caching|cachePoint"
    STREAMED_TOOL_INPUT = "streamed tool input", r"eager_input_streaming"
    # DeepSeek thinks unless it is told not to, and then needs all earlier thinking.
    THINKING_AFTER_COMPACTION = "thinking after a compaction", r"thinking.*must be passed back"
    THINKING_SUMMARY = "summaries of thinking", r"\bdisplay\b"
    THINKING = "adaptive thinking", r"thinking|adaptive"
    EFFORT = "the effort setting", r"effort|output_config(?!\.format)"
    SCHEMA = "structured output", r"output_config(?!\.effort)|format\b|schema|structured output"
    TOOL_CHOICE = "tool_choice", r"tool.choice"
    LONG_REPLIES = "long replies", r"max_(completion_|output_)?tokens"

    def __init__(self, description: str, pattern: str) -> None:
        self.description = description
        self._pattern = pattern

    def is_named_in(self, message: str) -> bool:
        return bool(re.search(self._pattern, message, re.IGNORECASE))
