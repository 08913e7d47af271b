"""Imports, exits, mocks and assertions in JavaScript."""

import re

from goaltui.proof.guard.readers.braces import (
    arguments,
    chain,
)
from goaltui.proof.guard.readers.tokens import Nodes, position, span, split, terms, texts
from goaltui.proof.guard.syntax import Statement, is_name, joined

_CHECK = re.compile(
    r"(assert|expect|check|verify).*|should|(deep|not)?(strict)?equal|ok|throws", re.I
)
_ONE_OPERAND = ("assert", "ok", "expect", "isTrue", "isFalse")
_TWO_OPERANDS = re.compile(r".*equal|match|doesNotMatch|throws|rejects", re.IGNORECASE)
_MODULE_MOCKS = ("mock", "doMock", "unstable_mockModule", "module", "setMock")
_METHOD_MOCKS = (
    "spyOn",
    "stub",
    "replace",
    "replaceProperty",
    "method",
    "defineProperty",
    "assign",
)
_BUILT_IN_MATCHER = re.compile(
    r"toBe(CloseTo|Defined|Undefined|Null|NaN|Truthy|Falsy|InstanceOf|(Greater|Less)Than(OrEqual)?)?"
    r"|to(Strict|Contain)?Equal|toContain|toMatch(Object|(Inline)?Snapshot)?|toThrow(Error)?"
    r"|toHave(Length|Property|Been(Last|Nth)?Called(Times|With)?)"
)
_FAKING = re.compile(r"mock(Return|Resolved|Rejected|Implementation)\w*")


def read_imports(nodes: Nodes) -> list[Statement]:
    kinds, where = texts(nodes), span(nodes)
    call = position(nodes, "require", "import")
    member: str | None = None
    if kinds[0] == "import" and (at := next((i for i, k in enumerate(kinds) if k[0] == '"'), 0)):
        module, pattern = kinds[at][1:], nodes[1 : max(at - 1, 1)]
    elif (
        call is not None
        and kinds[call + 1 : call + 2] == ("(",)
        and kinds[call + 2 : call + 3] in ((), (".",))
        and len(kinds) <= call + 4
    ):
        source = texts(nodes[call + 1].children)
        if (
            len(source) != 1
            or source[0][0] != '"'
            or (call and kinds[0] not in ("const", "let", "var"))
        ):
            return []
        module, pattern = source[0][1:], nodes[1:2] if call else nodes[:0]
        member = kinds[-1] if len(kinds) == call + 4 else None
    else:
        return []
    if member == "strict":
        module, member = f"{module}/strict", None
    found = [] if pattern else [Statement("import", where, (module, "*"), ("*",))]
    for node in pattern:
        if node.text == "{":
            for entry in map(texts, split(node.children)):
                symbol = entry[1] if entry[0] == "type" and entry[1:] else entry[0]
                origin = (f"{module}/strict",) if symbol == "strict" else (module, symbol)
                found.append(Statement("import", where, origin, (entry[-1],)))
        elif is_name(node.text) and node.text not in ("as", "type"):
            found.append(
                Statement("import", where, (module, member) if member else (module,), (node.text,))
            )
    return found


def read_exit(nodes: Nodes, path: tuple[str, ...]) -> list[Statement] | None:
    where, written = span(nodes), terms(nodes)
    if path in (
        ("t", "skip"),
        ("t", "todo"),
        ("this", "skip"),
        ("ctx", "skip"),
        ("context", "skip"),
        ("skip",),
        ("pending",),
    ):
        return [Statement("skip", where)]
    if path[:1] != ("process",) or path[1:2] not in (
        ("exit",),
        ("exitCode",),
        ("reallyExit",),
        ("on",),
    ):
        return None
    if path[1] == "on" and {'"exit', '"uncaughtException', '"unhandledRejection'}.isdisjoint(
        written
    ):
        return None
    if path[1] == "on":
        return [Statement("mask", where, written)] if "0" in written or "1" not in written else None
    succeeds = written[3:] in (("(", ")"), ("(", "0", ")"), ("=", "0")) or written[2:4] == (
        "exit",
        "=",
    )
    return [Statement("mask" if succeeds else "check", where, written)]


def read_export(nodes: Nodes, path: tuple[str, ...]) -> list[Statement] | None:
    """`module.exports = { a, b }` only lists names, and the list may grow."""
    if path != ("module", "exports") or nodes[-1].text != "{":
        return None
    entries = [entry for entry in split(nodes[-1].children) if len(entry) > 1]
    return [Statement("action", span(entry), terms(entry)) for entry in entries] or [
        Statement("block", span(nodes))
    ]


def read_mock(nodes: Nodes, path: tuple[str, ...]) -> list[Statement] | None:
    given = arguments(nodes) if path else []
    first = given[0] if given else []
    fakes = any(map(_FAKING.fullmatch, path))
    if path[:2] == ("expect", "extend") and _redefines_matcher(first):
        target: tuple[str, ...] = ("expect",)
    elif path[:2] == ("require", "cache"):
        target = (next((term for term in terms(nodes) if term[0] == '"'), '"."'),)
    elif not first:
        return None
    elif path[-1] in _MODULE_MOCKS and path[0] in ("jest", "vi", "mock", "t"):
        target = (next((term for term in terms(first) if term[0] == '"'), ""),)
    elif set(path[1:3]) & set(_METHOD_MOCKS) and path[0] in (
        "jest",
        "vi",
        "sinon",
        "sandbox",
        "mock",
        "t",
        "Object",
    ):
        only_watches = ("spyOn" in path and not fakes) or ("method" in path and len(given) < 3)
        if only_watches or (path[0] == "Object" and not chain(first)):
            return None
        target = (
            *(chain(first) or ("",)),
            *(part[0].text.removeprefix('"') for part in given[1:2]),
        )
    elif fakes:
        return [Statement("store", span(nodes), terms(nodes), path)]
    else:
        return None
    return [Statement("mock", span(nodes), terms(nodes), target)]


def _redefines_matcher(matchers: Nodes) -> bool:
    entries = (texts(entry) for node in matchers for entry in split(node.children))
    names = (entry[1] if entry[0] == "async" and entry[1:] else entry[0] for entry in entries)
    return any(_BUILT_IN_MATCHER.fullmatch(name.removeprefix('"')) for name in names)


def read_check(nodes: Nodes, path: tuple[str, ...]) -> list[Statement] | None:
    if not any(map(_CHECK.fullmatch, path)) or position(nodes, "=") is not None:
        return None
    at = position(nodes, "(")
    if at is None:
        return [Statement("check", span(nodes), terms(nodes))]
    name, given = nodes[at - 1].text, arguments(nodes)
    operands = 1 if name in _ONE_OPERAND else 2 if _TWO_OPERANDS.fullmatch(name) else len(given)
    written = (*terms(nodes[:at]), "(", *joined(map(terms, given[:operands])), ")")
    return [
        Statement(
            "check", span(nodes), (*written, *terms(nodes[at:])[len(terms(nodes[at : at + 1])) :])
        )
    ]
