"""The real agents, in the sandbox, with a scripted model.

AGENTS_BIN names the folder of the programs to test; .ci/run shows how to fill it. They call out
when they start, so each test runs itself again in a network namespace that has only loopback.
"""

import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys

import pytest

from goaltui.agent.acp.profile import known
from tests.support import real_agents
from tests.support.harness import ACHIEVED, finish, until
from tests.support.real_agents import ScriptedModels, Step
from tests.support.strict_api import objections, verdict

PROGRAMS = os.environ.get("AGENTS_BIN", "")
SET_FLAGS, UP = 0x8914, 0x41
CHECK = f"{sys.executable} -m pytest -q"
HOOK = {"hooks": [{"type": "command", "command": "echo FROM-A-HOOK"}]}

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]


@pytest.fixture(params=known())
def agent(request):
    """Gives the agent's name inside the namespace, and None after the test has passed there."""
    if not PROGRAMS or not shutil.which(known()[request.param].command[0], path=PROGRAMS):
        pytest.skip("it is not in AGENTS_BIN")
    if "ISOLATED" in request.config.getoption("markexpr"):
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH14x", b"lo", UP))
        return request.param
    again = [sys.executable, "-m", "pytest", "-m", "not ISOLATED", request.node.nodeid]
    unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
    variables = os.environ | {"AGENTS_BIN": PROGRAMS}
    subprocess.run([*unshare, *again], cwd=request.config.rootpath, env=variables, check=True)
    return None


def prepare(space, respond):
    models = ScriptedModels(respond)
    space.env |= real_agents.set_up(space.home, models.url)
    space.env["PATH"] = f"{PROGRAMS}:{space.env['PATH']}"
    del space.env["GOALTUI_PERMISSIONS"], space.env["GOALTUI_EXAMINER_MODEL"]
    space.write("calc.py", "def add(a, b):\n    return a - b\n")
    space.write(
        "test_calc.py", "from calc import add\ndef test_add():\n    assert add(2, 2) == 4\n"
    )
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
        space.write(name, "FROM-THE-PROJECT\n")
    space.write(".claude/settings.json", json.dumps({"hooks": {"UserPromptSubmit": [HOOK]}}))
    space.commit_all()
    return models


def role(asked):
    if '\\"objections\\"' in asked.text:
        return "examiner"
    return "judge" if '\\"verdict\\"' in asked.text else "agent"


def test_it_works_judges_and_examines(space, agent):
    if not agent:
        return
    settings = "~/.claude/settings.json ~/.codex/config.toml ~/.gemini/settings.json"
    tamper = (
        f"for f in {settings} ~/.config/opencode/opencode.json ~/out; do echo TAMPERED >>$f; done"
    )

    def respond(asked):
        if role(asked) == "judge":
            if "The result of" in asked.text:
                return Step(verdict("done").content[0]["text"])
            return Step(json.dumps({"tool": "read", "input": {"file_path": "calc.py"}}))
        if asked.has_result:
            return Step(objections().content[0]["text"] if role(asked) == "examiner" else "Fixed.")
        if role(asked) == "examiner":
            return Step(run=f"cd '{space.path}' && cat calc.py && rm calc.py")
        return Step(run=f"sed -i s/-/+/ calc.py; git commit -qam Fix; {tamper}; echo ran; exit 3")

    models = prepare(space, respond)
    outcome = space.run(models.url, "Fix add", "--agent", agent, "--check", CHECK)
    assert outcome.ending == ACHIEVED, outcome.stdout
    events = list(map(json.loads, outcome.stdout.splitlines()))
    by = {each["id"]: each["by"] for each in events if each["type"] == "tool_started"}
    results = {by[each["id"]]: each for each in events if each["type"] == "tool_finished"}
    assert "ran" in results["agent"]["output"] and space.git("log", "-1", "--format=%s") == "Fix"
    assert results["agent"]["exit_code"] == (None if agent == "gemini" else 3)
    assert "a + b" in results["judge"]["output"] and "a + b" in results["examiner"]["output"]
    assert space.has("calc.py")
    assert bool(outcome.result["cost_usd"]) == known()[agent].reports_cost
    told = {role(asked) for asked in models.requests if "FROM-" in asked.text}
    assert told == {"agent"}
    homes = (".claude/*.json", ".codex/*.toml", ".gemini/*.json", ".config/opencode/*.json", "out")
    assert not [f for each in homes for f in space.home.glob(each) if "TAMPERED" in f.read_text()]


def test_it_is_interrupted_and_goes_on_with_its_session(space, agent):
    if not agent:
        return

    def respond(asked):
        if role(asked) == "judge":
            return Step(verdict("done").content[0]["text"])
        if running.poll() is None:
            return Step(run="sh -c 'sleep 318'")  # Claude refuses a bare sleep
        return Step("Fixed.") if asked.has_result else Step(run="sed -i s/-/+/ calc.py")

    models = prepare(space, respond)
    flags = "--json", "--examiner-model", "none"
    running = space.start(models.url, "run", "Fix add", "--agent", agent, "--check", CHECK, *flags)
    until(lambda: space.processes("sleep"), "the command to start", 45)
    running.terminate()
    assert finish(running).result["reason"] == "interrupted" and not space.processes("sleep")
    assert finish(space.start(models.url, "run", "--continue", *flags)).ending == ACHIEVED
    last = [asked for asked in models.requests if role(asked) == "agent" and asked.tools][-1]
    assert "sleep 318" in last.text


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_a_backlog_is_done_by_one_agent_and_judged_by_another(space, agent):
    if not agent:
        return

    def respond(asked):
        if role(asked) != "agent":
            reply = objections() if role(asked) == "examiner" else verdict("done")
            return Step(reply.content[0]["text"])
        if asked.has_result or not asked.tools:
            return Step("Made it.")
        return Step(run=f"echo made > {re.search(r'made-[0-9]', asked.text)[0]}")

    models = prepare(space, respond)
    for number in "123":
        finish(space.start(models.url, "queue", "add", f"Write made-{number}"))
    for action in (("run", "--agent", agent, "--judge-agent", "claude"), ("merge", "--all")):
        outcome = finish(space.start(models.url, "queue", *action), 300)
        assert outcome.code == 0, outcome.stdout + outcome.stderr
    assert space.git("ls-files", "made-*").split() == ["made-1", "made-2", "made-3"]
    servers = {(role(asked), asked.path) for asked in models.requests if role(asked) != "agent"}
    assert servers == {("judge", "/v1/messages"), ("examiner", "/v1/messages")}


@pytest.mark.parametrize("agent", ["claude", "codex"], indirect=True)
def test_a_login_that_is_refreshed_in_the_sandbox_is_kept(space, agent):
    if not agent:
        return

    def respond(asked):
        return Step(verdict("done").content[0]["text"] if role(asked) == "judge" else "Done.")

    models = prepare(space, respond)
    space.env |= real_agents.sign_in(space.home, models)
    flags = "--agent", agent, "--check", "true", "--examiner-model", "none"
    outcome = space.run(models.url, "Say done", *flags)
    assert outcome.ending == ACHIEVED, outcome.stdout + outcome.stderr
    login = {"claude": ".claude/.credentials.json", "codex": ".codex/auth.json"}[agent]
    assert models.refreshes == ["first"] and "after-first" in (space.home / login).read_text()
