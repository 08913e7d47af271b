import stat

import pytest

from goaltui import protocol
from goaltui.protocol.remote import RemoteCore, SharedCore
from goaltui.session.host import Host
from goaltui.util.errors import UserError
from tests.support.driver import Driver, launch_for
from tests.support.strict_api import call, say

GATED = "touch began; until [ -e go ]; do sleep 0.05; done"


async def test_a_screen_can_join_late_steer_and_leave(space, serve):
    api = serve([call("bash", command=GATED), say("Finished.")])
    path = space.root / ("long" * 30) / "socket"
    shared = SharedCore(Host(launch_for(space.path, api.url)))
    local = Driver(shared)
    local.send("/goal Build it")
    await local.until(lambda: space.has("began"))

    async with shared.listening(path):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        remote = Driver(RemoteCore(path))
        await remote.until(lambda: remote.goal)
        [opened] = remote.of(protocol.SessionOpened)
        assert protocol.GoalSet("Build it", (), ()) in opened.transcript
        assert [started.summary for started in remote.of(protocol.ToolStarted)] == [GATED]
        assert not any(isinstance(event, protocol.ToolStarted) for event in opened.transcript)
        remote.send("use tabs")
        await remote.until(lambda: remote.status.queued)
        await remote.leave()
        await local.until(lambda: not shared.is_watched)

        space.write("go", "")
        assert await local.ending() == "achieved"
        assert "use tabs" in api.agent[1].latest
    assert not path.exists()
    await local.close()


async def test_a_missing_socket_is_a_clear_error(tmp_path):
    with pytest.raises(UserError, match="not running"):
        await RemoteCore(tmp_path / "gone").run(print)
