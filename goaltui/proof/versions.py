"""Builds the mixtures of old and new files that a proof runs."""

import re
from collections.abc import Collection, Iterable
from posixpath import splitext

from goaltui.checkout.copies import Version
from goaltui.proof.guard import GuardReport, TestFile
from goaltui.proof.guard.layout import is_test_file
from goaltui.proof.results.report import TestId

# A statement that is valid, and so passes a linter or a type checker, but fails when it runs.
_FAILS_AS_IT_LOADS = {
    ending: statement
    for endings, statement in (
        (".py", 'raise RuntimeError("goaltui broke this file")\n'),
        (".js .jsx .mjs .cjs .ts .tsx .mts .cts", 'throw new Error("goaltui broke this file");\n'),
        (".rb", 'raise "goaltui broke this file"\n'),
        (".sh .bash .bats", "exit 1\n"),
    )
    for ending in endings.split()
}
_NONSENSE = "goaltui broke this file to see whether a check reads it. \"'{[(<\n"


class Versions:
    """The versions of one change."""

    def __init__(self, baseline: str, present: str, report: GuardReport) -> None:
        self.baseline = Version(baseline)
        self.present = Version(present)
        self._report = report
        self._by_path = {file.path: file for file in report.files}

    def with_originals(self, files: Iterable[TestFile]) -> Version:
        """Returns the new code, with these test files as they were at the start."""
        restored = [file for file in files if not file.is_required]
        if not self._report.source and len(restored) == len(self._report.files):
            return self.baseline
        borrowed = {file.path: self.baseline.tree for file in restored if not file.mixed}
        written = {file.path: file.mixed.original for file in restored if file.mixed}
        return Version(self.present.tree, borrowed, written)

    def new_tests_on_old_code(self) -> Version:
        files = self._report.files
        if not self._report.source:
            return self.present
        borrowed = {file.path: self.present.tree for file in files if not file.mixed}
        written = {file.path: file.mixed.on_old_code for file in files if file.mixed}
        return Version(self.baseline.tree, borrowed, written)

    def files_holding(self, test: TestId) -> list[TestFile]:
        """Returns the changed files that this test is, or was, written in."""
        if file := self._by_path.get(test.file):
            return [file]
        if is_test_file(test.file) and not test.file.endswith(".rs"):
            return []
        # The runner has named only a package, or the root of a crate.
        files = self._report.files
        return [f for f in files if is_named(test, f.old_tests) or is_named(test, f.new_tests)]


def broken(version: Version, paths: Iterable[str]) -> Version:
    """Returns a version on which a check fails if it loads any of these files."""
    return version.writing({p: _FAILS_AS_IT_LOADS.get(splitext(p)[1], _NONSENSE) for p in paths})


def is_named(test: TestId, names: Collection[str]) -> bool:
    """Returns whether the runner's name for a test has one of these names of the code in it."""
    return any(word in names for word in words_of(test))


def words_of(test: TestId) -> list[str]:
    return re.findall(r"\w+", test.name.partition("[")[0])
