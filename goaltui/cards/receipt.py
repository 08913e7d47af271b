"""The receipt of a goal. It keeps apart what was proved, what is opinion and what is unknown."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from goaltui.cards import rows
from goaltui.cards.rows import Card, Row
from goaltui.goal.proof import Proof, ProvedTest, Tally
from goaltui.goal.state import CheckResult, Goal, Review
from goaltui.util.text import count, duration, money

NAMES_SHOWN = 8
_OLD_FAILURES = "Tests that still fail, and were not broken by this work"
_FLAKY = "Flaky tests, which failed and then passed on the same files"


class Section(Struct, frozen=True):
    key: str  # its name in JSON
    title: str
    rows: tuple[Row, ...]


def card(goal: Goal) -> Card:
    total = goal.total
    cost = money(total.cost, total.unpriced)
    bill = f"{count(total.turns, 'turn')} · {duration(total.seconds)} · {cost}"
    if goal.marked_done or goal.review is None:
        lines = [Row(goal.text), Row("Marked done by you; nothing was verified.", "dim")]
        return Card("achieved", "✓ Achieved (marked by you)", (*lines, Row(bill, "heading")))
    # The last row is what stays in view when the card is taller than the screen.
    gaps = sum(not row.indent for row in _not_examined(goal.review, goal.review.proof or Proof()))
    bill += f" · {count(gaps, 'point')} not examined" if gaps else ""
    lines = [*as_rows(goal.criteria, goal.review), Row(bill, "heading")]
    return Card(
        "achieved", "✓ Achieved", tuple(lines), "/review shows the changes; /commit commits them."
    )


def as_rows(criteria: tuple[str, ...], review: Review) -> Iterator[Row]:
    for section in sections(criteria, review):
        if section.rows:
            yield Row(section.title, "heading")
            yield from section.rows
    yield Row(f"Files changed: {len(review.files) or 'none seen'}", "heading")
    yield from rows.file_rows(review.files)
    yield from (Row(note, "dim", mark="·") for note in review.notes)


def as_data(criteria: tuple[str, ...], review: Review) -> dict[str, list[str]]:
    """Returns each section as a list of texts. A row's details are further lines of its text."""
    data: dict[str, list[str]] = {}
    for section in sections(criteria, review):
        texts = data[section.key] = []
        for row in section.rows:
            texts.append(f"{texts.pop()}\n{row.text}" if row.indent and texts else row.text)
    return data | {"files": [file.path for file in review.files], "notes": list(review.notes)}


def sections(criteria: tuple[str, ...], review: Review) -> tuple[Section, ...]:
    proof = review.proof or Proof()
    return (
        Section("proved", "Proved by running", tuple(_proved(review, proof))),
        Section("opinion", "A model's opinion", tuple(_opinion(criteria, review))),
        Section("allowed", "Allowed by you", tuple(_allowed(review))),
        Section("not_examined", "Not examined", tuple(_not_examined(review, proof))),
    )


def _proved(review: Review, proof: Proof) -> Iterator[Row]:
    for result in (result for result in review.checks if result.is_examined):
        yield from checked(result)
    yield from fixed_tests(review)
    if tests := [test for test in proof.new_tests if test.result == "fails_before"]:
        yield rows.outcome_row(
            "New or changed tests that fail before the change and pass after it", True
        )
        yield _names(tests)
    if paths := list(dict.fromkeys(finding.path for finding in review.harmless)):
        yield rows.outcome_row("Tests were changed, and their originals still pass", True)
        yield _listed(paths)
    for objection in review.examination.fixed if review.examination else ():
        yield rows.outcome_row(f"The examiner's objection was fixed: {objection.problem}", True)
        yield Row(objection.command, "dim", mark="$", indent=2)


def checked(result: CheckResult, lines: int = rows.OUTPUT_LINES_SHOWN) -> Iterator[Row]:
    yield from rows.check_rows([result], lines)
    if result.passed and (remarks := " ".join(_remarks_on(result))):
        yield Row(remarks, "dim", indent=2)


def fixed_tests(review: Review) -> Iterator[Row]:
    if fixed := [name for tests in _tallies(review) for name in tests.fixed]:
        yield rows.outcome_row("Tests that failed at the start and pass now", True)
        yield _listed(fixed)


def other_failures(review: Review) -> Iterator[Row]:
    for names, text in (
        ([name for tests in _tallies(review) for name in tests.old_failures], _OLD_FAILURES),
        ([name for tests in _tallies(review) for name in tests.flaky], _FLAKY),
    ):
        if names:
            yield Row(text, mark="?")
            yield _listed(names)


def _remarks_on(result: CheckResult) -> Iterator[str]:
    if result.found:
        yield "goaltui found this check in the project."
    if result.passed_before:
        yield "It also passed before the work."
    elif result.passed_before is False and result.exit_code == 0:
        yield "It failed before the work."
    if result.tests is None:
        yield "It gave no result for each test, so its exit code decided."


def _tallies(review: Review) -> list[Tally]:
    return [result.tests for result in review.checks if result.tests]


def _opinion(criteria: tuple[str, ...], review: Review) -> Iterator[Row]:
    yield from rows.criteria_rows(criteria, review, [mark.id for mark in review.verdict.criteria])
    if review.approved:
        yield Row("The judge found that the goal requires these changes of behaviour", mark="·")
        yield from rows.finding_rows(review.approved, "plain")
    if review.examination and review.examination.summary and review.examination.ran:
        yield Row(f"The examiner: {review.examination.summary}", mark="·")


def _allowed(review: Review) -> Iterator[Row]:
    if review.waived:
        yield Row("Tests changed, as you allowed beforehand", mark="·")
        yield from rows.finding_rows(review.waived, "plain")
    if review.accepted:
        yield Row("Tests changed, accepted by you", mark="·")
        yield from rows.finding_rows(review.accepted, "plain")
    if review.examination and review.examination.accepted:
        yield Row("These objections still reproduce, and you accepted them", mark="·")
        yield from rows.objection_rows(review.examination.accepted)


def _not_examined(review: Review, proof: Proof) -> Iterator[Row]:
    if not review.is_proved:
        yield Row("No check could be run, so ✓ is only a model's opinion.", mark="?")
    for check in (check for check in review.checks if not check.is_examined):
        yield Row(f"`{check.command}` passed no test, before the work or after it.", mark="?")
    yield from other_failures(review)
    for result, text in (
        ("passes_both_ways", "New tests that pass on the old code too, and so prove nothing new"),
        ("unknown", "New tests that were not shown to fail on the old code"),
    ):
        if tests := [test for test in proof.new_tests if test.result == result]:
            yield Row(text, mark="?")
            yield _names(tests)
    examiner = review.examination.notes if review.examination else ()
    yield from (Row(note, mark="?") for note in (*review.unexamined, *proof.notes, *examiner))


def _names(tests: Sequence[ProvedTest]) -> Row:
    return _listed([test.title for test in tests])


def _listed(names: Sequence[str]) -> Row:
    rest = len(names) - NAMES_SHOWN
    if counted := re.fullmatch(r"and ([\d,]+) more", names[-1]):  # the list was cut before
        rest += int(counted[1].replace(",", "")) - 1
    more = [f"and {rest:,} more"] if rest > 0 else []
    return Row("\n".join([*names[:NAMES_SHOWN], *more]), "dim", indent=2)
