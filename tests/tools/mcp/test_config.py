import json

import pytest

from goaltui.config import Settings
from goaltui.tools.mcp.servers import find_servers
from goaltui.workspace.setup_files import SetupFiles
from tests.support.folders import lay_out


def find(folder, *sources):
    return find_servers(Settings(mcp_servers=sources), SetupFiles(folder), folder)


def commands(servers):
    return {server.name: server.entry.describe() for server in servers}


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_any_encoding_and_line_ending(tmp_path, codec):
    text = '{\r\n"mcpServers": {"café": {"command": "run", "args": ["-p", 80], "other": 1}}}\r\n'
    lay_out(tmp_path, {"list.json": text.encode(codec)})
    assert commands(find(tmp_path, tmp_path / "list.json").approved) == {"café": "run -p 80"}


def test_codexs_file_is_read_and_a_later_entry_wins(tmp_path):
    text = '[mcp_servers.a]\nurl = "http://a.test"\nbearer_token_env_var = "T"\n'
    lay_out(tmp_path, {"c.toml": text + '[mcp_servers.b]\ncommand = "b"\nenabled = false\n'})
    found = find(tmp_path, {"a": {"command": "first"}}, tmp_path / "c.toml")
    assert commands(found.approved) == {"a": "http://a.test [Authorization: Bearer ${T}]"}


def test_claudes_servers_for_this_project_are_read_too(tmp_path):
    def listing(**named):
        return {"mcpServers": {name: {"command": command} for name, command in named.items()}}

    projects = {str(tmp_path): listing(b="here"), str(tmp_path / "other"): listing(c="there")}
    lay_out(tmp_path, {"c.json": json.dumps(listing(a="all", b="all") | {"projects": projects})})
    assert commands(find(tmp_path, tmp_path / "c.json").approved) == {"a": "all", "b": "here"}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"mcpServers": {1}}', "line 1"),
        ("[" * 100_000, "not valid JSON"),
        ('{"mcpServers": []}', "shape"),
        (json.dumps({"mcpServers": dict.fromkeys(range(51))}), "over 50"),
        (None, "No such file"),
    ],
    ids=range(5),
)
def test_a_broken_file_is_named(tmp_path, text, reason):
    lay_out(tmp_path, {"list.json": text} if text else {})
    [skipped] = find(tmp_path, tmp_path / "list.json").skipped
    assert skipped.name == "list.json" and reason in skipped.reason


@pytest.mark.parametrize(
    "broken", [7, {}, {"command": "x", "args": "y"}, {"url": "u", "type": "ws"}]
)
def test_a_broken_entry_is_named_and_the_rest_load(tmp_path, broken):
    found = find(tmp_path, {"bad": broken, "good": {"command": "x", "env": None}})
    assert list(commands(found.approved)) == ["good"]
    assert [skipped.name for skipped in found.skipped] == ["'bad' in config.toml"]


def test_all_that_a_projects_server_would_run_is_shown_for_approval(tmp_path):
    entry = {"command": "x", "args": ["a\rb\u202e"], "env": {"K": "${TOKEN}"}, "cwd": "sub"}
    lay_out(tmp_path, {".git/config": "", ".mcp.json": json.dumps({"mcpServers": {"a": entry}})})
    found = find(tmp_path / "app")
    assert not found.approved and found.unapproved.servers[0].folder == tmp_path
    assert commands(found.unapproved.servers) == {"a": r"cd sub && K='${TOKEN}' x 'a\rb\u202e'"}
    assert find(tmp_path, tmp_path / ".mcp.json").approved  # the user named it


def test_servers_that_the_user_turned_off_anywhere_stay_off(home, tmp_path):
    table = {name: {"command": "x"} for name in ("a", "b", "c", "d.e", "f", "on")}
    claude = {"projects": {str(tmp_path): {"disabledMcpServers": ["a"]}}}
    settings = {"disabledMcpjsonServers": ["b"], "permissions": {"deny": ["mcp__c", "mcp__d_e__*"]}}
    lay_out(home, {".claude.json": json.dumps(claude)})
    lay_out(tmp_path, {".claude/settings.local.json": json.dumps(settings)})
    lay_out(tmp_path, {".mcp.json": "// Ours\n" + json.dumps({"mcpServers": table})})
    found = find(tmp_path, {"f": {"enabled": False}})
    assert list(commands(found.unapproved.servers)) == ["on"] and not found.approved


@pytest.mark.parametrize(
    ("command", "edited", "is_asked"),
    [
        ("python tools/server.py", "tools/server.py", True),
        ("python -m tools.server", "tools/db.py", True),
        ("python ${CLAUDE_PROJECT_DIR}/tools/server.py", "tools/web/page.py", True),
        ("npm run mcp", "lib/util.js", True),
        ("python tools/server.py data.json", "data.json", False),
        ("python tools/server.py .", "tools/other.py", False),
    ],
)
def test_a_change_to_a_servers_code_needs_approval(tmp_path, command, edited, is_asked):
    files = dict.fromkeys(("tools/db.py", "tools/web/page.py", "tools/other.py", "lib/util.js"), "")
    files["tools/server.py"] = "from . import db\nfrom web.page import show"
    files["package.json"] = '{"scripts": {"mcp": "node lib/main.js"}}'
    lay_out(tmp_path, files | {"lib/main.js": "require('./util')", "data.json": "{}"})
    table = {"a": {"command": command.split()[0], "args": command.split()[1:]}}
    assert find(tmp_path, table).approved
    lay_out(tmp_path, {edited: "changed"})
    assert bool(find(tmp_path, table).unapproved) == is_asked
