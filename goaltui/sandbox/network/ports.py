"""Lists the TCP ports on which servers listen, without connecting to them."""

from contextlib import suppress
from pathlib import Path

_LISTENING = "0A"


def listening_ports(process: int | str = "self") -> set[int]:
    """Returns the ports of the network that the process is in."""
    ports = set()
    for name in ("tcp", "tcp6"):
        with suppress(OSError):
            for line in Path(f"/proc/{process}/net/{name}").read_text().splitlines()[1:]:
                _, local, _, state, *_ = line.split()
                if state == _LISTENING:
                    ports.add(int(local.rpartition(":")[2], 16))
    return ports
