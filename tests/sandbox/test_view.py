"""The file tools see what commands see."""

import tempfile
from pathlib import Path

import pytest

from goaltui.sandbox.permissions import Permissions
from goaltui.util.errors import ToolError
from tests.support.shells import FakeCaller, OpenShell, needs_sandbox

pytestmark = needs_sandbox


@pytest.fixture
async def shell(space):
    async with OpenShell(space.path) as opened:
        yield opened


@pytest.fixture
def permissions(shell, space):
    return Permissions(space.path, "sandbox", view=shell.view)


@pytest.fixture
def allowed(permissions):
    """Locates a path, and raises ToolError if using it would need the user's consent."""

    async def locate(name, write=False):
        path = permissions.locate(Path(name), write=write)
        await permissions.require_path(path, FakeCaller(), write=write)
        return path

    return locate


async def test_both_share_the_private_tmp(shell, space, permissions, allowed):
    name = f"/tmp/{space.root.name}-script"
    (await allowed(name, write=True)).write_text("written\n")
    await shell.output(f'cp {name} "$TMPDIR/copy"; ln -s "$TMPDIR/copy" /tmp/link; ln -s /tmp t')
    assert (await allowed(space.path / "t/link")).read_text() == "written\n"
    assert permissions.as_seen(await allowed(name)) == Path(name) and not Path(name).exists()
    assert shell.temp_files() == {name, "/tmp/link", "/run/goaltui/tmp/copy"}


async def test_reading_needs_no_consent_where_commands_can_read(shell, home, allowed):
    (home / ".ssh").mkdir()
    (home / ".ssh/id").touch()
    await shell.output("ln -s ~/.ssh/id /tmp/key; ln -s /tmp/loop /tmp/loop")
    assert await allowed(home / "notes.md") == home / "notes.md"
    with tempfile.NamedTemporaryFile(dir="/tmp") as of_the_host:
        for name in ("/tmp/key", "/tmp/loop", "/proc/self/environ", of_the_host.name):
            with pytest.raises(ToolError, match="Permission denied"):
                await allowed(name)
    with pytest.raises(ToolError, match="sandbox_writable"):
        await allowed(home / "notes.md", write=True)
