"""Baselines that come from a commit, and commits that come from outside the goal."""

import pytest

from goaltui.snapshots.store import SnapshotError, Snapshots
from tests.support.folders import commit_all, git, lay_out

LINES = "".join(f"{number}\n" for number in range(9))


def goal_changes(snapshots):
    snapshots.exclude_outside_commits("goal")
    return snapshots.compare("goal", snapshots.find("goal", "0"), snapshots.take("goal", "now"))


def commit(folder, files):
    lay_out(folder, files)
    git(folder, "add", *files)
    git(folder, "commit", "-qm", f"Change {' '.join(files)}")


def test_a_baseline_from_a_commit_in_a_subfolder(tmp_path, work, snapshots):
    lay_out(work, {"same": "", "edited": "1", "gone": "", ".pantheon/x": "", "../other": ""})
    lay_out(work, {"windows": "a\n", "big": "version https://git-lfs.github.com/spec/v1\n"})
    lay_out(work, {"module/a": ""})
    commit_all(work / "module")
    commit_all(tmp_path)
    (work / "gone").unlink()
    commit(work, {"edited": "2", ".gitignore": "conftest.py"})
    lay_out(work, {"windows": "a\r\n", "big": "the real content", "conftest.py": ""})
    snapshots.take_baseline_from("goal", "HEAD~")
    comparison = goal_changes(snapshots)
    assert comparison.changed == (".gitignore", "conftest.py", "edited", "gone")
    assert (comparison.before.read("edited"), comparison.hidden) == ("1", ("conftest.py",))


@pytest.mark.parametrize("name", ["nowhere", "--all", "0" * 40])
def test_an_unknown_commit_is_named(work, snapshots, name):
    commit_all(work)
    with pytest.raises(SnapshotError, match=f"no commit named '{name}'"):
        snapshots.take_baseline_from("goal", name)


@pytest.fixture
def upstream(tmp_path, work, snapshots):
    """The goal has begun, and a colleague has a commit that can be pulled."""
    folder = tmp_path / "upstream"
    lay_out(folder, {"theirs": "old", "ours": "old", "shared": LINES})
    commit_all(folder)
    git(work, "clone", "-q", folder, ".")
    snapshots.take("goal", "0")
    commit(folder, {"theirs": "new", "shared": LINES.replace("0", "theirs")})
    return folder


def test_a_pull_is_not_the_goals_work(work, snapshots, upstream):
    lay_out(work, {"ours": "new"})
    git(work, "pull", "-q")
    assert goal_changes(snapshots).changed == ("ours",)
    (line,) = Snapshots(work).exclude_outside_commits("goal")
    assert line.endswith(" Test: Change theirs shared")


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_committed_work_stays_the_goals_after_a_pull(work, snapshots, upstream, how):
    commit(work, {"ours": "new", "shared": LINES.replace("8", "ours")})
    assert snapshots.exclude_outside_commits("goal") == ()
    git(work, "pull", "-q", how, "--no-edit")
    comparison = goal_changes(snapshots)
    assert comparison.changed == ("ours", "shared")
    assert comparison.before.read("shared") == LINES.replace("0", "theirs")


def test_switching_away_and_back_keeps_the_goals_work(work, snapshots, upstream):
    git(work, "fetch", "-q")
    commit(work, {"ours": "new"})
    git(work, "switch", "-q", "--detach", "origin/main")
    assert goal_changes(snapshots).changed == ()
    git(work, "switch", "-q", "main")
    assert goal_changes(snapshots).changed == ("ours",)
    assert snapshots.exclude_outside_commits("goal") == ()


@pytest.mark.parametrize(
    ("command", "source", "changed"),
    [
        ("git pull", "origin", ("shared", "theirs")),
        ("sh script", "../upstream", ("shared", "theirs")),
        ("make test", "origin", ()),
    ],
)
def test_a_pull_during_a_command(work, snapshots, upstream, command, source, changed):
    with snapshots.own_commits("goal", command):
        git(work, "pull", "-q", source, "main")
    assert goal_changes(snapshots).changed == changed


def test_the_agent_cannot_drop_an_earlier_commit_unseen(work, snapshots, upstream):
    git(work, "pull", "-q")
    snapshots.take("goal", "0")
    with snapshots.own_commits("goal", "sh script"):
        git(work, "reset", "-q", "--hard", "HEAD~")
    assert goal_changes(snapshots).changed == ("shared", "theirs")


def test_a_pulled_ignore_rule_hides_nothing(work, snapshots, upstream):
    commit(upstream, {".gitignore": "ours\n"})
    git(work, "pull", "-q")
    comparison = goal_changes(snapshots)
    assert (comparison.changed, comparison.hidden) == ((), ())
