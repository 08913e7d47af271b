import asyncio
import os
import signal
import subprocess
import sys
import tracemalloc

import psutil
import pytest

from goaltui.sandbox.output import RESULT_CHARACTERS
from tests.support.harness import until
from tests.support.shells import OpenShell, eventually, in_both_modes

pytestmark = in_both_modes

# Four ways to get away from a parent, a process group and a session.
DETACH = (
    "setsid sleep 300 & nohup sleep 300 >/dev/null 2>&1 & (setsid sh -c 'sleep 300 &' &); "
    "(trap '' TERM HUP; env -i setsid sleep 300 &); "
)


@pytest.fixture
async def shell(space, sandboxed):
    async with OpenShell(space.path, sandboxed) as opened:
        yield opened


async def sleepers(space, number):
    await eventually(lambda: len(space.processes("sleep")) == number, f"{number} sleepers")


async def test_both_streams_come_in_order_with_the_exit_code(shell):
    result = await shell.run("echo a; echo b >&2; echo c; exit 3")
    assert (result.exit_code, result.output) == (3, "a\nb\nc\n")


async def test_each_command_starts_afresh_in_the_workspace(shell, space):
    await shell.run("cd /; export LEFT=over")
    assert await shell.output('pwd; echo "[$LEFT]"') == f"{space.path}\n[]\n"


async def test_a_command_inherits_no_descriptor_and_no_ignored_signal(shell):
    assert await shell.output("ls /proc/$$/fd; true") == "0\n1\n2\n"
    for name in ("INT", "TERM", "HUP", "PIPE"):
        result = await shell.run(f"kill -{name} $$")
        assert result.exit_code == 128 + signal.Signals[f"SIG{name}"]


@pytest.mark.parametrize("command", ["read line", "cat /dev/tty", "git commit --allow-empty"])
async def test_what_would_wait_for_a_person_fails(shell, space, home, command):
    space.commit_all()
    (home / ".gitconfig").write_text(
        "[user]\nname=T\nemail=t@example.com\n[core]\neditor=sleep 300;"
    )
    assert (await shell.run(command)).exit_code == 1


async def test_a_flood_keeps_its_head_and_tail_in_bounded_memory(shell):
    shown = []
    await shell.run("true")
    tracemalloc.start()
    try:
        flood = "echo first; yes | head -c 500000000; echo last"
        result = await shell.run(flood, on_output=lambda text: shown.append(len(text)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.output.startswith("first\ny\n") and result.output.endswith("y\nlast\n")
    assert "500,000,011 bytes" in result.output and len(result.output) <= RESULT_CHARACTERS
    assert peak < 10_000_000 and max(shown) < 10_000


async def test_output_is_shown_while_the_command_runs(shell, space):
    shown = []

    def show(text):
        shown.append(text)
        space.write("seen", "")

    await shell.run("echo one; until [ -e seen ]; do sleep 0.02; done; printf two", on_output=show)
    assert shown == ["one\n", "two"]


async def test_a_timeout_ends_the_whole_tree_and_keeps_the_output(shell, space):
    result = await shell.run(f"echo begun; {DETACH} sleep 300", timeout=2)
    assert result.exit_code is None
    assert result.output.startswith("begun\n") and "timed out after 2s" in result.output
    assert not space.processes("sleep")


async def test_cancelling_ends_one_commands_tree_and_no_other(shell, space):
    await shell.run("setsid sleep 300 &")
    other = asyncio.create_task(shell.run("sleep 300"))
    task = asyncio.create_task(shell.run(DETACH + "sleep 300"))
    await sleepers(space, 7)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert len(space.processes("sleep")) == 2
    await shell.stop_jobs()
    assert len(space.processes("sleep")) == 1
    other.cancel()
    await asyncio.wait([other])
    assert not space.processes("sleep")
    assert await shell.output("echo usable") == "usable\n"


@pytest.mark.parametrize("steps", range(1, 12, 2))
async def test_cancelling_while_it_starts_leaves_nothing(shell, space, steps):
    task = asyncio.create_task(shell.run("sleep 300"))
    for _ in range(steps):
        await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert await shell.output("echo usable") == "usable\n"
    assert not space.processes("sleep")


async def test_a_stopped_command_may_clean_up(shell, space):
    task = asyncio.create_task(shell.run("trap ': > cleaned' TERM; sleep 300 & wait"))
    await sleepers(space, 1)
    task.cancel()
    await asyncio.wait([task])
    assert space.has("cleaned")


async def test_what_a_command_leaves_running_becomes_a_job(shell, space):
    command = "(until [ -e go ]; do sleep 0.02; done; echo late) & echo ok"
    assert await shell.output(command) == "ok\n[What it left running is job 1.]"
    assert (shell.running_jobs(), shell.jobs_ended, shell.job_news()) == ((command,), 0, "")
    space.write("go", "")
    await shell.wait_for_job_end(0)
    assert shell.job_news().endswith("exit code is not known.\nlate")
    assert (shell.running_jobs(), shell.jobs_ended, shell.job_news()) == ((), 1, "")


async def test_a_check_leaves_nothing_running(shell, space):
    result = await shell.run("sleep 300 &", is_check=True)
    assert (result.exit_code, shell.running_jobs(), space.processes("sleep")) == (0, (), [])


async def test_a_later_command_reaches_a_server(shell, space):
    space.write(
        "server.py",
        "import socket, os\n"
        "server = socket.create_server(('127.0.0.1', 0))\n"
        "print(server.getsockname()[1], file=open('port', 'w'), flush=True)\n"
        "server.accept()[0].sendall(b'served')",
    )
    await shell.run(f"'{sys.executable}' server.py &")
    client = "until [ -s port ]; do sleep 0.02; done; cat < /dev/tcp/127.0.0.1/$(cat port)"
    assert await shell.output(client) == "served"


async def test_a_command_that_kills_its_keeper_is_ended_too(shell, space):
    result = await shell.run(f"{DETACH} kill -9 $PPID; sleep 300")
    assert result.exit_code is None and "was killed" in result.output
    await eventually(lambda: not space.processes(), "the tree to end")
    assert await shell.output("echo usable") == "usable\n"


async def test_a_suspended_keeper_goes_on(shell):
    assert await shell.output("kill -STOP $PPID; echo done") == "done\n"


async def test_a_killed_supervisor_is_replaced(shell):
    before = set(psutil.Process().children())
    await shell.run("true")
    (supervisor,) = set(psutil.Process().children()) - before
    family = [supervisor, *supervisor.children()]
    supervisor.kill()
    await eventually(lambda: all(map(is_dead, family)), "the supervisor to end")
    assert await shell.output("echo usable") == "usable\n"


def is_dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_nothing_outlives_its_owner(space, sandboxed, number):
    owner = f"""
import asyncio, pathlib
from goaltui.sandbox.policy import Sandbox
from goaltui.sandbox.shell import Shell
async def main(path):
    shell = Shell(path, Sandbox(path) if {sandboxed} else None)
    await shell.run({DETACH!r}, timeout=60)
    await shell.start_job("sleep 300", unsandboxed=True)
    await shell.run({DETACH!r} + "sleep 300", timeout=300)
asyncio.run(main(pathlib.Path.cwd()))
"""
    command = [sys.executable, "-c", owner]
    with subprocess.Popen(command, cwd=space.path, env=space.env, process_group=0) as process:
        try:
            until(lambda: len(space.processes("sleep")) == 10, "the commands to start", 90)
            family = psutil.Process(process.pid).children(recursive=True)
        finally:
            os.killpg(process.pid, number)
    until(lambda: all(map(is_dead, family)) and not space.processes(), "every process to end")


async def test_closing_leaves_no_process_and_no_descriptor(space, sandboxed):
    me = psutil.Process()
    before = me.num_fds(), me.children()
    async with OpenShell(space.path, sandboxed) as shell:
        await shell.run(DETACH)
        await shell.run("true", unsandboxed=True)
    assert (me.num_fds(), me.children(), space.processes()) == (*before, [])


async def test_credentials_reach_neither_the_command_nor_its_output(shell, space, monkeypatch):
    key = os.environ["ANTHROPIC_API_KEY"]
    monkeypatch.setenv("COPY", f"Bearer {key}")
    space.write(".env", f"KEY={key}\n")
    shown = []
    result = await shell.run("env > seen; grep --color=always up-key .env", on_output=shown.append)
    assert key not in space.read("seen") and "ANTHROPIC" not in space.read("seen")
    assert result.output == "".join(shown) == "KEY=[redacted]\n"


async def test_a_command_longer_than_one_argument_runs(shell, space):
    text = "'quoted' \"$twice\"  é \\ \n" * 20_000
    assert await shell.output(f"cat > big <<'END'\n{text}END\necho $# $(echo a b)") == "0 a b\n"
    assert space.read("big") == text


@pytest.mark.parametrize("command", ["echo \0", ": " + "x" * 8_000_000], ids=["NUL", "huge"])
async def test_a_command_that_cannot_start_says_so(shell, command):
    result = await shell.run(command)
    assert result.exit_code is None and "could not start" in result.output


async def test_a_deleted_workspace_is_reported_and_may_come_back(shell, space):
    await shell.run("true")
    space.path.rmdir()
    result = await shell.run("true")
    assert result.exit_code is None and "could not start" in result.output
    space.path.mkdir()
    await shell.output("touch back")
    assert space.has("back")
