"""Sorts the statements of a test file into tests, helpers and the set-up around them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from goaltui.proof.guard import layout
from goaltui.proof.guard.syntax import Statement

StepKind = Literal["statement", "row", "decorator", "parameter", "import"]

STRING = re.compile(r'"(?:\\.|[^"\\])*+"', re.DOTALL)
_TITLE = r'\w*"(?P<title>(?:\\.|[^"\\])*+)"'
_TITLED_TEST = r"[xf]?(?:it|test|specify|scenario)|test(?:Widgets|_that)|TEST_CASE|@test|Deno\.test"
_TITLED_SUITE = r"(?:RSpec\.|test\.)?[xf]?(?:describe|context|suite|group)"
_TITLED = re.compile(
    rf"(?P<call>(?P<suite>{_TITLED_SUITE})|{_TITLED_TEST})\b(?!\.(?:before|after|use|extend))"
    r"(?P<modifiers>(?:\.\w+(?:<.*?>)?(?:\(.*?\)(?=[(.])|\"[^\"]*\"(?=\())?)*+)"
    rf"(?:[( ]?{_TITLE}|[( ](?P<expression>[\w.:]+))(?P<rest>.*)",
    re.DOTALL,
)
_TEST_MACRO = re.compile(r"(?:TEST(?:_[FP])?|BOOST_AUTO_TEST_CASE)\((?:\w+,)?(\w+)\)")
_CLASS = re.compile(r"(?:\w+ |pub\(\w+\))*?(?:class|mod|object|defmodule|module) ([\w.]+)(.*)")
_FUNCTION = re.compile(
    r"(?:@Test\S* )?(?:public|private|protected|internal|static|override|async|void|pub|export"
    r"|def|fn|func|fun|function|sub|int|long|bool|boolean|[A-Z]\w*(?=[ <]))\b"
    r"[^=\"]*?(\w+|`[^`]+`)(?:<[^()]*>|\[[^()]*\])?(?:\((.*)|$)",
    re.DOTALL,
)
_NAMED_FUNCTION = re.compile(
    r"(?:export )?(?:const|let|var) (\w+)=(?:async ?)?(?:function|\(.*\)=>)"
)
_TEST_ATTRIBUTE = re.compile(
    r"#\[(\w+::)*(rs)?test(_case)?\b|(@|#?\[)(\w*Test|Fact|Theory|Test(Method|Case|Factory))\b"
)
_ONLY_UNDER_TEST = re.compile(r"#\[cfg\((all\()?test\b")
# Functions that the runner calls by itself.
_SET_UP = re.compile(r"(?i:set_?up|tear_?down).*|pytest_\w+|load_tests|TestMain|init|__init__|main")
_SET_UP_DECORATOR = re.compile(r".*autouse=True|@(Before|After)|\[(OneTime)?(SetUp|TearDown)")
_IMPORT = re.compile(
    r"(pub )?(import|use|using|extern crate|package|require(_relative)?)\b(?![(.])|from\b.*import\b"
    r"|#include|(const|let|var)\b[^=]*=require\(\w*\"[^\"]*\"\)(\.\w+)?$"
    r"|\w+=(importlib\.)?import_module\(\"[^\"]*\"\)$"
)
_NO_EFFECT = re.compile(
    rf"\w?{STRING.pattern}|pass|\.\.\.|(\w+):=\1|[tb]\.(Parallel|Helper)\(\)"
    r"|(print|console\.log|e?println!|dbg!|[tb]\.Logf?)\([^()]*\)",
    re.DOTALL,
)
_SUBTEST_TITLE = re.compile(rf"^(\w+\.(?:Run|test)\(){STRING.pattern}")


@dataclass(frozen=True, slots=True)
class Step:
    """One statement. Two steps are equal if they do the same under the same conditions."""

    text: str
    frames: tuple[str, ...]  # the text of each statement that it is nested in
    kind: StepKind = field(compare=False)

    @property
    def outermost(self) -> str:
        """Returns the statement that this one is part of, or this one if it is not nested."""
        return self.frames[0] if self.frames else self.text

    @property
    def code(self) -> str:
        """Returns the text with its strings emptied, so that nothing in them is taken for code."""
        return STRING.sub('""', self.text)


@dataclass(eq=False, slots=True)
class Unit:
    """A test, a helper, or the statements of a suite or a file that are outside of both."""

    kind: Literal["file", "suite", "test", "helper"]
    name: str
    parent: "Unit | None"
    steps: list[Step] = field(default_factory=list)

    @property
    def ancestors(self) -> list["Unit"]:
        """Returns the file, and then each suite that this is in."""
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def address(self) -> tuple[str, ...]:
        return (*self.parent.address, self.name) if self.parent else ()


def outline(path: str, statements: Iterable[Statement]) -> list[Unit]:
    """Returns the units of a file, with the file itself first."""
    builder = _Builder(path)
    file = Unit("file", "", None)
    units = [file, *builder.definitions(statements, file, ())]
    if path.endswith((".py", ".rb")):  # a second definition replaces the first
        last = {unit.address: unit for unit in units}
        return [
            unit for unit in units if all(last[u.address] is u for u in (unit, *unit.ancestors))
        ]
    return units


def inline_tests(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Returns the statements of a Rust or Zig source file that belong to its tests."""
    for statement in statements:
        marks = [decorator.text for decorator in statement.decorators]
        is_marked = any(_ONLY_UNDER_TEST.match(m) or _TEST_ATTRIBUTE.match(m) for m in marks)
        if is_marked or statement.text.startswith('test"'):
            yield statement
        elif _CLASS.match(statement.text):
            yield from inline_tests(statement.body)


def start_of(statement: Statement) -> int:
    return (statement.decorators or (statement,))[0].start


class _Builder:
    def __init__(self, path: str) -> None:
        self._language = layout.language(path)

    def definitions(
        self, statements: Iterable[Statement], owner: Unit, frames: tuple[str, ...]
    ) -> Iterator[Unit]:
        """Yields the units among the statements, and adds the other statements to the owner."""
        for statement in statements:
            unit = self._unit(statement, owner)
            if unit is None:
                inner = self._add(statement, owner, frames)
                yield from self.definitions(statement.body, owner, inner)
                continue
            yield unit
            # A test inside a condition or a loop depends on it, as it would on a decorator.
            header = [Step(frame, (), "decorator") for frame in frames]
            unit.steps[:0] = header
            self._add_all(statement.decorators, unit, (), "decorator")
            if unit.kind == "suite":
                yield from self.definitions(statement.body, unit, ())
            else:
                self._add_all(statement.body, unit, ())

    def _unit(self, statement: Statement, owner: Unit) -> Unit | None:
        text = statement.text
        if not statement.body and "{}" not in text and not text.startswith(("it.", "test.")):
            return None
        kind: Literal["suite", "test", "helper"]
        marks: list[str] = []
        parameters: list[str] = []
        if self._language not in ("python", "go", "rust") and (found := _TITLED.match(text)):
            kind, name = (
                "suite" if found["suite"] else "test",
                found["title"] or found["expression"],
            )
            marks = _modifiers(found)
        elif found := _TEST_MACRO.match(text):
            kind, name = "test", found[1]
        elif found := _CLASS.match(text):
            kind, name, bases = "suite", found[1], found[2].strip(":{}()")
            # pytest finds a class without bases by its name.
            is_named = self._language == "python" and name.startswith("Test")
            marks = [f"class({bases})"] if bases or is_named else []
        elif found := _FUNCTION.match(text) or _NAMED_FUNCTION.match(text):
            name = found[1]
            decorators = [text, *(decorator.text for decorator in statement.decorators)]
            if _SET_UP.fullmatch(name) or any(map(_SET_UP_DECORATOR.match, decorators)):
                return None
            is_test = self._is_test_name(name) or any(map(_TEST_ATTRIBUTE.match, decorators))
            kind = "test" if is_test else "helper"
            if self._language == "python":
                marks = ["async"] if text.startswith("async") else []
                parameters = STRING.sub("", found[2] or "").rpartition(")")[0].split(",")
        else:
            return None
        name = re.sub(r"\\(['\"])", r"\1", name or "")
        unit = Unit(kind, name, owner)
        unit.steps += (Step(mark, (), "decorator") for mark in marks)
        unit.steps += (Step(p, (), "parameter") for p in parameters if p)
        self._add_rows(statement, unit, (".each",))
        return unit

    def _is_test_name(self, name: str) -> bool:
        if self._language == "go":
            return bool(re.match(r"(Test|Example|Fuzz)(?![a-z])", name))
        return name.startswith("test") and self._language not in ("javascript", "rust")

    def _add_all(
        self,
        statements: Sequence[Statement],
        unit: Unit,
        frames: tuple[str, ...],
        kind: StepKind = "statement",
    ) -> None:
        for statement in statements:
            inner = self._add(statement, unit, frames, kind)
            self._add_all(statement.body, unit, inner)

    def _add(
        self,
        statement: Statement,
        unit: Unit,
        frames: tuple[str, ...],
        kind: StepKind = "statement",
    ) -> tuple[str, ...]:
        """Adds the statement without its body, and returns the frames for that body."""
        text = _SUBTEST_TITLE.sub(r'\1""', statement.text)
        inner = (*frames, text)
        if not _NO_EFFECT.fullmatch(text):
            self._add_all(statement.decorators, unit, inner)
            kind = "import" if _IMPORT.match(text) else kind
            unit.steps.append(Step(text, frames, kind))
            self._add_rows(statement, unit, inner)
        return inner

    def _add_rows(self, statement: Statement, unit: Unit, frames: tuple[str, ...]) -> None:
        for row in statement.rows:
            unit.steps.append(Step(row.text, frames, "row"))


def _modifiers(call: re.Match[str]) -> list[str]:
    """Returns the modifiers and options of a call such as `it.skip("title", {todo: true})`."""
    prefix = {"x": ".skip", "f": ".only"}.get(call["call"][0], "")
    options = re.sub(r"(async ?)?(function ?\w*\(.*?\)|\([^()]*\)=>)\{\}.*", "", call["rest"])
    options = options.removesuffix("do").strip(",()")
    return [mark for mark in (prefix, call["modifiers"], options) if mark]
