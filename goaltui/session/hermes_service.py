"""Runs Hermes on one thread of its own, so that the event loop never waits for a disk."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from goaltui.goal.state import Goal
from goaltui.hermes import lessons, project, resume
from goaltui.hermes.facts import Fact, Handoff
from goaltui.hermes.folder import Folder
from goaltui.hermes.view import HermesView
from goaltui.hermes.writer import Writer
from goaltui.protocol import Emit, HermesUpdated, Noticed
from goaltui.sandbox.saved import own_change
from goaltui.session.masked_checks import as_typed, masked
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.workspace import git

T = TypeVar("T")
POLL_SECONDS = 1.0
POLLS_BETWEEN_RETRIES = 10


class HermesService:
    def __init__(self, workspace: Path, session: str, emit: Emit) -> None:
        self._writer = Writer(Folder(workspace), session, lambda: git.head(workspace))
        self._workspace = workspace
        self._emit = emit
        self._thread = ThreadPoolExecutor(1, "hermes")
        self._writes: set[asyncio.Future[None]] = set()
        self._view: HermesView | None = None
        self._warned: set[str] = set()
        self._closed = False

    def record(self, fact: Fact, goal: Goal) -> None:
        """Queues the fact, to be written in order. A problem is shown to the user, never raised."""
        if not self._closed:
            self._start(lambda: self._writer.record(fact, masked(self._workspace, goal)))

    async def watch(self) -> None:
        """Updates the sidebar now and whenever the files change, until it is cancelled."""
        seen, polls = None, 0
        while not self._closed:
            stamp = await self._run(self._writer.folder.stamp)
            polls += 1
            if stamp != seen or (self._writer.has_pending and polls % POLLS_BETWEEN_RETRIES == 0):
                seen = stamp
                self._start(self._writer.catch_up)
            await asyncio.sleep(POLL_SECONDS)

    async def flush(self) -> None:
        """Waits until every recorded fact that can be written is on disk."""
        await self._wait_for_writes()
        if self._writer.has_pending and not self._closed:
            self._start(self._writer.catch_up)
            await self._wait_for_writes()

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
        if (found := await self.read(resume.rebuild)) is None:
            return None
        checks = tuple(as_typed(self._workspace, check) for check in found.goal.checks)
        return replace(found, goal=replace(found.goal, checks=checks))

    async def status_report(self) -> str | None:
        """Returns the status report if a phase is unfinished. The sidebar shows any error."""
        with suppress(UserError):
            return await self.read(resume.unfinished_text)
        return None

    async def read(self, function: Callable[[Folder], T]) -> T:
        """Runs the function after all queued facts have been handled."""
        return await self._run(lambda: function(self._writer.folder))

    async def change(self, function: Callable[[Writer], T]) -> T:
        """Runs the function with the write lock held, and then updates the sidebar."""
        try:
            return await self._run(own_change()(lambda: function(self._writer.locked())))
        finally:
            self._start(self._writer.catch_up)
            await self._wait_for_writes()

    async def _wait_for_writes(self) -> None:
        while self._writes:
            await asyncio.wait(self._writes)

    async def _read_or_warn(self, function: Callable[[Folder], T], fallback: T) -> T:
        try:
            return await self.read(function)
        except UserError as error:
            self._emit(Noticed(str(error), "warning", "Hermes"))
            return fallback

    def _run(self, function: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, function)

    def _start(self, write: Callable[[], None]) -> None:
        def write_and_read() -> tuple[HermesView, tuple[str, ...]]:
            with own_change():
                write()
            return self._writer.view(), self._writer.problems

        task = asyncio.create_task(self._show(self._run(write_and_read)))
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)

    async def _show(self, result: asyncio.Future[tuple[HermesView, tuple[str, ...]]]) -> None:
        try:
            view, problems = await asyncio.shield(result)
        except Exception as error:  # a bug in Hermes must never stop the goal
            problems = (f"Hermes failed: {error!r}",)
            view = replace(self._view or HermesView(), problem=problems[0])
        for problem in problems:
            if problem not in self._warned:
                self._emit(Noticed(problem, "warning", "Hermes"))
        self._warned = set(problems)
        self._view = view
        self._emit(HermesUpdated(view))
