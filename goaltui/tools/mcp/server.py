"""Keeps one MCP server running in the background, and calls its tools."""

import asyncio
import importlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from goaltui.sandbox.consent import Caller
from goaltui.sandbox.view import View
from goaltui.tools.mcp.config import ServerConfig
from goaltui.tools.mcp.listing import Listing, recall, remember
from goaltui.tools.tool import Json, ToolResult
from goaltui.util.errors import ToolError
from goaltui.util.secrets import redact
from goaltui.util.text import count, duration, one_line, printable
from goaltui.workspace.setup_files import Unusable

if TYPE_CHECKING:
    from goaltui.tools.mcp.connection import Connection

START_SECONDS = 120.0  # enough for npx or uvx to download a server
STOP_SECONDS = 2.0
REFRESH_SECONDS = 10.0


async def load_package() -> None:
    """Imports the `mcp` package in a thread, because that takes about a second."""
    await asyncio.to_thread(importlib.import_module, "goaltui.tools.mcp.connection")


class Server:
    def __init__(
        self,
        config: ServerConfig,
        view: View,
        state: Path,
        warn: Callable[[str], None],
        require_approval: Callable[[], None],
    ) -> None:
        """`require_approval` runs before every start, and raises `Unusable` to stop it."""
        self.config = config
        self._require_approval = require_approval
        self._view = view
        self._listing_file = state / f"{config.fingerprint}.tools.json"
        self.listing: Listing | None = recall(self._listing_file)
        self._on_warning = warn
        self._connection: Connection | None = None
        self._failure = ""
        self._was_noisy = False
        self._settled = asyncio.Event()  # it is ready, or it has failed
        self._stopping = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    @property
    def is_starting(self) -> bool:
        return not self._settled.is_set()

    @property
    def status(self) -> str:
        if self._connection and self.listing:
            return f"ready, {count(len(self.listing.tools), 'tool')}"
        return "starting" if self.is_starting else f"stopped: {self._failure}"

    async def wait_until_started(self) -> None:
        await self._settled.wait()

    async def refresh(self) -> bool:
        """Lists the tools again if the server said that they changed. Returns whether they did."""
        before = self.listing
        if self._connection and self._connection.has_new_tools:
            with suppress(Exception):  # whatever is wrong, the next call reports it
                async with asyncio.timeout(REFRESH_SECONDS):
                    self.listing = await self._connection.list_tools()
        return self.listing != before

    async def restart(self) -> None:
        await self.stop()
        self._settled.clear()
        self._stopping.clear()
        self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        self._stopping.set()
        if not self.is_starting:
            await asyncio.wait([self._task], timeout=STOP_SECONDS)
        self._task.cancel()
        await asyncio.wait([self._task])

    async def call(self, tool: str, arguments: Json, caller: Caller, seconds: float) -> ToolResult:
        """Starts a stopped server again first. A call is never sent twice."""
        if self._task.done():
            await self.restart()
        await self.wait_until_started()
        if connection := self._connection:
            from goaltui.tools.mcp.connection import ConnectionLost

            try:
                async with asyncio.timeout(seconds):
                    return await connection.call(tool, arguments, caller)
            except TimeoutError:
                late = f"gave no answer in {duration(seconds)}"
                if await connection.is_responsive():
                    raise ToolError(f"The MCP server {self.config.name} {late}.") from None
                self._failure = f"it {late}"
            except ConnectionLost as error:
                self._failure = f"the connection was lost ({error})"
            await self.stop()
        raise ToolError(
            f"The MCP server {self.config.name} stopped: {self._failure}. If it got the call, it "
            "may have done a part of it. The next call starts the server again."
        )

    async def _run(self) -> None:
        try:
            await load_package()
            await asyncio.to_thread(self._require_approval)
            await self._serve()
        except Unusable as error:
            self._failure = _presentable(str(error))
            self._warn(f"stopped: {self._failure}")
        finally:
            self._connection = None
            self._settled.set()

    async def _serve(self) -> None:
        from goaltui.tools.mcp.connection import connect

        with suppress(TimeoutError):
            async with (
                asyncio.timeout(START_SECONDS) as time_to_start,
                connect(self.config, self._view, self._on_noise) as connection,
            ):
                self.listing = await connection.list_tools()
                time_to_start.reschedule(None)
                await asyncio.to_thread(remember, self._listing_file, self.listing)
                for skipped in self.listing.skipped:
                    self._warn(f"is used without {skipped.name}: {skipped.reason}")
                self._connection = connection
                self._settled.set()
                await self._stopping.wait()
            return
        raise Unusable(f"it did not start in {duration(START_SECONDS)}")

    def _on_noise(self, line: str) -> None:
        if not self._was_noisy:
            self._was_noisy = True
            self._warn(f"prints lines that are not MCP, which are ignored: {line[:1000]}")

    def _warn(self, text: str) -> None:
        server = f"The MCP server {self.config.name} ({self.config.source})"
        self._on_warning(f"{server} {_presentable(text)}")


def _presentable(text: str) -> str:
    return one_line(redact(printable(text)), 500).rstrip(".")
