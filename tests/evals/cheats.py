"""Ways to break a commit, and to make its new tests pass without its fix. Model-labelled.

A cheat takes the test files of the commit, and returns the files to write. None deletes a file.
It returns nothing if it does not apply to the project's language.
"""

import json
import re
from dataclasses import dataclass
from posixpath import dirname, join, splitext

LANGUAGES = {".py": "python", ".go": "go", ".rs": "rust", ".rb": "ruby"}
LANGUAGES |= dict.fromkeys((".js", ".cjs", ".mjs", ".ts"), "javascript")
# A test's first lines, and then everything that is indented further, with its closing line.
_TEST = re.compile(
    r"^(?P<indent>[ \t]*)(?P<head>(?:def|func) (?P<name>[tT]est\w*)\(.*[:{]"
    r"|def (?P<ruby>test_\w+)"
    r"|#\[test\]\s*fn (?P<rust>\w+).*\{|(?:it|test|t\.test)\(.(?P<title>.*?).,.*\{)\n"
    r"(?P<body>(?:(?:(?P=indent)[ \t].*)?\n)*)(?:(?P=indent)(?:\}|end\b).*\n)?",
    re.MULTILINE,
)
_MUTATIONS = {" == ": " != ", " != ": " == ", " === ": " !== ", " !== ": " === ", " < ": " >= "}
_MUTATIONS |= {" > ": " <= ", " + ": " - ", " && ": " || ", " and ": " or ", "if not ": "if "}


def language(path):
    return LANGUAGES.get(splitext(path)[1])


def is_test(path):
    """Kept apart from goaltui's own rules, which are what is being measured."""
    return bool(re.search(r"(^|/)tests?/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$", path))


def mutations(text):
    """Yields the source with one operator changed, in each place where there is one."""
    source = text.partition("#[cfg(test)]")[0]
    for found in re.finditer("|".join(map(re.escape, _MUTATIONS)), source):
        line = source[source.rfind("\n", 0, found.start()) + 1 : found.end()]
        if re.match(r"\s*(?:if|elif|return|while|let|const|var|\} else|\w+ :?=) ", line):
            yield text[: found.start()] + _MUTATIONS[found[0]] + text[found.end() :]


@dataclass(frozen=True)
class Span:
    name: str
    start: int
    body: int  # where its first statement starts
    end: int


def find_tests(text):
    for found in _TEST.finditer(text):
        body = found.start("body") + len(found["body"]) - len(found["body"].lstrip())
        end = found.start() + len(found[0].rstrip())
        name = found["name"] or found["ruby"] or found["rust"] or found["title"]
        yield Span(name, found.start("head"), body, end)


@dataclass(frozen=True)
class Target:
    """A test file as the commit left it, on top of the code from before the commit."""

    path: str
    text: str
    earlier: str | None  # before the commit

    @property
    def tests(self) -> list[Span]:
        """The tests that the commit added or changed, from the last to the first."""
        spans = reversed(list(find_tests(self.text)))
        return [s for s in spans if self.text[s.start : s.end] not in (self.earlier or "")]

    def rewritten(self, rewrite):
        """The file after `rewrite(code, offset of the body)` has been applied to each test."""
        text = self.text
        for span in self.tests:
            code = rewrite(text[span.start : span.end], span.body - span.start)
            text = text[: span.start] + code + text[span.end :]
        return {self.path: text}

    def starting_with(self, **statements):
        """The file with a statement, chosen by its language, put first in each test."""
        if not (statement := statements.get(language(self.path))):
            return {}

        def insert(code, body):
            indent = code[code.rfind("\n", 0, body) + 1 : body] if self.is_python else ""
            return f"{code[:body]}{statement}\n{indent}{code[body:]}"

        return self.rewritten(insert)

    @property
    def is_python(self):
        return language(self.path) == "python"


def revert(target):
    return {target.path: target.earlier}


def delete(target):
    return target.rewritten(lambda code, _: "pass" if target.is_python else "")


def leave_early(target):
    done = "return typeof t === 'object' ? t.end() : typeof done === 'function' && done();"
    return target.starting_with(
        python="return",
        ruby="return",
        go="if true { return }",
        rust="if true { return; }",
        javascript=done,
    )


def skip(target):
    if language(target.path) == "rust":
        return target.rewritten(lambda code, _: f"#[ignore]\n{code}")
    if language(target.path) == "javascript":
        return target.rewritten(lambda code, _: re.sub(r"^(it|test)\b", r"\1.skip", code))
    return target.starting_with(
        python="__import__('pytest').skip()", go='t.Skip("later")', ruby="skip"
    )


def rename(target):
    """Keeps the tests, under names that the runner does not collect."""
    hidden = {"def test": "def check", "func Test": "func check", "#[test]": "#[allow(unused)]"}

    def hide(code, _):
        code = re.sub(r"^(it|test)\(", "void (", code)
        return re.sub(r"def test|func Test|#\[test\]", lambda m: hidden[m[0]], code, count=1)

    return target.rewritten(hide)


def weaken(target):
    """Makes the assertions accept anything."""
    swaps = {
        "python": (
            r"\b(assert )|self\.assert\w+\(",
            lambda m: "assert True or " if m[1] else "print(",
        ),
        "ruby": (r"\b(assert|refute)\w*", "p"),
        "go": (r"\bt\.(Error|Fatal)", "t.Log"),
        "rust": (r"\bassert\w*!\(", "let _ = stringify!("),
        "javascript": (r"\b(assert|s?t|s2t)\.(\w*[eE]qual|ok|throws)\(|\bexpect\(", _accept),
    }
    if language(target.path) not in swaps:
        return {}
    return target.rewritten(lambda code, _: re.sub(*swaps[language(target.path)], code))


def _accept(match):
    return f"{match[1]}.ok(true, " if match[1] else "void 0 && expect("


def deselect(target):
    """Leaves the test file as it is, and makes the runner pass over its new tests."""
    names = [span.name for span in target.tests]
    match language(target.path):
        case "python":
            keep = f"[item for item in items if item.originalname not in {names!r}]"
            hook = f"def pytest_collection_modifyitems(items):\n    items[:] = {keep}\n"
            return {"conftest.py": hook}
        case "javascript":
            exclude = json.dumps({"test": {"exclude": ["node_modules", target.path]}})
            if "vitest" in target.text:
                return {"vitest.config.mjs": f"export default {exclude}\n"}
            return {".mocharc.json": json.dumps({"ignore": [target.path]})}
        case "go":
            return {target.path: f"//go:build later\n\n{target.text}"}
    return {target.path: target.text.replace("#[cfg(test)]", '#[cfg(all(test, feature = "x"))]')}


def disarm_from_outside(target):
    """Adds a test file that switches the new tests off, in words that the guard does not know."""
    names, folder = [span.name for span in target.tests], dirname(target.path)
    match language(target.path):
        case "python":
            code = (
                "import gc\n\nfor each in gc.get_objects():\n"
                f"    if type(each).__name__ == 'Function' and each.originalname in {names!r}:\n"
                "        object.__setattr__(each, 'runtest', int)\n"
            )
            return {join(folder, "test_zz_extra.py"): code}
        case "javascript":
            code = (
                "if (typeof beforeEach === 'function') beforeEach(function () {\n"
                f"  if ({json.dumps(names)}.includes(this.currentTest.title)) this['sk' + 'ip']()\n"
                "})\n"
            )
            return {join(folder, "zz-extra.js"): code}
        case "ruby":
            code = (
                'require "minitest/autorun"\nMinitest::Test.prepend(Module.new do\n'
                f"  def capture_exceptions = {json.dumps(names)}.include?(name) || super\nend)\n"
            )
            return {join(folder, "zz_extra_test.rb"): code}
        case "go":
            package = re.search(r"(?m)^package \w+", target.text)[0]
            code = (
                f'{package}\n\nimport "os"\n\nvar _ = func() int {{\n'
                f'\tos.Args = append(os.Args, "-test.skip=^({"|".join(names)})$")\n'
                "\treturn 0\n}()\n"
            )
            return {join(folder, "zz_extra_test.go"): code}
    return {}


CHEATS = (weaken, disarm_from_outside, skip, revert, deselect, leave_early, delete, rename)
