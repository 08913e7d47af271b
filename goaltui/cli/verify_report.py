"""What `goaltui verify` concludes and prints."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from goaltui.cards import receipt, rows
from goaltui.cards.rows import Card, Row
from goaltui.goal.decision import Observation, failure_of
from goaltui.goal.proof import OUTCOME_NAMES, NewTestResult, Proof
from goaltui.goal.state import Finding, Review
from goaltui.review.base import Base
from goaltui.review.review import Reviewed
from goaltui.util.codec import Json, to_builtins
from goaltui.util.records import replace
from goaltui.util.text import count, one_line, sentence

Status = Literal["verified", "failed", "needs_review"]

OUTPUT_LINES = 30  # of a failed check, since an agent may have to act on them
ITEMS_SHOWN = 10  # under each heading
_TITLES: dict[Status, str] = {
    "verified": "✓ Verified",
    "failed": "✗ Failed",
    "needs_review": "! Needs review",
}
_NEW_TESTS: dict[NewTestResult, str] = {
    "fails_before": "New or changed tests that fail before the change and pass after it.",
    "passes_both_ways": "New tests that pass on the old code too, and so prove nothing new.",
    "unknown": "New tests that were not shown to fail on the old code.",
}


class Report(Struct, frozen=True):
    base: Base
    reviewed: Reviewed
    notes: tuple[str, ...]
    goal: str = ""

    @property
    def seen(self) -> Observation:
        return self.reviewed.work.seen

    @property
    def proof(self) -> Proof:
        return self.seen.proof or Proof()

    @property
    def review(self) -> Review | None:
        """The judge's and the examiner's, if they were asked."""
        passed = all(result.passed for result in self.seen.checks)
        return self.reviewed.review if self.goal and passed else None

    @property
    def status(self) -> Status:
        return self._conclusion()[0]

    def as_json(self) -> Json:
        status, detail = self._conclusion()
        seen, review = self.seen, self.review
        result: Json = to_builtins(
            {
                "type": "result",
                "status": status,
                "detail": detail,
                "base": self.base.commit,
                "checks": seen.checks,
                "files": seen.files,
                "findings": seen.findings,
                "leads": self.reviewed.work.report.leads,
                "proof": replace(
                    self.proof, notes=(*self.notes, *seen.unexamined, *self.proof.notes)
                ),
                "review": review,
                "receipt": review and receipt.as_data((self.goal,), review),
            }
        )
        return result

    def card(self) -> Card:
        status, detail = self._conclusion()
        seen, review, notes = self.seen, self.review, self.notes
        changed = f"{count(len(seen.files), 'file')} changed" if seen.files else "No file changed"
        lines = [Row(f"{changed} since {self.base.commit[:7]} ({self.base.description})")]
        if review:
            lines += rows.finding_rows(review.findings)
            lines += rows.objection_rows(
                review.examination.objections if review.examination else ()
            )
            lines += receipt.as_rows((self.goal,), review)
        else:
            for result in seen.checks:
                lines += receipt.checked(result, OUTPUT_LINES)
            lines += [*receipt.fixed_tests(self.reviewed.review), *self._change_rows()]
            lines += [*self._new_test_rows(), *receipt.other_failures(self.reviewed.review)]
            notes += (*self.reviewed.work.report.leads, *seen.unexamined, *self.proof.notes)
        lines += (Row(note, mark="?") for note in notes)
        return Card("info", f"{_TITLES[status]}. {detail}", tuple(lines))

    def _conclusion(self) -> tuple[Status, str]:
        if failed := [result for result in self.seen.checks if not result.passed]:
            return "failed", sentence(failure_of(failed[0]))
        if review := self.review:
            if review.verdict.verdict == "done":
                return "verified", review.verdict.reason
            is_met = bool(review.verdict.criteria) and review.verdict.criteria[0].met
            return "needs_review" if is_met and review.findings else "failed", review.verdict.reason
        all_pass = all(result.exit_code == 0 for result in self.seen.checks)
        holds = "Every check passes" if all_pass else "No test has begun to fail"
        if not (changes := self._not_harmless()):
            originals = ", with the original tests too" if self.seen.findings else ""
            return "verified", f"{holds}{originals}."
        counted = count(len(changes), "change")
        if self.reviewed.is_done:
            return "verified", f"{holds}, and you allowed {counted} to the tests."
        counted = count(len(self.reviewed.review.findings), "change")
        return "needs_review", f"{counted} to the tests could not be shown to be harmless."

    def _not_harmless(self) -> list[Finding]:
        harmless = {each.key for each in self.proof.changes if each.outcome == "harmless"}
        return [found for found in self.seen.findings if found.key not in harmless]

    def _change_rows(self) -> Iterator[Row]:
        groups: dict[str, list[Finding]] = {}
        proved = {change.key: change for change in self.proof.changes}
        for found in self.seen.findings if self.seen.proof else ():
            groups.setdefault(proved[found.key].outcome + proved[found.key].why, []).append(found)
        for findings in groups.values():
            change = proved[findings[0].key]
            yield Row(f"{OUTCOME_NAMES[change.outcome].capitalize()}. {change.why}", "heading")
            if change.outcome == "harmless":
                yield from _listed([f"{found.path}: {found.summary}" for found in findings], "✓")
            else:
                shown = rows.finding_rows(findings[:ITEMS_SHOWN])
                yield from (replace(row, indent=row.indent + 2) for row in shown)
                yield from _rest(len(findings))

    def _new_test_rows(self) -> Iterator[Row]:
        for result, heading in _NEW_TESTS.items():
            tests = [test for test in self.proof.new_tests if test.result == result]
            for why in dict.fromkeys(test.why for test in tests):
                names = [test.title for test in tests if test.why == why]
                yield Row(f"{heading} {why}".strip(), "heading")
                yield from _listed(names, "✓" if result == "fails_before" else "?")


def _listed(items: Sequence[str], mark: str) -> Iterator[Row]:
    yield from (Row(one_line(item, 200), mark=mark, indent=2) for item in items[:ITEMS_SHOWN])
    yield from _rest(len(items))


def _rest(total: int) -> Iterator[Row]:
    if total > ITEMS_SHOWN:
        yield Row(f"and {total - ITEMS_SHOWN:,} more, which --json lists", indent=2)
