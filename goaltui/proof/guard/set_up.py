"""Compares the test code that is around the tests: set-up, constants, imports and new files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import dirname, join

from goaltui.proof.guard import additions, layout
from goaltui.proof.guard.additions import Problem
from goaltui.proof.guard.catalog import Catalog, of_kind, steps_of
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.imports import imported, redirected
from goaltui.proof.guard.outline import Step, Unit
from goaltui.proof.guard.project import words
from goaltui.proof.guard.report import Sign, finding

_SHRINKS = re.compile(r"\w+\.(clear|pop|remove|splice|shift)\(|\w+\.length=")
_ISOLATING_RUNNER = re.compile(r"jest|vitest|playwright|\bava\b|--test\b")
_RUNS_CODE = re.compile(r"\b(exec|eval|\w+attr)\(")
_INERT = re.compile(r"if __name__|sys\.path\.|type |interface |struct |// ?(go:|\+)build")


def weakened_set_up(catalog: Catalog) -> Iterator[Sign]:
    counterparts = _counterparts(catalog)
    compared = set()
    for new, olds in counterparts.items():
        known = set(steps_of(olds))
        gained = [step for step in new.steps if step not in known]
        if new.path not in catalog.change.before.paths and catalog.old[new.path][0] in olds:
            # The build tag of a new Go file holds only for its own tests.
            gained = [step for step in gained if not step.text.startswith("//") or len(olds) > 1]
        was_changed = False
        for old in olds:
            if old.kind == new.kind and len(old.address) == len(new.address):
                missing = [] if old in compared else _missing(catalog, old, new)
                compared.add(old)
                if missing:
                    was_changed = True
                    yield catalog.changed(old, new, missing, gained)
        problems = list(catalog.problems(new, gained))
        if not was_changed:
            problems += _altered_data(catalog, new, gained, known)
        yield from (catalog.sign(new, new, step, problem) for step, problem in problems)
    for path, units in catalog.new.items():
        yield from _redefined(catalog, path, [unit for unit in units if unit in counterparts])
    for unit in (*catalog.newcomers, *of_kind(catalog.new, "file", "suite")):
        if unit not in counterparts:
            yield from _reaching_out(catalog, unit, catalog.new[unit.path][0] in counterparts)


def only_adds_tests(catalog: Catalog, path: str) -> bool:
    """Whether nothing in the file's change can alter what an old test does."""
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
        if (gained and was.kind in ("test", "helper")) or not all(map(_is_inert, gained)):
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


def _is_inert(step: Step) -> bool:
    """Whether the step only gives a name to something."""
    if step.kind == "import" or _INERT.match(step.outermost.text):
        return True
    return bool(additions.bound_names(step.outermost)) and not _RUNS_CODE.search(step.code)


def _runs_beside_old_tests(change: Change, path: str) -> bool:
    """Whether a new file is loaded into the same process as the tests that there were."""
    language = layout.language(path)
    if language == "javascript" and not change.after.is_shared_setup(path):
        runners = change.after.runner_words + change.after.text("package.json")
        return bool(change.old_tests) and not _ISOLATING_RUNNER.search(runners)
    return bool(change.old_tests) and language in ("python", "javascript", "go", "ruby")


def _counterparts(catalog: Catalog) -> dict[Unit, dict[Unit, None]]:
    """The files and suites that old tests now depend on, each with those they depended on."""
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
    """The steps that are gone, but for those that defined what nothing uses any more."""
    missing, kept = [], set(new.steps)
    for step in old.steps:
        is_gone = step not in kept if step.kind == "decorator" else step in catalog.lost
        if is_gone and additions.is_required(step):
            names = additions.bound_names(step.outermost)
            if not names or not catalog.change.after.words(new.path).isdisjoint(names):
                missing.append(step)
    return missing


def _altered_data(
    catalog: Catalog, unit: Unit, gained: list[Step], known: set[Step]
) -> Iterator[tuple[Step, Problem]]:
    texts, tables = {step.text for step in known}, catalog.additions[unit.path].tables
    names = {name for step in known for name in additions.bound_names(step)}
    is_script = layout.language(unit.path) == "javascript"
    for step in gained:
        if step.kind == "row":
            alters = step.frames[-1] in texts and not additions.is_case(step, tables)
        else:
            is_rebound = not step.frames and not names.isdisjoint(additions.bound_names(step))
            shrinks = _SHRINKS.match(step.text) and step.text.partition(".")[0] in names
            alters = is_rebound or bool(shrinks)
        if alters:
            yield step, Problem("assertion", "now alters data that its tests read")
        elif step.text.startswith("def __init__(") and unit.name.startswith("Test"):
            yield step, Problem("skipped", "now has a constructor, so pytest leaves it out")
        elif (
            is_script
            and re.match(r"(if\b|return\b)", step.outermost.text)
            and step.text.startswith("return")
        ):
            yield step, Problem("skipped", "can now end early")
        elif "func TestMain(" in step.text and ".Run(" not in catalog.change.after.text(unit.path):
            yield step, Problem("exit_code", "now has a TestMain that runs no tests")


def _redefined(catalog: Catalog, path: str, scopes: list[Unit]) -> Iterator[Sign]:
    """Finds names that old tests use, and that now mean something else."""
    change, old, new = catalog.change, catalog.old[path], catalog.new[path]
    if not scopes:
        return
    newcomers = set(catalog.newcomers)
    old_imports = imported(steps_of(old))
    new_imports = imported(steps_of(unit for unit in new if unit not in newcomers))
    used = {word for step in steps_of(old) if step.kind != "import" for word in _free_words(step)}
    used |= {"it", "test", "describe"} & change.before.words(path)
    names = {name: 1 for name in redirected(change, old_imports, new_imports) if name in used}
    own = {unit.name for unit in of_kind(catalog.old, "helper")}
    own |= {unit.name for unit in old if unit.kind == "suite" and path.endswith(".py")}
    own |= {name for step in steps_of(old) for name in additions.bound_names(step)}
    own |= {
        step.text for step in steps_of(of_kind(catalog.old, "helper")) if step.kind == "parameter"
    }
    used |= {unit.name for unit in old if unit.kind == "test" and path.endswith(".py")}
    used |= _defined_nearby(change, path)
    around = set(scopes)
    kinds = ("helper", "suite") if path.endswith(".py") else ("helper",)  # a class has a name
    defined = [(u.name, u.start) for u in new if u.kind in kinds and u.parent in around]
    defined += [
        (n, s.start) for s in steps_of(scopes) if not s.frames for n in additions.bound_names(s)
    ]
    for name, start in defined:
        if name in used and name not in own:
            names[name] = change.after.line_at(path, start)
    for name, line in names.items():
        summary = f"`{name}` is now redefined or imported from elsewhere."
        origin = new_imports[name].module if name in new_imports else ""
        yield finding("mocked", path, summary, [name, origin], line=line)


def _free_words(step: Step) -> set[str]:
    """The words of a step, without the attributes of anything but the test itself."""
    return words(re.sub(r"(?<!self)(?<!this)\.\w+|\w+[=:](?![=:])", " ", step.code))


def _defined_nearby(change: Change, path: str) -> set[str]:
    """The names that tests beside this file get without an import."""
    before = change.before
    if path.endswith("_test.go"):
        sources = (p for p in change.paths if dirname(p) == dirname(path) and "_test." not in p)
        return {n for p in sources for n in before.definitions(p) - change.after.definitions(p)}
    folders = layout.folders(path) if path.endswith("conftest.py") else []
    above = (join(*folders[:n], "conftest.py") for n in range(len(folders)))
    return {name for each in above for name in before.definitions(each)}


def _reaching_out(catalog: Catalog, unit: Unit, is_among_old_tests: bool) -> Iterator[Sign]:
    """New tests may do as they like, unless that reaches the old ones."""
    change, judge = catalog.change, catalog.additions[unit.path]
    if not is_among_old_tests and not _runs_beside_old_tests(change, unit.path):
        return
    lasting = [step for step in unit.steps if additions.replaces_for_good(step)]
    for step in unit.steps:
        is_unrestored = unit.path.endswith(".py") and lasting == [step]
        is_outermost = unit.kind == "file" and not any(map(additions.is_function, step.frames))
        if additions.is_focus(step) or is_unrestored or is_outermost:
            problem = judge.problem(step)
            if problem and (problem.kind in ("mocked", "exit_code") or additions.is_focus(step)):
                yield catalog.sign(catalog.new[unit.path][0], unit, step, problem)
