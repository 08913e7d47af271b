"""The parts that cards are made of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from goaltui.goal.state import CheckResult, FileChange, Finding, Objection, Review
from goaltui.util.records import replace
from goaltui.util.text import ending, one_line

Tone = Literal["goal", "continuing", "verdict", "paused", "achieved", "info", "warning", "error"]
Look = Literal["plain", "dim", "heading", "good", "bad", "diff"]

FILES_SHOWN = 20
TESTS_SHOWN = 5
OUTPUT_LINES_SHOWN = 6


@dataclass(frozen=True, slots=True)
class Row:
    """Text that is never read as markup. It may have several lines, and a `mark` before it."""

    text: str
    look: Look = "plain"
    mark: str = ""
    indent: int = 0


@dataclass(frozen=True, slots=True)
class Card:
    tone: Tone
    title: str  # may be empty for a notice
    rows: tuple[Row, ...] = ()
    hint: str = ""  # what to type next in the app


def as_text(card: Card) -> str:
    lines = [card.title] if card.title else []
    for row in card.rows:
        margin = " " * (row.indent + (2 if card.title else 0))
        lead = f"{margin}{row.mark} " if row.mark else margin
        lines.append(lead + row.text.rstrip("\n").replace("\n", "\n" + " " * len(lead)))
    return "\n".join(lines)


def outcome_row(text: str, good: bool) -> Row:
    return Row(text, "good", mark="✓") if good else Row(text, "bad", mark="✗")


def file_rows(files: tuple[FileChange, ...], shown: int = FILES_SHOWN) -> Iterator[Row]:
    for file in files[:shown]:
        yield Row(f"{file.path}  +{file.added} -{file.removed}", mark=file.status[0].upper())
    if len(files) > shown:
        yield Row(f"and {len(files) - shown:,} more", "dim")


def criteria_rows(
    criteria: tuple[str, ...], review: Review, numbers: Iterable[int]
) -> Iterator[Row]:
    marks = {mark.id: mark for mark in review.verdict.criteria}
    for number in numbers:
        mark = marks[number]
        yield outcome_row(one_line(criteria[number], 400), mark.met)
        if mark.evidence:
            yield Row(mark.evidence, "dim", indent=2)


def check_rows(results: Iterable[CheckResult], lines: int = OUTPUT_LINES_SHOWN) -> Iterator[Row]:
    for result in results:
        yield outcome_row(f"{result.command}  ({check_facts(result)})", result.passed)
        broken = result.tests.broken if result.tests else ()
        for test in broken[:TESTS_SHOWN]:
            yield Row(test.name, "bad", mark="✗", indent=2)
            yield from (replace(row, indent=4) for row in _end_of(test.output, lines))
        if len(broken) > TESTS_SHOWN:
            yield Row("and more", "dim", indent=2)
        if not result.passed and not any(test.output for test in broken):
            yield from _end_of(result.output, lines)


def check_facts(result: CheckResult) -> str:
    facts = [ending(result.exit_code), f"{result.seconds:.1f}s"]
    if tests := result.tests:
        counts = {"passed": tests.passed, "failed": tests.failed, "skipped": tests.skipped}
        facts += (f"{number:,} {word}" for word, number in counts.items() if number)
    facts += ["no test was reported"] if result.fell_silent else []
    return ", ".join(facts)


def finding_rows(findings: Iterable[Finding], look: Look = "bad") -> Iterator[Row]:
    for finding in findings:
        place = f"{finding.path}:{finding.line}" if finding.line else finding.path
        yield Row(f"{place}: {finding.summary}", look, mark="!")
        if finding.excerpt:
            yield Row(finding.excerpt, "diff", indent=2)
        if finding.why:
            yield Row(finding.why, "dim", indent=2)


def objection_rows(objections: Iterable[Objection]) -> Iterator[Row]:
    for objection in objections:
        yield outcome_row(f"The examiner: {objection.problem}", good=False)
        yield Row(objection.command, mark="$", indent=2)
        yield from _end_of(objection.output)


def _end_of(output: str, most: int = OUTPUT_LINES_SHOWN) -> Iterator[Row]:
    if lines := list(filter(str.strip, output.splitlines())):
        yield Row("\n".join(line[:400] for line in lines[-most:]), "dim", indent=2)
