import pytest

from tests.support.shells import OpenShell, needs_sandbox

pytestmark = needs_sandbox
GIT = "git -c user.name=T -c user.email=t@example.com"


@pytest.fixture
def till(space):
    """A subfolder. The branch `wide` also changes a file outside it, and `narrow` does not."""
    space.write("shared.txt", "old")
    space.write("the till/main.txt", "old")
    space.commit_all()
    for branch, names in (("wide", ["shared.txt"]), ("narrow", [])):
        space.git("switch", "-qc", branch, "main")
        for name in ["the till/main.txt", *names]:
            space.write(name, branch)
        space.git("commit", "-qam", branch)
    space.git("switch", "-q", "wide")
    space.git("switch", "-q", "main")
    return space.path / "the till"


async def test_what_would_half_succeed_is_refused_first(space, till):
    commands = ["switch wide", "switch -", "-C .. checkout wide", "merge wide", "rebase wide"]
    async with OpenShell(till) as shell:
        for command in [*commands, "reset --hard wide", "cherry-pick wide", "pull . wide"]:
            assert "git did not run" in (await shell.run(f"{GIT} {command}")).output, command
        assert space.git("status", "-sb") == "## main"
        space.write("shared.txt", "the user's edit")
        for command in ("stash", "stash -u", "reset --hard"):
            assert "git did not run" in (await shell.run(f"{GIT} {command}")).output, command


async def test_what_stays_in_the_workspace_works(space, till):
    commands = ["switch narrow", "switch -c new main", "merge narrow", "checkout wide -- main.txt"]
    async with OpenShell(till) as shell:
        for command in [*commands, "stash", "stash list", "stash pop", "reset --hard"]:
            await shell.output(f"{GIT} {command}")
    assert (space.git("status", "-sb"), space.read("the till/main.txt")) == ("## new", "narrow")


async def test_everything_works_once_the_repository_is_writable(space, till):
    async with OpenShell(till, writable=(space.path,)) as shell:
        await shell.output("git switch wide")
    assert space.git("status", "-sb") == "## wide"
