"""Runs Hermes on one thread of its own, so that the event loop never waits for a disk."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from goaltui.goal.state import Goal
from goaltui.hermes import lessons, project, resume
from goaltui.hermes.facts import Fact, Handoff
from goaltui.hermes.folder import Folder
from goaltui.hermes.view import HermesView
from goaltui.hermes.writer import Writer
from goaltui.protocol import Emit, HermesUpdated, Noticed
from goaltui.util.errors import UserError
from goaltui.workspace import git

T = TypeVar("T")
POLL_SECONDS = 1.0
POLLS_BETWEEN_RETRIES = 10


class HermesService:
    def __init__(self, workspace: Path, session: str, emit: Emit) -> None:
        self._writer = Writer(Folder(workspace), session, lambda: git.head(workspace))
        self._emit = emit
        self._thread = ThreadPoolExecutor(1, "hermes")
        self._jobs: set[asyncio.Future[None]] = set()
        self._view: HermesView | None = None
        self._warned: set[str] = set()
        self._closed = False

    def record(self, fact: Fact, goal: Goal) -> None:
        """Returns at once. Facts reach the disk in order; a problem is shown, never raised."""
        if not self._closed:
            self._start(lambda: self._writer.record(fact, goal))

    async def watch(self) -> None:
        """Shows the files, then follows edits to them, until it is cancelled."""
        seen, polls = None, 0
        while not self._closed:
            stamp = await self._run(self._writer.folder.stamp)
            polls += 1
            if stamp != seen or (self._writer.is_behind and polls % POLLS_BETWEEN_RETRIES == 0):
                seen = stamp
                self._start(self._writer.catch_up)
            await asyncio.sleep(POLL_SECONDS)

    async def flush(self) -> None:
        """Waits until every recorded fact that can be written is on disk."""
        await self._settle()
        if self._writer.is_behind and not self._closed:
            self._start(self._writer.catch_up)
            await self._settle()

    async def close(self) -> None:
        await self.flush()
        if not self._closed:
            self._closed = True
            await self._run(self._writer.close)
            self._thread.shutdown(wait=False)

    async def lessons(self) -> str:
        return await self._read_or_warn(lessons.for_agent, "")

    async def sensors(self) -> tuple[str, ...]:
        return await self._read_or_warn(project.sensors, ())

    async def handoff(self) -> Handoff | None:
        return await self.read(resume.rebuild)

    async def snapshot_text(self) -> str | None:
        """None unless a phase is unfinished. A blocked report is the sidebar's to show."""
        with suppress(UserError):
            return await self.read(resume.unfinished_text)
        return None

    async def read(self, job: Callable[[Folder], T]) -> T:
        """Runs the job after the facts that were recorded before it."""
        return await self._run(lambda: job(self._writer.folder))

    async def change(self, job: Callable[[Writer], T]) -> T:
        """Runs the job with the write lock held, and shows what it changed."""
        try:
            return await self._run(lambda: job(self._writer.locked()))
        finally:
            self._start(self._writer.catch_up)
            await self._settle()

    async def _settle(self) -> None:
        while self._jobs:
            await asyncio.wait(self._jobs)

    async def _read_or_warn(self, job: Callable[[Folder], T], fallback: T) -> T:
        try:
            return await self.read(job)
        except UserError as report:
            self._emit(Noticed(str(report), "warning", "Hermes"))
            return fallback

    def _run(self, job: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, job)

    def _start(self, write: Callable[[], None]) -> None:
        def write_and_look() -> tuple[HermesView, tuple[str, ...]]:
            write()
            return self._writer.view(), self._writer.problems

        job = asyncio.create_task(self._show(self._run(write_and_look)))
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)

    async def _show(self, looked: asyncio.Future[tuple[HermesView, tuple[str, ...]]]) -> None:
        try:
            view, problems = await asyncio.shield(looked)
        except Exception as error:  # a fault in the bookkeeping must never stop the goal
            problems = (f"Hermes failed: {error!r}",)
            view = replace(self._view or HermesView(), problem=problems[0])
        for problem in problems:
            if problem not in self._warned:
                self._emit(Noticed(problem, "warning", "Hermes"))
        self._warned = set(problems)
        self._view = view
        self._emit(HermesUpdated(view))
