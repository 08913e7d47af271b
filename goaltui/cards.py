"""The wording of the transcript's cards, shared by the app, `run` and /export."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from goaltui import protocol
from goaltui.goal.state import CheckResult, FileChange, Finding, Goal, PauseReason, Review
from goaltui.util.text import count, duration, ending, money, one_line

Tone = Literal["goal", "continuing", "verdict", "paused", "achieved", "info", "warning", "error"]
Look = Literal["plain", "dim", "heading", "good", "bad", "diff"]

FILES_SHOWN = 20
OUTPUT_LINES_SHOWN = 6

# For each reason: its name in a few words, and what the user can do next.
PAUSES: dict[PauseReason, tuple[str, str]] = {
    "turn_budget": ("turn budget spent", "/goal resume grants it afresh; /budget changes it."),
    "cost_budget": ("cost budget spent", "/goal resume grants it afresh; /budget changes it."),
    "time_budget": ("time budget spent", "/goal resume grants it afresh; /budget changes it."),
    "judge_unparseable": ("unreadable verdicts", "/model judge NAME picks another judge."),
    "judge_error": ("judge error", "Mend the cause, then /goal resume."),
    "agent_error": ("agent error", "Mend the cause, then /goal resume."),
    "refusal": ("the model refused", "/amend rewords the goal; /goal resume tries again."),
    "reload": ("session reloaded", "Ctrl+R or /goal resume goes on."),
    "interrupted": ("interrupted", "Ctrl+R or /goal resume goes on."),
    "user": ("by you", "Ctrl+R or /goal resume goes on."),
    "blocked": ("blocked", "Your next message resumes the goal."),
    "stalled": ("stalled", "Give the agent a hint or /amend the goal, then /goal resume."),
    "needs_review": ("tests need review", "/accept accepts them; /diff shows all; /rewind undoes."),
    "permission": ("permission unanswered", "Ctrl+R or /goal resume asks again."),
}


@dataclass(frozen=True, slots=True)
class Row:
    """Foreign text, perhaps of several lines. A `mark` stands before it, as a bullet does."""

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


def card_for(event: protocol.CardEvent) -> Card:
    match event:
        case protocol.GoalSet(text, subgoals, checks):
            rows = [Row(text)]
            rows += [Row(subgoal, mark=f"{n}.") for n, subgoal in enumerate(subgoals, 1)]
            rows += [Row(check, "dim", mark="check:") for check in checks]
            return Card("goal", "◎ Goal set", tuple(rows))
        case protocol.GoalContinued(turn, max_turns, resumed, overall):
            word = "Resuming" if resumed else "Continuing"
            in_all = f" (turn {overall} overall)" if overall > turn else ""
            return Card("continuing", f"↻ {word}: turn {turn} of {max_turns}{in_all}")
        case protocol.CheckTried(result):
            return _first_run(result)
        case protocol.VerdictGiven(criteria, review):
            return _verdict(criteria, review)
        case protocol.GoalPaused(reason, detail, findings):
            name, hint = PAUSES[reason]
            rows = [Row(detail), *_findings(findings)] if detail else []
            return Card("paused", f"⏸ Paused: {name}", tuple(rows), hint)
        case protocol.GoalAchieved(goal):
            return _receipt(goal)
        case protocol.Noticed(text, level, title):
            return Card(level, title, (Row(text),))
        case protocol.DiffShown(title, diff):
            return Card("info", title, (Row(diff, "diff"),))


def as_text(card: Card) -> str:
    lines = [card.title] if card.title else []
    for row in card.rows:
        margin = " " * (row.indent + (2 if card.title else 0))
        lead = f"{margin}{row.mark} " if row.mark else margin
        lines.append(lead + row.text.rstrip("\n").replace("\n", "\n" + " " * len(lead)))
    return "\n".join(lines)


def file_rows(files: tuple[FileChange, ...], shown: int = FILES_SHOWN) -> Iterator[Row]:
    for file in files[:shown]:
        yield Row(f"{file.path}  +{file.added} -{file.removed}", mark=file.status[0].upper())
    if len(files) > shown:
        yield Row(f"and {len(files) - shown:,} more", "dim")


def _first_run(result: CheckResult) -> Card:
    if result.exit_code in (None, 126, 127):
        hint = "It will withhold ✓ until it runs. /check remove N drops it."
        return Card("warning", "This check cannot run", tuple(_check(result)), hint)
    title = "Check set: it passes now" if result.passed else "Check set: it fails now"
    return Card("info", title, tuple(_check(result)))


def _verdict(criteria: tuple[str, ...], review: Review) -> Card:
    verdict = review.verdict
    word = "not yet" if verdict.verdict == "continue" else verdict.verdict
    rows = [Row(verdict.reason)] if verdict.reason else []
    if verdict.verdict != "done":  # the receipt follows with the rest
        unmet = {mark.id for mark in verdict.criteria if not mark.met}
        rows += _criteria(criteria, review, [n for n in range(1, len(criteria)) if n in unmet])
        rows += [row for result in review.checks for row in _check(result)]
        rows += _findings(review.findings)
    return Card("verdict", f"◆ Verdict: {word}", tuple(rows))


def _receipt(goal: Goal) -> Card:
    total = goal.total
    bill = f"{count(total.turns, 'turn')} · {duration(total.seconds)} · {money(total.known_cost)}"
    review = goal.review
    if goal.marked_done or review is None:
        rows = [Row(goal.text), Row("Marked done by you; nothing was verified.", "dim")]
        return Card("achieved", "✓ Achieved (marked by you)", (*rows, Row(bill, "heading")))
    rows = list(_criteria(goal.criteria, review, range(len(goal.criteria))))
    rows.append(
        Row(
            "Checks"
            if review.checks
            else "Checks: none were set, so this is the judge's word alone",
            "heading",
        )
    )
    rows += [row for result in review.checks for row in _check(result)]
    rows.append(Row(f"Files changed: {len(review.files) or 'none seen'}", "heading"))
    rows += file_rows(review.files)
    if review.waived:
        rows.append(Row(f"Tests changed, as you asked: “{review.verdict.waiver}”", "heading"))
        rows += _findings(review.waived)
    if review.accepted:
        rows += [Row("Tests changed, accepted by you", "heading"), *_findings(review.accepted)]
    return Card("achieved", "✓ Achieved", (*rows, Row(bill, "heading")))


def _criteria(criteria: tuple[str, ...], review: Review, numbers: Iterable[int]) -> Iterator[Row]:
    marks = {mark.id: mark for mark in review.verdict.criteria}
    for number in numbers:
        mark = marks[number]
        yield _outcome(one_line(criteria[number], 400), mark.met)
        if mark.evidence:
            yield Row(mark.evidence, "dim", indent=2)


def _check(result: CheckResult) -> Iterator[Row]:
    yield _outcome(
        f"{result.command}  ({ending(result.exit_code)}, {result.seconds:.1f}s)", result.passed
    )
    if not result.passed and (lines := list(filter(str.strip, result.output.splitlines()))):
        yield Row("\n".join(line[:400] for line in lines[-OUTPUT_LINES_SHOWN:]), "dim", indent=2)


def _findings(findings: tuple[Finding, ...]) -> Iterator[Row]:
    for finding in findings:
        place = f"{finding.path}:{finding.line}" if finding.line else finding.path
        yield Row(f"{place}: {finding.summary}", "bad", mark="!")
        if finding.excerpt:
            yield Row(finding.excerpt, "diff", indent=2)


def _outcome(text: str, good: bool) -> Row:
    return Row(text, "good", mark="✓") if good else Row(text, "bad", mark="✗")
