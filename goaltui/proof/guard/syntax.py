"""Reads code of any language as a tree of statements, without formatting and comments."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise, product
from posixpath import splitext
from typing import TYPE_CHECKING

from msgspec import Struct

from goaltui.proof.guard import layout

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# A syntax tree takes 40 to 120 bytes of memory for each byte of code.
LARGEST_PARSED = 600_000

_BLOCKS = frozenset(
    {"block", "statement_block", "class_body", "declaration_list", "statement_list", "switch_body"}
)
_CLAUSES = frozenset(
    {"else_clause", "elif_clause", "except_clause", "catch_clause", "finally_clause"}
)
_READ_BY_FIELD = frozenset({"pair", "arrow_function", "if_statement", "for_in_statement"})
_LISTS = frozenset({"list", "array", "array_expression", "literal_value"})
_ARGUMENTS = frozenset({"argument_list", "arguments", "token_tree"})
_CASTS = frozenset({"as_expression", "satisfies_expression", "non_null_expression"})
_OPTIONAL_BRACKETS = frozenset(
    [*product(["parenthesized_expression"], "()"), *product(["token_tree"], "{}")]
)
_STRINGS = re.compile(r"string|template_string|(raw_|interpreted_)?string_literal")
_UNSEEN = frozenset(
    {"comment", "line_comment", "block_comment", "line_continuation", "type_annotation", ";"}
)
# Comments that the Go tool obeys.
_DIRECTIVE = re.compile(r"// ?(go:build|\+build|Output:|Unordered output:)")
# For each kind of assertion, how many arguments come before its message.
_MESSAGE_AFTER = (
    (re.compile(r"\b[tb]\.(Errorf?|Fatalf?)$|\bpanic!$"), 0),
    (re.compile(r"\bassert(!|\.ok|True|False|Is(Not)?None)?$"), 1),
    (re.compile(r"\bassert(_eq!|_ne!|(Not)?(Equal|In)|\.([a-z]\w*E|e)qual)$"), 2),
)
_OPENING_QUOTES = re.compile(r"""('''|\"\"\"|['"`]|$)""")
_HASH_COMMENTS = ("python", "ruby", "script")
_COMMENT_OR_STRING = {
    True: re.compile(
        r'''#.*|(?P<text>"""(?s:\\.|.)*?(?:"""|\Z)|\'\'\'(?s:\\.|.)*?(?:\'\'\'|\Z)'''
        r"""|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?)"""
    ),
    False: re.compile(
        r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|(?P<text>"(?:\\.|[^"\\\n])*+"?|`[^`]*+`?"""
        r"""|(?<![&<\w])'(?:\\.|[^'\\\n])*+'?)"""
    ),
}
_TERM = re.compile(r"""\w+|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[^\s;]""")
_ONLY_BRACKETS = re.compile(r"([\s{})\];,]|end$)*+")
_DECORATOR = re.compile(r"(@(?!test\b)[\w.]+(\(.*)?|#\[.*|\[[A-Z].*\]|@(module)?tag\b.*)")


class Statement(Struct):
    text: str  # with "{}" in place of each block and "[]" in place of each list
    start: int  # offsets of characters
    end: int
    body: tuple["Statement", ...] = ()
    rows: tuple["Statement", ...] = ()  # the items of its lists
    decorators: tuple["Statement", ...] = ()


def read(path: str, text: str) -> tuple[Statement, ...]:
    return parse(path, text) or read_lines(path, text)


def parse(path: str, text: str) -> tuple[Statement, ...] | None:
    """Reads with tree-sitter. None if it has no grammar for the file, or finds an error in it."""
    from tree_sitter import Parser  # loaded here to keep it out of the start-up time

    grammar = _grammar(splitext(path)[1]) if len(text) <= LARGEST_PARSED else None
    if grammar is None:
        return None
    # With one byte for each character, the tree's offsets are also offsets into the text.
    root = Parser(grammar).parse(re.sub(r"[^\0-\x7f]", "x", text).encode()).root_node
    try:
        return None if root.has_error else _decorated(list(_block(root, text)))
    except RecursionError:
        return None


def read_lines(path: str, text: str) -> tuple[Statement, ...]:
    """Reads any language, less exactly: each line is a statement, and indentation nests them."""
    levels: list[tuple[int, Statement, list[Statement]]] = [(-1, Statement("", 0, 0), [])]

    def close(indent: int) -> None:
        while levels[-1][0] >= indent:
            _, statement, body = levels.pop()
            statement.body = _decorated(body)
            statement.end = max(statement.end, body[-1].end if body else 0)

    for line in re.finditer(r"(?m)^([ \t]*+)(\S.*)", blanked(path, text, strings=True)):
        indent = min(len(line[1]), 200)  # which bounds the depth of the tree
        if _ONLY_BRACKETS.fullmatch(line[2]):
            if "{" not in line[2] and indent <= levels[-1][0]:
                close(indent + 1)
                levels[-1][1].end = line.end()
            continue
        close(indent)
        terms = [_quoted(t) if t[0] in "'\"" else t for t in _TERM.findall(line[2].rstrip(" ,{"))]
        statement = Statement(_joined(terms), line.start(2), line.end())
        levels[-1][2].append(statement)
        levels.append((indent, statement, []))
    close(0)
    return _decorated(levels[0][2])


def blanked(path: str, text: str, *, strings: bool) -> str:
    """Returns the text with spaces in place of comments, and of strings unless `strings` is set."""

    def blank(match: re.Match[str]) -> str:
        if strings and match["text"]:
            return match[0]
        return re.sub(r".+", lambda line: " " * len(line[0]), match[0])

    return _COMMENT_OR_STRING[layout.language(path) in _HASH_COMMENTS].sub(blank, text)


@cache
def _grammar(ending: str) -> "Language | None":
    from tree_sitter import Language

    name, function = layout.language(f"file{ending}"), "language"
    if ending in (".ts", ".mts", ".cts", ".tsx"):
        name, function = "typescript", "language_tsx" if ending == ".tsx" else "language_typescript"
    if name not in ("python", "javascript", "typescript", "go", "rust"):
        return None
    return Language(getattr(import_module(f"tree_sitter_{name}"), function)())


def _block(node: "Node", source: str) -> Iterator[Statement]:
    keeps_comments = False
    for child in node.named_children:
        if child.type in ("statement_list", "decorated_definition"):
            yield from _block(child, source)
        elif child.type not in _UNSEEN:
            yield _Reader(source).statement(child)
        elif keeps_comments or _DIRECTIVE.match(source, child.start_byte):
            comment = source[child.start_byte : child.end_byte]
            keeps_comments = "build" not in comment or keeps_comments
            yield Statement(comment, child.start_byte, child.end_byte)


class _Reader:
    """Collects the terms of one statement, and reads its blocks and lists as its children."""

    def __init__(self, source: str, *, flat: bool = False) -> None:
        self._source, self._flat = source, flat
        self._terms: list[str] = []
        self._body: list[Statement] = []
        self._rows: list[Statement] = []

    def statement(self, node: "Node") -> Statement:
        if node.type in _CLAUSES:
            self._add_children(node)
        else:
            self._add(node)
        text, body, rows = _joined(self._terms), _decorated(self._body), tuple(self._rows)
        return Statement(text, node.start_byte, node.end_byte, body, rows)

    def _add(self, node: "Node") -> None:
        kind, terms = node.type, self._terms
        if kind in _UNSEEN:
            return
        if kind == "type":  # a type hint of Python, which follows ":" or "->"
            del terms[-1:]
        elif kind in _CASTS:
            self._add(node.children[0])
        elif _STRINGS.fullmatch(kind) and node.child_count:
            terms.append(_quoted(self._source[node.start_byte : node.end_byte]))
        elif kind in _BLOCKS and not self._flat:
            terms.append("{}")
            self._body += _block(node, self._source)
        elif kind in _CLAUSES and not self._flat:
            self._body.append(_Reader(self._source).statement(node))
        elif kind in _LISTS and not self._flat:
            terms.append("[]")
            for item in node.named_children:
                if item.type not in _UNSEEN:
                    row = _Reader(self._source, flat=True).statement(item)
                    row.text = f"{len(terms)}:{row.text}"  # which of the lists it is in
                    self._rows.append(row)
        elif node.child_count:
            self._add_children(node)
        else:
            term = self._source[node.start_byte : node.end_byte].strip()
            if term in (")", "]", "}", ">") and terms[-1:] == [","]:
                terms.pop()
            terms.append(str(float(term)) if re.fullmatch(r"\d*\.\d+", term) else term)

    def _add_children(self, node: "Node") -> None:
        kind, children = node.type, self._without_message(node)
        for index, child in enumerate(children):
            field = node.field_name_for_child(index) if kind in _READ_BY_FIELD else None
            if field in ("body", "consequence") and child.type not in _BLOCKS and not self._flat:
                self._terms.append("{}")
                self._body.append(_Reader(self._source).statement(child))
            elif field == "key" and child.type == "property_identifier":
                self._terms.append(f'"{self._source[child.start_byte : child.end_byte]}"')
            elif field == "parameter":
                self._terms += ("(", self._source[child.start_byte : child.end_byte], ")")
            elif (kind, child.type) not in _OPTIONAL_BRACKETS:
                self._add(child)

    def _without_message(self, node: "Node") -> list["Node"]:
        """Returns the children of the node, except the message of an assertion."""
        children = node.children
        if node.type == "assert_statement":
            return children[:2]
        if node.type in _ARGUMENTS:
            callee = _joined(self._terms[-4:])[-40:]
            count = next((n for pattern, n in _MESSAGE_AFTER if pattern.search(callee)), None)
            starts = [1, *(n + 1 for n, child in enumerate(children) if child.type == ",")]
            if count is not None and count < len(starts):
                first = starts[count]
                if count == 0 or _STRINGS.fullmatch(children[first].type):
                    return [*children[:first], children[-1]]
        return children


def _decorated(statements: list[Statement]) -> tuple[Statement, ...]:
    """Attaches decorators, attributes and annotations to the statement that follows them."""
    result: list[Statement] = []
    waiting: list[Statement] = []
    for statement in statements:
        if _DECORATOR.fullmatch(statement.text) and " void " not in statement.text:
            waiting.append(statement)
            continue
        if waiting:
            statement.decorators, waiting = tuple(waiting), []
        result.append(statement)
    return (*result, *waiting)


def _quoted(literal: str) -> str:
    """Returns the same spelling for a string, whichever quotes it was written with."""
    prefix, quotes, content = _OPENING_QUOTES.split(literal, maxsplit=1)
    content = content.removesuffix(quotes)
    content = re.sub(
        r"""\\?(['"])|\\\\""", lambda m: {"'": "'", '"': '\\"'}.get(m[1], m[0]), content
    )
    return f'{prefix}"{content}"'


def _joined(terms: list[str]) -> str:
    """Joins terms, with a space only between two words."""
    return "".join(
        f" {term}" if _is_word(before[-1:]) and _is_word(term[:1]) else term
        for before, term in pairwise(["", *terms])
    )


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"
