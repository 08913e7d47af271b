"""With the default settings, on the platform that `--set-up` imposes, or else on this one."""

import subprocess
import sys

import pytest

from tests.backlog.user import User, obedient
from tests.support.harness import finish, until
from tests.support.shells import needs_sandbox

pytestmark = [pytest.mark.slow, needs_sandbox]


@pytest.fixture
def user(space, serve):
    space.env.pop("GOALTUI_PERMISSIONS", None)
    space.path = space.path.rename(space.root / "shop")  # scripts name it in their first lines
    space.write(".gitignore", ".venv\nnode_modules\ndist\n*.bin\n__pycache__\n")
    space.write("src/calc.py", "VALUE = 1\n")
    space.write("packages/one/value", "1")
    space.commit_all()
    return User(space, serve(obedient))


def install(space, folder):
    """Makes an editable install, and returns a script that passes if the value is its argument."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    next(folder.glob("lib/*/site-packages")).joinpath("a.pth").write_text(f"{space.path}/src")
    body = "import calc, sys\nsys.exit(calc.VALUE != int(sys.argv[1]))"
    (script := folder / "bin/check").write_text(f"#!{folder}/bin/python\n{body}")
    script.chmod(0o755)
    return script


@pytest.mark.parametrize("place", ["shop/.venv", "home/env"])
def test_checks_test_the_goals_code_and_it_lands(space, user, place):
    check = install(space, space.root / place)
    (space.path / "node_modules").mkdir()
    (space.path / "node_modules/one").symlink_to(space.path / "packages/one")
    work = "echo VALUE = 2 > src/calc.py; printf 2 > packages/one/value"
    linked = f"cd {space.path} && grep 2 node_modules/one/value"
    user.add(work, "--check", f"{check} 2", "--check", linked)
    user.add("echo VALUE = 3 > src/calc.py", "--check", f"{check} 1", "--max-turns", "1")
    user.queue("run")
    assert [status for status, _ in user.states()] == ["achieved", "paused"]
    assert space.read("src/calc.py") == "VALUE = 1\n"
    assert user.queue("merge", "1").code == 0 and space.read("src/calc.py") == "VALUE = 2\n"


def test_a_detached_queue_is_confined(space, user):
    (space.home / ".netrc").write_text("heron")
    user.add(f"cat ~/.netrc > seen; touch ~/outside {space.root}/outside; true")
    user.run("--detach")
    until(lambda: user.states()[0][0] == "achieved" and not space.processes(), "the goal", 120)
    assert user.file("1", "seen") == "" and not list(space.root.glob("**/outside"))


def test_an_old_build_is_not_tested_and_a_large_file_is_the_goals_own(space, user):
    space.write("dist/app", "built from the user's code")
    space.write("data.bin", data := "x" * 2**21)
    check = "test ! -e dist/app && test $(wc -c < data.bin) -ge 2097152 && echo y >> data.bin"
    user.add("echo y >> data.bin && touch wrote", "--check", check, "--max-turns", "1")
    user.run()
    assert user.file("1", "wrote") == "" and space.read("data.bin") == data


def test_doctor_names_the_back_end_and_proves_it(space, user):
    printed = finish(space.start(user.api.url, "doctor")).stdout
    assert "could not write outside it" in printed
    if "refused" in space.env["PATH"] and sys.platform == "linux":
        assert "Landlock, since bubblewrap cannot start (bwrap: setting up uid map" in printed
