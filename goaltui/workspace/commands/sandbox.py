"""Describes what the sandbox allows, and finds out whether it works on this machine."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from goaltui.config import Settings
from goaltui.util.text import one_line
from goaltui.workspace.commands.bubblewrap import ISOLATED, find_program, why_it_fails
from goaltui.workspace.network.hosts import AllowedHosts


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


def unavailable(workspace: Path = Path()) -> str | None:
    """Tries bubblewrap. Returns None if it works, or else the cause and how to fix it."""
    if sys.platform != "linux":
        return "The sandbox needs Linux. Use --permissions ask, or full inside a container."
    if not (bwrap := find_program("bwrap", workspace)):
        return "bubblewrap is not installed. Install it, as with `apt-get install bubblewrap`."
    if not (reason := why_it_fails([bwrap, *ISOLATED])):
        return None
    return (
        f"bubblewrap cannot start here ({one_line(reason, 200)}). Allow it user namespaces "
        "(on Ubuntu, with an AppArmor profile for bwrap), or, inside a container that you can "
        "throw away, use --permissions full."
    )
