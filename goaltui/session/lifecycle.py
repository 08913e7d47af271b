"""Opens a session, feeds it the user's commands in order, and closes it."""

import asyncio
from contextlib import suppress
from pathlib import Path

from goaltui import config, protocol
from goaltui.agent import choice
from goaltui.config import BUILTIN, PermissionMode
from goaltui.goal import events
from goaltui.hermes.folder import Blocked, Folder
from goaltui.model.api import Model
from goaltui.protocol import Command, Emit, InputReturned, Noticed
from goaltui.sandbox.choice import WAYS_ON, permission_mode
from goaltui.session.commands import agents, budget, criteria, queue
from goaltui.session.commands.router import Router
from goaltui.session.coordinator import Coordinator
from goaltui.session.failures import explain
from goaltui.session.launch import Launch
from goaltui.session.roles import with_stored_agents
from goaltui.session.session import Session, Switch
from goaltui.session.state import SessionState
from goaltui.util import debug_log, secrets
from goaltui.util.errors import UserError
from goaltui.util.records import replace

CLOSE_CHECK_SECONDS = 0.1
_CANNOT_ASK = (
    "A goal that runs unattended cannot ask for permission, so it needs the sandbox, "
    "or --permissions full to run every command with no sandbox."
)


async def run_session(
    launch: Launch, state: SessionState, commands: asyncio.Queue[Command], emit: Emit
) -> Launch | None:
    """Returns the session to open next, if the user asked for one."""
    launch = with_stored_agents(launch, state)
    session = await _open(launch, state, emit)
    coordinator = Coordinator(session)
    workers = asyncio.create_task(coordinator.run())
    reader = asyncio.create_task(_read_commands(session, launch, commands))
    greeting = asyncio.create_task(_greet(session, commands, emit))
    try:
        await asyncio.wait([workers, reader], return_when=asyncio.FIRST_COMPLETED)
        if workers.done():
            workers.result()  # it ends only by an internal error
        following = reader.result()
    finally:
        reader.cancel()
        greeting.cancel()
        switch = session.switch
        await coordinator.close("reload" if switch and switch.reload else "interrupted")
        workers.cancel()
        await asyncio.gather(workers, reader, greeting, return_exceptions=True)
    if following and switch and switch.reload and switch.journal:  # its lock is free only now
        return replace(following, state=await _reloaded(switch.journal, launch.workspace))
    return following


async def _open(launch: Launch, state: SessionState, emit: Emit) -> Session:
    if launch.settings.debug:
        debug_log.start()
    model = make_model(launch)
    if launch.unattended:
        mode = await require_unattended(launch, model)
    else:
        mode, no_sandbox = await asyncio.to_thread(
            permission_mode, launch.workspace, launch.settings
        )
        if no_sandbox:
            emit(Noticed(f"{no_sandbox} Each command will ask first.", "warning", "No sandbox"))
    secrets.remember_env_files(launch.project or launch.workspace)
    await choice.load(*launch.settings.agents)
    return Session(launch, state, model, mode, emit)


def make_model(launch: Launch) -> Model | None:
    if launch.model:
        return launch.model()
    return choice.model_for(launch.settings, *launch.settings.agents)


async def require_unattended(launch: Launch, model: Model | None) -> PermissionMode:
    """Returns the permission mode. Raises UserError if a goal cannot run with nobody there."""
    choosing = asyncio.to_thread(permission_mode, launch.workspace, launch.settings)
    checking = choice.problem(launch.project or launch.workspace, model, *launch.settings.agents)
    problem, (mode, no_sandbox) = await asyncio.gather(checking, choosing)
    if problem or mode == "ask":
        raise UserError(problem or (f"{no_sandbox} {WAYS_ON}" if no_sandbox else _CANNOT_ASK))
    return mode


async def _greet(session: Session, commands: asyncio.Queue[Command], emit: Emit) -> None:
    """Shows the start-up notices, which are not stored in the journal."""
    if not session.questions.attended:
        return
    if session.goal is None and (snapshot := await session.hermes.status_report()):
        text = f"{snapshot}\n\n/goal resume continues this work."
        if session.goal is None:
            emit(Noticed(text, title="Unfinished work in .pantheon/"))
    if waiting := await asyncio.to_thread(queue.waiting_notice, session):
        emit(waiting)
    model, in_use = session.model, session.settings.agents
    problem = await choice.problem(session.project_folder, model, *in_use)
    if problem and in_use == (BUILTIN, BUILTIN):
        if name := await agents.offer(session, problem, emit):
            commands.put_nowait(protocol.Submit(f"/agent {name}"))
        return
    try:
        if problem:
            raise UserError(problem)
        await session.roles.start()
    except UserError as error:
        emit(Noticed(explain(error), "warning", "Not set up yet"))
        return
    if model and not session.roles.other and session.state.message_count:
        session.context_window = await model.window(session.settings.model)  # for the footer
        session.status_changed()


async def _start_agents(session: Session, commands: asyncio.Queue[Command]) -> None:
    """Raises UserError if one cannot start. The commands wait, but a `Close` ends the wait."""
    with suppress(Blocked):  # the sandbox can guard it only once it exists
        Folder(session.workspace).create()
    starting, held = asyncio.create_task(session.roles.start()), []
    try:
        while not (starting.done() or protocol.Close() in held):
            await asyncio.wait([starting], timeout=CLOSE_CHECK_SECONDS)
            held += [commands.get_nowait() for _ in range(commands.qsize())]
        if starting.done():
            starting.result()
    finally:
        starting.cancel()
        for command in held:
            commands.put_nowait(command)
        await asyncio.wait([starting])


async def _read_commands(
    session: Session, launch: Launch, commands: asyncio.Queue[Command]
) -> Launch | None:
    router = Router(session)
    await session.project.open()
    if launch.unattended and set(session.settings.agents) != {BUILTIN}:
        await _start_agents(session, commands)
    _apply_launch(session, launch)
    while not isinstance(command := await commands.get(), protocol.Close):
        pending = router.split_paste(command)
        try:
            while pending:
                await router.handle(pending[0])
                if session.switch:
                    return await _next_launch(launch, session, session.switch)
                del pending[0]
        except Exception as error:
            session.switch = None
            if launch.unattended and not session.questions.attended:
                raise
            session.emit(Noticed(explain(error), "error"))
        finally:
            unused = pending[1:] if session.switch else pending
            if lines := [each.text for each in unused if isinstance(each, protocol.Submit)]:
                session.emit(InputReturned("\n".join(lines)))
    return None


def _apply_launch(session: Session, launch: Launch) -> None:
    """Applies the command line's budgets, subgoals and checks."""
    if session.is_pursuing:
        session.dispatch(events.PauseRequested("reload", "The session was reopened."))
    if launch.amends_goal and (reopened := session.unfinished_goal):
        limits = budget.with_settings(reopened.budget, config.for_this_launch(launch.flags))
        session.dispatch(events.BudgetChanged(limits, session.settings.allow_test_changes))
        known = reopened.checks
        criteria.store(session, reopened.subgoals + launch.subgoals, known + launch.checks)
        criteria.try_new_checks(session, known)
    else:
        upcoming = session.state.upcoming
        subgoals, checks = upcoming.subgoals + launch.subgoals, upcoming.checks + launch.checks
        criteria.store_for_next_goal(session, subgoals, checks)
    if launch.note:
        session.note(launch.note)
    session.status_changed()


async def _next_launch(launch: Launch, session: Session, switch: Switch) -> Launch:
    """Does whatever can fail while the present session is still open."""
    settings = config.load({**launch.flags, **switch.flags}) if switch.reload else session.settings
    reopen = None if switch.reload else switch.journal
    state = await asyncio.to_thread(SessionState.reopen, reopen) if reopen else None
    flags = {k: v for k, v in launch.flags.items() if k not in session.state.models}
    return replace(
        launch,
        flags=flags | dict(switch.flags),
        settings=settings,
        state=state,
        subgoals=(),
        checks=(),
        note="",
        amends_goal=False,
    )


async def _reloaded(journal: Path, workspace: Path) -> SessionState:
    try:
        state = await asyncio.to_thread(SessionState.reopen, journal)
        state.remark = state.remark or Noticed("The settings and the session were reloaded.")
    except UserError as error:
        state = SessionState.new(workspace)
        state.remark = Noticed(f"{error} This is a new session.", "error")
    return state
