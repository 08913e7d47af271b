"""Lists the sockets on which servers listen, without connecting to them. It needs /proc."""

from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

_LISTENING = "0A"


def listening_ports(process: int | str = "self") -> set[int]:
    return set(listeners(process))


def listeners(process: int | str = "self") -> dict[int, set[int]]:
    """Returns the TCP ports of the network that the process is in, with their sockets' inodes."""
    ports: dict[int, set[int]] = {}
    for name in ("tcp", "tcp6"):
        with suppress(OSError), open(f"/proc/{process}/net/{name}") as table:
            rows = map(str.split, islice(table, 1, None))
            for row in takewhile(lambda row: row[3] == _LISTENING, rows):  # these come first
                ports.setdefault(int(row[1].rpartition(":")[2], 16), set()).add(int(row[9]))
    return ports


def abstract_listeners(name: bytes) -> set[int]:
    """Returns the inodes of the Unix sockets that have this name, which is not a file's."""
    rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    return {int(row[6]) for row in rows if row[7:] == [name.replace(b"\0", b"@")]}
