"""Makes the connections of commands that share this machine's network, if they are allowed.

A command may reach the servers that commands have started, the proxy and the allowed local ports.
goaltui connects for it: a call that was only checked could have its address changed meanwhile.
"""

import asyncio
import ctypes
import errno
import fcntl
import ipaddress
import os
import select
import socket
import struct
import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from goaltui.sandbox.network.hosts import AllowedHosts
from goaltui.sandbox.network.ports import abstract_listeners, listeners
from goaltui.sandbox.network.system_calls import NUMBERS
from goaltui.workspace.repository import is_within

_LIBC = ctypes.CDLL(None, use_errno=True)
_RECEIVE, _ANSWER, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
_CALL = struct.Struct("QIIiIQ6Q")
_GO_ON = -1  # the kernel carries out the call itself
_LONGEST_ADDRESS = 128


class Broker:
    """Serves the sandboxes of one launcher. `tell` gets the reason for each refusal."""

    def __init__(self, hosts: AllowedHosts, is_open: bool, tell: Callable[[str], None]) -> None:
        self.folders: Collection[Path] = ()  # where commands' own Unix sockets can be
        self.proxy_port = 0
        self._hosts = hosts
        self._is_open = is_open  # every host is allowed
        self._tell = tell
        self._own: set[int] = set()  # the inodes of the sockets on which commands have listened
        self._loop = asyncio.get_running_loop()

    def serve(self, listener: int) -> None:
        """Answers a filter's calls until its last process has ended, and then closes it."""
        threading.Thread(target=self._receive, args=(listener,), daemon=True).start()

    def _receive(self, listener: int) -> None:
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        while waiting.poll()[0][1] & select.POLLIN:
            with suppress(OSError):  # the caller has just been killed
                fcntl.ioctl(listener, _RECEIVE, call := bytearray(_CALL.size))
                # A connection can wait for a server, which may itself be waiting for an answer.
                arguments = (os.dup(listener), *_CALL.unpack(call)[:9])
                threading.Thread(target=self._answer, args=arguments, daemon=True).start()
        os.close(listener)

    def _answer(self, listener: int, call: int, process: int, *details: int) -> None:
        _, number, _, _, descriptor, pointer, size = details
        error = errno.EACCES
        try:
            if NUMBERS and number == NUMBERS.listen:
                self._own.add(os.stat(f"/proc/{process}/fd/{descriptor}").st_ino)
                error = _GO_ON
            else:
                with open(f"/proc/{process}/mem", "rb", buffering=0) as memory:
                    size = min(size & 0xFFFFFFFF, _LONGEST_ADDRESS)
                    address = os.pread(memory.fileno(), size, pointer)
                error = self._connect(_Caller(listener, call, process, descriptor), address)
        except OSError as failure:
            error = failure.errno or error
        finally:
            with suppress(OSError):
                result = (0, 1) if error == _GO_ON else (-error, 0)
                fcntl.ioctl(listener, _ANSWER, struct.pack("QqiI", call, 0, *result))
            os.close(listener)

    def _connect(self, caller: "_Caller", address: bytes) -> int:
        family = struct.unpack_from("H", address.ljust(2, b"\0"))[0]
        if family == socket.AF_UNIX:
            return self._connect_unix(caller, address)
        if self._is_open:
            return _GO_ON
        if family not in (socket.AF_INET, socket.AF_INET6):
            return errno.EAFNOSUPPORT
        whole, port = address.ljust(24, b"\0"), int.from_bytes(address[2:4])
        host = ipaddress.ip_address(whole[4:8] if family == socket.AF_INET else whole[8:24])
        host = getattr(host, "ipv4_mapped", None) or host
        if not (host.is_loopback or host.is_unspecified):
            return errno.ENETUNREACH
        if port != self.proxy_port and not self._hosts.lists("localhost", port):
            if not (servers := listeners().get(port)):
                return errno.ECONNREFUSED
            if not servers <= self._own:
                refusal = self._hosts.refuse("localhost", port, "is a server outside the sandbox")
                self._loop.call_soon_threadsafe(self._tell, str(refusal))
                return errno.ECONNREFUSED
        return caller.connect(family, address)

    def _connect_unix(self, caller: "_Caller", address: bytes) -> int:
        if (name := address[2:]).startswith(b"\0"):
            is_own = abstract_listeners(name) & self._own or self._is_open
            return caller.connect(socket.AF_UNIX, address) if is_own else errno.ECONNREFUSED
        path = os.path.join(b"/proc/%d/cwd" % caller.process, name.partition(b"\0")[0])
        held = os.open(path, os.O_PATH)
        try:
            if not is_within(Path(os.readlink(link := f"/proc/self/fd/{held}")), self.folders):
                return errno.ENOENT  # as under bubblewrap, which hides such sockets
            return caller.connect(socket.AF_UNIX, address[:2] + link.encode())
        finally:
            os.close(held)


class _Caller:
    """A process that waits in `connect`."""

    def __init__(self, listener: int, call: int, process: int, descriptor: int) -> None:
        self.process = process
        self._listener, self._call, self._descriptor = listener, call, descriptor & 0xFFFFFFFF

    def connect(self, family: int, address: bytes) -> int:
        """Connects its socket, and returns the error's number, or 0."""
        with ExitStack() as stack:
            if (theirs := self._borrow_socket()) >= 0:
                stack.callback(os.close, theirs)
                return _connect(theirs, address)
            # Docker does not let one process borrow from another, so it gets a new socket.
            new = stack.enter_context(socket.socket(family))
            if error := _connect(new.fileno(), address):
                return error
            flags = int(self._fact(f"fdinfo/{self._descriptor}", "flags"), 8)
            new.setblocking(not flags & os.O_NONBLOCK)
            request = (self._call, 1, new.fileno(), self._descriptor, flags & os.O_CLOEXEC)
            fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, struct.pack("Q4I", *request))
            return 0

    def _borrow_socket(self) -> int:
        process = _LIBC.syscall(_PIDFD_OPEN, int(self._fact("status", "Tgid")), 0)
        if process < 0:
            return -1
        borrowed = _LIBC.syscall(_PIDFD_GETFD, process, self._descriptor, 0)
        os.close(process)
        return int(borrowed)

    def _fact(self, file: str, name: str) -> bytes:
        text = Path(f"/proc/{self.process}/{file}").read_bytes()
        return text.partition(f"\n{name}:".encode())[2].split()[0]


def _connect(descriptor: int, address: bytes) -> int:
    return ctypes.get_errno() if _LIBC.connect(descriptor, address, len(address)) else 0
