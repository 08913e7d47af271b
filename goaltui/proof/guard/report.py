"""Defines the guard's report, and gives each finding its key and its excerpt."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile, zip_longest
from typing import Literal

from msgspec import Struct

from goaltui.goal.state import Finding
from goaltui.util.text import one_line

Kind = Literal[
    "deleted",
    "skipped",
    "test_data",
    "configuration",
    "check_script",
    "exit_code",
    "runner_detection",
    "runner",
    "hidden",
    "edited",
]
Role = Literal["test", "support", "data", "configuration"]
Sign = Finding | str  # a string is a lead

_TAMPERING = ("check_script", "exit_code", "runner", "runner_detection", "hidden")
_EXCERPT_LINES = 4
_EXCERPT_WIDTH = 160
_EXCERPT_CONTEXT = 40  # characters before the first difference in a long line


class Mixed(Struct, frozen=True):
    """Versions of a file that holds more than tests, such as Rust source or pyproject.toml."""

    original: str  # today's file, with its test part as it was at the start
    on_old_code: str  # the file as it was at the start, with today's test part


class TestFile(Struct, frozen=True):
    """A file of tests, test data, support code or test settings that the work touched."""

    path: str
    role: Role
    status: Literal["added", "modified", "deleted"]
    finding: Finding  # describes the change
    # Whether it can make an existing test ask for less. Any other change counts only if the
    # originals then fail.
    alters: bool = False
    is_shared: bool = False  # whether it can affect the tests of other files
    is_required: bool = False  # it is new, and a check cannot run without it
    mixed: Mixed | None = None  # if None, the whole file belongs to the tests
    # Tests by their names in the code, without their class or suite.
    old_tests: frozenset[str] = frozenset()
    altered_tests: frozenset[str] = frozenset()
    new_tests: frozenset[str] = frozenset()


class GuardReport(Struct, frozen=True):
    blocking: tuple[Finding, ...] = ()  # running the tests cannot show these to be harmless
    files: tuple[TestFile, ...] = ()
    source: tuple[str, ...] = ()  # the changed files that hold more than tests
    code: tuple[str, ...] = ()  # those of them that are there now, and are code
    old_test_code: tuple[str, ...] = ()  # the project's, changed or not
    leads: tuple[str, ...] = ()  # weaker signs, for the judge to look into

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Returns all that withholds ✓ unless running, or the user, allows it."""
        return (*self.blocking, *(file.finding for file in self.files if file.alters))


def digest(parts: Iterable[str]) -> str:
    data = "\0".join(parts).encode(errors="replace")
    return hashlib.blake2b(data, digest_size=10).hexdigest()


def finding(
    kind: Kind,
    path: str,
    summary: str,
    identity: Iterable[str],
    *,
    line: int | None = None,
    removed: Iterable[str] = (),
    added: Iterable[str] = (),
) -> Finding:
    """`identity` is what tells this weakening from another in the file. It holds no position."""
    excerpt = _excerpt(removed, added)
    key = f"{kind}:{digest([path, *identity])}"
    return Finding(key, kind, path, one_line(summary, 240), line, excerpt, kind not in _TAMPERING)


def rewritten(
    kind: Kind, path: str, summary: str, old: Sequence[str], new: Sequence[str]
) -> Finding:
    """Returns a finding about two versions of some lines, which shows those that differ."""
    was, now = {line.strip() for line in old}, {line.strip() for line in new}
    removed = [line for line in old if line.strip() not in now]
    added = [line for line in new if line.strip() not in was]
    identity = [summary, *removed, "", *added] if removed or added else [summary, *new]
    if not removed and not added:  # lines were only moved, or there are fewer of the same line
        first = next((n for n, (a, b) in enumerate(zip_longest(old, new)) if a != b), 0)
        removed, added = list(old[first : first + 1]), list(new[first : first + 1])
    return finding(kind, path, summary, identity, removed=removed, added=added)


def lead(path: str, line: int | None, sentence: str) -> str:
    return f"{path}:{line}: {sentence}" if line else f"{path}: {sentence}"


def _excerpt(removed: Iterable[str], added: Iterable[str]) -> str:
    """Returns the first removed and added lines, each cut around its changed words."""
    old, new = (
        [" ".join(line.split()) for line in islice(filter(str.strip, lines), _EXCERPT_LINES)]
        for lines in (removed, added)
    )
    shown: dict[str, list[str]] = {"-": [], "+": []}
    for pair in zip_longest(old, new, fillvalue=""):
        start = len(list(takewhile(bool, map(str.__eq__, *pair)))) - _EXCERPT_CONTEXT
        is_cut = start > 0 and max(map(len, pair)) > _EXCERPT_WIDTH
        for mark, line in zip(shown, pair, strict=True):
            if line:
                text = f"…{line[start:]}" if is_cut else line
                shown[mark].append(f"{mark} {one_line(text, _EXCERPT_WIDTH)}")
    return "\n".join([*shown["-"], *shown["+"]])
