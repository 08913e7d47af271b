"""The parts that cards are made of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from goaltui.goal.state import CheckResult, FileChange, Finding, Objection, Review
from goaltui.util.text import ending, one_line

Tone = Literal["goal", "continuing", "verdict", "paused", "achieved", "info", "warning", "error"]
Look = Literal["plain", "dim", "heading", "good", "bad", "diff"]

FILES_SHOWN = 20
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
        facts = f"{ending(result.exit_code)}, {result.seconds:.1f}s"
        yield outcome_row(f"{result.command}  ({facts})", result.passed)
        if not result.passed:
            yield from _end_of(result.output, lines)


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
