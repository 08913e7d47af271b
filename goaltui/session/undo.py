"""Saves the user's files before the agent first changes any, so that /undo can put them back.

Nothing is saved until the agent is about to act, so the first request waits for nothing.
"""

import asyncio
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui.protocol import Noticed
from goaltui.snapshots.records import Snapshot
from goaltui.snapshots.steps import Steps
from goaltui.snapshots.store import BASELINE, SnapshotError
from goaltui.util.errors import UserError
from goaltui.util.text import one_line
from goaltui.util.threads import abandonable
from goaltui.workspace.files import shown
from goaltui.workspace.repository import resolved

if TYPE_CHECKING:
    from goaltui.session.session import Session

# As the system and git put it. At a limit on the size of files, git ends by signal 25.
_DISK_IS_FULL = re.compile("No space left|Out of diskspace|quota exceeded|File too large|code -25")


class UndoHistory:
    def __init__(self, session: "Session", is_queued: bool) -> None:
        self._session = session
        self._is_queued = is_queued  # then the files are a copy, and the user's own are elsewhere
        self.steps = Steps(session.snapshots, session.state.id)
        self.message = ""  # the user's latest
        self._lock = asyncio.Lock()
        self._step: str | int | None = None  # the goal's id, or the job's generation
        self._is_saved = False
        self._baseline: Snapshot | None = None
        self._made_by_agent: set[str] = set()  # too large to save, but not the user's

    async def before_changes(self) -> None:
        """Returns when the running job may change files."""
        job = self._session.job
        if job and (step := job.goal_id or job.generation) != self._step:
            self._session.set_activity("saving your files")
            await asyncio.shield(self._change_to(step))  # an interrupt must not leave it half open

    async def finish(self) -> None:
        """Ends the step. What changes from now on is the user's."""
        if self._step is not None:
            await asyncio.shield(self._change_to(None))

    def is_original(self, path: Path, data: bytes) -> bool:
        """Returns whether the file is as it was before the session changed anything. It blocks."""
        session, workspace = self._session, resolved(self._session.workspace)
        with suppress(SnapshotError):
            if origin := session.snapshots.steps(session.state.id).origin or self._goals_start():
                name = str(path.relative_to(workspace)) if path.is_relative_to(workspace) else ""
                return session.snapshots.restorer.holds(origin, name, data)
        return self._step is None  # only reads have happened so far

    async def _change_to(self, step: str | int | None) -> None:
        async with self._lock:
            try:
                if self._is_saved:
                    self._is_saved = False
                    self._made_by_agent |= await abandonable(self._finish)
                self._step = None
                if step is not None and not (self._is_queued and isinstance(step, str)):
                    await self._begin()
            except SnapshotError as error:
                if step is not None and _DISK_IS_FULL.search(str(error)):
                    problem = "The disk is too full to save your files, so the agent was stopped."
                    raise UserError(f"{problem} Make room, then go on.") from None
                if self._session.is_first_time("no snapshots"):
                    self._session.emit(Noticed(f"/undo will not work: {error}.", "warning"))
            self._step = step

    async def _begin(self) -> None:
        session, goal = self._session, self._session.job_goal
        title = one_line(goal.text if goal else self.message, 72)
        self._baseline = await abandonable(self._goals_start)
        step = await abandonable(self.steps.begin, title, goal.id if goal else None, self._baseline)
        self._is_saved = True
        too_large = await abandonable(session.snapshots.restorer.too_large, step.before)
        self._protect(sorted(too_large - self._made_by_agent))

    def _goals_start(self) -> Snapshot | None:
        goal = self._session.job_goal
        return self._session.snapshots.labelled(goal.id, BASELINE) if goal else None

    def _finish(self) -> set[str]:
        """Returns the paths that have become too large to save."""
        step = self.steps.finish(self._baseline)
        too_large = self._session.snapshots.restorer.too_large
        return too_large(step.after or step.before) - too_large(step.before)

    def _protect(self, paths: list[str]) -> None:
        session, sandbox = self._session, self._session.shell.sandbox
        effect = "With no sandbox, nothing stops the agent from changing them."
        if sandbox:
            sandbox.restrictions.unsaved = tuple(resolved(session.workspace / p) for p in paths)
            effect = "They are read-only for the agent, unless `sandbox_writable` names them."
        if paths and session.is_first_time("too large", *paths):
            names = one_line(", ".join(map(shown, paths)), 400)
            session.emit(Noticed(f"{names}\n{effect}", title="Too large to save for /undo"))
