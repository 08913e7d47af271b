"""Works through the queue, with a forked process for each goal.

Any number of runners may share a queue. A goal is claimed in a transaction and stays locked until
its process ends, so no two processes ever work on it.
"""

import fcntl
import os
import select
import socket
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress

from msgspec import Struct

from goaltui.backlog import transitions
from goaltui.backlog.api import Backlog
from goaltui.backlog.editing import with_dependencies
from goaltui.backlog.rows import PROVED, Row
from goaltui.backlog.store import Store
from goaltui.util import locks
from goaltui.util.errors import INTERNAL_ERROR, SUCCESS
from goaltui.util.text import money

POLL_SECONDS = 0.25
CRASHES = 3  # of one goal's process, after which the goal is paused

# Works on the goal with this id. It must return soon after the socket's other end has closed.
Pursue = Callable[[str, socket.socket], None]


class CostCap:
    """Limits what all of the queue's goals spend together from now on."""

    def __init__(self, store: Store, limit: float | None) -> None:
        self._store = store
        self._limit = limit
        self._before = store.total_spent()

    def reached(self) -> str | None:
        """Returns a sentence that says so if the cap is reached."""
        if self._limit is None or self._store.total_spent() - self._before < self._limit:
            return None
        return f"Together, the goals have spent the {money(self._limit)} that this run was given."


class _Process(Struct, frozen=True):
    goal_id: str
    pid: int
    link: socket.socket  # each side sees it close when the other ends


class Runner:
    def __init__(
        self, backlog: Backlog, jobs: int, cap: CostCap, only: Collection[str] = ()
    ) -> None:
        """`only` limits it to those goals and the ones that they depend on."""
        self._backlog = backlog
        self._store = backlog.store
        self._jobs = jobs
        self._cap = cap
        self._only = with_dependencies(backlog, list(only))
        self._processes: list[_Process] = []
        self._crashes: Counter[str] = Counter()
        self._presence: int | None = None
        self._stopping = False
        self._takes_capped = False

    def rows(self) -> list[Row]:
        return [row for row in self._backlog.rows() if not self._only or row.id in self._only]

    def queue_interrupted(self) -> None:
        """Takes on the goals that an earlier run left, because it was stopped or hit its cap."""
        self._takes_capped = True
        with self._store.transaction():
            for row in self.rows():
                if row.interrupted or (row.status == "queued" and row.capped):
                    self._store.apply(row.id, transitions.queue)

    def stop(self) -> None:
        """Makes `run` interrupt its goals and return. A signal handler may call it."""
        self._stopping = True

    def run(self, pursue: Pursue, on_rows: Callable[[list[Row]], None]) -> None:
        """Returns when no goal is running and none can start."""
        self._backlog.project.remember()
        self._backlog.clean_up()
        try:
            while not self._stopping and self._keep_going(pursue):
                on_rows(self.rows())
                self._wait(POLL_SECONDS)
        finally:
            self._leave()
            for process in self._processes:
                with suppress(OSError):
                    process.link.shutdown(socket.SHUT_WR)
            while self._processes:
                self._wait(None)

    def _keep_going(self, pursue: Pursue) -> bool:
        if self._presence is None and not self._only:
            self._presence = locks.try_lock(self._store.runners_file, fcntl.LOCK_SH)
        while claimed := self._claim():
            self._fork(pursue, *claimed)
        if self._processes or any(row.status == "running" for row in self.rows()):
            return True
        # Whoever adds a goal after this transaction finds the runner gone, and starts another.
        with self._store.transaction():
            running = any(row.status == "running" for row in self.rows())
            if running or self._ready() or self._recover():
                return True
            for row in self.rows() if self._cap.reached() else ():
                if row.status == "queued":  # or else the app would start it, with no cap
                    self._store.apply(row.id, transitions.hold_at_cap)
            self._leave()
            return False

    def _claim(self) -> tuple[str, int] | None:
        """Marks the next goal as running, and returns its id and its lock."""
        if not self._abandoned() and (self._is_full() or not self._ready()):
            return None  # most looks at the queue need no lock on it
        with self._store.transaction():
            self._recover()
            if self._is_full():
                return None
            for row in self._ready():
                if (lock := locks.try_lock(self._store.lock_file(row.id))) is not None:
                    self._store.socket_file(row.id).unlink(missing_ok=True)  # left by kill -9
                    self._store.apply(row.id, transitions.start)
                    return row.id, lock
        return None

    def _is_full(self) -> bool:
        return sum(row.status == "running" for row in self._store.rows()) >= self._jobs

    def _abandoned(self) -> set[str]:
        own = {process.goal_id for process in self._processes}  # their exit codes are still to come
        return self._store.abandoned() - own

    def _ready(self) -> list[Row]:
        rows = self.rows()
        proved = {row.id for row in rows if row.status in PROVED}
        ready = [row for row in rows if row.status == "queued" and proved.issuperset(row.after)]
        ready = [row for row in ready if self._takes_capped or not row.capped]
        return [] if self._stopping or self._cap.reached() else ready

    def _recover(self) -> bool:
        """Queues the goals whose processes have died. Returns whether there were any."""
        abandoned = self._abandoned()
        for row in map(self._store.row, abandoned):
            if row.stopping:
                self._store.apply(row.id, transitions.pause, row.stopping)
            elif self._crashes[row.id] >= CRASHES:
                detail = f"Its process died {CRASHES} times. The machine may be out of memory."
                self._store.apply(row.id, transitions.pause, "agent_error", detail)
            else:
                self._store.apply(row.id, transitions.queue)
        return bool(abandoned)

    def _fork(self, pursue: Pursue, goal_id: str, lock: int) -> None:
        ours, theirs = socket.socketpair()
        self._store.close()
        if pid := os.fork():
            os.close(lock)
            theirs.close()
            self._processes.append(_Process(goal_id, pid, ours))
            return
        code = INTERNAL_ERROR
        try:
            os.setsid()  # Ctrl+C must reach only the runner, which then stops its goals in order
            for link in (ours, *(process.link for process in self._processes)):
                link.close()
            self._leave()
            os.set_inheritable(lock, True)  # see `Git.run`
            pursue(goal_id, theirs)
            code = SUCCESS
        finally:
            os._exit(code)

    def _wait(self, seconds: float | None) -> None:
        ended = select.select([process.link for process in self._processes], [], [], seconds)[0]
        for process in [process for process in self._processes if process.link in ended]:
            self._crashes[process.goal_id] += os.waitpid(process.pid, 0)[1] != SUCCESS
            process.link.close()
            self._processes.remove(process)

    def _leave(self) -> None:
        if self._presence is not None:
            os.close(self._presence)
        self._presence = None
