"""What is saved of the files that no tree holds, and what is too large."""

import os

import pytest

from goaltui.snapshots import backups
from goaltui.snapshots.store import Snapshots
from goaltui.util.paths import workspace_state
from tests.support.folders import commit_all, git, lay_out, state_of


@pytest.fixture
def snapshots(work):
    lay_out(work, {".gitignore": "*.db\n*.log\nlocal/\ndata/\ntmp/\n"})
    return Snapshots(work, with_backups=True)


def take(snapshots, label="0"):
    snapshots.take("goal", label)
    return snapshots.labelled("goal", label)


def test_links_programs_and_odd_names_come_back_but_enter_no_tree(work, snapshots):
    lay_out(work, {"local/run": "x", os.fsdecode(b"local/caf\xe9\n"): "y", "empty.db": ""})
    (work / "local/run").chmod(0o755)
    (work / "local/link").symlink_to("/nowhere")
    mine, start = state_of(work), take(snapshots)
    for path in (*(work / "local").iterdir(), work / "empty.db"):
        path.unlink()
    assert (snapshots.rewind("goal", start), state_of(work)) == ((), mine)
    assert snapshots.paths(start.tree) == (".gitignore",)


def test_what_does_not_fit_is_named_unless_a_build_must_write_it(work, snapshots, monkeypatch):
    monkeypatch.setattr(backups, "LARGEST_BACKUP", 10)
    monkeypatch.setattr(backups, "MOST_FILES", 4)
    lay_out(work, {f"{folder}/{n}": "" for folder in ("data", "tmp") for n in range(5)})
    lay_out(work, dict.fromkeys(("local/big", "test.log"), "x" * 11) | {"local/small": "mine"})
    start = take(snapshots)
    assert snapshots.restorer.too_large(start) == {"data", "local/big"}
    lay_out(work, {"local/big": "shrunk", "local/small": "changed"})
    assert snapshots.rewind("goal", start) == ("local/big",)
    assert (work / "local/small").read_text() == "mine" and (work / "local/big").exists()


def test_a_large_file_is_saved_only_if_git_lacks_it(work, snapshots):
    lay_out(work, {"kept by git": b"a" * 11 * 2**20, "changed": "small"})
    commit_all(work)
    lay_out(work, {"changed": b"b" * 11 * 2**20})
    start = take(snapshots)
    git(work, "checkout", "-q", ".")
    assert snapshots.rewind("goal", start) == () and (work / "changed").stat().st_size > 2**20
    copies = (workspace_state(work) / "snapshots/backups/contents").iterdir()
    assert sum(copy.stat().st_size > 2**20 for copy in copies) == 1


def test_old_backups_are_removed_but_not_the_goals_first(work, snapshots, monkeypatch):
    monkeypatch.setattr(backups, "KEPT_BACKUPS", 2)
    for turn in range(7):
        lay_out(work, {"a.db": str(turn)})
        take(snapshots, str(turn))
    assert len(os.listdir(workspace_state(work) / "snapshots/backups/contents")) <= 4
    assert snapshots.rewind("goal", snapshots.labelled("goal", "0")) == ()
    assert (work / "a.db").read_text() == "0"


def test_a_damaged_copy_is_not_restored(work, snapshots):
    lay_out(work, {"a.db": "mine"})
    start = take(snapshots)
    next((workspace_state(work) / "snapshots/backups/contents").iterdir()).write_text("mi")
    lay_out(work, {"a.db": "newer"})
    assert snapshots.rewind("goal", start) == ("a.db",) and (work / "a.db").read_text() == "newer"


def test_output_is_saved_while_it_is_small_and_never_protected(work, snapshots, monkeypatch):
    monkeypatch.setattr(backups, "MOST_OUTPUT_BYTES", 10)
    monkeypatch.setattr(backups, "LARGEST_BACKUP", 10)
    lay_out(work, {".gitignore": "out\ndist\n", "Makefile": "", "out/a": "42", "dist/a": "x" * 11})
    start = take(snapshots)
    for name in ("out/a", "dist/a"):
        (work / name).unlink()
    snapshots.rewind("goal", start)
    assert (work / "out/a").exists() and not (work / "dist/a").exists()
    assert not snapshots.restorer.too_large(start)


def test_spare_backups_never_push_out_the_others(work, snapshots, monkeypatch):
    monkeypatch.setattr(backups, "KEPT_BACKUPS", 2)
    lay_out(work, {"a.db": "mine"})
    start = take(snapshots)
    for number in range(7):
        lay_out(work, {"a.db": str(number)})
        snapshots.capture("chat", None, spare=True)
    assert snapshots.rewind("goal", start) == () and (work / "a.db").read_text() == "mine"
