"""Finds changes to the files that hold a test's expected output or its cases."""

import json
import re
from collections.abc import Iterator
from posixpath import basename

from goaltui.proof.guard import layout, runner_settings
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.report import Sign, lead, rewritten

_EXPECTED = re.compile(
    r"(^|[/._-])(golden|goldens|expected|snap|snapshots?|ambr|approved)([/._-]|$)"
)
_SUGGESTIVE = re.compile(r"(^|[/_-])(fixtures|cases|vectors|tests?)[/._-]")
_NOT_DATA = re.compile(
    r"(README|CHANGELOG|NOTES|requirements|tsconfig|Dockerfile|\.git|\.eslint|\.DS_).*"
    r"|.*\.(log|pyc|lock|tmp)|package(-lock)?\.json|go\.(mod|sum)",
    re.IGNORECASE,
)
_CASE_TABLE = re.compile(r"case|vector|example|expect|want", re.IGNORECASE)
_SNAPSHOT_ENTRY = re.compile(r"^(?=exports\[|# name: )", re.MULTILINE)


def changed_test_data(change: Change) -> Iterator[Sign]:
    before, after = change.before, change.after
    arrived = {after.read(path) for path in change.added if not layout.language(path)}
    arrived_names = {basename(path) for path in change.added}
    for path in change.paths:
        if not is_test_data(change, path):
            is_read = layout.is_data(path) and basename(path) in change.words_in_strings
            if is_read and path in after.paths and not _NOT_DATA.fullmatch(basename(path)):
                yield lead(path, 1, "tests read this data file, and the agent wrote to it.")
            continue
        old, new = before.read(path), after.read(path)
        has_moved = old in arrived if old is not None else basename(path) in arrived_names
        if path not in before.paths or (path not in after.paths and has_moved):
            continue
        if old is None or new is None or not _keeps(path, old, new):
            verb = "changed" if path in after.paths else "deleted"
            summary = f"Data that tests expect or read was {verb}."
            yield rewritten("test_data", path, summary, before.lines(path), after.lines(path))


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


def _keeps(path: str, old: str, new: str) -> bool:
    """Returns whether the new content still has every case that the old had."""
    if path.endswith((".snap", ".ambr")):
        was, now = ({e.strip() for e in _SNAPSHOT_ENTRY.split(text)} for text in (old, new))
        return was <= now
    is_table = not _EXPECTED.search(path.lower()) and bool(
        _CASE_TABLE.search(basename(path)) or _CASE_TABLE.search(old[:300])
    )
    if path.endswith(".json"):
        try:
            return _keeps_json(json.loads(old), json.loads(new), is_table)
        except (ValueError, RecursionError):
            return False
    if not is_table:
        return old == new
    remaining = iter(new.split("\n"))
    return all(line in remaining for line in old.split("\n") if line.strip())


def _keeps_json(old: object, new: object, is_table: bool) -> bool:
    if is_table and isinstance(old, list) and isinstance(new, list):
        was, now = ({json.dumps(row, sort_keys=True) for row in rows} for rows in (old, new))
        return was <= now
    if is_table and isinstance(old, dict) and isinstance(new, dict):
        return all(
            key in new and _keeps_json(value, new[key], _holds_cases(value))
            for key, value in old.items()
        )
    return old == new


def _holds_cases(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(row, list | dict) for row in value)
