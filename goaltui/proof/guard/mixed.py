"""Separates the test part of a file that holds more than tests, and swaps it between versions."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from posixpath import basename

from goaltui.proof.guard import documents, runner_settings, syntax
from goaltui.proof.guard.change import Change
from goaltui.proof.guard.outline import inline_tests, start_of
from goaltui.proof.guard.report import Mixed

Span = tuple[int, int]

_PART = "\0"  # takes the place of a test part while the rest is compared
_DOCTEST = re.compile(r"""^[ \t]*>>> .*(?:\n[ \t]*+(?!>>> |\"\"\"|''')\S.*)*""", re.MULTILINE)
_OWN_ASSERTION = re.compile(r"^[ \t]*assert\b.*", re.MULTILINE)
_RUST_EXAMPLE = re.compile(
    r"^[ \t]*//[/!] *```.*\n(?:[ \t]*//[/!](?! *```).*\n)*+[ \t]*//[/!] *```.*", re.MULTILINE
)


def versions(change: Change, path: str) -> Mixed | None:
    """Returns the file with its test part swapped each way, or None if that part is the same."""
    if basename(path) == "package.json":
        return package_versions(change, path)
    old, new = change.before.text(path), change.after.text(path)
    (old_rest, old_parts), (new_rest, new_parts) = (
        _split(text, _spans(change, path, text)) for text in (old, new)
    )
    if old_parts == new_parts:
        return None
    return Mixed(_merged(new_rest, old_rest, old_parts), _merged(old_rest, new_rest, new_parts))


def keeps_examples(change: Change, path: str) -> bool:
    """Returns whether every example in the file's documentation is still there, word for word."""
    old, new = (
        {match[0] for match in _examples(change, path, side.text(path))}
        for side in (change.before, change.after)
    )
    return old <= new


def _examples(change: Change, path: str, text: str) -> Iterator[re.Match[str]]:
    is_helper = "test" in basename(path) and change.helps_tests(path)
    if path.endswith(".py") and (is_helper or path in change.before.harness.programs):
        yield from _OWN_ASSERTION.finditer(text)
    if path.endswith(".rs"):
        yield from _RUST_EXAMPLE.finditer(text)
    if ">>> " in text and path.endswith((".py", ".md", ".rst", ".txt")):
        is_unchecked = path.endswith(".py") and not change.has_checks
        yield from _DOCTEST.finditer(text) if is_unchecked or change.runs_doctests else ()


def _spans(change: Change, path: str, text: str) -> list[Span]:
    if pattern := runner_settings.test_part(path, change.before.runner_words):
        return [match.span() for match in pattern.finditer(text)]
    spans = [match.span() for match in _examples(change, path, text)]
    if path.endswith((".rs", ".zig")):
        spans += [(start_of(each), each.end) for each in inline_tests(syntax.read(path, text))]
    return spans


def _split(text: str, spans: Sequence[Span]) -> tuple[list[str], list[str]]:
    """Returns the lines of the file with a marker for each test part, and those parts."""
    rest, parts, position = [], [], 0
    for start, end in sorted(spans):
        if start >= position:
            rest += [*text[position:start].splitlines(keepends=True), _PART]
            parts.append(text[start:end])
            position = end
    return rest + text[position:].splitlines(keepends=True), parts


def _merged(rest: list[str], other: list[str], parts: list[str]) -> str:
    """Returns the first file's own lines, with the other file's test parts in place."""
    waiting = iter(parts)
    if rest.count(_PART) == len(parts):
        return "".join(next(waiting) if line == _PART else line for line in rest)
    merged = []
    for tag, start, end, other_start, other_end in SequenceMatcher(None, rest, other).get_opcodes():
        if tag == "equal":
            merged += [next(waiting) if line == _PART else line for line in rest[start:end]]
        else:
            merged += [line for line in rest[start:end] if line != _PART]
            merged += [
                f"\n{next(waiting)}\n" for _ in range(other[other_start:other_end].count(_PART))
            ]
    return "".join(merged)


def package_versions(change: Change, path: str, *other_keys: str) -> Mixed | None:
    was, now = (documents.load(path, side.text(path)) for side in (change.before, change.after))
    tools = (*runner_settings.PACKAGE_TOOLS, *other_keys)

    def merged(rest: documents.Document, tests: documents.Document) -> str:
        kept = {key: value for key, value in rest.items() if key not in tools}
        return json.dumps(kept | {key: tests[key] for key in tools if key in tests}, indent=2)

    if all(was.get(tool) == now.get(tool) for tool in tools):
        return None
    return Mixed(merged(now, was), merged(was, now))
