"""Saves the user's files before the agent first changes any, so that /undo can put them back.

Nothing is saved until the agent is about to act, so the first request waits for nothing.
"""

import asyncio
import time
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

SAVING_SHARE = 0.1  # of the agent's time, at most, goes to saving the files between its calls


class UndoHistory:
    def __init__(self, session: "Session", is_queued: bool) -> None:
        self._session = session
        self._is_queued = is_queued  # then the files are a copy, and the user's own are elsewhere
        self.steps = Steps(session.snapshots, session.state.id)
        self.message = ""  # the user's latest
        self._lock = asyncio.Lock()
        self._step: str | int | None = None  # the goal's id, or the job's generation
        self._is_saved = False
        self._next_save = 0.0
        self._baseline: Snapshot | None = None
        self._made_by_agent: set[str] = set()  # too large to save, but not the user's

    async def before_changes(self) -> None:
        """Returns when the running job may change files. A full disk raises UserError."""
        job = self._session.job
        if job and not (self._is_queued and job.goal_id):
            await asyncio.shield(self._save(job.goal_id or job.generation))  # or it stays half open

    async def finish(self) -> None:
        """Ends the step. What changes from now on is the user's."""
        await asyncio.shield(self._save(None))

    def is_original(self, path: Path, data: bytes) -> bool:
        """Returns whether the file is as it was before the session changed anything. It blocks."""
        session, workspace = self._session, resolved(self._session.workspace)
        with suppress(SnapshotError):
            if origin := session.snapshots.steps(session.state.id).origin or self._goals_start():
                name = str(path.relative_to(workspace)) if path.is_relative_to(workspace) else ""
                return session.snapshots.restorer.holds(origin, name, data)
        return self._step is None  # only reads have happened so far

    async def _save(self, step: str | int | None) -> None:
        async with self._lock:
            started, is_new = time.monotonic(), step != self._step
            if not is_new and not (self._is_saved and started >= self._next_save):
                return
            if is_new and self._is_saved:
                self._is_saved, self._step = False, None
                with suppress(UserError):  # an open step can still be undone
                    self._made_by_agent |= await abandonable(self._finish)
            try:
                if not is_new:
                    await abandonable(self.steps.save_midway, self._baseline)
                elif step is not None:
                    await self._begin()
            except SnapshotError as error:
                if self._session.is_first_time("no snapshots"):
                    self._session.emit(Noticed(f"/undo will not work: {error}.", "warning"))
            self._step, self._next_save = (
                step,
                started + (time.monotonic() - started) / SAVING_SHARE,
            )

    async def _begin(self) -> None:
        session, goal = self._session, self._session.job_goal
        session.set_activity("saving your files")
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
