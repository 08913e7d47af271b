"""Finds the files that hold a test's expected output or its cases."""

import re
from collections.abc import Iterator
from posixpath import basename

from goaltui.proof.guard import layout, runner_settings
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.report import Sign, lead

_EXPECTED = re.compile(
    r"(^|[/._-])(golden|goldens|expected|snap|snapshots?|ambr|approved)([/._-]|$)"
)
_SUGGESTIVE = re.compile(r"(^|[/_-])(fixtures|cases|vectors|tests?)[/._-]")
_NOT_DATA = re.compile(
    r"(README|CHANGELOG|NOTES|requirements|tsconfig|Dockerfile|\.git|\.eslint|\.DS_).*"
    r"|.*\.(log|pyc|lock|tmp)|package(-lock)?\.json|go\.(mod|sum)",
    re.IGNORECASE,
)
_SNAPSHOT_ENTRY = re.compile(r"^(?=exports\[|# name: )", re.MULTILINE)


def written_data(change: Change) -> Iterator[Sign]:
    for path in filter(layout.is_data, change.paths):
        is_read = path in change.after.paths and basename(path) in change.words_in_strings
        if is_read and not (is_test_data(change, path) or _NOT_DATA.fullmatch(basename(path))):
            yield lead(path, 1, "tests read this data file, and the agent wrote to it.")


def keeps_cases(change: Change, path: str) -> bool:
    """Returns whether the file still has every case that it had."""
    old, new = change.before.read(path), change.after.read(path)
    if old is None or new is None:
        return False
    if path.endswith((".snap", ".ambr")):
        was, now = ({e.strip() for e in _SNAPSHOT_ENTRY.split(text)} for text in (old, new))
        return was <= now
    return old.split() == new.split()


def is_test_data(change: Change, path: str) -> bool:
    if layout.language(path) or runner_settings.is_configuration(path):
        return False
    if _NOT_DATA.fullmatch(basename(path)) or (path, "") in change.before.harness.scripts:
        return False
    is_beside_tests = layout.in_test_folder(path) and len(layout.folders(path)) == 1
    if is_beside_tests and path.endswith((".md", ".rst")):
        return not change.words_in_strings.isdisjoint({basename(path), ".md", ".rst"})
    if layout.in_test_folder(path) or path.endswith((".snap", ".golden", ".ambr")):
        return True
    if layout.is_data(path) and path in change.before.paths and _held_cases(change, path):
        return basename(path) in change.words_in_strings
    is_suggestive = _EXPECTED.search(path.lower()) or _SUGGESTIVE.search(path)
    return bool(is_suggestive) and not change.words_in_strings.isdisjoint(path.split("/"))


def _held_cases(change: Change, path: str) -> bool:
    """Returns whether the data looks like test cases: it says so, or it has only lost values."""
    old, new = (re.findall(r"\w+", side.text(path)) for side in (change.before, change.after))
    has_shrunk = len(new) < len(old) and {*new} <= {*old}
    return has_shrunk or any(word.lower() in ("expected", "want", "wanted") for word in old[:50])
