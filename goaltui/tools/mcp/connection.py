"""One connection to an MCP server, through the official `mcp` package."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import httpx2
from mcp import Client, types
from mcp.client._transport import Transport
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from goaltui import __version__
from goaltui.sandbox.consent import Caller
from goaltui.sandbox.view import View
from goaltui.tools.mcp.config import MESSAGE_BYTES, TOO_LARGE, ServerConfig, expand
from goaltui.tools.mcp.conversion import to_listing, to_result
from goaltui.tools.mcp.listing import Listing
from goaltui.tools.mcp.stdio import stdio_transport
from goaltui.tools.tool import Json, ToolResult
from goaltui.util.errors import ToolError
from goaltui.util.proxies import proxy_for
from goaltui.util.secret_shapes import is_secret
from goaltui.util.secrets import clean_environment, remember
from goaltui.workspace.setup_files import Unusable

LIST_PAGES = 50
CONNECT_SECONDS = 30
RESPONSE_SECONDS = 5

# Without a handler, Python prints the package's warnings over the screen.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class ConnectionLost(Exception):
    """The server is gone, or it has forgotten this session."""


class Connection:
    def __init__(self, client: Client, changed: asyncio.Event) -> None:
        self._client = client
        self._changed = changed

    @property
    def has_new_tools(self) -> bool:
        return self._changed.is_set()

    async def list_tools(self) -> Listing:
        self._changed.clear()
        if not self._client.server_capabilities.tools:
            return Listing()
        tools, cursor = [], None
        for _ in range(LIST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return await asyncio.to_thread(to_listing, tools, self._client.instructions or "")

    async def is_responsive(self) -> bool:
        try:
            async with asyncio.timeout(RESPONSE_SECONDS):
                await self._client.list_tools()
        except (TimeoutError, MCPError, ValueError):
            return False
        return True

    async def call(self, tool: str, arguments: Json, caller: Caller) -> ToolResult:
        async def show_progress(progress: float, total: float | None, message: str | None) -> None:
            caller.stream(f"{message or f'Progress: {progress:g}'}\n")

        try:
            result = await self._client.call_tool(tool, arguments, progress_callback=show_progress)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            raise ConnectionLost(error.message) from None
        except MCPError as error:
            raise ToolError(f"The MCP server refused the call: {error.message}") from None
        except ValueError:
            raise ToolError("The MCP server's answer is not valid MCP.") from None
        return await asyncio.to_thread(to_result, result)


@asynccontextmanager
async def connect(
    config: ServerConfig, view: View, on_noise: Callable[[str], None]
) -> AsyncIterator[Connection]:
    """Starts or reaches the server. Whenever it fails, raises `Unusable` with the cause."""
    changed = asyncio.Event()

    async def on_message(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    # Some older programs exit or hang at the newest protocol's first request, `server/discover`.
    for mode in ("legacy", "auto") if config.entry.command else ("auto",):
        is_connected = False
        try:
            async with AsyncExitStack() as stack:
                client = Client(
                    await _transport(config, view, on_noise, stack),
                    client_info=types.Implementation(name="goaltui", version=__version__),
                    validate_tool_results=False,
                    cache=None,
                    message_handler=on_message,
                    mode=mode,
                )
                await stack.enter_async_context(client)
                is_connected = True
                stack.callback(asyncio.create_task(_listen(client, changed)).cancel)
                yield Connection(client, changed)
                return
        except Exception as error:  # the package passes on errors of many kinds, in nested groups
            if is_connected or mode == "auto" or not isinstance(_cause(error), MCPError):
                raise Unusable(_explain(_cause(error))) from None


async def _listen(client: Client, changed: asyncio.Event) -> None:
    """In the newest protocol, a server tells of changes only if it is asked to."""
    if (tools := client.server_capabilities.tools) and tools.list_changed:
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
            async with client.listen(tools_list_changed=True) as events:
                async for _ in events:
                    changed.set()


async def _transport(
    config: ServerConfig, view: View, on_noise: Callable[[str], None], stack: AsyncExitStack
) -> Transport:
    entry = config.entry
    project = view.as_seen(config.folder)
    if entry.command:
        command = [expand(word, project) for word in (entry.command, *entry.args)]
        variables = clean_environment() | {"CLAUDE_PROJECT_DIR": str(project)}
        variables |= _expand_all(entry.env, project)
        folder = config.folder / Path(expand(entry.cwd, project)).expanduser()
        return stdio_transport(command, view, folder, variables, on_noise)
    url = expand(entry.url, project)
    proxy = proxy_for(url)
    http = httpx2.AsyncClient(
        headers=_expand_all(entry.all_headers(), project),
        timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),
        transport=httpx2.AsyncHTTPTransport(proxy=proxy.url if proxy else None),
        event_hooks={"response": [_check_response]},
    )
    if entry.type == "sse":
        transport: Transport = sse_client(
            url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=MESSAGE_BYTES
        )
        return transport
    await stack.enter_async_context(http)
    return streamable_http_client(url, http_client=http, max_sse_event_size=MESSAGE_BYTES)


def _expand_all(settings: Mapping[str, object], project: Path) -> dict[str, str]:
    """Expands variables or headers. The secrets among them are masked from now on."""
    expanded = {name: expand(value, project) for name, value in settings.items()}
    for name, value in expanded.items():
        token = value.rpartition(" ")[2]  # without a word such as Bearer
        if name.lower() == "authorization" or is_secret(name.replace("-", "_"), token):
            remember(token)
    return expanded


async def _check_response(response: httpx2.Response) -> None:
    if response.status_code == httpx2.codes.UNAUTHORIZED:
        raise Unusable("it asks for a login (HTTP 401). Put a valid token in its `headers`")
    # The protocol asks for 404 when a server has forgotten a session, but many answer 400.
    has_session = "mcp-session-id" in response.request.headers
    if has_session and response.status_code == httpx2.codes.BAD_REQUEST:
        response.status_code = httpx2.codes.NOT_FOUND
    is_events = response.headers.get("content-type", "").startswith("text/event-stream")
    if isinstance(response.stream, httpx2.AsyncByteStream) and not is_events:
        response.stream = _LimitedStream(response.stream)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MESSAGE_BYTES:
                raise Unusable(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = (error.subgroup(Unusable) or error).exceptions[0]
    return error


def _explain(error: BaseException) -> str:
    if isinstance(error, httpx2.RequestError):
        return f"it cannot be reached ({error or type(error).__name__})"
    if isinstance(error, MCPError):
        return f"it answered with an error ({error.message})"
    return str(error) if isinstance(error, Unusable) else f"{type(error).__name__}: {error}"
