"""Follows the check commands to the scripts that decide whether they pass."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from posixpath import basename, dirname, relpath

from msgspec import Struct

from goaltui.proof.guard import documents, layout, makefile, shell
from goaltui.proof.guard.project import Project
from goaltui.proof.guard.shell import Command

_SHELLS = ("sh", "bash", "zsh", "dash", "source", ".", "bats")
_INTERPRETER = re.compile(r"python[\d.]*|pypy3?|node|tsx|ts-node|ruby|perl|php|\$\{?PYTHON\w*\}?")
_PACKAGE_MANAGERS = ("npm", "yarn", "pnpm", "bun")
_MONOREPO_TOOLS = ("turbo", "lerna", "nx")
_IN_MEMBERS = re.compile(
    r"-(w|ws|r|F)|--(workspaces?|recursive|filter)(=.*)?|workspaces?|turbo|lerna|nx"
)
_CHECKING_WORDS = frozenset(
    {"test", "tests", "runtests", "selftest", "check", "checks", "verify", "ci", "smoke"}
    | {"grade", "grader", "acceptance", "e2e", "regression", "gradlew", "mvnw"}
)
_JUDGING = re.compile(r"\bassert\b|\bFAIL|\bexpected\b|^\s*(?:diff|cmp) ", re.MULTILINE)
_SHELL_JUDGING = re.compile(
    r"\bgrep -\w*q|^\s*(?:\[|test) .*\$\(|\b(?:ruff|mypy|eslint|tsc)\b", re.M
)
_IMPORT = re.compile(
    r"""^\s*(?:from|import) ([\w.]+)(?=\s*$| import| as|,)|(?:from |require\()['"](\.[^'"\n]*)""",
    re.MULTILINE,
)
_NO_TEST_YET = "no test specified"
_MOST_COMMANDS = 5_000


class Script(Struct, frozen=True):
    path: str
    title: str  # how a summary names it
    text: str


class Harness:
    def __init__(self, project: Project, checks: Sequence[str]) -> None:
        self.scripts: dict[tuple[str, str], Script] = {}
        self.programs: set[str] = set()  # run by a check, but as the thing under test
        self.named_tests: set[str] = set()  # files that a command hands to a test runner
        self.members: set[str] = set()  # the package.json files of a monorepo's packages
        self.commands: list[Command] = []
        self._project = project
        self._checks = checks
        self._waiting = deque((c, True) for check in checks for c in shell.commands(check, ""))
        while self._waiting and len(self.commands) < _MOST_COMMANDS:
            command, is_direct = self._waiting.popleft()
            self.commands.append(command)
            self._follow(command, is_direct)

    @property
    def texts(self) -> list[str]:
        """Returns the checks, and every script that they run."""
        return [*self._checks, *(script.text for script in self.scripts.values())]

    def _follow(self, command: Command, is_direct: bool) -> None:
        program, arguments = command.program, command.words[1:]
        operands = [word for word in arguments if not word.startswith("-")]
        if shell.TEST_RUN.search(" ".join(command.words)):
            self.named_tests.update(command.path(word.partition("::")[0]) for word in operands)
        if program in makefile.NAMES:
            self._make(command)
        elif program in (*_PACKAGE_MANAGERS, *_MONOREPO_TOOLS, "npm-run-all", "run-s", "run-p"):
            self._package_scripts(command)
        elif program in _SHELLS and operands and re.search(r"(^| )-\w*c ", " ".join(arguments)):
            self._queue(operands[0], command.folder)
        elif program in _SHELLS or _INTERPRETER.fullmatch(program):
            module = operands[0].replace(".", "/") + ".py" if operands and "-m" in arguments else ""
            paths = [command.path(word) for word in ([module] if module else operands)]
            if path := next((path for path in paths if path in self._project.paths), None):
                self._file(path, command, is_direct and len(operands) == 1)
        elif command.path(command.words[0]) in self._project.paths and "/" in command.words[0]:
            self._file(command.path(command.words[0]), command, is_direct and not operands)

    def _file(self, path: str, command: Command, is_the_check: bool) -> None:
        if layout.is_foreign(path):
            return
        text = self._project.text(path)
        if not self._is_check_script(path, text, is_the_check and not command.is_observed):
            self.programs.add(path)
        elif self._add(path, "", f"The check's script {path}", text) and not layout.language(path):
            own_folder = relpath(f"/{dirname(path)}", f"/{command.folder}")
            self._queue(text, command.folder, own_folder)

    def _is_check_script(self, path: str, text: str, is_the_check: bool) -> bool:
        """Returns whether the file decides the check's result, and is not the code under test."""
        words = re.split(r"[\W_]+", path.lower())
        name = re.split(r"[\W_]+", layout.stem(path).lower())
        is_named = not _CHECKING_WORDS.isdisjoint(name) or words[:2] == ["", "ci"]
        if not layout.language(path):
            if is_named or layout.in_test_folder(path) or shell.TEST_RUN.search(text):
                return True
            return is_the_check and bool(_JUDGING.search(text) or _SHELL_JUDGING.search(text))
        modules = [first or second for first, second in _IMPORT.findall(text)]
        uses_project = any(
            m[0] == "." or self._project.modules_named(m.split(".")[0]) for m in modules
        )
        exercises = uses_project or "subprocess" in modules or "child_process" in text
        if is_named:
            return is_the_check or exercises or name[0] in _CHECKING_WORDS
        is_runner = "pytest.main(" in text or "TextTestRunner" in text
        return is_runner or (is_the_check and exercises and bool(_JUDGING.search(text)))

    def _make(self, command: Command) -> None:
        folder, rest = _option(command.words[1:], "-C", "--directory")
        chosen, rest = _option(rest, "-f", "--file")
        command = Command(command.words, command.path(folder or "."), False)
        candidates = [
            command.path(n) for n in ([chosen] if chosen else makefile.NAMES[command.program])
        ]
        path = next((path for path in candidates if path in self._project.paths), None)
        if path is None:
            return
        text = makefile.with_includes(
            self._project.text(path), lambda name: self._project.text(command.path(name))
        )
        rules = makefile.Makefile(text)
        targets = [word for word in rest if re.fullmatch(r"[A-Za-z_][\w./-]*", word)]
        for target in targets or [rules.default_target]:
            script = rules.script(target)
            if script is None:
                continue
            if command.path(target) in self._project.paths and not rules.is_phony(target):
                script = f"exit 0 because the file {target} is up to date"
            title = f"The target `{target}` of {basename(path)}"
            if self._add(path, f"{command.program} {target if targets else ''}", title, script):
                self._queue(script, command.folder)

    def _package_scripts(self, command: Command) -> None:
        folder, rest = _option(command.words[1:], "--prefix", "-C", "--cwd", "--dir")
        path = command.path(f"{folder or '.'}/package.json")
        names = [w for w in rest if not w.startswith("-") and w not in ("run", "run-script")]
        if not any(map(_IN_MEMBERS.fullmatch, (command.program, *takewhile("--".__ne__, rest)))):
            self._run_scripts(path, names[:1] if command.program in _PACKAGE_MANAGERS else names)
            return
        for member in sorted(self._project.paths):
            if member.endswith("/package.json") and not layout.is_foreign(member):
                self.members.add(member)
                self._run_scripts(member, names)

    def _run_scripts(self, path: str, names: Sequence[str]) -> None:
        scripts = documents.section(documents.load(path, self._project.text(path)), "scripts")
        for name in names:
            name = "test" if name == "t" else name
            if name not in scripts or _NO_TEST_YET in str(scripts[name]):
                continue
            stages = [stage for stage in (f"pre{name}", name, f"post{name}") if stage in scripts]
            text = "\n".join(str(scripts[stage]) for stage in stages)
            if self._add(path, name, f"The script `{name}` of package.json", text):
                self._queue(text, dirname(path))

    def _add(self, path: str, name: str, title: str, text: str) -> bool:
        # A target is known by its folder, since a new GNUmakefile replaces the Makefile.
        key = (dirname(path) if name else path, name)
        is_new = key not in self.scripts
        self.scripts[key] = Script(path, title, text)
        return is_new

    def _queue(self, script: str, folder: str, own_folder: str = ".") -> None:
        self._waiting += ((c, False) for c in shell.commands(script, folder, own_folder))


def _option(words: Sequence[str], *spellings: str) -> tuple[str | None, Sequence[str]]:
    for index, word in enumerate(words):
        name, equals, value = word.partition("=")
        if name in spellings and (equals or words[index + 1 :]):
            rest = [*words[:index], *words[index + (1 if equals else 2) :]]
            return value or words[index + 1], rest
    return None, words
