"""The tests, fixtures and hooks of a Python file, as pytest and unittest find them."""

import ast
import re
import unittest
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from goaltui.proof.guard.readers.python_statements import (
    block,
    bound_names,
    loop,
    mock,
    read_statement,
)
from goaltui.proof.guard.readers.python_terms import dotted, last_name, span, terms
from goaltui.proof.guard.syntax import Role, Statement, Unreadable

Function = ast.FunctionDef | ast.AsyncFunctionDef

_SET_UP = re.compile(r"(async)?set_?up_?(class|module|method|function|TestData)?", re.IGNORECASE)
_TEAR_DOWN = re.compile(r"(async)?tear_?down_?(class|module|method|function)?", re.IGNORECASE)
_STEERING_HOOK = re.compile(
    r"pytest_(collect.*|ignore_collect|pycollect_.*|itemcollected|runtestloop|pyfunc_call"
    r"|runtest_(call|protocol|makereport|logreport)|cmdline_.*|load_initial_conftests"
    r"|report_teststatus|make_collect_report|exception_interact|fixture_setup)|load_tests"
)
_STEERING_TERMS = frozenset({"option", "args", "pluginmanager", "add_marker", "obj", "runtest"})
_STEERING_NAMES = ("collect_ignore", "collect_ignore_glob", "pytest_plugins")
_TEST_CASE_METHODS = frozenset(
    name for name in dir(unittest.TestCase) if name.startswith(("assert", "fail", "run", "_call"))
) | {"__call__", "subTest"}
_FRAMEWORK_MODULES = ("pytest", "unittest", "unittest.mock", "mock")
_IS_MAIN = terms(ast.parse("__name__ == '__main__'", mode="eval").body)
_PUBLISHED_PLUGIN = re.compile(r'"(pytester|anyio|pytest_(asyncio|mock|django|httpx|trio)[\w.]*)')
_SKIPPING = re.compile(r"skip.*|xfail|expectedFailure")
_HARMLESS_DECORATORS = ("staticmethod", "classmethod", "example", "fixture", "override", "final")


def parse(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise Unreadable(str(error)) from error


def read(text: str, *, unittest_only: bool, may_be_main: bool) -> tuple[Statement, ...]:
    module = parse(text)
    _undo_aliases(module)
    if not may_be_main:
        module.body = [node for node in module.body if not _is_main_block(node)]
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    inherited = frozenset(
        last_name(base) for node in classes for base in node.bases if last_name(base) != node.name
    )
    return _Reader(inherited, unittest_only).scope(module.body, None)


def _undo_aliases(module: ast.Module) -> None:
    """Gives `skip`, `patch` and the like back the names by which they are recognised."""
    real = {
        alias.asname: alias.name
        for node in module.body
        if isinstance(node, ast.ImportFrom) and node.module in _FRAMEWORK_MODULES
        for alias in node.names
        if alias.asname
    }
    for each in ast.walk(module) if real else ():
        if isinstance(each, ast.Name):
            each.id = real.get(each.id, each.id)
        elif isinstance(each, ast.alias) and each.asname in real:
            each.asname = None


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and terms(node.test) == _IS_MAIN


@dataclass(frozen=True)
class _Reader:
    inherited: frozenset[str]
    unittest_only: bool

    def scope(self, nodes: Sequence[ast.stmt], owner: ast.ClassDef | None) -> tuple[Statement, ...]:
        last_binding = {name: node for node in nodes for name in _rebound(node)}
        statements: list[Statement] = []
        for node in nodes:
            if isinstance(node, Function | ast.ClassDef) and last_binding[node.name] is not node:
                continue
            statements += self._member(node, owner)
        return tuple(sorted(statements, key=lambda statement: statement.role == "group"))

    def _member(self, node: ast.stmt, owner: ast.ClassDef | None) -> Iterator[Statement]:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield self._function(node, owner)
            case ast.ClassDef():
                yield self._class(node)
            case ast.If(test=test, body=body, orelse=otherwise):
                head = (node.lineno, node.lineno)
                yield Statement("branch", head, terms(test), body=self.scope(body, owner))
                header = ("<else", *terms(test))
                yield Statement("branch", head, header, body=self.scope(otherwise, owner))
            case ast.Assign(targets=[ast.Name(id="pytestmark")], value=value):
                for mark in value.elts if isinstance(value, ast.List | ast.Tuple) else [value]:
                    yield from _decorated(mark, ())
            case ast.Assign(targets=[ast.Name(id="__test__" | "__unittest_skip__")]):
                yield Statement("skip", span(node), terms(node))
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.Expr() if _steers(node):
                yield Statement("hook", span(node), terms(node))
            case ast.Assign(targets=[ast.Name(id=name)]) if owner and name in _TEST_CASE_METHODS:
                yield Statement("hook", span(node), terms(node))
            case ast.Assign() | ast.AnnAssign() if owner:
                for statement in read_statement(node):
                    names = tuple(f"self.{name}" for name in statement.names)
                    yield replace(statement, names=names)
            case _:
                yield from read_statement(node)

    def _class(self, node: ast.ClassDef) -> Statement:
        head = (node.lineno, node.lineno)
        body = self.scope(node.body, node)
        if not self._collects(node):
            methods = tuple(replace(s, role="helper") if s.role == "test" else s for s in body)
            bases = Statement("action", head, terms(*node.bases))
            return Statement("helper", head, names=(node.name,), body=(bases, *methods))
        if mixins := [base for base in node.bases if not _is_plain_base(base)]:
            # It runs the tests that it inherits, with the attributes that it sets.
            settings = [replace(s, role="action", names=()) for s in body if s.role == "assign"]
            inherits = (*(Statement("action", head, terms(base)) for base in mixins), *settings)
            body += (Statement("test", head, names=(node.name,), body=inherits),)
        for decorator in node.decorator_list:
            body = (*_decorated(decorator, body),)
        return Statement("suite", head, names=(node.name,), body=body)

    def _collects(self, node: ast.ClassDef) -> bool:
        if node.name in self.inherited or any("Test" in last_name(base) for base in node.bases):
            return True
        members = {name for member in node.body for name in _rebound(member)}
        if any(name.startswith("test") for name in members) and not all(
            last_name(base) == "object" for base in node.bases
        ):
            return True
        is_plain = members.isdisjoint({"__init__", "__new__"})
        return node.name.startswith("Test") and is_plain and not self.unittest_only

    def _function(self, node: Function, owner: ast.ClassDef | None) -> Statement:
        head, name = (node.lineno, node.lineno), node.name
        overrides = owner is not None and name in _TEST_CASE_METHODS and self._collects(owner)
        steers = name.startswith("pytest_") and not _STEERING_TERMS.isdisjoint(terms(node))
        body = block(node.body)
        if overrides or steers or _STEERING_HOOK.fullmatch(name):
            masks = tuple(statement for statement in body if statement.role == "mask")
            hook = Statement("hook", span(node), terms(node), (name,))
            return Statement("group", head, body=(*masks, hook))
        fixture = next((d for d in node.decorator_list if last_name(d) == "fixture"), None)
        is_test = name.startswith("test") and not fixture and bool(owner or not self.unittest_only)
        if is_test and _never_runs(node):
            body = (Statement("skip", head, ("<unawaited",)), *body)
        for decorator in reversed(node.decorator_list):
            body = (*_decorated(decorator, body),)
        body = (*_parameters(node), *body)
        if _SET_UP.fullmatch(name) or name.startswith("pytest_") or _is_automatic(fixture):
            return Statement("group", head, names=_locals(node), body=body)
        if _TEAR_DOWN.fullmatch(name):
            return Statement("group", head, names=_locals(node, attributes=True), body=body)
        role: Role = "test" if is_test else "helper"
        shown = f"self.{name}" if owner and not is_test and not fixture else name
        return Statement(role, head, names=(shown,), body=body)


def _decorated(decorator: ast.expr, body: tuple[Statement, ...]) -> Iterator[Statement]:
    name, where = last_name(decorator), span(decorator)
    call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    table = options.get("argvalues") or options.get("params")
    if name in ("parametrize", "expand") and call.args:
        table = table or call.args[min(len(call.args), 2) - 1]
    if table:
        if isinstance(table, ast.List | ast.Tuple) and not table.elts:
            yield Statement("skip", where, terms(table))
        names = _column_names(call.args[0]) if name == "parametrize" and call.args else ()
        yield loop(names, table, body, where)
        return
    if patch := mock(decorator, where):
        yield patch
    elif _SKIPPING.fullmatch(name):
        condition = call.args[:1] if name.lower() in ("skipif", "skipunless", "xfail") else []
        yield Statement("skip", where, (f"<{name}", *terms(*condition)))
    elif name == "usefixtures":
        yield Statement("parameter", where, names=_column_names(ast.List(call.args)))
    elif "mark" in dotted(decorator):
        yield Statement("mark", where, terms(decorator), (name,))
    elif name not in _HARMLESS_DECORATORS:
        yield Statement("wrap", where, terms(decorator))
    yield from body


def _column_names(node: ast.expr) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", " ".join(t for t in terms(node) if t.startswith('"'))))


def _parameters(node: Function) -> Iterator[Statement]:
    head, arguments = (node.lineno, node.lineno), node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    names = tuple(argument.arg for argument in (*positional, *arguments.kwonlyargs))
    yield Statement("parameter", head, names=tuple(n for n in names if n not in ("self", "cls")))
    defaults = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    for argument, default in defaults:
        if default:
            yield Statement("assign", head, terms(default), (argument.arg,))


def _rebound(node: ast.stmt) -> tuple[str, ...]:
    """The names whose earlier definition a statement replaces or switches off."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return (node.name,)
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=name), attr=attribute)]):
            return (name,) if attribute.startswith(("test", "__test__", "pytestmark")) else ()
        case ast.Delete(targets=[ast.Attribute(value=ast.Name(id=name))]):
            return (name,)
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            return tuple(name for target in targets for name in bound_names(target))
    return ()


def _locals(node: Function, *, attributes: bool = False) -> tuple[str, ...]:
    inside = list(ast.walk(node))
    shared = {name for child in inside if isinstance(child, ast.Global) for name in child.names}
    stored = [child for child in inside if isinstance(getattr(child, "ctx", None), ast.Store)]
    names = {name for child in stored for name in bound_names(child)} - shared
    return tuple(name for name in names if attributes or not name.startswith("self."))


def _never_runs(node: Function) -> bool:
    """Calling a generator or a coroutine function runs none of its body."""
    if any(isinstance(s, ast.Expr) and isinstance(s.value, ast.Yield) for s in node.body):
        return True
    if isinstance(node, ast.FunctionDef) or node.decorator_list:
        return False
    return not any(isinstance(n, ast.Await | ast.AsyncWith | ast.AsyncFor) for n in ast.walk(node))


def _steers(node: ast.stmt) -> bool:
    written = terms(node)
    strings = [term for term in written if term.startswith('"')]
    if "pytest_plugins" in written and strings and all(map(_PUBLISHED_PLUGIN.fullmatch, strings)):
        return False
    return any(name in written for name in _STEERING_NAMES)


def _is_automatic(fixture: ast.expr | None) -> bool:
    keywords = fixture.keywords if isinstance(fixture, ast.Call) else []
    return any(k.arg == "autouse" and getattr(k.value, "value", True) for k in keywords)


def _is_plain_base(base: ast.expr) -> bool:
    return last_name(base) == "object" or last_name(base).endswith("TestCase")
