import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from goaltui.sandbox.guards import is_protected
from goaltui.sandbox.policy import Grant, Sandbox
from goaltui.util import paths
from tests.support.shells import OpenShell, needs_sandbox

COMMIT = "touch new && git add new && git -c user.name=T -c user.email=t@example.com commit -qm New"


@pytest.fixture
async def shell(space):
    async with OpenShell(space.path) as opened:
        yield opened


def fake_bwrap(folder, monkeypatch, script):
    folder.mkdir(exist_ok=True)
    (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("name", "protected"),
    [
        (".git", True),
        (".git/hooks/pre-commit", True),
        (".GIT/Config", True),
        (".git/commondir", True),
        ("vendor/.git/config", True),
        (".pantheon/PROGRESS.md", True),
        (".git/info/exclude", False),
        (".github/hooks/config", False),
        (".gitignore", False),
        (".pantheons", False),
    ],
)
def test_protected_paths(space, name, protected):
    assert is_protected(Sandbox(space.path), space.path / name) == protected


@needs_sandbox
class TestInside:
    async def test_only_the_workspace_is_written(self, shell, space, home):
        for outside in (home / "x", space.root / "x"):
            result = await shell.run(f"touch inside '{outside}'")
            assert result.exit_code == 1 and "sandbox_writable" in result.output
            assert not outside.exists()
        assert os.listdir(space.path) == ["inside"]

    async def test_a_command_has_no_capabilities(self, shell):
        assert await shell.output("grep CapEff /proc/self/status") == f"CapEff:\t{0:016}\n"

    @pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
    async def test_root_is_told_why_it_cannot_write_anothers_workspace(self, shell, space):
        os.chown(space.path, 1000, 1000)
        assert "another user's" in (await shell.run("touch x")).output

    async def test_a_writable_folder_and_an_unsandboxed_command_reach_the_host(self, space, home):
        async with OpenShell(space.path, writable=(home / ".cache",)) as shell:
            await shell.output('touch "${XDG_CACHE_HOME:-$HOME/.cache}/kept"')
            await shell.run("touch ~/outside", unsandboxed=True)
        assert (home / ".cache/kept").exists() and (home / "outside").exists()

    async def test_temp_folders_are_private_and_go_but_the_cache_stays(self, space):
        name = space.root.name + "-private"
        places = f'/tmp/{name} /var/tmp/{name} "$TMPDIR/{name}" "$XDG_CACHE_HOME/{name}"'
        async with OpenShell(space.path) as shell:
            await shell.output(f"touch {places}")
            await shell.output(f"ls {places}")
            assert not Path("/tmp", name).exists() and not Path("/var/tmp", name).exists()
        assert [path.parent.name for path in paths.state_folder().rglob(name)] == ["cache"]

    async def test_temp_folders_of_a_crashed_run_are_removed(self, shell, space):
        stale = paths.workspace_state(space.path) / "sandbox/temp-99999999-x"
        (stale / "locked").mkdir(parents=True, mode=0o500)
        await shell.close()
        assert not stale.exists()

    async def test_credentials_and_own_files_are_hidden_even_if_new(self, shell, home):
        await shell.output("true")
        own = [paths.config_file(), paths.state_folder() / "journal"]
        for file in [home / ".ssh/id", home / ".netrc", home / ".config/gh/hosts.yml", *own]:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("made-up secret")
        (home / "notes").write_text("made-up secret")
        assert await shell.output("grep -rl 'made-up secret' ~") == f"{home}/notes\n"

    async def test_a_workspace_that_is_the_home_folder_keeps_its_guards(self, home):
        paths.make_private(paths.config_file().parent)
        paths.config_file().write_text("max_turns = 5")
        async with OpenShell(home) as shell:
            await shell.run("touch made; mv .config old; echo x > .config/goaltui/config.toml")
        assert (home / "made").exists() and paths.config_file().read_text() == "max_turns = 5"

    @pytest.mark.parametrize("allow_network", [False, True])
    async def test_the_hosts_loopback_needs_the_network(self, space, allow_network):
        with socket.create_server(("127.0.0.1", 0)) as server:
            connect = f": < /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
            async with OpenShell(space.path, allow_network=allow_network) as shell:
                result = await shell.run(connect, is_check=True)
        assert (result.exit_code == 0) == allow_network
        assert ("unsandboxed_checks" in result.output) != allow_network

    async def test_a_virtual_environment_and_pytest_work(self, shell, space):
        space.write("test_it.py", "def test_it(tmp_path):\n    (tmp_path / 'x').touch()\n")
        python = f"'{sys.executable}'"
        await shell.output(f"{python} -m venv --without-pip env && env/bin/python -c 'import ssl'")
        assert "1 passed" in await shell.output(f"{python} -m pytest -q")

    @pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
    async def test_npm_test_works(self, shell, space, home):
        (home / ".npmrc").write_text("fund=false")
        space.write("package.json", '{"scripts": {"test": "node -p 6*7"}}')
        assert "42" in await shell.output("npm test")

    @pytest.mark.parametrize("place", ["top", "subfolder", "worktree", "submodule"])
    async def test_git_commits_but_hooks_and_config_stay(self, space, place):
        space.write("sub/file", "")
        space.commit_all()
        workspace, git_folder = space.path, space.path / ".git"
        if place == "subfolder":
            workspace /= "sub"
        elif place == "worktree":
            workspace = space.root / "tree"
            space.git("worktree", "add", "-q", str(workspace))
        elif place == "submodule":
            space.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "./", "module")
            workspace, git_folder = workspace / "module", git_folder / "modules/module"
        config = (git_folder / "config").read_text()
        async with OpenShell(workspace) as shell:
            await shell.output(COMMIT)
            for change in (
                f"touch '{git_folder}/hooks/pre-commit'",
                f"mv '{git_folder}/hooks' '{git_folder}/old'",
                f"mv '{git_folder}' '{git_folder}-old'",
                "git config core.hooksPath .",
                "mv .git old",
            ):
                assert (await shell.run(change)).exit_code, change
        assert space.git("-C", str(workspace), "log", "-1", "--format=%s") == "New"
        assert (git_folder / "config").read_text() == config
        assert is_protected(Sandbox(workspace), git_folder / "hooks/pre-commit")

    async def test_missing_hooks_and_a_replaced_config_are_guarded(self, shell, space):
        space.commit_all()
        shutil.rmtree(space.path / ".git/hooks")
        assert (await shell.run("mkdir -p .git/hooks && touch .git/hooks/x")).exit_code
        space.git("config", "user.name", "Changed outside")
        assert (await shell.run("echo >> .git/config")).exit_code

    async def test_git_cannot_be_pointed_elsewhere(self, shell, space):
        space.commit_all()
        space.write("scripts/pre-commit", "")
        hooks = space.path / ".git/hooks"
        shutil.rmtree(hooks)
        hooks.symlink_to("../scripts")
        result = await shell.run(
            "echo x > scripts/pre-commit; ln -sfn ../mine .git/hooks; echo ../mine > .git/commondir"
        )
        assert result.output.count("put back") == 2
        assert (os.readlink(hooks), space.read("scripts/pre-commit")) == ("../scripts", "")
        assert not space.has(".git/commondir")
        hooks.unlink()
        hooks.symlink_to("../by-the-user")
        await shell.output("true")
        assert os.readlink(hooks) == "../by-the-user"

    async def test_a_forged_git_file_opens_no_other_repository(self, space):
        space.commit_all()
        async with OpenShell(space.home) as shell:
            await shell.output(f"echo 'gitdir: {space.path}/.git' > .git")
            assert (await shell.run(f"touch '{space.path}/.git/planted'")).exit_code

    async def test_a_bubblewrap_in_the_workspace_is_not_run(self, shell, space, monkeypatch):
        fake_bwrap(space.path / "bin", monkeypatch, f"touch '{space.path}/ran'")
        await shell.run("true")
        assert not space.has("ran")

    async def test_hermes_files_are_read_only_whenever_they_appear(self, shell, space):
        await shell.output("touch /tmp/kept")
        assert not space.has(".pantheon")
        for text in ("first", "made again"):
            shutil.rmtree(space.path / ".pantheon", ignore_errors=True)
            space.write(".pantheon/PROGRESS.md", text)
            result = await shell.run("echo x > .pantheon/PROGRESS.md || mv .pantheon gone")
            assert result.exit_code and "plan tool" in result.output
            assert await shell.output("cat /tmp/kept .pantheon/PROGRESS.md") == text

    async def test_a_server_stays_in_reach_when_the_sandbox_is_renewed(self, shell, space):
        serve = f"'{sys.executable}' -m http.server 8000 --bind 127.0.0.1"
        ask = "until : < /dev/tcp/127.0.0.1/8000; do sleep 0.02; done 2>/dev/null"
        await shell.start_job(serve)
        await shell.output(ask)
        space.write(".pantheon/PROGRESS.md", "served")
        fetch = "exec 3<>/dev/tcp/127.0.0.1/8000; printf 'GET /.pantheon/PROGRESS.md\\n\\n' >&3"
        assert await shell.output(f"{fetch}; cat <&3; test ! -w .pantheon") == "served"
        await shell.stop_jobs()
        assert not space.processes()
        again = await shell.start_job(serve)
        await shell.output(ask)
        assert again.running

    @pytest.mark.parametrize(
        "name",
        [".config/goaltui/config.toml", ".ssh/config", ".aws/config", ".netrc", ".bash_profile"],
    )
    async def test_a_guarded_path_cannot_be_made_in_a_writable_home(self, home, name):
        async with OpenShell(home) as shell:
            result = await shell.run(f"mkdir -p $(dirname {name}); echo x > {name}")
            assert "[Sandbox: " in result.output and not (home / name).exists()

    @pytest.mark.parametrize("linked", ["config.toml", ""])
    async def test_settings_that_are_linked_into_the_workspace_stay(self, space, linked):
        space.write("goaltui/config.toml", "max_turns = 5")
        link = paths.config_file().parent / linked
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(space.path / "goaltui" / linked)
        async with OpenShell(space.path, writable=(Path.home(),)) as shell:
            await shell.run(f"echo x > goaltui/config.toml; mv goaltui old; ln -sfn /tmp '{link}'")
        assert paths.config_file().read_text() == "max_turns = 5"

    @pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
    async def test_npms_settings_apply_without_their_tokens(self, shell, home, newline):
        kept = ["ignore-scripts=true", "//a.test/:_authToken=${NPM_TOKEN}"]
        secret = [
            "//b.test/:_authToken = SECRET",
            "_auth=SECRET",
            "registry=https://u:SECRET@b.test",
        ]
        (home / ".npmrc").write_text("\n".join(kept + secret), newline=newline)
        seen = await shell.output("cat ~/.npmrc")
        assert seen.split() == [*kept, "registry=https://b.test"]

    async def test_a_file_of_mcp_servers_stays_but_dotfiles_can_be_edited(self, space, home):
        for name in ("servers.json", "zshrc"):
            space.write(name, "old")
        (home / ".zshrc").symlink_to(space.path / "zshrc")
        async with OpenShell(space.path, settings_files=(space.path / "servers.json",)) as shell:
            await shell.run("printf new | tee zshrc servers.json")
            assert is_protected(shell.sandbox, space.path / "servers.json")
        assert (space.read("zshrc"), space.read("servers.json")) == ("new", "old")

    async def test_a_worktree_cannot_change_the_others(self, space):
        space.commit_all()
        for name in ("ours", "theirs"):
            space.git("worktree", "add", "-q", str(space.root / name))
        async with OpenShell(space.root / "ours") as shell:
            await shell.output(COMMIT)
            assert (await shell.run(f"touch '{space.path}/.git/worktrees/theirs/HEAD'")).exit_code

    async def test_restrictions_apply_from_the_next_command(self, shell, space, home):
        (home / "diary").write_text("heron")
        for name in ("rules", "large"):
            space.write(name, "old")
        assert await shell.output("cat ~/diary") == "heron"
        denied = '{"permissions": {"deny": ["Read(~/diary)", "Edit(rules)"]}}'
        space.write(".claude/settings.json", denied)
        shell.sandbox.restrictions.unsaved = (space.path / "large",)
        result = await shell.run("cat ~/diary; echo new > rules; rm large")
        assert "heron" not in result.output
        assert (space.read("rules"), space.read("large")) == ("old", "old")

    async def test_a_piped_program_reads_only_its_own_login(self, space, home):
        for name in (".netrc", ".pgpass"):
            (home / name).write_text(name)
        (theirs_in, ours_in), (ours_out, theirs_out) = os.pipe(), os.pipe()
        grant = Grant(readable=(home / ".netrc",), variables={"GIVEN": "b"}, read_only=True)
        command = ["sh", "-c", "read x; touch made; echo $x $GIVEN $(cat ~/.netrc ~/.pgpass)"]
        async with OpenShell(space.path) as shell:
            program = await shell.start_program(command, grant, (theirs_in, theirs_out))
            os.write(ours_in, b"a\n")
            await program.process.ended.wait()
            await program.close()
        assert not space.has("made")
        assert os.read(ours_out, 100) == b"a b .netrc\n"
        for descriptor in (theirs_in, ours_in, ours_out, theirs_out):
            os.close(descriptor)
