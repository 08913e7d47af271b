"""One turn of the agent, in the conversation that the session stores."""

from goaltui.agent import prompts
from goaltui.agent.builtin import compaction
from goaltui.agent.builtin.conversation import Preamble
from goaltui.agent.builtin.history import History, HistoryStore
from goaltui.agent.builtin.loop import Role, result_message, run_tool_loop
from goaltui.agent.builtin.model_call import ModelCaller
from goaltui.agent.builtin.repeats import END_TURN_AT, WARN_AT, Repeats
from goaltui.agent.channel import Channel
from goaltui.config import Settings
from goaltui.model.api import ModelError, Prompt, Reply
from goaltui.model.blocks import storable
from goaltui.model.content import Message, ToolUse, without_thinking
from goaltui.protocol import Noticed
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.tool import ToolResult
from goaltui.util.codec import BYTES_PER_TOKEN, estimate_tokens
from goaltui.util.records import replace

CUT_REPLIES = 3  # in a row; each costs a full reply's tokens
OVERFLOWS = 3  # in a row; after each one the conversation is compacted to half the size


class Turn:
    def __init__(
        self,
        model: ModelCaller,
        settings: Settings,
        channel: Channel,
        store: HistoryStore,
        preamble: Preamble,
    ) -> None:
        """`preamble` is what a new conversation would start with. A compaction switches to it."""
        self._model = model
        self._settings = settings
        self._channel = channel
        self._store = store
        self._preamble = preamble
        self._cut_replies = 0
        self._longest_result = 0
        self._repeats = Repeats()

    async def run(self, tools: ToolRegistry) -> None:
        steps = self._settings.max_steps
        ending = await run_tool_loop(self, Role("agent", tools, steps), self._channel)
        if ending == "out_of_steps":
            self._ended_early(f"it reached max_steps ({steps} model calls).")

    async def compact_now(self) -> None:
        history = self._store.history(take_queued=False)
        await self._compact(history, await self._token_limit(), overflowed=False)

    async def next_reply(self, tools_allowed: bool) -> tuple[Reply, list[ToolUse]]:
        await self._take_new_tools()
        reply, history = await self._reply_that_fits()
        content, calls = storable(reply, history.messages)
        if content:
            self._store.add_message(Message("assistant", content))
        window = await self._model.window(self._settings.model)
        self._store.context_measured(reply.usage.prompt + reply.usage.output, window)
        # A quarter of the conversation's size, which matters only in a small window.
        self._longest_result = await self._token_limit() * BYTES_PER_TOKEN // 4
        await self._store.before_tools(calls)
        return reply, calls

    async def add_result(self, call: ToolUse, result: ToolResult) -> None:
        self._store.add_message(result_message(call, result, self._longest_result))
        await self._store.tool_was_used(call)
        self._repeats.add(call, result)
        if self._repeats.in_a_row in (WARN_AT, END_TURN_AT):
            if result.ok and await self._store.files_are_new():
                self._repeats.in_a_row = 0  # the calls are the same, but they get work done
            elif self._repeats.in_a_row == WARN_AT:
                self._store.note(prompts.REPEATING)

    def is_finished(self, reply: Reply, called_tools: bool) -> bool:
        self._cut_replies = self._cut_replies + 1 if reply.stop_reason == "max_tokens" else 0
        if self._cut_replies == CUT_REPLIES:
            self._ended_early(f"{CUT_REPLIES} replies in a row hit the output limit.")
            return True
        if self._repeats.in_a_row >= END_TURN_AT:
            self._ended_early(f"{END_TURN_AT} tool calls in a row only repeated earlier ones.")
            return True
        if self._cut_replies or reply.stop_reason == "pause_turn":
            self._store.note(prompts.CUT_OFF if self._cut_replies else prompts.GO_ON)
            return False
        return not called_tools and not self._store.has_queued_message()

    async def _take_new_tools(self) -> None:
        """This loses the cache, but a server changes its tools because they are now needed."""
        if (tools := await self._store.new_tools()) is None:
            return
        self._preamble = replace(self._preamble, tools=tools)
        history = self._store.history(take_queued=False)
        if history.preamble and history.preamble.tools != tools:
            self._store.replace_history(without_thinking(history.messages))
            self._store.store_preamble(replace(history.preamble, tools=tools))

    async def _reply_that_fits(self) -> tuple[Reply, History]:
        """Calls the model. If the API refuses the history, repairs it and calls again."""
        overflows, thinking_removed = 0, False
        while True:
            limit = await self._token_limit()
            history = self._store.history()
            if compaction.is_due(history, limit) and not overflows:
                await self._compact(history, limit, overflowed=False)
                history = self._store.history()
            try:
                return await self._model.complete(self._prompt(history), "thinking", True), history
            except ModelError as error:
                may_compact = overflows < OVERFLOWS and await self._preamble_fits(history)
                if error.fault == "stale_thinking" and not thinking_removed:
                    thinking_removed = True
                    self._store.replace_history(without_thinking(history.messages))
                elif error.fault == "overflow" and may_compact:
                    limit = min(await self._token_limit(), history.tokens) >> overflows
                    overflows += 1
                    await self._compact(history, max(limit, 1000), overflowed=True)
                else:
                    raise

    async def _compact(self, history: History, limit: int, overflowed: bool) -> None:
        prompt = self._prompt(history)
        messages = await compaction.compact(history, prompt, limit, self._model, overflowed)
        self._store.replace_history(messages)
        if history.preamble != self._preamble:
            self._store.store_preamble(self._preamble)
        size = f"Summarised about {history.tokens:,} tokens of conversation."
        self._channel.show(
            Noticed(f"{size} The goal, the plan and this transcript are kept whole.")
        )

    async def _preamble_fits(self, history: History) -> bool:
        """Compaction cannot make the system prompt or the tools smaller."""
        return estimate_tokens(history.preamble) < await self._model.window(self._settings.model)

    async def _token_limit(self) -> int:
        window = await self._model.window(self._settings.model)
        return compaction.threshold(window, self._settings.compact_at)

    def _prompt(self, history: History) -> Prompt:
        assert history.preamble is not None
        model, effort = self._settings.model, self._settings.effort
        system, tools = history.preamble.system, history.preamble.tools
        return Prompt(
            model, system, history.messages, tools, think=True, effort=effort, keep_cached=True
        )

    def _ended_early(self, cause: str) -> None:
        self._channel.show(Noticed(f"The turn was ended: {cause}", "warning"))
        self._store.note(f"Your last turn was ended: {cause}")
