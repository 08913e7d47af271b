import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from goaltui import config
from goaltui.backlog.adding import Shared
from goaltui.backlog.api import Backlog
from goaltui.backlog.commits import commit_files, commit_message
from goaltui.backlog.markdown import read_list
from goaltui.goal.state import Goal
from goaltui.util.errors import UserError


def test_goals_added_at_once_get_ids_of_their_own(user, backlog):
    def add(number):
        own = Backlog(user.space.path)
        with closing(own.store):
            return own.add(f"Goal {number}")

    with ThreadPoolExecutor(8) as pool:
        assert sorted(map(int, pool.map(add, range(16)))) == list(range(1, 17))
    assert len({row.text for row in backlog.rows()}) == 16


def test_a_subfolder_shares_the_queue(user, backlog):
    user.space.write("web/index.html", "")
    Backlog(user.space.path / "web").add("Restyle")
    assert [row.text for row in backlog.rows()] == ["Restyle"]


def test_a_goals_settings_are_stored_whole(backlog, tmp_path):
    given = {
        "max_cost": "none",
        "max_time": "90m",
        "allowed_hosts": ["a.org"],
        "strict_tests": True,
    }
    given["mcp_servers"] = [str(tmp_path / "mcp.json")]
    flags = {name: config.parse(name, value, name) for name, value in given.items()}
    assert backlog.flags(backlog.add("Build", flags=flags), {}) == flags


@pytest.mark.parametrize(
    ("existing", "text", "expected"),
    [
        ("other", "Fix “café”: a..b @{x}.lock", "goaltui/1-fix-cafe-a-b-x-lock"),
        ("other", "修复导入", "goaltui/1"),
        ("other", "word " * 50, "goaltui/1" + "-word" * 7),
        ("goaltui/1-fix", "Fix", "goaltui/1-fix-2"),
        ("goaltui", "Fix", "goaltui-1-fix"),
    ],
)
def test_a_branch_gets_a_valid_name_that_is_free(user, backlog, existing, text, expected):
    user.space.git("branch", existing)
    backlog.add(text)
    assert backlog.rows()[0].branch == expected


def test_a_list_with_one_bad_goal_adds_nothing(backlog):
    with pytest.raises(UserError, match=r"Line 2: .*limit"):
        backlog.add_goals(read_list("- Good\n- " + "long " * 20_000).goals, Shared())
    assert backlog.rows() == []


def test_a_queued_goal_says_what_it_waits_for(backlog):
    first = backlog.add("First")
    second = backlog.add("Second", after=[first])
    backlog.pause(first)
    assert backlog.rows()[1].detail == "Waits for goal 1, which is paused."
    backlog.drop(first)
    assert "dropped" in backlog.rows()[1].detail
    backlog.resume(second)
    assert (backlog.rows()[1].after, backlog.rows()[1].detail) == ((), "")


@pytest.mark.parametrize("damage", ["newer", "garbage"])
def test_a_database_that_cannot_be_read_is_named_and_left_alone(backlog, damage):
    backlog.add("Build")
    backlog.store.close()
    file = backlog.project.state / "queue.sqlite"
    if damage == "newer":
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA user_version = 99")
    else:
        file.write_bytes(b"not a database" * 100)
    before = file.read_bytes()
    with pytest.raises(UserError, match=r"queue\.sqlite cannot be used"):
        backlog.add("More")
    assert file.read_bytes() == before


def test_a_long_goal_gets_a_short_subject_and_stays_whole():
    text = "Make the importer " + "really " * 20 + "fast.\nKeep the API."
    subject, body = commit_message(Goal("1", text)).split("\n\n", 1)
    assert len(subject) <= 72 and subject.endswith("really…")
    assert body.startswith(text) and "not proved" in body


def test_committing_some_files_leaves_other_staged_work_staged(user, backlog):
    space = user.space
    space.write("mine.txt", "staged")
    space.git("add", "mine.txt")
    space.write("new [*].txt", "new")
    (space.path / "shared.txt").unlink()
    commit_files(space.path, ["new [*].txt", "shared.txt", "gone.txt"], "# Subject\n")
    assert space.git("show", "--name-status", "--format=%s") == (
        "# Subject\n\nA\tnew [*].txt\nD\tshared.txt"
    )
    assert space.git("status", "--porcelain") == "A  mine.txt"
