"""Keeps track of the commands that run in the background. The agent knows them as jobs."""

import asyncio
import time
from dataclasses import dataclass, field

from goaltui.sandbox.launcher import Launcher
from goaltui.sandbox.output import RESULT_CHARACTERS
from goaltui.sandbox.process import Process
from goaltui.util.errors import ToolError
from goaltui.util.text import clip, duration, one_line

ENDED_JOBS_KEPT = 20
NEWS_OUTPUT_CHARACTERS = 2_000


@dataclass(slots=True)
class BackgroundCommand:
    id: int
    command: str
    process: Process
    launcher: Launcher
    left_behind: bool  # by a command that has returned, so its exit code says nothing of the job
    began: float = field(default_factory=time.monotonic)
    end_reported: bool = False

    @property
    def running(self) -> bool:
        return not self.process.ended.is_set()

    @property
    def exit_code(self) -> int | None:
        unknown = self.running or self.left_behind or self.process.stopped
        return None if unknown else self.process.exit_code

    @property
    def headline(self) -> str:
        if self.running:
            state = f"has been running for {duration(time.monotonic() - self.began)}"
        elif self.process.stopped:
            state = "was stopped"
        elif self.process.failure:
            state = f"could not start: {self.process.failure}"
        elif self.exit_code is None:
            state = "has ended; its exit code is not known"
        else:
            state = f"ended with exit code {self.exit_code}"
        return f"Job {self.id} (`{one_line(self.command, 200)}`) {state}."

    def report(self, output: str) -> str:
        hint = self.launcher.explain(self.command, output, failed=bool(self.exit_code))
        return "\n".join(filter(None, [self.headline, output.rstrip("\n"), hint]))


class BackgroundCommands:
    def __init__(self) -> None:
        self.ended = 0
        self._jobs: dict[int, BackgroundCommand] = {}
        self._last_id = 0
        self._next_end = asyncio.Event()

    def add(
        self, command: str, process: Process, launcher: Launcher, *, left_behind: bool
    ) -> BackgroundCommand:
        self._last_id += 1
        job = self._jobs[self._last_id] = BackgroundCommand(
            self._last_id, command, process, launcher, left_behind
        )
        process.detach()
        process.on_end = self._count_end
        if not job.running:
            self._count_end()
        return job

    def all(self) -> list[BackgroundCommand]:
        return list(self._jobs.values())

    def get(self, job_id: int) -> BackgroundCommand:
        if job_id not in self._jobs:
            known = ", ".join(map(str, self._jobs)) or "none"
            raise ToolError(f"There is no job {job_id}. Known jobs: {known}.")
        return self._jobs[job_id]

    async def wait_for_end(self, seen: int) -> None:
        while self.ended <= seen:
            await self._next_end.wait()

    def news(self) -> str:
        """Reports each command that has ended, once."""
        reports = []
        for job in self._jobs.values():
            if not job.running and not job.end_reported:
                job.end_reported = True
                reports.append(job.report(job.process.output.text(NEWS_OUTPUT_CHARACTERS)))
        return clip("\n\n".join(reports), RESULT_CHARACTERS)

    def _count_end(self) -> None:
        self.ended += 1
        self._next_end.set()
        self._next_end = asyncio.Event()
        reported = [job.id for job in self._jobs.values() if job.end_reported]
        for job_id in reported[:-ENDED_JOBS_KEPT]:
            del self._jobs[job_id]
