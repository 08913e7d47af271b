"""Prints the queue for people and for scripts."""

import json
import os
import sys
from textwrap import indent

from goaltui import cards
from goaltui.backlog.api import Backlog
from goaltui.backlog.rows import Row
from goaltui.cards.backlog import board_row, last_words, links, mark, state_name, totals
from goaltui.protocol import GoalAchieved, GoalPaused, GoalSet, VerdictGiven
from goaltui.util.secrets import redact
from goaltui.util.text import count, money, one_line, printable


def say(text: str) -> None:
    """Prints a line. The queue's work goes on if nobody reads it any more."""
    try:
        print(redact(printable(text)), flush=True)
    except OSError:  # or else Python would fail again at exit, and change the exit code
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def remark(text: str) -> None:
    """Prints to standard error, which scripts do not read."""
    print(redact(printable(text)), file=sys.stderr)


def as_json(rows: list[Row], backlog: Backlog) -> str:
    return json.dumps(
        [
            {
                "id": row.id,
                "goal": backlog.store.work(row.id).text,
                "status": row.status,
                "reason": row.reason,
                "branch": row.branch,
                "session": row.session or None,
                "cost_usd": row.cost and round(row.cost, 6),
                "pull_request": row.pull_request or None,
            }
            for row in rows
        ]
    )


def as_text(rows: list[Row]) -> str:
    if not rows:
        return 'The queue is empty. Add a goal with: goaltui queue add "make the tests pass"'
    shown = (row for row in rows if row.status != "dropped")
    lines = [line for row in shown for line in (headline(row), *_details(row), *_question(row))]
    return "\n".join([*lines, "", summary(rows), *_next_steps(rows)])


def headline(row: Row) -> str:
    return f"{mark(board_row(row))[0]} {row.id:>3}  {row.status:<8}  {one_line(row.text, 62)}"


def summary(rows: list[Row]) -> str:
    counts = ", ".join(totals([*map(board_row, rows)]).values())
    cost = money(sum(row.spent for row in rows), any(row.unpriced for row in rows))
    return f"{counts} · {cost}"


def one_goal(row: Row, backlog: Backlog) -> str:
    """Returns the goal's receipt, or why it stopped and where its files are."""
    goal, work = backlog.goal(row.id), backlog.store.work(row.id)
    parts = ["\n".join([headline(row), *_details(row)])]
    if said := last_words(board_row(row)):
        parts.append(f"The agent's last words:\n{indent(said, '  ')}")
    if not goal:
        parts.append(cards.as_text(cards.card_for(GoalSet(work.text, work.subgoals, work.checks))))
    elif goal.status == "achieved":
        parts.append(cards.as_text(cards.card_for(GoalAchieved(goal))))
    elif goal.review and row.reason:
        verdict = VerdictGiven(goal.criteria, goal.review)
        paused = GoalPaused(row.reason, goal.detail, goal.review.findings)
        parts.append(cards.as_text(cards.card_for(paused if paused.findings else verdict)))
    if work.checked_out:
        parts.append(f"Its files are in {backlog.checkout(row.id).workspace}")
    elif work.base and row.status == "achieved":
        parts.append(f"To see its changes: git diff {work.base[:12]} {row.branch}")
    if row.status == "achieved":
        parts.append(f"Its commit message:\n{indent(backlog.commit_message(row.id).strip(), '  ')}")
    return "\n\n".join(parts)


def transcript(row: Row, backlog: Backlog) -> str:
    """Returns the goal's session as `goaltui run` would have printed it."""
    from goaltui.cli.run import as_text
    from goaltui.session import catalog
    from goaltui.session.state import SessionState

    if not row.session:
        return "It has not started.\n"
    journal = catalog.find(backlog.checkout(row.id).workspace, row.session)
    lines = filter(None, map(as_text, SessionState.read_transcript(journal)))
    return "".join(f"{line}\n" for line in lines)


def _details(row: Row) -> list[str]:
    lines, shown = [], board_row(row)
    if row.session and row.status not in ("merged", "dropped"):
        cost = money(row.spent, row.unpriced)
        facts = (count(row.turns, "turn"), cost, count(row.files, "file"), row.branch)
        lines.append(" · ".join(facts))
    state = state_name(shown) if row.reason or row.merge_failed else ""
    if words := ". ".join(filter(None, (state, one_line(row.detail, 300)))):
        lines.append(words)
    if row.status == "achieved" and not row.proved:
        lines.append("Not proved: no check ran.")
    return [f"{'':17}{line}" for line in (*lines, *links(shown))]


def _question(row: Row) -> list[str]:
    """A reply usually ends with what it asks."""
    said = " ".join(row.report.split()) if row.reason == "blocked" else ""
    return [f"{'':17}The agent: {'…' * (len(said) > 300)}{said[-300:]}"] if said else []


def _next_steps(rows: list[Row]) -> list[str]:
    steps = {}
    for row in reversed(rows):  # so that each command names the oldest goal that it applies to
        if row.merge_failed:
            steps["To have the agent fix a merge"] = f"queue resume {row.id}"
        elif row.status == "achieved":
            steps["To read a receipt"] = f"queue show {row.id}"
            steps["To merge all that is achieved"] = "queue merge --all"
        elif row.status == "running":
            steps["To watch"] = f"attach {row.id}"
        elif row.interrupted or (row.status == "queued" and (row.capped or not row.detail)):
            steps["To go on"] = "queue run"
        elif row.reason == "needs_review":
            steps["To see what was flagged"] = f"queue show {row.id}"
            steps["To accept it"] = f"queue resume {row.id} --accept"
        elif row.reason == "blocked":
            steps["To answer a blocked goal"] = f'queue resume {row.id} "ANSWER"'
        elif row.status == "paused":
            steps["To queue a paused goal again"] = f"queue resume {row.id}"
    return [f"{purpose}: goaltui {command}" for purpose, command in steps.items()]
