"""Decides which hosts the sandbox and `web_fetch` may reach, and records what they asked for."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from goaltui.util import debug_log
from goaltui.util.errors import UserError
from goaltui.util.proxies import proxy_for
from goaltui.util.text import one_line

REGISTRIES = "registries"
RECORDED_HOSTS = 200  # of those reached, and again of those refused

_LOOPBACK = ("127.0.0.1", "::1")
_ENTRY = re.compile(r"\[?(?P<host>.+?)\]?(?::(?P<port>\d+))?")
_VALID_HOST = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63}){0,20}|[0-9a-f:.]{2,45}", re.ASCII)

Resolver = Callable[[str, int], Awaitable[list[str]]]


class HostRefused(Exception):
    """The host may not be reached. The message names it and says how to allow it."""


class Route(Struct, frozen=True):
    """How to reach a host: through the user's own proxy, or at one of the checked addresses."""

    addresses: tuple[str, ...] = ()
    upstream: str | None = None


async def _resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


class AllowedHosts:
    """The allowed_hosts setting. `everything` acts as an entry that matches every name."""

    def __init__(
        self,
        entries: Iterable[str] = (),
        *,
        everything: bool = False,
        untrusted: Iterable[Path] = (),
        resolve: Resolver = _resolve,
        base: "AllowedHosts | None" = None,
        denies: Callable[[str], str] = lambda host: "",
    ) -> None:
        """The hosts of `base` are allowed too, and `base` keeps the record."""
        self._base = base
        self._denies: Callable[[str], str] = base._denies if base else denies
        self.entries = tuple(dict.fromkeys(entries))
        self.everything = everything
        self.reached: list[str] = []
        self.refused: list[str] = []
        self._untrusted = tuple(untrusted)
        self._resolve = resolve

    @property
    def has_entries(self) -> bool:
        return bool(self.entries or (self._base and self._base.entries))

    def allow(self, entry: str) -> None:
        self.entries = tuple(dict.fromkeys((*self.entries, entry)))

    def clear_record(self) -> None:
        self.reached, self.refused = [], []

    def local_ports(self) -> set[int | None]:
        """Returns the allowed ports of this machine. None among them stands for every port."""
        return {port for host, port in self._rules() if host == "localhost"}

    def lists(self, host: str, port: int) -> bool:
        return bool(self._matches(_normal(host), port))

    async def route(self, host: str, port: int, scheme: str = "https") -> Route:
        """Returns how to reach the host. Raises HostRefused, or OSError if it can't be found."""
        name = _normal(host)
        if not _VALID_HOST.fullmatch(name):
            raise HostRefused(f"{one_line(host, 100)!r} is not a valid host name.")
        if denial := self._denies(name):
            raise HostRefused(f"{name} may not be reached. {denial}")
        if not (matches := self._matches(name, port)):
            raise self.refuse(name, port, "is not an allowed host")
        upstream = None if name == "localhost" else _upstream(scheme, name, port)
        addresses: tuple[str, ...] = ()
        if name == "localhost":
            addresses = _LOOPBACK if host.lower().startswith("localhost") else (host.strip("[]"),)
        elif not upstream:
            addresses = tuple(await self._resolve(name, port))
        elif name not in matches:
            with suppress(OSError):  # behind a proxy, only the proxy may know public names
                addresses = tuple(await self._resolve(name, port))
        if name not in matches and not all(map(_is_public, addresses)):
            raise self.refuse(name, port, "has a private address, so it must be allowed by name")
        _record((self._base or self).reached, label(name, port))
        debug_log.write("host reached", host=name, port=port, through_proxy=bool(upstream))
        return Route(addresses, upstream)

    def refuse(self, host: str, port: int, reason: str) -> HostRefused:
        """Records a refusal, and returns the error that explains it."""
        name = label(host, port)
        _record((self._base or self).refused, name)
        debug_log.write("host refused", host=host, port=port, reason=reason)
        return HostRefused(f"{name} {reason}. {how_to_allow(name)}")

    def _matches(self, name: str, port: int) -> list[str]:
        """Returns the patterns that cover the host: its own name, or wildcards."""
        return [
            pattern
            for pattern, only_port in self._rules()
            if only_port in (None, port)
            and (name.endswith(pattern[1:]) if pattern.startswith("*") else name == pattern)
        ]

    def _rules(self) -> list[tuple[str, int | None]]:
        rules: list[tuple[str, int | None]] = [("*", None)] if self.everything else []
        rules += self._base._rules() if self._base else []
        for entry in self.entries:
            if entry == REGISTRIES:
                rules += self._registries
            elif parts := _ENTRY.fullmatch(entry):
                rules.append((_normal(parts["host"]), int(parts["port"] or 0) or None))
        return rules

    @cached_property
    def _registries(self) -> list[tuple[str, int]]:
        from goaltui.sandbox.network.registries import registry_addresses

        return [(_normal(host), port) for host, port in registry_addresses(self._untrusted)]


def label(host: str, port: int) -> str:
    """Returns the host as the user would write it in `/allow`."""
    usual_port = port in (80, 443) and host != "localhost"
    return bracketed(host) if usual_port else f"{bracketed(host)}:{port}"


def how_to_allow(entry: str) -> str:
    return f"The user can allow it with `/allow {entry}` or `--allow-host {entry}`."


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _normal(host: str) -> str:
    name = host.lower().strip("[]").removesuffix(".")
    if not name.isascii():
        with suppress(UnicodeError):
            name = name.encode("idna").decode()
    return "localhost" if name in _LOOPBACK else name


def _upstream(scheme: str, host: str, port: int) -> str | None:
    try:
        proxy = proxy_for(f"{scheme}://{bracketed(host)}:{port}")
    except UserError as error:
        raise OSError(str(error)) from None
    return proxy.url if proxy else None


def _is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        parsed = parsed.ipv4_mapped or parsed.sixtofour or parsed
    return parsed.is_global and not parsed.is_multicast


def _record(names: list[str], name: str) -> None:
    if name not in names and len(names) < RECORDED_HOSTS:
        names.append(name)
