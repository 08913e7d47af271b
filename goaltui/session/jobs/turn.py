"""The jobs in which the agent takes a turn, or summarises its conversation."""

import asyncio

from goaltui.agent import prompts
from goaltui.agent.api import TurnOrder
from goaltui.session import situation
from goaltui.session.jobs.channel import JobChannel
from goaltui.session.jobs.references import store_references
from goaltui.session.session import Session
from goaltui.workers.agent import Summarise, TakeTurn


async def work(session: Session, channel: JobChannel) -> None:
    """Gives the agent the goal and the last verdict, and lets it take a turn."""
    await store_references(session, channel.goal)  # the goal may have been reworded
    await asyncio.to_thread(session.unfinished_goals.store, channel.goal, None)
    session.note(await situation.describe(session))
    session.deliver(prompts.turn(channel.goal))
    await _take_turn(session, channel, for_goal=True)


async def chat(session: Session, channel: JobChannel) -> None:
    """Answers a message while no goal is running. The judge does not see this turn."""
    session.note(await situation.describe(session))
    session.deliver(prompts.GOAL_PAUSED if session.unfinished_goal else "")
    await _take_turn(session, channel, for_goal=False)
    await session.undo.finish()


async def compact(session: Session, channel: JobChannel) -> None:
    session.tools.add(await session.project.tools())
    order = TurnOrder(session.settings, await session.instructions())
    await session.agent.ask(Summarise(channel, order))


async def _take_turn(session: Session, channel: JobChannel, for_goal: bool) -> None:
    channel.busy("thinking")
    session.tools.add(await session.project.tools())
    text, is_first = await session.instructions(), session.is_first_time("turn")
    async with session.roles.turn():
        order = TurnOrder(session.settings, text, for_goal, is_first)
        await session.agent.ask(TakeTurn(channel, order))
