import platform

from goaltui import __version__
from goaltui.cli import doctor
from goaltui.util import debug_log
from tests.support.harness import finish
from tests.support.shells import in_both_modes
from tests.support.strict_api import say


def test_it_prints_the_versions_and_the_logs_path(space, capsys):
    assert doctor.examine(space.path, {}, live=False) == 0
    printed = capsys.readouterr().out
    for fact in (f"goaltui {__version__}", platform.python_version(), str(debug_log.path())):
        assert fact in printed


@in_both_modes
def test_it_runs_a_command_as_the_agent_would(space, capsys, monkeypatch, sandboxed):
    flags = {"permissions": "sandbox" if sandboxed else "full"}
    where = "in the sandbox" if sandboxed else "with no sandbox"
    assert doctor.examine(space.path, flags, live=False) == 0
    assert f"a command ran {where}" in capsys.readouterr().out
    space.write("start-up", "echo broken shell; exit 1")
    monkeypatch.setenv("BASH_ENV", str(space.path / "start-up"))
    assert doctor.examine(space.path, flags, live=False) == 2
    assert f"a command failed {where}: broken shell" in capsys.readouterr().out


def test_live_requests_have_the_real_options(space, serve):
    api = serve([say("OK")])
    space.env |= {"GOALTUI_EFFORT": "high", "GOALTUI_JUDGE_MODEL": "claude-haiku-9"}
    outcome = finish(space.start(api.url, "doctor", "--live"))
    agent, judge = api.agent[0].body, api.judge[0].body
    assert outcome.code == 0 and "claude-haiku-9 has no known price" in outcome.stdout
    assert agent["thinking"] and agent["output_config"]["effort"] == "high"
    assert "bash" in [tool["name"] for tool in agent["tools"]] and judge["output_config"]["format"]
