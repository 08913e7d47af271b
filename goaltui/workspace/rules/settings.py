"""Reads what one of Claude Code's settings files forbids. What it allows is never applied."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from goaltui.util.text import count, one_line, printable
from goaltui.workspace.repository import resolved
from goaltui.workspace.setup_files import Unusable, parse_json

MOST_RULES = 2_000  # in one file
_RULE = re.compile(r"([\w*.-]+) *(?:\((.*)\))?", re.DOTALL)
_BASH_PARAMETER = re.compile(r"(?:command|timeout|run_in_background|dangerouslyDisableSandbox):")
# Claude Code ignores a path after most of these names. The user's meaning is plain, so it counts.
_PATH_TOOLS = dict.fromkeys(("Read", "Grep", "Glob", "LS"), "Read")
_PATH_TOOLS |= dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "Edit")
_ABSENT_TOOLS = ("Agent", "Task", "WebSearch", "PowerShell", "AskUserQuestion", "TodoWrite")


class Rule(msgspec.Struct, frozen=True):
    text: str  # as the user wrote it
    tool: str
    argument: str = ""  # empty for every use of the tool


class Forbidden(msgspec.Struct, frozen=True):
    rules: tuple[Rule, ...] = ()
    servers: tuple[str, ...] = ()  # MCP servers that are turned off
    not_applied: tuple[str, ...] = ()


class _Permissions(msgspec.Struct):
    deny: list[str] = []
    ask: list[Any] = []
    allow: list[Any] = []


class _Limits(msgspec.Struct, rename="camel"):
    deny_read: list[str] = []
    deny_write: list[str] = []
    denied_domains: list[str] = []


class _Sandbox(msgspec.Struct):
    filesystem: _Limits | None = None
    network: _Limits | None = None


class _Settings(msgspec.Struct, rename="camel"):
    permissions: _Permissions | None = None
    sandbox: _Sandbox | None = None
    hooks: Any = None
    disable_all_hooks: Any = False
    disabled_mcpjson_servers: list[str] = []
    disabled_mcp_servers: list[str] = []
    denied_mcp_servers: list[dict[str, Any]] = []
    allowed_mcp_servers: Any = None
    deny: list[Any] = []


def parse_settings(text: str, folder: Path) -> Forbidden:
    """`folder` is where the file's paths that start with one slash are anchored."""
    try:
        given = msgspec.convert(parse_json(text) if text.strip() else {}, _Settings)
    except msgspec.ValidationError as error:
        raise Unusable(f"it has a wrong value ({str(error).replace('$.', '')})") from None
    permissions = given.permissions or _Permissions()
    written = [*permissions.deny, *_sandbox_rules(given.sandbox or _Sandbox())]
    if len(written) > MOST_RULES or any(len(rule) > 2_000 for rule in written):
        raise Unusable(f"it has over {MOST_RULES:,} deny rules, or characters in one")
    rules = {text: _rule(text.strip(), folder) for text in written}
    named = [str(each["serverName"]) for each in given.denied_mcp_servers if "serverName" in each]
    left = [f"deny {text}" for text, rule in rules.items() if rule is None]
    left += [f"deny {text} (it is outside `permissions`)" for text in given.deny]
    left += [f"ask {text}" for text in permissions.ask]
    left += [] if given.disable_all_hooks is True else _hooks(given.hooks)
    left += ["deniedMcpServers by command or URL"] * (len(named) < len(given.denied_mcp_servers))
    left += ["allowedMcpServers"] * (given.allowed_mcp_servers is not None)
    left += [count(len(permissions.allow), "allow rule")] * bool(permissions.allow)
    return Forbidden(
        tuple(filter(None, rules.values())),
        (*given.disabled_mcpjson_servers, *given.disabled_mcp_servers, *named),
        tuple(one_line(printable(each), 100) for each in left),
    )


def _sandbox_rules(sandbox: _Sandbox) -> Iterator[str]:
    """Rewrites them as rules. In these settings, a path that starts with a slash is absolute."""
    files = sandbox.filesystem or _Limits()
    for tool, paths in (("Read", files.deny_read), ("Edit", files.deny_write)):
        for path in paths:
            yield f"{tool}({path if path.startswith('~') else '/' + path.removeprefix('./')})"
    for domain in (sandbox.network or _Limits()).denied_domains:
        yield f"WebFetch(domain:{domain})"


def _rule(text: str, folder: Path) -> Rule | None:
    if not (parts := _RULE.fullmatch(text)) or "\0" in text:
        return None
    tool, argument = parts[1], (parts[2] or "").strip()
    if tool in _ABSENT_TOOLS:
        return Rule(text, tool)
    if argument in ("", "*"):
        is_known = tool in (*_PATH_TOOLS, "Bash", "WebFetch", "Skill") or re.search("[_*]", tool)
        return Rule(text, tool) if is_known else None
    if tool in _PATH_TOOLS:
        if argument.startswith("~/"):
            argument = literal(resolved(Path.home())) + argument[1:]
        elif argument.startswith("/"):
            argument = argument[1:] if argument[1:2] == "/" else literal(folder) + argument
        return Rule(text, _PATH_TOOLS[tool], argument)
    if tool == "WebFetch" and argument.startswith("domain:"):
        return Rule(text, tool, argument.removeprefix("domain:").strip().lower().rstrip("."))
    if tool in ("Bash", "Skill") and not _BASH_PARAMETER.match(argument):
        return Rule(text, tool, " ".join(re.sub(r":\*$", " *", argument).split()))
    return None


def literal(path: Path) -> str:
    """Returns the pattern that matches only this path."""
    return re.sub(r"([*?\[\\])", r"\\\1", str(path).rstrip("/"))


def _hooks(hooks: object) -> Iterator[str]:
    for event, groups in hooks.items() if isinstance(hooks, dict) else ():
        for group in groups if isinstance(groups, list) else [groups]:
            match group:
                case {"hooks": [*each]} if all(isinstance(hook, dict) for hook in each):
                    yield from (f"hook {event}: {h.get('command', h.get('type'))}" for h in each)
                case _:
                    yield f"hook {event}"
