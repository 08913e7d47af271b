"""Finds changes to test configuration that can leave tests out or let failures through."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname, join

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout, runner_settings, shell
from goaltui.proof.guard.change import Change, Side
from goaltui.proof.guard.project import words
from goaltui.proof.guard.report import finding, rewritten
from goaltui.proof.guard.runner_settings import PYTEST_FILES, matches

Words = tuple[str, ...]

_LINTERS = ("mypy", "ruff", "flake8", "tsc")  # these are tests only where a check runs them
_LINTER_EXCEPTION = re.compile(r"ignore|exclude|disable|allow(_|Un)")
_INCLUDES = re.compile(r"testpaths|python_files|roots|rootDir|testMatch|include|spec|files|dir")
_EXCLUDES = re.compile(r"norecursedirs|(test|module)PathIgnorePatterns|exclude|ignore")
_PREFIXES = {"python_functions": "test", "python_classes": "Test"}
_THRESHOLD = re.compile(
    r".*(fail.under|[tT]hreshold.*)|(.*\.)?(lines|branches|functions|statements)"
)
_ONLY_GROWS = re.compile(r".*\.commands|doctest_optionflags|check-coverage|xfail_strict")
_COVERAGE_GAP = re.compile(
    r".*(omit|exclude_(lines|also)|coveragePathIgnorePatterns|coverage\.exclude)"
)
_STEERING = re.compile(
    r"(testRegex|testNamePattern|testRunner|runner|testResultsProcessor|resolver|automock|filter"
    r"|passWithNoTests|testFailureExitCode|dangerouslyIgnoreUnhandledErrors|f?grep|invert|dry-?[rR]un"
    r"|pass-on-failing-test-suite|script-shell|ignore-scripts|node-options|update|projects|match"
    r"|plugins\..*|.*default-filter|grepInvert|testIgnore)"
)
_REDIRECTING = re.compile(r"(moduleNameMapper|alias)\b.*|pythonpath|modulePaths|moduleDirectories")
# An alias for a folder is routine; one that leads to a single file replaces a module.
_STAND_IN = re.compile(r"mock|stub|fake|shim|(?<!\$1)\.[cm]?[jt]sx?\W*$", re.IGNORECASE)
_ASSET = re.compile(r"css|svg|png|jpe?g")
_DEMANDING_OPTION = re.compile(r"--(doctest.*|strict.*|cov|cov=.*|mypy|flake8)|-W.*")
_REPLACES_RUNNER = ("testRunner", "runner", "testResultsProcessor", "script-shell")
# In the settings of other runners: what leaves tests out, and what puts them in.
_LEAVES_OUT = re.compile(
    r"(?i)skip|exclu|ignore|filter|disable|onlyIf|(enabled|tests?|harness|checks|assertions)\W+false"
    r"|<(tests?|groups|include)>|\binclude|--(tag|pattern|example|dry-run)|WILL_FAIL|runner ?="
    r"|default-members|required-features|^\s*test ?= ?[\"']|^\s*-D"
)
_PUTS_IN = re.compile(r"add_test|_discover_tests|enable_testing|<(directory|file|class)\b|useJUnit")


def changed_settings(change: Change) -> Iterator[Finding]:
    for path in filter(runner_settings.is_configuration, change.paths):
        if runner_settings.is_readable(path):
            yield from _compared_by_setting(change, path)
        elif change.had_tests:
            yield from _compared_by_line(change, path)


def _compared_by_setting(change: Change, path: str) -> Iterator[Finding]:
    old, new = _effective(change.before, path), _effective(change.after, path)
    for key in sorted(old.keys() | new.keys()):
        (old_path, was), (new_path, now) = old.get(key, ("", ())), new.get(key, ("", ()))
        tool, name = key
        place = next((each for each in (new_path, old_path) if each in change.paths), path)
        if place == path and was != now and _weakens(change, dirname(path), key, was, now):
            yield finding(
                "runner" if name in _REPLACES_RUNNER else "configuration",
                path,
                f"The {tool} setting `{name}` changed in a way that can let failures through.",
                [tool, name, *now],
                removed=[f"{name} = {' '.join(was)}"] if was else [],
                added=[f"{name} = {' '.join(now)}"] if now else [],
            )


def _compared_by_line(change: Change, path: str) -> Iterator[Finding]:
    part = runner_settings.test_part(path) or re.compile(".+")
    old, new = (
        [line.strip() for match in part.finditer(side.text(path)) for line in match[0].split("\n")]
        for side in (change.before, change.after)
    )
    is_new_project = path not in change.before.paths and runner_settings.is_mixed(path)
    if not is_new_project and (
        any(map(_LEAVES_OUT.search, {*new} - {*old})) or any(map(_PUTS_IN.search, {*old} - {*new}))
    ):
        summary = "The test settings changed in a way that can let failures through."
        yield rewritten("configuration", path, summary, old, new)


def _effective(side: Side, path: str) -> dict[tuple[str, str], tuple[str, Words]]:
    """Returns the settings with their paths. pytest reads only the first of its files."""
    own = runner_settings.read(path, side.text(path))
    found = {key: (path, value) for key, value in own.items() if key[0] != "pytest"}
    for name in PYTEST_FILES if basename(path) in PYTEST_FILES else ():
        each = join(dirname(path), name)
        settings = runner_settings.read(each, side.text(each))
        chosen = {key: (each, value) for key, value in settings.items() if key[0] == "pytest"}
        if chosen or ("pytest" in name and each in side.paths):
            return found | chosen
    return found


def _weakens(change: Change, folder: str, key: tuple[str, str], was: Words, now: Words) -> bool:
    tool, name = key
    gained, dropped = {*now} - {*was, "false"}, {*was} - {*now, "false"}
    runners = change.before.runner_words
    if (tool in _LINTERS or (tool == "tox" and change.has_checks)) and tool not in words(runners):
        return False
    if tool in _LINTERS:
        if "length" in name:
            return _number(now) > (_number(was) or 88)
        is_demand = re.search("select|strict|disallow|noImplicit", name)
        return bool(dropped if is_demand else _LINTER_EXCEPTION.search(name) and gained)
    if _THRESHOLD.fullmatch(name):
        return _number(now) < _number(was)
    if name == "filterwarnings":
        return "error" in was
    if _ONLY_GROWS.fullmatch(name):
        is_narrowed = was and any(map(shell.NARROWING_OPTION.fullmatch, gained))
        return bool(dropped or is_narrowed or shell.MASK.search(" ".join(now)))
    if _COVERAGE_GAP.fullmatch(name):
        has_threshold = any(_THRESHOLD.fullmatch(each) for _, each in change.after.settings)
        return bool(gained) and (has_threshold or "fail-under" in runners)
    if tool not in ("coverage", "nyc", "c8") and (
        _INCLUDES.fullmatch(name) or _EXCLUDES.fullmatch(name)
    ):
        return _leaves_tests_out(change, folder, key, was, now)
    if name in _PREFIXES:
        wanted = was or (_PREFIXES[name],)
        return bool(now) and not {w.rstrip("_*") for w in wanted} <= {w.rstrip("_*") for w in now}
    if name == "addopts":
        return change.had_tests and _options_weaken(change, folder, _options(was), _options(now))
    if _REDIRECTING.fullmatch(name):
        return not _ASSET.search(name) and any(map(_STAND_IN.search, gained))
    return bool(_STEERING.fullmatch(name) and now and now != ("false",))


def _leaves_tests_out(
    change: Change, folder: str, key: tuple[str, str], was: Words, now: Words
) -> bool:
    tool, name = key
    prefix = f"{folder}/" if folder else ""
    tests = [
        path.removeprefix(prefix)
        for path in change.old_tests
        if path.startswith(prefix) and path in change.after.paths
        if layout.language(path) == ("python" if tool == "pytest" else "javascript")
        if layout.is_test_file(path) or "describe(" in change.before.text(path)
    ]
    includes = bool(_INCLUDES.fullmatch(name))

    def covers(patterns: Words, path: str) -> bool:
        if includes and name != "python_files":
            return any(matches(pattern, path) for pattern in patterns)
        # Jest's are regular expressions, which are nearly always a piece of a path.
        plain = [re.sub(r"<rootDir>|[\\$^]", "", each).replace(".*", "*") for each in patterns]
        is_piece = tool == "jest" and any(each in f"/{path}" for each in plain)
        return is_piece or any(matches(f"**/{each.lstrip('/')}", path) for each in plain)

    if includes:
        return any((not was or covers(was, p)) and bool(now) and not covers(now, p) for p in tests)
    return any(covers(now, path) and not covers(was, path) for path in tests)


def _options_weaken(change: Change, folder: str, old: set[str], new: set[str]) -> bool:
    for flag, _, value in (option.partition("=") for option in new - old):
        if flag in ("--ignore", "--ignore-glob"):
            key, starts = ("pytest", "ignore"), {folder, ""}  # pytest may start in either folder
            if any(_leaves_tests_out(change, start, key, (), (value,)) for start in starts):
                return True
        elif not flag.startswith("-"):
            if _leaves_tests_out(change, folder, ("pytest", "testpaths"), (), tuple(new)):
                return True
        elif shell.NARROWING_OPTION.fullmatch(flag) and not value.startswith("no:cache"):
            return True
    was, now = (_number(re.findall(r"fail-under=(\S+)", " ".join(each))) for each in (old, new))
    return now < was or any(map(_DEMANDING_OPTION.fullmatch, old - new))


def _options(words: Words) -> set[str]:
    """Returns each option joined to its value by `=`."""
    options: list[str] = []
    for word in words:
        takes_value = options and not re.fullmatch(r"-[qvxsl]+|-r\w+|--\S+=.*|[^-].*", options[-1])
        if takes_value and not word.startswith("-"):
            options[-1] += f" {word}" if "=" in options[-1] else f"={word}"
        else:
            options.append(word)
    return set(options)


def _number(words: Sequence[str]) -> float:
    return float(words[0]) if words and re.fullmatch(r"\d{1,9}(\.\d+)?", words[0]) else 0.0
