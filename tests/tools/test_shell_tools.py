import os

import pytest

from goaltui.sandbox.output import RESULT_CHARACTERS
from goaltui.sandbox.permissions import Permissions
from goaltui.sandbox.shell import RUNNING_JOBS
from goaltui.tools.shell_tools import shell_tools
from goaltui.tools.tool import ToolResult
from goaltui.util.errors import ToolError
from tests.support.shells import FakeCaller, OpenShell, eventually

WAIT_FOR_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
async def shell(space):
    async with OpenShell(space.path, sandboxed=False) as opened:
        yield opened


@pytest.fixture
def use(shell, space):
    def call(name, mode="full", **given):
        tools = {tool.name: tool for tool in shell_tools(shell, Permissions(space.path, mode), 120)}
        return tools[name].run(given, FakeCaller())

    return call


async def test_a_result_states_its_failure_and_is_never_empty(use):
    assert await use("bash", command="true") == ToolResult("(no output)", exit_code=0)
    failed = await use("bash", command="seq 100000; exit 4")
    assert (failed.ok, failed.exit_code) == (False, 4)
    assert failed.text.endswith("exit code 4.]") and len(failed.text) <= RESULT_CHARACTERS
    late = await use("bash", command="sleep 300", timeout=0.1)
    assert (late.ok, late.exit_code) == (False, None) and "timed out" in late.text


@pytest.mark.parametrize("background", [False, True])
async def test_a_denied_command_does_not_run(use, space, background):
    with pytest.raises(ToolError, match="--allow-network"):
        await use("bash", "sandbox", command="touch ran", unsandboxed=True, background=background)
    assert not space.has("ran")


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("bash", {"command": " \n"}, "empty"),
        ("bash", {"command": "true", "timeout": 0}, "above 0"),
        ("bash", {"command": "true", "timeout": float("nan")}, "above 0"),
        ("bash", {"command": "\0", "background": True}, "NUL"),
        ("job", {"action": "read"}, "Give the id"),
        ("job", {"action": "stop", "id": 9}, "no job 9"),
    ],
)
async def test_bad_input_is_explained(use, name, given, message):
    with pytest.raises(ToolError, match=message):
        await use(name, **given)


async def test_a_mask_is_not_written_over_a_secret(use, space):
    text = f"KEY={os.environ['ANTHROPIC_API_KEY']}\nPORT=1\n"
    space.write(".env", text)
    with pytest.raises(ToolError, match=r"over the secret in \.env"):
        await use("bash", command="printf 'KEY=[redacted]\\nPORT=2\\n' >.env")
    assert space.read(".env") == text
    assert (await use("bash", command="echo '[redacted]' > notes.md")).ok


async def test_a_job_is_read_once_and_waited_for(use, shell, space):
    command = f"echo $((5 + 6)); touch begun; {WAIT_FOR_GO}; echo $((20 + 2)); exit 5"
    started = await use("bash", command=command, background=True)
    await eventually(lambda: space.has("begun"), "the job to begin")
    first = await use("job", action="read", id=1)
    assert (started.text + "\n" + first.text).splitlines().count("11") == 1
    assert "has been running" in (await use("job", action="list")).text
    space.write("go", "")
    last = await use("job", action="read", id=1, wait=120)
    assert (last.ok, last.exit_code) == (False, 5) and last.text.endswith("exit code 5.\n22")
    assert shell.job_news() == ""


async def test_the_end_of_a_job_is_news_once(use, shell, space):
    await use("bash", command=f"{WAIT_FOR_GO}; seq 9999; exit 2", background=True)
    space.write("go", "")
    await shell.wait_for_job_end(0)
    news = shell.job_news()
    assert "exit code 2" in news and news.endswith("9999") and shell.job_news() == ""


async def test_stopping_a_job_ends_its_detached_children(use, space):
    await use("bash", command="(setsid sleep 300 &); yes", background=True)
    await eventually(lambda: space.processes("sleep"), "the job to begin")
    assert "was stopped" in (await use("job", action="stop", id=1)).text
    assert not space.processes()


async def test_a_job_obeys_its_timeout(use):
    await use("bash", command="sleep 300", background=True, timeout=0.1)
    assert "was stopped" in (await use("job", action="read", id=1, wait=120)).text


async def test_running_jobs_are_limited(use, shell):
    for _ in range(RUNNING_JOBS):
        await shell.start_job("sleep 300")
    with pytest.raises(ToolError, match="Stop one first"):
        await use("bash", command="true", background=True)


@pytest.mark.parametrize(
    ("command", "stages"),
    [
        ("sh -c 'exit 3' | tail", "3 | 0"),
        ("cd . && true | false | cat; echo over", "0 | 1 | 0"),
        ("(set -u; IFS=,; false | cat)", "1 | 0"),
        ("yes | head -1", None),
        ("true | false", None),
        ("n=$(false | wc -l)", None),
    ],
)
async def test_a_failure_that_a_pipeline_hides_is_reported(use, command, stages):
    text = (await use("bash", command=command)).text
    assert f"exited with {stages}.]" in text if stages else "pipeline" not in text


async def test_watching_pipelines_changes_nothing_for_the_command(use):
    result = await use("bash", command="echo a b; echo $_; false | cat; echo ${PIPESTATUS[0]} $?")
    assert result.text.startswith("a b\nb\n") and result.text.endswith("\n1 0") and result.ok
    assert "line 1: `echo ( |'" in (await use("bash", command="echo ( |")).text
