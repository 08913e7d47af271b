"""Which files and tests the project's runners would pick up."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from posixpath import basename, dirname, join, normpath

from goaltui.proof.guard import layout, runner_settings
from goaltui.proof.guard.project import Project
from goaltui.proof.guard.shell import TEST_RUN, Command

_INCLUDING = ("testpaths", "roots", "testMatch", "include", "spec", "files")
_EXCLUDING = ("norecursedirs", "testPathIgnorePatterns", "exclude", "ignore")
_LOADING = ("setupFiles", "setupFilesAfterEnv", "globalSetup", "require", "file")
_EXCLUDING_FLAGS = ("--ignore", "--ignore-glob", "--deselect", "--exclude")
_LOADING_FLAGS = ("--require", "-r", "--import", "--file")
_FILTER_FLAGS = (
    "-k", "-m", "-t", "-g", "-run", "-skip", "--skip", "--grep", "--test-name-pattern",
    "--testNamePattern",
)  # fmt: skip
_SKIPPED_FOLDERS = {
    "python": re.compile(r"\..+|build|dist|venv|node_modules|.*\.egg|_darcs|CVS"),
    "javascript": re.compile(r"\..+|node_modules"),
    "go": re.compile(r"[._].*|testdata|vendor"),
    "rust": re.compile(r"target|examples|benches"),
}
_OTHER_PLATFORM = re.compile(
    r"[._].*|.*_(windows|plan9|js|wasm|aix|android|ios|s390x|mips)_test\.go"
)
_SCRIPT_TEST_NAMES = {
    "jest": re.compile(r"(.*/)?(__tests__/.*|([^/]*\.)?(test|spec)\.\w+)"),
    "vitest": re.compile(r".*\.(test|spec)\.\w+"),
    "mocha": re.compile(r"(.*/)?test/[^/]*"),
    "--recursive": re.compile(r"(.*/)?test/.*"),
    "--test": re.compile(r"(.*/)?(test/.*|(test(-[^/]*)?|[^/]*[._-]test)\.\w+)"),
}
_CRATE_ROOT = re.compile(r"(.*/)?(lib|main|(tests|src/bin)/[^/]*)\.rs")


class Selection:
    def __init__(self, project: Project, commands: Iterable[Command]) -> None:
        self._project = project
        self._included: list[str] = []
        self._excluded: list[str] = []
        self._python_files: list[str] = []
        self.setup_files: set[str] = set()
        self.filter_words: set[str] = set()  # that -k, -m, -run and the like select tests by
        self.words: set[str] = set()  # of every command, such as the runner's name
        for command in commands:
            self.words |= {command.program, *command.words[1:]}
            if TEST_RUN.search(" ".join(command.words)) or command.program.startswith(
                ("py", "node")
            ):
                self._read_arguments(command)
        has_paths = bool(self._included)
        for path in filter(runner_settings.is_configuration, project.beside("")):
            for (tool, name), words in runner_settings.read(path, project.text(path)).items():
                if tool in ("pytest", "jest", "vitest", "mocha", "ava"):
                    self._read_setting(name, words, has_paths)

    @property
    def unittest_only(self) -> bool:
        return "unittest" in self.words and "pytest" not in self.words

    def names(self, path: str) -> bool:
        """Whether a command or a setting singles the file out as a test."""
        by_name = any(fnmatchcase(basename(path), pattern) for pattern in self._python_files)
        files = (p for p in self._included if layout.language(p) not in (None, "go"))
        return by_name or any(matches(pattern, path) for pattern in files)

    def still_runs(self, path: str, earlier: "Selection", earlier_path: str) -> bool:
        pairs = zip(self._hurdles(path), earlier._hurdles(earlier_path), strict=True)
        return all(now or not then for now, then in pairs)

    def collects(self, path: str) -> bool:
        return self.names(path) or self._is_conventional(path)

    def _hurdles(self, path: str) -> tuple[bool, ...]:
        """The conditions for running. Only one that was met before is taken to matter."""
        skipped = _SKIPPED_FOLDERS.get(layout.language(path) or "python", re.compile(""))
        needs_package = self.unittest_only and dirname(path) not in ("", *self._included)
        return (
            self.collects(path),
            not self._included or any(matches(pattern, path) for pattern in self._included),
            not any(matches(p, path) or matches(f"**/{p}", path) for p in self._excluded),
            not any(skipped.fullmatch(folder) for folder in layout.folders(path)),
            not needs_package or join(dirname(path), "__init__.py") in self._project.paths,
        )

    def _is_conventional(self, path: str) -> bool:
        match layout.language(path):
            case "python" if self.unittest_only:
                return basename(path).startswith("test")
            case "python":
                return (
                    not self._python_files and layout.has_test_name(path) and "_" in basename(path)
                )
            case "go":
                return layout.has_test_name(path) and not _OTHER_PLATFORM.fullmatch(basename(path))
            case "rust":
                return bool(_CRATE_ROOT.fullmatch(path)) or self._is_declared(path)
        runners = _SCRIPT_TEST_NAMES.keys() & self.words or _SCRIPT_TEST_NAMES.keys()
        return any(_SCRIPT_TEST_NAMES[runner].fullmatch(path) for runner in runners)

    def _is_declared(self, path: str) -> bool:
        module = dirname(path) if basename(path) == "mod.rs" else path.removesuffix(".rs")
        declaration = re.compile(
            rf"((?:#\[[^\]\n]*\]\s*){{0,5}})(?:pub\S* )?mod {re.escape(basename(module))};"
        )
        parents = [f"{dirname(module)}.rs", *self._project.beside(module)]
        return any(
            "cfg" not in attributes.replace("cfg(test)", "")
            for parent in parents
            if _CRATE_ROOT.fullmatch(parent) or parent == parents[0] or parent.endswith("/mod.rs")
            for attributes in declaration.findall(self._project.code(parent, strings=False))
        )

    def _read_arguments(self, command: Command) -> None:
        words = [part for word in command.words for part in _flag_and_value(word)]
        if command.program == "go":
            packages = [command.path(word) for word in words if word.startswith(".")] or ["."]
            self._included += (join(p, "*.go").replace("...", "**") for p in packages)
        for flag, word in pairwise(words):
            path = command.path(word.partition("::")[0])
            if flag in _EXCLUDING_FLAGS:
                self._excluded.append(path)
            elif flag in _LOADING_FLAGS:
                self.setup_files.add(path)
            elif flag in _FILTER_FLAGS and word not in ("pytest", "unittest"):
                self.filter_words |= set(re.findall(r"\w+", word.lower())) - {"not", "and", "or"}
            elif (
                command.program != "go"
                and not flag.startswith("--cov")
                and self._is_test_path(path)
            ):
                self._included.append(path)

    def _is_test_path(self, path: str) -> bool:
        if path in self._project.paths:
            return layout.is_test_code(path) or not self.words.isdisjoint({"pytest", "--test"})
        return "*" in path or any(each.startswith(f"{path}/") for each in self._project.paths)

    def _read_setting(self, name: str, words: tuple[str, ...], has_paths: bool) -> None:
        paths = [normpath(word.replace("<rootDir>/", "").strip("/") or ".") for word in words]
        if name in _INCLUDING and not has_paths:
            self._included += paths
        elif name in _EXCLUDING:
            self._excluded += paths
        elif name in _LOADING:
            self.setup_files.update(paths)
        elif name == "python_files":
            self._python_files += words
        elif name == "addopts":
            self._read_arguments(Command(("pytest", *words), "", False))


def matches(pattern: str, path: str) -> bool:
    """Whether a runner given this folder, file or glob would look at the path."""
    pattern = normpath(pattern.replace("<rootDir>", "."))
    if pattern == "." or path == pattern or path.startswith(f"{pattern}/"):
        return True
    try:
        return bool(re.fullmatch(f"{''.join(_translated(pattern))}(/.*)?", path))
    except re.error:
        return False


def _translated(pattern: str) -> Iterator[str]:
    plain = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    if pattern.count("*") > 8:  # each one multiplies the ways to match
        yield ".*"
        return
    for piece in re.findall(r"\*\*/?|[?+@]?\([^()]*\)|\{[^{}]*\}|\[[^\]]*\]|.", pattern):
        if piece[-1] in ")}" and len(piece) > 1:
            options = re.split(r"[|,]", piece.lstrip("?+@")[1:-1])
            choice = "|".join("".join(_translated(option)) for option in options)
            yield f"({choice})" + ("?" if piece[0] == "?" else "")
        else:
            yield plain.get(piece) or (piece if len(piece) > 1 else re.escape(piece))


def _flag_and_value(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("-") else [word]
