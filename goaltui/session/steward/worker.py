"""The steward's orders."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from goaltui.goal.events import Finished, Judged
from goaltui.goal.state import Goal
from goaltui.judge.activity import Activity
from goaltui.session.parts import Parts
from goaltui.session.steward.inspection import Inspector
from goaltui.session.steward.preparation import Preparer
from goaltui.session.steward.rewind import rewind
from goaltui.workers.line import Line
from goaltui.workers.reports import Busy
from goaltui.workers.worker import Post, Worker

FIRST_WAIT = 60.0
LONGEST_WAIT = 900.0
EMPTY_WAIT = 5.0  # with nothing of ours running; such waits soon end in a stall


@dataclass(frozen=True, slots=True)
class Prepare:
    goal: Goal


@dataclass(frozen=True, slots=True)
class Inspect:
    goal: Goal
    activity: Activity


@dataclass(frozen=True, slots=True)
class Confirm:
    """A `done` that was given while background jobs could still change the files."""

    goal: Goal
    judged: Judged


@dataclass(frozen=True, slots=True)
class Wait:
    waits: int  # in a row, this one included


@dataclass(frozen=True, slots=True)
class Rewind:
    goal: Goal
    label: str


StewardOrder = Prepare | Inspect | Confirm | Wait | Rewind


class Steward(Worker[StewardOrder]):
    failure = "judge_error"

    def __init__(self, post: Post, parts: Parts) -> None:
        super().__init__(post)
        self._parts = parts
        self._inspector = Inspector(parts)
        self._preparer = Preparer(parts)
        self._jobs_ended = 0  # as the last turn ended

    async def perform(self, order: StewardOrder, line: Line) -> object:
        match order:
            case Prepare(goal):
                await self._parts.keeper.flush()  # the sandbox can guard .pantheon/ once it exists
                await self._inspector.begin(goal, line)
                await self._preparer.prepare(goal, line)
                await self._inspector.settle(goal)
            case Inspect(goal, activity):
                self._jobs_ended = self._parts.shell.jobs_ended
                return await self._inspector.inspect(goal, activity, line)
            case Confirm(goal, judged):
                return Judged(
                    judged.verdict, await self._inspector.confirm(goal, judged.seen, line)
                )
            case Wait(waits):
                await self._wait(waits, line)
            case Rewind(goal, label):
                return await rewind(self._parts.snapshots, goal, label, line)
        return Finished()

    async def _wait(self, waits: int, line: Line) -> None:
        shell = self._parts.shell
        jobs = shell.running_jobs()
        seconds = min((FIRST_WAIT if jobs else EMPTY_WAIT) * 2 ** min(waits - 1, 8), LONGEST_WAIT)
        line.tell(Busy("waiting for a background job" if jobs else "waiting", seconds))
        with suppress(TimeoutError):
            await asyncio.wait_for(shell.wait_for_job_end(self._jobs_ended), seconds)
