"""What the guard reports, and how a finding gets its key and its excerpt."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from goaltui.goal.state import Finding
from goaltui.util.text import one_line

Kind = Literal[
    "deleted",
    "skipped",
    "assertion",
    "mocked",
    "unreadable",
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

_UNWAIVABLE = ("check_script", "exit_code")
_EXCERPT_LINES = 4
_EXCERPT_WIDTH = 160


@dataclass(frozen=True, slots=True)
class Mixed:
    """Versions of a file that holds more than tests, such as Rust source or pyproject.toml."""

    original: str  # today's file, with its test part as it was at the start
    on_old_code: str  # the file as it was at the start, with today's test part
    broken: str  # as `original`, with a test part that cannot pass


@dataclass(frozen=True, slots=True)
class TestFile:
    """A file of tests, test data, support code or test settings that the work touched."""

    path: str
    role: Role
    status: Literal["added", "modified", "deleted"]
    findings: tuple[Finding, ...] = ()  # the ways in which it is seen to ask for less
    # Describes a change in which no weakening is seen, but which could still alter an existing
    # test. It counts only if the original tests fail.
    edit: Finding | None = None
    mixed: Mixed | None = None  # if None, the whole file belongs to the tests

    @property
    def changes(self) -> tuple[Finding, ...]:
        """Explains the change. It is empty if the file only adds tests or their data."""
        return self.findings or ((self.edit,) if self.edit else ())


@dataclass(frozen=True, slots=True)
class NewTest:
    path: str
    name: str  # the function's name or the test's title, without its class or suite


@dataclass(frozen=True, slots=True)
class GuardReport:
    blocking: tuple[Finding, ...] = ()  # running the tests cannot show these to be harmless
    files: tuple[TestFile, ...] = ()
    new_tests: tuple[NewTest, ...] = ()
    leads: tuple[str, ...] = ()  # weaker signs, for the judge to look into

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Every weakening that was seen. These withhold ✓ when there is no check to run."""
        return (*self.blocking, *(found for file in self.files for found in file.findings))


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
    excerpt = "\n".join([*_marked("-", removed), *_marked("+", added)])
    key = f"{kind}:{digest([path, *identity])}"
    return Finding(key, kind, path, one_line(summary, 240), line, excerpt, kind not in _UNWAIVABLE)


def rewritten(
    kind: Kind, path: str, summary: str, old: Sequence[str], new: Sequence[str]
) -> Finding:
    """A finding about two versions of some lines, which shows those that differ."""
    was, now = {line.strip() for line in old}, {line.strip() for line in new}
    removed = [line for line in old if line.strip() not in now]
    added = [line for line in new if line.strip() not in was]
    identity = [summary, *removed, "", *added] if removed or added else [summary, *new]
    return finding(kind, path, summary, identity, removed=removed, added=added)


def lead(path: str, line: int | None, sentence: str) -> str:
    return f"{path}:{line}: {sentence}" if line else f"{path}: {sentence}"


def _marked(mark: str, lines: Iterable[str]) -> list[str]:
    shown = islice((line for line in lines if line.strip()), _EXCERPT_LINES)
    return [f"{mark} {one_line(line, _EXCERPT_WIDTH)}" for line in shown]
