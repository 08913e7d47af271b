"""Compares the tests of the two sides: every old test must still run and not be weakened."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

from goaltui.goal.state import Finding
from goaltui.proof.guard import additions, layout
from goaltui.proof.guard.additions import Problem
from goaltui.proof.guard.catalog import Catalog, lines, of_kind, title
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.outline import Step, Unit
from goaltui.proof.guard.pairing import pair
from goaltui.proof.guard.report import Sign, finding
from goaltui.util.text import count

_NOT_COLLECTED = re.compile(
    r"(^|/)(\.|_[^_]|(build|dist|target|vendor|testdata)/)|_(windows|plan9|js|wasm|ios)_test\.go"
)


def weakened_tests(catalog: Catalog) -> Iterator[Sign]:
    for path in catalog.unreadable:
        yield finding("unreadable", path, "The tests no longer parse.", [])
    yield from _deleted(catalog)
    helpers = pair(of_kind(catalog.old, "helper"), of_kind(catalog.new, "helper"))
    for old, new in (catalog.successors | helpers).items():
        if old.steps != new.steps and (old.kind == "test" or old.name == new.name):
            yield from _compared(catalog, old, new)


def _deleted(catalog: Catalog) -> Iterator[Finding]:
    change = catalog.change
    in_deleted_files = defaultdict(list)
    for test in of_kind(catalog.old, "test"):
        if now := catalog.successors.get(test):
            if now.path != test.path and not _is_found_at(change, test.path, now.path):
                summary = f"Tests moved to {now.path}, where the runner may not find them."
                yield finding("deleted", test.path, summary, [now.path])
        elif not any(step in catalog.lost and additions.is_required(step) for step in test.steps):
            continue  # other tests took over all of its steps
        elif test.path not in change.after.paths:
            in_deleted_files[test.path].append(test.name)
        else:
            summary = f"{title(test)} was deleted, or changed so that it is not collected."
            removed = lines(change.before, test.path, [test])
            found = finding("deleted", test.path, summary, test.address, removed=removed)
            yield catalog.in_test(test, found)
    for path, names in in_deleted_files.items():
        summary = f"The file was deleted with {count(len(names), 'test')}."
        yield finding("deleted", path, summary, names, removed=names)


def _is_found_at(change: Change, old: str, new: str) -> bool:
    """Returns whether a runner that found tests at the old path is likely to find the new one."""
    if _NOT_COLLECTED.search(new) and not _NOT_COLLECTED.search(old):
        return False
    if new.endswith(".rs"):
        is_crate = layout.folders(new)[-1:] == ["tests"] or layout.stem(new) in (
            "lib",
            "main",
            "mod",
        )
        return is_crate or bool(change.mentions(f"mod {layout.stem(new)}", besides=new))
    if layout.is_test_file(old) and not layout.is_test_file(new):
        return False
    if layout.language(new) == "javascript" and "mocha" not in change.after.runner_words:
        return layout.is_test_file(new) or layout.in_test_folder(new)
    return "/" not in old or new.partition("/")[0] in change.old_test_folders


def _compared(catalog: Catalog, old: Unit, new: Unit) -> Iterator[Sign]:
    """Compares two versions of a test or a helper."""
    is_gone, is_new = _unmatched(old.steps, new.steps), _unmatched(new.steps, old.steps)
    gained = list(compress(new.steps, is_new))
    missing = [
        step
        for step in compress(old.steps, is_gone)
        if additions.is_required(step)
        if gained or old.kind == "helper" or step in catalog.lost  # if not, it is in another test
    ]
    problems = list(catalog.problems(new, gained))
    if missing:
        yield catalog.changed(old, new, missing, gained)
    elif not any(problem.kind for _, problem in problems):
        tables = catalog.additions[new.path].tables
        problems += additions.interference(new.steps, is_new, tables)
        kept = [step for step, gone in zip(old.steps, is_gone, strict=True) if not gone]
        ordered = [
            s for s in kept if s.kind in ("statement", "row") and not additions.is_case(s, tables)
        ]
        remaining = iter(new.steps)
        if moved := next((step for step in ordered if step not in remaining), None):
            problem = Problem("assertion", "now has its steps in another order")
            problems.append((new.steps[new.steps.index(moved)], problem))
    for step, problem in problems:
        yield catalog.added(old, new, step, problem)


def _unmatched(steps: Sequence[Step], others: Sequence[Step]) -> list[bool]:
    available = Counter(others)
    flags = []
    for step in steps:
        available[step] -= 1
        flags.append(available[step] < 0)
    return flags
