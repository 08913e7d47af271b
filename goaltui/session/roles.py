"""Who works and who judges in a session: the built-in agent, or others."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING

from goaltui import config
from goaltui.agent import choice
from goaltui.agent.api import Agent
from goaltui.agent.builtin.agent import BuiltinAgent
from goaltui.config import BUILTIN
from goaltui.goal.state import Task
from goaltui.model.api import Model
from goaltui.session import entries
from goaltui.session.history import SessionHistory
from goaltui.session.launch import Launch
from goaltui.session.state import SessionState
from goaltui.util.errors import ToolError
from goaltui.util.records import replace
from goaltui.workspace import git

if TYPE_CHECKING:
    from goaltui.agent.acp.agent import AcpAgent
    from goaltui.session.session import Session


def with_stored_agents(launch: Launch, state: SessionState) -> Launch:
    """A reopened session keeps its agents, unless this launch names others."""
    stored, given = state.agents, config.for_this_launch(launch.flags)
    is_same = (stored.agent, stored.judge) == launch.settings.agents
    if not (is_same or stored == entries.AgentsUsed() or {"agent", "judge_agent"} & given.keys()):
        judge = {"judge_agent": stored.judge} if stored.judge != stored.agent else {}
        flags = {**launch.flags, "agent": stored.agent, **judge}
        launch = replace(launch, flags=flags, settings=config.load(flags))
    state.forget_models_unless(*launch.settings.agents)
    return launch


class Roles:
    def __init__(self, session: "Session", model: Model | None) -> None:
        settings, project, shell = session.settings, session.project_folder, session.shell
        self.other: AcpAgent | None = None  # the agent, unless it is the built-in one
        self.agent: Agent
        self.judge = choice.answerer(settings.agents[1], settings, project, shell.sandbox, model)
        self._session = session
        self._store = _Store(session)
        if settings.agent == BUILTIN and model:
            self.agent = BuiltinAgent(model, session.workspace, session.tools, self._store)
        else:
            from goaltui.agent.acp import agent, profile

            known = profile.profile_of(settings.agent)
            self.agent = self.other = agent.AcpAgent(
                known, settings, project, shell, session.permissions, self._store
            )

    @property
    def model_name(self) -> str:
        """For the footer."""
        if not self.other:
            return self._session.settings.model
        model = self.other.conversation.model if self.other.conversation else ""
        return " ".join(filter(None, (self.other.profile.title, model)))

    async def start(self) -> None:
        """Starts other agents now, to find a fault while the user is there. Raises UserError."""
        session = self._session
        agent, judge = session.settings.agents
        starts = [self.other.start(session.settings.model)] if self.other else []
        if judge != agent and not session.shell.view.original:  # the queue has tried it
            project, sandbox = session.project_folder, session.shell.sandbox
            starts.append(choice.try_out(session.settings, project, sandbox, judge))
        for result in await asyncio.gather(*starts, return_exceptions=True):
            if result:
                raise result
        session.status_changed()

    async def stop(self) -> None:
        if self.other:
            await self.other.stop()

    def remember(self) -> None:
        stored, (agent, judge) = self._session.state.agents, self._session.settings.agents
        now = stored if stored.agent == agent else entries.AgentsUsed(agent)
        if (now := replace(now, judge=judge)) != stored:
            self._session.write(now)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self.remember()
        with self._store.commits:
            if self.other:  # it changes files without telling goaltui first
                await self._session.undo.before_changes()
                self._store.claim_commits()
            yield


class _Store(SessionHistory):
    """Adds what another agent needs."""

    def __init__(self, session: "Session") -> None:
        from goaltui.session.plan import PlanStore

        super().__init__(session)
        self.commits = ExitStack()
        self._plan = PlanStore(session)

    def other_session(self) -> tuple[str, float | None]:
        stored = self._state.agents
        is_same = stored.agent == self._session.settings.agent
        return (stored.session, stored.cost) if is_same else ("", None)

    def store_other_session(self, session_id: str, cost: float | None) -> None:
        stored = self._state.agents
        if (now := replace(stored, session=session_id, cost=cost)) != stored:
            self._session.write(now)

    def store_plan(self, tasks: tuple[Task, ...]) -> None:
        with suppress(ToolError):
            self._plan.store(tasks, (), git.head(self._session.workspace))

    def tool_ended(self) -> bool:
        self.claim_commits()
        return bool(self._state.queue)

    def claim_commits(self) -> None:
        """Its commands may be reported late, so every commit during its turn counts as its own."""
        earlier = self.commits.pop_all()
        if goal := self._session.unfinished_goal:
            self.commits.enter_context(self._session.snapshots.own_commits(goal.id, "git"))
        earlier.close()
