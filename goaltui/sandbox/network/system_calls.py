"""Builds the seccomp filter that hands a sandbox's `connect` and `listen` calls to goaltui.

Landlock knows only ports: to open a test's own server, it would open that port on every host.
"""

import errno
import os
import socket
import struct
from typing import NamedTuple

from goaltui.util import system


class Numbers(NamedTuple):
    architecture: int
    seccomp: int
    socket: int
    connect: int
    listen: int
    sendto: int
    sendmsg: int
    sendmmsg: int


_BY_MACHINE = {
    "x86_64": Numbers(0xC000003E, 317, 41, 42, 50, 44, 46, 307),
    "aarch64": Numbers(0xC00000B7, 277, 198, 203, 201, 206, 211, 269),
}
NUMBERS = _BY_MACHINE.get(os.uname().machine) if system.HAS_PROC else None

_IO_URING_SETUP, _OTHER_ABI, _FAST_OPEN, _NETLINK = 425, 1 << 30, 1 << 29, 16
_LOAD, _AND, _IF_EQUAL, _IF_SET, _RETURN = 0x20, 0x54, 0x15, 0x45, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000

_Code = list[tuple[int, int, int, int]]  # an operation, two jumps and a value


def program(*, whole_network: bool) -> tuple[int, bytes] | None:
    """Returns the number of the `seccomp` call and the filter, if this system can use one."""
    if not (calls := NUMBERS):
        return None
    allow, ask = _return(_ALLOW), _return(_ASK)
    absent, refuse = _return(_FAIL | errno.ENOSYS), _return(_FAIL | errno.ENETUNREACH)
    code = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, calls.architecture), *absent, (_LOAD, 0, 0, 0)]
    code += _when(_OTHER_ABI, absent, _IF_SET) + _when(_IO_URING_SETUP, absent)
    code += _when(calls.connect, ask) + _when(calls.listen, ask)
    if not whole_network:  # UDP, raw sockets and TCP Fast Open send without connecting
        tcp = [*_argument(2), *_when(0, allow), *_when(socket.IPPROTO_TCP, allow), *refuse]
        stream = [*_argument(1), (_AND, 0, 0, 0xF), *_when(socket.SOCK_STREAM, tcp), *refuse]
        families = [*_argument(0), *_when(socket.AF_UNIX, allow), *_when(_NETLINK, allow)]
        families += [*_when(socket.AF_INET, stream), *_when(socket.AF_INET6, stream), *refuse]
        code += _when(calls.socket, families)
        for call, flags in ((calls.sendto, 3), (calls.sendmsg, 2), (calls.sendmmsg, 3)):
            code += _when(call, [*_argument(flags), *_when(_FAST_OPEN, refuse, _IF_SET), *allow])
    return calls.seccomp, b"".join(struct.pack("HBBI", *step) for step in code + allow)


def _when(value: int, then: _Code, test: int = _IF_EQUAL) -> _Code:
    return [(test, 0, len(then), value), *then]


def _argument(place: int) -> _Code:
    return [(_LOAD, 0, 0, 16 + 8 * place)]


def _return(value: int) -> _Code:
    return [(_RETURN, 0, 0, value)]
