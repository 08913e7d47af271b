"""Opens the allowed hosts to one launcher's sandboxes, in the way that their back end permits."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui.sandbox.network.hosts import AllowedHosts
from goaltui.sandbox.network.ports import listening_ports
from goaltui.sandbox.policy import Grant, Sandbox
from goaltui.sandbox.process import Supervisor

if TYPE_CHECKING:  # most sessions never need these
    from goaltui.sandbox.network.broker import Broker
    from goaltui.sandbox.network.gateway import Gateway, NewSocket

# With no network, these make package managers use their caches instead of trying it and failing.
OFFLINE = {"UV_OFFLINE": "1", "npm_config_offline": "true", "CARGO_NET_OFFLINE": "true"}
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


class WaysOut:
    def __init__(self, sandbox: Sandbox, grant: Grant, tell: Callable[[str], None]) -> None:
        self._sandbox = sandbox
        self._hosts = (
            AllowedHosts(grant.hosts, base=sandbox.hosts) if grant.hosts else sandbox.hosts
        )
        self._tell = tell
        self._gateways: dict[Supervisor | None, Gateway] = {}  # None: on this machine's network
        self._broker: Broker | None = None

    async def open(self, supervisor: Supervisor, running: Sequence[Supervisor]) -> None:
        """Lets a sandbox with a network of its own reach the hosts, and outdated sandboxes."""
        earlier = [each for each in running if each is not supervisor]
        is_needed = self._hosts.has_entries or earlier or supervisor in self._gateways
        if self._sandbox.allow_network or not is_needed:
            return
        gateway = self._gateway(supervisor)
        with suppress(OSError):  # a supervisor has ended, which starting the command will show
            servers: dict[int, NewSocket] = {}
            for each in earlier:
                ports = listening_ports(await asyncio.to_thread(each.process_id))
                ports -= self._gateways[each].own_ports() if each in self._gateways else set()
                servers |= dict.fromkeys(ports, each.new_socket)
            await gateway.update(servers)

    async def fixed_ports(self) -> set[int]:
        """Starts the proxy on this machine's network. Returns the ports to open at the start."""
        if self._sandbox.allow_network or not self._hosts.has_entries:
            return set()
        await (gateway := self._gateway(None)).update({})
        if self._broker:
            self._broker.proxy_port = gateway.proxy_port
        return {gateway.proxy_port, *filter(None, await asyncio.to_thread(self._hosts.local_ports))}

    async def check_connections(self, supervisor: Supervisor, folders: Collection[Path]) -> None:
        """Has a broker decide the connections of a sandbox on this machine's network, on Linux."""
        from goaltui.sandbox.network.system_calls import NUMBERS

        if not NUMBERS:
            return
        from goaltui.sandbox.network.broker import Broker

        broker = self._broker or Broker(self._hosts, self._sandbox.allow_network, self._tell)
        self._broker, broker.folders = broker, folders
        broker.proxy_port = self._gateways[None].proxy_port if self._gateways else 0
        with suppress(OSError):  # starting the command will show why
            broker.serve(await asyncio.to_thread(supervisor.take_descriptor))

    def variables(self, supervisor: Supervisor, variables: dict[str, str]) -> dict[str, str]:
        if self._sandbox.offline:
            # The user's own proxy is out of reach, and trying it would hide the cause.
            variables = {k: v for k, v in variables.items() if k.lower() not in PROXY_VARIABLES}
            variables |= OFFLINE
        gateway = self._gateways.get(supervisor) or self._gateways.get(None)
        java_options = variables.get("JAVA_TOOL_OPTIONS", "")
        return variables | (gateway.variables(java_options) if gateway else {})

    async def forget(self, supervisor: Supervisor | None) -> None:
        if gateway := self._gateways.pop(supervisor, None):
            await gateway.close()

    async def close(self) -> None:
        await self.forget(None)

    def _gateway(self, supervisor: Supervisor | None) -> "Gateway":
        from goaltui.sandbox.network.gateway import Gateway

        if supervisor not in self._gateways:
            new_socket = supervisor.new_socket if supervisor else None
            self._gateways[supervisor] = Gateway(self._hosts, new_socket, self._tell)
        return self._gateways[supervisor]
