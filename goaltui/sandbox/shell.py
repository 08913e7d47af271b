"""Runs commands in the workspace or in a copy of it, in the foreground or in the background."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

from goaltui.sandbox.background import BackgroundCommand, BackgroundCommands
from goaltui.sandbox.launcher import Launcher, LaunchError
from goaltui.sandbox.original import Original
from goaltui.sandbox.output import RESULT_CHARACTERS
from goaltui.sandbox.policy import Grant, Sandbox
from goaltui.sandbox.process import Process, happens
from goaltui.sandbox.view import View
from goaltui.util import debug_log
from goaltui.util.errors import ToolError
from goaltui.util.records import replace
from goaltui.util.secrets import remember_env_files
from goaltui.util.text import duration

OUTPUT_CHARACTERS = RESULT_CHARACTERS - 2_000  # the rest is for notes
LINGER_SECONDS = 0.1  # for what ends just after the shell, as `>(tee log)` does
RUNNING_JOBS = 32


class CommandResult(Struct, frozen=True):
    exit_code: int | None  # None: it timed out, was stopped or could not start, as `output` says
    output: str
    seconds: float


class Program(Struct, frozen=True):
    process: Process  # its output is the program's standard error
    launcher: Launcher

    def begin_turn(self) -> None:
        """Takes the guarded files as they are now: what changed while it was idle is the user's."""
        self.launcher.accept_changes()

    async def is_outdated(self) -> bool:
        """Returns whether a guarded path or a rule has changed, so that it should start again."""
        return await asyncio.to_thread(self.launcher.is_outdated)

    def notes(self) -> str:
        """Puts guarded paths back, and returns what the sandbox has refused since the last call."""
        return self.launcher.explain("", "", failed=False)

    async def close(self) -> None:
        """Ends it, with all that it started."""
        await self.launcher.close()


class Shell:
    """With `original`, the workspace is a git worktree that commands see at the original's path."""

    def __init__(
        self,
        workspace: Path,
        sandbox: Sandbox | None,
        original: Original | None = None,
        *,
        parent: View | None = None,
    ) -> None:
        self.sandbox = sandbox
        self.view = View(workspace, sandbox, original, parent)
        self.jobs = BackgroundCommands()
        self._outside = Launcher(self.view, None)
        self._usual = Launcher(self.view, sandbox) if sandbox else self._outside
        remember_env_files(workspace)

    @asynccontextmanager
    async def in_copy(self, folder: Path, shared: Iterable[str] = ()) -> AsyncIterator["Shell"]:
        """Gives a shell whose commands see `folder` at the workspace's path, if it is mounted.

        They also see the workspace's `shared` paths and its git folder. What they write to those
        is thrown away.
        """
        sandbox = replace(self.sandbox, workspace=folder) if self.sandbox else None
        original = Original(self.view.workspace, tuple(shared))
        shell = Shell(folder, sandbox, original, parent=self.view)
        try:
            yield shell
        finally:
            await asyncio.shield(shell.close())

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        on_output: Callable[[str], None] | None = None,
        unsandboxed: bool = False,
        is_check: bool = False,
        prelude: str = "",
    ) -> CommandResult:
        """Returns when the shell exits. What lingers becomes a job or, after a check, is ended.

        The shell runs `prelude` first. It is shown nowhere.
        """
        began = time.monotonic()
        launcher = self._choose(command, unsandboxed)
        try:
            process = await launcher.launch(prelude + command, on_output, is_check=is_check)
        except LaunchError as error:
            debug_log.write("command not started", command=command, reason=error)
            return CommandResult(None, _not_started(str(error)), time.monotonic() - began)
        try:
            in_time = await happens(process.exited, timeout)
            lingers = in_time and not await happens(process.ended, LINGER_SECONDS)
            if not in_time or (lingers and is_check):
                await process.stop()
        except asyncio.CancelledError:
            await process.stop()
            raise
        finally:
            process.detach()
        exit_code = process.exit_code if in_time else None
        output = process.take_output().text(OUTPUT_CHARACTERS).replace(prelude, "")
        notes = []
        if not in_time:
            notes.append(_timed_out(timeout, is_check))
        elif exit_code is None:
            notes.append(_cut_short(process))
        if not process.ended.is_set():
            job = self.jobs.add(command, process, launcher, left_behind=True)
            notes.append(f"[What it left running is job {job.id}.]")
        notes.append(launcher.explain(command, output, failed=exit_code != 0, is_check=is_check))
        seconds = time.monotonic() - began
        debug_log.write(
            "command ended", exit_code=exit_code, seconds=round(seconds, 3), notes=" ".join(notes)
        )
        return CommandResult(exit_code, _with_notes(output, notes), seconds)

    async def start_job(
        self, command: str, *, timeout: float | None = None, unsandboxed: bool = False
    ) -> BackgroundCommand:
        if len(self.running_jobs()) >= RUNNING_JOBS:
            raise ToolError(f"{RUNNING_JOBS} jobs are running, which is the limit. Stop one first.")
        launcher = self._choose(command, unsandboxed)
        try:
            process = await launcher.launch(command, None)
        except LaunchError as error:
            raise ToolError(_not_started(str(error))) from None
        if timeout is not None:
            asyncio.get_running_loop().call_later(timeout, process.request_stop)
        return self.jobs.add(command, process, launcher, left_behind=False)

    async def start_program(
        self,
        arguments: Sequence[str],
        grant: Grant,
        streams: tuple[int, int],
        folder: Path | None = None,
    ) -> Program:
        """Starts a program that sees what commands see, in a sandbox of its own if there is one.

        `streams` become its standard input and output, and stay the caller's to close. `folder` is
        a path as commands see it. Raises LaunchError.
        """
        launcher = Launcher(self.view, self.sandbox, grant)
        try:
            process = await launcher.launch(arguments, None, streams=streams, folder=folder)
        except BaseException:
            await asyncio.shield(launcher.close())
            raise
        process.detach()
        return Program(process, launcher)

    def running_jobs(self) -> tuple[str, ...]:
        return tuple(job.command for job in self.jobs.all() if job.running)

    @property
    def jobs_ended(self) -> int:
        return self.jobs.ended

    async def wait_for_job_end(self, seen: int) -> None:
        await self.jobs.wait_for_end(seen)

    def job_news(self) -> str:
        """Reports the jobs that have ended since the last call, with their output."""
        return self.jobs.news()

    async def stop_jobs(self) -> None:
        await asyncio.gather(*(job.process.stop() for job in self.jobs.all() if job.running))

    def exchange_folder(self, unsandboxed: bool = False) -> tuple[Path, Path]:
        """Makes a new folder that commands can read and write. It goes when the shell closes.

        Returns its real path, and the path by which commands know it.
        """
        if unsandboxed or not self.sandbox:
            return (real := self.view.scratch.new_folder()), real
        return (real := self.view.new_temp_folder()), self.view.as_seen(real.resolve())

    def temp_files(self) -> frozenset[str]:
        """Returns what commands have left at the top of the sandbox's temporary folders."""
        return self.view.temp_files()

    async def changed_dependencies(self) -> list[Path]:
        """Returns the installed code that commands have changed in their private layers.

        No snapshot shows these changes, but a check can depend on them.
        """
        return sorted(await asyncio.to_thread(self.view.changed_dependencies))

    def caches_without_overlay(self) -> list[Path]:
        """Returns the user's caches that the last command could not use in full."""
        return [
            each.place for each in self.view.caches if each.place in self._usual.without_overlay
        ]

    async def close(self) -> None:
        await asyncio.gather(*(launcher.close() for launcher in {self._usual, self._outside}))
        await asyncio.to_thread(self.view.scratch.remove)

    def _choose(self, command: str, unsandboxed: bool) -> Launcher:
        sandboxed = bool(self.sandbox) and not unsandboxed
        debug_log.write("command", command=command, folder=self.view.workspace, sandbox=sandboxed)
        return self._usual if sandboxed else self._outside


def _with_notes(output: str, notes: list[str]) -> str:
    if not any(notes):
        return output
    return "\n".join(filter(None, [output.rstrip("\n"), *notes]))[-RESULT_CHARACTERS:]


def _not_started(reason: str) -> str:
    return f"[The command could not start: {reason}.]"


def _timed_out(timeout: float, is_check: bool) -> str:
    fix = (
        "The check_timeout setting allows longer."
        if is_check
        else "If it needs longer, give a larger timeout or run it in the background."
    )
    waited = f"{timeout:g}s" if timeout < 60 else duration(timeout)
    return f"[The command timed out after {waited} and was stopped. {fix}]"


def _cut_short(process: Process) -> str:
    if process.failure:
        return _not_started(process.failure)
    if process.stopped:
        return "[The command was stopped before it finished.]"
    return "[The process that watched this command was killed, so the command was stopped.]"
