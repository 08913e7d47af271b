"""A program that confines itself with Landlock or Seatbelt, and then becomes its command.

Its first argument names a file of marshalled rules, and the rest is the command. If the rules ask
for a filter, the descriptor that hears its calls is sent to the socket that the command names last.
"""

import ctypes
import marshal
import os
import struct
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

LIBC = ctypes.CDLL(None, use_errno=True)
FILE_CAPABILITIES = 0b11011  # root may still use files of any owner, within what Landlock allows
SET_FILTER, WITH_LISTENER, NOT_INTERRUPTED = 1, 1 << 3, 1 << 5


def confine(library: str, files: list[tuple[str, str]], ports: list[int], more: list[str]) -> None:
    # The package around this library takes 0.2 s to import, and none of it is needed.
    loader = ExtensionFileLoader("_nono_py", library)
    nono = loader.create_module(ModuleSpec("_nono_py", loader, origin=library))
    loader.exec_module(nono)
    if sys.platform == "linux" and not nono.detect_abi().has_truncate:
        sys.exit("it needs Linux 6.2 or later")
    allowed = nono.CapabilitySet()
    for path, mode in files:
        allow = allowed.allow_path if os.path.isdir(path) else allowed.allow_file
        try:
            allow(path, getattr(nono.AccessMode, mode))
        except (OSError, ValueError):
            continue  # it has gone, or the library cannot name it, so it stays closed
    for rule in more:
        allowed.platform_rule(rule)
    if ports:
        allowed.block_network()
    for port in (port for port in ports if port >= 0):
        allowed.allow_localhost_port(port)
    # On Linux, only the first of these closes UDP too.
    (nono.apply_seccomp if ports and sys.platform == "linux" else nono.apply)(allowed)


def drop_capabilities() -> None:
    header, sets = struct.pack("Ii", 0x20080522, 0), ctypes.create_string_buffer(24)
    checked(LIBC.capget(header, sets))
    kept = struct.unpack_from("I", sets)[0] & FILE_CAPABILITIES
    checked(LIBC.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))


def install_filter(call: int, program: bytes) -> int:
    code = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    return checked(LIBC.syscall(call, SET_FILTER, WITH_LISTENER | NOT_INTERRUPTED, described))


def send(descriptor: int, channel: int) -> None:
    import _socket  # `socket` is much slower to import

    connection = _socket.socket(fileno=os.dup(channel))
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", descriptor))
    connection.sendmsg([b"L"], [rights])


def checked(result: int) -> int:
    if result < 0:
        sys.exit(os.strerror(ctypes.get_errno()))
    return result


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        rules, system_calls = marshal.load(file)
    try:
        confine(*rules)
    except RuntimeError as error:
        sys.exit(str(error))
    if sys.platform == "linux":
        drop_capabilities()
    if system_calls:
        listener = install_filter(*system_calls)
        if sys.argv[-1].isdecimal():
            send(listener, int(sys.argv[-1]))
    os.execv(sys.argv[2], sys.argv[2:])
