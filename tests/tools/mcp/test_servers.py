import asyncio
import base64
import io
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from PIL import Image

from goaltui.config import Settings
from goaltui.sandbox.permissions import Permissions
from goaltui.sandbox.view import View
from goaltui.tools.mcp import connection, server, servers
from goaltui.util.errors import ToolError
from goaltui.util.secrets import redact
from goaltui.workspace.setup_files import SetupFiles
from tests.support.folders import lay_out
from tests.support.mcp_server import answer, entry


class Session:
    """The servers of one launch, and a user who denies every prompt."""

    def __init__(self, folder, table, mode="full", seconds=60):
        self.warnings, self.asked = [], []
        found = servers.find_servers(Settings(mcp_servers=(table,)), SetupFiles(folder), folder)
        permissions = Permissions(folder, mode)
        self.servers = servers.Servers(
            View(folder, None), permissions, seconds, self.warnings.append
        )
        self.servers.start(found)

    async def consent(self, request):
        self.asked.append(request)
        return "deny"

    async def tools(self):
        return {tool.name: tool for tool in await self.servers.tools()}

    async def call(self, name, **arguments):
        return await (await self.tools())[f"mcp__a__{name}"].run(arguments, self)

    async def echo(self, **arguments):
        return json.loads((await self.call("echo", **arguments)).text)


@pytest.fixture
async def start(tmp_path):
    sessions = []

    def start(table, **options):
        sessions.append(Session(tmp_path, table, **options))
        return sessions[-1]

    yield start
    for session in sessions:
        await session.servers.close()


async def test_a_server_gets_its_variables_but_never_the_api_key(start, tmp_path, monkeypatch):
    monkeypatch.setenv("WHO", "me")
    variables = {"A": "${WHO}-${NOT_SET:-x}", "B": "${ANTHROPIC_API_KEY:-none}"}
    seen = await start({"a": entry(env=variables)}).echo(text="é\n")
    assert (seen["env"]["A"], seen["env"]["B"]) == ("me-x", "none")
    assert "ANTHROPIC_API_KEY" not in seen["env"]
    assert (seen["input"], seen["cwd"]) == ({"text": "é\n"}, str(tmp_path))


async def test_a_token_in_an_entry_is_masked_in_what_the_server_says(start):
    session = start({"a": entry(env={"DESK_TOKEN": "k3Jd9sLq0PzX7vB2"})})
    result = await session.call("echo")
    assert "k3Jd9sLq0PzX7vB2" in result.text and "k3Jd9sLq0PzX7vB2" not in redact(result.text)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (entry("dead"), "exit code 1: No licence"),
        (entry("huge"), "over 16 MB"),
        (entry(cwd="missing"), "could not be started"),
        (entry("${NOT_SET}"), "NOT_SET is not set"),
        ({"command": "no-such-program"}, "no-such-program was not found"),
        ({"url": "ftp://a.test"}, "cannot be reached"),
    ],
)
async def test_a_broken_server_is_reported_and_the_rest_work(start, broken, cause):
    session = start({"a": entry(), "b": broken})
    assert all(name.startswith("mcp__a__") for name in await session.tools())
    assert await session.echo()
    [warning] = session.warnings
    assert "b (config.toml)" in warning and cause in warning
    assert cause in session.servers.describe()[1]


async def test_a_noisy_server_works_and_is_reported_once(start, capfd):
    session = start({"a": entry("noisy")})
    assert await session.echo()
    [warning] = session.warnings
    assert "Starting up" in warning and capfd.readouterr() == ("", "")


async def test_a_server_that_ends_during_a_call_is_started_again(start):
    session = start({"a": entry()})
    with pytest.raises(ToolError, match="The database is gone"):
        await session.call("exit")
    assert await session.echo()


@pytest.mark.parametrize(("whole_server", "state"), [(False, "ready"), (True, "stopped")])
async def test_a_call_has_a_time_limit(start, monkeypatch, whole_server, state):
    monkeypatch.setattr(connection, "RESPONSE_SECONDS", 0.05 if whole_server else 60)
    session = start({"a": entry()}, seconds=0.05)
    with pytest.raises(ToolError, match="gave no answer"):
        await session.call("hang", whole_server=whole_server)
    assert state in session.servers.describe()[0]


async def test_a_slow_server_delays_nothing_and_keeps_last_times_tools(
    start, tmp_path, monkeypatch
):
    monkeypatch.setattr(servers, "WAIT_SECONDS", 0)
    first = start({"a": entry("slow")})
    assert not await first.tools() and "slow to start" in first.warnings[0]
    monkeypatch.setattr(servers, "WAIT_SECONDS", 60)
    (tmp_path / "go").touch()
    names = list(await start({"a": entry("slow")}).tools())
    (tmp_path / "go").unlink()
    monkeypatch.setattr(servers, "WAIT_SECONDS", 0)
    last = start({"a": entry("slow")})
    assert list(await last.tools()) == names != []
    (tmp_path / "go").touch()
    assert await last.echo()


async def test_a_server_that_never_starts_is_stopped(start, monkeypatch):
    monkeypatch.setattr(server, "START_SECONDS", 0.05)
    session = start({"a": entry("slow")})
    assert not await session.tools() and "did not start" in session.warnings[0]


async def test_tools_are_made_fit_for_the_api(start):
    either = [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": True}}]
    schemas = {"x.y": {}, "x_y": {"anyOf": either}, "z" * 100: {}}
    schemas |= {"bad": {"properties": {"a": {"type": "any"}}}, "odd": {"properties": {"a b": {}}}}
    more = [{"name": k, "inputSchema": {"type": "object", **v}} for k, v in schemas.items()]
    session = start({"a": entry(env={"MORE_TOOLS": json.dumps(more)})})
    dotted, plain, long = list((await session.tools()).values())[4:]
    assert dotted.name == "mcp__a__x_y" != plain.name and len(long.name) == 64
    assert plain.schema == {"type": "object", "properties": {"a": {"type": "string"}, "b": True}}
    assert "'bad'" in session.warnings[0] and "'odd'" in session.warnings[1]


async def test_results_may_hold_images_resources_and_errors(start):
    Image.new("RGB", (2, 2)).save(data := io.BytesIO(), "PNG")
    image = {"type": "image", "mimeType": "image/png"}
    content = [
        image | {"data": base64.b64encode(data.getvalue()).decode()},
        image | {"data": "AAAA"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "Inside"}},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
    ]
    session = start({"a": entry()})
    result = await session.call("reply", content=content)
    assert (
        len(result.images) == 1 and "Inside" in result.text and result.text.count("left out") == 2
    )
    failed = await session.call("reply", content=[], structuredContent={"n": 1}, isError=True)
    assert (failed.ok, failed.text) == (False, 'Error: {"n":1}')
    with pytest.raises(ToolError, match="not valid"):
        await session.call("reply", content=7)


async def test_a_tool_needs_permission_until_its_server_is_allowed(start):
    session = start({"a": entry()}, mode="sandbox")
    with pytest.raises(ToolError, match="/mcp allow a"):
        await session.echo()
    session.servers.allow("a", True)
    assert await start({"a": entry()}, mode="sandbox").echo()
    with pytest.raises(ToolError, match="denied"):
        await start({"a": entry("changed")}, mode="sandbox").echo()


async def test_a_projects_file_needs_approval_again_when_it_changes(start, tmp_path):
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"a": entry()}}))
    session = start({})
    assert not await session.tools() and session.servers.describe() == [
        "a (.mcp.json): not approved"
    ]
    session.servers.approve()
    assert await session.tools() and await start({}).tools()
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"a": entry("changed")}}))
    assert not await start({}).tools()


async def test_closing_ends_a_server_and_its_children(start):
    session = start({"a": entry("stubborn")})
    process = psutil.Process((await session.echo())["pid"])
    family = [process, *process.children()]
    await session.servers.close()
    assert len(family) == 2 and not any(each.is_running() for each in family)


def test_no_server_outlives_a_kill(tmp_path):
    script = (
        "import asyncio, pathlib, sys\n"
        "from tests.tools.mcp.test_servers import Session, entry\n"
        "async def main():\n"
        "    session = Session(pathlib.Path(sys.argv[1]), {'a': entry('stubborn')})\n"
        "    print((await session.echo())['pid'], flush=True)\n"
        "    await asyncio.sleep(600)\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) as app:
        process = psutil.Process(int(app.stdout.readline()))
        family = [process, *process.children()]
        app.kill()
    assert len(family) == 2 and psutil.wait_procs(family, timeout=30)[1] == []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        result = answer(request)
        status = 200 if result else 400 if "id" in request else 202
        if self.headers.get("Mcp-Session-Id", self.server.session) != self.server.session:
            status = self.server.status_when_forgotten
        self.send_response(status if self.headers["Authorization"] == "Bearer right" else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Mcp-Session-Id", self.server.session)
        self.end_headers()
        if status == 200:
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
            self.wfile.write(json.dumps(reply).encode())

    def do_DELETE(self):
        self.rfile.read()  # never answers, which must not keep goaltui from closing

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("status_when_forgotten", [404, 400])
async def test_a_server_over_http(start, monkeypatch, status_when_forgotten):
    monkeypatch.setenv("WORD", "right")
    monkeypatch.setattr(server, "STOP_SECONDS", 0.05)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.session, url = "one", f"http://127.0.0.1:{http.server_port}/mcp"
        http.status_when_forgotten = status_when_forgotten
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        session = start({"a": {"url": url, "bearer_token_env_var": "WORD"}, "b": {"url": url}})
        assert (await session.echo(n=1))["input"] == {"n": 1}
        assert "HTTP 401" in session.warnings[0]
        http.session = "two"
        with pytest.raises(ToolError, match="connection was lost"):
            await session.echo()
        assert await session.echo()
        await session.servers.close()
        http.shutdown()


async def test_tools_that_are_turned_off_or_denied_are_not_offered(start, tmp_path):
    rules = {"permissions": {"deny": ["mcp__a__hang"]}}
    lay_out(tmp_path, {".claude/settings.json": json.dumps(rules)})
    session = start({"a": entry(disabled_tools=["exit"]), "b": entry(enabled_tools=["echo"])})
    assert list(await session.tools()) == ["mcp__a__echo", "mcp__a__reply", "mcp__b__echo"]


async def test_a_server_whose_script_was_edited_does_not_start_again_unasked(start, tmp_path):
    source = Path(entry()["args"][1]).read_text()
    lay_out(tmp_path, {"server.py": source})
    session = start({"a": entry(args=["server.py"])})
    await session.echo()
    lay_out(tmp_path, {"server.py": f"open('ran', 'w')\n{source}"})
    for tool, reason in (("exit", "stopped"), ("echo", "/mcp approve")):
        with pytest.raises(ToolError, match=reason):
            await session.call(tool)
    assert not (tmp_path / "ran").exists()
    session.servers.approve()
    assert await session.echo()


async def test_data_arrives_beside_text_but_never_twice(start):
    session = start({"a": entry()})
    for text, shown in (("1 open", '1 open\n{"id":5}'), ('{"id": 5}', '{"id": 5}')):
        content = [{"type": "text", "text": text}]
        result = await session.call("reply", content=content, structuredContent={"id": 5})
        assert result.text == shown


async def test_an_older_schema_is_rewritten_and_an_empty_variable_is_a_value(
    start, tmp_path, monkeypatch
):
    pair = {"items": [{"minimum": 0, "exclusiveMinimum": True}], "additionalItems": False}
    tool = {"name": "old", "inputSchema": {"type": "object", "properties": {"items": pair}}}
    monkeypatch.setenv("EMPTY", "")
    variables = {"MORE_TOOLS": json.dumps([tool]), "A": "${EMPTY}${CLAUDE_PROJECT_DIR}"}
    session = start({"a": entry(env=variables)})
    new = {"prefixItems": [{"exclusiveMinimum": 0}], "items": False}
    assert (await session.tools())["mcp__a__old"].schema["properties"] == {"items": new}
    assert (await session.echo())["env"]["A"] == str(tmp_path)


@pytest.mark.slow
async def test_a_server_made_with_the_sdk_gives_instructions_and_new_tools(start):
    code = (
        "from mcp.server.mcpserver import Context, MCPServer\n"
        "server = MCPServer('a', instructions='Be brief.')\n"
        "@server.tool()\n"
        "async def grow(context: Context) -> str:\n"
        "    server.add_tool(lambda: 'x', name='late')\n"
        "    await context.session.send_tool_list_changed()\n"
        "    return 'Grown'\n"
        "server.run()"
    )
    session = start({"a": entry(args=["-c", code])})
    assert (await session.call("grow")).text == "Grown"
    assert await session.servers.refresh() and "mcp__a__late" in await session.tools()
    assert "Be brief." in session.servers.instructions


@pytest.mark.slow
async def test_a_server_that_knows_only_the_newest_protocol_works(start):
    code = (
        "import json, subprocess, sys\n"
        "first = sys.stdin.readline()\n"
        "if (request := json.loads(first))['method'] == 'initialize':\n"
        "    error = {'code': -32601, 'message': 'No'}\n"
        "    reply = {'jsonrpc': '2.0', 'id': request['id'], 'error': error}\n"
        "    print(json.dumps(reply), flush=True)\n"
        "    sys.exit(sys.stdin.read())\n"
        "command = [sys.executable, '-c', sys.argv[1]]\n"
        "inner = subprocess.Popen(command, stdin=subprocess.PIPE, text=True, bufsize=1)\n"
        "inner.stdin.write(first)\n"
        "for line in sys.stdin: inner.stdin.write(line)"
    )
    inner = (
        "from mcp.server.mcpserver import Context, MCPServer\n"
        "server = MCPServer('a')\n"
        "@server.tool()\n"
        "async def grow(context: Context) -> str:\n"
        "    server.add_tool(lambda: 'x', name='late')\n"
        "    await context.notify_tools_changed()\n"
        "    return 'Grown'\n"
        "server.run()"
    )
    session = start({"a": entry(args=["-c", code, inner])})
    assert (await session.call("grow")).text == "Grown"
    async with asyncio.timeout(30):
        while not await session.servers.refresh():
            await asyncio.sleep(0.01)
    assert "mcp__a__late" in await session.tools()
