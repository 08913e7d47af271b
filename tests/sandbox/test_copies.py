import os
import shutil
from types import SimpleNamespace

import pytest

from goaltui.sandbox import view
from goaltui.sandbox.original import Original
from goaltui.sandbox.permissions import Permissions
from goaltui.util.errors import ToolError
from tests.support.shells import FakeCaller, OpenShell, in_both_modes, needs_sandbox

pytestmark = [needs_sandbox, in_both_modes]
COMMIT = "git add -A . && git -c user.name=T -c user.email=t@example.com commit -qm New"


@pytest.fixture(params=["top", "subfolder"])
def project(request, space):
    """A workspace with an installed dependency, at the top of its repository or below it."""
    folder = "" if request.param == "top" else "apps/till/"
    space.write(".gitignore", "deps/\nbig.bin\n")
    for name, text in (("main.txt", "real"), ("deps/lib.txt", "installed"), ("big.bin", "big")):
        space.write(folder + name, text + "\n")
    space.commit_all()
    return space.path / folder


def copy_of(folder, target):
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns(".git", "deps", "big.bin"))
    (target / "main.txt").write_text("copied\n")
    return target


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_a_copy_stands_in_for_the_workspace_and_changes_nothing(space, project, sandboxed):
    copy = copy_of(project, space.root / "copy")
    space.write(".gitignore", "deps/\nbig.bin\n# not committed\n")
    before = everything_in(space.path)
    async with (
        OpenShell(project, sandboxed) as shell,
        shell.in_copy(copy, ["deps", "big.bin", "absent"]) as in_copy,
    ):
        look = f"pwd; cat '{project}/main.txt' deps/lib.txt big.bin; git status -s main.txt"
        seen = await in_copy.run(look, timeout=60)
        change = f"touch made; echo x >> big.bin; echo x > deps/lib.txt; git reset --hard; {COMMIT}"
        await in_copy.run(change, timeout=60)
    assert seen.output == f"{project}\ncopied\ninstalled\nbig\n M main.txt\n"
    assert everything_in(space.path) == before and (copy / "made").exists()


async def test_a_worktree_stands_in_and_commits_to_its_own_branch(space, project, sandboxed):
    space.git("worktree", "add", "-q", "-b", "goaltui/goal", str(space.root / "tree"))
    tree = space.root / "tree" / project.relative_to(space.path)
    async with OpenShell(tree, sandboxed, Original(project, ("deps",))) as shell:
        assert await shell.output("pwd; cat deps/lib.txt") == f"{project}\ninstalled\n"
        await shell.output(f"echo changed > '{project}/main.txt' && {COMMIT}")
        assert await shell.output(f"git -C '{tree}' log -1 --format=%s") == "New\n"
        if sandboxed:
            assert (await shell.run("git config core.hooksPath .")).exit_code
            space.git("pack-refs", "--all")
            for change in ("update-ref refs/heads/main HEAD", "update-ref -d refs/heads/main"):
                assert (await shell.run(f"git {change}")).exit_code
            stash = await shell.run("echo edit > main.txt; git stash")
            assert stash.exit_code and (tree / "main.txt").read_text() == "edit\n"
            assert "[Sandbox: " in stash.output, stash.output
            await shell.output(f"{COMMIT} --amend && git branch goaltui/other")
        await shell.run("echo added > deps/new.txt")
        installed = await shell.output("cat deps/*")
        async with shell.in_copy(copy_of(tree, space.root / "copy")) as in_copy:
            seen = await in_copy.run("pwd; cat main.txt deps/*; git log -1 --format=%s", timeout=60)
        assert seen.output == f"{project}\ncopied\n{installed}New\n"

        permissions = Permissions(tree, "sandbox" if sandboxed else "ask", view=shell.view)
        assert permissions.locate(project / "main.txt", write=True) == tree / "main.txt"
        library = permissions.locate(tree / "deps/lib.txt")
        await permissions.require_path(library, FakeCaller(), write=False)
        assert library.read_text() == "installed\n"
        with pytest.raises(ToolError, match="shared with the user"):
            permissions.locate(tree / "deps/lib.txt", write=True)
    assert space.git("log", "--format=%s", "goaltui/goal") == "New\nStart"
    assert space.git("log", "--format=%s", "main") == "Start"
    assert space.git("status", "--porcelain") == "" and os.listdir(project / "deps") == ["lib.txt"]


async def test_without_bubblewrap_the_search_paths_lead_to_the_copy(space, sandboxed, monkeypatch):
    monkeypatch.setattr(view, "abilities", lambda _: SimpleNamespace(mounts=False))
    monkeypatch.setenv("PYTHONPATH", f"{space.path}/src:/opt/lib")
    copy = copy_of(space.path, space.root / "copy")
    async with OpenShell(space.path, False) as shell, shell.in_copy(copy) as in_copy:
        seen = await in_copy.run(f"echo '{space.path}'; printenv PYTHONPATH", timeout=60)
    assert seen.output.startswith(f"{copy}\n") and seen.output.endswith(f":{copy}/src:/opt/lib\n")
