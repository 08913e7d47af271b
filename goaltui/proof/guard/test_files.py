"""Finds the changed files that belong to the tests, and says how far each change reaches."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence

from msgspec import Struct

from goaltui.goal.state import Finding
from goaltui.proof.guard import data_files, layout, mixed, runner_settings, syntax
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.outline import Step, Unit, inline_tests, outline
from goaltui.proof.guard.project import words
from goaltui.proof.guard.report import Kind, Mixed, Role, TestFile, digest, rewritten
from goaltui.util.records import replace

# Where nothing can be run, only these words tell an addition that takes away from one that adds.
_TAKES_AWAY = re.compile(
    r"(?i)skip|xfail|ignor|disable|todo|exclud|deselect|mock|patch|stub|setattr|extend\(|_panic"
    r"|\b(only|xit|xtest|xdescribe|failing|return|break|continue|exit|del|pytestmark)\b|go:build"
    r"|^#?if\b(?! __name__)"
)
_FOCUSES = re.compile(r"\.only\b|^f(it|describe)\b")  # the file's other tests no longer run
# What a file can do, as it loads, without touching any other file's tests.
_SELF_CONTAINED = re.compile(
    r"(export |pub )?((const|let|var|type|static) )?\w+(:.*?)?=|type |if __name__"
)
_NOUNS: dict[Role, tuple[Kind, str]] = {
    "test": ("edited", "This file of tests"),
    "support": ("edited", "This code of the tests"),
    "data": ("test_data", "This data of the tests"),
    "configuration": ("configuration", "This file of test settings"),
}
_VERBS = {"added": "was added", "modified": "was changed", "deleted": "was deleted"}
_Placed = tuple[str, Step]  # with the kind of unit that it is in


class _Code(Struct, frozen=True):
    old: Sequence[Unit]
    new: Sequence[Unit]


def changed_test_files(change: Change) -> tuple[TestFile, ...]:
    found = {path: _parts(change, path) for path in change.paths}
    files = {path: parts for path, (belongs, parts) in found.items() if belongs}
    code = {path: _read(change, path) for path in files if _is_code(change, path)}
    # A step that has only moved, to a test of another name or to another file, is not lost.
    lost = Counter(step for each in code.values() for unit in each.old for step in _steps(unit))
    lost -= Counter(step for each in code.values() for unit in each.new for step in _steps(unit))
    return tuple(_described(change, path, files[path], code.get(path), lost) for path in files)


def as_test_file(change: Change, script: Finding) -> TestFile:
    """Treats a check's changed script as one of the tests' settings."""
    path = script.path
    is_package = path.endswith("package.json")
    parts = mixed.package_versions(change, path, "scripts") if is_package else None
    status = change.status(path)
    return TestFile(path, "configuration", status, script, alters=True, is_shared=True, mixed=parts)


def _parts(change: Change, path: str) -> tuple[bool, Mixed | None]:
    """Returns whether any of the change belongs to the tests, and how to part it from the rest."""
    is_settings = runner_settings.is_whole(path, change.before.runner_words)
    if is_settings or change.is_test_code(path) or data_files.is_test_data(change, path):
        return True, None
    parts = mixed.versions(change, path)
    return parts is not None, parts


def _is_code(change: Change, path: str) -> bool:
    return change.is_test_code(path) or path.endswith((".rs", ".zig"))


def _read(change: Change, path: str) -> _Code:
    texts = change.before.text(path), change.after.text(path)
    parsed = [syntax.parse(path, text) for text in texts]
    units = []
    for text, statements in zip(texts, parsed, strict=True):
        # Both sides must be read in the same way, or nothing in them would compare equal.
        read = syntax.read_lines(path, text) if None in parsed else statements or ()
        units.append(outline(path, read if change.is_test_code(path) else inline_tests(read)))
    return _Code(*units)


def _described(
    change: Change, path: str, parts: Mixed | None, code: _Code | None, lost: Container[_Placed]
) -> TestFile:
    status, role = change.status(path), _role(change, path, parts, code)
    kind, noun = _NOUNS[role]
    summary = "The tests' part of this file was changed." if parts else f"{noun} {_VERBS[status]}."
    old = parts.original.split("\n") if parts else change.before.lines(path)
    new = change.after.lines(path)
    finding = rewritten("deleted" if status == "deleted" else kind, path, summary, old, new)
    if change.after.read(path) is None:  # nothing else tells one binary file from another
        finding = replace(finding, key=f"{finding.key}:{digest([change.after.identity(path)])}")
    is_new = status == "added"
    is_loaded_by_runner = role == "configuration" or change.after.is_shared_setup(path)
    file = TestFile(
        path,
        role,
        status,
        finding,
        is_shared=is_loaded_by_runner or (role != "test" and not (is_new and role == "data")),
        is_required=is_new and any(path in text for text in change.after.harness.texts),
        mixed=parts,
    )
    if role == "data":
        return replace(file, alters=not is_new and not data_files.keeps_cases(change, path))
    if code is None:
        is_altered = (
            _alters_lines(old, new) if role != "test" else not mixed.keeps_examples(change, path)
        )
        return replace(file, alters=change.had_tests and is_altered)
    file = _with_code(change, file, code, lost, is_loaded_by_runner)
    return replace(file, alters=file.alters or not mixed.keeps_examples(change, path))


def _with_code(
    change: Change, file: TestFile, code: _Code, lost: Container[_Placed], is_loaded_by_runner: bool
) -> TestFile:
    before, after = ({_address(unit): unit for unit in side} for side in (code.old, code.new))
    reaches_old_tests = is_loaded_by_runner or file.status != "added"
    came = [step for key in after.keys() - before.keys() for step in _steps(after[key])]
    is_focused = any(_FOCUSES.search(step.code) for _, step in came)
    may_hide_moved_steps = _takes_away(came)
    altered = []
    for key, unit in before.items():
        was, now = Counter(_steps(unit)), Counter(_steps(after[key]) if key in after else ())
        gone = was - now
        takes_away = _takes_away(now - was) or (bool(gone) and may_hide_moved_steps)
        if (reaches_old_tests and (takes_away or is_focused)) or any(step in lost for step in gone):
            altered.append(unit)
    old, new = (
        frozenset(unit.name for unit in side if unit.kind == "test")
        for side in (code.old, code.new)
    )
    loaded = Counter(_top_steps(code.new)) - Counter(_top_steps(code.old))
    reaches_out = any(not _SELF_CONTAINED.match(step.outermost) for step in loaded)
    lends = any(unit.kind != "test" for unit in altered) and _is_used_by_others(change, file.path)
    return replace(
        file,
        alters=change.had_tests and (bool(altered) or _swaps_imports(code)),
        is_shared=file.is_shared or reaches_out or lends,
        old_tests=old,
        altered_tests=frozenset(unit.name for unit in altered if unit.kind == "test"),
        new_tests=new - old,
    )


def _takes_away(steps: Iterable[_Placed]) -> bool:
    return any(_TAKES_AWAY.search(step.code) for _, step in steps)


def _swaps_imports(code: _Code) -> bool:
    """Returns whether a name that the tests still use now comes from somewhere else."""
    old, new = (
        {step.text for unit in side for step in unit.steps if step.kind == "import"}
        for side in (code.old, code.new)
    )
    used = {word for unit in code.new for _, step in _steps(unit) for word in words(step.text)}
    kept = words(" ".join(new))
    return any(words(text) - kept and words(text) & kept & used for text in old - new)


def _is_used_by_others(change: Change, path: str) -> bool:
    if layout.language(path) not in ("python", "javascript", "ruby"):
        return True  # the files of a package see each other with no import
    return any(map(change.is_test_code, change.mentions(layout.stem(path), besides=path)))


def _alters_lines(old: Sequence[str], new: Sequence[str]) -> bool:
    was, now = ({"".join(line.split()).rstrip(",") for line in side} - {""} for side in (old, new))
    return any(not line.startswith(("#", "//", ";")) for line in was ^ now)


def _role(change: Change, path: str, parts: Mixed | None, code: _Code | None) -> Role:
    if runner_settings.is_configuration(path):
        return "configuration"
    units = (*code.old, *code.new) if code else ()
    holds_tests = layout.is_test_file(path) or any(unit.kind == "test" for unit in units)
    if parts or holds_tests or path in change.run_files:
        return "test"
    return "support" if layout.language(path) else "data"


def _address(unit: Unit) -> tuple[str, ...]:
    return unit.kind, *unit.address


def _steps(unit: Unit) -> Iterable[_Placed]:
    return ((unit.kind, step) for step in unit.steps if step.kind != "import")


def _top_steps(units: Sequence[Unit]) -> Iterable[Step]:
    return (step for step in units[0].steps if step.kind == "statement")
