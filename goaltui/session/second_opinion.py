"""Has the judge and the examiner assess work outside any session, for `goaltui verify --goal`."""

import asyncio
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from goaltui.agent.query import Unreadable
from goaltui.config import Settings
from goaltui.goal.decision import Observation, decide, is_done
from goaltui.goal.state import Goal, Review
from goaltui.judge.activity import Activity
from goaltui.judge.evidence import Evidence
from goaltui.judge.work import Work, add_changes
from goaltui.model import prices
from goaltui.model.api import Model, ModelError, Usage
from goaltui.model.lazy import LazyModel
from goaltui.proof.copies import Copies
from goaltui.proof.prover import Prover
from goaltui.proof.verification import Verification
from goaltui.protocol import Answer, Event, Question
from goaltui.tools.file_tools import reading_tools
from goaltui.util.errors import UserError
from goaltui.util.text import money
from goaltui.util.threads import abandonable
from goaltui.workers.assessment import Assessor
from goaltui.workers.worker import Worker
from goaltui.workspace.permissions import Permissions


class SecondOpinion:
    def __init__(self, workspace: Path, copies: Copies, prover: Prover) -> None:
        self._workspace = workspace
        self._copies = copies
        self._prover = prover
        self._settings = settings = copies.settings
        self._model = LazyModel(
            settings.base_url, settings.stream_idle_timeout, settings.context_window
        )

    async def require_model(self) -> None:
        """Raises a UserError if no model can be called. Call it before the slow checks."""
        if problem := await self._model.problem():
            raise UserError(problem)

    async def assess(self, goal: Goal, verified: Verification, may_run_commands: bool) -> Review:
        """Asks the judge, then the examiner. The snapshots must be stored under the goal's id."""
        workspace, settings, snapshots = self._workspace, self._settings, self._copies.snapshots
        judge: Worker[Model] = Worker(self._model)
        reading = reading_tools(workspace, Permissions(workspace, "sandbox"))
        assessor = Assessor(
            judge, _SilentChannel(settings), settings, reading, snapshots, workspace
        )
        seen = Observation(verified.checks, verified.rewritten, strict_tests=settings.strict_tests)
        work = Work(Evidence(goal, seen, Activity(), None))
        trees = verified.baseline, verified.present, verified.present
        working = asyncio.create_task(judge.run())
        try:
            work = await abandonable(add_changes, work, snapshots, *trees)
            verdict, work = await assessor.judge_and_prove(work, self._prover)
            if is_done(goal, verdict, work.seen):
                work = await assessor.examine(work, self._copies, may_run_commands)
            return decide(goal, verdict, work.seen)
        except (ModelError, Unreadable) as error:
            raise UserError(f"The judge gave no verdict: {error}") from None
        finally:
            working.cancel()

    async def aclose(self) -> None:
        await self._model.close()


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
