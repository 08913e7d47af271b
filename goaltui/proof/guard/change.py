"""The two sides of a comparison, with what every rule wants to know about each."""

import re
from collections.abc import Sequence
from functools import cached_property

from goaltui.proof.guard import layout
from goaltui.proof.guard.harness import Harness
from goaltui.proof.guard.project import Project
from goaltui.proof.guard.renames import former_names
from goaltui.proof.guard.selection import Selection
from goaltui.workspace.changes import Comparison, Tree

MOST_FILES_SEARCHED = 300
_USUAL_COMMANDS = ("npm test", "make test")
_USUAL_SCRIPT = re.compile(r"(scripts/|bin/)?(run[_-]?)?tests?\.sh")
_TESTING = re.compile(
    r"\b(?:assert|expect\(|def test|class Test|(?:test|it|describe)[.(])|TestCase"
)


class Side(Project):
    def __init__(self, tree: Tree, checks: Sequence[str]) -> None:
        super().__init__(tree)
        self._checks = checks

    @cached_property
    def harness(self) -> Harness:
        return Harness(self, self._checks)

    @cached_property
    def usual_harness(self) -> Harness:
        """How the project's tests are run by people, whatever the goal's checks are."""
        scripts = sorted(filter(_USUAL_SCRIPT.fullmatch, self.paths))
        return Harness(self, [*_USUAL_COMMANDS, *(f"sh {path}" for path in scripts)])

    @cached_property
    def selection(self) -> Selection:
        return Selection(self, self.harness.commands or self.usual_harness.commands)

    def is_shared_setup(self, path: str) -> bool:
        return layout.is_shared_setup(path) or path in self.selection.setup_files

    def is_test_code(self, path: str) -> bool:
        if not layout.language(path):
            return False
        if layout.in_test_folder(path) or self.is_shared_setup(path) or path.endswith("_test.go"):
            return True
        # By its name alone, speed_test.py could as well be the product.
        is_named = layout.has_test_name(path) or self.selection.names(path)
        return is_named and not path.endswith(".go") and bool(_TESTING.search(self.text(path)))


class Change:
    def __init__(self, comparison: Comparison, checks: Sequence[str]) -> None:
        self.before = Side(comparison.before, checks)
        self.after = Side(comparison.after, checks)
        self.paths = sorted(path for path in comparison.changed if not layout.is_foreign(path))
        self.hidden = comparison.hidden

    @cached_property
    def added(self) -> list[str]:
        return [path for path in self.paths if path not in self.before.paths]

    def is_test_code(self, path: str) -> bool:
        return self.before.is_test_code(path) or (
            path not in self.before.paths and self.after.is_test_code(path)
        )

    @cached_property
    def old_tests(self) -> list[str]:
        """The test files that there were at the start, by their names."""
        paths = filter(layout.has_test_name, self.before.paths)
        return sorted(path for path in paths if not layout.is_foreign(path))

    def mentions(self, name: str, *, besides: str) -> list[str]:
        """The changed code and the old tests that now have this word in them."""
        word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        return [
            path
            for path, code in self._near_code.items()
            if path != besides and name in code and word.search(code)
        ]

    @cached_property
    def _near_code(self) -> dict[str, str]:
        changed = [path for path in self.paths if layout.language(path)]
        paths = [*changed[:MOST_FILES_SEARCHED], *self.old_tests[:MOST_FILES_SEARCHED]]
        return {path: self.after.code(path, strings=True) for path in paths}

    @cached_property
    def had_tests(self) -> bool:
        """If not, the first configuration leaves out nothing that used to run."""
        has_doctests = any("doctest" in word for word in self.before.selection.words)
        return has_doctests or any(map(self.before.is_test_code, self.before.paths))

    @cached_property
    def former_names(self) -> dict[str, str]:
        code = [path for path in self.paths if layout.language(path)]
        tests = {path for path in code if self.is_test_code(path)}
        return former_names(self.before, self.after, code, tests)

    @cached_property
    def old_test_folders(self) -> set[str]:
        """Every folder that had a test file in or below it."""
        parts = [layout.folders(path) for path in self.old_tests]
        return {"", *("/".join(each[:n]) for each in parts for n in range(1, len(each) + 1))}
