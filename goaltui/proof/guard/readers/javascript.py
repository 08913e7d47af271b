"""Tests for jest, vitest, mocha and node:test, in JavaScript or TypeScript."""

import re
from collections.abc import Iterator
from dataclasses import replace

from goaltui.proof.guard.readers import tokens
from goaltui.proof.guard.readers.braces import (
    Dialect,
    arguments,
    chain,
    closes_block,
    table,
    variables,
)
from goaltui.proof.guard.readers.javascript_statements import (
    read_check,
    read_exit,
    read_export,
    read_imports,
    read_mock,
)
from goaltui.proof.guard.readers.tokens import Node, Nodes, position, span, split, terms, texts
from goaltui.proof.guard.syntax import Role, Span, Statement, is_name, joined, quoted

_DEFINER = re.compile(r"(?P<prefix>[xf]?)(?:(?P<suite>describe|suite|context)|test|it|specify)")
_HOOK = re.compile(r"(before|after)(Each|All)?|setup|teardown")
_SKIPS = frozenset({"skip", "todo", "skipIf", "runIf", "fails", "failing", "fixme"})
_CONTINUING = ("instanceof", "in", "of", "as", "satisfies", "extends", "from")
_OPEN_ENDED = ("const", "let", "var", "async", "function", "import", "export", "class", "do")


def read(text: str) -> list[Statement]:
    statements = JavaScript().block(tokens.parse(text, "javascript"))
    focused = [Statement("focus", where, (name,)) for name, where in _focused(statements)]
    return [*statements, *focused]


def _focused(statements: tuple[Statement, ...]) -> Iterator[tuple[str, Span]]:
    for statement in statements:
        if statement.terms == ("<only",):
            yield quoted(statement.names[0]), (statement.span[0], statement.span[0])
        yield from _focused(statement.body)


class JavaScript(Dialect):
    def ends_before(self, current: Nodes, node: Node) -> bool:
        last, kinds = current[-1], texts(current[:4])
        if closes_block(current, node, ("function", "class")) or (node.text == "else"):
            return True
        is_header = kinds[0] in ("if", "for", "while") and len(current) == 2
        if node.line == last.last_line or is_header or kinds == ("else", "if", "("):
            return False
        has_ended = (
            last.text == "return"
            or last.ends_value
            or (last.text == ">" and "<" in texts(current[-6:]))
        )
        if node.text == "{":  # a bare block, unless it is the body of what came before
            return last.text in ("(", "{") and {
                "function",
                "catch",
                "switch",
                "if",
                "for",
                "while",
            }.isdisjoint(kinds)
        begins = is_name(node.text) or node.text[0] == '"' or node.text in ("++", "--")
        return (
            has_ended and begins and last.text not in _OPEN_ENDED and node.text not in _CONTINUING
        )

    def header(self, nodes: Nodes) -> tuple[Nodes, Nodes]:
        at = position(nodes, "(")
        return ((), nodes) if at is None else (nodes[at].children, nodes[at + 1 :])

    def rows(self, value: Nodes) -> tuple[Statement, ...]:
        if texts(value[:1]) == ("`",):
            lines: dict[int, list[Node]] = {}
            for cell in (node for node in value[0].children if node.text == "${"):
                lines.setdefault(cell.line, []).append(cell)
            return tuple(Statement("row", span(row), terms(row)) for row in lines.values())
        is_list = texts(value[:1]) == ("[",) and texts(value[1:2]) in ((), ("as",))
        return table(value[0]) if is_list or texts(value) == ("{",) else ()

    def block(self, nodes: Nodes) -> tuple[Statement, ...]:
        # A hook runs after the statements around it, wherever it is written.
        return tuple(sorted(super().block(nodes), key=lambda s: s.terms == ("<hook",)))

    def special(self, nodes: Nodes) -> list[Statement] | None:
        if nodes[0].text == "await" and (checks := read_check(nodes[1:], chain(nodes[1:]))):
            # Without the wait, the test ends before the assertion can fail.
            return [*checks, replace(checks[0], terms=("<await", *checks[0].terms))]
        while nodes[1:] and nodes[0].text in ("export", "default", "await", "void"):
            nodes = nodes[1:]
        path, where = chain(nodes), span(nodes)
        if imports := read_imports(nodes):
            return imports
        if nodes[0].text in ("type", "interface", "declare", "import") and len(path) == 1:
            return []
        if (path[:1] == ("console",) and "assert" not in path) or (len(nodes) == 1 and not path):
            return []
        if _replaces_definer(nodes):
            return [Statement("hook", where, terms(nodes))]
        if nodes[0].text in ("const", "let", "var"):
            return self._declaration(nodes)
        if position(nodes[:2], "function", "class") is not None:
            return self._helper(nodes[(position(nodes[:2], "function", "class") or 0) + 1 :], nodes)
        if path in (("expect", "assertions"), ("t", "plan")) and "0" not in terms(nodes):
            return [Statement("check", where, ("<counted",))]  # the count grows with the test
        if nodes[0].text == "throw":
            return [Statement("check", where, ("<throw",))]
        return (
            read_exit(nodes, path)
            or read_export(nodes, path)
            or self._definition(nodes, path)
            or self._for_each(nodes)
            or read_mock(nodes, path)
            or read_check(nodes, path)
            or self._with_callback(nodes, path)
        )

    def _declaration(self, nodes: Nodes) -> list[Statement]:
        at = position(nodes, "=")
        value = nodes[:0] if at is None else nodes[at + 1 :]
        if value and _function(value) and is_name(nodes[1].text):
            return self._helper(nodes[1:], value)
        return [*(read_mock(value, chain(value)) or ()), *self.assignment(nodes)]

    def _helper(self, named: Nodes, function: Nodes) -> list[Statement]:
        name = next((node.text for node in named if is_name(node.text)), "")
        if parts := _function(function):
            body = (Statement("parameter", span(function), names=parts[0]), *self.body(parts[1]))
        else:
            body = (Statement("action", span(function), terms(function)),)
        return [Statement("helper", span(function), names=(name,), body=body)]

    def _definition(self, nodes: Nodes, path: tuple[str, ...]) -> list[Statement] | None:
        path = path[1:] if path[:2] == ("t", "test") else path
        if not path or nodes[-1].text != "(" or position(nodes, "=") is not None:
            return None
        where, given = span(nodes), split(nodes[-1].children)
        names, code = next(filter(None, map(_function, given)), ((), ()))
        if _HOOK.fullmatch(path[-1]) and code:
            return [Statement("group", where, ("<hook",), body=self._hook_body(path[-1], code))]
        definer = _DEFINER.fullmatch(path[0])
        if not definer or not given or not (code or given[0][0].text[0] in '"`'):
            return None
        head = (where[0], where[0])
        options = _options(given) | set(path[1:])
        if nodes[1].text == "[":
            options |= {term.removeprefix('"') for term in terms(nodes[1].children)}
        body = self.body(code) if code else (*(s for part in given[1:] for s in self.simple(part)),)
        if {"each", "for"} & options:
            source = nodes[-2].children if nodes[-2].text == "(" else nodes[-2:-1]
            body = (self.loop(names, source, body, head),)
        if options & _SKIPS or definer["prefix"] == "x":
            body = (Statement("skip", head, tuple(sorted(options & _SKIPS))), *body)
        role: Role = "suite" if definer["suite"] else "test"
        title = "".join(terms(given[0])).replace('"', "")
        focus = ("<only",) if "only" in options or definer["prefix"] == "f" else ()
        return [Statement(role, where, focus, (title,), body)]

    def _hook_body(self, name: str, code: Nodes) -> tuple[Statement, ...]:
        body = self.body(code)
        if name.startswith(("after", "teardown")):
            return tuple(statement for statement in body if statement.role != "assign")
        return body

    def _for_each(self, nodes: Nodes) -> list[Statement] | None:
        if texts(nodes[-3:]) != (".", "forEach", "(") or not (
            parts := _function(nodes[-1].children)
        ):
            return None
        where = (nodes[0].line, nodes[0].line)
        each = Statement("group", where, body=self.body(parts[1]))
        return [self.loop(parts[0], nodes[:-3], (each,), where)]

    def _with_callback(self, nodes: Nodes, path: tuple[str, ...]) -> list[Statement] | None:
        """A call whose last argument is a function with a block, which may gain assertions."""
        given = split(nodes[-1].children) if nodes[-1].text == "(" else []
        parts = _function(given[-1]) if given else None
        if not parts or texts(parts[1]) != ("{",) or position(nodes, "=") is not None:
            return None
        header = (*terms(nodes[:-1]), *joined(map(terms, given[:-1])))
        where = (nodes[0].line, nodes[0].line)
        body = (Statement("parameter", where, names=parts[0]), *self.body(parts[1]))
        return [Statement("action", where, header), Statement("callback", where, header, body=body)]


def _replaces_definer(nodes: Nodes) -> bool:
    """Whether `it` or `test` becomes something that skips, or that does nothing."""
    at = position(nodes, "=")
    if not at or nodes[at - 1].text not in ("it", "test", "describe"):
        return False
    value = nodes[at + 1 :]
    parts = _function(value)
    return not terms(parts[1]) if parts else not _SKIPS.isdisjoint(texts(value))


def _function(nodes: Nodes) -> tuple[tuple[str, ...], Nodes] | None:
    """The parameters and the body of a function expression."""
    nodes = nodes[1:] if texts(nodes[:1]) == ("async",) else nodes
    nodes = nodes[:-1] if texts(nodes[-1:]) == (",",) else nodes
    arrow = position(nodes, "=>")
    if texts(nodes[:1]) == ("function",) and nodes[-1].text == "{":
        parameters, body = arguments(nodes), nodes[-1:]
    elif arrow == 1 or (arrow and texts(nodes[:2]) == ("(", ":")):
        parameters, body = arguments(nodes[:1]) or [[nodes[0]]], nodes[arrow + 1 :]
    else:
        return None
    return tuple(n for p in parameters for n in variables(p[: position(p, ":", "=")])), body


def _options(given: list[list[Node]]) -> set[str]:
    objects = [part[0] for part in given if texts(part) == ("{",)]
    entries = [texts(entry) for each in objects for entry in split(each.children)]
    return {entry[0].removeprefix('"') for entry in entries if entry[-1] != "false"}
