"""`goaltui attach`: opens the app on a session that is running with no terminal."""

import os
import time
from contextlib import suppress
from pathlib import Path

from goaltui.backlog import locks
from goaltui.backlog.project import Project
from goaltui.backlog.store import Store
from goaltui.cli.detach import run_detachable, sockets_folder
from goaltui.cli.detach_process import fork_at_launch
from goaltui.protocol import Submit
from goaltui.protocol.remote import RemoteCore
from goaltui.session.host import Host
from goaltui.session.launch import Launch
from goaltui.util.errors import UserError

POLL_SECONDS = 0.05


def attach(launch: Launch, wanted: str | None) -> int:
    """Opens that goal or session. With no id it opens the only one, or else the board."""
    store = Store(Project.containing(launch.workspace).state)
    sessions = _detached_sessions(launch.workspace)
    goals = {row.id: row.status for row in store.rows()}
    unfinished = [goal_id for goal_id, status in goals.items() if status in ("queued", "running")]
    if wanted in goals:
        return _open(launch, _socket_of(store, wanted))
    if wanted:
        sessions = [
            each
            for each in sessions
            if wanted in (each.stem[: len(wanted)], each.stem[-len(wanted) :])
        ]
    if len(sessions) == 1:
        return _open(launch, sessions[0])
    if sessions:
        names = ", ".join(each.stem for each in sessions)
        raise UserError(f"Several sessions are running: {names}. Name one: goaltui attach ID")
    if wanted:
        raise UserError(f"No queued goal or detached session of this folder has the id {wanted!r}.")
    if len(unfinished) == 1 and goals[unfinished[0]] == "running":
        return _open(launch, _socket_of(store, unfinished[0]))
    if not unfinished:
        raise UserError(
            "Nothing is running in the background for this folder. "
            "`goaltui --continue` opens the latest session, and `goaltui queue` lists the queue."
        )
    store.close()
    foreground, host = fork_at_launch(), Host(launch)
    host.send(Submit("/queue"))
    return run_detachable(host, launch, foreground)


def _detached_sessions(workspace: Path) -> list[Path]:
    sockets = sorted(sockets_folder(workspace).glob("*.socket"))
    return [socket for socket in sockets if locks.is_locked(socket.with_suffix(".lock"))]


def _socket_of(store: Store, goal_id: str) -> Path:
    """Returns the goal's socket. A goal that has just started needs a moment to open it."""
    while (status := store.row(goal_id).status) == "running":
        if (socket := store.socket_file(goal_id)).exists():
            return socket
        time.sleep(POLL_SECONDS)
    raise UserError(
        f"Goal {goal_id} is {status}, not running. `goaltui queue show {goal_id}` says more."
    )


def _open(launch: Launch, socket: Path) -> int:
    from goaltui.ui.launch import run_app

    def on_detach() -> None:
        with suppress(OSError):  # the terminal may be gone
            os.write(1, b"\nDetached. To watch again: goaltui attach\n")

    core = RemoteCore(socket)
    return run_app(core, launch.workspace, launch.settings, on_detach=on_detach, attached=True)
