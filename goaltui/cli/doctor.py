"""Runs `goaltui doctor`, which checks the set-up and says how to fix what is wrong."""

import asyncio
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from goaltui import __version__, config
from goaltui.agent import choice
from goaltui.agent.acp.profile import listing
from goaltui.backlog import upkeep
from goaltui.backlog.project import Project
from goaltui.backlog.store import Store
from goaltui.config import BUILTIN, Settings
from goaltui.model import prices
from goaltui.model.api import ModelError, Prompt, Usage
from goaltui.model.content import user_message
from goaltui.model.lazy import LazyModel
from goaltui.review import verdict
from goaltui.sandbox import advice
from goaltui.sandbox.bubblewrap import find_program
from goaltui.sandbox.choice import abilities, has_overlays, permission_mode
from goaltui.sandbox.permissions import Permissions
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.shell import Shell
from goaltui.tools.file_tools import reading_tools
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.shell_tools import shell_tools
from goaltui.util import debug_log, paths, system
from goaltui.util.errors import SUCCESS, WRONG_USAGE, UserError
from goaltui.util.records import replace
from goaltui.util.secrets import redact
from goaltui.util.text import ending, one_line, printable
from goaltui.workspace.rules import rules_for

TRIAL_SECONDS = 60
REPLY_TOKENS = 256
SUBJECT_WIDTH = 12
QUESTION = "This is a connection test. Answer in a few words, and call no tool."

_MARKS = {"good": "✓", "limited": "!", "broken": "✗"}


class Diagnosis(Struct, frozen=True):
    subject: str
    state: Literal["good", "limited", "broken"]
    text: str


class _SilentListener:
    def streamed(self, text: str, thinking: bool) -> None: ...

    def composing(self, tool: str) -> None: ...

    def used(self, model: str, usage: Usage) -> None: ...


def examine(workspace: Path, flags: Mapping[str, Any], live: bool) -> int:
    """Prints each diagnosis. Returns 2 if something stops goaltui from working, and else 0."""

    async def report() -> bool:
        broken = False
        async for found in _diagnoses(workspace, flags, live):
            line = f"{_MARKS[found.state]} {found.subject:<{SUBJECT_WIDTH}}{found.text}"
            indent = " " * (SUBJECT_WIDTH + 2)
            print(redact(printable(line)).replace("\n", f"\n{indent}"), flush=True)
            broken |= found.state == "broken"
        return broken

    return WRONG_USAGE if asyncio.run(report()) else SUCCESS


async def _diagnoses(
    workspace: Path, flags: Mapping[str, Any], live: bool
) -> AsyncIterator[Diagnosis]:
    yield _versions()
    file = paths.config_file()
    try:
        settings = config.load(flags)
        yield Diagnosis("config", "good", f"{file}{'' if file.exists() else ' (none: defaults)'}")
    except UserError as error:
        settings = Settings(**flags)
        yield Diagnosis("config", "broken", str(error))
    for found in (
        _state_folder(),
        _debug_log(settings),
        *_programs(workspace),
        _sandbox(workspace),
        *_queue(workspace),
    ):
        yield found
    sandboxed = permission_mode(workspace, settings)[0] == "sandbox"
    shell = Shell(workspace, Sandbox.from_settings(workspace, settings) if sandboxed else None)
    try:
        yield await _try_command(shell)
        for found in _rules(shell):
            yield found
        if shell.sandbox:
            yield _network(shell.sandbox)
            if shell.view.mounts:
                yield _caches(shell)
    finally:
        await shell.close()
    async for found in _other_agents(workspace, settings, shell.sandbox):
        yield found
    if BUILTIN in settings.agents:
        async for found in _models(settings, _prompts(shell, settings), live):
            yield found


async def _other_agents(
    workspace: Path, settings: Settings, sandbox: Sandbox | None
) -> AsyncIterator[Diagnosis]:
    yield Diagnosis("your agents", "good", "\n".join(listing(workspace)))
    for role, agent in zip(("agent", "judge"), settings.agents, strict=True):
        if agent != BUILTIN:
            try:
                await choice.try_out(settings, workspace, sandbox, agent)
                yield Diagnosis(role, "good", f"{one_line(agent, 200)} opened a session")
            except UserError as error:
                yield Diagnosis(role, "broken", str(error))


def _versions() -> Diagnosis:
    libraries = ", ".join(f"{name} {metadata.version(name)}" for name in ("anthropic", "textual"))
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    python = f"Python {platform.python_version()} ({sys.base_prefix})"
    return Diagnosis("versions", "good", f"goaltui {__version__}, {libraries}\n{python}, {system}")


def _state_folder() -> Diagnosis:
    folder = paths.state_folder()
    try:
        tempfile.TemporaryFile(dir=paths.make_private(folder)).close()
    except OSError as error:
        fix = "Make it writable, or point XDG_STATE_HOME at another folder."
        return Diagnosis("state", "broken", f"{folder}: {error.strerror}. {fix}")
    return Diagnosis("state", "good", str(folder))


def _debug_log(settings: Settings) -> Diagnosis:
    if not settings.debug:
        return Diagnosis("debug log", "good", f"{debug_log.path()} (written with --debug)")
    try:
        debug_log.start()
    except UserError as error:
        return Diagnosis("debug log", "broken", str(error))
    return Diagnosis("debug log", "good", str(debug_log.path()))


def _programs(workspace: Path) -> Iterator[Diagnosis]:
    for subject, program, effect in (
        ("git", "git", "there is no test guard, no diff for the judge and no /rewind"),
        ("ripgrep", "rg", "searches are slower"),
    ):
        if shutil.which(program):
            yield Diagnosis(subject, "good", _version_of(program, workspace))
        else:
            fix = f"Install it: {system.install_command(subject)}"
            yield Diagnosis(subject, "limited", f"not found, so {effect}. {fix}")


def _sandbox(workspace: Path) -> Diagnosis:
    able = abilities(workspace)
    if able.mounts and has_overlays(workspace):
        return Diagnosis("sandbox", "good", _version_of("bwrap", workspace))
    if able.mounts:
        effect = "so dependencies are copied for each goal and proof. Version 0.11 may have them."
        version = _version_of("bwrap", workspace)
        return Diagnosis("sandbox", "limited", f"{version} has no overlays here, {effect}")
    if able.problem:
        lines = [able.problem, "So the app asks before each command, and nothing runs unattended."]
    else:
        lines = [f"{able.back_end}, since {able.no_bubblewrap} What differs:"]
        lines += (f"- {difference}" for difference in advice.differences())
    lines += advice.how_to_enable_bubblewrap(workspace)
    return Diagnosis("sandbox", "limited", "\n".join(lines))


def _queue(workspace: Path) -> Iterator[Diagnosis]:
    project = Project.containing(workspace)
    try:
        if kept := upkeep.describe(project, Store(project)):
            yield Diagnosis("queue", "good", "\n".join(kept))
    except UserError as error:
        yield Diagnosis("queue", "limited", str(error))


def _version_of(name: str, workspace: Path) -> str:
    program = find_program(name, workspace) or ""
    with suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output([program, "--version"], timeout=TRIAL_SECONDS)
        return printed.decode(errors="replace").partition("\n")[0]
    return f"{name} of an unknown version"


async def _try_command(shell: Shell) -> Diagnosis:
    """Runs a command by the same path as the agent's. In a sandbox, it tries to get out."""
    where = "in the sandbox" if shell.sandbox else "with no sandbox"
    command, outside = "echo $((6 * 7))", shell.view.scratch.lasting / "trial"
    if shell.sandbox:
        command = f"(: > {shlex.quote(str(outside))}) 2> /dev/null; {command}"
    result = await shell.run(command, timeout=TRIAL_SECONDS)
    if outside.exists():
        outside.unlink()
        return Diagnosis("commands", "broken", f"a command {where} could write {outside}")
    if result.exit_code == 0 and "42" in result.output.split():
        confined = ", and could not write outside it" if shell.sandbox else ""
        return Diagnosis("commands", "good", f"a command ran {where}{confined}")
    cause = one_line(result.output, 400) or ending(result.exit_code)
    return Diagnosis("commands", "broken", f"a command failed {where}: {cause}")


def _rules(shell: Shell) -> Iterator[Diagnosis]:
    rules = rules_for(shell.view.workspace)
    if rules.problem:
        yield Diagnosis("rules", "broken", rules.problem)
    elif rules.in_force:
        yield Diagnosis("rules", "good", f"denied: {', '.join(rules.in_force)}")
    for line in rules.not_applied(shell.view.hides_files):
        yield Diagnosis("rules", "limited", f"not applied: {line}")


def _network(sandbox: Sandbox) -> Diagnosis:
    if sandbox.offline:
        fix = "--allow-host registries lets them install packages."
        return Diagnosis("network", "good", f"commands reach no host. {fix}")
    hosts = "every host" if sandbox.allow_network else ", ".join(sandbox.hosts.entries)
    return Diagnosis("network", "good", f"commands reach {hosts}")


def _caches(shell: Shell) -> Diagnosis:
    if not (missing := shell.caches_without_overlay()):
        return Diagnosis("caches", "good", "commands can use your package caches, not change them")
    return Diagnosis(
        "caches",
        "limited",
        f"no overlay can be mounted on {', '.join(map(str, missing))}, so commands may have to "
        "download packages again. The sandbox_writable setting lets them use and change a cache.",
    )


def _prompts(shell: Shell, settings: Settings) -> tuple[Prompt, Prompt]:
    """Returns requests with the options that the agent's and the judge's real ones have."""
    workspace = shell.view.workspace
    permissions = Permissions(workspace, "ask")
    reading = reading_tools(workspace, permissions)
    tools = [*shell_tools(shell, permissions, settings.command_timeout), *reading]
    agent = Prompt(
        settings.model,
        "You are a coding agent.",
        (user_message(QUESTION),),
        ToolRegistry(tools).definitions(),
        think=True,
        effort=settings.effort,
        keep_cached=True,
    )
    judge = verdict.prompt(settings.judge_model, QUESTION)
    return agent, replace(judge, tools=ToolRegistry(reading).definitions())


async def _models(
    settings: Settings, prompts: tuple[Prompt, Prompt], live: bool
) -> AsyncIterator[Diagnosis]:
    idle_seconds = min(settings.stream_idle_timeout, TRIAL_SECONDS)
    model = LazyModel(settings.base_url, idle_seconds, settings.context_window)
    problem = await model.problem()
    found = f"{problem}\nOr use one of your agents, with --agent." if problem else "found"
    yield Diagnosis("credentials", "broken" if problem else "good", found)
    roles = (("agent", "--model"), ("judge", "--judge-model"))
    for (role, flag), prompt, agent in zip(roles, prompts, settings.agents, strict=True):
        if agent != BUILTIN:
            continue
        name, usage = prompt.model, Usage()
        warnings: list[str | None] = []
        if problem or not live:
            yield Diagnosis(role, "limited", f"{name} was not tried. `doctor --live` tries it.")
        else:
            try:
                short = replace(prompt, max_tokens=REPLY_TOKENS)
                reply = await model.complete(short, _SilentListener())
            except ModelError as error:
                fix = f"Check the key and the base URL, or pick another model with {flag}."
                yield Diagnosis(role, "broken", f"{name}: {error} {fix}")
            else:
                traits, usage = await model.traits(name), reply.usage
                window = f"its window is {traits.window:,} tokens"
                yield Diagnosis(role, "good", f"{name} answered; {window}")
                warnings += [*reply.notices, traits.window_warning]
        warnings.append(prices.warning(name, usage, settings.prices))
        for warning in filter(None, dict.fromkeys(warnings)):
            yield Diagnosis(role, "limited", warning)
    await model.close()
