from goaltui.config import Settings
from goaltui.proof.checks import Checks
from tests.support.shells import OpenShell, needs_sandbox


@needs_sandbox
async def test_what_the_agent_left_behind_is_listed_and_what_a_check_made_is_not(tmp_path):
    async with OpenShell(tmp_path) as shell:
        checks = Checks(tmp_path, shell, Settings())
        await checks.run("touch /tmp/own")
        await checks.run("true")
        assert checks.left_behind() == ()
        await shell.output("touch /tmp/answer")
        await shell.start_job("sleep 600")
        assert (await checks.run("test -e /tmp/answer")).passed
    job, files = checks.left_behind()
    assert "sleep 600" in job and "/tmp/answer" in files and "/tmp/own" not in files
