"""Serves one connection to the HTTP proxy through which sandboxed commands reach allowed hosts."""

import asyncio
from collections.abc import Callable
from urllib.parse import urlsplit

from msgspec import Struct

from goaltui.sandbox.network.connections import (
    BROKEN,
    PIECE_BYTES,
    Connection,
    connect,
    connect_to_proxy,
    copy_all,
    proxy_login,
    relay,
)
from goaltui.sandbox.network.hosts import AllowedHosts, HostRefused, Route, label

SET_UP_SECONDS = 60  # to read a request's head, and again to reach its host

_OWN_HEADERS = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")


class _Request(Struct, frozen=True):
    method: str
    host: str
    port: int
    authority: str
    path: str
    version: str
    headers: list[tuple[bytes, bytes]]
    body_bytes: int | None  # None: the body comes in chunks

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"


async def serve_proxy(hosts: AllowedHosts, tell: Callable[[str], None], client: Connection) -> None:
    """Serves one request or tunnel. `tell` gets the reason if it is refused or fails."""
    try:
        async with asyncio.timeout(SET_UP_SECONDS):
            request = _parse(await client.reader.readuntil(b"\r\n\r\n"))
    except BROKEN:
        _answer(client, "400 Bad Request", "This proxy takes CONNECT, or a whole http:// URL.")
        return
    try:
        async with asyncio.timeout(SET_UP_SECONDS):
            scheme = "https" if request.is_tunnel else "http"
            server = await _open(request, await hosts.route(request.host, request.port, scheme))
    except HostRefused as refusal:
        tell(str(refusal))
        _answer(client, "403 Forbidden", str(refusal))
        return
    except BROKEN as error:
        cause = getattr(error, "strerror", "") or str(error) or "it did not answer in time"
        reason = f"{label(request.host, request.port)} is allowed, but was not reached: {cause}."
        tell(reason)
        _answer(client, "502 Bad Gateway", reason)
        return
    if request.is_tunnel:
        client.writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await relay(client, server, copy_all(client, server))
    else:
        await relay(client, server, _send_body(request, client, server))


def _parse(head: bytes) -> _Request:
    first, *lines = head.rstrip(b"\r\n").split(b"\r\n")
    method, target, version = first.decode("ascii").split(" ")
    url = urlsplit(f"http://{target}" if method == "CONNECT" else target)
    headers = [(name, value.strip()) for name, value in (line.split(b":", 1) for line in lines)]
    named = [(name.lower(), value) for name, value in headers]
    sizes = [pair for pair in named if pair[0] in (b"content-length", b"transfer-encoding")]
    # A stray line ending or a second size could pass a second request on unchecked.
    ambiguous = len(sizes) > 1 or any(b"\r" in line or b"\n" in line for line in (first, *lines))
    if url.scheme != "http" or not url.hostname or ambiguous:
        raise ValueError("not a proxy request")
    size = sizes[0][1] if sizes else b"0"
    return _Request(
        method,
        url.hostname,
        url.port or 80,
        url.netloc.rpartition("@")[2],
        (url.path or "/") + (f"?{url.query}" if url.query else ""),
        version,
        [(name, value) for name, value in headers if name.lower() not in _OWN_HEADERS],
        None if size.lower() == b"chunked" else int(size),
    )


async def _open(request: _Request, route: Route) -> Connection:
    """Connects for the request. Unless it asks for a tunnel, sends its head too."""
    target, login = request.path, []
    if not request.is_tunnel and route.upstream and route.upstream.startswith("http"):
        proxy = urlsplit(route.upstream)
        target, login = f"http://{request.authority}{request.path}", proxy_login(proxy)
        server = await connect_to_proxy(proxy)
    else:
        server = await connect(route, request.host, request.port)
    if not request.is_tunnel:
        # One request for each connection, so that the host of each one is checked.
        lines = [f"{request.method} {target} {request.version}", f"Host: {request.authority}"]
        own = [line.encode() for line in (*lines, "Connection: close")]
        server.writer.write(
            b"\r\n".join([*own, *login, *map(b": ".join, request.headers), b"\r\n"])
        )
    return server


async def _send_body(request: _Request, client: Connection, server: Connection) -> None:
    """Sends the request's body, and ends the connection if the client sends more or leaves."""

    async def send(size: int) -> None:
        while size > 0:
            server.writer.write(data := await client.reader.readexactly(min(size, PIECE_BYTES)))
            await server.writer.drain()
            size -= len(data)

    if request.body_bytes is not None:
        await send(request.body_bytes)
    while request.body_bytes is None:
        size = int((await client.reader.readuntil(b"\r\n")).partition(b";")[0], 16)
        server.writer.write(b"%x\r\n" % size)
        await send(size + 2)
        if size <= 0:
            break
    await client.reader.read(1)
    server.writer.close()


def _answer(client: Connection, status: str, reason: str) -> None:
    body = f"Sandbox: {reason}\n".encode()
    headers = f"Content-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close"
    client.writer.write(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body)
