"""One turn: the agent is called, and its tools are run, until it stops calling them."""

import asyncio

from goaltui.agent import compaction, prompts
from goaltui.config import Settings
from goaltui.goal.events import Finished
from goaltui.model import blocks
from goaltui.model.api import Model, ModelError, Prompt, Reply
from goaltui.model.content import Message, ToolUse, tool_output, without_thinking
from goaltui.model.retry import complete_patiently
from goaltui.protocol import AgentReplied, Noticed
from goaltui.tools.registry import ToolRegistry
from goaltui.util.codec import BYTES_PER_TOKEN, estimate_tokens
from goaltui.util.text import clip
from goaltui.workers import reports
from goaltui.workers.line import CallWatcher, Line
from goaltui.workers.reports import History
from goaltui.workers.tool_calls import run_call

CUT_REPLIES = 3  # in a row; each costs a full reply's tokens
OVERFLOWS = 3  # in a row; each is answered by a harder compaction


class Turn:
    def __init__(
        self, model: Model, toolbox: ToolRegistry, settings: Settings, patience: float, line: Line
    ) -> None:
        self._model = model
        self._toolbox = toolbox
        self._settings = settings
        self._patience = patience
        self._line = line

    async def run(self) -> Finished:
        cut_replies = 0
        for _ in range(self._settings.max_steps):
            reply, calls = await self._step()
            for call in calls:
                await self._run_tool(call)
            cut_replies = cut_replies + 1 if reply.stop_reason == "max_tokens" else 0
            if cut_replies == CUT_REPLIES:
                return self._ended_early(f"{CUT_REPLIES} replies in a row hit the output limit.")
            if cut_replies or reply.stop_reason == "pause_turn":
                self._line.tell(reports.NoteLeft(prompts.CUT_OFF if cut_replies else prompts.GO_ON))
            elif not calls and not await self._line.ask(reports.SteeringWanted()):
                return Finished()
        return self._ended_early(f"it reached max_steps ({self._settings.max_steps} model calls).")

    async def compact_on_request(self) -> Finished:
        history = await self._line.ask(reports.HistoryWanted(take_queued=False))
        await self._compact(history, await self._limit(), overflowed=False)
        return Finished()

    async def _step(self) -> tuple[Reply, list[ToolUse]]:
        reply, history = await self._reply_that_fits()
        content, calls = blocks.storable(reply, history.messages)
        cut_short = reply.stop_reason == "max_tokens"
        self._line.tell(AgentReplied(reply.text, reply.thinking, cut_short))
        if content:
            await self._line.ask(reports.MessageAdded(Message("assistant", content)))
        window = await self._model.window(self._settings.model)
        self._line.tell(reports.ContextMeasured(reply.usage.prompt + reply.usage.output, window))
        return reply, calls

    async def _reply_that_fits(self) -> tuple[Reply, History]:
        overflows, stripped = 0, False
        while True:
            history = await self._line.ask(reports.HistoryWanted())
            if compaction.is_due(history, limit := await self._limit()) and not overflows:
                await self._compact(history, limit, overflowed=False)
                history = await self._line.ask(reports.HistoryWanted())
            try:
                return await self._complete(self._prompt(history), "thinking", True), history
            except ModelError as error:
                if error.fault == "stale_thinking" and not stripped:
                    stripped = True
                    bare = without_thinking(history.messages)
                    await self._line.ask(reports.HistoryReplaced(bare))
                elif (
                    error.fault == "overflow"
                    and overflows < OVERFLOWS
                    and await self._can_fit(history)
                ):
                    limit = min(await self._limit(), history.tokens) >> overflows
                    overflows += 1
                    await self._compact(history, max(limit, 1000), overflowed=True)
                else:
                    raise

    async def _complete(self, prompt: Prompt, activity: str, aloud: bool) -> Reply:
        watcher = CallWatcher(self._line, activity, aloud)
        try:
            return await complete_patiently(self._model, prompt, watcher, self._patience)
        except asyncio.CancelledError:  # the screen keeps what it showed; the history does not
            self._line.tell(AgentReplied(watcher.so_far(False), watcher.so_far(True), True))
            raise

    async def _run_tool(self, call: ToolUse) -> None:
        characters = await self._limit() * BYTES_PER_TOKEN // 4  # matters only in small windows
        with self._line.running_tool():
            result = await run_call(self._toolbox, call, self._line, "agent")
            block = tool_output(call.id, clip(result.text, characters), result.ok, result.images)
            await self._line.ask(reports.MessageAdded(Message("user", (block,))))

    async def _compact(self, history: History, limit: int, overflowed: bool) -> None:
        async def complete(prompt: Prompt) -> Reply:
            return await self._complete(prompt, "compacting", False)

        messages = await compaction.compact(
            history, self._prompt(history), limit, complete, overflowed
        )
        await self._line.ask(reports.HistoryReplaced(messages))
        size = f"Summarised about {history.tokens:,} tokens of conversation."
        self._line.tell(Noticed(f"{size} The goal, the plan and this transcript are kept whole."))

    async def _can_fit(self, history: History) -> bool:
        """Compaction cannot shrink the system prompt or the tools."""
        return estimate_tokens(history.setup) < await self._model.window(self._settings.model)

    async def _limit(self) -> int:
        window = await self._model.window(self._settings.model)
        return compaction.threshold(window, self._settings.compact_at)

    def _prompt(self, history: History) -> Prompt:
        assert history.setup is not None
        model, effort = self._settings.model, self._settings.effort
        system, tools = history.setup.system, history.setup.tools
        return Prompt(model, system, history.messages, tools, think=True, effort=effort)

    def _ended_early(self, cause: str) -> Finished:
        self._line.tell(Noticed(f"The turn was ended: {cause}", "warning"))
        self._line.tell(reports.NoteLeft(f"Your last turn was ended: {cause}"))
        return Finished()
