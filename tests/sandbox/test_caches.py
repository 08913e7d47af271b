import os

import pytest

from goaltui.sandbox import overlays
from tests.support.shells import OpenShell, needs_sandbox

pytestmark = needs_sandbox
CACHES = (".cache/uv", ".npm/_cacache", ".cargo/registry", "go/pkg/mod")


@pytest.fixture
def cached(home):
    for name in CACHES:
        (home / name).mkdir(parents=True)
        (home / name / "package").write_text("cached\n")
    return " ".join(f"~/{name}/package" for name in CACHES)


def break_method(monkeypatch, name):
    monkeypatch.setattr(overlays, name, lambda *_: overlays.MountedOverlays(["false"], {}))


async def require_overlays(shell):
    await shell.run("true")
    if shell.caches_without_overlay():
        pytest.skip("needs overlays")


@pytest.mark.parametrize("broken", ["_by_helper", "_by_bubblewrap"])
async def test_caches_are_used_but_not_poisoned(space, home, cached, monkeypatch, broken):
    break_method(monkeypatch, broken)
    (home / ".cache/huggingface").mkdir()
    (home / ".cache/huggingface/token").write_text("made-up")
    async with OpenShell(space.path) as shell:
        await require_overlays(shell)
        assert await shell.output(f"cat {cached} ~/.cache/huggingface/token") == "cached\n" * 4
        await shell.output(f"echo changed | tee {cached}")
        assert await shell.output("grep CapEff /proc/self/status") == f"CapEff:\t{0:016}\n"
        assert (await shell.run("touch ~/.cargo/config.toml")).exit_code
    assert [(home / name / "package").read_text() for name in CACHES] == ["cached\n"] * 4


async def test_downloads_last_until_the_users_cache_has_something_newer(space, home, cached):
    async with OpenShell(space.path) as shell:
        await require_overlays(shell)
        await shell.output("cd ~/.cache/uv; echo ours | tee new package; rm -r ~/.npm/_cacache")
        async with shell.in_copy(space.home) as in_copy:
            seen = await in_copy.run("cat ~/.cache/uv/new; rm ~/.cache/uv/new", timeout=60)
        assert seen.output == "ours\n"
    os.utime(home / ".cache/uv/package", (2**32, 2**32))
    async with OpenShell(space.path) as shell:
        seen = await shell.output("cat ~/.cache/uv/new ~/.cache/uv/package ~/.npm/*/package")
    assert seen == "ours\ncached\ncached\n"


async def test_a_changed_dependency_is_reported_and_a_download_is_not(space, home, cached):
    for name in ("patched.rs", "touched.rs"):
        (home / ".cargo/registry" / name).write_text("cached")
    async with OpenShell(space.path) as shell:
        await require_overlays(shell)
        await shell.output("cd ~/.cargo/registry; touch touched.rs; echo | tee patched.rs new.rs")
        assert await shell.changed_dependencies() == [home / ".cargo/registry/patched.rs"]


async def test_without_overlays_there_are_private_caches(space, home, cached, monkeypatch):
    break_method(monkeypatch, "_by_helper")
    break_method(monkeypatch, "_by_bubblewrap")
    async with OpenShell(space.path) as shell:
        await shell.output('mkdir -p "$XDG_CACHE_HOME/uv" "$npm_config_cache"')
        assert await shell.output('cat ~/go/pkg/mod/package; echo "[$GOPATH]"') == "cached\n[]\n"
        assert home / ".cache" in shell.caches_without_overlay()


async def test_a_subfolder_can_build_into_the_repositorys_target_folder(space, cached):
    space.write("crates/a/lib.rs", "")
    space.commit_all()
    space.write("target/built", "old\n")
    async with OpenShell(space.path / "crates/a") as shell:
        await require_overlays(shell)
        assert await shell.output("cd ../../target; echo new >> built; cat built") == "old\nnew\n"
    assert space.read("target/built") == "old\n"
