"""Finds names that were renamed alike where they are defined and where tests use them."""

import builtins
import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from goaltui.proof.guard.project import WORD, Project

# The language's own words: to put one for another changes the meaning.
_RESERVED = frozenset(dir(builtins)) - {"sum", "max", "min", "id", "filter", "format", "next"} | {
    *keyword.kwlist,
    *("true", "false", "null", "undefined", "nil", "NaN", "Infinity", "Some", "Ok", "Err"),
    *("Error", "RangeError", "assert_eq", "assert_ne", "ignore", "should_panic", "test"),
}
_VARIABLE = re.compile(r"^[ \t]*(?:(?:const|let|var|mut) )*(\w+) ?:?=(?!=)", re.MULTILINE)
_MOST_CANDIDATES = 8  # for one line; more is no evidence


def renamer(
    before: Project, after: Project, changed: Sequence[str], tests: Collection[str]
) -> Callable[[str], str]:
    """Returns a function that puts each old name in place of the name that replaced it."""
    gone, came = set[str](), set[str]()
    for path in changed:
        for side, other, names in ((before, after, gone), (after, before, came)):
            names |= _own_names(side, path, tests) - _own_names(other, path, tests)
            if path not in tests:
                names |= side.definitions(path) - other.definitions(path)
    # A name that only moved to another file was not renamed.
    gone, came = gone - came - _RESERVED, came - gone - _RESERVED
    votes = Counter[tuple[str, str]]()
    for path in changed if gone and came else ():
        if path in tests or "#[test]" in before.text(path):
            votes += _swaps(before.lines(path), after.lines(path), gone, came)
    former: dict[str, str] = {}
    taken = set()
    for (new, old), _ in votes.most_common():
        if new not in former and old not in taken:
            former[new] = old
            taken.add(old)
    if not former:
        return str
    return lambda text: WORD.sub(lambda word: former.get(word[0], word[0]), text)


def _own_names(side: Project, path: str, tests: Collection[str]) -> set[str]:
    """Returns the names that a file defines. Most names in a test file are defined elsewhere."""
    if path not in side.paths:
        return set()
    code = side.code(path, strings=False)
    if path in tests:
        names = {*side.definitions(path), *_VARIABLE.findall(code)}
        return {name for name in names if not name.lower().startswith("test")}
    return {*WORD.findall(code.partition("#[cfg(test)]\nmod tests {")[0]), *WORD.findall(path)}


def _swaps(
    old: Sequence[str], new: Sequence[str], gone: set[str], came: set[str]
) -> Counter[tuple[str, str]]:
    """Counts the pairs of names that take each other's place in otherwise equal lines."""
    either = gone | came

    def masked(line: str) -> str:
        return "".join(WORD.sub(lambda w: "\0" if w[0] in either else w[0], line).split())

    removed = defaultdict(list)
    for line in sorted({*old} - {*new}):
        removed[masked(line)].append(line)
    return Counter(
        (now, was)
        for line in sorted({*new} - {*old})
        for other in removed.get(masked(line), [])[:_MOST_CANDIDATES]
        for now, was in zip(WORD.findall(line), WORD.findall(other), strict=False)
        if now in came and was in gone
    )
