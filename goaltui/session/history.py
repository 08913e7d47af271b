"""Keeps the built-in agent's conversation in the session's journal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from goaltui.agent.builtin.conversation import Preamble
from goaltui.agent.builtin.history import History
from goaltui.model.content import Message, ToolUse
from goaltui.session import entries, situation
from goaltui.util.codec import Json

if TYPE_CHECKING:
    from goaltui.session.session import Session

_READ_ONLY_TOOLS = ("read", "grep", "glob", "web_fetch", "plan")


class SessionHistory:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._state = session.state

    def history(self, take_queued: bool = True) -> History:
        self._session.cancel_if_stopping()
        session = self._session
        if take_queued:
            session.deliver()
        return self._state.history(session.unfinished_goal, session.compaction_wanted)

    def has_queued_message(self) -> bool:
        return bool(self._state.queued_messages)

    def add_message(self, message: Message) -> None:
        self._session.write(entries.MessageStored.of(message))

    def replace_history(self, messages: tuple[Message, ...]) -> None:
        self._session.compaction_wanted = False
        self._session.project.forget_nested()
        self._session.write(entries.HistoryStored.of(messages))

    def store_preamble(self, preamble: Preamble) -> None:
        self._session.write(entries.SetupStored(preamble))

    def note(self, text: str) -> None:
        self._session.note(text)

    async def before_tools(self, calls: Sequence[ToolUse]) -> None:
        if any(call.name not in _READ_ONLY_TOOLS for call in calls):
            await self._session.undo.before_changes()

    async def tool_was_used(self, call: ToolUse) -> None:
        if text := await self._session.project.instructions_for(call.input):
            self.note(text)
        if text := situation.money_warning(self._session):
            self.note(text)

    async def new_tools(self) -> tuple[Json, ...] | None:
        session = self._session
        if not await session.project.servers.refresh():
            return None
        session.tools.remove("mcp__")
        session.tools.add(await session.project.tools())
        return tuple(session.tools.definitions())

    async def files_are_new(self) -> bool:
        goal = self._session.job_goal
        return goal is not None and await self._session.files.are_new(goal)

    def context_measured(self, tokens: int, window: int) -> None:
        self._session.context_window = window
        self._state.correct_tokens(tokens)
