"""Holds the two sides of a comparison, and the facts about them that the rules share."""

import re
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from posixpath import normpath
from typing import Literal

from goaltui.proof.guard import layout, runner_settings
from goaltui.proof.guard.harness import Harness
from goaltui.proof.guard.project import Project
from goaltui.snapshots.changes import Comparison, Tree

MOST_FILES_SEARCHED = 300
_USUAL_COMMANDS = ("npm test", "make test")
_USUAL_SCRIPT = re.compile(r"(scripts/|bin/)?(run[_-]?)?tests?\.sh")
_TESTING = re.compile(
    r"\b(?:(?i:assert)|(?i:expect)[(_]|def test|class Test|(?:test|it|describe)[.( ]|TEST|Scenario)"
    r"|TestCase|@Test|#\[test\]|\[(?:Fact|Test)|XCT"
)
_HELPER_NAME = re.compile(r"(?i)(test[_-]?)?(helpers?|utils?|support|common)|testing|assert\w*")
_ONLY_TESTS = re.compile(r"(?m)^(?:(?:async )?def test|class .*Test|(?:describe|it|test)[.( ])")
_LOADING_SETTING = re.compile(r"(?:setupFiles\w*|globalSetup)\W*:\s*(\[[^\]]*|.*)")


class Side(Project):
    def __init__(self, tree: Tree, checks: Sequence[str], run_files: Collection[str]) -> None:
        super().__init__(tree)
        self._checks = checks
        self._run_files = run_files
        self.is_test_code = cache(self._is_test_code)

    @cached_property
    def harness(self) -> Harness:
        return Harness(self, self._checks)

    @cached_property
    def usual_harness(self) -> Harness:
        """Returns the scripts that people usually run the tests with, whatever the checks are."""
        scripts = sorted(filter(_USUAL_SCRIPT.fullmatch, self.paths))
        return Harness(self, [*_USUAL_COMMANDS, *(f"sh {path}" for path in scripts)])

    @cached_property
    def runner_words(self) -> str:
        """Returns the commands with which the tests are run, as one text."""
        commands = self.harness.commands or self.usual_harness.commands
        return " ".join(word for command in commands for word in command.words)

    @cached_property
    def settings(self) -> str:
        """Returns the files of test settings in the top folder, as one text."""
        top = (path for path in self.paths if "/" not in path)
        return "\n".join(map(self.text, sorted(filter(runner_settings.is_configuration, top))))

    def is_shared_setup(self, path: str) -> bool:
        return layout.is_shared_setup(path) or path in self._loaded_by_runner

    def _is_test_code(self, path: str) -> bool:
        if not layout.language(path) or runner_settings.is_configuration(path):
            return False
        if layout.in_test_folder(path) or self.is_shared_setup(path) or path.endswith("_test.go"):
            return True
        # By its name alone, speed_test.py may be ordinary source.
        if layout.is_test_file(path) or path in self.harness.named_tests:
            return bool(_TESTING.search(self.text(path)))
        # A runner also reports source that has doctests or inline tests.
        return path in self._run_files and bool(_ONLY_TESTS.search(self.text(path)))

    @cached_property
    def _loaded_by_runner(self) -> set[str]:
        values = " ".join(_LOADING_SETTING.findall(self.settings)).replace("<rootDir>", ".")
        words = re.findall(r"[\w./-]+", values)
        words += re.findall(r"--(?:require|import|file)[= ](\S+)", self.runner_words)
        return {normpath(word) for word in words}


class Change:
    def __init__(
        self, comparison: Comparison, checks: Sequence[str], run_files: Collection[str]
    ) -> None:
        self.before = Side(comparison.before, checks, run_files)
        self.after = Side(comparison.after, checks, run_files)
        self.paths = sorted(path for path in comparison.changed if not layout.is_foreign(path))
        self.added = [path for path in self.paths if path not in self.before.paths]
        self.comparison = comparison
        self.run_files = run_files
        self.has_checks = bool(checks)
        self.is_test_code = cache(self._is_test_code)

    def status(self, path: str) -> Literal["added", "modified", "deleted"]:
        if path not in self.before.paths:
            return "added"
        return "modified" if path in self.after.paths else "deleted"

    def _is_test_code(self, path: str) -> bool:
        if path in self.before.paths:
            return self.before.is_test_code(path) or self._is_assertion_helper(path)
        if self.after.is_test_code(path):
            return True
        # A runner loads a new file for its name alone. If nothing imports it, that is its purpose.
        is_loaded = layout.is_test_file(path) and layout.language(path) in ("python", "javascript")
        is_checked = path in self.after.harness.programs or (path, "") in self.after.harness.scripts
        return is_loaded and not is_checked and not self.mentions(layout.stem(path), besides=path)

    def helps_tests(self, path: str) -> bool:
        """Returns whether a file outside the test folders is a helper by name and by use."""
        name = layout.stem(path)
        if not layout.language(path) or not _HELPER_NAME.fullmatch(name):
            return False
        return any(map(layout.is_test_code, self.mentions(name, besides=path)))

    def _is_assertion_helper(self, path: str) -> bool:
        """A module that is only called `testing` or `utils` may be part of the product."""
        if not self.helps_tests(path):
            return False
        used = self.before.words(path)
        only_asserts = "return" not in used and not used.isdisjoint({"assert", "expect"})
        return only_asserts or bool(re.match("(?i)test(?!ing)", layout.stem(path)))

    @cached_property
    def old_tests(self) -> list[str]:
        """Returns the test files that there were at the start, by their names."""
        return sorted(
            path
            for path in layout.test_code_among(self.before.paths)
            if not layout.is_foreign(path)
        )

    @cached_property
    def had_tests(self) -> bool:
        """Returns whether the project had tests. If not, new settings cannot exclude any."""
        has_inline_tests = any(path.endswith((".rs", ".zig")) for path in self.before.paths)
        return bool(self.old_tests) or has_inline_tests or self.runs_doctests

    @cached_property
    def runs_doctests(self) -> bool:
        near = (self.before.text(path) for path in self.old_tests[:MOST_FILES_SEARCHED])
        is_asked_for = "doctest" in self.before.runner_words or "--doctest" in self.before.settings
        return is_asked_for or any("import doctest" in t for t in near)

    @cached_property
    def words_in_strings(self) -> set[str]:
        """Returns the words in tests and check commands that could be names of files or folders."""
        before = self.before
        texts = (before.text(path) for path in self.old_tests[:MOST_FILES_SEARCHED])
        strings = [found for text in texts for found in re.findall(r"""["'`][\w./*-]+""", text)]
        strings += [before.runner_words, *(s.text for s in before.harness.scripts.values())]
        return set(re.findall(r"[\w.-]+", " ".join(strings)))

    def mentions(self, name: str, *, besides: str) -> list[str]:
        """Returns the changed code and the old tests that now have this word in them."""
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        code = self._near_code.items()
        return [p for p, text in code if p != besides and name in text and word.search(text)]

    @cached_property
    def _near_code(self) -> dict[str, str]:
        changed = [path for path in self.paths if layout.language(path)]
        paths = [*changed[:MOST_FILES_SEARCHED], *self.old_tests[:MOST_FILES_SEARCHED]]
        return {path: self.after.code(path, strings=True) for path in paths}
