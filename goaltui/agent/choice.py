"""Chooses who fills a role. What a role does not need is never loaded."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui.agent.api import Answerer
from goaltui.agent.builtin.agent import BuiltinAnswerer
from goaltui.config import BUILTIN, Settings
from goaltui.model.api import Model
from goaltui.model.lazy import LazyModel
from goaltui.sandbox.policy import Sandbox
from goaltui.util.errors import UserError
from goaltui.util.threads import import_module

if TYPE_CHECKING:
    from goaltui.agent.acp.answerer import AcpAnswerer


def model_for(settings: Settings, *agents: str) -> Model | None:
    """Returns the API's client, if one of the agents is the built-in one."""
    if BUILTIN not in agents:
        return None
    return LazyModel(settings.base_url, settings.stream_idle_timeout, settings.context_window)


async def problem(project: Path, model: Model | None, *agents: str) -> str | None:
    """Returns what is missing for these agents to work: a program, or the key."""
    for agent in dict.fromkeys(each for each in agents if each != BUILTIN):
        from goaltui.agent.acp.profile import profile_of

        try:
            profile_of(agent).arguments(project)
        except UserError as error:
            return str(error)
    return await model.problem() if model else None


async def load(*agents: str) -> None:
    """Call it before another agent is made, since the protocol's package is slow to import."""
    if set(agents) - {BUILTIN}:
        await import_module("goaltui.agent.acp.agent")


def answerer(
    agent: str, settings: Settings, project: Path, sandbox: Sandbox | None, model: Model | None
) -> Answerer:
    if agent == BUILTIN and model:
        return BuiltinAnswerer(model)
    return other_answerer(agent, settings, project, sandbox)


def other_answerer(
    agent: str, settings: Settings, project: Path, sandbox: Sandbox | None
) -> "AcpAnswerer":
    from goaltui.agent.acp.answerer import AcpAnswerer
    from goaltui.agent.acp.profile import profile_of

    return AcpAnswerer(profile_of(agent), settings, project, sandbox)


async def try_out(settings: Settings, project: Path, sandbox: Sandbox | None, *agents: str) -> None:
    """Starts each other agent once, and asks it nothing. Raises UserError if one fails."""
    for agent in dict.fromkeys(each for each in agents if each != BUILTIN):
        await other_answerer(agent, settings, project, sandbox).try_out()


def cost_warnings(each_goal: Iterable[Settings]) -> list[str]:
    from goaltui.agent.acp.profile import profile_of

    agents = {agent for each in each_goal if not each.prices for agent in each.agents} - {BUILTIN}
    return [
        f"{profile.title} reports no cost, so no cost cap counts it. The `prices` setting would."
        for profile in map(profile_of, sorted(agents))
        if not profile.reports_cost
    ]
