"""Lists the commands that may run a project's tests. Only running one shows whether it does."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from goaltui.util.text import decode
from goaltui.workspace.files import read_start
from goaltui.workspace.repository import resolved

MOST_CANDIDATES = 8
MOST_FOLDERS = 2_000  # that are searched for test files
MOST_PARTS = 6  # projects one folder down
_READ_BYTES = 2**18

_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_NODE_SCRIPTS = ("tests-only", "test", "test:run", "test:unit", "unit")
_NODE_RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_COMMAND_BY_FILE = {
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test --continue",
    "build.gradle": "gradle test --continue",
    "build.gradle.kts": "gradle test --continue",
    "mvnw": "./mvnw test --fail-at-end",
    "pom.xml": "mvn test --fail-at-end",
    "mix.exs": "mix test",
    "deno.json": "deno test",
    "Package.swift": "swift test",
    "build.zig": "zig build test",
    "phpunit.xml": "vendor/bin/phpunit",
    "phpunit.xml.dist": "vendor/bin/phpunit",
}
_RECIPE_RUNNERS = {
    **dict.fromkeys(("GNUmakefile", "Makefile", "makefile"), "make"),
    **dict.fromkeys(("justfile", "Justfile", ".justfile"), "just"),
}
_PYTHON_LOCKS = {"poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "requirements.txt")
_MANIFESTS = {*_COMMAND_BY_FILE, *_PYTHON_MANIFESTS, "package.json", "Cargo.toml", "Gemfile"}
_NOT_THE_PROJECT = re.compile(
    r"\..*|node_modules|vendor|third_party|target|build|dist|v?env|__pycache__|site-packages"
    r"|examples?|docs?|fixtures|testdata"
)
_AGENT_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_OTHER_INSTRUCTIONS = (
    *("CONTRIBUTING*", ".github/CONTRIBUTING*", "README*"),
    *(".github/workflows/*.y*ml", ".gitlab-ci.yml"),
)
# A runner with nothing after it but plain words: no second command, variable or placeholder.
_TEST_RUN = re.compile(
    r"(?:[A-Z_]+=[\w./:,-]+ )*(?:(?:uv|poetry|pdm|hatch|pipenv) run |bundle exec |npx )?"
    r"(?:[\w./-]*/)?(?:pytest|python[\d.]* (?:-m (?:pytest|unittest)|manage\.py test)"
    r"|python[\d.]* [\w/]*run_?tests\.py|(?:run[_-]?)?tests?\.sh|(?<=/)test"
    r"|(?:npm|pnpm|yarn|bun) (?:run )?test(?::unit)?|jest|vitest run|mocha|node --test|rspec"
    r"|(?:make|just|rake|go|cargo|mvnw?|gradlew?|mix|deno|swift|dotnet) test)(?: [\w./=:,-]+)*"
)
_NOT_A_PLAIN_RUN = re.compile(
    r"(?:^| )(?:--?(?:watch\w*|w|f|looponfail|ui|u|update\S*|snapshot-update|pdb|inspect\S*|help"
    r"|bench\S*|fuzz\S*|no-run|co|collect-only|lf|last-failed)|watch|nodemon|install|deploy|publish"
    r"|release)(?:=true)?(?: |$)"
)
_PART_OF_THE_SUITE = re.compile(
    r"::| (?:-k|-t|-g|-run|--grep|--test|-p)[ =]|(?<!manage)(?<!tests)\.(?:py|[cm]?[jt]sx?|rb)\b"
)
_INSTALLS = re.compile(r"\b(?:pip3?|npm|pnpm|yarn|bundle|poetry|apt-get) (?:install|ci|add)\b")


def candidates(workspace: Path) -> list[str]:
    """Returns the commands, best first. Each one's program is installed."""
    top = _Project(workspace, workspace)
    told = list(top.instructed(_AGENT_FILES))
    parts = _parts(top)
    found = chain(
        filter(top.is_whole, told),
        top.recipes(),
        _every_suite(top, parts),
        top.commands(),
        *map(_Project.commands_from_above, parts),
        (command for command in told if not _PART_OF_THE_SUITE.search(command)),
        filter(top.is_whole, top.instructed(_OTHER_INSTRUCTIONS)),
    )
    return list(dict.fromkeys(found))[:MOST_CANDIDATES]


def _parts(top: "_Project") -> list["_Project"]:
    """Returns the projects one folder down."""
    folders = (top.folder / name for name in sorted(top.names))
    parts = (
        _Project(folder, top.folder)
        for folder in folders
        if not (_NOT_THE_PROJECT.fullmatch(folder.name) or folder.is_symlink())
    )
    return list(islice((part for part in parts if part.names & _MANIFESTS), MOST_PARTS))


def _every_suite(top: "_Project", parts: list["_Project"]) -> Iterator[str]:
    """Yields one command for all the languages and parts, since any one alone would miss some."""
    has_manifest = bool(top.names & _MANIFESTS)
    own = [best for each in top.by_language() if (best := next(each, None))]
    if parts and not has_manifest:  # the test files that were found are the parts' own
        own = []
    apart = (part for part in parts if not (own and part.is_member_of(top)))
    others = [best for part in apart if (best := next(part.commands_from_above(), None))]
    if len(own) + len(others) > 1:
        yield _one_after_another([*own, *(f"({command})" for command in others)])
    elif others:
        yield from others


def _one_after_another(commands: list[str]) -> str:
    """Unlike `&&`, this goes on after a suite that fails."""
    return "; ".join([*(f"{command} || failed=1" for command in commands), "exit ${failed:-0}"])


class _Project:
    def __init__(self, folder: Path, workspace: Path) -> None:
        self.folder = folder
        self._workspace = workspace
        try:
            self.names = set(os.listdir(folder))
        except OSError:
            self.names = set()

    def commands(self) -> Iterator[str]:
        return chain(self.recipes(), *self.by_language())

    def commands_from_above(self) -> Iterator[str]:
        return (f"cd {shlex.quote(self.folder.name)} && {each}" for each in self.commands())

    def is_member_of(self, top: "_Project") -> bool:
        """Returns whether the tests of `top` are likely to include this part's."""
        shared = self.names & top.names & _MANIFESTS - {"go.mod"}  # `./...` leaves modules out
        is_installed_apart = not self.names.isdisjoint({"package-lock.json", *_NODE_LOCKS})
        return bool(shared - {"package.json"} if is_installed_apart else shared)

    def by_language(self) -> list[Iterator[str]]:
        by_file = (command for name, command in _COMMAND_BY_FILE.items() if name in self.names)
        languages = (self._node(), self._rust(), by_file, self._python(), self._ruby())
        return [filter(self._is_installed, commands) for commands in languages]

    def recipes(self) -> Iterator[str]:
        for name, runner in _RECIPE_RUNNERS.items():
            recipes = re.findall(
                r"^(tests?|check)[ \t]*(?:[*+]\w+)?:(?!=)(.*(?:\n[ \t].*)*)", self._text(name), re.M
            )
            for target, recipe in sorted(recipes, key=lambda found: found[0] == "check")[:1]:
                if _only_tests(recipe) and self._is_installed(runner):
                    yield f"{runner} {target}"

    def instructed(self, patterns: tuple[str, ...]) -> Iterator[str]:
        """Yields the test runs that these files show, as code or on lines of their own."""
        for file in chain.from_iterable(sorted(self.folder.glob(each)) for each in patterns):
            for line in self._text(str(file.relative_to(self.folder))).splitlines():
                bare = line.partition(" #")[0].strip().removeprefix("- ").removeprefix("run: ")
                for text in (bare.removeprefix("$ "), *line.split("`")[1::2]):
                    command = " ".join(text.split())
                    is_run = _TEST_RUN.fullmatch(command) and _only_tests(command)
                    if is_run and self._is_installed(command) and self._is_offered(command):
                        yield command

    def is_whole(self, command: str) -> bool:
        """Returns whether the command seems to name no single test, file or inner folder."""
        words = command.split()[1:]
        inner = any("/" in word.strip("./") and (self.folder / word).is_dir() for word in words)
        filtered = re.search(r"(?:cargo|manage\.py|npm|go) test (?!-|\./\.\.\.)", command)
        return not (inner or filtered or _PART_OF_THE_SUITE.search(command))

    def _is_offered(self, command: str) -> bool:
        """Holds a script or a recipe that the instructions name to the same rules as any other."""
        if script := re.search(r"\b(?:npm|pnpm|yarn|bun) (?:run )?(test\S*)", command):
            return self._is_test_script(script[1])
        if recipe := re.search(r"\b(?:make|just) test", command):
            return recipe[0] in self.recipes()
        return True

    def _node(self) -> Iterator[str]:
        manager = next((name for lock, name in _NODE_LOCKS.items() if lock in self.names), "npm")
        program = manager if shutil.which(manager) else "npm"
        for script in filter(self._is_test_script, _NODE_SCRIPTS):
            is_short = script == "test" and program != "bun"
            # Create React App's script watches for changes unless it is told otherwise.
            start = "CI=true " if "scripts test" in self._text("package.json") else ""
            yield start + (f"{program} test" if is_short else f"{program} run {script}")
        if "pnpm-workspace.yaml" in self.names:
            yield "pnpm --recursive --no-bail test"
        if '"workspaces"' in self._text("package.json"):
            yield "npm test --workspaces --if-present"
        for runner, command in _NODE_RUNNERS.items():
            if f'"{runner}"' in self._text("package.json"):
                yield f"node_modules/.bin/{command}"
        plain = ("test.js", "test/*.*js") if "package.json" in self.names else ()
        if self._files("*.test.js", "*.test.[cm]js", "*[_-]test.js", *plain):
            yield "node --test"

    def _is_test_script(self, name: str) -> bool:
        try:
            scripts = json.loads(self._text("package.json"))["scripts"]
            script = scripts[name].strip()
            whole = f"{scripts.get(f'pre{name}', '')} {script}"
        except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
            return False
        return bool(script) and "no test specified" not in script and _only_tests(whole)

    def _rust(self) -> Iterator[str]:
        if "Cargo.toml" in self.names:
            if "[workspace]" in self._text("Cargo.toml"):
                yield "cargo test --workspace"
            yield "cargo test"

    def _python(self) -> Iterator[str]:
        tests = self._files("test*.py", "*_test.py")
        names_pytest = bool(self.names & {"pytest.ini", "conftest.py"}) or any(
            "pytest" in self._text(name) for name in _PYTHON_MANIFESTS
        )
        if not (tests or names_pytest or "manage.py" in self.names):
            return
        environment = self._environment()
        usual = "python" if shutil.which("python") else "python3"
        python = shlex.quote(f"{environment}/bin/python") if environment else usual
        # The copy's own source comes first, whether or not the project is installed.
        source = "PYTHONPATH=src " if self._files("src/*.py") else ""
        if "manage.py" in self.names and not names_pytest:
            yield f"{python} manage.py test"
        if environment and (self.folder / environment / "bin/pytest").exists():
            yield f"{source}{python} -m pytest"
        for lock, tool in _PYTHON_LOCKS.items():
            if not environment and lock in self.names:
                yield f"{tool} run pytest"
        if not environment and (pytest := shutil.which("pytest")):
            # Unlike `pytest`, `python -m pytest` can import the modules at the project's top.
            if os.path.dirname(pytest) == os.path.dirname(shutil.which(usual) or ""):
                yield f"{source}{usual} -m pytest"
            else:
                yield f"{source or 'PYTHONPATH=. '}pytest"
        if "manage.py" in self.names:
            yield f"{python} manage.py test"
        if any("unittest" in self._text(test) for test in tests[:20]):
            folder = os.path.commonpath([os.path.dirname(test) for test in tests])
            is_found = not folder or (self.folder / folder / "__init__.py").exists()
            start = "" if is_found else f" discover -s {shlex.quote(folder)}"
            suffixed = all(test.endswith("_test.py") for test in tests)
            pattern = f"{'' if start else ' discover'} -p '*_test.py'" if suffixed else ""
            yield f"{source}{python} -m unittest{start}{pattern}"
        if environment:
            yield f"{source or 'PYTHONPATH=. '}pytest"
        if "uv.lock" in self.names:
            yield "uv run pytest"

    def _environment(self) -> str | None:
        """Returns the project's virtual environment, or an active one that is not on PATH."""
        places = [".venv", "venv", "env"]
        if self.folder != self._workspace:
            places += [f"../{name}" for name in places]
        active = os.environ.get("VIRTUAL_ENV")
        if active and os.path.join(active, "bin") not in os.get_exec_path():
            places.append(active)
        return next((each for each in places if (self.folder / each / "bin/python").exists()), None)

    def _ruby(self) -> Iterator[str]:
        starts = ("bundle exec ", "") if "Gemfile" in self.names else ("",)
        if ".rspec" in self.names or self._files("spec/*_spec.rb"):
            yield from (f"{start}rspec" for start in starts)
        if tests := self._files("*_test.rb", "test_*.rb"):
            yield "bin/rails test"
            if re.search("TestTask|task.*test", self._text("Rakefile")):
                yield from (f"{start}rake test" for start in starts)
            under = "test/" if all(test.startswith("test/") for test in tests) else ""
            files = f'Dir["{under}**/{{*_test,test_*}}.rb"].sort'
            yield f"ruby -Ilib -Itest -e '{files}.each {{ |file| require \"./#{{file}}\" }}'"

    def _is_installed(self, command: str) -> bool:
        program = next(word for word in shlex.split(command) if not re.match(r"\w+=", word))
        return bool(shutil.which(self.folder / program if "/" in program else program))

    def _files(self, *patterns: str) -> list[str]:
        """Returns the paths that match. A pattern with no folder matches a name at any depth."""
        return [
            path
            for path in self._paths
            for pattern in patterns
            if fnmatch(path if "/" in pattern else os.path.basename(path), pattern)
        ]

    @cached_property
    def _paths(self) -> list[str]:
        found: list[str] = []
        for parent, folders, files in islice(os.walk(self.folder), MOST_FOLDERS):
            skipped = "pyvenv.cfg" in files
            kept = (name for name in folders if not (skipped or _NOT_THE_PROJECT.fullmatch(name)))
            folders[:] = sorted(kept, key=lambda name: ("test" not in name, name))
            inside = os.path.relpath(parent, self.folder)
            sources = (name for name in sorted(files) if name.endswith((".py", "js", ".rb")))
            found += (name if inside == "." else f"{inside}/{name}" for name in sources)
        return found

    def _text(self, name: str) -> str:
        path = resolved(self.folder / name)
        if not path.is_relative_to(resolved(self._workspace)):
            return ""
        return decode(read_start(path, _READ_BYTES))


def _only_tests(script: str) -> bool:
    """Returns whether the script neither waits for changes, nor installs or rewrites anything."""
    return not (_NOT_A_PLAIN_RUN.search(" ".join(script.split())) or _INSTALLS.search(script))
