"""Opens connections to hosts, directly or through the user's own proxy, and relays their bytes."""

import asyncio
import base64
import struct
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from goaltui.sandbox.network.hosts import Route, bracketed
from goaltui.util.text import one_line

ADDRESS_SECONDS = 10  # for each of a host's addresses
PIECE_BYTES = 256 * 1024
# What a connection that fails, ends early or carries nonsense raises.
BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)

_PROXY_PORTS = {"http": 80, "https": 443}
_SOCKS_PORT = 1080


class Connection(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


async def connect(route: Route, host: str, port: int) -> Connection:
    """Returns a connection that carries bytes to the host unchanged."""
    if not route.upstream:
        return await _connect_to_any(route.addresses, port)
    proxy = urlsplit(route.upstream)
    connection = await connect_to_proxy(proxy)
    open_tunnel = _http_tunnel if proxy.scheme in _PROXY_PORTS else _socks_tunnel
    try:
        await open_tunnel(connection, proxy, host, port)
    except BaseException:
        connection.writer.close()
        raise
    return connection


async def connect_to_proxy(proxy: SplitResult) -> Connection:
    port = proxy.port or _PROXY_PORTS.get(proxy.scheme, _SOCKS_PORT)
    return Connection(
        *await asyncio.open_connection(proxy.hostname, port, ssl=proxy.scheme == "https" or None)
    )


def proxy_login(proxy: SplitResult) -> list[bytes]:
    """Returns the header that logs in to an HTTP proxy, if its URL has a login."""
    if not proxy.username:
        return []
    return [b"Proxy-Authorization: Basic " + base64.b64encode(b":".join(_login(proxy)))]


async def relay(client: Connection, server: Connection, sending: Awaitable[None]) -> None:
    """Passes the server's bytes to the client until they end, while `sending` runs."""

    async def send() -> None:
        try:
            await sending
        except BROKEN:
            server.writer.close()

    task = asyncio.create_task(send())
    try:
        await copy_all(server, client)
    finally:
        task.cancel()
        server.writer.close()


async def copy_all(source: Connection, target: Connection) -> None:
    while data := await source.reader.read(PIECE_BYTES):
        target.writer.write(data)
        await target.writer.drain()
    if target.writer.can_write_eof():
        target.writer.write_eof()
    else:
        target.writer.close()


async def _connect_to_any(addresses: Iterable[str], port: int) -> Connection:
    for address in addresses:
        with suppress(OSError):
            async with asyncio.timeout(ADDRESS_SECONDS):
                return Connection(*await asyncio.open_connection(address, port))
    raise ConnectionError("it does not accept connections")


async def _http_tunnel(connection: Connection, proxy: SplitResult, host: str, port: int) -> None:
    target = f"{bracketed(host)}:{port}".encode()
    lines = [b"CONNECT %s HTTP/1.1" % target, b"Host: " + target, *proxy_login(proxy)]
    connection.writer.write(b"\r\n".join([*lines, b"", b""]))
    head = await connection.reader.readuntil(b"\r\n\r\n")
    status = head.partition(b"\r\n")[0].partition(b" ")[2].decode("latin-1")
    if not status.startswith("2"):
        raise ConnectionError(f"the user's own proxy answered {one_line(status, 100)}")


async def _socks_tunnel(connection: Connection, proxy: SplitResult, host: str, port: int) -> None:
    """Speaks SOCKS 5 (RFC 1928 and 1929). The proxy resolves the name."""
    reader, writer = connection

    def sized(data: bytes) -> bytes:
        return bytes([len(data)]) + data

    writer.write(b"\5" + sized(b"\0\2" if proxy.username else b"\0"))
    method = (await reader.readexactly(2))[1]
    if method == 2:
        writer.write(b"\1" + b"".join(map(sized, _login(proxy))))
        method = (await reader.readexactly(2))[1]
    if method:
        raise ConnectionError("the user's own proxy refused the login")
    writer.write(b"\5\1\0\3" + sized(host.encode()) + struct.pack(">H", port))
    _, error, _, kind, first = await reader.readexactly(5)
    if error:
        raise ConnectionError(f"the user's own proxy answered with SOCKS error {error}")
    await reader.readexactly({1: 3, 4: 15}.get(kind, first) + 2)  # the rest of its own address


def _login(proxy: SplitResult) -> list[bytes]:
    return [unquote(part or "").encode() for part in (proxy.username, proxy.password)]
