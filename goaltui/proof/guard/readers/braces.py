"""What JavaScript, Go and Rust have in common: statements, control flow and assignments."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from goaltui.proof.guard.readers.tokens import Node, Nodes, position, span, split, terms, texts
from goaltui.proof.guard.syntax import ROW_PLACE, Role, Span, Statement, Terms, is_name

_LOOPS = ("for", "while", "loop", "do")
_CONTROL = ("if", "else", "try", "catch", "finally", "switch", "select", "unsafe", "{", *_LOOPS)
_ASSIGNING = ("=", ":=", "+=", "-=", "*=", "/=")
_DECLARING = ("const", "let", "var", "static")
_NOT_VARIABLES = ("mut", "ref", "await", *_DECLARING)


class Dialect(ABC):
    """Subclasses say where statements end, and what the simple ones mean."""

    @abstractmethod
    def ends_before(self, current: Nodes, node: Node) -> bool:
        """Whether `node` begins a statement although no semicolon came before it."""

    @abstractmethod
    def special(self, nodes: Nodes) -> list[Statement] | None:
        """The meaning of a statement that belongs to the language or its test frameworks."""

    @abstractmethod
    def rows(self, value: Nodes) -> tuple[Statement, ...]:
        """The elements of a literal list."""

    def header(self, nodes: Nodes) -> tuple[Nodes, Nodes]:
        """What follows `if` or `for`, and the body."""
        return nodes[:-1], nodes[-1:]

    def is_in_header(self, current: Nodes) -> bool:
        return False

    def statements(self, nodes: Nodes) -> list[list[Node]]:
        found: list[list[Node]] = [[]]
        for node in nodes:
            current = found[-1]
            if node.text == ";" and not self.is_in_header(current):
                found.append([])
            elif current and self.ends_before(current, node):
                found.append([node])
            else:
                current.append(node)
        return [statement for statement in found if statement]

    def block(self, nodes: Nodes) -> tuple[Statement, ...]:
        found: list[Statement] = []
        condition: Terms = ()
        statements = self.statements(nodes)
        for statement, following in zip(statements, [*statements[1:], []], strict=False):
            if statement[0].text not in _CONTROL:
                found += self.simple(statement)
            elif statement[0].text == "try" and texts(following[:1]) != ("catch",):
                found += self.body(statement[1:])
            else:
                found.append(self._control(statement, condition))
                condition = found[-1].terms[-100:]
        return tuple(found)

    def body(self, nodes: Nodes) -> tuple[Statement, ...]:
        return self.block(nodes[0].children if texts(nodes) == ("{",) else nodes)

    def simple(self, nodes: Nodes) -> Iterator[Statement]:
        first, where = nodes[0].text, span(nodes)
        if first == "return":
            yield from self.simple(nodes[1:]) if nodes[1:] else ()
            yield Statement("return", where)
        elif first in ("break", "continue"):
            yield Statement("break", where, names=(first,))
        elif (special := self.special(nodes)) is not None:
            yield from special
        elif first in _DECLARING or _assigns(nodes):
            yield from self.assignment(nodes)
        else:
            path = chain(nodes)
            yield Statement("action", where, terms(nodes), (path[0], path[-1]) if path[1:] else ())

    def assignment(self, nodes: Nodes) -> Iterator[Statement]:
        at = position(nodes, *_ASSIGNING)
        left, value = (nodes, nodes[:0]) if at is None else (nodes[:at], nodes[at + 1 :])
        declares = nodes[0].text in _DECLARING or (at is not None and nodes[at].text == ":=")
        left = left[: position(left, ":")]
        if not declares and position(left[1:], ".", "[") is not None:
            yield Statement("store", span(nodes), terms(nodes), chain(left) or ("",))
            return
        is_plain = at is None or nodes[at].text in ("=", ":=")
        written = terms(value if is_plain else nodes)
        role: Role = "declare" if declares else "assign"
        yield Statement(role, span(nodes), written, variables(left), rows=self.rows(value))

    def loop(
        self, names: tuple[str, ...], source: Nodes, body: tuple[Statement, ...], where: Span
    ) -> Statement:
        table = self.rows(source)
        return Statement(
            "loop", where, (ROW_PLACE,) if table else terms(source), names, body, table
        )

    def _control(self, nodes: Nodes, previous: Terms) -> Statement:
        word, where = nodes[0].text, (nodes[0].line, nodes[0].line)
        if word in ("{", "unsafe", "finally"):
            return Statement("block", where, body=self.body(nodes[-1:]))
        if word == "else" and texts(nodes[1:2]) == ("if",):
            inner = self._control(nodes[1:], ())
            return Statement("branch", where, ("<else", *previous, *inner.terms), body=(inner,))
        if word in ("else", "try", "do", "catch"):
            header = (f"<{word}", *(previous if word == "else" else ()))
            return Statement(
                "branch",
                where,
                header,
                body=self.body(nodes[-1:] if word == "catch" else nodes[1:]),
            )
        head, rest = self.header(nodes[1:])
        body = self.body(rest)
        if word in _LOOPS:
            at = position(head, "of", "in", "range")
            names = () if at is None else variables(head[:at])
            return self.loop(names, head[0 if at is None else at + 1 :], body, where)
        *start, condition = split(head, ";") or [[]]
        branch = Statement("branch", where, terms(condition), body=body)
        opening = [statement for part in start for statement in self.simple(part)]
        return (
            Statement("block", where, branch.terms, body=(*opening, branch)) if opening else branch
        )


def closes_block(current: Nodes, node: Node, openers: tuple[str, ...] = ()) -> bool:
    """Whether the statement so far is complete, as one that ends with its block is."""
    is_block = current[0].text in _CONTROL or current[0].text in openers
    return is_block and current[-1].text == "{" and node.text not in (".", "?", "{", "=", ")")


def chain(nodes: Nodes) -> tuple[str, ...]:
    """The names of `a.b(…).c`, from its root."""
    names: list[str] = []
    expects_name = True
    for node in nodes:
        if expects_name and node.text in ("await", "void", "defer", "*"):
            continue
        if expects_name and is_name(node.text):
            names.append(node.text)
        elif node.text not in (".", "?.", "(", "[", "!", "`") or not names:
            break
        expects_name = node.text in (".", "?.")
    return tuple(names)


def variables(pattern: Nodes) -> tuple[str, ...]:
    """The names that a parameter list or the left of an assignment binds."""
    found: list[str] = []
    for index, node in enumerate(pattern):
        following = pattern[index + 1].text if index + 1 < len(pattern) else ""
        if node.children:
            found += variables(node.children)
        elif is_name(node.text) and node.text not in _NOT_VARIABLES and following not in (":", "("):
            found.append(node.text)
    return tuple(found)


def arguments(nodes: Nodes) -> list[list[Node]]:
    """Those of the first call in a statement."""
    at = position(nodes, "(")
    return [] if at is None else split(nodes[at].children)


def table(group: Node) -> tuple[Statement, ...]:
    return tuple(map(_row, split(group.children)))


def _row(row: Nodes) -> Statement:
    cells = split(row[0].children) if texts(row) in (("[",), ("(",)) else [row]
    return Statement(
        "row", span(row), body=tuple(Statement("row", span(c), terms(c)) for c in cells)
    )


def _assigns(nodes: Nodes) -> bool:
    at = position(nodes, *_ASSIGNING)
    return at is not None and position(nodes[:at], "=>", "<", "|", "type") is None
