"""Defines the agent's `bash` and `job` tools."""

import asyncio
import os
import re
from functools import partial

from goaltui.sandbox.background import BackgroundCommand
from goaltui.sandbox.consent import Caller
from goaltui.sandbox.permissions import Permissions
from goaltui.sandbox.pipelines import prelude_for
from goaltui.sandbox.process import happens
from goaltui.sandbox.shell import OUTPUT_CHARACTERS, Shell
from goaltui.sandbox.view import View
from goaltui.tools.tool import Json, Tool, ToolResult
from goaltui.util.errors import ToolError
from goaltui.util.records import replace
from goaltui.util.secrets import REDACTED, masks_secret
from goaltui.util.text import duration
from goaltui.workspace.repository import read_small

LONGEST_WAIT = 3600.0  # unless the user's command_timeout is longer
EARLY_FAILURE_SECONDS = 0.2

_IN_BACKGROUND = "Start servers and longer work with background=true."

BASH_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "command": {"type": "string"},
        "timeout": {"type": "number", "description": "Seconds until it is stopped."},
        "background": {"type": "boolean", "description": "Return at once with a job id."},
        "unsandboxed": {
            "type": "boolean",
            "description": "Ask the user to run it outside the sandbox. A last resort.",
        },
    },
    "required": ["command"],
}
JOB_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "action": {"type": "string", "enum": ["list", "read", "stop"]},
        "id": {"type": "integer", "description": "The job to read or stop."},
        "wait": {"type": "number", "description": "For read: seconds to wait for it to end."},
    },
    "required": ["action"],
}
JOB_DESCRIPTION = (
    "Lists background jobs, reads what one has printed since it was last read, or stops one with "
    "all that it started. To wait for a job, read it with `wait` instead of sleeping."
)


def shell_tools(shell: Shell, permissions: Permissions, default_timeout: float) -> list[Tool]:
    bash = partial(_bash, shell, permissions, default_timeout)
    return [
        Tool("bash", _describe_bash(shell, default_timeout), BASH_SCHEMA, bash, "command"),
        Tool("job", JOB_DESCRIPTION, JOB_SCHEMA, partial(_job, shell), "action"),
    ]


def foreground_bash(shell: Shell, permissions: Permissions, default_timeout: float) -> Tool:
    """Returns `bash` for someone who has no `job` tool, and nobody to ask."""
    bash, _ = shell_tools(shell, permissions, default_timeout)
    inputs = {name: BASH_SCHEMA["properties"][name] for name in ("command", "timeout")}
    description = bash.description.replace(_IN_BACKGROUND, "End what you start within the command.")
    return replace(bash, description=description, schema=BASH_SCHEMA | {"properties": inputs})


def _describe_bash(shell: Shell, default_timeout: float) -> str:
    description = (
        "Runs a command in a new bash in the workspace; cd and variables do not carry over. "
        "There is no terminal and no input, so editors and prompts fail. Long output keeps its "
        f"head and tail. The timeout is {duration(default_timeout)} unless you give one, and at "
        f"most {duration(max(default_timeout, LONGEST_WAIT))}. "
        f"{_IN_BACKGROUND}"
    )
    if not shell.sandbox:
        return description
    # The allowed hosts are not named, since `/allow` would then change a cached prompt.
    limited = " It reaches its own loopback, and only those hosts that the user has allowed."
    network = "" if shell.sandbox.allow_network else limited
    return (
        f"{description} It runs in a sandbox: only the workspace, a private /tmp and private "
        f"package caches are writable.{network}"
    )


async def _bash(
    shell: Shell, permissions: Permissions, default_timeout: float, given: Json, caller: Caller
) -> ToolResult:
    command, timeout = given["command"], given.get("timeout")
    if not command.strip():
        raise ToolError("The command is empty.")
    if timeout is not None and not timeout > 0:
        raise ToolError("timeout must be a number of seconds above 0.")
    if REDACTED in command:
        await asyncio.to_thread(_refuse_to_overwrite_secrets, command, shell.view)
    unsandboxed = bool(given.get("unsandboxed"))
    await permissions.require_command(command, caller, unsandboxed=unsandboxed)
    if given.get("background"):
        job = await shell.start_job(command, timeout=timeout, unsandboxed=unsandboxed)
        await happens(job.process.ended, EARLY_FAILURE_SECONDS)
        return _report(job)
    result = await shell.run(
        command,
        timeout=min(timeout or default_timeout, max(default_timeout, LONGEST_WAIT)),
        on_output=caller.stream,
        prelude=prelude_for(command),
        unsandboxed=unsandboxed,
    )
    text = result.output.rstrip("\n") if result.output.strip() else "(no output)"
    if result.exit_code:
        text += f"\n[The command failed with exit code {result.exit_code}.]"
    return ToolResult(text, ok=result.exit_code == 0, exit_code=result.exit_code)


def _refuse_to_overwrite_secrets(command: str, view: View) -> None:
    """Refuses a command that holds a mask and names a file that holds a secret."""
    for word in set(re.findall(r"[\w./~@-]{1,255}", command)):
        file = view.locate(view.workspace / os.path.expanduser(word), write=False)
        if masks_secret(read_small(file), command):
            raise ToolError(
                f"The command did not run. It holds {REDACTED}, which stands for a secret, and "
                f"could write that over the secret in {word}. Leave the masked values alone."
            )


async def _job(shell: Shell, given: Json, _caller: Caller) -> ToolResult:
    if given["action"] == "list":
        return ToolResult("\n".join(job.headline for job in shell.jobs.all()) or "No jobs.")
    if given.get("id") is None:
        raise ToolError(f"Give the id of the job to {given['action']}; `list` shows them.")
    job = shell.jobs.get(given["id"])
    if given["action"] == "stop":
        await job.process.stop()
    elif (wait := given.get("wait") or 0) > 0:
        await happens(job.process.ended, min(wait, LONGEST_WAIT))
    return _report(job)


def _report(job: BackgroundCommand) -> ToolResult:
    job.end_reported = not job.running
    output = job.process.take_output().text(OUTPUT_CHARACTERS) or "(no new output)"
    failed = job.exit_code or job.process.failure
    return ToolResult(job.report(output), ok=not failed, exit_code=job.exit_code)
