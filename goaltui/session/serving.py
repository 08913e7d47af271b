"""Sets a session going, and feeds it the user's commands in order."""

import asyncio
from dataclasses import replace
from pathlib import Path

from goaltui import config, protocol
from goaltui.goal import events
from goaltui.model.lazy import LazyModel
from goaltui.protocol import Command, Emit, InputReturned, Noticed
from goaltui.session import parts, slash
from goaltui.session.commands import criteria, goal
from goaltui.session.commands.router import Switch, route
from goaltui.session.coordinator import Coordinator
from goaltui.session.host import Launch
from goaltui.session.record import Record
from goaltui.util.errors import UserError
from goaltui.workers.worker import failure_of

_CANNOT_ASK = (
    "`goaltui run` cannot ask for permission. Use --permissions sandbox (it needs bubblewrap), "
    "or --permissions full to run every command unconfined."
)


async def serve(
    launch: Launch, record: Record, commands: asyncio.Queue[Command], emit: Emit
) -> Launch | None:
    """Returns the session to open next, if any."""
    return await _serve_one(await _open(launch, record, emit), launch, commands, emit)


async def _open(launch: Launch, record: Record, emit: Emit) -> Coordinator:
    settings = launch.settings
    make_model = launch.model or (
        lambda: LazyModel(settings.base_url, settings.stream_idle_timeout)
    )
    model = make_model()
    if launch.unattended:
        problem, (mode, no_sandbox) = await asyncio.gather(
            model.problem(), parts.permission_mode(launch.workspace, settings)
        )
        if problem or mode == "ask":
            raise UserError(problem or " ".join(filter(None, (no_sandbox, _CANNOT_ASK))))
    else:
        mode, no_sandbox = await parts.permission_mode(launch.workspace, settings)
    if no_sandbox:
        emit(Noticed(f"{no_sandbox} Each command will ask first.", "warning", "No sandbox"))
    assembled = parts.assemble(
        launch.workspace, settings, mode, model, record.id, emit, launch.unattended
    )
    return Coordinator(record, settings, assembled, emit)


async def _serve_one(
    session: Coordinator, launch: Launch, commands: asyncio.Queue[Command], emit: Emit
) -> Launch | None:
    serving = asyncio.create_task(session.run())
    obeying = asyncio.create_task(_obey(session, launch, commands))
    greeting = asyncio.create_task(_greet(session, emit))
    switch: Switch | None = None
    try:
        await asyncio.wait([serving, obeying], return_when=asyncio.FIRST_COMPLETED)
        if serving.done():
            serving.result()  # it ends only by an internal error
        switch, following = obeying.result()
    finally:
        obeying.cancel()
        greeting.cancel()
        await session.close("reload" if switch and switch.reload else "interrupted")
        serving.cancel()
        await asyncio.gather(serving, obeying, greeting, return_exceptions=True)
    if switch and following and switch.reload and switch.journal:  # its lock is free only now
        return replace(following, record=await _reloaded(switch.journal, launch.workspace))
    return following


async def _reloaded(journal: Path, workspace: Path) -> Record:
    try:
        record = await asyncio.to_thread(Record.reopen, journal)
        record.remark = record.remark or Noticed("The settings and the session were reloaded.")
    except UserError as error:
        record = Record.new(workspace)
        record.remark = Noticed(f"{error} This is a new session.", "error")
    return record


async def _greet(session: Coordinator, emit: Emit) -> None:
    """What is true of this launch only, so it stays out of the journal."""
    if session.parts.unattended:
        return
    if session.loop.goal is None and (snapshot := await session.parts.keeper.snapshot_text()):
        text = f"{snapshot}\n\n/goal resume takes this work up."
        if session.loop.goal is None:
            emit(Noticed(text, title="Unfinished work in .pantheon/"))
    if problem := await session.parts.model.problem():
        emit(Noticed(problem, "warning", "Not set up yet"))
    elif session.record.conversation.messages:  # the footer shows how full the window is
        session.reception.window = await session.parts.model.window(session.settings.model)
        session.changed()


async def _obey(
    session: Coordinator, launch: Launch, commands: asyncio.Queue[Command]
) -> tuple[Switch | None, Launch | None]:
    rows = (protocol.CommandHelp(s.name, s.usage, s.description, s.aliases) for s in slash.TABLE)
    session.emit(protocol.CommandsListed(tuple(rows)))
    _apply_launch(session, launch)
    while not isinstance(command := await commands.get(), protocol.Close):
        try:
            if switch := await route(session, command):
                return switch, await _following(launch, session, switch)
        except Exception as error:
            if launch.unattended:
                raise
            session.emit(Noticed(failure_of(error, "agent_error").detail, "error"))
            if isinstance(command, protocol.Submit):
                session.emit(InputReturned(command.text))
    return None, None


def _apply_launch(session: Coordinator, launch: Launch) -> None:
    if session.loop.active:
        session.halt("reload", "The session was reopened.")
    if launch.amends_goal and (reopened := session.loop.unfinished):
        budget = goal.with_settings(reopened.budget, config.for_this_launch(launch.flags))
        session.dispatch(events.Tuned(budget, launch.settings.allow_test_changes))
        known = reopened.checks
        criteria.store(session, reopened.subgoals + launch.subgoals, known + launch.checks)
        criteria.try_new_checks(session, known)
    else:
        upcoming = session.record.upcoming
        subgoals, checks = upcoming.subgoals + launch.subgoals, upcoming.checks + launch.checks
        criteria.store_for_next_goal(session, subgoals, checks)
    session.changed()


async def _following(launch: Launch, session: Coordinator, switch: Switch) -> Launch:
    """Whatever can be refused is done while the present session is still open."""
    settings = config.load(launch.flags) if switch.reload else session.settings
    reopen = switch.journal if not switch.reload else None
    record = await asyncio.to_thread(Record.reopen, reopen) if reopen else None
    return replace(
        launch, settings=settings, record=record, subgoals=(), checks=(), amends_goal=False
    )
