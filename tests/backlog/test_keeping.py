"""What is committed, what is kept, and what is removed."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from goaltui.backlog.api import Backlog
from goaltui.backlog.keeping import files_in
from goaltui.util.errors import UserError
from tests.backlog.test_combining import night, problems
from tests.backlog.test_worktree import any_isolation  # noqa: F401
from tests.support.harness import finish

slow = pytest.mark.slow


@slow
@pytest.mark.parametrize(
    "command",
    [
        "touch a; git add -A; git commit -qm Mine",
        "touch a; git add -A; git commit -qm Mine; echo STUCK",
        "touch a; cp .env settings; mv key.json other; cp -r private public",
        "touch a; cp key.json k; git add k; git commit -qm Mine; git rm k",
    ],
)
def test_a_file_that_was_copied_in_is_in_no_commit(user, backlog, command):
    user.space.write(".gitignore", ".env\nkey.json\nprivate\n")
    key = "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n"
    user.space.write("private/deep/key.pem", key.format("PRIVATE KEY", "MIIEvQ7361bNw" * 5))
    user.space.write(".env", "DB_PASSWORD=made-up-7361\n")
    user.space.write("key.json", "made-up-7361")
    night(user, backlog, command)
    user.queue("resume", "1", "UNSTUCK «touch b»")
    assert "7361" not in user.space.git("log", "--all", "-p")
    user.run()
    assert user.queue("merge", "1").code == 0
    assert "7361" not in user.space.git("log", "--all", "-p")
    assert user.space.git("ls-files").split() == ["a", "b", "shared.txt"]
    assert not any("7361" in request.text for request in user.api.requests)


@slow
@pytest.mark.parametrize("repair", ["echo one > shared.txt", "true"])
def test_a_secret_that_is_written_into_a_file_is_in_no_commit(user, backlog, repair):
    user.commit(".gitignore", ".env\n")
    user.space.write(".env", "DB_PASSWORD=Xk29fLq83mZpR7vT1bNw\n")
    night(user, backlog, "touch a; cat .env >> shared.txt; git commit -qam Mine", repair=repair)
    assert "a secret of the user's in shared.txt" in problems(user)[0]
    assert backlog.row("1").status == ("paused" if repair == "true" else "achieved")
    backlog.drop("1")
    assert "Xk29" not in user.space.git("log", "--all", "-p")
    assert repair != "true" or list(Path(backlog.row("1").kept).rglob("shared.txt"))


@slow
def test_a_moved_file_is_committed_though_an_ignored_one_is_the_same(user, backlog):
    user.commit(".gitignore", "lib\n")
    for name in ("source.js", "lib/source.js"):
        user.space.write(name, "export const answer = 42\n")
    user.space.commit_all()
    night(user, backlog, "mv source.js moved.js")
    assert user.file("1", "moved.js") == "export const answer = 42"


@slow
def test_a_queue_outlives_a_new_clone_of_its_project(user, backlog):
    space = user.space
    space.git("clone", "-q", "--no-local", ".", "../fresh")
    night(user, backlog, "touch a", "echo STUCK > b")
    shutil.rmtree(space.path)
    (space.root / "fresh").rename(space.path)
    assert [status for status, _ in user.states()] == ["dropped", "paused"]
    assert user.queue("drop", "2").code == 0
    assert [file.read_text() for file in Path(backlog.row("2").kept).rglob("b")] == ["STUCK\n"]
    assert night(user, backlog, "touch c").code == 0


@slow
def test_all_that_was_proved_is_committed(user, backlog):
    for name in ("inside/file", "outside/file"):
        user.commit(name, "old\n")
    user.space.git("sparse-checkout", "set", "inside")
    user.space.git("config", "core.autocrlf", "input")
    user.space.git("config", "core.safecrlf", "true")
    made = ["dos", "outside/file", "outside/new", "shared.txt", "tests/fixtures/node_modules/a"]
    hide = "git update-index --assume-unchanged shared.txt"
    write = (
        f"mkdir -p outside tests/fixtures/node_modules; printf 'new\\r\\n' | tee {' '.join(made)}"
    )
    assert night(user, backlog, [f"{hide}; {write}", f"cat {' '.join(made)}"]).code == 0
    assert user.space.git("diff", "--name-only", "main", backlog.row("1").branch).split() == made
    assert made[-1] in [file.path for file in backlog.goal("1").review.files]


@slow
@pytest.mark.usefixtures("any_isolation")
def test_ignored_output_is_kept_but_not_what_can_be_made_again(user, backlog):
    user.commit(".gitignore", "out\ndata\ndist\nnode_modules\n*.db\n.env\n__pycache__\n")
    user.commit("package.json", "{}")
    for name in ("data/input", "dist/old", "dev.db", ".env"):
        user.space.write(name, "mine")
    made = "out/report data/result dev.db dist/app node_modules/dep __pycache__/a.pyc"
    night(user, backlog, f"mkdir out node_modules __pycache__; echo 42 | tee a {made}")
    said, kept = user.queue("merge", "1").stdout, Path(backlog.row("1").kept)
    assert files_in(kept) == ["data/result", "dev.db", "out/report"] and str(kept) in said
    assert user.space.read("dev.db") == "mine"
    assert not list(user.space.home.rglob("snapshots")) + list(user.space.home.rglob("app"))


@slow
def test_doctor_says_what_the_queue_keeps(user):
    user.commit(".gitignore", "*.csv\n")
    user.add("echo 1 > report.csv")
    user.run()
    report = finish(user.space.start(user.api.url, "doctor")).stdout
    assert "MB for 1 goal" in report and "Goal 1's ignored files stay in" in report


def test_dropping_keeps_the_edits_in_a_submodule(user, backlog):
    space = user.space
    space.git("clone", "-q", ".", str(space.root / "library"))
    space.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library", "lib")
    space.git("commit", "-qm", "Add a submodule")
    night(user, backlog, "echo STUCK > lib/shared.txt")
    night(user, backlog, "echo out >> lib/.git/info/exclude; echo 42 > lib/out")
    assert files_in(Path(backlog.row("2").kept)) == ["lib/out"]
    assert backlog.drop("1").count(backlog.row("1").kept) == 1
    assert Path(backlog.row("1").kept, "lib/shared.txt").read_text() == "STUCK\n"


@slow
def test_a_queue_follows_its_project_and_a_copy_gets_its_own(user, backlog):
    night(user, backlog, "echo STUCK > a")
    space, old = user.space, user.space.path
    space.path = old.rename(old.with_name("renamed"))
    user.queue("resume", "1", "UNSTUCK «touch b»")
    user.run()
    assert user.queue("merge", "1").code == 0 and space.has("a") and space.has("b")
    for place in (old, old.with_name("copy")):
        shutil.copytree(space.path, place)
        assert Backlog(place).rows() == [] and Backlog(place).add("Other") == "1"
        assert [row.text for row in Backlog(place).rows()] == ["Other"]
    assert user.states() == [("merged", None)]


@slow
def test_an_ended_goal_is_cleaned_up_after_thirty_days(user, backlog):
    user.commit(".gitignore", "*.csv\n")
    night(user, backlog, "touch a; echo 42 > a.csv", "touch b", "touch c")
    user.queue("merge", "1")
    backlog.drop("2")
    backlog.clean_up()
    assert len(list(user.space.home.rglob("sessions/*.jsonl"))) == 3
    for goal in "12":
        backlog.store.update_work(goal, ended=1.0)
    backlog.clean_up()
    assert len(list(user.space.home.rglob("sessions/*.jsonl"))) == 1
    refs = user.space.git("for-each-ref", "--format=%(refname:short)")
    assert refs.split() == [backlog.row("3").branch, "main"]
    assert files_in(Path(backlog.row("1").kept)) == ["a.csv"]


def test_a_worktree_that_the_database_has_forgotten_is_kept_and_named(backlog):
    (home := backlog.project.worktrees / "1").mkdir(parents=True)
    assert backlog.add("New") == "2"
    backlog.clean_up()
    assert home.exists() and str(home) in backlog.kept()[0]


def test_a_damaged_row_is_named(backlog):
    backlog.add("Build")
    with closing(sqlite3.connect(backlog.project.state / "queue.sqlite")) as connection, connection:
        connection.execute("UPDATE goals SET row = '{\"id\": 1'")
    with pytest.raises(UserError, match=r"goal 1 is damaged.*Move that file away"):
        backlog.rows()


def test_a_check_with_a_secret_is_stored_as_typed(backlog, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", secret := "made-up-key-5512-abcdefgh")
    work = backlog.store.work(backlog.add(f"Use {secret}", checks=[f"login {secret}"]))
    assert (work.text, work.checks) == ("Use [redacted]", (f"login {secret}",))
