"""Finds the words in which a changed line differs from the line that it replaces."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

LONGEST_COMPARED = 600  # characters; comparing takes quadratic time
LEAST_SIMILARITY = 0.5  # less similar lines are unrelated, and marks would only add noise

_WORD = re.compile(r"\w+|\S")


def changed_words(line: str, candidates: Iterable[str]) -> list[tuple[int, int]]:
    """Returns the ranges of `line` that the most similar candidate does not have."""
    words = list(_WORD.finditer(line)) if len(line) <= LONGEST_COMPARED else []
    matchers = [
        SequenceMatcher(None, _WORD.findall(other), [word[0] for word in words], autojunk=False)
        for other in candidates
        if len(other) <= LONGEST_COMPARED
    ]
    best = max(matchers, key=SequenceMatcher.ratio, default=None)
    if best is None or best.ratio() < LEAST_SIMILARITY:
        return []
    changes = (step for step in best.get_opcodes() if step[0] in ("replace", "insert"))
    return [(words[first].start(), words[end - 1].end()) for *_, first, end in changes]
