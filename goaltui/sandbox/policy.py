"""Describes what the sandbox allows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from goaltui.config import Settings
from goaltui.sandbox.network.hosts import AllowedHosts
from goaltui.workspace.repository import Repository, is_within, resolved
from goaltui.workspace.rules import rules_for


class Restrictions(Struct):
    """Real paths of files and folders. A change applies from the next command on."""

    unsaved: tuple[Path, ...] = ()  # too large to save for /undo, and so read-only


@dataclass(frozen=True, slots=True)
class Grant:
    """What one program, such as another agent, gets beyond the shell's commands."""

    writable: tuple[Path, ...] = ()  # its own folders, with any credentials in them
    readable: tuple[Path, ...] = ()  # shown even if they are otherwise hidden
    protected: tuple[Path, ...] = ()  # its settings, which are guarded as git's hooks are
    hosts: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    read_only: bool = False  # it cannot change the workspace, or what else commands can


NOTHING_MORE = Grant()


class Access(Struct, frozen=True):
    """Real paths, present or not. The nearest one above a file decides."""

    writable: list[Path]
    readable: list[Path]  # though they may lie in a hidden folder
    protected: list[Path]  # read-only, though they may lie in a writable folder. Not resolved.
    hidden: list[Path]
    not_made: list[Path]  # no command may create these. Not resolved.
    variables: dict[str, str]
    repository: Repository | None  # the one that commands may commit to

    def guarded(self) -> list[Path]:
        """Returns the protected paths that lie in a writable folder, resolved."""
        return [path for path in map(resolved, self.protected) if is_within(path, self.writable)]


@dataclass(frozen=True, slots=True)
class Sandbox:
    workspace: Path
    allow_network: bool = False
    writable: tuple[Path, ...] = ()
    hosts: AllowedHosts = field(default_factory=AllowedHosts)
    settings_files: tuple[Path, ...] = ()  # besides config.toml; they stay read-only
    restrictions: Restrictions = field(default_factory=Restrictions)

    @classmethod
    def from_settings(cls, workspace: Path, settings: Settings) -> "Sandbox":
        hosts = AllowedHosts(
            settings.allowed_hosts,
            everything=settings.allow_network,
            untrusted=(workspace, *settings.sandbox_writable),
            denies=lambda host: rules_for(workspace).denies_host(host),
        )
        files = tuple(source for source in settings.mcp_servers if isinstance(source, Path))
        return cls(workspace, settings.allow_network, settings.sandbox_writable, hosts, files)

    def unsaved(self) -> list[Path]:
        """Returns what is too large to save, unless the user has made it writable by name."""
        inside = [
            p
            for p in map(resolved, self.writable)
            if not resolved(self.workspace).is_relative_to(p)
        ]
        return [path for path in self.restrictions.unsaved if not is_within(path, inside)]

    @property
    def offline(self) -> bool:
        return not self.allow_network and not self.hosts.entries
