"""Rebuilds a goal from Hermes's files, where there is no session that holds it."""

from goaltui import limits
from goaltui.goal import events
from goaltui.hermes.facts import Handoff
from goaltui.protocol import GoalSet, Noticed
from goaltui.session import entries
from goaltui.session.questions import confirm_check
from goaltui.session.session import Session
from goaltui.util.errors import UserError
from goaltui.util.records import replace


async def resume(session: Session) -> None:
    async def confirm_and_resume(found: Handoff) -> None:
        if await adopt(session, found):
            session.dispatch(events.Resumed())

    if not (found := await session.hermes.handoff()):
        raise UserError("There is no goal to resume, in this session or in .pantheon/.")
    if not session.questions.attended or not _unconfirmed(session, found):
        await confirm_and_resume(found)
    else:
        session.background.start(confirm_and_resume(found), "waiting for you")


def _unconfirmed(session: Session, found: Handoff) -> list[str]:
    return [c for c in found.goal.checks if not session.checks.is_confirmed(c)]


async def adopt(session: Session, found: Handoff) -> bool:
    before, settings, upcoming = session.goal, session.settings, session.state.upcoming
    for command in _unconfirmed(session, found):
        await _confirm(session, command)
    if session.goal is not before:  # the user has changed the goal meanwhile
        return False
    text = limits.require_text(found.goal.text, "goal", limits.GOAL_CHARACTERS)
    confirmed = tuple(filter(session.checks.is_confirmed, found.goal.checks))
    subgoals, checks = limits.require_criteria(
        text, found.goal.subgoals + upcoming.subgoals, confirmed + upcoming.checks
    )
    goal = replace(found.goal, subgoals=subgoals, checks=checks, status="paused", reason="reload")
    goal = replace(goal, budget=settings.budget, allow_test_changes=settings.allow_test_changes)
    goal = replace(goal, handover=found.handover)
    if before and before.id == goal.id:
        goal = replace(goal, budget=before.budget, total=before.total, accepted=before.accepted)
    session.dispatch(events.Adopted(goal))
    session.write(entries.UpcomingStored())
    session.emit(GoalSet(text, subgoals, checks))
    session.emit(Noticed("The goal and its tasks were rebuilt from .pantheon/."))
    session.note(found.brief)
    return True


async def _confirm(session: Session, command: str) -> None:
    if not session.questions.attended:
        raise UserError(
            f"SPEC.md names a check that you have not confirmed: {command}\n"
            "Pass it with --check to confirm it, or resume in the app."
        )
    question = confirm_check(command, "SPEC.md in .pantheon/", "Drop it")
    if (await session.questions.ask(question)).choice == "yes":
        session.checks.confirm(command)
