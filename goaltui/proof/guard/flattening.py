"""Flattens statements into steps that can be compared between two versions of a test.

Variables are replaced by their values. So renaming or extracting one changes no step, while
giving it another value changes every step that reads it.
"""

import re
from collections import ChainMap, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal

from goaltui.proof.guard.report import digest
from goaltui.proof.guard.steps import DEFINED_HERE, PARAMETER, UNBOUND, Body, Step, Value
from goaltui.proof.guard.syntax import (
    ROW_PLACE,
    Role,
    Statement,
    Terms,
    TooComplex,
    is_name,
    joined,
)

_LONGEST_VALUE = 400  # terms; a longer value is replaced by its digest
_MOST_WORK = 5_000_000  # terms and steps in one file
_MOST_UNROLLED = 50  # rows
_EVALUATING = ("check", "action", "assign", "instance")
_IMPORTERS = frozenset({"import_module", "__import__", "modules", "reload"})
_REFERENCE = re.compile(r'"[\w./:-]+')
_FILE_NAME = re.compile(r'"[\w./-]*\.[a-z]+')
_WRITERS = frozenset({"write", "write_text", "write_bytes", "writeFileSync", "WriteFile"})
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What a file's meaning depends on, outside the file."""

    former_names: Mapping[str, str]
    is_module: Callable[[str], bool]
    constant: Callable[[str, str], Value | None]  # of other test code, by origin and name


@dataclass(frozen=True, slots=True)
class Flattened:
    bodies: list[Body]  # the file's own comes first
    constants: dict[str, Value]
    star_imports: list[str]


@dataclass(frozen=True, slots=True)
class _Place:
    body: Body
    scope: ChainMap[str, Value]
    context: str = ""
    frames: tuple[int, ...] = (0,)
    function: int = 0
    declared: set[str] = field(default_factory=set)


def flatten(path: str, statements: Iterable[Statement], around: Surroundings) -> Flattened:
    return _Flattener(around).run(path, statements)


class _Flattener:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._bodies: list[Body] = []
        self._star_imports: list[str] = []
        self._deferred: deque[tuple[Statement, _Place]] = deque()
        self._bindings: list[tuple[Body, int, list[Value]]] = []
        self._frames = count(1)
        self._work = 0

    def run(self, path: str, statements: Iterable[Statement]) -> Flattened:
        top = _Place(Body("file", path, "", (1, 1), None), ChainMap())
        self._bodies.append(top.body)
        self._walk(statements, top)
        while self._deferred:  # functions run later, and see the last value of each variable
            statement, place = self._deferred.popleft()
            self._walk(statement.body, place)
        for body, index, values in self._bindings:
            if body.kind in ("test", "helper") and not any(value.was_read for value in values):
                body.steps[index] = replace(body.steps[index], required=True)
        constants = {name: value for name, value in top.scope.items() if value.origin is None}
        return Flattened(self._bodies, constants, self._star_imports)

    def _walk(self, statements: Iterable[Statement], place: _Place) -> None:
        for statement in statements:
            names = tuple(self._former(name) for name in statement.names)
            match statement.role:
                case "suite" | "test" | "helper":
                    self._define(statement, statement.role, names[0], place)
                case "branch" | "loop" | "callback" | "block" | "group":
                    self._enter(statement, names, place)
                case "assign" | "declare":
                    self._bind(statement, names, place)
                case "import":
                    self._import(statement, names[0], place)
                case "parameter":
                    for name in names:
                        place.scope[name] = Value((name,), {name: PARAMETER}, origin=PARAMETER)
                        place.body.uses[name] = PARAMETER
                        place.declared.add(name)
                case _:
                    self._emit(statement, self._resolve(statement.terms, place), place)

    def _define(
        self,
        statement: Statement,
        kind: Literal["suite", "test", "helper"],
        name: str,
        place: _Place,
    ) -> None:
        body = Body(kind, place.body.path, name, statement.span, place.body)
        self._bodies.append(body)
        if kind == "helper":
            place.scope[name] = Value((name,), {name: DEFINED_HERE}, origin=DEFINED_HERE)
        else:
            self._emit(Statement("test", statement.span), Value((name,)), place)
        self._deferred.append((statement, _Place(body, place.scope.new_child(), place.context)))

    def _enter(self, statement: Statement, names: tuple[str, ...], place: _Place) -> None:
        role, frame = statement.role, next(self._frames)
        always = role in ("block", "group")
        header = self._resolve(() if always else statement.terms, place, as_table=role == "loop")
        place.body.uses.update(header.uses)
        inner = _Place(
            place.body,
            place.scope.new_child(),
            place.context if always else digest((place.context, *header.terms)),
            place.frames if role in ("branch", "block") else (*place.frames, frame),
            frame if role in ("callback", "group") else place.function,
            set(names),
        )
        if role == "loop":
            rows = (*header.rows, *self._rows(statement, place))
            self._spend(len(rows))
            place.body.steps += rows
            if header.terms == (ROW_PLACE,):
                self._unroll(statement, names, rows, place)
            for index, name in enumerate(names):
                inner.scope[name] = Value((f"<item {index} {inner.context}",))
        self._walk(statement.body, inner)
        for name, value in inner.scope.maps[0].items():
            if name in inner.declared:
                continue
            if not always and value.origin is None and name in place.scope:
                value.was_read = place.scope[name].was_read = True
                either = digest((inner.context, *value.terms, *place.scope[name].terms))
                value = Value((f"<either {either}",), value.uses)
            place.scope[name] = value

    def _bind(self, statement: Statement, names: tuple[str, ...], place: _Place) -> None:
        value = self._resolve(statement.terms, place)
        is_global = statement.role == "assign" and place.body.path.endswith(".go")
        if is_global and names and names[0] != "_" and names[0] not in place.scope:
            self._emit(replace(statement, role="mock"), value, place)
        value.rows = self._rows(statement, place)
        parts = [Value((*value.terms, f"<part {i}"), value.uses) for i in range(len(names))]
        values = [value] if len(names) == 1 else parts
        if "(" in statement.terms:  # a call still counts when nothing reads its result
            self._bindings.append((place.body, len(place.body.steps), values))
            self._emit(replace(statement, role="assign"), value, place)
        place.scope.update(zip(names, values, strict=True))
        if statement.role == "declare":
            place.declared.update(names)

    def _import(self, statement: Statement, name: str, place: _Place) -> None:
        origin, *rest = statement.terms
        symbol = self._former(rest[0]) if rest else None
        inner = origin + ("" if origin.endswith(".") else ".") + "".join(rest)
        if symbol == "*":
            self._star_imports.append(origin)
        elif symbol is None or self._around.is_module(inner):
            origin = inner if rest else origin
            place.scope[name] = Value((name,), {name: origin}, origin=origin, is_module=True)
        else:
            imported = Value((symbol,), {symbol: origin}, origin=origin)
            place.scope[name] = self._around.constant(origin, symbol) or imported

    def _rows(self, statement: Statement, place: _Place) -> tuple[Step, ...]:
        return tuple(self._row(row, place) for row in statement.rows)

    def _row(self, row: Statement, place: _Place) -> Step:
        cells = tuple(self._resolve(cell.terms, place).terms for cell in row.body or [row])
        key = digest((row.role, *joined(cells)))
        return Step(row.role, key, row.span, (), "", 0, required=row.role == "row", cells=cells)

    def _unroll(
        self, loop: Statement, names: tuple[str, ...], rows: tuple[Step, ...], place: _Place
    ) -> None:
        """Lets a table account for the separate tests that it was made from."""
        if len(rows) > _MOST_UNROLLED or not _is_straight(loop.body):
            return
        for row in rows:
            if row.required and len(row.cells) == len(names):
                values = dict(zip(names, map(Value, row.cells), strict=True))
                scratch = Body("suite", place.body.path, "", row.span, None)
                self._walk(loop.body, _Place(scratch, place.scope.new_child(values), place.context))
                place.body.steps += (
                    Step("instance", s.key, row.span, place.frames, "", 0) for s in scratch.steps
                )

    def _resolve(self, terms: Terms, place: _Place, *, as_table: bool = False) -> Value:
        out: list[str] = []
        uses: dict[str, str] = {}
        rows: list[Step] = []
        index = 0
        while index < len(terms):
            term = self._former(terms[index])
            index += 1
            if not is_name(term) or (index > 1 and terms[index - 2] == "."):
                out.append(term)
                continue
            value = place.scope.get(term) or self._around.constant(UNBOUND, term)
            while value and value.is_module and terms[index : index + 1] == (".",):
                value = self._member(value, "".join(terms[index + 1 : index + 2]))
                index += 2
            value = value or Value((term,), {term: UNBOUND})
            value.was_read = True
            self._spend(len(value.uses) + len(value.terms))
            uses.update(value.uses)
            out += (ROW_PLACE,) if as_table and value.rows else value.terms
            rows += value.rows if as_table else ()
        short = tuple(out) if len(out) <= _LONGEST_VALUE else (f"<{digest(out)}",)
        return Value(short, uses, tuple(rows))

    def _member(self, module: Value, name: str) -> Value:
        origin, symbol = module.origin or "", self._former(name)
        if self._around.is_module(inner := f"{origin}.{name}"):
            return Value((symbol,), {symbol: inner}, origin=inner, is_module=True)
        return self._around.constant(origin, symbol) or Value((symbol,), {symbol: origin})

    def _emit(self, statement: Statement, value: Value, place: _Place) -> None:
        role, names = statement.role, tuple(self._former(name) for name in statement.names)
        subject = place.scope.get(names[0]) if names else None
        origin = UNBOUND if subject is None else subject.origin or DEFINED_HERE
        if role == "store" and origin not in (DEFINED_HERE, PARAMETER):
            role = "store" if names[0].startswith("self.") else "mock"
        elif role == "store" and subject and not _IMPORTERS.isdisjoint(subject.terms[:3]):
            role = "mock"
        variables = frozenset(self._former(term) for term in statement.terms if is_name(term))
        if role == "action" and (not names or origin != DEFINED_HERE):
            # A function can alter its argument, as a method can alter its object.
            passed = sorted(v for v in variables if v in place.scope and not place.scope[v].origin)
            if passed and place.body.kind == "test":
                names, origin = (passed[0], ""), DEFINED_HERE
        files = [term for term in value.terms if _FILE_NAME.fullmatch(term)]
        if role == "action" and files and not _WRITERS.isdisjoint(statement.terms):
            names, origin = (files[0], ""), DEFINED_HERE  # a file is a variable like any other
        place.body.uses.update(value.uses)
        step = Step(
            role,
            digest((place.context, "" if role in _EVALUATING else role, *value.terms)),
            statement.span,
            place.frames,
            place.context,
            _frame_left(role, place),
            (*names, statement.role) if role == "mock" else names,
            variables.union(files),
            origin,
            required=role in ("check", "action", "store", "row"),
        )
        place.body.steps.append(step)

    def _former(self, term: str) -> str:
        """The term as it was spelt before any renaming, also in a string that names code."""
        former = self._around.former_names
        if former and (term.startswith("self.") or _REFERENCE.fullmatch(term)):
            return _WORD.sub(lambda word: former.get(word[0], word[0]), term)
        return former.get(term, term)

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise TooComplex


def _is_straight(statements: Iterable[Statement]) -> bool:
    plain = (*_EVALUATING, "declare", "store", "branch", "block")
    return all(each.role in plain and _is_straight(each.body) for each in statements)


def _frame_left(role: Role, place: _Place) -> int:
    if role == "skip" and place.body.kind in ("file", "suite"):
        return 0  # a skip in set-up skips the tests
    return place.frames[-1] if role == "break" else place.function
