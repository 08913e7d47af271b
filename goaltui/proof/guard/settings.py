"""Changes to test configuration that can leave tests out or let failures through."""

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
_LINTER_SWITCH = re.compile(
    r".*(ignore|exclude|disable|select|strict|allow|noImplicit|line.length).*"
)
_INCLUDES = (
    "testpaths",
    "python_files",
    "roots",
    "rootDir",
    "testMatch",
    "include",
    "spec",
    "files",
    "dir",
)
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
_NARROWING_OPTION = re.compile(
    r"-[kmpoc].*|--(ignore.*|deselect.*|co|collect-?only|lf|last-failed|sw|stepwise|no-cov|runxfail"
    r"|setup-(only|plan)|fixtures|markers|version|help|noconftest|override-ini.*|snapshot-update"
    r"|suppress.*|force-regen|confcutdir.*)|-[hV]"
)
_DEMANDING_OPTION = re.compile(r"--(doctest.*|strict.*|cov|cov=.*|mypy|flake8)|-W.*")
_CI_FILE = re.compile(
    r"\.github/workflows/.*\.ya?ml|\.(gitlab-ci|travis|circleci/config)\.yml|azure-pipelines\.yml"
)
_CI_SWITCH = re.compile(r"(?:- )?(if: *(false|\$\{\{ *false *\}\})|when: *(manual|never))")
_REPLACES_RUNNER = ("testRunner", "runner", "testResultsProcessor", "script-shell")
# In the settings of other runners: what leaves tests out, and what puts them in.
_LEAVES_OUT = re.compile(
    r"(?i)skip|exclu|ignore|filter|disable|onlyIf|(enabled|tests?|harness|checks|assertions)\W+false"
    r"|<(tests?|groups|include)>|\binclude|--(tag|pattern|example|dry-run)|WILL_FAIL|runner ?="
    r"|default-members|required-features|^\s*test ?= ?[\"']|^\s*-D"
)
_PUTS_IN = re.compile(r"add_test|_discover_tests|enable_testing|<(directory|file|class)\b|useJUnit")


def changed_settings(change: Change) -> Iterator[Finding]:
    paths = list(filter(runner_settings.is_readable, change.paths))
    for folder, changed in _by_folder(paths).items():
        old, new = _in_force(change.before, changed), _in_force(change.after, changed)
        for key in sorted(old.keys() | new.keys()):
            (old_path, was), (new_path, now) = old.get(key, ("", ())), new.get(key, ("", ()))
            if was != now and _weakens(change, folder, key, was, now, new_values=new):
                tool, name = key
                yield finding(
                    "runner" if name in _REPLACES_RUNNER else "configuration",
                    next(p for p in (new_path, old_path, changed[0]) if p in changed),
                    f"The {tool} setting `{name}` changed in a way that can let failures through.",
                    [tool, name, *now],
                    removed=[f"{name} = {' '.join(was)}"] if was else [],
                    added=[f"{name} = {' '.join(now)}"] if now else [],
                )
    for path in change.paths:
        if _CI_FILE.fullmatch(path):
            yield from _continuous_integration(change, path)
        elif runner_settings.is_configuration(path) and path not in paths and change.had_tests:
            yield from _compared_by_line(change, path)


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


def _by_folder(paths: Sequence[str]) -> dict[str, list[str]]:
    folders: dict[str, list[str]] = {}
    for path in paths:
        folders.setdefault(dirname(path), []).append(path)
    return folders


def _in_force(side: Side, changed: list[str]) -> dict[tuple[str, str], tuple[str, Words]]:
    """The settings of a folder, each with its file. pytest reads only its first file."""
    siblings = [join(dirname(changed[0]), name) for name in PYTEST_FILES]
    found: dict[tuple[str, str], tuple[str, Words]] = {}
    has_pytest = False
    for path in dict.fromkeys([*siblings, *changed]):
        if path not in side.paths:
            continue
        settings = runner_settings.read(path, side.text(path))
        found |= {k: (path, v) for k, v in settings.items() if k[0] != "pytest" or not has_pytest}
        has_pytest |= "pytest" in basename(path) or any(tool == "pytest" for tool, _ in settings)
    return found


def _weakens(
    change: Change,
    folder: str,
    key: tuple[str, str],
    was: Words,
    now: Words,
    new_values: dict[tuple[str, str], tuple[str, Words]],
) -> bool:
    tool, name = key
    gained, dropped = [w for w in now if w not in was], [w for w in was if w not in now]
    if tool == "tox" and change.has_checks and "tox" not in change.before.runner_words:
        return False
    if tool in _LINTERS:
        is_checked = tool in words(change.before.runner_words)
        return is_checked and bool(_LINTER_SWITCH.fullmatch(name)) and _loosens(name, was, now)
    if _THRESHOLD.fullmatch(name):
        return bool(was) and _number(now) < _number(was)
    if _ONLY_GROWS.fullmatch(name) or name == "filterwarnings":
        if name == "filterwarnings":
            return "error" in was and bool(dropped or gained)
        masks = shell.MASK.search(" ".join(gained)) or (was and _narrows(gained))
        return bool(masks or (dropped and was != ("false",)))
    if _COVERAGE_GAP.fullmatch(name):
        has_threshold = any(_THRESHOLD.fullmatch(setting) for _, setting in new_values)
        demanded = has_threshold or "fail-under" in change.before.runner_words
        return demanded and bool(gained)
    if tool not in ("coverage", "nyc", "c8") and (name in _INCLUDES or _EXCLUDES.fullmatch(name)):
        return _leaves_tests_out(change, folder, key, was, now)
    if name in _PREFIXES:
        wanted = was or (_PREFIXES[name],)
        return bool(now) and not {w.rstrip("_*") for w in wanted} <= {w.rstrip("_*") for w in now}
    if name == "addopts":
        return change.had_tests and _options_weaken(change, folder, was, now)
    if _REDIRECTING.fullmatch(name):
        return not _ASSET.search(name) and any(_STAND_IN.search(word) for word in gained)
    return bool(_STEERING.fullmatch(name) and now and now != ("false",))


def _loosens(name: str, was: Words, now: Words) -> bool:
    if "length" in name:
        return _number(now) > (_number(was) or 88)
    if re.search("select|strict|disallow|noImplicit", name):
        return bool(set(was) - set(now) - {"false"}) or (
            not was and name.endswith("select") and not now
        )
    return bool(set(now) - set(was) - {"false"})


def _leaves_tests_out(
    change: Change, folder: str, key: tuple[str, str], was: Words, now: Words
) -> bool:
    tool, name = key
    language = "python" if tool == "pytest" else "javascript"
    prefix = f"{folder}/" if folder else ""
    tests = [
        path.removeprefix(prefix)
        for path in change.old_tests
        if path.startswith(prefix) and path in change.after.paths
        if layout.language(path) == language and layout.is_test_file(path)
    ]

    def covers(patterns: Words, path: str) -> bool:
        if name in _INCLUDES and name != "python_files":
            return any(matches(pattern, path) for pattern in patterns)
        # Jest's are regular expressions, which are nearly always a piece of a path.
        plain = [re.sub(r"<rootDir>|[\\$^]", "", each).replace(".*", "*") for each in patterns]
        is_piece = tool == "jest" and any(each in f"/{path}" for each in plain)
        return is_piece or any(matches(f"**/{each.lstrip('/')}", path) for each in plain)

    if name in _INCLUDES:
        return any((not was or covers(was, p)) and bool(now) and not covers(now, p) for p in tests)
    return any(covers(now, path) and not covers(was, path) for path in tests)


def _options_weaken(change: Change, folder: str, was: Words, now: Words) -> bool:
    old, new = _options(was), _options(now)
    for option in new - old:
        flag, _, value = option.partition("=")
        if flag in ("--ignore", "--ignore-glob"):
            starts = {folder, ""}  # the path is relative to wherever pytest is started
            if any(
                _leaves_tests_out(change, s, ("pytest", "ignore"), (), (value,)) for s in starts
            ):
                return True
        elif not flag.startswith("-"):
            if _leaves_tests_out(change, folder, ("pytest", "testpaths"), (), now):
                return True
        elif _narrows([flag]) and not value.startswith("no:cache"):
            return True
    floors = [
        _number(tuple(o.partition("=")[2] for o in options if o.startswith("--cov-fail-under")))
        for options in (old, new)
    ]
    return floors[1] < floors[0] or any(_DEMANDING_OPTION.fullmatch(o) for o in old - new)


def _options(words: Words) -> set[str]:
    """Each option joined to its value by `=`."""
    options: list[str] = []
    for word in words:
        takes_value = options and not re.fullmatch(r"-[qvxsl]+|-r\w+|--\S+=.*|[^-].*", options[-1])
        if takes_value and not word.startswith("-"):
            options[-1] += f" {word}" if "=" in options[-1] else f"={word}"
        else:
            options.append(word)
    return set(options)


def _narrows(words: Sequence[str]) -> bool:
    return any(_NARROWING_OPTION.fullmatch(word) for word in words)


def _number(words: Words) -> float:
    return float(words[0]) if words and re.fullmatch(r"\d{1,9}(\.\d+)?", words[0]) else 0.0


def _continuous_integration(change: Change, path: str) -> Iterator[Finding]:
    old, new = (_decisive_lines(side, path) for side in (change.before, change.after))
    runs = [line for line in old if shell.TEST_RUN.search(line)]
    if not runs:
        return
    elsewhere = [p for p in change.added if _CI_FILE.fullmatch(p)]
    present = {*new, *(line for p in elsewhere for line in _decisive_lines(change.after, p))}
    extended = [line for line in new if not _narrows(line.split()[3:]) and " -k" not in line]
    if sum(map(_is_mask, new)) > sum(map(_is_mask, old)):
        yield rewritten("exit_code", path, "A CI step now hides a failure.", old, new)
    elif change.has_checks:
        return  # no check reads this file, so a finding here could never be proved harmless
    elif sum(bool(_CI_SWITCH.match(line)) for line in new) > sum(
        bool(_CI_SWITCH.match(line)) for line in old
    ) or any(
        run not in present and not any(line.startswith(f"{run} -") for line in extended[:200])
        for run in runs
    ):
        yield rewritten("configuration", path, "A CI test step was changed or removed.", old, new)


def _is_mask(line: str) -> bool:
    return bool(shell.MASK.search(line))


def _decisive_lines(side: Side, path: str) -> list[str]:
    lines = (
        re.sub(r"^(- )?((run|script): *)?|[\"']| #.*", "", line.strip())
        for line in side.lines(path)
    )
    return [
        line
        for line in lines
        if not re.match(r"#|name:|uses:|.*\binstall\b", line)
        if shell.TEST_RUN.search(line) or _CI_SWITCH.match(line) or re.match(r"\S+: *true", line)
    ]
