"""Carries commands and events over a Unix socket, so that a screen can use another process's core.

Each message is four bytes that give its length, and then its JSON.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from goaltui import protocol
from goaltui.protocol import Command, Core, Emit, Event, wire
from goaltui.util import paths, system
from goaltui.util.errors import UserError

LONGEST_MESSAGE = 2**28  # also the most that may wait for a screen that has stopped reading
FLUSH_SECONDS = 2


class SharedCore:
    """A core that screens in other processes can also use while it runs."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._screens: set[asyncio.StreamWriter] = set()
        self._recap = _Recap()

    @property
    def is_watched(self) -> bool:
        return bool(self._screens)

    def send(self, command: Command) -> None:
        self._core.send(command)

    async def run(self, emit: Emit) -> None:
        def to_everyone(event: Event) -> None:
            self._recap.add(event)
            for screen in tuple(self._screens):
                _write(screen, event)
            emit(event)

        await self._core.run(to_everyone)

    @asynccontextmanager
    async def listening(self, path: Path) -> AsyncIterator[None]:
        """Lets screens connect for the length of the block. Only they can then answer questions."""
        paths.make_private(path.parent)
        with system.socket_address(path) as address:
            server = await asyncio.start_unix_server(self._serve, address)
        try:
            path.chmod(0o600)
            self.send(protocol.SetAttended(self.is_watched))
            yield
        finally:
            path.unlink(missing_ok=True)
            server.close()
            await asyncio.gather(*map(_close, self._screens))

    async def _serve(self, reader: asyncio.StreamReader, screen: asyncio.StreamWriter) -> None:
        for event in self._recap.events():
            _write(screen, event)
        self._screens.add(screen)
        self.send(protocol.SetAttended(True))
        try:
            with suppress(ValueError):  # a client that sends something else is disconnected
                async for message in _messages(reader):
                    self.send(wire.decode_command(message))
        finally:
            self._screens.discard(screen)
            screen.close()
            self.send(protocol.SetAttended(self.is_watched))


class RemoteCore:
    """The core of another process. `Close` ends that process; cancelling `run` only leaves it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unsent: list[Command] = []
        self._writer: asyncio.StreamWriter | None = None

    def send(self, command: Command) -> None:
        if self._writer:
            _write(self._writer, command)
        else:
            self._unsent.append(command)

    async def run(self, emit: Emit) -> None:
        """Returns when the other process's core has ended."""
        try:
            with system.socket_address(self._path) as address:
                reader, self._writer = await asyncio.open_unix_connection(address)
        except OSError as error:
            raise UserError(f"That goal is not running ({error.strerror}).") from None
        try:
            while self._unsent:
                self.send(self._unsent.pop(0))
            async for message in _messages(reader):
                emit(wire.decode_event(message))
        except ValueError as error:
            raise UserError(f"That goal runs in another version of goaltui: {error}.") from None
        finally:
            await _close(self._writer)


class _Recap:
    """Keeps what a screen that joins late must be told."""

    def __init__(self) -> None:
        self._session: str | None = None
        self._transcript: list[protocol.TranscriptEvent] = []
        self._streamed: list[Event] = []  # the reply that is still arriving
        self._running: dict[str, int] = {}  # each unfinished tool call's place in the transcript
        self._latest: dict[type, Event] = {}

    def add(self, event: Event) -> None:
        match event:
            case protocol.SessionOpened(session, transcript):
                self._session, self._transcript = session, list(transcript)
                self._running.clear()
            case protocol.ToolStarted(call):
                self._running[call] = len(self._transcript)
            case protocol.ToolFinished(call):
                self._running.pop(call, None)
            case protocol.ReplyStreamed():
                self._streamed.append(event)
            case protocol.ReplyDiscarded() | protocol.AgentReplied():
                self._streamed.clear()
            case protocol.QuestionClosed():
                self._latest.pop(protocol.QuestionAsked, None)
            case (
                protocol.StatusChanged()
                | protocol.HermesUpdated()
                | protocol.CommandsListed()
                | protocol.QuestionAsked()
            ):
                self._latest[type(event)] = event
        if isinstance(event, protocol.TranscriptEvent):
            self._transcript.append(event)
        elif isinstance(event, protocol.StatusChanged) and not event.busy:
            self._running.clear()

    def events(self) -> Iterator[Event]:
        # In an opened transcript, a call with no result would be shown as interrupted.
        past = min(self._running.values(), default=len(self._transcript))
        if self._session is not None:
            yield protocol.SessionOpened(self._session, tuple(self._transcript[:past]))
        yield from self._transcript[past:]
        yield from self._streamed
        yield from self._latest.values()


def _write(writer: asyncio.StreamWriter, message: Command | Event) -> None:
    if writer.transport.get_write_buffer_size() > LONGEST_MESSAGE:
        writer.transport.abort()
    if not writer.is_closing():
        data = wire.encode(message)
        writer.write(len(data).to_bytes(4) + data)


async def _messages(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while (size := int.from_bytes(await reader.readexactly(4))) <= LONGEST_MESSAGE:
            yield await reader.readexactly(size)


async def _close(writer: asyncio.StreamWriter) -> None:
    writer.close()
    with suppress(OSError):
        await asyncio.wait_for(writer.wait_closed(), FLUSH_SECONDS)
