"""Turns glob patterns, as git reads them, into regular expressions."""

import re
from collections.abc import Iterable

_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_POSIX_CLASS = re.compile(rf"\[:({'|'.join(_POSIX_CLASSES)}):\]")
_TOKEN = re.compile(r"\\.|\*+|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|.", re.DOTALL)
_MEMBER = re.compile(r"(\[:\w+:\])|\\?(.)(?:-\\?(.))?", re.DOTALL)
_ANY_DEPTH = re.compile(r"\*\*+")
_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_MOST_ALTERNATIVES = 1_000


def translate(pattern: str) -> str:
    """Returns an expression, with no capturing group, that matches a whole relative path."""
    *folders, name = pattern.split("/")
    runs = [""]
    for folder in folders:
        if _ANY_DEPTH.fullmatch(folder):
            runs.append("")
        else:
            runs[-1] += f"{_segment(folder)}/"
    runs[-1] += "(?s:.+)" if _ANY_DEPTH.fullmatch(name) else _segment(name)
    return _join(runs, gap="(?:[^/]+/)*")


def matches_any(patterns: Iterable[str], path: str) -> bool:
    """A pattern may name a folder above the path. One with no slash matches at any depth."""
    for given in patterns:
        pattern = given.removeprefix("./").strip("/")
        for choice in expand_braces(pattern if "/" in given.rstrip("/") else f"**/{pattern}"):
            if re.fullmatch(f"{translate(choice)}(/.*)?", path):
                return True
    return False


def expand_braces(pattern: str) -> list[str]:
    """Turns `*.{js,ts}` into `*.js` and `*.ts`."""
    pending = [pattern]
    expanded: list[str] = []
    while pending:
        if len(pending) + len(expanded) > _MOST_ALTERNATIVES:
            raise ValueError(f"it has over {_MOST_ALTERNATIVES:,} alternatives")
        text = pending.pop()
        if braces := _BRACES.search(text):
            before, after = text[: braces.start()], text[braces.end() :]
            pending += [before + choice + after for choice in braces[1].split(",")]
        else:
            expanded.append(text)
    return expanded


def spell_out_classes(expression: str) -> str:
    """Turns `[[:digit:]]` into `[0-9]`, which Python's expressions need."""
    return _POSIX_CLASS.sub(lambda name: _POSIX_CLASSES[name[1]], expression)


def _segment(pattern: str) -> str:
    runs = [""]
    for token in _TOKEN.findall(pattern):
        if token.startswith("*"):
            runs.append("")
        else:
            runs[-1] += _character(token)
    return _join(runs, gap="[^/]*")


def _join(runs: list[str], gap: str) -> str:
    if len(runs) == 1:
        return runs[0]
    # Atomic groups keep `*a*a*a*a*b` from backtracking for hours.
    return runs[0] + "".join(f"(?>{gap}?{run})" for run in runs[1:-1]) + gap + runs[-1]


def _character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if len(token) == 1 or token.startswith("\\"):
        return re.escape(token[-1])
    negated = token[1] in "!^"
    members = ""
    for named, low, high in _MEMBER.findall(token[1 + negated : -1]):
        if named:
            members += _POSIX_CLASSES.get(named[2:-2], r"\x00")
        else:
            members += re.escape(low) + (f"-{re.escape(high)}" if high > low else "")
    return f"[^/{members}]" if negated else f"(?!/)[{members}]"
