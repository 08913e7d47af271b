"""Whether a judge's waiver really quotes a request of the user's to change tests.

A refusal costs only a review, so the doubtful cases are refused.
"""

import re

from goaltui.goal.state import Goal

_CHANGING = (
    r"(?:adapt|adjust|alter|amend|chang|convert|correct|delet|disabl|drop|edit|migrat|modif"
    r"|refactor|regenerat|remov|renam|replac|retir|revis|rewrit|skip|touch|updat|weaken)"
)
_ASKS_FOR_CHANGE = re.compile(
    rf"\b{_CHANGING}|\b(?:expect|xfail|obsolete|outdated|wrong|rid of|no longer|instead|port)"
    r"|\bfix (?:the |its |that |this )?(?:assert|test\b(?! suite| fail))"
)
_NOT = r"(?:\b(?:not|never|no(?! longer)|without|avoid)|n['’]t)\b"
_LEFT_ALONE = r"\btests? (?:alone|unchanged|untouched|as they are)"
_FORBIDS = re.compile(rf"{_NOT}(?: \w+){{0,2}} {_CHANGING}|{_LEFT_ALONE}")
_FORBIDS_ALL = re.compile(
    rf"{_NOT}(?: \w+){{0,2}} {_CHANGING}\w* (?:the |any |existing )*tests?(?: files?)?(?:[.,;!]|$)"
)


def quotes_user(quote: str, goal: Goal) -> bool:
    quote = _normal(quote).strip("\"'“”‘’«». ")
    texts = [_normal(text) for text in goal.criteria]
    if not _is_request(quote) or any(map(_FORBIDS_ALL.search, texts)):
        return False
    return any(
        not re.search(rf"{_NOT}(?: \w+){{0,3}} $", text[max(found.start() - 40, 0) : found.start()])
        for text in texts
        for found in re.finditer(rf"(?<![a-z]){re.escape(quote)}(?![a-z])", text)
    )


def _is_request(quote: str) -> bool:
    if _FORBIDS.search(quote):
        return False
    if any(letter.isalpha() and not letter.isascii() for letter in quote):
        return len(quote) >= 4  # the words above are English, so here the judge is believed
    return " " in quote and bool(_ASKS_FOR_CHANGE.search(quote))


def _normal(text: str) -> str:
    return " ".join(text.casefold().split())
