import shutil
import subprocess
import sys

import pytest

from goaltui.sandbox.choice import abilities
from tests.backlog.user import obedient
from tests.support.strict_api import calls


@pytest.fixture(params=["sandbox", "full", "no bubblewrap"])
def any_isolation(request, space):
    if request.param == "no bubblewrap":
        (broken := space.root / "bin/bwrap").parent.mkdir()
        broken.write_text("#!/bin/sh\nexit 1\n")
        broken.chmod(0o755)
        space.env["PATH"] = f"{broken.parent}:{space.env['PATH']}"
    elif not abilities().mounts:
        pytest.skip("needs bubblewrap")
    else:
        space.env["GOALTUI_PERMISSIONS"] = request.param


def test_checks_use_the_installed_dependencies_and_the_goals_own_code(user, any_isolation):
    space = user.space
    user.commit("src/app.py", "VALUE = 'old'\n")
    user.commit(".gitignore", "node_modules/\n.env\n")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", space.path / "env"], check=True)
    [packages] = space.path.glob("env/lib/*/site-packages")
    (packages / "editable.pth").write_text(str(space.path / "src"))
    space.write("node_modules/left/index.js", "original")
    space.write(".env", "MODE=test")
    before = space.git("status", "--porcelain")

    check = "env/bin/python -c \"import app; assert app.VALUE == 'newer'\" && test -s .env"
    edit = "sed -i s/old/newer/ src/app.py; cp node_modules/left/index.js seen"
    goal = user.add(f"{edit}; echo changed > node_modules/left/index.js", "--check", check)
    user.run()
    assert space.git("diff", "--name-only", "main", user.goals()[0]["branch"]) == "seen\nsrc/app.py"
    assert space.read("src/app.py") == "VALUE = 'old'\n"
    assert user.queue("merge", goal).code == 0
    assert space.read("seen") == space.read("node_modules/left/index.js") == "original"
    assert space.git("status", "--porcelain") == before


def test_a_goal_added_in_a_subfolder_works_there(user, any_isolation):
    user.commit("web/page.txt", "")
    user.commit(".gitignore", "node_modules/\n")
    user.space.write("node_modules/tool", "installed")
    goal = user.add("cp ../node_modules/tool made", "-C", "web", "--check", "test -s made")
    user.run()
    assert user.queue("merge", goal).code == 0
    assert user.space.read("web/made") == "installed"


def test_work_is_on_the_branch_even_if_the_agent_commits_and_switches(user):
    goal = user.add("git switch -qc own; touch a; git add a; git commit -qm Mine; touch b")
    user.run()
    assert (user.file(goal, "a"), user.file(goal, "b")) == ("", "")


def test_submodules_are_checked_out_with_no_network_and_work_in_them_is_not_lost(user):
    space = user.space
    space.git("clone", "-q", ".", str(space.root / "library"))
    space.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library", "lib")
    space.git("commit", "-qm", "Add a submodule")
    goal = user.add("cp lib/shared.txt seen")
    user.run()
    assert user.file(goal, "seen") == "one"
    assert space.git("diff", "--name-only", "main", user.goals()[0]["branch"]) == "seen"

    goal = user.add("echo two > lib/shared.txt", "--check", "grep two lib/shared.txt")
    outcome = user.queue("run")
    assert outcome.code == 3 and "in the submodule lib" in outcome.stdout
    [folder] = space.home.glob(".local/share/goaltui/worktrees/*/2/*/lib")
    assert (folder / "shared.txt").read_text() == "two\n"
    space.git("-C", str(folder), "commit", "-qam", "Two")
    user.queue("resume", goal)
    user.run()
    assert space.git("diff", "--name-only", "main", user.goals()[1]["branch"]) == "lib"
    assert user.queue("merge", goal).code == 0
    space.git("submodule", "update", "-q", "--no-fetch")
    assert space.read("lib/shared.txt") == "two\n"


def test_a_goal_can_build_on_two_others(user):
    after = [word for name in "ab" for word in ("--after", user.add(f"echo {name} > {name}"))]
    goal = user.add("cat a b > c", *after)
    user.run()
    assert user.file(goal, "c") == "a\nb"


def test_a_merge_uses_the_packages_that_the_goal_installed_only_if_it_lists_them(
    user, any_isolation
):
    user.commit(".gitignore", "node_modules/\n")
    user.space.write("node_modules/old", "")
    check = ("--check", "test -e node_modules/new")
    unlisted = user.add("touch node_modules/new code.js", *check)
    listed = user.add("touch node_modules/new; echo {} > package.json", *check)
    assert user.queue("run", "--jobs", "1").code == 3
    assert user.queue("merge", unlisted).code == 2
    assert "install them again" in user.queue("merge", listed).stdout
    assert not user.space.has("node_modules/new")


@pytest.mark.parametrize("installed_before", [True, False])
def test_a_goal_has_the_packages_that_an_earlier_goal_installed(
    user, any_isolation, installed_before
):
    user.commit(".gitignore", "node_modules/\n")
    if installed_before:
        user.space.write("node_modules/old", "")
    install = "mkdir -p node_modules; rm -f node_modules/old; echo $PWD > node_modules/new"
    check = ("--check", 'test "$(cat node_modules/new)" -ef "$PWD" -a ! -e node_modules/old')
    first = user.add(f"{install}; echo {{}} > package.json", *check)
    second = user.add("touch b", "--after", first, "--max-turns", "1", *check)
    user.run()
    assert [user.queue("merge", goal).code for goal in (first, second)] == [0, 0]
    assert not user.space.has("node_modules/new")
    assert not list(user.space.home.glob(".local/share/goaltui/worktrees/*/*"))


@pytest.mark.parametrize("ignored", ["", ".claude/"])
def test_a_skill_that_is_not_committed_can_be_used(user, any_isolation, ignored):
    user.commit(".gitignore", ignored)
    skill = user.space.path / ".claude/skills/release/SKILL.md"
    user.space.write(str(skill), "---\ndescription: Cuts a release\n---\nTag it.")
    goal = user.add("touch a")
    user.api.respond = lambda request: (
        obedient(request)
        if request.is_judge or request.results
        else calls(("read", {"file_path": str(skill)}), ("bash", {"command": "touch a"}))
    )
    user.run()
    assert str(skill) in user.api.agent[0].text and "Tag it." in user.api.agent[1].latest
    assert user.space.git("diff", "--name-only", "main", user.goals()[0]["branch"]) == "a"
    assert user.queue("merge", goal).code == 0


@pytest.mark.parametrize("then", ["true", "git add -A", "git add -A; git commit -qm Mine"])
def test_the_files_of_a_repository_that_the_agent_made_are_committed(user, then):
    user.commit(".gitignore", "*.log\n")
    make = "git clone -q . app; git init -q app/inner; touch app/inner/a app/out.log"
    user.add(f"{make}; {then}")
    user.run()
    changed = user.space.git("diff", "--name-only", "main", user.goals()[0]["branch"])
    assert changed.split() == ["app/.gitignore", "app/inner/a", "app/shared.txt"]


def test_a_goal_whose_worktree_was_deleted_can_go_on_or_be_dropped(user):
    first, second = (user.add("true STUCK") for _ in range(2))
    user.queue("run")
    shutil.rmtree(user.space.home / ".local/share/goaltui/worktrees")
    assert user.queue("drop", second).code == 0
    user.queue("resume", first, "UNSTUCK «touch a»")
    user.run()
    assert user.file(first, "a") == "" and user.worktrees() == []


def test_nothing_happens_to_a_goal_while_the_user_is_on_its_branch(user):
    goal = user.add("touch a")
    user.run()
    user.space.git("switch", "-q", user.goals()[0]["branch"])
    for action in (["merge", goal], ["drop", goal], ["resume", goal, "More"]):
        refused = user.queue(*action)
        assert refused.code == 2 and "Switch back" in refused.stderr
    assert user.states() == [("achieved", None)]
