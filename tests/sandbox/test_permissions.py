import os

import pytest

from goaltui.sandbox.permissions import Permissions
from goaltui.util import paths
from goaltui.util.errors import ToolError
from tests.support.shells import FakeCaller


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "project"


async def outcome(require, subject, **options):
    """What happens when the user would say no."""
    caller = FakeCaller()
    try:
        await require(subject, caller, **options)
    except ToolError:
        return "asks" if caller.requests else "refused"
    return "allowed"


@pytest.mark.parametrize(
    ("mode", "plain", "unsandboxed"),
    [("ask", "asks", "asks"), ("sandbox", "allowed", "asks"), ("full", "allowed", "allowed")],
)
async def test_commands_by_mode(workspace, mode, plain, unsandboxed):
    require = Permissions(workspace, mode).require_command
    assert await outcome(require, "make") == plain
    assert await outcome(require, "make", unsandboxed=True) == unsandboxed


@pytest.mark.parametrize(
    ("name", "write", "in_ask", "in_sandbox", "in_full"),
    [
        ("project/a.py", True, "allowed", "allowed", "allowed"),
        ("project/.git/config", False, "allowed", "allowed", "allowed"),
        ("project/.git/hooks/pre-push", True, "asks", "refused", "allowed"),
        ("project/.pantheon/PLAN.md", False, "allowed", "allowed", "allowed"),
        ("project/.pantheon/PLAN.md", True, "refused", "refused", "refused"),
        ("project-two/a.py", False, "asks", "asks", "allowed"),
        ("project-two/a.py", True, "asks", "asks", "allowed"),
        ("cache/wheel", True, "asks", "allowed", "allowed"),
        ("~/.ssh/id", False, "asks", "refused", "allowed"),
        ("~/.config/goaltui/config.toml", True, "asks", "refused", "allowed"),
    ],
)
async def test_paths_by_mode(workspace, tmp_path, name, write, in_ask, in_sandbox, in_full):
    path = tmp_path / os.path.expanduser(name)
    for mode, expected in (("ask", in_ask), ("sandbox", in_sandbox), ("full", in_full)):
        require = Permissions(workspace, mode, (tmp_path / "cache",)).require_path
        assert await outcome(require, path, write=write) == expected, mode


@pytest.mark.parametrize(
    ("consent", "again", "next_session"),
    [("once", "asks", "asks"), ("session", "allowed", "asks"), ("always", "allowed", "allowed")],
)
async def test_how_long_consent_lasts(workspace, tmp_path, consent, again, next_session):
    permissions = Permissions(workspace, "ask")
    await permissions.require_command("make", FakeCaller(consent))
    assert await outcome(permissions.require_command, " make\n") == again
    assert await outcome(Permissions(workspace, "ask").require_command, "make") == next_session
    assert await outcome(Permissions(tmp_path, "ask").require_command, "make") == "asks"
    assert not workspace.exists()


@pytest.mark.parametrize(
    "command",
    [
        *(f"make{joint}touch x" for joint in ("; ", " && ", " || ", " | ", " & ", "\n", " ")),
        *("make $(touch x)", "make `touch x`", "make <(touch x)", "make > x", "CC=x make"),
    ],
)
async def test_an_allowed_command_allows_nothing_added_to_it(workspace, command):
    permissions = Permissions(workspace, "ask")
    await permissions.require_command("make", FakeCaller("always"))
    assert await outcome(permissions.require_command, command) == "asks"


async def test_an_allowed_folder_covers_its_files_but_no_write_or_credential(workspace, home):
    require = Permissions(workspace, "ask").require_path
    await require(home, FakeCaller("session"), write=False)
    assert await outcome(require, home / "notes/a.md", write=False) == "allowed"
    assert await outcome(require, home / "notes/a.md", write=True) == "asks"
    assert await outcome(require, home / ".aws/credentials", write=False) == "asks"


async def test_an_approved_tool_takes_any_input(workspace):
    permissions = Permissions(workspace, "sandbox")
    await permissions.require_tool("mcp__desk__ticket", '{"id": 1}', FakeCaller("session"))
    await permissions.require_tool("mcp__desk__ticket", '{"id": 2}', FakeCaller())
    with pytest.raises(ToolError, match="mcp__desk__close"):
        await permissions.require_tool("mcp__desk__close", "{}", FakeCaller())


async def test_allowing_everything_spares_only_hermes_files(workspace, home):
    permissions = Permissions(workspace, "ask")
    permissions.allow_everything = True
    assert await outcome(permissions.require_command, "make") == "allowed"
    assert await outcome(permissions.require_path, home / "x", write=True) == "allowed"
    with pytest.raises(ToolError, match="plan tool"):
        await permissions.require_path(workspace / ".pantheon/x", FakeCaller(), write=True)


async def test_approvals_are_private_and_survive_a_damaged_line(workspace):
    file = paths.workspace_state(workspace) / "approvals.jsonl"
    await Permissions(workspace, "ask").require_command("one", FakeCaller("always"))
    file.write_bytes(file.read_bytes() + b'\n7\n\xff\n["run", "tor')
    await Permissions(workspace, "ask").require_command("two", FakeCaller("always"))
    require = Permissions(workspace, "ask").require_command
    assert [await outcome(require, name) for name in ("one", "two")] == ["allowed", "allowed"]
    assert file.stat().st_mode & 0o077 == 0


async def test_an_approval_that_cannot_be_saved_lasts_the_session(workspace):
    (paths.workspace_state(workspace) / "approvals.jsonl").mkdir(parents=True)
    permissions, caller = Permissions(workspace, "ask"), FakeCaller("always")
    await permissions.require_command("make", caller)
    assert "this session only" in caller.streamed
    assert await outcome(permissions.require_command, "make") == "allowed"
