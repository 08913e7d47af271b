"""Reads the lists of MCP servers, in the shapes that Claude Code and Codex use."""

import hashlib
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from goaltui import limits
from goaltui.util.secrets import clean_environment
from goaltui.workspace.setup_files import SetupFiles, Skipped, Unusable, parse_json, read_text

PROJECT_FILE = ".mcp.json"
SERVERS = 50  # in one file
MESSAGE_BYTES = 16 * 2**20
TOO_LARGE = f"it sent a message of over {MESSAGE_BYTES // 2**20} MB"

_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "workspaceFolder")
_OTHER_NAMES = {"includeTools": "enabled_tools", "enabledTools": "enabled_tools"}
_OTHER_NAMES |= {"excludeTools": "disabled_tools", "disabledTools": "disabled_tools"}
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class Entry(msgspec.Struct, frozen=True):
    """One server as it is written. Keys that only other agents know are ignored."""

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    command: str = ""
    args: tuple[str | int | float, ...] = ()
    env: dict[str, str | int | float] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    http_headers: dict[str, str] = {}
    bearer_token_env_var: str = ""
    enabled: bool = True  # declared, so that a value such as "no" is refused
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()

    def offers(self, tool: str) -> bool:
        is_chosen = self.enabled_tools is None or tool in self.enabled_tools
        return is_chosen and tool not in self.disabled_tools

    def describe(self) -> str:
        """Returns everything that decides what runs and what it is given, on one line."""
        if self.url:
            words = [self.url, *(f"[{key}: {value}]" for key, value in self.all_headers().items())]
        else:
            words = [f"cd {shlex.quote(self.cwd)} &&"] if self.cwd else []
            words += [f"{name}={shlex.quote(str(value))}" for name, value in self.env.items()]
            words.append(shlex.join([self.command, *map(str, self.args)]))
        return "".join(
            each if each.isprintable() else ascii(each)[1:-1] for each in " ".join(words)
        )

    def all_headers(self) -> dict[str, str]:
        token = self.bearer_token_env_var
        bearer = {"Authorization": f"Bearer ${{{token}}}"} if token else {}
        return self.headers | self.http_headers | bearer


class ServerConfig(msgspec.Struct, frozen=True):
    name: str
    source: str  # the name of the file that lists it
    folder: Path  # where its command starts
    entry: Entry

    @property
    def fingerprint(self) -> str:
        return digest(f"{self.name} {self.entry.describe()}")


class ServerList(msgspec.Struct):
    source: str
    fingerprint: str = ""  # of the file's text
    servers: list[ServerConfig] = []
    skipped: list[Skipped] = []
    off: set[str] = set()  # the servers that it turns off


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def expand(value: object, project: Path) -> str:
    """Replaces `${NAME}` and `${NAME:-default}`. The key to the model's API is never available."""

    def lookup(variable: re.Match[str]) -> str:
        known = clean_environment() | dict.fromkeys(_PROJECT_VARIABLES, str(project))
        found = known.get(variable[1])
        if not found and variable[2] is not None:
            return variable[2]
        if found is None:
            raise Unusable(f"the environment variable {variable[1]} is not set")
        return found

    return _VARIABLE.sub(lookup, str(value))


def read_users(source: Path | Mapping[str, Any], files: SetupFiles, folder: Path) -> ServerList:
    """Reads one item of the `mcp_servers` setting."""
    if isinstance(source, Path):
        return _read_file(source, files, folder, from_project=False)
    return _read_table(source, ServerList("config.toml"), folder)


def off_in_claude(files: SetupFiles) -> set[str]:
    """Returns the servers that the user turned off for this project with Claude Code's /mcp."""
    file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    if not file.exists():
        return set()
    return _turned_off(_sections(parse_json(read_text(file.resolve(), limits.FILE_BYTES)), files))


def find_project_file(files: SetupFiles) -> Path | None:
    """Returns the .mcp.json that is nearest to the workspace, up to the project's root."""
    candidates = (folder / PROJECT_FILE for folder in reversed(files.folders_to(files.workspace)))
    return next(filter(os.path.lexists, candidates), None)


def read_projects(file: Path, files: SetupFiles, workspace: Path) -> ServerList:
    folder = Path(os.path.normpath(workspace / os.path.relpath(file.parent, files.workspace)))
    return _read_file(file, files, folder, from_project=True)


def _read_file(file: Path, files: SetupFiles, folder: Path, *, from_project: bool) -> ServerList:
    name = files.name(file)
    try:
        # The user may name any file, such as ~/.claude.json: none of it is sent to a model.
        real = files.real_path(file, from_project=True) if from_project else file.resolve()
        text = read_text(real, limits.FILE_BYTES)
        sections = _sections(
            _parse_toml(text) if file.suffix.lower() == ".toml" else parse_json(text), files
        )
        table = _table_in(sections)
    except Unusable as error:
        return ServerList(name, skipped=[Skipped(name, str(error))])
    return _read_table(table, ServerList(name, digest(text), off=_turned_off(sections)), folder)


def _parse_toml(text: str) -> Any:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise Unusable(f"it is not valid TOML ({error})") from None


def _sections(document: object, files: SetupFiles) -> list[dict[str, Any]]:
    sections = [document]
    match document:
        case {"projects": dict(projects)}:  # where `claude mcp add` puts a server by default
            sections += [projects.get(str(folder)) for folder in files.folders_to(files.workspace)]
    return [section for section in sections if isinstance(section, dict)]


def _turned_off(sections: list[dict[str, Any]]) -> set[str]:
    keys = ("disabledMcpServers", "disabledMcpjsonServers")
    lists = (section.get(key) for section in sections for key in keys)
    return {str(name) for names in lists if isinstance(names, list) for name in names}


def _table_in(sections: list[dict[str, Any]]) -> Mapping[str, Any]:
    tables = [
        table
        for section in sections
        for key in ("servers", "mcp_servers", "mcpServers")
        if isinstance(table := section.get(key), dict)
    ]
    if not tables:
        raise Unusable('it lists no servers in the shape {"mcpServers": {"NAME": {...}}}')
    return {name: entry for table in tables for name, entry in table.items()}


def _read_table(table: Mapping[str, Any], found: ServerList, folder: Path) -> ServerList:
    if len(table) > SERVERS:
        found.skipped.append(Skipped(found.source, f"it lists over {SERVERS} servers"))
        return found
    for name, value in table.items():
        if isinstance(value, dict) and (value.get("enabled") is False or value.get("disabled")):
            found.off.add(name)
            continue
        try:
            entry = _read_entry(name, value)
        except Unusable as error:
            found.skipped.append(Skipped(f"{name[:64]!r} in {found.source}", str(error)))
        else:
            found.servers.append(ServerConfig(name, found.source, folder, entry))
    return found


def _read_entry(name: str, value: object) -> Entry:
    if not name.isprintable() or not 0 < len(name) <= 64:
        raise Unusable("its name must be 1 to 64 ordinary characters")
    if isinstance(value, dict):
        value = {_OTHER_NAMES.get(k, k): each for k, each in value.items() if each is not None}
    try:
        entry = msgspec.convert(value, Entry)
    except msgspec.ValidationError as error:
        raise Unusable(f"it is not a valid server ({str(error).replace('$.', '')})") from None
    if bool(entry.command) == bool(entry.url):
        raise Unusable("it needs either a `command` or a `url`")
    return entry
