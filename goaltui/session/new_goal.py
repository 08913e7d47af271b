"""Starts a new goal, in place of any other."""

from goaltui import limits
from goaltui.goal import events
from goaltui.goal.state import Goal, Task
from goaltui.proof.saved_checks import saved_checks
from goaltui.session import catalog, entries
from goaltui.session.questions import yes_or_no
from goaltui.session.session import Session
from goaltui.util.text import one_line


async def may_replace(session: Session, text: str) -> bool:
    if not (old := session.unfinished_goal):
        return True
    body = f"Now: {one_line(old.text, 400)}\n\nNew: {one_line(text, 400)}"
    remark = "/amend rewords a goal and keeps its progress."
    question = yes_or_no("Replace the unfinished goal?", body, "Replace it", "Keep it", remark)
    return (await session.questions.ask(question)).choice == "yes"


def start(
    session: Session,
    text: str,
    subgoals: tuple[str, ...] = (),
    checks: tuple[str, ...] = (),
    signed_plan: tuple[Task, ...] | None = None,
) -> None:
    upcoming, settings = session.state.upcoming, session.settings
    saved = saved_checks(session.project_folder)
    for command in saved:
        session.checks.confirm(command)
    subgoals, checks = limits.require_criteria(
        text, upcoming.subgoals + subgoals, saved + upcoming.checks + checks
    )
    chosen = Goal(
        catalog.new_id(),
        text,
        subgoals,
        checks,
        budget=settings.budget,
        plan=signed_plan or (),
        signed=signed_plan is not None,
        allow_test_changes=settings.allow_test_changes,
        tests_may_change=settings.tests_may_change,
    )
    session.dispatch(events.GoalStarted(chosen))
    if upcoming.subgoals or upcoming.checks:
        session.write(entries.UpcomingStored())
