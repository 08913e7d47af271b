"""Talks to an MCP server over its standard input and output.

The `mcp` package has such a transport, but its servers survive a `kill -9` of goaltui, and it
keeps a line of any length in memory. This one runs the server under goaltui's supervisor.
"""

import asyncio
import itertools
import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from goaltui.sandbox.mounts import Layout
from goaltui.sandbox.process import Process, Supervisor, happens
from goaltui.sandbox.view import View
from goaltui.tools.mcp.config import MESSAGE_BYTES, TOO_LARGE
from goaltui.util.text import one_line
from goaltui.workspace.setup_files import Unusable

EXIT_SECONDS = 0.5  # for a server to end by itself once its input is closed

Streams = tuple[
    MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]
]


@asynccontextmanager
async def stdio_transport(
    command: list[str],
    view: View,
    folder: Path,
    variables: dict[str, str],
    on_noise: Callable[[str], None],
) -> AsyncIterator[Streams]:
    """Starts the server. Raises `Unusable`, inside an exception group, if the server ends."""
    async with AsyncExitStack() as stack:
        process, output, input_ = await _start(command, view, folder, variables, stack)
        received, for_reading = anyio.create_memory_object_stream[SessionMessage | Exception]()
        for_writing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        for stream in (received, for_reading, for_writing, to_send):
            stack.enter_context(stream)

        async def read() -> None:
            await _read_messages(output, received, on_noise)
            raise Unusable(await _why_ended(process))

        async def write() -> None:
            async for each in to_send:
                line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                input_.write(f"{line}\n".encode())

        tasks = await stack.enter_async_context(anyio.create_task_group())
        tasks.start_soon(read)
        tasks.start_soon(write)
        stack.callback(tasks.cancel_scope.cancel)
        yield for_reading, for_writing


async def _start(
    command: list[str], view: View, folder: Path, variables: dict[str, str], stack: AsyncExitStack
) -> tuple[Process, asyncio.StreamReader, asyncio.WriteTransport]:
    wrapper, folder = await asyncio.to_thread(_placed, view, folder)
    program = _find(os.path.expanduser(command[0]), view, folder, variables.get("PATH"))
    supervisor = Supervisor(wrapper)
    stack.push_async_callback(supervisor.close)
    their_input, our_input = os.pipe()
    our_output, their_output = os.pipe()
    process = Process(supervisor, None, streams=(their_input, their_output))
    os.close(their_input)
    os.close(their_output)
    stack.push_async_callback(process.stop)
    process.detach()  # a flood on standard error is then read slowly
    loop, output = asyncio.get_running_loop(), asyncio.StreamReader(MESSAGE_BYTES)
    reading, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(output), os.fdopen(our_output, "rb", 0)
    )
    stack.callback(reading.close)
    input_, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(our_input, "wb", 0))
    stack.push_async_callback(happens, process.exited, EXIT_SECONDS)
    stack.callback(input_.close)
    await process.start(folder, [program, *command[1:]], variables)
    return process, output, input_


def _placed(view: View, folder: Path) -> tuple[list[str], Path]:
    """Returns the wrapper and the folder with which a server sees the files that commands see.

    A queued goal's agent knows its worktree by the path of the user's checkout. Without the same
    mounts, a tool that is given that path would change the user's own files.
    """
    return (Layout(view, None).command, view.as_seen(folder)) if view.moved else ([], folder)


def _find(name: str, view: View, folder: Path, search_path: str | None) -> str:
    if "/" not in name:
        found = shutil.which(name, path=search_path)
    else:
        real = view.locate(folder / name, write=False) if view.moved else folder / name
        found = str(folder / name) if shutil.which(real) else None
    if not found:
        raise Unusable(f"the program {name} was not found")
    return found


async def _read_messages(
    output: asyncio.StreamReader,
    received: MemoryObjectSendStream[SessionMessage | Exception],
    on_noise: Callable[[str], None],
) -> None:
    for number in itertools.count(1):
        try:
            line = (await output.readline()).decode("utf-8-sig", "replace")
        except ValueError:
            raise Unusable(TOO_LARGE) from None
        if not line:
            return
        if message := _parse(line):
            with suppress(anyio.BrokenResourceError):  # the connection is being closed
                await received.send(message)
        elif line.strip():
            on_noise(line)
        if number % 1000 == 0:
            await asyncio.sleep(0.01)  # a flood must leave time for everything else


def _parse(line: str) -> SessionMessage | None:
    with suppress(ValueError):
        if line.lstrip().startswith("{"):
            return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
    return None


async def _why_ended(process: Process) -> str:
    await happens(process.exited, 1)
    if process.failure:
        return f"it could not be started ({process.failure})"
    code = process.exit_code
    ending = "it closed its output" if code is None else f"it ended with exit code {code}"
    last_words = " ".join(process.take_output().text(2_000).strip().splitlines()[-5:])
    return f"{ending}: {one_line(last_words[-400:], 400)}" if last_words else ending
