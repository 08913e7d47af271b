"""The built-in agent behind the Agent interface."""

from pathlib import Path
from typing import TypeVar

from goaltui import __version__
from goaltui.agent import prompts
from goaltui.agent.api import TurnOrder
from goaltui.agent.builtin.conversation import Preamble
from goaltui.agent.builtin.history import HistoryStore
from goaltui.agent.builtin.model_call import ModelCaller
from goaltui.agent.builtin.query import Query
from goaltui.agent.builtin.turn import Turn
from goaltui.agent.channel import Channel
from goaltui.agent.inquiry import Inquiry
from goaltui.model.api import Model
from goaltui.model.content import without_thinking
from goaltui.model.retry import SHORT_RETRY_SECONDS
from goaltui.tools.registry import ToolRegistry
from goaltui.util.records import replace

T = TypeVar("T")


class BuiltinAnswerer:
    def __init__(self, model: Model) -> None:
        self._model = model

    async def answer(self, inquiry: Inquiry[T], channel: Channel) -> T:
        caller = ModelCaller(self._model, channel, inquiry.retry_for)
        return await Query(caller, inquiry).ask(channel)

    async def window(self, model: str) -> int:
        return await self._model.window(model)


class BuiltinAgent(BuiltinAnswerer):
    def __init__(
        self, model: Model, workspace: Path, tools: ToolRegistry, store: HistoryStore
    ) -> None:
        super().__init__(model)
        self._workspace = workspace
        self._tools = tools
        self._store = store

    async def take_turn(self, order: TurnOrder, channel: Channel) -> None:
        fresh = self._fresh_preamble(order.instructions)
        self._update_preamble(fresh, order.is_first)
        await self._turn(order, channel, fresh).run(self._tools)

    async def compact(self, order: TurnOrder, channel: Channel) -> None:
        await self._turn(order, channel, self._fresh_preamble(order.instructions)).compact_now()

    def _turn(self, order: TurnOrder, channel: Channel, fresh: Preamble) -> Turn:
        retry_for = order.settings.retry_for
        if not order.for_goal:  # the user is waiting
            retry_for = min(retry_for, SHORT_RETRY_SECONDS)
        caller = ModelCaller(self._model, channel, retry_for)
        return Turn(caller, order.settings, channel, self._store, fresh)

    def _fresh_preamble(self, instructions: str) -> Preamble:
        system = prompts.system(self._workspace, instructions)
        return Preamble(system, tuple(self._tools.definitions()), instructions, __version__)

    def _update_preamble(self, fresh: Preamble, is_first: bool) -> None:
        """Tells the agent about changes in notes, which keeps the cache and the stored thinking.

        The stored tools are replaced only if the user changed a setting, since that loses both.
        """
        history = self._store.history(take_queued=False)
        stored = history.preamble
        tools_differ = is_first and stored is not None and stored.tools != fresh.tools
        if stored is None or (tools_differ and stored.version == fresh.version):
            if history.messages != (bare := without_thinking(history.messages)):
                self._store.replace_history(bare)
            self._store.store_preamble(fresh)
            return
        if tools_differ and (changes := prompts.tools_changed(stored.tools, fresh.tools)):
            self._store.note(changes)
        if stored.instructions != fresh.instructions:
            self._store.note(prompts.instructions_changed(fresh.instructions))
            self._store.store_preamble(replace(stored, instructions=fresh.instructions))
