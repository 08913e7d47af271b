"""The wording of the transcript's cards, shared by the app, `run` and /export."""

from goaltui import protocol
from goaltui.cards import receipt
from goaltui.cards.markdown import as_markdown
from goaltui.cards.rows import (
    Card,
    Look,
    Row,
    Tone,
    as_text,
    check_facts,
    check_rows,
    criteria_rows,
    file_rows,
    finding_rows,
    objection_rows,
)
from goaltui.goal.state import CheckResult, PauseReason, Review

__all__ = [
    "PAUSES",
    "Card",
    "Look",
    "Row",
    "Tone",
    "as_markdown",
    "as_text",
    "card_for",
    "file_rows",
]

# For each reason: its name in a few words, and what the user can do next.
PAUSES: dict[PauseReason, tuple[str, str]] = {
    "turn_budget": ("turn budget spent", "/goal resume resets the budget; /budget changes it."),
    "cost_budget": ("cost budget spent", "/goal resume resets the budget; /budget changes it."),
    "time_budget": ("time budget spent", "/goal resume resets the budget; /budget changes it."),
    "judge_unparseable": ("unreadable verdicts", "/model judge NAME picks another judge."),
    "judge_error": ("judge error", "Fix the cause, then /goal resume."),
    "agent_error": ("agent error", "Fix the cause, then /goal resume."),
    "refusal": ("the model refused", "/amend rewords the goal; /goal resume tries again."),
    "reload": ("session reloaded", "Ctrl+R or /goal resume goes on."),
    "interrupted": ("interrupted", "Ctrl+R or /goal resume goes on."),
    "user": ("by you", "Ctrl+R or /goal resume goes on."),
    "blocked": ("blocked", "Your next message resumes the goal."),
    "stalled": ("stalled", "Give the agent a hint or /amend the goal, then /goal resume."),
    "needs_review": ("needs your review", "F2 accepts this; /diff shows all; /rewind undoes."),
    "permission": ("permission unanswered", "Ctrl+R or /goal resume asks again."),
    "outdated": ("changed since ✓", "/goal resume works on it again; /goal clear drops it."),
}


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
            rows = [Row(detail), *finding_rows(findings)] if detail else []
            return Card("paused", f"⏸ Paused: {name}", tuple(rows), hint)
        case protocol.GoalAchieved(goal):
            return receipt.card(goal)
        case protocol.Noticed(text, level, title):
            return Card(level, title, (Row(text),))
        case protocol.DiffShown(title, diff):
            return Card("info", title, (Row(diff, "diff"),))


def _first_run(result: CheckResult) -> Card:
    if result.found:
        rows = [Row(f"{result.command}  ({check_facts(result)})")]
        if result.tests and result.tests.old_failures:
            rows.append(Row("What fails now will hold up nothing:"))
            rows += (Row(name, "dim", indent=2) for name in result.tests.old_failures[:5])
        hint = "No test that passes now may break. /check COMMAND replaces this check."
        return Card("info", "Found the project's tests", tuple(rows), hint)
    if result.exit_code in (None, 126, 127):
        hint = "The goal cannot get ✓ until it passes. /check remove N drops it."
        return Card("warning", "This check cannot run", tuple(check_rows([result])), hint)
    title = "Check set: it passes now" if result.passed else "Check set: it fails now"
    return Card("info", title, tuple(check_rows([result])))


def _verdict(criteria: tuple[str, ...], review: Review) -> Card:
    verdict = review.verdict
    word = "not yet" if verdict.verdict == "continue" else verdict.verdict
    rows = [Row(verdict.reason)] if verdict.reason else []
    if verdict.verdict != "done":  # the receipt follows with the rest
        unmet = [mark.id for mark in verdict.criteria if mark.id and not mark.met]
        rows += criteria_rows(criteria, review, unmet)
        rows += check_rows(review.checks)
        rows += finding_rows(review.findings)
        rows += objection_rows(review.examination.objections if review.examination else ())
    return Card("verdict", f"◆ Verdict: {word}", tuple(rows))
