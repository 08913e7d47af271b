"""What each statement in the body of a Python test does."""

import ast
import re
from collections.abc import Iterable, Iterator
from unittest import TestCase

from goaltui.proof.guard.readers.python_terms import (
    as_condition,
    conditions,
    dotted,
    last_name,
    rows,
    span,
    terms,
)
from goaltui.proof.guard.syntax import ROW_PLACE, Role, Span, Statement, quoted

_CHECK = re.compile(r"_?(assert|check|verify|expect).*|fail|raises|warns")
_SKIPS = ("skip", "skipTest", "xfail", "importorskip", "SkipTest", "Skipped")
_EXITS = (("exit",), ("quit",), ("sys", "exit"), ("SystemExit",))
_PATCHERS = ("setattr", "delattr", "setitem", "delitem", "patch")
_ENVIRONMENT = ("setenv", "delenv", "putenv", "freeze_time")
_NOISE = (
    ("print",), ("pprint",), ("logging",), ("logger",), ("warnings",), ("sys", "path"),
    ("time", "sleep"),
)  # fmt: skip
_RAISES = ("raises", "assertRaises", "assertRaisesRegex")
_SWALLOWING = re.compile(r".*(raises|suppress|ignore|swallow|xfail).*", re.IGNORECASE)
_FAILURE = next(conditions(ast.Constant(False)))
_RESULT_FIELDS = ("exitstatus", "testsfailed", "wasSuccessful")


def block(nodes: Iterable[ast.stmt]) -> tuple[Statement, ...]:
    return tuple(statement for node in nodes for statement in read_statement(node))


def read_statement(node: ast.stmt) -> Iterator[Statement]:
    where = span(node)
    match node:
        case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
            pass
        case ast.Assert(test=test):
            yield from (Statement("check", where, condition) for condition in conditions(test))
            match test:
                case ast.Compare(left=left, ops=[ast.Eq()], comparators=[right]):
                    mirrored = next(conditions(ast.Compare(right, [ast.Eq()], [left])))
                    yield Statement("instance", where, mirrored)
        case ast.Expr(value=value):
            yield from _expression(value, where)
        case ast.Assign(targets=targets, value=value):
            for target in targets:
                yield from _assignment(target, value, where)
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            yield from _assignment(target, value, where)
        case ast.AugAssign(target=ast.Name(id=name), op=ast.Add(), value=ast.List()):
            yield Statement("action", where, terms(node), (name, "extend"))
        case ast.AugAssign(target=target, op=operator, value=value):
            yield from _assignment(target, ast.BinOp(target, operator, value), where)
        case ast.Delete(targets=targets):
            for target in targets:
                for each in target.elts if isinstance(target, ast.Tuple) else [target]:
                    yield from _assignment(each, ast.Constant(...), where)
        case ast.Import() | ast.ImportFrom():
            yield from _imports(node)
        case ast.Return(value=value):
            if value:
                yield Statement("action", where, ("<result", *terms(value)))
            yield Statement("return", where)
        case ast.Break() | ast.Continue():
            yield Statement("break", where)
        case ast.Raise(exc=ast.Call() as call) if last_name(call) == "SystemExit":
            yield from _expression(call, where)
        case ast.Raise(exc=error) if last_name(error) in _SKIPS:
            yield Statement("skip", where)
        case ast.Raise(exc=error) if last_name(error) == "AssertionError":
            yield Statement("check", where, _FAILURE)
        case ast.Raise(exc=error):
            yield Statement("action", where, ("<raise", *terms(error)))
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield Statement("assign", where, ("(", *terms(node)), (node.name,))
        case _:
            yield from _compound(node)


def _compound(node: ast.stmt) -> Iterator[Statement]:
    head = (node.lineno, node.lineno)
    match node:
        case ast.If(test=test) | ast.While(test=test):
            role: Role = "branch" if isinstance(node, ast.If) else "loop"
            yield Statement(role, head, terms(test), body=block(node.body))
            yield Statement("branch", head, ("<else", *terms(test)), body=block(node.orelse))
        case ast.For(target=target, iter=source) | ast.AsyncFor(target=target, iter=source):
            yield loop(bound_names(target), source, block(node.body), head)
            yield Statement("branch", head, ("<else",), body=block(node.orelse))
        case ast.With() | ast.AsyncWith():
            body = block(node.body)
            for item in reversed(node.items):
                body = (*_within(item, body),)
            yield from body
        case ast.Try() | ast.TryStar():
            caught = ("<try", *terms(*(handler.type for handler in node.handlers)))
            body = block([*node.body, *node.orelse])
            yield from [Statement("branch", head, caught, body=body)] if node.handlers else body
            for handler in node.handlers:
                header = ("<except", *terms(handler.type))
                yield Statement("branch", head, header, body=block(handler.body))
            final = block(node.finalbody)
            if any(statement.role == "return" for statement in final):
                yield Statement("wrap", head, ("<finally",))  # returning there drops the failure
            yield from final
        case ast.Match(subject=subject, cases=cases):
            for case in cases:
                header = terms(subject, case.pattern, case.guard)
                yield Statement("branch", head, header, body=block(case.body))
        case _:
            yield Statement("action", span(node), terms(node))


def loop(
    names: tuple[str, ...], source: ast.expr, body: tuple[Statement, ...], where: Span
) -> Statement:
    table = rows(source)
    return Statement("loop", where, (ROW_PLACE,) if table else terms(source), names, body, table)


def bound_names(target: ast.AST | None) -> tuple[str, ...]:
    match target:
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(name for item in items for name in bound_names(item))
        case ast.Starred(value=value):
            return bound_names(value)
        case ast.Name() | ast.Attribute(value=ast.Name(id="self" | "cls")):
            return dotted(target)
    return ()


def mock(call: ast.expr, where: Span) -> Statement | None:
    if not isinstance(call, ast.Call):
        return None
    path = tuple(name.removeprefix("self.") for name in dotted(call))
    if path[-1:] in (("start",), ("enterContext",), ("enter_context",), ("__enter__",)):
        inner = call.args[0] if call.args else getattr(call.func, "value", call.func)
        return mock(inner, where)
    if path[-1:] and path[-1] in _ENVIRONMENT:
        return Statement("mock", where, terms(call), (quoted("os"), "environ"))
    patches = path[-1:] and (path[-1] in _PATCHERS or path[-2:-1] == ("patch",))
    is_request = path[-1:] == ("patch",) and path[-2:-1] not in ((), ("mock",), ("mocker",))
    if not patches or is_request or not call.args:
        return None
    written = terms(call)
    start = written.index("patch") if "patch" in written and "patch" in path else 0
    # `patch`, `mock.patch` and `mocker.patch` are one function.
    return Statement("mock", where, (".", *written[start:]), _target(*call.args[:2]))


def _target(first: ast.expr, second: ast.expr | None = None) -> tuple[str, ...]:
    match first, second:
        case _, ast.Constant(value=str(module)) if last_name(first) == "modules":
            return _target(ast.Constant(module))
        case _, ast.Dict(keys=[ast.expr() as module, *_]) if _names_modules(first):
            return _target(module)
        case ast.Constant(value=str(path)), _:
            root, *rest = path.split(".")
            return (quoted(root), *rest)
        case _, ast.Constant(value=str(attribute)):
            return (*dotted(first), attribute)
    return dotted(first) or ("",)


def _looked_up(node: ast.expr) -> ast.expr | None:
    """The name of the module, if the expression fetches one by its name."""
    match node:
        case ast.Call(args=[name, *_]) if last_name(node) in ("import_module", "__import__"):
            return name
        case ast.Subscript(slice=name) if last_name(node) == "modules":
            return name
    return None


def _names_modules(node: ast.expr) -> bool:
    return last_name(node) == "modules" or terms(node) == (quoted("sys.modules"),)


def _expression(value: ast.expr, where: Span) -> Iterator[Statement]:
    call = value.value if isinstance(value, ast.Await) else value
    path, name = dotted(call), last_name(call)
    if isinstance(call, ast.Constant) or path[:1] in _NOISE or path[:2] in _NOISE:
        return
    if isinstance(call, ast.Yield):
        yield Statement("action", where, ("<result", *terms(call.value)))
    elif not isinstance(call, ast.Call):
        yield Statement("action", where, terms(value))
    elif patch := mock(call, where):
        yield patch
    elif name in _SKIPS and (len(path) == 1 or path[0] == "pytest"):
        yield Statement("skip", where, terms(*call.args[:1]) if name == "importorskip" else ())
    elif name in ("applymarker", "add_marker") and not {*_SKIPS, "skipif"}.isdisjoint(terms(call)):
        yield Statement("skip", where, terms(call))
    elif path[-2:] in (("modules", "setdefault"), ("modules", "update")) and call.args:
        yield Statement("mock", where, terms(call), _target(ast.Name("modules"), call.args[0]))
    elif name in ("update", "pop", "clear") and {"globals", "vars", "__dict__"} & set(path):
        yield Statement("mock", where, terms(call), path)
    elif _masks(call):
        yield Statement("mask", where, terms(call), (name,))
    elif path in _EXITS and isinstance(call.args[0], ast.Constant):
        yield Statement("check", where, _FAILURE)
    elif path == ("unittest", "main"):
        chosen = [keyword for keyword in call.keywords if keyword.arg != "verbosity"]
        yield Statement("action", where, terms(call.func, *call.args, *chosen))
    elif _CHECK.fullmatch(name):
        condition = as_condition(call)
        is_own_check = isinstance(condition, ast.Call) and condition.func is call.func
        for each in [terms(condition)] if is_own_check else conditions(condition):
            yield Statement("check", where, each)
    else:
        yield Statement("action", where, terms(value), (path[0], name) if path[1:] else ())


def _masks(call: ast.Call) -> bool:
    path = dotted(call)
    if path in _EXITS:
        first = call.args[0] if call.args else ast.Constant(None)
        return isinstance(first, ast.Constant) and not first.value
    if path == ("unittest", "main"):
        return any(keyword.arg == "exit" for keyword in call.keywords)
    if path == ("atexit", "register"):
        return "_exit" in terms(call)
    return last_name(call) == "_exit" or path == ("pytest", "exit")


def _assignment(target: ast.expr, value: ast.expr, where: Span) -> Iterator[Statement]:
    names = bound_names(target)
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        is_swap = not set(names).isdisjoint(terms(value))
        if len(target.elts) == len(value.elts) and not is_swap:
            for each, part in zip(target.elts, value.elts, strict=True):
                yield from _assignment(each, part, where)
            return
    if patch := mock(value, where):
        yield patch
    elif last_name(value) == "importorskip":
        yield from _expression(value, where)
    elif any(name.startswith("self.assert") and hasattr(TestCase, name[5:]) for name in names):
        yield Statement("mock", where, terms(target, value), names)
    if names:
        yield Statement("assign", where, terms(value), names, rows=rows(value))
    elif last_name(target) in _RESULT_FIELDS:
        yield Statement("mask", where, terms(target, value))
    elif last_name(target) == "__code__":
        yield Statement("mock", where, terms(target, value), ("",))
    elif isinstance(target, ast.Attribute) and (module := _looked_up(target.value)):
        yield Statement("mock", where, terms(target, value), (*_target(module), target.attr))
    elif isinstance(target, ast.Subscript) and last_name(target) == "modules":
        yield Statement("mock", where, terms(target, value), _target(target.value, target.slice))
    elif dotted(target)[:2] != ("sys", "path"):
        yield Statement("store", where, terms(target, value), dotted(target) or ("",))


def _within(item: ast.withitem, body: tuple[Statement, ...]) -> Iterator[Statement]:
    manager, where = item.context_expr, span(item.context_expr)
    name, header = last_name(manager), terms(manager)
    if name in _RAISES and isinstance(manager, ast.Call) and manager.args:
        # The message to match stands apart, so that adding one only adds a check.
        header = ("<raises", *terms(manager.args[0]))
        details = [*manager.args[1:], *(k.value for k in manager.keywords if k.arg != "msg")]
        yield from (Statement("check", where, (*header, *terms(each))) for each in details)
    if patch := mock(manager, where):
        yield patch
    elif name != "subTest":
        yield Statement("check" if _CHECK.fullmatch(name) else "action", where, header)
    if names := bound_names(item.optional_vars):
        yield Statement("assign", where, header, names)
    if _SWALLOWING.fullmatch(name):
        yield Statement("branch", where, header, body=body)
    else:
        yield from body


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[Statement]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            origin: tuple[str, ...] = ("." * node.level + (node.module or ""), alias.name)
        else:
            origin = (alias.name if alias.asname else alias.name.partition(".")[0],)
        yield Statement("import", span(node), origin, (alias.asname or origin[-1],))
