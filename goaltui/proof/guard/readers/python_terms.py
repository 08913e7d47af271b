"""Python expressions as terms, and the assertions among them in one spelling."""

import ast
from collections.abc import Iterator

from goaltui.proof.guard.syntax import Span, Statement, Terms, quoted

_IGNORED_FIELDS = ("annotation", "returns", "type_comment", "ctx", "kind", "type_params", "simple")
_COMPARISONS: dict[str, type[ast.cmpop]] = {
    "assertEqual": ast.Eq,
    "assertEquals": ast.Eq,
    "assertListEqual": ast.Eq,
    "assertDictEqual": ast.Eq,
    "assertSetEqual": ast.Eq,
    "assertTupleEqual": ast.Eq,
    "assertNotEqual": ast.NotEq,
    "assertIs": ast.Is,
    "assertIsNot": ast.IsNot,
    "assertIn": ast.In,
    "assertNotIn": ast.NotIn,
    "assertLess": ast.Lt,
    "assertLessEqual": ast.LtE,
    "assertGreater": ast.Gt,
    "assertGreaterEqual": ast.GtE,
}
_TWO_OPERANDS = ("assertCountEqual", "assertRegex", "assertNotRegex", "assertMultiLineEqual")


def span(node: ast.stmt | ast.expr) -> Span:
    return node.lineno, node.end_lineno or node.lineno


def terms(*nodes: ast.AST | None) -> Terms:
    found: list[str] = []
    for node in nodes:
        _write(node, found)
    return tuple(found)


def _write(node: object, out: list[str]) -> None:
    match node:
        case None | ast.Expr(value=ast.Constant()) | ast.Pass():
            pass
        case ast.Name(id=name):
            out.append(name)
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
            out.append(f"self.{name}")
        case ast.Attribute(value=value, attr=name):
            _write(value, out)
            out += (".", name)
        case ast.Constant(value=value):
            out.append(_literal(value))
        case ast.Call(func=function, args=arguments, keywords=keywords):
            _write(function, out)
            out.append("(")
            _write([*arguments, *sorted(keywords, key=lambda keyword: keyword.arg or "")], out)
            out.append(")")
        case ast.Delete(targets=[ast.Tuple(elts=targets)]):
            _write(ast.Delete(targets), out)
        case ast.AST():
            out.append(f"<{type(node).__name__}")
            for field, value in ast.iter_fields(node):
                if field not in _IGNORED_FIELDS:
                    _write(value, out)
            out.append(">")
        case list():
            for item in node:
                _write(item, out)
            out.append(",")
        case _:
            out += (".", str(node))


def _literal(value: object) -> str:
    if isinstance(value, str):
        return quoted(value)
    return hex(value) if type(value) is int else f"={value!r}"  # repr refuses huge integers


def dotted(node: ast.AST | None) -> tuple[str, ...]:
    """The names along a chain of attributes, calls and subscripts, from its root."""
    match node:
        case ast.Name(id=name):
            return (name,)
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
            return (f"self.{name}",)
        case ast.Attribute(value=value, attr=name):
            return (*dotted(value), name)
        case ast.Call(func=inner) | ast.Subscript(value=inner) | ast.Await(value=inner):
            return dotted(inner)
    return ()


def last_name(node: ast.AST | None) -> str:
    return (dotted(node) or ("",))[-1].removeprefix("self.")


def conditions(test: ast.expr) -> Iterator[Terms]:
    """Each thing that must hold, so that one more `and` only adds to an assertion."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        for value in test.values:
            yield from conditions(value)
    else:
        yield ("<assert", *terms(test))


def as_condition(call: ast.Call) -> ast.expr:
    """A unittest assertion as `assert` would put it, and any other without its message."""
    name, arguments = last_name(call), call.args
    match name, arguments:
        case _, [left, right, *_] if name in _COMPARISONS:
            return ast.Compare(left, [_COMPARISONS[name]()], [right])
        case "assertTrue", [value, *_]:
            return value
        case "assertFalse", [value, *_]:
            return ast.UnaryOp(ast.Not(), value)
        case "assertIsNone" | "assertIsNotNone", [value, *_]:
            operator = ast.Is() if name == "assertIsNone" else ast.IsNot()
            return ast.Compare(value, [operator], [ast.Constant(None)])
        case "assertIsInstance", [value, kind, *_]:
            return ast.Call(ast.Name("isinstance"), [value, kind], [])
        case "fail", _:
            return ast.Constant(False)
    keywords = [keyword for keyword in call.keywords if keyword.arg not in ("msg", "err_msg")]
    return ast.Call(call.func, arguments[:2] if name in _TWO_OPERANDS else arguments, keywords)


def rows(node: ast.expr | None) -> tuple[Statement, ...]:
    """The elements of a literal collection, in case it serves as a table."""
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return tuple(_row(item) for item in items)
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return tuple(Statement("row", span(value), terms(key, value)) for key, value in pairs)
        case ast.Call(func=ast.Attribute(value=ast.Dict() as table, attr="items")):
            return rows(table)
    return ()


def cells(row: ast.expr) -> list[ast.expr]:
    if isinstance(row, ast.Call) and last_name(row) == "param":
        return row.args
    return row.elts if isinstance(row, ast.Tuple | ast.List) else [row]


def is_disabled(row: ast.expr) -> bool:
    marks = [k.value for k in row.keywords if k.arg == "marks"] if isinstance(row, ast.Call) else []
    return not {"skip", "skipif", "xfail"}.isdisjoint(terms(*marks))


def _row(item: ast.expr) -> Statement:
    body = tuple(Statement("row", span(cell), terms(cell)) for cell in cells(item))
    return Statement("mark" if is_disabled(item) else "row", span(item), body=body)
