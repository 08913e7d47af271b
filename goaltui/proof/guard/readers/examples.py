"""The tests that live inside source files: doctests, and a Python program's own assertions."""

import ast
import re
from collections.abc import Iterator

from goaltui.proof.guard.readers.python import parse
from goaltui.proof.guard.readers.python_statements import block
from goaltui.proof.guard.readers.python_terms import terms
from goaltui.proof.guard.syntax import Span, Statement, Terms, Unreadable, quoted

_EXAMPLE = re.compile(
    r"^[ \t]*+>>> (?P<source>.*(?:\n[ \t]*+\.\.\.(?: .*)?$)*)"
    r"(?P<output>(?:\n[ \t]*+(?!>>>|\"\"\"|'''|```)\S.*)*)",
    re.MULTILINE,
)
_CONTINUATION = re.compile(r"\n[ \t]*\.\.\. ?")
_DIRECTIVE = re.compile(r"#\s*doctest:.*")
_CLOSING_QUOTES = re.compile(r"(\"\"\"|''').*", re.DOTALL)


def doctests(text: str) -> Iterator[Statement]:
    """Each example as a test of its own."""
    line, position = 1, 0
    for match in _EXAMPLE.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        where: Span = (line, line + match[0].count("\n"))
        source = _CONTINUATION.sub("\n", match["source"])
        output = " ".join(_CLOSING_QUOTES.sub("", match["output"]).split())
        directives = (quoted(each) for each in _DIRECTIVE.findall(source))
        check = Statement("check", where, (*_source_terms(source), *directives, quoted(output)))
        name = ">>> " + source.partition("\n")[0].partition("#")[0].strip()
        yield Statement("test", where, names=(name,), body=(check,))


def _source_terms(source: str) -> Terms:
    try:
        return terms(*parse(source).body)
    except Unreadable:
        return (quoted(source),)


def self_checks(text: str) -> Iterator[Statement]:
    """The assertions that a program makes when it is run, apart from the code that they test."""
    for node in parse(text).body:
        is_test = isinstance(node, ast.FunctionDef) and re.match(r"_?(self_?)?test", node.name)
        if isinstance(node, ast.FunctionDef) and is_test:
            yield Statement("test", (node.lineno,) * 2, names=(node.name,), body=block(node.body))
        elif isinstance(node, ast.Assert | ast.If):
            nodes = node.body if isinstance(node, ast.If) else [node]
            for check in block(each for each in nodes if isinstance(each, ast.Assert)):
                yield Statement("test", check.span, names=("assert",), body=(check,))
