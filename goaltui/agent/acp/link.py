"""An agent's process, and the JSON-RPC connection over its standard input and output."""

import asyncio
import json
import os
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from acp import RequestError
from acp.connection import Connection

from goaltui.sandbox.launcher import LaunchError
from goaltui.sandbox.policy import Grant
from goaltui.sandbox.process import happens
from goaltui.sandbox.shell import Shell
from goaltui.util import debug_log
from goaltui.util.codec import Json, to_json
from goaltui.util.text import encodable, one_line

MESSAGE_BYTES = 16 * 2**20
NOISY_LINES = 200  # in a row; a few are usual, such as a package manager's warnings


class Broken(Exception):
    """The process is of no more use. The message says what it did, as in "ended"."""


@dataclass(frozen=True, slots=True)
class Incoming:
    method: str
    params: Json
    answer: asyncio.Future[Json] = field(default_factory=asyncio.Future)  # if it is a request


class Link:
    """It is also the `Transport` of its connection, since the package's own has no limits."""

    def __init__(self) -> None:
        self.inbox: asyncio.Queue[Incoming | None] | None = None  # without one, all is dropped
        self.noise = ""  # the first line since the last message that was not the protocol
        self.is_alive = False
        self._fault = ""
        self._stopping = asyncio.Lock()
        self._stack = AsyncExitStack()

    async def start(self, shell: Shell, grant: Grant, words: list[str], folder: Path) -> None:
        """Call `stop` even if this fails."""
        loop, self._output = asyncio.get_running_loop(), asyncio.StreamReader(MESSAGE_BYTES)
        their_input, our_input = os.pipe()
        our_output, their_output = os.pipe()
        reading = self._stack.enter_context(os.fdopen(our_output, "rb", 0))
        writing = self._stack.enter_context(os.fdopen(our_input, "wb", 0))
        try:
            program = await shell.start_program(words, grant, (their_input, their_output), folder)
        except LaunchError as error:
            raise Broken(f"could not be started: {error}") from None
        finally:
            os.close(their_input)
            os.close(their_output)
        self._stack.push_async_callback(program.close)
        self.program, self._process = program, program.process
        protocol = asyncio.StreamReaderProtocol(self._output)
        self._stack.callback((await loop.connect_read_pipe(lambda: protocol, reading))[0].close)
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, writing)
        self._stack.callback(self._input.close)
        self._connection = await self._stack.enter_async_context(Connection(self._handle, self))
        self.is_alive = True
        self._stack.callback(asyncio.create_task(self._end_with_process()).cancel)

    async def stop(self) -> None:
        """Ends the process and all that it started."""
        self.is_alive = False
        async with self._stopping:
            await self._stack.aclose()

    async def request(self, method: str, **params: Any) -> Json:
        """Raises RequestError if the agent refuses, and Broken if it is gone."""
        try:
            result = await self._connection.send_request(method, params)
        except ConnectionError:
            raise Broken(self._fault or await self._why_ended()) from None
        return result if isinstance(result, dict) else {}

    async def notify(self, method: str, **params: Any) -> None:
        with suppress(ConnectionError):  # the open request reports it
            await self._connection.send_notification(method, params)

    async def send(self, message: Json) -> None:
        debug_log.write("to agent", method=message.get("method"))
        if not self._input.is_closing():
            self._input.write(to_json(message) + b"\n")

    async def receive(self) -> Json | None:
        for _ in range(NOISY_LINES):
            try:
                line = (await self._output.readline()).decode("utf-8-sig", "replace")
            except ValueError:
                self._fault = f"sent a message over the limit of {MESSAGE_BYTES // 2**20} MB"
                return None
            if not line:
                return None
            with suppress(ValueError, RecursionError):
                message = json.loads(line)
                is_object = isinstance(message, dict) and isinstance(message.get("error", {}), dict)
                if is_object and "jsonrpc" in message:
                    self.noise = ""
                    return dict(message)
            self.noise = self.noise or one_line(line, 200)
        self._fault = self.not_the_protocol()
        return None

    async def close(self) -> None:
        pass

    def not_the_protocol(self) -> str:
        return f"printed “{self.noise}”, which is not the Agent Client Protocol"

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if not is_notification and method != "session/request_permission":
            raise RequestError.method_not_found(method)
        if self.inbox is None or not isinstance(params, dict):
            return {"outcome": {"outcome": "cancelled"}}
        self.inbox.put_nowait(incoming := Incoming(method, params))
        return None if is_notification else await incoming.answer

    async def _end_with_process(self) -> None:
        """A command that outlives a crashed agent would hold its output open."""
        await self._process.exited.wait()
        self.is_alive = False
        await self._process.stop()

    async def _why_ended(self) -> str:
        await happens(self._process.exited, 1)
        if self._process.failure:
            return f"could not be started: {self._process.failure}"
        code = self._process.exit_code
        what = "closed its output" if code is None else f"ended with exit code {code}"
        errors = encodable(self._process.take_output().text(4_000)).strip().splitlines()
        if self.noise and not errors:
            return f"{self.not_the_protocol()}, and {what}"
        first = max((n for n, line in enumerate(errors) if "error" in line.lower()), default=-1)
        said = one_line(" ".join(errors[first:]), 300).rstrip(".")
        return f"{what}: {said}" if said else what
