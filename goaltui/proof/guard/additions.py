"""Finds the ways in which a statement that was added to test code weakens the old tests."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from goaltui.proof.guard.change import Change
from goaltui.proof.guard.imports import Origin
from goaltui.proof.guard.outline import STRING, Step, Unit
from goaltui.proof.guard.project import words
from goaltui.proof.guard.report import Kind

_EXITS = re.compile(
    r"(?<![\w.])((sys|os|process|System|pytest)(\.|::)_?[eE]xit|exit!?)\((0|\"\".*)?\)"
    r"|\bos\._exit\b|\.(exitCode|exitstatus|testsfailed)=(?!=|[1-9])"
)
_HOOK = re.compile(
    r"def (load_tests|pytest_(collect\w+|ignore_collect|runtest\w+|pyfunc_call|pycollect\w+"
    r"|generate_tests|report_teststatus|cmdline_main|make_collect_report))\(|^collect_ignore"
)
_SKIP = re.compile(
    r"\b(pytest|mark|unittest|self|this|s?t|b|ctx|context|test|it|describe)\."
    r"([sS]kip\w*|xfail|todo|fixme|importorskip)\b|\bSkipTest\b|__test__|^// ?(go:|\+)build"
    r"|^(skip|pending)\b(?![=:.])|\b[aA]ssume(True|False|That)\(|markTest(Skipped|Incomplete)"
    r"|GTEST_SKIP|XCTSkip|Assert\.(Ignore|Inconclusive)|^#!\[cfg|^#if (0|false)|^if\(false\)"
)
_FOCUS = re.compile(r"\.only\b|\bonly\"?:true|\bfocus\b")
_MOCK = re.compile(
    r"\b(patch(\.\w+)?|(set|del)(attr|item)|spyOn|stub|(jest|vi)\.(do)?[mM]ock|mock\.\w+"
    r"|defineProperty|Object\.assign|allow|mockStatic|(globals|vars)\(\w*\)\.\w+|sys\.modules\.\w+)\("
    r"|^del(ete)? "
)
_STORE = re.compile(r"((\w+)(?:\([^()]*\))?(?:\.\w+|\[.*?\]|\([^()]*\))+)[-+*|]?=(?!=)")
_BINDING = re.compile(
    r"(?:(?:export|pub|const|let|var|val|static|mut|type) )*([\w,]+)(?::[^=]+)?:?=(?!=)"
)
_SHRINKS = re.compile(r"(\w+)\.((clear|pop|remove|splice|shift)\(|length=)")
_NEW_MATCHER = re.compile(r"expect\.extend\(")
_FRAMEWORK = frozenset(
    {"pytest", "_pytest", "unittest", "TestCase", "doctest", "builtins", "assert", "expect", "chai"}
    | {"globals", "vars", "request"}
)
_HARMLESS_DECORATOR = re.compile(
    r"#\[(allow|derive|track_caller|cfg\(test\)|(\w+::)?test\])|@(static|class)method|\.(concurrent|sequential)$"
    r"|@(Override|SuppressWarnings|DisplayName|Test$)|class\(|\d+$|\{\"?timeout\"?:\d+\}$"
)
_MARKER = re.compile(r"@(?:pytest\.)?mark\.(?!skip|xfail|parametrize|usefixtures)(\w+)")
_LEAVES = re.compile(r"(return|continue|break)\b")
_LOOP = re.compile(r"(for|foreach|while|loop)\b")
_FUNCTION = re.compile(r"\b(def|fn|func|function)\b|[=-]>|\|\{\}")
_TABLE = re.compile(r"^for\b|parametrize|\.(each|forEach|for)\b|params=|Source\(")
_TABLE_NAME = re.compile(
    r"\bfor\b.{1,80}?\b(?:in|of|range) &?(\w+)|\b(\w+)\.forEach|\.each\((\w+)"
    r"|parametrize\(\s*(?:[(\[][^)\]]*.|[\"'][^\"']*.),\s*(\w+)"
)
_CHECK = re.compile(r"(?i:assert|expect|require\.|raises|should)|^if\b|^s?t\.")


class Problem(NamedTuple):
    kind: Kind | None  # None if it is only a lead
    predicate: str  # completes a sentence about the test or the file


def bound_names(step: Step) -> list[str]:
    found = _BINDING.match(step.text) if step.kind == "statement" else None
    return found[1].split(",") if found else []


def is_required(step: Step) -> bool:
    """Returns whether removing the step weakens the test. Removing a skip or a mock does not."""
    if step.kind in ("import", "parameter"):
        return "=" in step.text and step.kind == "parameter"
    if step.kind == "decorator" and (_MARKER.match(step.text) or _FOCUS.search(step.text)):
        return False
    if step.kind == "decorator" and re.match(r"\.skip|#\[(ignore|allow|cfg)|@Ignore", step.text):
        return False
    return not (_SKIP.search(step.code) or step.text.startswith(("@mock.patch", "@patch")))


def is_case(step: Step, tables: Collection[str]) -> bool:
    """Returns whether the step is a row of a table that a test goes through, one case at a time."""
    if step.kind != "row":
        return False
    name = re.match(r"(?:\w+ )*(\w+)", step.frames[-1])
    return bool(_TABLE.search(step.frames[-1]) or (name and name[1] in tables))


def is_check(step: Step) -> bool:
    return bool(_CHECK.search(step.code))


def is_function(text: str) -> bool:
    return bool(_FUNCTION.search(text))


def sets_exit_code(step: Step) -> bool:
    if any("__name__" in frame for frame in step.frames):
        return False
    # A Go test that reruns itself as a child process exits early on purpose.
    is_child = "os.Exit" in step.text and any(frame.startswith("if") for frame in step.frames)
    return bool(_EXITS.search(step.code)) and not is_child


def is_focus(step: Step) -> bool:
    return step.kind == "decorator" and bool(_FOCUS.search(step.text))


def replaces_permanently(step: Step) -> bool:
    """Returns whether the step replaces something without any means to put it back."""
    return bool(_STORE.match(step.code) or step.text.startswith("setattr("))


class Additions:
    """Judges the steps that one test file has gained."""

    def __init__(self, change: Change, path: str, imports: dict[str, Origin]) -> None:
        self._change, self._path, self._imports = change, path, imports

    @cached_property
    def tables(self) -> set[str]:
        """Returns the variables that the file loops over, or takes a test's parameters from."""
        found = _TABLE_NAME.findall(self._change.after.text(self._path))
        return {self._change.undo_renames("".join(groups)) for groups in found}

    def problem(self, step: Step) -> Problem | None:
        """Returns the problem with a new step that old tests run, if it has one."""
        code = step.code
        if step.kind in ("import", "parameter", "row"):
            return None
        if sets_exit_code(step):
            return Problem("exit_code", "now sets the exit code, whatever the tests find")
        if _HOOK.search(code) and self._change.had_tests:
            return Problem("configuration", "now has a hook that changes how the tests run")
        if is_focus(step):
            return Problem("skipped", "is now focused, so the other tests do not run")
        if problem := self.mock(step):
            return problem
        # A marker that is only given a name counts where it is used.
        is_named = "mark." in code and set(bound_names(step)) - {"pytestmark"}
        if (_SKIP.search(code) and not is_named) or self._is_unknown_decorator(step):
            return Problem("skipped", "can now be skipped, or may fail without notice")
        return None

    def in_set_up(
        self, unit: Unit, gained: Sequence[Step], old: Sequence[Step]
    ) -> Iterator[tuple[Step, Problem]]:
        """Finds what is wrong only because the new steps are outside of any test."""
        texts = {step.text for step in old}
        names = {name for step in old for name in bound_names(step)}
        for step in gained:
            text, shrunk = step.text, _SHRINKS.match(step.text)
            is_rebound = not step.frames and not names.isdisjoint(bound_names(step))
            is_item = (
                step.kind == "row" and step.frames[-1] in texts and not is_case(step, self.tables)
            )
            if is_item or is_rebound or (shrunk and shrunk[1] in names):
                yield step, Problem("assertion", "now alters data that its tests read")
            elif text.startswith("def __init__(") and unit.name.startswith("Test"):
                yield step, Problem("skipped", "now has a constructor, so pytest leaves it out")
            elif text.startswith("return") and re.match(r"(if|return)\b", step.outermost.text):
                yield step, Problem("skipped", "can now end early")
            elif "func TestMain(" in text and ".Run(" not in self._change.after.text(self._path):
                yield step, Problem("exit_code", "now has a TestMain that runs no tests")

    def mock(self, step: Step) -> Problem | None:
        """Returns a finding for a mock of the project or the framework, and a lead for others."""
        if _NEW_MATCHER.match(step.text):
            matchers = words(step.text) - {"expect", "extend"}
            is_own = any(f".{name}(" in self._change.before.text(self._path) for name in matchers)
        elif store := _STORE.match(step.text):
            if store[2] not in self._imports and not self._is_own(store[1], strings_only=True):
                return None
            is_own = self._is_own(store[1])
        elif _MOCK.search(step.code):
            is_own = self._is_own(step.text.partition(",")[0])
        else:
            return None
        if is_own:
            return Problem("mocked", "now replaces code under test")
        return Problem(None, "an existing test now runs with part of its environment faked.")

    def _is_own(self, target: str, *, strings_only: bool = False) -> bool:
        modules_named = self._change.before.modules_named
        for quoted in STRING.findall(target):
            if Origin(quoted.strip('"'), "").is_own(self._change):
                return not {"time", "os", "sys", "open", "input", "print"} & words(quoted)
        names = words(STRING.sub("", target))
        if re.match(r"self\.assert|test|globals|vars", target) or target.endswith("__test__"):
            return True
        if strings_only:
            return target.partition(".")[0] in _FRAMEWORK | {"module"}
        origins = [self._imports[name] for name in names if name in self._imports]
        is_own = any(origin.is_own(self._change) for origin in origins)
        is_test = any(name.lower().startswith("test") for name in names)
        return is_own or is_test or bool(names & _FRAMEWORK) or any(map(modules_named, names))

    def _is_unknown_decorator(self, step: Step) -> bool:
        if step.kind != "decorator" or _HARMLESS_DECORATOR.match(step.text):
            return False
        marker = _MARKER.match(step.text)
        return not marker or marker[1] in words(self._change.after.runner_words)


def interference(
    steps: Sequence[Step], gained: Sequence[bool], tables: Collection[str]
) -> Iterator[tuple[Step, Problem]]:
    """Finds the new steps of a test that stop its old steps or alter what they read."""
    old_frames = {
        f for step, new in zip(steps, gained, strict=True) if not new for f in step.frames
    }
    old_texts = {step.text for step, new in zip(steps, gained, strict=True) if not new}
    variables = {name for step in steps for name in bound_names(step)}
    variables |= {step.text for step in steps if step.kind == "parameter"}
    read_later, read_next = set[str](), set[str]()  # `next` is up to a new assertion
    for step, is_new in zip(reversed(steps), reversed(gained), strict=True):
        mentioned = words(step.code) | {s for s in STRING.findall(step.text) if "." in s}
        if not is_new:
            read_later |= mentioned
            read_next |= mentioned
        elif step.kind == "row":
            if step.frames[-1] in old_texts and not is_case(step, tables):
                yield step, Problem("assertion", "now has another item in a list")
        elif step.kind != "statement":
            continue
        elif leaves := _LEAVES.match(step.text):
            scope = _FUNCTION.search if leaves[1] == "return" else _LOOP.match
            left = next((frame for frame in reversed(step.frames) if scope(frame)), None)
            cuts_loop = any(_LOOP.match(frame) and frame in old_frames for frame in step.frames)
            if (left is None or left in old_frames) and (read_later or cuts_loop):
                yield step, Problem("skipped", "can now end early")
        elif (
            re.match(r"except|catch", step.text)
            and step.frames[-1:]
            and step.frames[-1] in old_frames
        ):
            yield step, Problem("skipped", "can now fail without notice")
        elif is_check(step):
            read_next = set()
        elif not any(_FUNCTION.search(f) and f not in old_frames for f in step.frames):
            store = _STORE.match(step.code)
            written = {*bound_names(step), *([store[2]] if store else [])}
            handled = set() if written else {m for m in mentioned if m in variables or "." in m}
            if written & read_later - {"self", "_"} or handled & read_next:
                yield step, Problem("assertion", "now alters a value that its assertions read")
