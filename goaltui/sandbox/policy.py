"""Describes what the sandbox allows."""

from dataclasses import dataclass, field
from pathlib import Path

from goaltui.config import Settings
from goaltui.sandbox.network.hosts import AllowedHosts


@dataclass(frozen=True, slots=True)
class Sandbox:
    workspace: Path
    allow_network: bool = False
    writable: tuple[Path, ...] = ()
    hosts: AllowedHosts = field(default_factory=AllowedHosts)
    settings_files: tuple[Path, ...] = ()  # besides config.toml; they stay read-only

    @classmethod
    def from_settings(cls, workspace: Path, settings: Settings) -> "Sandbox":
        hosts = AllowedHosts(
            settings.allowed_hosts,
            everything=settings.allow_network,
            untrusted=(workspace, *settings.sandbox_writable),
        )
        files = tuple(source for source in settings.mcp_servers if isinstance(source, Path))
        return cls(workspace, settings.allow_network, settings.sandbox_writable, hosts, files)

    @property
    def offline(self) -> bool:
        return not self.allow_network and not self.hosts.entries
