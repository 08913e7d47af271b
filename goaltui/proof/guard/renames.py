"""Finds identifiers and modules that were renamed alike where they are defined and in tests."""

import builtins
import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from goaltui.proof.guard.project import Project

_TOKEN = re.compile(r"\w+|[^\w\s,;'\"]")
_IDENTIFIER = re.compile(r"\b[^\W\d]\w*")
_ALIAS = re.compile(
    r"\b(\w++)(?: ?[=:] ?([A-Za-z_]\w*+)(?![(.])"
    r"|\([^()\n]*+\)[^\n]{0,40}\n(?:.*\n){0,3}?\s*+return (?:\w+\.)?(\w+)\()"
)
_IMPORTED_AS = re.compile(r"\b(\w++) as (\w+)")
_ATTRIBUTE = re.compile(r"\b(self|this)\.(\w+)")
_SIGNATURE = re.compile(r"\bdef (\w+)\(([^()]*)")
# The language's own words: putting one for another changes the meaning.
_RESERVED = frozenset(dir(builtins)) - {"sum", "max", "min", "id", "filter", "format", "next"} | {
    *keyword.kwlist,
    *("true", "false", "null", "undefined", "nil", "NaN", "Infinity", "Some", "Ok", "Err"),
    *("Error", "RangeError", "assert_eq", "assert_ne", "ignore", "should_panic", "test"),
}
_MOST_CANDIDATES = 8  # for one place; more is no evidence

Context = tuple[str, str]


def former_names(
    before: Project, after: Project, changed: Sequence[str], tests: Collection[str]
) -> dict[str, str]:
    """Each new name with the name that it replaced."""
    gone, came = set[str](), set[str]()
    for path in changed:
        if path not in tests:
            lost, gained = _turnover(before, after, path)
            gone |= lost
            came |= gained
    # What only moved to another file was not renamed.
    moved = gone & came
    with_tests = [p for p in changed if p in tests or "#[test]" in before.text(p)]
    with_tests += [p for p in changed if p not in tests and ">>> " in before.text(p)]
    former = _paired(before, after, with_tests, gone - moved, came - moved)
    for path in tests:
        old, new = before.definitions(path), after.definitions(path)
        if old - new and new - old:
            used = set(_IDENTIFIER.findall(before.text(path)))
            helpers = {name for name in old - new if not name.lower().startswith("test")}
            former = _paired(before, after, [path], helpers, new - used) | former
    return former


def _turnover(before: Project, after: Project, path: str) -> tuple[set[str], set[str]]:
    old, new = (set(_IDENTIFIER.findall(_product_code(side, path))) for side in (before, after))
    came = (new - old) | (after.definitions(path) - before.definitions(path))
    gone = (old - new) | (before.definitions(path) - after.definitions(path))
    if path in before.paths and came:
        gone |= {name for _, name in _owned_names(before, path) - _owned_names(after, path)} & old
        aliases = _ALIAS.findall(_product_code(after, path))
        gone |= {name for name, *targets in aliases if name in old and came.intersection(targets)}
    if path not in after.paths:
        gone.update(_IDENTIFIER.findall(path))
    if path not in before.paths:
        came.update(_IDENTIFIER.findall(path))
    return gone - _RESERVED, came - _RESERVED


def _owned_names(side: Project, path: str) -> set[tuple[str, str]]:
    """Attributes and parameters, each with its owner: their names may live on in other roles."""
    code = _product_code(side, path)
    parameters = {
        (function, name)
        for function, listed in _SIGNATURE.findall(code)
        for name in re.findall(r"(?:^|,)\s*(\w+)", listed)
    }
    return parameters | set(_ATTRIBUTE.findall(code))


def _product_code(side: Project, path: str) -> str:
    return side.code(path, strings=False).partition("#[cfg(test)]\nmod tests {")[0]


def _paired(
    before: Project,
    after: Project,
    paths: Sequence[str],
    gone: Collection[str],
    came: Collection[str],
) -> dict[str, str]:
    """Pairs the names that lost and gained uses between the same neighbouring tokens."""
    if not gone or not came:
        return {}
    old, new = Counter[tuple[Context, str]](), Counter[tuple[Context, str]]()
    either = {*gone, *came}
    for path in paths:
        old.update(_uses(before.text(path), either))
        new.update(_uses(after.text(path), either))
    arrivals = defaultdict(list)
    for (context, name), uses in (new - old).items():
        if name in came:
            arrivals[context].append((name, uses))
    votes = Counter[tuple[str, str]]()
    for (context, name), lost in (old - new).items():
        if name in gone and len(arrivals[context]) <= _MOST_CANDIDATES:
            for other, gained in arrivals[context]:
                votes[other, name] += min(lost, gained) + (lost == gained)
    for path in paths:  # `import new as old` changes no use at all
        aliases = _IMPORTED_AS.findall(after.text(path))
        votes.update((name, alias) for name, alias in aliases if name in came and alias in gone)
    former: dict[str, str] = {}
    taken = set()
    for (new_name, old_name), _ in votes.most_common():
        if new_name not in former and old_name not in taken:
            former[new_name] = old_name
            taken.add(old_name)
    return former


def _uses(text: str, names: Collection[str]) -> Iterable[tuple[Context, str]]:
    tokens = _TOKEN.findall(text)
    masked = ["" if token in names else token for token in tokens]
    for index, token in enumerate(tokens):
        if token in names:
            for reach in (1, 2, 5):
                ahead = " ".join(masked[index + 1 : index + 1 + reach])
                yield (masked[index - 1], ahead), token
