"""Edits test files in a copy, so that chosen tests fail when they run, or do nothing.

A failure is a valid statement that prints its marker only when it runs. The source has the
marker in two pieces, so a compiler or a linter that quotes the source never prints it whole.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from posixpath import splitext

from goaltui.proof.guard import TestSpan, find_tests

_Edit = tuple[int, int, str]  # replaces the characters from a start to an end


@dataclass(frozen=True, slots=True)
class _Language:
    # In these statements, MARK is the marker's second half, and WHEN is true or false.
    fail: str
    skip: str = "if (true) return;"
    runs_when_loaded: bool = False  # whether a statement is allowed outside every function
    is_built_together: bool = False  # whether other files may need a test file to compile
    test_header: str | None = None  # finds tests in a language that the guard does not parse
    unchecked: str = ""  # comments for the top of an edited file
    true: str = "true"
    false: str = "false"


_PYTHON = _Language(
    'assert not WHEN, "goaltui-" + "MARK"  # fmt: skip',
    skip="return",
    runs_when_loaded=True,
    unchecked="# flake8: noqa\n# pylint: skip-file\n# fmt: off\n",
    true="__name__",
    false="None",
)
_DOCTEST = 'def goaltui_probe() -> None:\n    """\n    >>> "goaltui-" + "MARK"\n    """\n'
_SCRIPT = _Language(
    '/* eslint-disable */\n// prettier-ignore\nif (WHEN) throw new Error("goaltui-" + "MARK");',
    runs_when_loaded=True,
    true="String(1)",  # TypeScript would refuse the code after `if (true)` as unreachable
    false="!String(1)",
)
_GO = _Language(
    'if WHEN {\n\tFAIL("goaltui-" + "MARK")\n}', skip="if true { return }", is_built_together=True
)
_RUST = _Language(
    'assert!(WHEN.is_empty(), "goaltui-{}", "MARK");',
    is_built_together=True,
    true='String::from("x")',
    false="String::new()",
)
_ANNOTATED = r"(?:@|\[)(?:\w+\.)*(?:\w*Test\w*|Fact|Theory)\b(?s:.{0,2000}?)"
_JAVA = _Language(
    'if (WHEN) {\n  throw new AssertionError("goaltui-" + "MARK");\n}',
    is_built_together=True,
    test_header=rf"(?:{_ANNOTATED}|\bpublic (?=void test))\bvoid (?P<name>\w+)\s*\([^{{;]*\{{",
)
_KOTLIN = _Language(
    'if (WHEN) throw AssertionError("goaltui-" + "MARK")',
    is_built_together=True,
    test_header=rf"{_ANNOTATED}\bfun `?(?P<name>[^`(\n]+)`?\([^{{=]*\{{",
)
_C_SHARP = _Language(
    'if (WHEN) throw new System.Exception("goaltui-" + "MARK");',
    is_built_together=True,
    test_header=rf"{_ANNOTATED}\b(?:void|Task) (?P<name>\w+)\s*\([^{{;]*\{{",
    true='"x".Length > 0',
    false='"x".Length < 0',
)
_PHP = _Language(
    'if (WHEN) { throw new \\Exception("goaltui-" . "MARK"); }',
    test_header=r"\bfunction (?P<name>test\w*)\s*\([^{;]*\{",
)
_RUBY = _Language('raise "goaltui-" + "MARK" if WHEN', runs_when_loaded=True)
_PERL = _Language('die "goaltui-" . "MARK" if WHEN;', runs_when_loaded=True, true="1", false="0")
_SHELL = _Language('if WHEN; then echo "goaltui-""MARK" >&2; exit 1; fi', runs_when_loaded=True)
_C = _Language(
    "#include <stdio.h>\n#include <stdlib.h>\n"
    "__attribute__((constructor)) static void goaltui_probe(void) {\n"
    '  if (WHEN) { fputs("goaltui-" "MARK", stderr); exit(1); }\n}',
    runs_when_loaded=True,
    is_built_together=True,
    true="1",
    false="0",
)
_LANGUAGES = {
    ending: language
    for endings, language in (
        (".py", _PYTHON),
        (".js .jsx .mjs .cjs .ts .tsx .mts .cts", _SCRIPT),
        (".go", _GO),
        (".rs", _RUST),
        (".java", _JAVA),
        (".kt", _KOTLIN),
        (".cs", _C_SHARP),
        (".php", _PHP),
        (".rb", _RUBY),
        (".pl .t", _PERL),
        (".sh .bash .bats", _SHELL),
        (".c .cc .cpp .cxx", _C),
    )
    for ending in endings.split()
}
_MUST_COME_FIRST = re.compile(r"\A#!.*\n|^from __future__ import (?:\([^)]*\)|.*).*\n", re.M)
_GO_TESTER = re.compile(r"\((\w+) \*testing\.[TBF]\)")
_SHOULD_PANIC = re.compile(r"#\[should_panic\b.*\]")
_INDENT = re.compile(r"\s*?([ \t]*)\S")


def markers_in(output: str) -> set[int]:
    """Returns the numbers of the failures that ran."""
    return set(map(int, re.findall(r"goaltui-probe(\d{1,9})x", output)))


def is_built_together(path: str) -> bool:
    language = _language(path)
    return language is not None and language.is_built_together


def tests_in(path: str, text: str) -> tuple[TestSpan, ...]:
    language = _language(path)
    if language is None or language.test_header is None:
        return find_tests(path, text)
    headers = re.finditer(language.test_header, text)
    return tuple(
        TestSpan(found["name"], found.start(), found.end(), found.end()) for found in headers
    )


def breakable_names(path: str, text: str) -> set[str]:
    """Lists the tests that `with_failures` can make fail. The empty name is the whole file."""
    if (language := _language(path)) is None:
        return set()
    tests = tests_in(path, text)
    names = {test.name for test in tests if test.body is not None}
    return names | {""} if names or language.runs_when_loaded else names


def with_failures(path: str, text: str, numbers: Mapping[str, int], *, active: bool = True) -> str:
    """Makes each named test fail with the marker of its number. The empty name means any test.

    With `active` off, the same statements are there but do not fail.
    """
    if (language := _language(path)) is None:
        return text
    template = language.fail.replace("WHEN", language.true if active else language.false)
    edits: list[_Edit] = []
    for test in tests_in(path, text):
        if (number := numbers.get(test.name, numbers.get(""))) is not None:
            statement = template.replace("MARK", f"probe{number}x")
            edits += _failure_in(test, text, statement, language, active)
    if "" in numbers and not edits:
        top = max((found.end() for found in _MUST_COME_FIRST.finditer(text)), default=0)
        top = len(text) if language is _C else top  # its headers may need settings from above
        if language is _PYTHON and ">>> " in text:  # importing a module does not run its examples
            template = _DOCTEST if active else ""
        edits.append((top, top, f"\n{template}\n".replace("MARK", f"probe{numbers['']}x")))
    return _edited(text, edits, language)


def with_tests_off(path: str, text: str, is_off: Callable[[str], bool]) -> str:
    """Makes the tests that `is_off` chooses by name pass without doing anything."""
    if (language := _language(path)) is None:
        return text
    edits: list[_Edit] = []
    for test in (test for test in tests_in(path, text) if is_off(test.name)):
        if language is _RUST:
            edits.append((test.start, test.start, "#[ignore] "))
        elif language is _SCRIPT:  # after an early return, a test with a callback would never end
            code = text[test.start : test.end]
            function = found[0] if (found := re.match(r"(?:Deno\.)?[\w$]+", code)) else "it"
            # The code stays, uncalled, or TypeScript would refuse the imports as unused.
            call = f'{function}("set aside {test.start}", async () => {{ void (() => {code}); }})'
            edits.append((test.start, test.end, call))
        elif test.body is not None:
            edits.append(_insertion(text, test.body, language.skip, language))
    return _edited(text, edits, language)


def _language(path: str) -> _Language | None:
    return _LANGUAGES.get(splitext(path)[1])


def _failure_in(
    test: TestSpan, text: str, statement: str, language: _Language, active: bool
) -> Iterator[_Edit]:
    if test.body is None:
        return
    if language is _GO:  # a panic would end the tests that follow too
        tester = _GO_TESTER.search(text, test.start, test.body)
        statement = statement.replace("FAIL", f"{tester[1]}.Fatal" if tester else "panic")
    if active and (expected := _SHOULD_PANIC.search(text, test.start, test.body)):
        yield expected.start(), expected.end(), "#[allow(unused)]"
    yield _insertion(text, test.body, statement, language)


def _insertion(text: str, body: int, statement: str, language: _Language) -> _Edit:
    """Puts a statement first in a body, indented as a formatter would leave it."""
    if language is _PYTHON:
        before = text[text.rfind("\n", 0, body) + 1 : body]
        if before.strip():  # the whole function is on one line
            return body, body, f"{statement.partition('  #')[0]}; "
        return body, body, f"{statement}\n{before}"
    indent = found[1] if (found := _INDENT.match(text, body)) else ""
    lines = "".join(f"\n{indent}{line}" for line in statement.split("\n"))
    return body, body, lines if text.startswith("\n", body) else f"{lines}\n"


def _edited(text: str, edits: list[_Edit], language: _Language) -> str:
    """Applies the edits, and asks a linter or a formatter in the check to pass over the file."""
    if edits and language.unchecked:
        top = text.find("\n") + 1 if text.startswith("#!") else 0
        edited = _apply(text, edits)
        return edited[:top] + language.unchecked + edited[top:]
    return _apply(text, edits)


def _apply(text: str, edits: Iterable[_Edit]) -> str:
    pieces, position = [], 0
    for start, end, replacement in sorted(edits):
        if start >= position:  # otherwise it lies in a test that was replaced whole
            pieces += [text[position:start], replacement]
            position = end
    return "".join([*pieces, text[position:]])
