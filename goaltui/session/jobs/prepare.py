"""The job that runs when a goal starts or resumes, while the user is probably still there."""

import asyncio

from goaltui.agent import prompts
from goaltui.goal import events
from goaltui.proof.candidates import candidates
from goaltui.protocol import Noticed
from goaltui.session.jobs.baseline import inherit_baseline
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.jobs.references import store_references
from goaltui.session.questions import confirm_check, yes_or_no
from goaltui.session.session import Session
from goaltui.util.threads import import_module

_WITHOUT_SNAPSHOTS = "The goal goes on without the test guard, the judge's diff, /diff and /rewind."
_ALLOW_EVERYTHING = yes_or_no(
    "Allow everything for this goal?",
    "The agent would run any command and change any file without asking, with no sandbox. "
    "Otherwise each command waits for you, and the goal pauses if you are away.",
    "Allow everything",
    "Ask each time",
)


async def prepare(session: Session, channel: JobChannel) -> None:
    """Takes the first snapshot, asks any questions, and runs each check for the first time."""
    goal = channel.goal
    if goal.total.turns:
        session.progress.forget_timeouts()
    await session.hermes.flush()  # the sandbox can protect .pantheon/ only once it exists
    channel.busy("taking a snapshot")
    await store_references(session, goal)
    await inherit_baseline(session, goal)
    if (problem := await session.files.begin(goal)) and session.is_first_time("no snapshots"):
        session.emit(Noticed(f"No snapshots: {problem}. {_WITHOUT_SNAPSHOTS}", "warning"))
    if session.permissions.mode == "ask" and ("offered", goal.id) not in session.done_once:
        answer = await channel.ask_user(_ALLOW_EVERYTHING)
        session.permissions.allow_everything = answer.choice == "yes"
        session.done_once.add(("offered", goal.id))
    if not goal.total.turns and ("prepared", goal.id) not in session.done_once:
        await _add_sensors(session, channel)
        await _try_checks(session, channel)
        if lessons := await session.hermes.lessons():
            session.note(prompts.lessons(lessons))
        if images := await session.mentioned_images("\n".join(goal.criteria)):
            session.note(prompts.GOAL_IMAGES, images)
        session.done_once.add(("prepared", goal.id))
    await session.files.current_tree(channel.goal)


async def _add_sensors(session: Session, channel: JobChannel) -> None:
    """Adds the commands of .pantheon/config.json as checks, if the user confirms them."""
    sensors = dict.fromkeys(await session.hermes.sensors())
    offered = [command for command in sensors if command not in channel.goal.checks]
    for command in offered:
        if session.checks.is_confirmed(command):
            continue
        question = confirm_check(command, ".pantheon/config.json", "Skip it")
        if (await channel.ask_user(question)).choice == "yes":
            session.checks.confirm(command)
        else:
            skipped = (
                f"Skipped a sensor of .pantheon/config.json that you have not confirmed: {command}"
            )
            session.emit(Noticed(f"{skipped}\n--check or /check adds it.", "warning"))
    if confirmed := tuple(filter(session.checks.is_confirmed, offered)):
        goal = channel.goal
        checks = tuple(dict.fromkeys(goal.checks + confirmed))
        session.dispatch(events.CriteriaChanged(goal.text, goal.subgoals, checks))


async def _try_checks(session: Session, channel: JobChannel) -> None:
    def may_have_tests() -> bool:
        folders = {session.project_folder, session.workspace}
        return session.settings.auto_check and any(map(candidates, folders))

    if bool(channel.goal.checks) or await asyncio.to_thread(may_have_tests):
        await import_module("goaltui.session.jobs.first_runs")  # slow, so not without need
        from goaltui.session.jobs.first_runs import try_checks

        await try_checks(session, channel)
