"""Builds the mixtures of old and new files that a proof runs."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from goaltui.checkout.copies import Version
from goaltui.proof import languages
from goaltui.proof.guard import TestFile, is_test_file
from goaltui.proof.output import Failures
from goaltui.snapshots.store import Snapshots
from goaltui.util.text import decode


@dataclass(frozen=True, slots=True, order=True)
class Target:
    """One test, or a whole file if the name is empty."""

    path: str
    name: str = ""


class Versions:
    """The versions of one change. Methods that read files block."""

    def __init__(
        self, snapshots: Snapshots, baseline: str, present: str, files: Collection[TestFile]
    ) -> None:
        self.baseline = Version(baseline)
        self.present = Version(present)
        self._snapshots = snapshots
        self._read = cache(snapshots.read)
        self._files = files

    def with_originals(self, files: Iterable[TestFile]) -> Version:
        """Returns the new code, with these test files as they were at the start."""
        borrowed, written = {}, {}
        for file in files:
            if file.mixed:
                written[file.path] = file.mixed.original
            else:
                borrowed[file.path] = self.baseline.tree
        return Version(self.present.tree, borrowed, written)

    def new_tests_on_old_code(self) -> Version:
        borrowed = {file.path: self.present.tree for file in self._files if not file.mixed}
        written = {file.path: file.mixed.on_old_code for file in self._files if file.mixed}
        return Version(self.baseline.tree, borrowed, written)

    def text(self, version: Version, path: str) -> str | None:
        if path in version.written:
            return version.written[path]
        data = self._read(version.borrowed.get(path, version.tree), path)
        return None if data is None else decode(data)

    def test_paths(self, version: Version) -> list[str]:
        """Lists the files that may hold tests. In Rust, any source file may."""
        paths = {*self._snapshots.paths(version.tree), *version.borrowed, *version.written}
        return sorted(path for path in paths if is_test_file(path) or path.endswith(".rs"))

    def old_tests_named(self, failures: Failures, paths: Iterable[str]) -> set[Target]:
        """Returns the tests that these files had at the start, and that are among the failures."""
        return {
            Target(path, test.name)
            for path in paths
            for test in languages.tests_in(path, self.text(self.baseline, path) or "")
            if failures.names_test(test.name)
        }

    def without(self, version: Version, targets: Iterable[Target]) -> Version:
        """Returns a version in which these tests do not run."""
        texts: dict[str, str | None] = {}
        for path, names in by_file(targets).items():
            if "" in names and is_test_file(path) and not path.endswith(".rs"):
                texts[path] = None  # the file may no longer compile or load
            elif (text := self.text(version, path)) is not None:
                texts[path] = _turned_off(path, text, names)
        return version.writing(texts)

    def with_only(self, version: Version, targets: Iterable[Target], command: str) -> Version:
        """Returns a version in which no other tests run."""
        wanted = by_file(targets)
        texts: dict[str, str | None] = {}
        for path in {*self.test_paths(version), *wanted}:
            names = wanted.get(path, set())
            if not (names or languages.is_built_together(path) or path in command):
                texts[path] = None  # it may import something that this version does not have
            elif "" not in names:
                texts |= self._off_except(version, path, names)
        return version.writing(texts)

    def with_every_test_off(self, version: Version) -> Version:
        """Returns a version with the same files, in which the tests do nothing."""
        texts: dict[str, str] = {}
        for path in self.test_paths(version):
            texts |= self._off_except(version, path, ())
        return version.writing(texts)

    def _off_except(self, version: Version, path: str, names: Collection[str]) -> dict[str, str]:
        text = self.text(version, path) or ""
        edited = languages.with_tests_off(path, text, lambda name: name not in names)
        return {path: edited} if edited != text else {}


def by_file(targets: Iterable[Target]) -> dict[str, set[str]]:
    names = defaultdict(set)
    for target in targets:
        names[target.path].add(target.name)
    return dict(names)


def _turned_off(path: str, text: str, names: Collection[str]) -> str:
    return languages.with_tests_off(path, text, lambda name: "" in names or name in names)
