"""Listens on the sandbox's own loopback, for the proxy and for ports that lead outside."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing, suppress
from functools import partial

from goaltui.sandbox.network.connections import Connection, connect, copy_all, relay
from goaltui.sandbox.network.hosts import AllowedHosts
from goaltui.sandbox.network.ports import listening_ports
from goaltui.sandbox.network.proxy import serve_proxy

OPEN_CONNECTIONS = 256  # more wait, so that a command can't use up goaltui's descriptors

_PROXY_VARIABLES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"),
    # These override a proxy in the tool's own settings, which is out of the sandbox's reach.
    *("PIP_PROXY", "npm_config_proxy", "npm_config_https_proxy", "CARGO_HTTP_PROXY"),
    *("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"),
)
_OWN_LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0"

NewSocket = Callable[[socket.AddressFamily], socket.socket]  # blocks; the socket is a sandbox's
_Handler = Callable[[Connection], Awaitable[None]]


class Gateway:
    """One sandbox's ways out. `tell` gets the reason for each connection that is not made.

    With no `new_socket`, the sandbox shares this machine's network, and needs only the proxy.
    """

    def __init__(
        self, hosts: AllowedHosts, new_socket: NewSocket | None, tell: Callable[[str], None]
    ) -> None:
        self.proxy_port = 0
        self._hosts = hosts
        self._new_socket = new_socket
        self._tell = tell
        self._listeners: dict[int, asyncio.Task[None]] = {}  # the proxy's is at 0
        self._connections: set[asyncio.Task[None]] = set()
        self._room = asyncio.Semaphore(OPEN_CONNECTIONS)

    async def update(self, earlier: Mapping[int, NewSocket]) -> None:
        """Listens where it must. `earlier` has the ports of servers in earlier sandboxes."""
        wanted: dict[int, _Handler] = {
            port: partial(_forward_to_sandbox, new_socket, port)
            for port, new_socket in earlier.items()
        }
        allowed = await asyncio.to_thread(self._hosts.local_ports) if self._new_socket else set()
        for port in listening_ports() if None in allowed else filter(None, allowed):
            wanted[port] = partial(self._forward_to_host, port)
        if self._hosts.has_entries:
            wanted[0] = partial(serve_proxy, self._hosts, self._tell)
        await _cancel([self._listeners.pop(port) for port in self._listeners.keys() - wanted])
        for port in sorted(wanted.keys() - self._listeners.keys(), reverse=True):
            await self._listen(port, wanted[port])

    def variables(self, java_options: str) -> dict[str, str]:
        """Returns the variables that lead commands to the proxy."""
        if not self.proxy_port:
            return {}
        proxy = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{self.proxy_port}")
        proxy |= dict.fromkeys(("NO_PROXY", "no_proxy"), _OWN_LOOPBACK)
        # Node's `fetch` reads those only when told to, and Java never does.
        java = [java_options, "-Dhttp.nonProxyHosts=localhost|127.*|[::1]|0.0.0.0"]
        for scheme in ("http", "https"):
            java += [f"-D{scheme}.proxyHost=127.0.0.1", f"-D{scheme}.proxyPort={self.proxy_port}"]
        return proxy | {"NODE_USE_ENV_PROXY": "1", "JAVA_TOOL_OPTIONS": " ".join(java).strip()}

    def own_ports(self) -> set[int]:
        return {*self._listeners, self.proxy_port}

    async def close(self) -> None:
        await _cancel([*self._listeners.values(), *self._connections])
        self._listeners.clear()

    async def _listen(self, port: int, handler: _Handler) -> None:
        try:
            listener = await asyncio.to_thread(_new_listener, self._new_socket, port)
        except OSError as error:
            what = f"localhost:{port}" if port else "the proxy"
            self._tell(f"{what} could not be opened in the sandbox: {error.strerror or error}.")
            return
        task = self._listeners[port] = asyncio.create_task(self._accept(listener, handler))
        task.add_done_callback(lambda _: listener.close())
        if port == 0:
            self.proxy_port = listener.getsockname()[1]

    async def _accept(self, listener: socket.socket, handler: _Handler) -> None:
        while True:
            await self._room.acquire()
            try:
                accepted, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # such as a lack of descriptors, which passes
                self._room.release()
                await asyncio.sleep(0.1)
                continue
            task = asyncio.create_task(_serve(accepted, handler))
            self._connections.add(task)
            task.add_done_callback(self._forget)

    def _forget(self, connection: asyncio.Task[None]) -> None:
        self._connections.discard(connection)
        self._room.release()

    async def _forward_to_host(self, port: int, client: Connection) -> None:
        try:
            server = await connect(await self._hosts.route("localhost", port), "localhost", port)
        except OSError:
            self._tell(f"localhost:{port} is allowed, but no server is listening there.")
        else:
            await relay(client, server, copy_all(client, server))


async def _serve(accepted: socket.socket, handler: _Handler) -> None:
    with suppress(OSError):
        client = Connection(*await asyncio.open_connection(sock=accepted))
        with closing(client.writer):
            await handler(client)


async def _forward_to_sandbox(new_socket: NewSocket, port: int, client: Connection) -> None:
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        with await asyncio.to_thread(new_socket, family) as inner:
            inner.setblocking(False)
            try:
                await asyncio.get_running_loop().sock_connect(inner, (address, port))
            except OSError:
                continue
            server = Connection(*await asyncio.open_connection(sock=inner.dup()))
        await relay(client, server, copy_all(client, server))
        return


def _new_listener(new_socket: NewSocket | None, port: int) -> socket.socket:
    if not new_socket:
        listener = socket.create_server(("127.0.0.1", port), backlog=OPEN_CONNECTIONS)
        listener.setblocking(False)
        return listener
    both_versions = socket.has_dualstack_ipv6()
    listener = new_socket(socket.AF_INET6 if both_versions else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if both_versions:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        listener.bind(("", port))  # the sandbox has only its loopback
        listener.listen(OPEN_CONNECTIONS)
    except OSError:
        listener.close()
        raise
    listener.setblocking(False)
    return listener


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
