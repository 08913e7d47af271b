"""Starts a supervisor, and follows the commands that it runs."""

import asyncio
import marshal
import os
import select
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from goaltui.sandbox.output import LiveFeed, OutputBuffer
from goaltui.util import system
from goaltui.util.secrets import StreamRedactor, clean_environment

READ_BYTES = 64 * 1024
DRAIN_READS = 16  # a pipe holds at most 1 MiB
BACKGROUND_READ_SECONDS = 0.005
START_SECONDS = 30
STOP_SECONDS = 5


def interpreter() -> list[str]:
    return [os.path.realpath(sys.executable), "-I", "-S"]


class Supervisor:
    """A running supervisor.py. `wrapper` is the command, if any, that confines it."""

    def __init__(self, wrapper: Sequence[str] = ()) -> None:
        self._control, theirs = socket.socketpair()
        self._control.setblocking(False)
        # The source comes on standard input: a sandbox may hide the file, and with no
        # "goaltui" in its arguments the supervisor survives `pkill -9 -f goaltui` to clean up.
        with theirs, Path(__file__).with_name("supervisor.py").open("rb") as source:
            self._process = subprocess.Popen(
                [*wrapper, *interpreter(), "-", str(theirs.fileno())],
                stdin=source,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                cwd="/",
                env=clean_environment(),
                start_new_session=True,
            )
        self.processes: set[Process] = set()

    def submit(self, descriptors: Sequence[int]) -> None:
        socket.send_fds(self._control, [b"R"], descriptors)

    def take_descriptor(self) -> int:
        """Waits for the descriptor that its wrapper sends first. Raises OSError if none comes."""
        with self._control.dup() as control:
            select.select([control], [], [], START_SECONDS)
            for descriptor in socket.recv_fds(control, 1, 1)[1]:
                os.set_inheritable(descriptor, False)
                return descriptor
        raise ConnectionError("the sandbox did not start")

    def new_socket(self, family: socket.AddressFamily) -> socket.socket:
        """Waits for a TCP socket that belongs to the supervisor's network. For Linux only."""
        return self._ask_for_socket(b"6" if family == socket.AF_INET6 else b"4")[0]

    def process_id(self) -> int:
        """Waits for the supervisor's own id, which is not its wrapper's. For Linux only."""
        unused, sender = self._ask_for_socket(b"4")
        unused.close()
        return sender

    def _ask_for_socket(self, request: bytes) -> tuple[socket.socket, int]:
        ours, theirs = socket.socketpair()
        with ours:
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            ours.settimeout(START_SECONDS)
            with theirs:
                socket.send_fds(self._control, [request], [theirs.fileno()])
            attached = ours.recvmsg(1, 256, socket.MSG_CMSG_CLOEXEC)[1]
        numbers = {kind: struct.unpack_from("i", data)[0] for _, kind, data in attached}
        if socket.SCM_RIGHTS not in numbers:
            raise ConnectionError("the sandbox gave no socket")
        return socket.socket(fileno=numbers[socket.SCM_RIGHTS]), numbers[socket.SCM_CREDENTIALS]

    async def close(self) -> str:
        """Ends the supervisor, and returns the last line of its error output."""
        self._control.close()
        return await asyncio.to_thread(self._wait)

    def _wait(self) -> str:
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        message = b""
        if (errors := self._process.stderr) and not errors.closed:
            with errors:
                os.set_blocking(errors.fileno(), False)
                message = errors.read() or b""
        return message.decode(errors="replace").strip().rpartition("\n")[2]


class Process:
    """One command with all its descendants.

    `streams` are descriptors for its standard input and output. They stay the caller's to close.
    """

    def __init__(
        self,
        supervisor: Supervisor,
        on_output: Callable[[str], None] | None,
        streams: tuple[int, int] | None = None,
    ) -> None:
        self.output = OutputBuffer()
        self.exit_code: int | None = None
        self.failure = ""  # why it could not be started
        self.stopped = False
        self.started = False
        self.exited = asyncio.Event()  # the shell itself
        self.ended = asyncio.Event()  # and everything that it started
        self.on_end: Callable[[], None] | None = None
        self._supervisor = supervisor
        self._loop = asyncio.get_running_loop()
        self._redactor = StreamRedactor()
        self._live = LiveFeed(on_output) if on_output else None
        self._in_background = False
        self._replies = b""
        self._channel, self._keepers_end = socket.socketpair()
        self._channel.setblocking(False)
        self._pipe, writable = os.pipe()
        os.set_blocking(self._pipe, False)
        try:
            supervisor.submit([self._keepers_end.fileno(), writable, *(streams or ())])
        except OSError:
            self._keepers_end.close()
        # A dead supervisor shows as a channel that closes before `started`. But macOS can discard
        # a socket that its sender closes before it is received, so there it is closed later.
        if not system.IS_MAC:
            self._keepers_end.close()
        os.close(writable)
        supervisor.processes.add(self)
        self._accepted = asyncio.Event()
        self._loop.add_reader(self._channel, self._read_channel)
        self._listen()

    async def start(self, folder: Path, arguments: list[str], variables: Mapping[str, str]) -> bool:
        """Returns whether a keeper took the command. If not, the command has not run."""
        request = marshal.dumps((str(folder), arguments, dict(variables)))
        with suppress(OSError):
            await self._loop.sock_sendall(self._channel, request)
        await happens(self._accepted, START_SECONDS)
        if not self.started:
            self._end()
        return self.started

    def request_stop(self) -> None:
        if not self.ended.is_set():
            self.stopped = True
            with suppress(OSError):
                self._channel.shutdown(socket.SHUT_WR)

    async def stop(self) -> None:
        self.request_stop()
        if not await happens(self.ended, STOP_SECONDS):
            self._end()

    def take_output(self) -> OutputBuffer:
        """Returns what the command printed since the last call."""
        self._drain()
        taken, self.output = self.output, OutputBuffer()
        return taken

    def detach(self) -> None:
        """Ends the live output. From now on a flood is read slowly, to leave the loop free."""
        self._drain()
        self._in_background = True
        live, self._live = self._live, None
        if live:
            live.flush(final=True)

    def _listen(self) -> None:
        if self._pipe >= 0:
            self._loop.add_reader(self._pipe, self._on_readable)

    def _on_readable(self) -> None:
        if self._read_output() and self._in_background:
            self._loop.remove_reader(self._pipe)
            self._loop.call_later(BACKGROUND_READ_SECONDS, self._listen)

    def _drain(self) -> None:
        for _ in range(DRAIN_READS):
            if not self._read_output():
                return

    def _read_output(self) -> bool:
        if self._pipe < 0:
            return False
        try:
            data = os.read(self._pipe, READ_BYTES)
        except BlockingIOError:
            return False
        if data:
            self._record(self._redactor.feed(data))
        else:
            self._close_pipe()
        return bool(data)

    def _record(self, data: bytes) -> None:
        self.output.add(data)
        if self._live:
            self._live.add(data)

    def _close_pipe(self) -> None:
        if self._pipe >= 0:
            self._loop.remove_reader(self._pipe)
            os.close(self._pipe)
            self._pipe = -1
            self._record(self._redactor.flush())

    def _read_channel(self) -> None:
        try:
            data = self._channel.recv(READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._end()
            return
        *lines, self._replies = (self._replies + data).split(b"\n")
        for line in lines:
            match line.decode(errors="replace").split(" ", 1):
                case ["started"]:
                    self.started = True
                    self._keepers_end.close()
                    self._accepted.set()
                case ["exited", code]:
                    self.exit_code = int(code)
                    self.exited.set()
                case ["failed", reason]:
                    self.failure = reason

    def _end(self) -> None:
        if self.ended.is_set():
            return
        self._drain()
        self._close_pipe()
        self._loop.remove_reader(self._channel)
        self._channel.close()
        self._keepers_end.close()
        self._supervisor.processes.discard(self)
        for event in (self._accepted, self.exited, self.ended):
            event.set()
        if self.on_end:
            self.on_end()


async def happens(event: asyncio.Event, seconds: float | None) -> bool:
    """Waits for the event for at most `seconds`, and returns whether it is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
