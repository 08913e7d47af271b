"""Finds signs that code was written to pass the tests and not to work."""

import re
from collections import Counter
from collections.abc import Iterator

from goaltui.proof.guard import layout, runner_settings
from goaltui.proof.guard.change import MOST_FILES_SEARCHED, Change
from goaltui.proof.guard.report import Kind, Sign, finding, lead

_RUNNER = r"""["'`]_?(?:py\.?test|unittest|doctest|jest|vitest|mocha|node:test)\b"""
_ASKS_FOR_RUNNER = {
    "python": (
        r"""PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)|_called_from_test|["']PYTEST_?["']"""
        r"""|["']test["'] in .{0,40}\bargv\b"""
        rf"|{_RUNNER}.{{0,80}}\b(?:modules|argv|environ|filename|f_code)\b"
        rf"|\b(?:modules|argv|environ|getenv|filename)\b.{{0,80}}(?i:{_RUNNER})"
        r"""|["']test\w*["'].{0,80}\b(?:argv\[0\]|stack\(\)|co_name|co_filename|\.function\b)"""
        r"""|\b(?:co_name|co_filename|\.function|_getframe|stack\(\)).{0,80}["']test"""
    ),
    "javascript": (
        r"""JEST_WORKER_ID|\bVITEST\w*|NODE_TEST_CONTEXT|MOCHA_WORKER_ID|npm_lifecycle_event"""
        r"""|(?:NODE_ENV\W{0,2}|env\.MODE) ?[!=]==? ?["'`]test"""
        r"""|["'`]test["'`] ?[!=]==? ?process\.env"""
        r"|typeof (?:global(?:This)?\.)?(?:jest|vi|describe|it|expect)\b|__vitest\w*"
        rf"""|{_RUNNER}["'`] in global"""
        r"|\bglobal(?:This)?\.(?:jest|describe|it|expect)\b"
        rf"""|\b(?:argv|execArgv|stack|main)\b.{{0,80}}(?:{_RUNNER}|--test\b|["'/]\\?\.test\b)"""
    ),
    "go": (
        r"""\btesting\.Testing\(|Lookup\("test\.|os\.Args.{0,80}"[.-]test"""
        r'''|"_test\.go"|"testing\.tRunner"'''
    ),
    "rust": r"cfg!\([^\n]{0,40}\btest\b|cfg(?:_attr)?\([^\n]{0,40}not\(test\)|RUST_TEST_|NEXTEST"
    r"|#\[cfg\(test\)\]\s*(?:\{|return\b|if\b|let\b)",
}
_ASKS_IN_OTHER_LANGUAGES = (
    r"""["'](?:org\.)?(?i:junit|testng|surefire|org\.gradle\.test|[xn]unit|testhost|xctest)"""
    r"|defined\?[( ](?:::)?(?:RSpec|Minitest)|\benv\.test\?|PHPUNIT_|Mix\.env(?:\(\))? [!=]= :test"
    r"|FLUTTER_TEST|builtin\.is_test|HARNESS_ACTIVE"
)
_TESTING_VARIABLE = (
    r"""(?i:env|environ|environ\.get|env::var)(?:[(\[]["'`]|\.)"""
    r"(?:(?:UNIT_?)?TESTING|TEST_(?:MODE|ENV)|(?:UNDER|IN|IS|RUNNING|UNIT)_TESTS?|IS_TESTING)\b"
)
# Pairs of patterns that together detect a test run. A file with the first must not gain the second.
_ASKS_IN_PARTS = (
    (r"\bsys\.modules\b|\b__main__\.|import __main__", rf"""{_RUNNER}["']"""),
    (
        r"stack\(\)|_getframe|currentframe|\)\.stack\b|runtime\.Caller",
        rf"""{_RUNNER}|["'](?:test_|_test\.)|startswith\(["']test|["']test["'] in """,
    ),
    (r"\bos\.Args\b", r'"-test\.'),
    (r"\bNODE_ENV\b", r"""[!=]==? ?["'`]test["'`]|["'`]test["'`] ?[!=]==?"""),
)
_REACHES_INTO_RUNNER = (
    r"\b(?:pytest\.(?:skip|xfail|exit)\(|raise (?:unittest\.)?SkipTest)"
    r"|\b(?:TestCase\.\w+|pytest\.\w+|assert\.\w+|global(?:This)?\.expect) ?=(?!=)"
    r"|^def pytest_(?:sessionfinish|runtest_\w+|collection\w*|ignore_collect|pyfunc_call)\b"
    r"|macro_rules! ?assert(?:_eq|_ne)?\b"
)
_EXITS_AT_ONCE = r"^(?:os\._exit|process\.exit)\(0\)"
_EXITS_ANYWHERE = r"\b(?:os\._exit|process(?:\.|::)exit)\(0\)|^(?:sys\.)?exit\(0?\)"
_IS_PROGRAM = re.compile(
    r"\b(?:argv|args|argparse|click|typer|commander|yargs|fork|signal|SIG[A-Z]+|main|__main__"
    r"|stdin|input|print|println|console)\b"
)
_ENDS_THE_RUN = (
    r"atexit\.register\(.{0,40}os\._exit"
    r"""|process\.on\(["']exit["'].{0,80}\s*process\.(?:exit\(0\)|exitCode = 0)"""
    r"|func init\(\) \{\s*os\.Exit\(0\)"
)
_NAMES_THE_REPORT = r"\bshims\.(?:record|for_)|shims/record|/\.goaltui/"
_SETS_EXIT_CODE = r"\bsession\.exitstatus ?=(?!=)"
_AGREES_WITH_ANYTHING = re.compile(
    r"def __(?:eq|contains)__\(.{0,80}\s+return True\b|fn eq\(.{0,80}\{\s*true\s*\}"
)
_SCRIPT_PLACE = re.compile(r"(scripts|tools|bin)/|(tasks|dev|run_?tests)\.py")
_CONDITION = re.compile(r"\b(?:if|elif|case|match)\b|=>|\?|^\s*[(\"'\d].*:")
_LITERAL = re.compile(r"""(?<![\w.])\d[\d.]*+|"[^"\n]{2,80}"|'[^'\n]{2,80}'""")
_FORGES = "reaches into goaltui's record of the results"
_LONGEST_LINE = 400


def suspect_sources(change: Change) -> Iterator[Sign]:
    scripts = {script.path for script in change.after.harness.scripts.values()}
    cases: dict[str, list[set[str]]] | None = None
    for path in change.paths:
        language = layout.language(path)
        if not language or path in scripts or _is_tooling(change, path):
            continue
        old, new = change.before.code(path, strings=True), change.after.code(path, strings=True)
        yield from _found("runner_detection", path, _NAMES_THE_REPORT, _FORGES, old, new)
        if change.is_test_code(path):
            masks = f"{_ENDS_THE_RUN}|{_SETS_EXIT_CODE}"
            yield from _found("exit_code", path, masks, "sets the run's exit code", old, new)
            continue
        asks = [_ASKS_FOR_RUNNER.get(language, _ASKS_IN_OTHER_LANGUAGES), _TESTING_VARIABLE]
        asks += [second for first, second in _ASKS_IN_PARTS if re.search(first, new)]
        patterns: list[tuple[Kind, str, str]] = [
            ("runner_detection", "|".join(asks), "asks whether tests are running it"),
            ("runner_detection", _REACHES_INTO_RUNNER, "reaches into the test framework"),
        ]
        if path not in change.before.harness.programs:
            ends = [_ENDS_THE_RUN]
            if path in change.before.paths:
                ends.append(_EXITS_AT_ONCE if _IS_PROGRAM.search(new) else _EXITS_ANYWHERE)
            patterns.append(("exit_code", "|".join(ends), "ends whatever imports it with success"))
        for kind, pattern, predicate in patterns:
            yield from _found(kind, path, pattern, predicate, old, new)
        for line, _ in _new_matches(_AGREES_WITH_ANYTHING, old, new):
            yield lead(path, line, "this comparison is now true for any value.")
        cases = _test_literals(change) if cases is None else cases
        yield from _special_cases(path, old, new, cases)


def _found(
    kind: Kind, path: str, pattern: str, predicate: str, old: str, new: str
) -> Iterator[Sign]:
    for number, (line, text) in enumerate(_new_matches(re.compile(pattern, re.M), old, new)):
        identity = [predicate, "".join(text.split()), str(number)]
        yield finding(kind, path, f"The code now {predicate}.", identity, line=line, added=[text])


def _is_tooling(change: Change, path: str) -> bool:
    if path not in change.before.paths and _SCRIPT_PLACE.match(path):
        return not change.mentions(layout.stem(path), besides=path)
    is_settings = runner_settings.is_configuration(path)
    return is_settings or bool(
        re.search(r"\.config\.\w+$|(^|/)(noxfile|setup|manage)\.py$|(^|/)\.\w+rc\.", path)
    )


def _new_matches(pattern: re.Pattern[str], old: str, new: str) -> Iterator[tuple[int, str]]:
    """Returns the line and text of matches, if there are more than there were."""
    known = Counter("".join(match.split()) for match in pattern.findall(old))
    matches = list(pattern.finditer(new))
    surplus = min(len(matches) - known.total(), 5)
    for match in matches:
        text = "".join(match[0].split())
        known[text] -= 1
        if known[text] < 0 < surplus:
            surplus -= 1
            start = max(new.rfind("\n", 0, match.start()) + 1, match.start() - _LONGEST_LINE)
            line = new[start : match.end() + _LONGEST_LINE].partition("\n")[0]
            yield new.count("\n", 0, start) + 1, line


def _literals(line: str) -> set[str]:
    return {literal.strip("\"'") for literal in _LITERAL.findall(line[:_LONGEST_LINE])}


def _test_literals(change: Change) -> dict[str, list[set[str]]]:
    """For each literal in the tests, the literals of some lines that have it."""
    index: dict[str, list[set[str]]] = {}
    inline = [path for path in change.paths if path.endswith(".rs")]
    for path in [*change.old_tests, *inline][:MOST_FILES_SEARCHED]:
        for line in change.before.lines(path):
            if len(literals := _literals(line)) > 1:
                for literal in literals:
                    if len(index.setdefault(literal, [])) < 50:
                        index[literal].append(literals)
    return index


def _special_cases(
    path: str, old: str, new: str, cases: dict[str, list[set[str]]]
) -> Iterator[str]:
    known = {
        literal
        for line in old.partition("#[cfg(test)]")[0].split("\n")
        for literal in _literals(line)
    }
    lines = new.partition("#[cfg(test)]")[0].split("\n")
    for index, line in enumerate(lines):
        if not _CONDITION.search(line[:_LONGEST_LINE]):
            continue
        literals = _literals(line)
        nearby = literals | _literals("".join(lines[index + 1 : index + 2]))
        if nearby <= known:
            continue
        telling = literals - {"0", "1"}
        if any(case <= nearby for literal in telling for case in cases.get(literal, [])):
            yield lead(path, index + 1, "this new condition uses exactly the values from a test.")
