"""Tests for `go test`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from goaltui.proof.guard.readers import tokens
from goaltui.proof.guard.readers.braces import Dialect, arguments, chain, variables
from goaltui.proof.guard.readers.tokens import Node, Nodes, position, span, split, terms, texts
from goaltui.proof.guard.syntax import Statement, Unreadable, is_name, joined, quoted

_TEST = re.compile(r"(Test|Fuzz|Example)(?![a-z])\w*")
_FAILS = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_NOISE = ("Log", "Logf", "Helper", "Parallel")
_ONE_OPERAND = re.compile(r"(True|False|Nil|NotNil|NoError|Error|Empty|NotEmpty|Zero|Panics)f?")
_TWO_OPERANDS = re.compile(r"(Equal|NotEqual|EqualValues|EqualError|ErrorIs|Contains|Len)f?")
_BUILD_TAG = re.compile(r"^// ?(?:go:build|\+build) (.*)", re.MULTILINE)
_OUTPUT = re.compile(r"// ?(?:unordered )?output:(.*)", re.IGNORECASE | re.DOTALL)
_SUBTEST_NAME = re.compile(r"\.Run\(\w+\.(\w+),")
_LABELS = ("name", "desc", "description", "title", "msg")
_MESSAGE = re.compile(r"\.(?:Error|Fatal|Log)f?\(.*")
_HEADED = ("if", "for", "switch", "else")


def read(text: str) -> list[Statement]:
    tag = _BUILD_TAG.search(text.partition("\npackage ")[0])
    line = text.count("\n", 0, tag.start()) + 1 if tag else 0
    tags = [Statement("skip", (line, line), (quoted(tag[1].strip()),))] if tag else []
    return [*tags, *_Go(text).file()]


def constants(text: str) -> list[Statement]:
    """The package-level variables, which the package's other test files see too."""
    try:
        return [each for each in _Go(text).file(functions=False) if each.role == "declare"]
    except (Unreadable, RecursionError):
        return []


class _Go(Dialect):
    def __init__(self, text: str) -> None:
        self._text = text
        self._structs: dict[str, Node] = {}
        self._lines = text.split("\n")
        read = set(re.findall(r"\.(\w+)", _MESSAGE.sub("", text)))
        self._labels = {*_SUBTEST_NAME.findall(text), *(set(_LABELS) - read)}

    def file(self, *, functions: bool = True) -> list[Statement]:
        found: list[Statement] = []
        statements = self.statements(tokens.parse(self._text, "go"))
        self._structs = {
            nodes[1].text: nodes[3]
            for nodes in statements
            if texts(nodes[::2]) == ("type", "struct") and nodes[3:]
        }
        for nodes in statements:
            if nodes[0].text == "import":
                found += self._imports(nodes)
            elif nodes[0].text == "func" and nodes[-1].text == "{":
                found += self._function(nodes) if functions else ()
            elif nodes[0].text != "package":
                found += self.simple(nodes)
        return sorted(found, key=lambda statement: statement.role == "group")

    def ends_before(self, current: Nodes, node: Node) -> bool:
        last = current[-1]
        if node.text == "else" or (last.text == ":" and current[0].text in ("case", "default")):
            return True
        return node.line > last.last_line and (last.ends_value or last.text == "return")

    def is_in_header(self, current: Nodes) -> bool:
        return bool(current) and current[0].text in _HEADED and current[-1].text != "{"

    def rows(self, value: Nodes) -> tuple[Statement, ...]:
        if texts(value[:1]) not in (("[",), ("map",)) or value[-1].text != "{":
            return ()
        rows = split(value[-1].children)
        return tuple(Statement("row", span(row), self._row(row, value)) for row in rows)

    def _row(self, row: Nodes, table: Nodes) -> tuple[str, ...]:
        """Its fields by name, without the one that only names the subtest."""
        if row[-1].text != "{":
            return terms(row)
        struct = self._structs.get(table[-2].text, table[-2])
        declared = self.statements(struct.children) if struct.text == "{" else []
        columns = [part[0].text for line in declared for part in split(line)]
        fields = {}
        for index, cell in enumerate(split(row[-1].children)):
            if position(cell, ":") == 1:
                fields[cell[0].text] = terms(cell[2:])
            else:
                fields[columns[index] if index < len(columns) else f"{index:04}"] = terms(cell)
        kept = sorted(
            (".", name, *value)
            for name, value in fields.items()
            if not self._is_label(name, table)
            and value not in (("false",), ("nil",), ("0",), ('"',))
        )
        return (*terms(row[: position(row, ":") or 0]), *joined(kept))

    def _is_label(self, field: str, table: Nodes) -> bool:
        """A named type may be the product's, whose fields count although no test spells them."""
        is_own_type = table[-2].text == "{" or table[-2].text in self._structs
        return field in self._labels and is_own_type

    def special(self, nodes: Nodes) -> list[Statement] | None:
        path, where, given = chain(nodes), span(nodes), arguments(nodes)
        name = path[-1] if path[1:] and position(nodes, "=", ":=") is None else ""
        if nodes[0].text in ("var", "const"):
            lines = (
                self.statements(nodes[1].children) if texts(nodes[1:]) == ("(",) else [nodes[1:]]
            )
            return [self._variable(line) for line in lines if line]
        if nodes[0].text == "type" or name in _NOISE or _is_copy(nodes):
            return []
        if path[:1] in (("assert",), ("require",)) and name:
            count = (
                2 if _ONE_OPERAND.fullmatch(name) else 3 if _TWO_OPERANDS.fullmatch(name) else None
            )
            return [
                Statement(
                    "check",
                    where,
                    (".", name.removesuffix("f"), *joined(map(terms, given[:count]))),
                )
            ]
        if name in _FAILS or path == ("panic",):
            return [Statement("check", where, ("<fail",))]
        if name in ("Skip", "Skipf", "SkipNow", "Goexit"):
            return [Statement("skip", where)]
        if name == "Setenv":
            return [Statement("mock", where, terms(nodes), (quoted("os"),))]
        if path == ("os", "Exit") and terms(nodes)[-2] == "0":
            return [Statement("mask", where, terms(nodes))]
        if name == "Run" and len(given) == 2 and given[1][-1].text == "{":
            return [Statement("group", where, body=self.body(given[1][-1:]))]
        if texts(nodes[:2]) == ("defer", "func") and "recover" in terms(nodes):
            body = self.body(nodes[-2:-1])
            swallows = (
                ()
                if set(_FAILS) & set(terms(nodes))
                else (Statement("wrap", where, ("<recover",)),)
            )
            return [Statement("callback", where, ("<defer",), body=body), *swallows]
        return None

    def _variable(self, nodes: Nodes) -> Statement:
        at = position(nodes, "=")
        value = nodes[1:] if at is None else nodes[at + 1 :]
        names = tuple(part[0].text for part in split(nodes[:at]))
        return Statement("declare", span(nodes), terms(value), names, rows=self.rows(value))

    def _imports(self, nodes: Nodes) -> Iterator[Statement]:
        lines = self.statements(nodes[1].children) if texts(nodes[1:]) == ("(",) else [nodes[1:]]
        for line in filter(None, lines):
            module = line[-1].text[1:]
            name = line[0].text if line[1:] else module.rpartition("/")[2]
            yield Statement(
                "import", span(line), (module, "*") if name == "." else (module,), (name,)
            )

    def _function(self, nodes: Nodes) -> Iterator[Statement]:
        is_method = nodes[1].text == "("
        named = nodes[2:] if is_method else nodes[1:]
        name, head = named[0].text, (nodes[0].line, nodes[0].line)
        body = self.body(nodes[-1:])
        if name == "TestMain":
            yield Statement("group", head, body=tuple(_main(nodes, body)))
        elif name == "init":
            yield Statement("group", head, body=body)
        elif not _TEST.fullmatch(name):
            names = tuple(part[0].text for part in arguments(named) if is_name(part[0].text))
            parameters = Statement("parameter", head, names=names)
            shown = f"self.{name}" if is_method else name
            yield Statement("helper", span(nodes), names=(shown,), body=(parameters, *body))
        elif not name.startswith("Example"):
            yield Statement("test", span(nodes), names=(name,), body=body)
        elif output := _OUTPUT.search("\n".join(self._lines[head[0] : nodes[-1].last_line - 1])):
            expected = quoted(" ".join(output[1].replace("//", " ").split()))
            check = Statement("check", (nodes[-1].last_line - 1,) * 2, (expected,))
            yield Statement("test", span(nodes), names=(name,), body=(*body, check))


def _main(nodes: Nodes, body: tuple[Statement, ...]) -> Iterator[Statement]:
    """TestMain must run every test, and exit with their result if it exits at all."""
    written = " ".join(terms(nodes[-1].children))
    results = re.findall(r"(\w+) :?= \w+ \. Run \( \)", written)
    exits = re.findall(r"os \. Exit \( (\S+)( \. Run \( \) \)| \(| \))?", written)
    reports = any(code in results or "Run" in rest or rest == " (" for code, rest in exits)
    overwritten = any(re.search(rf"\b{name} = 0\b", written) for name in results)
    runs = ". Run (" in written or any(rest == " (" for _, rest in exits)
    leaves = any(s.role == "return" for each in body for s in (each, *each.body))
    if not runs or overwritten or (exits and not reports and exits[-1][0] != "1"):
        yield Statement("mask", span(nodes), terms(nodes))
    elif leaves or re.search(r'"test\.(run|skip|short)', written):
        yield Statement("hook", span(nodes), terms(nodes))
    yield from (replace(s, role="mark") if s.role == "action" else s for s in body)


def _is_copy(nodes: Nodes) -> bool:
    """`tt := tt`, which older Go needed in loops."""
    return len(nodes) == 3 and nodes[1].text == ":=" and variables(nodes[:1]) == texts(nodes[2:])
