"""One prompt to an agent, from sending it to the agent's last word."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from acp import RequestError, schema
from pydantic import ValidationError

from goaltui.agent.acp import faults
from goaltui.agent.acp.conversation import Conversation
from goaltui.agent.acp.link import Broken, Incoming
from goaltui.agent.acp.transcriber import Call, Transcriber
from goaltui.model.api import ModelError, Usage
from goaltui.model.content import Image, Text
from goaltui.protocol import Noticed
from goaltui.util import debug_log
from goaltui.util.codec import Json
from goaltui.util.tasks import uninterrupted
from goaltui.util.text import duration, one_line

CANCEL_SECONDS = 1.0  # for the agent to save its session and report its cost, before it is ended


class Handler(Protocol):
    """What differs between a turn and an inquiry."""

    transcriber: Transcriber

    async def permits(self, call: Call) -> bool: ...

    def wants_a_break(self) -> bool:
        """Called between tool calls. Returns whether to cancel the rest of the prompt."""

    def noticed(self, update: schema.AgentPlanUpdate | schema.UsageUpdate) -> None: ...


class Exchange:
    def __init__(self, conversation: Conversation, handler: Handler) -> None:
        self._conversation = conversation
        self._link = conversation.link
        self._handler = handler
        self._transcriber = handler.transcriber
        self._channel = handler.transcriber.channel
        self._inbox: asyncio.Queue[Incoming | None] = asyncio.Queue()
        self._limit_ends: float | None = None
        self._has_failed = False
        self._has_used_tools = False
        self._is_cancelled = False

    async def run(self, blocks: Sequence[Text | Image]) -> bool:
        """Returns False after a break. If it is cancelled or raises Broken, the agent is ended."""
        conversation, transcriber = self._conversation, self._transcriber
        content = [self._encoded(each) for each in (*map(Text, conversation.unsent), *blocks)]
        self._link.inbox = self._inbox
        self._link.program.begin_turn()
        self._link.program.notes()  # an earlier refusal is not the cause of what happens now
        transcriber.begin()
        request = self._link.request("session/prompt", sessionId=conversation.id, prompt=content)
        reply = asyncio.create_task(request)
        reply.add_done_callback(lambda _: self._inbox.put_nowait(None))
        try:
            while incoming := await self._next():
                try:
                    await self._take(incoming)
                except ValidationError as error:
                    debug_log.write("agent's message not understood", error=str(error))
                    incoming.answer.cancel()
            if isinstance(broken := reply.exception(), Broken):
                raise broken
        except BaseException:
            try:
                await uninterrupted(self._abandon(reply))
            finally:
                transcriber.close(cut_short=True)
            raise
        finally:
            self._link.inbox = None
        refused = self._put_back()
        if not self._is_cancelled and (failure := self._failure(reply)):
            transcriber.discard_reply()
            transcriber.close(cut_short=True)
            failure.args = (f"{failure} {refused}".strip(),)
            raise failure
        if conversation.cost is None and not self._is_cancelled:
            self._charge_tokens(None if reply.exception() else reply.result().get("usage"))
        conversation.unsent = []
        transcriber.close(cut_short=self._is_cancelled)
        return not self._is_cancelled

    async def _next(self) -> Incoming | None:
        settings, in_tool = self._conversation.settings, bool(self._transcriber.open_calls)
        seconds = settings.stream_idle_timeout + settings.command_timeout * in_tool
        try:
            async with asyncio.timeout(seconds):
                return await self._inbox.get()
        except TimeoutError:
            setting = "command_timeout" if in_tool else "stream_idle_timeout"
            raise Broken(f"was silent for {duration(seconds)} ({setting} allows longer)") from None

    async def _take(self, incoming: Incoming) -> None:
        match incoming.method, incoming.params.get("update"):
            case "session/request_permission", _:
                await self._answer(incoming)
            case "quota/status_update", _:
                self._limit_ends = faults.end_of_limit(incoming.params)
            case _, {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._has_used_tools = True
                call = self._transcriber.update(incoming.params["update"])
                if call and not self._transcriber.open_calls:
                    await self._between_calls()
            case _, {"sessionUpdate": str(kind), "content": {"text": str(text)}}:
                if kind in ("agent_message_chunk", "agent_thought_chunk"):
                    self._transcriber.say(text, thinking=kind == "agent_thought_chunk")
            case _, {"sessionUpdate": "plan"} as update:
                self._handler.noticed(schema.AgentPlanUpdate.model_validate(update))
            case _, {"sessionUpdate": "usage_update"} as update:
                self._charge(schema.UsageUpdate.model_validate(update))
            case _, {"_meta": dict(remarks)}:
                self._has_failed |= self._conversation.profile.is_failure(remarks)

    async def _answer(self, incoming: Incoming) -> None:
        options = schema.RequestPermissionRequest.model_validate(incoming.params).options
        call = self._transcriber.update(incoming.params["toolCall"], is_asking=True)
        is_allowed = call and not self._is_cancelled and await self._handler.permits(call)
        # Never "always", which the agent would write into the user's settings.
        wanted = "allow_once" if is_allowed else "reject_once"
        chosen = next((each.option_id for each in options if each.kind == wanted), None)
        outcome = {"outcome": "selected", "optionId": chosen} if chosen else {}
        if not incoming.answer.done():
            incoming.answer.set_result({"outcome": outcome or {"outcome": "cancelled"}})

    async def _between_calls(self) -> None:
        self._put_back()
        self._transcriber.release()
        self._channel.check_budgets()
        if self._handler.wants_a_break() and not self._is_cancelled:
            await self._cancel()

    def _put_back(self) -> str:
        """Restores the guarded files, and returns what the sandbox has refused since last time."""
        notes = self._link.program.notes()
        if changed := [line for line in notes.splitlines() if "put back" in line]:
            self._channel.show(Noticed("\n".join(changed), "warning"))
        return notes

    async def _cancel(self) -> None:
        self._is_cancelled = True
        await self._link.notify("session/cancel", sessionId=self._conversation.id)

    async def _abandon(self, reply: asyncio.Task[Json]) -> None:
        """Ends the whole process, since an agent may ignore a cancel or leave a command running."""
        await self._cancel()
        await asyncio.wait([reply], timeout=CANCEL_SECONDS)
        await self._link.stop()
        await asyncio.gather(reply, return_exceptions=True)
        while not self._inbox.empty():
            if incoming := self._inbox.get_nowait():
                with suppress(ValidationError):
                    self._charge(schema.UsageUpdate.model_validate(incoming.params.get("update")))

    def _failure(self, reply: asyncio.Task[Json]) -> ModelError | None:
        profile, said = self._conversation.profile, self._transcriber.reply_so_far.strip()
        if isinstance(error := reply.exception(), RequestError):
            return faults.failure(profile, error.code, str(error), error.data, self._limit_ends)
        if (reason := reply.result().get("stopReason")) == "refusal":
            return ModelError("refusal", f"{profile.title} refused to go on. {one_line(said, 400)}")
        did_nothing = not (self._has_used_tools or said or self._transcriber.last_reply)
        if self._has_failed or did_nothing or reason == "cancelled" or faults.is_one(said):
            return faults.failure(profile, "", said or "it gave no reply", None, self._limit_ends)
        return None

    def _charge(self, update: schema.UsageUpdate) -> None:
        if update.cost and update.cost.currency == "USD" and update.cost.amount >= 0:
            total, before = update.cost.amount, self._conversation.cost or 0.0
            self._conversation.cost = total
            # A lower total is a count that began again.
            if added := total - before if total >= before else total:
                self._channel.charge(self._conversation.model, Usage(dollars=added))
        self._handler.noticed(update)

    def _charge_tokens(self, counts: object) -> None:
        """The `prices` setting can give these a cost. Without one, the user is told once."""
        given = counts if isinstance(counts, dict) else {}
        names = ("inputTokens", "outputTokens", "cachedWriteTokens", "cachedReadTokens")
        new, output, written, read = (n if type(n) is int else 0 for n in map(given.get, names))
        name = self._conversation.model or f"The model of {self._conversation.profile.title}"
        self._channel.charge(name, Usage(new, output, written, read))

    def _encoded(self, block: Text | Image) -> Json:
        if isinstance(block, Text):
            return {"type": "text", "text": block.text}
        if not self._conversation.takes_images:
            return {"type": "text", "text": "[An image was left out, since you take none.]"}
        return {"type": "image", "mimeType": block.source.media_type, "data": block.source.data}
