"""Lists the hosts that `registries` stands for."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from goaltui.util.text import decode
from goaltui.workspace.repository import is_within, resolved

SETTINGS_BYTES = 2**20

_PUBLIC = (
    *("pypi.org", "files.pythonhosted.org"),
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"),
    *("crates.io", "index.crates.io", "static.crates.io"),
    *("proxy.golang.org", "sum.golang.org"),
    *("rubygems.org", "index.rubygems.org", "api.rubygems.org"),
)
_MIRROR_VARIABLE = re.compile(
    r"(?:PIP|UV)_(?:(?:EXTRA_)?INDEX_URL|(?:DEFAULT_)?INDEX|FIND_LINKS)|GOPROXY|GOSUMDB"
    r"|(?:NPM_CONFIG|YARN|COREPACK)_(?:\S*[:_])?REGISTRY(?:_SERVER)?|CARGO_REGISTRIES_\w+_INDEX"
    r"|BUNDLE_MIRROR__\w+",
    re.IGNORECASE,
)
# A setting that names a registry, with any indented lines and list items that continue it.
# One pattern serves INI, TOML, YAML and Go's env file, since only the URLs are wanted.
_MIRROR_SETTING = re.compile(
    r"""^[ \t]*["':]?(?:(?:extra[-_])?index(?:[-_]url)?|find[-_]links|url|sources|GOPROXY|GOSUMDB"""
    r"""|(?:@[\w.-]+:)?registry|npmRegistryServer|BUNDLE_MIRROR__\S+?)["']?[ \t=:]"""
    r""".*(?:\n[ \t-]+["']?http.*)*""",
    re.IGNORECASE | re.MULTILINE,
)
_URL = re.compile(r"""https?://[^\s"',|]+""")


def registry_addresses(untrusted: Collection[Path]) -> set[tuple[str, int]]:
    """Returns the hosts and ports of the public registries and of the user's mirrors.

    Settings files in the `untrusted` folders are skipped, since a command could have written them.
    """
    texts = [value for name, value in os.environ.items() if _MIRROR_VARIABLE.fullmatch(name)]
    folders = [resolved(folder) for folder in untrusted]
    for file in filter(os.path.isfile, _settings_files()):
        if not is_within(file, folders) and not is_within(resolved(file), folders):
            with suppress(OSError), file.open("rb") as stream:
                texts += _MIRROR_SETTING.findall(decode(stream.read(SETTINGS_BYTES)))
    addresses = {(host, port) for host in _PUBLIC for port in (80, 443)}
    for url in _URL.findall("\n".join(texts)):
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.hostname:
                addresses.add((parts.hostname, parts.port or (80 if url[4] == ":" else 443)))
    return addresses


def _settings_files() -> Iterator[Path]:
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    cargo = Path(os.environ.get("CARGO_HOME") or home / ".cargo")
    for folder in (config, Path("/etc/xdg")):
        yield from (folder / name for name in ("pip/pip.conf", "uv/uv.toml", "go/env"))
    for name in (".pip/pip.conf", ".npmrc", ".yarnrc", ".yarnrc.yml", ".gemrc", ".bundle/config"):
        yield home / name
    yield from (cargo / "config.toml", cargo / "config")
    yield from (Path("/etc", name) for name in ("pip.conf", "uv/uv.toml", "npmrc", "gemrc"))
    for name, value in os.environ.items():
        if name.upper() in ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "GOENV"):
            yield Path(os.path.abspath(value))
