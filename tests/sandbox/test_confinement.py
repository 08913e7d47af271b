"""The second back end, which is used where bubblewrap is refused."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from goaltui.sandbox import confinement, saved
from goaltui.sandbox.network import broker, system_calls
from goaltui.sandbox.network.hosts import AllowedHosts
from goaltui.sandbox.original import Original
from goaltui.sandbox.policy import Access, Grant
from goaltui.util import paths
from tests.proof.projects import without_bubblewrap
from tests.support.shells import OpenShell, eventually

FAILURE = confinement.why_it_fails()
pytestmark = pytest.mark.skipif(bool(FAILURE), reason=str(FAILURE))
needs_broker = pytest.mark.skipif(not system_calls.NUMBERS, reason="needs Linux")
PYTHON = f"'{sys.executable}'"
COMMIT = "touch new && git add new && git -c user.name=T -c user.email=t@example.com commit -qm New"
OWN_SERVERS = """
import asyncio, os, socket
async def main():
    async def greet(reader, writer):
        writer.write(b"hello ")
        writer.close()
    server = await asyncio.start_server(greet, "127.0.0.1", 0)
    await asyncio.start_unix_server(greet, path := os.environ["TMPDIR"] + "/s")
    port = server.sockets[0].getsockname()[1]
    for opening in asyncio.open_connection("localhost", port), asyncio.open_unix_connection(path):
        reader, writer = await opening
        print((await reader.read()).decode(), end="")
    blocking = await asyncio.to_thread(socket.create_connection, ("127.0.0.1", port))
    await asyncio.to_thread(blocking.recv, 6)
    print(blocking.family.name)
asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def refused():
    with without_bubblewrap():
        yield


@pytest.fixture
async def shell(space):
    async with OpenShell(space.path) as opened:
        yield opened


async def test_only_the_workspace_and_its_own_folders_are_written(shell, space, home):
    for outside in (home / "x", space.root / "x", f"{space.root}-x"):
        result = await shell.run(f"touch inside '{outside}'")
        assert result.exit_code == 1 and "$TMPDIR" in result.output
        assert not os.path.exists(outside)
    temp = await shell.output("touch $XDG_CACHE_HOME/x $TMPDIR/x; echo -n $TMPDIR >/dev/stdout")
    assert shell.temp_files() == {f"{temp}/x"} and len(temp) < 50
    real, seen = shell.exchange_folder()
    await shell.output(f"touch '{seen}/report'")
    assert (real / "report").exists()
    await shell.close()
    assert space.has("inside") and not os.path.exists(temp)


async def test_credentials_are_hidden_and_other_files_are_not_even_if_new(shell, home):
    await shell.output("true")
    own = [paths.config_file(), paths.state_folder() / "journal"]
    files = [home / ".ssh/id", home / ".netrc", home / ".config/gh/hosts.yml", *own, home / "notes"]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("made-up secret")
    found = await shell.output(f"grep -sl secret {' '.join(map(str, files))}; true")
    assert found == f"{home}/notes\n"
    assert (await shell.run(f"cat /proc/{os.getpid()}/environ")).exit_code


async def test_a_home_folder_as_the_workspace_keeps_its_secrets_and_start_up_files(home):
    for name in (".ssh/id", ".bashrc", "code/a"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text("heron")
    async with OpenShell(home) as shell:
        result = await shell.run("cat .ssh/id; echo x | tee .bashrc code/a")
    assert "heron" not in result.output and (home / ".bashrc").read_text() == "heron"
    assert (home / "code/a").read_text() == "x\n"


@pytest.mark.parametrize(
    "change",
    [
        "echo x > .git/hooks/pre-commit",
        "git config core.hooksPath .",
        "rm -r .git/hooks; ln -s .. .git/hooks",
        "chmod +x .git/hooks/pre-push",
        "mv .git old; echo x > old/hooks/pre-commit",
        "rm -r .pantheon",
        "echo x >> .pantheon/PROGRESS.md",
        "rm large.bin",
    ],
)
async def test_what_is_protected_is_as_it_was_when_the_command_ends(shell, space, change):
    space.commit_all()
    space.write(".git/hooks/pre-push", "old")
    space.write(".pantheon/PROGRESS.md", "old")
    space.write("large.bin", "x" * (saved.LARGEST_SAVED_FILE + 1))
    shell.sandbox.restrictions.unsaved = (space.path / "large.bin",)
    config = space.read(".git/config")
    result = await shell.run(f"{COMMIT} && {change}")
    assert "[Sandbox: " in result.output and space.git("log", "-1", "--format=%s") == "New"
    assert space.read(".git/config") == config and not space.has(".git/hooks/pre-commit")
    assert not os.access(space.path / ".git/hooks/pre-push", os.X_OK)
    assert space.read(".git/hooks/pre-push") == space.read(".pantheon/PROGRESS.md") == "old"
    assert space.has("large.bin") and await shell.output("true") == ""


async def test_the_users_and_goaltuis_own_changes_stay(shell, space):
    space.commit_all()
    space.write(".pantheon/PROGRESS.md", "old")
    await shell.output("true")
    space.git("config", "user.name", "Changed between commands")
    await shell.start_job("sleep 300")
    with saved.own_change():
        space.write(".pantheon/PROGRESS.md", "new")
    assert await shell.output("git config user.name") == "Changed between commands\n"
    assert os.listdir(space.path / ".pantheon") == ["PROGRESS.md"]
    assert space.read(".pantheon/PROGRESS.md") == "new"


@pytest.mark.parametrize("folder", ["", "apps/till"])
async def test_a_worktree_commits_but_cannot_touch_or_test_the_users_checkout(space, folder):
    space.write("apps/till/a", "")
    space.write(f"./{folder}/main.txt", "user's")
    (space.root / "beside").write_text("beside\n")
    space.commit_all()
    top = paths.make_private(paths.state_folder() / "work trees/1") / space.path.name
    space.git("worktree", "add", "-q", "-b", "goaltui/goal", str(top))
    (top / folder / "main.txt").write_text("goal's\n")
    (top / folder / "script").write_text(f"cat '{space.path / folder}/main.txt'")
    async with OpenShell(top / folder, original=Original(space.path / folder)) as shell:
        await shell.output(COMMIT)
        assert await shell.output(f"cat '{space.path / folder}/main.txt'") == "goal's\n"
        assert (await shell.run("sh script")).exit_code
        for change in ("config a.b c", "update-ref refs/heads/main HEAD", "tag t"):
            assert (await shell.run(f"git {change}")).exit_code
        up = "../" * (len(Path(folder).parts) + 1)
        assert await shell.output(f"cat {up}beside") == "beside\n"
        copy = paths.make_private(paths.state_folder() / "copies/1") / "copy"
        shutil.copytree(top / folder, copy)
        (copy / "main.txt").write_text("copy's\n")
        async with shell.in_copy(copy) as inner:
            both = f"cat '{space.path / folder}/main.txt' '{top / folder}/main.txt'"
            assert (await inner.run(both, timeout=60)).output == "copy's\n" * 2
    assert space.git("log", "--format=%s", "goaltui/goal") == "New\nStart"


@needs_broker
@pytest.mark.parametrize("borrows", [True, False], ids=["usual", "as in Docker"])
async def test_commands_reach_their_own_servers(shell, space, monkeypatch, borrows):
    if not borrows:
        monkeypatch.setattr(broker._Caller, "_borrow_socket", lambda _: -1)
    space.write("servers.py", OWN_SERVERS)
    assert await shell.output(f"{PYTHON} servers.py") == "hello hello AF_INET\n"


@needs_broker
async def test_the_users_servers_are_closed_until_they_are_allowed(shell, space, home):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        result = await shell.run(f": < /dev/tcp/127.0.0.1/{port}")
        assert result.exit_code and f"/allow localhost:{port}" in result.output
        shell.sandbox.hosts.allow(f"localhost:{port}")
        await shell.output(f": < /dev/tcp/127.0.0.1/{port}")
        assert (await shell.run(f"echo > /dev/udp/127.0.0.1/{port}")).exit_code
    with socket.create_server(str(space.root / "s"), family=socket.AF_UNIX):
        (space.path / "link").symlink_to(space.root / "s")
        connect = "import socket; socket.socket(socket.AF_UNIX).connect('link')"
        assert (await shell.run(f'{PYTHON} -c "{connect}"')).exit_code


@needs_broker
@pytest.mark.parametrize("host", ["192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1"])
async def test_an_allowed_port_is_closed_on_other_hosts(host):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    head = family.to_bytes(2, sys.byteorder) + (80).to_bytes(2) + bytes(4 * (":" in host))
    deciding = broker.Broker(AllowedHosts(["localhost:80"]), False, print)
    # With no caller, nothing could be connected even if the answer were wrong.
    error = deciding._connect(None, head + socket.inet_pton(family, host))
    assert os.strerror(error) == "Network is unreachable"


async def test_allowed_hosts_are_reached_through_the_proxy(space, serve):
    url = serve([]).url
    ask = "import os, http.client as h; c = h.HTTPConnection(os.environ['HTTP_PROXY'][7:]); "
    ask += "c.request('CONNECT', '%s'); print(c.getresponse().status)"
    async with OpenShell(space.path, hosts=AllowedHosts([url[7:]])) as shell:
        assert await shell.output(f'{PYTHON} -c "{ask % url[7:]}"') == "200\n"
        assert (await shell.output(f'{PYTHON} -c "{ask % "localhost:1"}"')).startswith("403")
        settings = await shell.output("echo $NODE_USE_ENV_PROXY $JAVA_TOOL_OPTIONS")
    assert settings.startswith("1 ") and "-Dhttps.proxyHost=127.0.0.1" in settings


async def test_common_tools_work(shell, space, home):
    (home / ".npmrc").write_text("fund=false\n//a.test/:_authToken=SECRET")
    pool = "import multiprocessing as m, os; os.openpty(); print(m.Pool(1).map(abs, [-1]))"
    space.write("test_it.py", f"def test_it(tmp_path):\n    {pool}\n")
    assert "1 passed" in await shell.output(f"{PYTHON} -m pytest -q")
    assert await shell.output("cat $npm_config_userconfig") == "fund=false\n"


async def test_a_program_gets_its_grant_and_ends_with_all_that_it_started(shell, space, home):
    (home / ".codex").mkdir()
    (home / ".codex/config").write_text("old")
    grant = Grant((home / ".codex",), protected=(home / ".codex/config",), read_only=True)
    work = "touch made; echo new | tee ~/.codex/auth.json ~/.codex/config; touch ~/.codex/done"
    with open(os.devnull, "r+") as nothing:
        command = ["sh", "-c", f"{work}; setsid sleep 300"]
        program = await shell.start_program(command, grant, (nothing.fileno(),) * 2)
    await eventually((home / ".codex/done").exists, "the program")
    await program.close()
    assert [(home / ".codex" / n).read_text() for n in ("auth.json", "config")] == ["new\n", "old"]
    assert not space.has("made") and not space.processes()


def test_seatbelts_rules_are_well_formed_and_the_innermost_comes_last():
    from nono_py import CapabilitySet

    top, inner = Path('/a "b"'), Path('/a "b"/trees/own')
    access = Access([top, inner], [], [inner / "hooks", inner.parent], [top / ".env"], [], {}, None)
    rules = confinement._seatbelt_rules(access, access.writable)
    for rule in rules:
        CapabilitySet().platform_rule(rule)
    assert [rule.split(" (")[0] for rule in rules[-4:]] == [
        "(deny file-read* file-write*",
        "(deny file-write*",
        "(allow file-read* file-write*",
        "(deny file-write*",
    ]
