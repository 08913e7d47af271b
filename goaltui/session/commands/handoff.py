"""Hermes's commands, and taking up a goal from its files where there is no session."""

from dataclasses import replace

from goaltui import limits
from goaltui.goal import events
from goaltui.hermes.facts import Handoff
from goaltui.protocol import GoalSet, Noticed
from goaltui.session import entries
from goaltui.session.coordinator import Coordinator
from goaltui.session.hermes_commands import run_command
from goaltui.session.questions import confirm_check
from goaltui.util.errors import UserError


async def take_up(session: Coordinator) -> None:
    async def confirm_and_resume(found: Handoff) -> None:
        if await _adopt(session, found):
            session.dispatch(events.Resumed())

    if not (found := await session.parts.keeper.handoff()):
        raise UserError("There is no goal to resume, in this session or in .pantheon/.")
    if session.parts.unattended or not _unconfirmed(session, found):
        await confirm_and_resume(found)
    else:
        session.errands.start(confirm_and_resume(found), "waiting for you")


def pantheon(session: Coordinator, name: str, argument: str) -> None:
    async def run() -> None:
        keeper, ask = session.parts.keeper, session.questions.ask
        session.emit(await run_command(keeper, name, argument, session.loop.goal, ask))
        if jumping:
            await _follow_jump(session)

    jumping = name == "pantheon:jump" and bool(argument)
    if jumping and session.loop.active:
        raise UserError("Pause the goal before you jump to a checkpoint.")
    session.errands.start(run(), "Hermes is at work")


async def _follow_jump(session: Coordinator) -> None:
    """The session's goal must match the restored files, or its next update would undo the jump."""
    if found := await session.parts.keeper.handoff():
        await _adopt(session, found)
    elif session.loop.unfinished:
        session.dispatch(events.Adopted(None))


def _unconfirmed(session: Coordinator, found: Handoff) -> list[str]:
    return [c for c in found.goal.checks if not session.parts.checks.is_confirmed(c)]


async def _adopt(session: Coordinator, found: Handoff) -> bool:
    before, settings, upcoming = session.loop.goal, session.settings, session.record.upcoming
    for command in _unconfirmed(session, found):
        await _confirm(session, command)
    if session.loop.goal is not before:  # the user has moved on meanwhile
        return False
    text = limits.require_text(found.goal.text, "goal", limits.GOAL_CHARACTERS)
    confirmed = tuple(filter(session.parts.checks.is_confirmed, found.goal.checks))
    subgoals, checks = limits.require_criteria(
        text, found.goal.subgoals + upcoming.subgoals, confirmed + upcoming.checks
    )
    goal = replace(found.goal, subgoals=subgoals, checks=checks, status="paused", reason="reload")
    goal = replace(goal, budget=settings.budget, allow_test_changes=settings.allow_test_changes)
    if before and before.id == goal.id:
        goal = replace(goal, budget=before.budget, total=before.total, accepted=before.accepted)
    session.dispatch(events.Adopted(goal))
    session.write(entries.UpcomingStored())
    session.emit(GoalSet(text, subgoals, checks))
    session.emit(Noticed("The goal and its tasks were rebuilt from .pantheon/."))
    session.note(found.brief)
    return True


async def _confirm(session: Coordinator, command: str) -> None:
    if session.parts.unattended:
        raise UserError(
            f"SPEC.md names a check that you have not confirmed: {command}\n"
            "Pass it with --check to confirm it, or resume in the app."
        )
    question = confirm_check(command, "SPEC.md in .pantheon/", "Drop it")
    if (await session.questions.ask(question)).choice == "yes":
        session.parts.checks.confirm(command)
