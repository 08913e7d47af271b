"""Finds the words in which a changed line differs from the line that it replaces."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

LONGEST_LINE = 2000  # characters; a longer line gets no marks
MOST_WORDS = 60  # a longer difference is marked as a whole, because difflib can take cubic time
LEAST_SIMILARITY = 0.5  # less similar lines are unrelated, and marks would only add noise

_WORD = re.compile(r"\w+|\S")


def changed_words(line: str, candidates: Iterable[str]) -> list[tuple[int, int]]:
    """Returns the ranges of `line` that the most similar candidate does not have."""
    matches = list(_WORD.finditer(line)) if len(line) <= LONGEST_LINE else []
    words = [match[0] for match in matches]

    def similarity(other: list[str]) -> float:
        return SequenceMatcher(None, other, words).quick_ratio()

    others = (_WORD.findall(each) for each in candidates if len(each) <= LONGEST_LINE)
    other = max(others, key=similarity, default=[])
    if similarity(other) < LEAST_SIMILARITY:
        return []
    start = _common_start(other, words)
    tail = _common_start(other[start:][::-1], words[start:][::-1])
    old, new = other[start : len(other) - tail], words[start : len(words) - tail]
    changes = [(0, len(new))]
    if max(len(old), len(new)) <= MOST_WORDS:
        steps = SequenceMatcher(None, old, new).get_opcodes()
        changes = [(first, end) for kind, _, _, first, end in steps if kind != "equal"]
    return [(matches[start + a].start(), matches[start + b - 1].end()) for a, b in changes if a < b]


def _common_start(first: list[str], second: list[str]) -> int:
    """Returns how many words at the start are the same."""
    different = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(different, min(len(first), len(second)))
