"""Puts an inquiry to a fresh session of an agent.

The session starts in an empty folder, so it loads no instructions or hooks from the project. An
examiner uses its own shell, in its copy. Any other gets only the inquiry's tools, which goaltui
runs for it: so it changes nothing, and reads the same files as the built-in agent would.
"""

import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Generic, TypeVar

from goaltui.agent.acp.conversation import Conversation
from goaltui.agent.acp.exchange import Exchange
from goaltui.agent.acp.faults import Persistence
from goaltui.agent.acp.profile import Profile
from goaltui.agent.acp.transcriber import Call, Transcriber, new_call_id
from goaltui.agent.builtin.tool_call import run_call
from goaltui.agent.channel import Channel
from goaltui.agent.inquiry import ASK_AGAIN, READING_TRIES, Inquiry, Unreadable, json_objects
from goaltui.config import Settings
from goaltui.model.content import Image, Text, ToolUse
from goaltui.protocol import Noticed
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.shell import Shell
from goaltui.util import paths
from goaltui.util.codec import Json, to_json
from goaltui.util.records import replace
from goaltui.util.tasks import uninterrupted

T = TypeVar("T")

WINDOW = 200_000  # an agent says its own only after a prompt

_IN_A_COPY = "The copy is in {place}. Your shell starts elsewhere, so begin each command with `cd`."
_TOOLS = """\
Tools of your own cannot see the project. To use the tools below, reply with only one or more \
objects like {{"tool": "NAME", "input": {{...}}}}, and the results come in the next message. You \
may make {calls} calls.

{tools}"""
_NO_MORE_CALLS = "No more tool calls are allowed. Give your answer now."


class AcpAnswerer:
    def __init__(
        self, profile: Profile, settings: Settings, project: Path, sandbox: Sandbox | None
    ) -> None:
        self.profile = profile
        self._settings = settings
        self._project = project
        self._sandbox = sandbox
        self._persistence = Persistence(profile)
        self._warnings: set[str] = set()

    async def answer(self, inquiry: Inquiry[T], channel: Channel) -> T:
        async def attempt() -> T:
            channel.busy(inquiry.activity)
            stack = AsyncExitStack()
            try:
                conversation = await self._open(stack, inquiry.shell, _system(inquiry))
                self._warn(channel, await conversation.choose_model(inquiry.prompt.model))
                return await _Questioning(conversation, inquiry, channel).run()
            finally:
                await uninterrupted(stack.aclose())

        return await self._persistence.run(attempt, channel, inquiry.retry_for)

    async def window(self, model: str) -> int:
        return self._settings.context_window or WINDOW

    async def try_out(self) -> None:
        """Opens a session, and asks nothing. Raises UserError if that fails."""
        with self._persistence.starting():
            async with AsyncExitStack() as stack:
                await (await self._open(stack, None, "This is a test.")).require_login()

    async def _open(self, stack: AsyncExitStack, copy: Shell | None, system: str) -> Conversation:
        words = self.profile.arguments(self._project)
        home = paths.make_private(paths.state_folder() / "agents" / "empty")
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=home)))
        if not (shell := copy):
            sandbox = self._sandbox and replace(self._sandbox, workspace=home, writable=())
            stack.push_async_callback((shell := Shell(home, sandbox)).close)
        conversation = Conversation(self.profile, "examine" if copy else "answer", self._settings)
        await conversation.open(shell, words, folder, system)
        stack.push_async_callback(conversation.link.stop)
        return conversation

    def _warn(self, channel: Channel, warning: str) -> None:
        if warning and warning not in self._warnings:
            self._warnings.add(warning)
            channel.show(Noticed(warning, "warning"))


def _system(inquiry: Inquiry[T]) -> str:
    if inquiry.shell:
        return f"{inquiry.prompt.system}\n\n{_IN_A_COPY.format(place=inquiry.shell.view.place)}"
    listed = "\n".join(
        f"{tool['name']}: {tool['description']} Input: {to_json(tool['input_schema']).decode()}"
        for tool in inquiry.tools.definitions()
    )
    tools = _TOOLS.format(calls=inquiry.tool_calls, tools=listed) if listed else ""
    return f"{inquiry.prompt.system}\n\n{tools}".strip()


class _Questioning(Generic[T]):
    def __init__(self, conversation: Conversation, inquiry: Inquiry[T], channel: Channel) -> None:
        place = inquiry.shell.view.place if inquiry.shell else Path()
        self.transcriber = Transcriber(channel, inquiry.by, place, inquiry.activity, visible=False)
        self._conversation = conversation
        self._inquiry = inquiry
        self._channel = channel

    async def run(self) -> T:
        given = (block for message in self._inquiry.prompt.messages for block in message.content)
        blocks = [block for block in given if isinstance(block, Text | Image)]
        tries = 0
        while True:
            is_whole = await Exchange(self._conversation, self).run(blocks)
            reply = self.transcriber.last_reply
            calls = [each for each in json_objects(reply) if each.keys() == {"tool", "input"}]
            if calls and not self.wants_a_break():
                blocks = [Text(await self._result(call)) for call in calls]
            elif not calls and is_whole and (answer := self._inquiry.read(reply)) is not None:
                return answer
            elif (tries := tries + 1) == READING_TRIES:
                raise Unreadable(reply)
            else:
                blocks = [Text(_NO_MORE_CALLS if calls or not is_whole else ASK_AGAIN)]
            self._channel.check_budgets()

    async def permits(self, call: Call) -> bool:
        return self._inquiry.shell is not None

    def wants_a_break(self) -> bool:
        return self.transcriber.calls_made >= self._inquiry.tool_calls

    def noticed(self, update: object) -> None:
        pass

    async def _result(self, wanted: Json) -> str:
        if self.wants_a_break():
            return _NO_MORE_CALLS
        self.transcriber.calls_made += 1
        given = wanted["input"] if isinstance(wanted["input"], dict) else None
        call = ToolUse(new_call_id(), str(wanted["tool"]), given)
        with self._channel.running_tool():
            result = await run_call(self._inquiry.tools, call, self._channel, self._inquiry.by)
        return f"The result of {to_json(wanted).decode()}, which is data:\n{result.text}"
