"""An agent that speaks the Agent Client Protocol, behind the Agent interface."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from acp import schema

from goaltui import limits
from goaltui.agent import prompts
from goaltui.agent.acp.answerer import AcpAnswerer
from goaltui.agent.acp.conversation import Conversation
from goaltui.agent.acp.exchange import Exchange
from goaltui.agent.acp.link import Broken
from goaltui.agent.acp.profile import Profile, Purpose
from goaltui.agent.acp.transcriber import Call, Transcriber
from goaltui.agent.api import TurnOrder
from goaltui.agent.builtin.history import History, HistoryStore
from goaltui.agent.builtin.tool_call import ChannelCaller
from goaltui.agent.channel import Channel
from goaltui.config import Settings
from goaltui.goal.state import Task, TaskStatus
from goaltui.model.api import ModelError, Usage
from goaltui.model.content import Image, Message, Text
from goaltui.model.retry import SHORT_RETRY_SECONDS
from goaltui.protocol import Noticed
from goaltui.sandbox.permissions import Permissions, obey
from goaltui.sandbox.shell import Shell
from goaltui.util.errors import ToolError
from goaltui.util.secrets import redact
from goaltui.util.tasks import uninterrupted
from goaltui.util.text import clip, encodable

RECAP_CHARACTERS = 20_000
_STATUSES: dict[str, TaskStatus] = {"in_progress": "IN_PROGRESS", "completed": "DONE"}
_NEW_SESSION = (
    "Your earlier session is lost, and the work may be partly done, so look at the files first. "
    ".pantheon/HANDOFF.md, if it exists, has the handoff. This is how the conversation ended:"
)
_AFTER_A_BREAK = "You were stopped only to be given this. Go on with your work, taking it in."


class Store(HistoryStore, Protocol):
    """The agent keeps its own conversation. The session keeps the words, in case that is lost."""

    def other_session(self) -> tuple[str, float | None]:
        """Returns the id of the agent's session, and the total cost that it last reported."""

    def store_other_session(self, session_id: str, cost: float | None) -> None: ...

    def store_plan(self, tasks: tuple[Task, ...]) -> None: ...

    def tool_ended(self) -> bool:
        """Returns whether a message or a note is waiting for the agent."""


class AcpAgent(AcpAnswerer):
    def __init__(
        self,
        profile: Profile,
        settings: Settings,
        project: Path,
        shell: Shell,
        permissions: Permissions,
        store: Store,
    ) -> None:
        super().__init__(profile, settings, project, shell.sandbox)
        self.conversation: Conversation | None = None  # the latest, whose process may have ended
        self._shell = shell
        self._permissions = permissions
        self._store = store
        self._lock = asyncio.Lock()
        self._is_new = False  # the session knows nothing of the conversation so far

    async def start(self, model: str) -> None:
        """Starts the agent ahead of its first turn. Raises UserError if that fails."""
        with self._persistence.starting():
            conversation = await self._running()
            try:
                await conversation.require_login()
            except ModelError:
                await self.stop()  # a new process will see a new login
                raise
            await conversation.choose_model(model)

    async def stop(self) -> None:
        """Ends the process and its commands. The next turn starts it again, with its session."""
        if self.conversation:
            await self.conversation.link.stop()

    async def take_turn(self, order: TurnOrder, channel: Channel) -> None:
        retry_for, most = order.settings.retry_for, order.settings.max_steps
        retry_for = retry_for if order.for_goal else min(retry_for, SHORT_RETRY_SECONDS)
        transcriber = Transcriber(channel, "agent", self._shell.view.place, "thinking", True)
        turn = _Turn(self, transcriber, self._permissions, self._store, most)

        attempt = partial(self._attempt, turn, order.settings.model)
        try:
            while True:
                is_whole = await self._persistence.run(attempt, channel, retry_for)
                self._store_reply(transcriber.last_reply)
                if transcriber.calls_made >= most and not is_whole:
                    cause = f"it reached max_steps ({most} tool calls)."
                    channel.show(Noticed(f"The turn was ended: {cause}", "warning"))
                    self._store.note(f"Your last turn was ended: {cause}")
                    return
                if not is_whole:
                    self._store.note(_AFTER_A_BREAK)
                elif not self._store.has_queued_message():
                    return
        except BaseException:
            if transcriber.calls_made or transcriber.last_reply:  # so it is not asked again
                self._store_reply(f"{transcriber.last_reply}\n(interrupted)")
            await uninterrupted(self.stop())
            raise

    async def compact(self, order: TurnOrder, channel: Channel) -> None:
        """The agent does that by itself."""

    async def _attempt(self, turn: "_Turn", model: str) -> bool:
        channel = turn.transcriber.channel
        channel.busy(f"starting {self.profile.title}")
        conversation = await self._running()
        try:
            self._warn(channel, await conversation.choose_model(model))
            if not self.profile.reports_cost:
                channel.charge(conversation.model, Usage())  # which warns, before any is spent
            return await Exchange(conversation, turn).run(self._prompt(conversation))
        except ModelError as error:
            if error.fault != "overflow":
                raise
            self._store.store_other_session("", None)
            await self.stop()
            raise Broken("ran out of room for its conversation") from None

    def _store_reply(self, text: str) -> None:
        said = redact(text).strip() or "(no reply)"
        self._store.add_message(Message("assistant", (Text(said),)))

    async def _running(self) -> Conversation:
        async with self._lock:
            last = self.conversation
            if last and last.link.is_alive and not await last.link.program.is_outdated():
                return last
            await self.stop()
            purpose: Purpose = "ask" if self._permissions.mode == "ask" else "work"
            conversation = Conversation(self.profile, purpose, self._settings)
            rules = Path(__file__).with_name("rules.md").read_text(encoding="utf-8")
            rules += f"\n{prompts.IN_A_WORKTREE}" if self._shell.view.original else ""
            if denied := ", ".join(self._permissions.rules.in_force):
                rules += f"\nThe user's settings deny these, so do not use them: {denied}"
            earlier_id, cost = self._store.other_session()
            words, place = self.profile.arguments(self._project), self._shell.view.place
            await conversation.open(self._shell, words, place, rules, earlier_id)
            conversation.cost = cost if conversation.is_restored else None
            self.conversation, self._is_new = conversation, not conversation.is_restored
            return conversation

    def _prompt(self, conversation: Conversation) -> list[Text | Image]:
        """Returns what the session has delivered since the agent's last reply."""
        history = self._store.history()
        if self._is_new:
            conversation.unsent += _recap(history)
            self._is_new = False
        self._store.store_other_session(conversation.id, conversation.cost)
        return [each for each in history.messages[-1].content if isinstance(each, Text | Image)]


def _recap(history: History) -> list[str]:
    earlier: Sequence[Message] = history.messages[-11:-1]
    said = [f"[{m.role}] {b.text}" for m in earlier for b in m.content if isinstance(b, Text)]
    if not said:
        return []
    goal = [prompts.brief(history.goal)] if history.goal else []
    return ["\n\n".join([_NEW_SESSION, "\n\n".join(said)[-RECAP_CHARACTERS:], *goal])]


class _Turn:
    def __init__(
        self,
        agent: AcpAgent,
        transcriber: Transcriber,
        permissions: Permissions,
        store: Store,
        most_calls: int,
    ) -> None:
        self.transcriber = transcriber
        self._agent = agent
        self._permissions = permissions
        self._store = store
        self._most_calls = most_calls

    async def permits(self, call: Call) -> bool:
        assert call.shown is not None
        caller = ChannelCaller(self.transcriber.channel, call.id, may_ask=True)
        rules, is_edit = self._permissions.rules, call.shown.kind == "edit"
        with suppress(ToolError):
            for location in call.known.locations or ():
                path = self._permissions.ruled_path(self._permissions.locate(Path(location.path)))
                obey(rules.denies_path(path, write=is_edit))
            if call.shown.kind == "command":
                await self._permissions.require_command(call.command, caller)
            elif self._permissions.mode == "ask":
                await self._permissions.require_tool(call.shown.name, call.shown.summary, caller)
            return True
        return False

    def wants_a_break(self) -> bool:
        return self._store.tool_ended() or self.transcriber.calls_made >= self._most_calls

    def noticed(self, update: schema.AgentPlanUpdate | schema.UsageUpdate) -> None:
        if isinstance(update, schema.UsageUpdate):
            self._store.context_measured(update.used, update.size)
            if conversation := self._agent.conversation:
                self._store.store_other_session(conversation.id, conversation.cost)
        elif tasks := [each for each in update.entries if each.content.strip()]:
            self._store.store_plan(tuple(map(_task, tasks[: limits.PLAN_TASKS])))


def _task(entry: schema.PlanEntry) -> Task:
    text = clip(redact(encodable(entry.content.strip())), limits.TASK_CHARACTERS)
    return Task("", text, _STATUSES.get(entry.status, "TODO"))
