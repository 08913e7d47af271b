"""Gives the judge, the examiner and the planner what they need outside any session."""

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Literal

from goaltui.agent import choice
from goaltui.agent.api import Answerer
from goaltui.agent.channel import Channel
from goaltui.agent.inquiry import Unreadable
from goaltui.config import Settings
from goaltui.model.api import ModelError, Usage
from goaltui.model.gate import Gate
from goaltui.protocol import Answer, Event, Question
from goaltui.review.panel import Panel
from goaltui.sandbox.choice import permission_mode, sandbox_for_checks
from goaltui.sandbox.permissions import Permissions
from goaltui.tools.file_tools import reading_tools
from goaltui.util.errors import UserError


@asynccontextmanager
async def open_answerer(
    workspace: Path, settings: Settings, role: Literal["agent", "judge"], gate: Gate | None = None
) -> AsyncIterator[tuple[Answerer, Channel]]:
    """Gives whoever fills the role, and a channel through the gate, by default one for `max_cost`.

    Raises a UserError at once if nobody can be asked.
    """
    agent = settings.agents[role == "judge"]
    model = choice.model_for(settings, agent)
    try:
        if problem := await choice.problem(workspace, model, agent):
            raise UserError(problem)
        sandbox = None if model else sandbox_for_checks(workspace, settings)
        answerer = choice.answerer(agent, settings, workspace, sandbox, model)
        yield answerer, SilentChannel(gate or Gate(settings))
    finally:
        if model:
            await model.close()


@asynccontextmanager
async def open_panel(
    workspace: Path, settings: Settings, gate: Gate | None = None
) -> AsyncIterator[Panel]:
    reading = reading_tools(workspace, Permissions(workspace, "sandbox"))
    may_run_commands = permission_mode(workspace, settings)[0] != "ask"
    try:
        async with open_answerer(workspace, settings, "judge", gate) as (judge, channel):
            yield Panel(judge, channel, settings, reading, workspace, may_run_commands)
    except (ModelError, Unreadable) as error:
        raise UserError(f"The judge gave no verdict: {error}") from None


class SilentChannel:
    """Shows nothing and asks nobody, but holds the calls to the cost budget."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def show(self, event: Event) -> None:
        pass

    def busy(self, activity: str, seconds: float | None = None) -> None:
        pass

    def charge(self, model: str, usage: Usage) -> None:
        self._gate.charge(model, usage)

    def check_budgets(self) -> None:
        if refusal := self._gate.refusal():
            raise ModelError("final", refusal)

    async def ask_user(self, question: Question) -> Answer:
        return Answer(0, question.choices[-1].id)

    def running_tool(self) -> AbstractContextManager[None]:
        return nullcontext()
