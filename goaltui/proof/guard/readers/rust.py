"""Tests for `cargo test`: integration tests, inline test modules and documentation examples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from posixpath import dirname, join

from goaltui.proof.guard import layout
from goaltui.proof.guard.readers import tokens
from goaltui.proof.guard.readers.braces import Dialect, arguments, chain, closes_block, table
from goaltui.proof.guard.readers.tokens import Node, Nodes, position, span, split, terms, texts
from goaltui.proof.guard.syntax import Role, Statement, Terms, Unreadable, is_name, joined

_ITEMS = ("fn", "mod", "impl", "struct", "enum", "trait", "pub", "async", "match", "macro_rules")
_OPERANDS = {"assert": 1, "assert_eq": 2, "assert_ne": 2, "panic": 0, "unreachable": 0}
_COMPARING = {"==": "assert_eq", "!=": "assert_ne"}
_NOISE = ("println", "eprintln", "print", "dbg")
_TEST_ATTRIBUTES = ("test", "rstest", "test_case", "quickcheck")
_DOC_EXAMPLE = re.compile(
    r"^[ \t]*+//[/!] ?```(?P<flags>.*)\n(?P<code>(?:[ \t]*+//[/!](?! ?```).*\n)*+).*", re.MULTILINE
)
_DOC_MARK = re.compile(r"^[ \t]*//[/!] ?(# )?", re.MULTILINE)


def read(text: str, *, is_test_code: bool) -> list[Statement]:
    has_tests = is_test_code or "test" in text
    items = _Rust().items(tokens.parse(text, "rust"), is_test_code) if has_tests else ()
    return [*items, *_doc_tests(text)]


def module_files(path: str, text: str) -> Iterator[str]:
    """The files that the `mod name;` declarations of a file may refer to."""
    is_root = layout.stem(path) in ("lib", "main", "mod") or dirname(path).endswith("tests")
    folder = dirname(path) if is_root else path.removesuffix(".rs")
    for name in re.findall(r"\bmod (\w+);", text):
        yield from (join(folder, f"{name}.rs"), join(folder, name, "mod.rs"))


def _doc_tests(text: str) -> Iterator[Statement]:
    line, offset = 1, 0
    for match in _DOC_EXAMPLE.finditer(text):
        line += text.count("\n", offset, match.start())
        offset = match.start()
        if match["flags"].strip() not in ("", "rust") or "assert" not in match["code"]:
            continue
        try:
            nodes = tokens.parse(_DOC_MARK.sub("", match["code"]), "rust")
        except Unreadable:
            continue
        where = (line + 1, line + match["code"].count("\n"))
        body = tuple(replace(statement, span=where) for statement in _Rust().block(nodes))
        yield Statement("test", where, names=("a documentation example",), body=body)


class _Rust(Dialect):
    def ends_before(self, current: Nodes, node: Node) -> bool:
        if current[0].text == "#":
            return current[-1].text == "["
        return closes_block(current, node, _ITEMS) or texts(current[-2:]) == ("!", "{")

    def rows(self, value: Nodes) -> tuple[Statement, ...]:
        at = position(value, "[")
        if at is None or not set(texts(value[:at])) <= {"&", "vec", "!"}:
            return ()
        is_whole = set(texts(value[at + 1 :])) <= {".", "iter", "into_iter", "copied", "("}
        return table(value[at]) if is_whole and position(value[at].children, ";") is None else ()

    def items(self, nodes: Nodes, is_test_code: bool) -> Iterator[Statement]:
        attributes: list[Node] = []
        for item in self.statements(nodes):
            if texts(item) == ("#", "["):
                attributes.append(item[1])
                continue
            if texts(item) == ("#", "!", "["):
                yield from _effects(item[2:]) if is_test_code else ()
            else:
                yield from self._item(item, attributes, is_test_code)
            attributes = []

    def _item(self, item: Nodes, attributes: Nodes, is_test_code: bool) -> Iterator[Statement]:
        at = position(item[:5], "fn", "mod")
        is_test = any(_name(each) in _TEST_ATTRIBUTES for each in attributes)
        is_for_tests = any(terms(each.children)[:3] == ("cfg", "(", "test") for each in attributes)
        if at is None or item[-1].text != "{":
            if (is_test_code or is_for_tests) and at is None:
                yield from self.simple(item[1:] if item[0].text == "pub" and item[1:] else item)
            elif texts(item[-2:]) == ("!", "{"):
                yield from self.items(item[-1].children, is_test_code)
            return
        name, inside = item[at + 1].text, item[-1].children
        if item[at].text == "mod":
            is_suite = is_test_code or is_for_tests or name in ("test", "tests")
            body = (*(_effects(attributes) if is_suite else ()), *self.items(inside, is_suite))
            yield Statement("suite", span(item), names=(name,), body=body)
        elif is_test or is_test_code or is_for_tests:
            typed = [part for part in arguments(item[at:]) if position(part, ":")]
            names = tuple(part[: position(part, ":")][-1].text for part in typed)
            body = (
                Statement("parameter", span(item), names=names),
                *_effects(attributes),
                *self.block(inside),
            )
            role: Role = "test" if is_test else "helper"
            yield Statement(role, span(item), names=(name,), body=body)

    def special(self, nodes: Nodes) -> list[Statement] | None:
        path, where = chain(nodes), span(nodes)
        macro = nodes[0].text if texts(nodes[1:2]) == ("!",) and nodes[2:] else ""
        if nodes[0].text == "use":
            return list(_imports(nodes[1:], ()))
        if nodes[0].text == "#":
            return [s for s in _effects(nodes[-1:]) if s.role == "skip"]
        if macro in _NOISE or terms(nodes) == ("Ok", "(", ")"):
            return []
        if macro == "macro_rules":
            shadows = nodes[2].text.startswith("assert") and nodes[2].text in _OPERANDS
            return [Statement("hook" if shadows else "action", where, terms(nodes))]
        if macro in _OPERANDS or "assert" in macro:
            macro, operands = _as_comparison(macro, split(nodes[2].children))
            compared = map(self._terms, operands[: _OPERANDS.get(macro)])
            return [Statement("check", where, (macro, *joined(compared)))]
        if path[-2:] == ("process", "exit") or path == ("exit",):
            return [Statement("mask", where, terms(nodes))]
        if nodes[0].text == "fn" and nodes[1:]:
            return [Statement("declare", where, terms(nodes[2:]), (nodes[1].text,))]
        if nodes[0].text == "match":
            return [Statement("check", where, self._terms(nodes))]
        return None

    def simple(self, nodes: Nodes) -> Iterator[Statement]:
        return super().simple(_without_messages(nodes))

    def _terms(self, nodes: Nodes) -> Terms:
        return terms(_without_messages(nodes))


def _as_comparison(macro: str, operands: list[list[Node]]) -> tuple[str, list[list[Node]]]:
    """With `assert!(a == b)` as `assert_eq!(a, b)`, and likewise for `!=`."""
    condition = operands[0] if macro == "assert" and operands else []
    match [text for text in texts(condition) if text in (*_COMPARING, "&&", "||")]:
        case [operator] if operator in _COMPARING:
            return _COMPARING[operator], split(condition, operator)
    return macro, operands


def _without_messages(nodes: Nodes) -> list[Node]:
    """With `.expect("why")` as `.unwrap()`, and `panic!("why")` as `panic!()`."""
    plain: list[Node] = []
    for node in nodes:
        before = texts(plain[-2:])
        if node.text == "(" and before in ((".", "expect"), ("panic", "!")):
            plain[-1] = replace(plain[-1], text="unwrap") if before[0] == "." else plain[-1]
            plain.append(replace(node, children=[]))
        else:
            plain.append(
                replace(node, children=_without_messages(node.children)) if node.children else node
            )
    return plain


def _name(attribute: Node) -> str:
    return (chain(attribute.children[: position(attribute.children, "(", "=")]) or ("",))[-1]


def _effects(attributes: Nodes) -> Iterator[Statement]:
    for attribute in attributes:
        name, written, where = _name(attribute), terms(attribute.children), span([attribute])
        if name in ("case", "test_case"):
            yield Statement("row", where, written)
        elif name == "should_panic":
            yield Statement("skip", where, (name,))
            yield from [Statement("check", where, written)] if written[1:] else ()
            yield Statement("check", where, (name,))
        elif name == "ignore" or (name == "cfg_attr" and "ignore" in written):
            yield Statement("skip", where, written if name == "cfg_attr" else (name,))
        elif name == "cfg" and written != ("cfg", "(", "test", ")"):
            yield Statement("skip", where, written)


def _imports(nodes: Nodes, prefix: Sequence[str]) -> Iterator[Statement]:
    if not nodes:
        return
    at = position(nodes, "as")
    path = [*prefix, *(n.text for n in nodes[:at] if is_name(n.text) or n.text == "*")]
    if nodes[-1].text == "{":
        for part in split(nodes[-1].children):
            yield from _imports(part, path)
    elif len(path := path[:-1] if path[-1:] == ["self"] else path) > 1:
        name = path[-1] if at is None else nodes[-1].text
        yield Statement("import", span(nodes), (".".join(path[:-1]), path[-1]), (name,))
