"""Compares the test code that is around the tests: set-up, constants, imports and new files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from posixpath import dirname

from goaltui.proof.guard import additions, layout
from goaltui.proof.guard.catalog import Catalog, of_kind, steps_of
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.imports import imported
from goaltui.proof.guard.outline import Step, Unit
from goaltui.proof.guard.redefinitions import redefined_names
from goaltui.proof.guard.report import Sign

_ISOLATING_RUNNER = re.compile(r"jest|vitest|playwright|\bava\b|--test\b")
_NO_EFFECT = re.compile(r"if __name__|sys\.path\.|type |interface |struct |// ?(go:|\+)build")


def weakened_set_up(catalog: Catalog) -> Iterator[Sign]:
    counterparts = _counterparts(catalog)
    known = cache(lambda unit: frozenset(unit.steps))
    for new, olds in counterparts.items():
        gained = [step for step in new.steps if not any(step in known(old) for old in olds)]
        if new.path not in catalog.change.before.paths and len(olds) == 1:
            # The build tag of a new Go file holds only for its own tests.
            gained = [step for step in gained if not step.text.startswith("//")]
        peers = [
            old for old in olds if old.kind == new.kind and len(old.address) == len(new.address)
        ]
        changed = [(old, missing) for old in peers if (missing := _missing(catalog, old, new))]
        yield from (catalog.changed(old, new, missing, gained) for old, missing in changed)
        problems = list(catalog.problems(new, gained))
        if gained and not changed:
            problems += catalog.additions[new.path].in_set_up(new, gained, list(steps_of(peers)))
        yield from (catalog.added(new, new, step, problem) for step, problem in problems)
    yield from redefined_names(catalog, counterparts)
    for unit in (*catalog.newcomers, *of_kind(catalog.new, "file", "suite")):
        if unit not in counterparts:
            yield from _effects_on_old_tests(
                catalog, unit, catalog.new[unit.path][0] in counterparts
            )


def only_adds_tests(catalog: Catalog, path: str) -> bool:
    """Returns whether nothing in the file's change can alter what an old test does."""
    change, old, new = catalog.change, catalog.old[path], catalog.new[path]
    if path not in change.before.paths and not _runs_beside_old_tests(change, path):
        return True
    successors = {unit.address: unit for unit in new if unit.kind != "test"}
    for was in old:
        now = catalog.successors.get(was) if was.kind == "test" else successors.get(was.address)
        if now is None or now.path != path:
            return False
        known = set(was.steps)
        gained = [step for step in now.steps if step not in known]
        if (gained and was.kind in ("test", "helper")) or not all(map(_has_no_effect, gained)):
            return False
    # The steps leave out what seldom matters, such as brackets and types, so compare lines too.
    imports = [step for step in old[0].steps if step.kind == "import"]
    if not imported(imports).items() <= imported(new[0].steps).items():
        return False
    text = change.before.text(path)
    if change.is_test_code(path):
        edges = [0, *(edge for step in imports for edge in (step.start, step.end)), len(text)]
    else:
        edges = [edge for unit in old if unit.kind == "test" for edge in (unit.start, unit.end)]
    kept = "\n".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    remaining = iter(map(str.strip, change.after.lines(path)))
    return all(line.strip() in remaining for line in kept.split("\n") if line.strip())


def _has_no_effect(step: Step) -> bool:
    """Returns whether the step only gives a name to something, and calls nothing."""
    if step.kind == "import" or _NO_EFFECT.match(step.outermost.text):
        return True
    return bool(additions.bound_names(step.outermost)) and not re.search(r"[\w}]\(", step.code)


def _runs_beside_old_tests(change: Change, path: str) -> bool:
    """Returns whether a new file is loaded into the same process as the tests that there were."""
    language = layout.language(path)
    if language == "javascript" and not change.after.is_shared_setup(path):
        runners = change.after.runner_words + change.after.text("package.json")
        return bool(change.old_tests) and not _ISOLATING_RUNNER.search(runners)
    return bool(change.old_tests) and language in ("python", "javascript", "go", "ruby")


def _counterparts(catalog: Catalog) -> dict[Unit, dict[Unit, None]]:
    """Returns the files and suites that old tests now depend on, each with its old versions."""
    change = catalog.change
    found: dict[Unit, dict[Unit, None]] = defaultdict(dict)
    for path, (file, *_) in catalog.new.items():
        is_shared = change.after.is_shared_setup(path) or path.endswith("_test.go")
        is_local = path.endswith((".py", ".go"))
        reaches_tests = is_shared and (dirname(path) if is_local else "") in change.old_test_folders
        has_no_tests = all(unit.kind != "test" for unit in catalog.old[path])
        if reaches_tests if path not in change.before.paths else has_no_tests:
            found[file][catalog.old[path][0]] = None
    neighbours = {(was.parent, now.parent): (was, now) for was, now in catalog.successors.items()}
    for was, now in neighbours.values():
        for unit in now.ancestors:
            found[unit] |= dict.fromkeys(
                was.ancestors[:1] if unit.kind == "file" else was.ancestors
            )
    suites = {(unit.path, unit.address): unit for unit in of_kind(catalog.old, "suite")}
    for suite in of_kind(catalog.new, "suite"):  # such as a base class, which has no tests
        if old := suites.get((suite.path, suite.address)):
            found[suite][old] = None
    return dict(found)


def _missing(catalog: Catalog, old: Unit, new: Unit) -> list[Step]:
    """Returns the steps that are gone, except definitions that nothing uses any more."""
    missing, kept = [], set(new.steps)
    for step in old.steps:
        is_gone = step not in kept if step.kind == "decorator" else step in catalog.lost
        if is_gone and additions.is_required(step):
            names = additions.bound_names(step.outermost)
            if not names or not catalog.change.after.words(new.path).isdisjoint(names):
                missing.append(step)
    return missing


def _effects_on_old_tests(catalog: Catalog, unit: Unit, is_among_old_tests: bool) -> Iterator[Sign]:
    """Finds code in new tests that affects the old tests."""
    change, judge = catalog.change, catalog.additions[unit.path]
    if not is_among_old_tests and not _runs_beside_old_tests(change, unit.path):
        return
    lasting = [step for step in unit.steps if additions.replaces_permanently(step)]
    for step in unit.steps:
        is_unrestored = unit.path.endswith(".py") and lasting == [step]
        is_outermost = unit.kind == "file" and not any(map(additions.is_function, step.frames))
        if additions.is_focus(step) or is_unrestored or is_outermost:
            problem = judge.problem(step)
            if problem and (problem.kind in ("mocked", "exit_code") or additions.is_focus(step)):
                yield catalog.added(catalog.new[unit.path][0], unit, step, problem)
