"""Has the judge and the examiner assess work outside any session, for `goaltui verify --goal`."""

import asyncio
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from goaltui.agent.query import Unreadable
from goaltui.config import Settings
from goaltui.goal.decision import Observation, decide, is_done
from goaltui.goal.state import CheckResult, Goal, Review
from goaltui.judge.activity import Activity
from goaltui.judge.evidence import Evidence
from goaltui.judge.work import Work, add_changes
from goaltui.model import prices
from goaltui.model.api import Model, ModelError, Usage
from goaltui.model.lazy import LazyModel
from goaltui.proof.copies import Copies
from goaltui.proof.prover import Prover
from goaltui.protocol import Answer, Event, Question
from goaltui.tools.file_tools import reading_tools
from goaltui.util.errors import UserError
from goaltui.util.text import money
from goaltui.workers.assessment import Assessor
from goaltui.workers.worker import Worker
from goaltui.workspace.permissions import Permissions
from goaltui.workspace.snapshots.store import Snapshots


async def judge_and_examine(
    workspace: Path,
    settings: Settings,
    snapshots: Snapshots,
    copies: Copies,
    prover: Prover,
    goal: Goal,
    trees: tuple[str, str],
    results: tuple[CheckResult, ...],
    may_run_commands: bool,
) -> Review:
    """`trees` are the baseline and the present, stored under the goal's id. Raises UserError."""
    model = LazyModel(settings.base_url, settings.stream_idle_timeout, settings.context_window)
    if problem := await model.problem():
        raise UserError(problem)
    judge: Worker[Model] = Worker(model)
    reading = reading_tools(workspace, Permissions(workspace, "sandbox"))
    assessor = Assessor(judge, _SilentChannel(settings), settings, reading, snapshots, workspace)
    seen = Observation(results, strict_tests=settings.strict_tests)
    work = Work(Evidence(goal, seen, Activity(), None))
    working = asyncio.create_task(judge.run())
    try:
        work = await asyncio.to_thread(add_changes, work, snapshots, *trees, trees[1])
        verdict, work = await assessor.judge_and_prove(work, prover)
        if is_done(goal, verdict, work.seen):
            work = await assessor.examine(work, copies, may_run_commands)
        return decide(goal, verdict, work.seen)
    except (ModelError, Unreadable) as error:
        raise UserError(f"The judge gave no verdict: {error}") from None
    finally:
        working.cancel()
        await model.close()


class _SilentChannel:
    """Shows nothing and asks nobody, but holds the calls to the cost budget."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cost = 0.0

    def show(self, event: Event) -> None:
        pass

    def busy(self, activity: str, seconds: float | None = None) -> None:
        pass

    def charge(self, model: str, usage: Usage) -> None:
        self._cost += prices.cost(model, usage, self._settings.prices) or 0.0

    def check_budgets(self) -> None:
        if (most := self._settings.max_cost) is not None and self._cost >= most:
            raise ModelError("final", f"Spent {money(self._cost)} of {money(most)}.")

    async def ask_user(self, question: Question) -> Answer:
        return Answer(0, question.choices[-1].id)

    def running_tool(self) -> AbstractContextManager[None]:
        return nullcontext()
