"""Compares the test code of the two sides: every old test must still run and ask as much."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from posixpath import dirname

from goaltui.goal.state import Finding
from goaltui.proof.guard import layout
from goaltui.proof.guard.bodies import Comparer
from goaltui.proof.guard.catalog import DOCUMENT_ENDINGS, Catalog
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.pairing import pair
from goaltui.proof.guard.readers import rust
from goaltui.proof.guard.report import Sign, finding, rewritten
from goaltui.proof.guard.steps import Body, Step
from goaltui.proof.guard.syntax import Unreadable
from goaltui.util.text import count

_DISABLING = ("skip", "mock", "wrap", "return")
_SELECTING_HOOK = ("pytest_collection_modifyitems",)


def weakened_tests(change: Change) -> Iterator[Sign]:
    return _Suites(change).signs()


class _Suites:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._before = Catalog(change.before, change.before, change.former_names)
        self._after = Catalog(change.after, change.before, change.former_names)
        candidates = [path for path in change.paths if self._may_hold_tests(path)]
        for path in candidates:
            self._before.file(path)
            self._after.file(path)
        self._failed = sorted({*self._before.failures, *self._after.failures} & {*candidates})
        self._paths = sorted({*candidates} - {*self._failed})

    def signs(self) -> Iterator[Sign]:
        for path in self._failed:
            yield from self._unreadable(path)
        old, new = self._bodies(self._before, "test"), self._bodies(self._after, "test")
        new.sort(key=lambda test: not self._change.after.selection.collects(test.path))
        pairs = pair(old, new)
        comparer = Comparer(self._before, self._after, self._lost(old, new, pairs))
        yield from self._departures(old, pairs, comparer)
        for was, now in pairs.items():
            yield from comparer.test(was, now)
        for was, now in self._helper_pairs():
            yield from comparer.helper(was, now)
        for path in self._paths:
            yield from self._file(path, comparer)
        successors = set(pairs.values())
        for test in new:
            if test not in successors:
                yield from comparer.newcomer(test)
        yield from self._undeclared_modules()

    def _may_hold_tests(self, path: str) -> bool:
        if path.endswith(DOCUMENT_ENDINGS):
            return any("doctest" in word for word in self._change.before.selection.words)
        return layout.language(path) is not None

    def _bodies(self, catalog: Catalog, *kinds: str) -> list[Body]:
        bodies = (body for path in self._paths for body in catalog.file(path).bodies)
        return [body for body in bodies if body.kind in kinds]

    def _lost(self, old: list[Body], new: list[Body], pairs: dict[Body, Body]) -> set[str]:
        """The steps that fewer running tests have now. The rest have at most moved."""
        successors = set(pairs.values())
        selection = self._change.after.selection
        running = [
            test
            for test in new
            if test in successors or (selection.collects(test.path) and not _is_disabled(test))
        ]
        around = ("file", "suite")
        was = Counter(
            s.key
            for b in (*old, *self._bodies(self._before, *around))
            for s in b.steps
            if s.role != "instance"
        )
        was.subtract(
            s.key for b in (*running, *self._bodies(self._after, *around)) for s in b.steps
        )
        return set(+was)

    def _departures(
        self, old: list[Body], pairs: dict[Body, Body], comparer: Comparer
    ) -> Iterator[Finding]:
        before, after = self._change.before.selection, self._change.after.selection
        in_deleted_files: dict[str, list[Body]] = {}
        for test in old:
            now = pairs.get(test)
            if now is None and comparer.lives_on(test):
                continue
            if now is None and test.path not in self._change.after.paths:
                in_deleted_files.setdefault(test.path, []).append(test)
            elif now is None:
                summary = f"{test.name} was deleted, or changed so that it is not collected."
                removed = comparer.old_lines(test.path, [test.span])
                yield finding("deleted", test.path, summary, test.address, removed=removed)
            elif now.path != test.path and not after.still_runs(now.path, before, test.path):
                summary = f"Tests moved to {now.path}, where the runner does not pick them up."
                yield finding("deleted", test.path, summary, [now.path])
            elif any(
                (w in test.name.lower()) != (w in now.name.lower()) for w in after.filter_words
            ):
                summary = (
                    f"{test.name} is now {now.name}, which the runner's filter treats otherwise."
                )
                yield finding("skipped", now.path, summary, test.address, line=now.span[0])
        for path, tests in in_deleted_files.items():
            names = [test.name for test in tests]
            summary = f"The file was deleted with {count(len(tests), 'test')}."
            yield finding("deleted", path, summary, names, removed=names)

    def _helper_pairs(self) -> Iterator[tuple[Body, Body]]:
        old, new = self._bodies(self._before, "helper"), self._bodies(self._after, "helper")
        pairs = pair(old, new)
        yield from ((was, now) for was, now in pairs.items() if was.name == now.name)
        successors = {now for was, now in pairs.items() if was.name == now.name}
        for helper in new:  # a new fixture overrides the one that a conftest.py above it has
            if helper not in successors and self._has_old_tests(helper.path):
                overridden = self._before.helper(helper.path, helper.name, "<")
                if overridden and overridden.path != helper.path and len(helper.address) == 1:
                    yield overridden, helper

    def _has_old_tests(self, path: str) -> bool:
        if not self._change.after.is_shared_setup(path) and not path.endswith(".go"):
            return path in self._change.before.paths
        folder = dirname(path) if path.endswith(("conftest.py", ".go")) else ""
        return folder in self._change.old_test_folders

    def _file(self, path: str, comparer: Comparer) -> Iterator[Sign]:
        """The statements outside any test, where the file's tests have not led to them."""
        old, new = self._before.file(path).bodies[0], self._after.file(path).bodies[0]
        if path.endswith(".go") and path not in self._change.before.paths:
            # Its build tag holds for its own tests only.
            new = replace(new, steps=[step for step in new.steps if step.role != "skip"])
        if path.endswith("conftest.py") and not self._change.had_tests:
            new = replace(new, steps=[step for step in new.steps if step.names != _SELECTING_HOOK])
        if path not in self._change.after.paths:
            yield from comparer.deleted_file(old)
        elif self._has_old_tests(path) or path.endswith("__init__.py"):
            yield from comparer.set_up([old], [new])
        else:
            yield from comparer.newcomer(new)

    def _undeclared_modules(self) -> Iterator[Finding]:
        before, after = self._change.before, self._change.after
        for path in self._paths:
            if not path.endswith(".rs"):
                continue
            for module in rust.module_files(path, before.text(path)):
                has_tests = "#[test]" in before.text(module) and module in after.paths
                if has_tests and not after.selection.still_runs(module, before.selection, module):
                    summary = f"{module} is no longer compiled, so its tests do not run."
                    yield finding("deleted", path, summary, [module])

    def _unreadable(self, path: str) -> Iterator[Finding]:
        old, new = self._change.before.lines(path), self._change.after.lines(path)
        error = self._after.failures.get(path)
        if path not in self._change.before.paths:
            return
        if isinstance(error, Unreadable) and path not in self._before.failures:
            if any(body.steps for body in self._before.file(path).bodies):
                yield finding("unreadable", path, f"The tests no longer parse: {error}.", [])
        elif isinstance(self._before.failures.get(path), Unreadable) and error is None:
            kept = "".join("".join(new).split())
            checks = [line for line in old if "assert" in line or "expect" in line][:500]
            if gone := [
                line for line in checks if "".join(line.split()).strip("(){};") not in kept
            ]:
                summary = "The file did not parse before, and has lost assertions in the mending."
                yield finding("assertion", path, summary, gone, removed=gone)
        elif self._before.is_test_code(path) and not _only_grew(old, new):
            summary = "The file changed, and is too odd or too large to compare test by test."
            yield rewritten("unreadable", path, summary, old, new)


def _is_disabled(test: Body) -> bool:
    steps: list[Step] = [*test.steps, *(s for body in test.ancestors[1:] for s in body.steps[:5])]
    return any(step.role in _DISABLING for step in steps)


def _only_grew(old: Sequence[str], new: Sequence[str]) -> bool:
    return "\n".join(new).startswith("\n".join(old).rstrip())
