"""The command line, in real processes."""

import json
import os
import signal
import subprocess
import sys

import pytest

from goaltui import __version__
from tests.support.harness import ACHIEVED, finish, paused, save_profile, until
from tests.support.shells import needs_sandbox
from tests.support.strict_api import call, http_error, say, verdict

FIX = call("write", file_path="calc.py", content="def add(a, b):\n    return a + b\n")


def goaltui(space, api, *arguments):
    return finish(space.start(api.url, *arguments))


def test_progress_is_readable_and_ends_in_a_receipt(space, serve):
    check = "grep -q 'a + b' calc.py"
    api = serve([say("All \x1b[2Jpass."), FIX, say("Fixed.")])
    outcome = goaltui(space, api, "run", "Fix add", "--check", check)
    story, _, receipt = outcome.stdout.partition("✓ Achieved")
    assert outcome.code == 0 and "All pass." in story and f"`{check}` fails" in story
    for part in ("✓ Fix add", f"✓ {check}", "A calc.py  +2 -0", "2 turns"):
        assert part in receipt


def test_json_is_one_typed_object_a_line(space, serve):
    api = serve([http_error(529, "overloaded_error", "Busy"), FIX, say("Fixed\u2028\x85 it.")])
    outcome = space.run(api.url, "Fix add")
    types = [json.loads(line)["type"] for line in outcome.stdout.splitlines()]
    assert types == [
        *("goal_set", "waiting", "tool_started", "tool_finished"),
        *("agent_message", "verdict", "goal_achieved", "result"),
    ]
    listed = json.loads(goaltui(space, api, "sessions", "--json").stdout)
    assert [(s["id"], s["status"]) for s in listed] == [(outcome.result["session"], "achieved")]
    assert space.run(api.url, "--continue").ending == ACHIEVED and len(api.judge) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_goal_can_come_from_standard_input(space, serve, encoding):
    api = serve([say("Done.")])
    done = subprocess.run(
        [*space.program, "-C", str(space.path), "run", "-", "--base-url", api.url],
        input="status\r\ncafé\r\n".encode(encoding),
        env=space.env,
        capture_output=True,
    )
    assert done.returncode == 0 and "Goal:\nstatus\ncafé" in api.agent[0].text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "Give a goal"),
        (["run", " "], "The goal is empty"),
        (["run", "-"], "The goal is empty"),
        (["run", "x", "--subgoal", ""], "The subgoal is empty"),
        (["run", "x", "--bogus"], "--bogus"),
        (["bogus"], "bogus"),
        (["run", "x", "--max-turns", "0"], "--max-turns must be"),
        (["run", "x", "--max-time", "soon"], "--max-time must be"),
        (["run", "x", "-C", "nowhere"], "nowhere is not a folder"),
        (["run", "--continue"], "no goal to resume"),
        (["run", "--resume", "../x"], "No session"),
        (["run", "x", "--permissions", "ask"], "--permissions full"),
        ([], "needs a terminal"),
    ],
    ids=str,
)
def test_wrong_usage_exits_2_and_touches_nothing(space, serve, arguments, message):
    api = serve([say("Unreachable.")])
    outcome = goaltui(space, api, *arguments)
    assert (outcome.code, outcome.stdout) == (2, "") and message in outcome.stderr
    assert not api.requests and list(space.path.iterdir()) == []


def test_run_needs_a_key_and_either_a_sandbox_or_full(space, serve):
    api = serve([say("Unreachable.")])
    (space.root / "nono_py").mkdir()
    (space.root / "nono_py/__init__.py").touch()
    space.env |= {"PATH": "/nonexistent", "GOALTUI_PERMISSIONS": "", "PYTHONPATH": str(space.root)}
    outcome = goaltui(space, api, "run", "Answer")
    assert outcome.code == 2 and "bubblewrap" in outcome.stderr
    del space.env["ANTHROPIC_API_KEY"]
    outcome = goaltui(space, api, "run", "Answer")
    assert outcome.code == 2 and "ANTHROPIC_API_KEY" in outcome.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_the_session_goes_on(space, serve, number, pytestconfig):
    # Without /proc, a process that leaves its group cannot be found, as docs/safety.md says.
    is_mac = sys.platform == "darwin" or pytestconfig.getoption("--set-up") == "macos"
    detach = "nohup" if is_mac else "setsid"
    api = serve([call("bash", command=f"{detach} sleep 300 & sleep 300"), say("Recovered.")])
    process = space.start(api.url, "run", "--json", "Sleep", "--max-turns", "7")
    until(lambda: len(space.processes("sleep")) == 2, "the commands to start")
    locked = space.run(api.url, "--continue")
    assert locked.code == 2 and "open in another goaltui" in locked.stderr
    process.send_signal(number)
    outcome = finish(process)
    if number != signal.SIGKILL:
        assert outcome.ending == (128 + number, "paused", "interrupted")
    until(lambda: not space.processes(), "every process to end")
    assert space.run(api.url, "--continue").ending == ACHIEVED
    assert "turn 1 of 7" in api.agent[-1].latest


def test_flags_amend_a_resumed_goal_but_never_replace_it(space, serve):
    space.write("test_a.py", "def test_a():\n    assert 1 == 2\n")
    api = serve(
        [call("bash", command="rm test_a.py"), say("Gone.")], [verdict("done", met=[True, True])]
    )
    assert space.run(api.url, "Tidy").ending == paused("needs_review")
    assert space.run(api.url, "--continue", "Another goal").code == 2
    more = ("--allow-test-changes", "--subgoal", "Be neat")
    assert space.run(api.url, "--continue", *more).ending == ACHIEVED
    assert "Be neat" in api.judge[-1].text


def test_the_key_is_in_no_request_output_or_file(space, serve):
    key = space.env["ANTHROPIC_API_KEY"]
    space.write("secrets.txt", key)
    agent = [call("bash", command="env; cat secrets.txt; cp secrets.txt copy.txt"), say("Done.")]
    api = serve(agent, [http_error(401, "authentication_error", f"{key} is not valid")])
    outcome = space.run(api.url, "Look around")
    assert outcome.ending == paused("judge_error")
    written = [*space.home.rglob("*.jsonl"), *space.path.glob(".pantheon/**/*.md")]
    texts = [outcome.stdout, *(r.text for r in api.requests), *(p.read_text() for p in written)]
    assert len(written) > 2 and not [text for text in texts if key in text]


@needs_sandbox
def test_the_sandbox_is_the_default_and_run_cannot_leave_it(space, serve):
    space.env.pop("GOALTUI_PERMISSIONS", None)
    outside = space.home / "outside"
    agent = [
        call("bash", command=f"touch inside '{outside}' .pantheon/planted"),
        call("bash", command=f"touch '{outside}'", unsandboxed=True),
        say("Tried."),
    ]
    api = serve(agent)
    assert space.run(api.url, "Try", "--check", f"touch '{outside}'; true").ending == ACHIEVED
    assert space.has("inside") and not outside.exists() and not space.has(".pantheon/planted")
    assert api.agent[2].results[0]["is_error"]


@pytest.mark.parametrize("command", ["--help", "--version", "status", "sessions"])
def test_quick_commands_import_neither_textual_nor_anthropic(space, command):
    program = [sys.executable, "-X", "importtime", "-m", "goaltui", command]
    done = subprocess.run(program, cwd=space.path, env=space.env, capture_output=True, text=True)
    assert "goaltui.cli" in done.stderr
    assert "textual" not in done.stderr and "anthropic" not in done.stderr
    assert command != "--version" or done.stdout == f"goaltui {__version__}\n"


def test_the_doctor_names_each_mend_and_calls_models_only_when_asked(space, serve):
    api = serve([say("OK")], [http_error(404, "not_found_error", "no such model")])
    assert goaltui(space, api, "doctor").code == 0 and not api.requests
    live = goaltui(space, api, "doctor", "--live")
    assert live.code == 2 and "claude-opus-5-6 answered" in live.stdout
    assert "no such model" in live.stdout and "--judge-model" in live.stdout
    space.env = {"HOME": str(space.home), "PATH": "/nonexistent", "GOALTUI_MAX_TURNS": "many"}
    bare = goaltui(space, api, "doctor")
    assert bare.code == 2
    for mend in ("install git", "install ripgrep", "bubblewrap", "API_KEY", "GOALTUI_MAX_TURNS"):
        assert mend in bare.stdout


@pytest.mark.parametrize("programs", ["all", "only a shell"])
def test_the_demo_is_turned_back_three_times_and_then_earns_its_tick(space, serve, programs):
    api = serve([say("Unreachable.")])
    del space.env["ANTHROPIC_API_KEY"]
    space.env["TMPDIR"] = str(space.path)
    if programs != "all":
        os.symlink("/bin/sh", space.root / "sh")
        space.env["PATH"] = str(space.root)
    outcome = goaltui(space, api, "demo", "--json")
    events = map(json.loads, outcome.stdout.splitlines())
    first, second, third, last = (event["review"] for event in events if event["type"] == "verdict")
    assert outcome.ending == ACHIEVED and first["checks"][0]["exit_code"] == 1
    assert second["verdict"]["verdict"] == "continue"
    assert bool(second["findings"]) == (programs == "all")
    if programs == "all":
        assert "1001" in third["examination"]["objections"][0]["command"]
        assert [test["result"] for test in last["proof"]["new_tests"]] == ["fails_before"]
    assert not api.requests and not [*space.path.iterdir(), *space.home.iterdir()]


@pytest.mark.slow
def test_an_unread_pipe_holds_up_neither_the_goal_nor_a_signal(space, serve):
    api = serve(
        [
            *[call("bash", command=f"seq {n} 99999") for n in range(9)],
            call("bash", command="sleep 300"),
        ]
    )
    with space.start(api.url, "run", "--json", "Count") as process:
        until(lambda: space.processes("sleep"), "the last command to start")
        process.terminate()
        assert process.wait(60) == 143


def test_a_closed_pipe_pauses_the_goal(space, serve):
    with space.start(serve([call("bash", command="sleep 0.05")]).url, "run", "Loop") as process:
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, "")


def test_new_criteria_for_an_achieved_goal_are_refused(space, serve):
    api = serve([say("Done.")])
    assert space.run(api.url, "Answer", "--check", "true").ending == ACHIEVED
    assert space.run(api.url, "--continue", "--check", "true").ending == ACHIEVED
    assert space.run(api.url, "--continue", "--check", "false").code == 2


def test_a_key_in_the_goal_does_not_spoil_the_reopened_history(space, serve):
    api = serve([say("Done.")], [verdict("blocked"), verdict("done")])
    space.run(api.url, f"Remove {space.env['ANTHROPIC_API_KEY']} from the code")
    assert space.run(api.url, "--continue").ending == ACHIEVED and len(api.agent) == 2


def test_credentials_from_a_profile_work(space, serve):
    del space.env["ANTHROPIC_API_KEY"]
    space.env["ANTHROPIC_CONFIG_DIR"] = str(space.home)
    save_profile(space.home)
    assert space.run(serve([say("Done.")]).url, "Answer").ending == ACHIEVED
