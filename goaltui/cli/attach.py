"""`goaltui attach`: opens the app on a session that is running with no terminal."""

import os
import time
from contextlib import closing, suppress
from pathlib import Path

from goaltui.backlog.project import Project
from goaltui.backlog.store import Store
from goaltui.cli.detach import run_detachable, sockets_folder
from goaltui.cli.detach_process import fork_at_launch
from goaltui.protocol.remote import RemoteCore
from goaltui.session.host import Host
from goaltui.session.launch import Launch
from goaltui.util import locks
from goaltui.util.errors import UserError

POLL_SECONDS = 0.05


def find_socket(workspace: Path, wanted: str | None) -> Path | None:
    """Finds that goal or session, or with no id the only one. Returns None to open the board."""
    sessions = _detached_sessions(workspace)
    with closing(Store(Project.containing(workspace))) as store:
        goals = {row.id: row.status for row in store.rows()}
        unfinished = [each for each, status in goals.items() if status in ("queued", "running")]
        if wanted in goals:
            return _socket_of(store, wanted)
        if not wanted and not sessions and [goals[each] for each in unfinished] == ["running"]:
            return _socket_of(store, unfinished[0])
    if wanted:
        return _named(sessions, wanted)
    if len(sessions) > 1:
        names = ", ".join(each.stem for each in sessions)
        raise UserError(f"Several sessions are running: {names}. Name one: goaltui attach ID")
    if not sessions and not unfinished:
        raise UserError(
            "Nothing is running in the background for this folder. "
            "`goaltui --continue` opens the latest session, and `goaltui queue` lists the queue."
        )
    return sessions[0] if sessions else None


def attach(launch: Launch, socket: Path | None) -> int:
    """Opens the app on the session at `socket`, or else on the board."""
    if socket is None:
        foreground = fork_at_launch()
        return run_detachable(Host(launch), launch, foreground, on_board=True)
    from goaltui.ui.launch import run_app

    core = RemoteCore(socket)
    return run_app(core, launch.workspace, launch.settings, on_detach=_say_goodbye, attached=True)


def _named(sessions: list[Path], wanted: str) -> Path:
    """Finds a session by the start or the end of its id, as `--resume` does."""
    found = [
        each for each in sessions if each.stem.startswith(wanted) or each.stem.endswith(wanted)
    ]
    if len(found) != 1:
        raise UserError(f"{wanted!r} is not the id of a queued goal, or of one detached session.")
    return found[0]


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


def _say_goodbye() -> None:
    with suppress(OSError):  # the terminal may be gone
        os.write(1, b"\nDetached. To watch again: goaltui attach\n")
