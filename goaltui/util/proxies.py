"""Chooses the proxy for a URL from the usual environment variables.

httpx2 fails if any of the variables has a scheme that it does not know, even one that it would
not use. It also ignores address ranges in NO_PROXY, as urllib does.
"""

import ipaddress
import os
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from goaltui.util.errors import UserError

_SCHEMES = ("http", "https", "socks5", "socks5h")


class Proxy(NamedTuple):
    variable: str
    url: str


def proxy_for(url: str) -> Proxy | None:
    """Returns None for a direct connection. Raises UserError if the proxy cannot be used."""
    target = urlsplit(url)
    variable, address = _first_set(f"{target.scheme}_proxy", "all_proxy")
    exceptions = _first_set("no_proxy")[1].lower().replace(",", " ").split()
    if not address or any(_matches(entry, target) for entry in exceptions):
        return None
    scheme, _, rest = address.rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())
    if scheme not in _SCHEMES or not _has_host(rest):
        # The value is not quoted, because it may hold a password.
        raise UserError(
            f"{variable} must be a URL such as http://proxy:3128 or socks5://proxy:1080."
        )
    return Proxy(variable, f"{scheme}://{rest}")


def _first_set(*names: str) -> tuple[str, str]:
    for variable in (spelling for name in names for spelling in (name, name.upper())):
        if value := os.environ.get(variable, "").strip():
            return variable, value
    return "", ""


def _has_host(address: str) -> bool:
    try:
        parts = urlsplit(f"//{address}")
        return bool(parts.hostname) and parts.port != 0 and " " not in address
    except ValueError:
        return False


def _matches(entry: str, target: SplitResult) -> bool:
    """Returns whether one entry of NO_PROXY covers the target."""
    host = target.hostname or ""
    entry = entry.rpartition("://")[2].rstrip("/")
    entry = entry.removesuffix(f":{target.port or (443 if target.scheme == 'https' else 80)}")
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return entry == "*" or f".{host}".endswith(f".{entry.lstrip('*.')}")
