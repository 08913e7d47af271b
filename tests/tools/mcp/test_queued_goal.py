"""A queued goal's servers and instructions follow it into its worktree."""

import json
import sys
from pathlib import Path

import pytest

from goaltui.sandbox.choice import abilities
from tests.backlog.user import User
from tests.support import mcp_server
from tests.support.strict_api import call, say


@pytest.mark.skipif(not abilities().mounts, reason="needs bubblewrap")
def test_a_server_sees_the_worktree_and_the_installed_dependencies(space, serve):
    space.write(".gitignore", "node_modules/\n")
    space.write("app/AGENTS.md", "Use tabs here.")
    space.commit_all()
    start = f"#!{sys.executable}\nopen({str(space.path / 'started')!r}, 'w')\n"
    space.write("node_modules/server", start + Path(mcp_server.__file__).read_text())
    (space.path / "node_modules/server").chmod(0o755)
    listed = {"a": {"command": "node_modules/server"}, "b": {"command": "no-such-program"}}
    (space.root / "servers.json").write_text(json.dumps({"mcpServers": listed}))
    look = call("glob", pattern="*", path=str(space.path / "app"))
    user = User(space, serve([call("mcp__a__echo"), look, say("Done.")]))

    goal = user.queue("add", "Look around", "--mcp-config", str(space.root / "servers.json"))
    user.run()
    assert f'"cwd": "{space.path}"' in user.api.agent[1].latest
    assert "Use tabs here." in user.api.agent[2].latest
    assert not space.has("started") and user.file(goal.stdout, "started") == ""
    assert "no-such-program" in user.queue("show", goal.stdout.strip(), "--transcript").stdout
