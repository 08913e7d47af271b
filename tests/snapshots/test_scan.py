"""A scan that reuses the last one, or trusts the watch, must agree with one that starts afresh."""

import os
import random
import shutil
import sys

import pytest

from goaltui.snapshots import scan, watch
from goaltui.snapshots.store import Snapshots
from goaltui.util.paths import workspace_state
from tests.support.folders import git, lay_out

NAMES = ["src", "data", "a", "b.log", "node_modules", ".gitignore", "pyvenv.cfg"]
needs_inotify = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.fixture(autouse=True)
def begun(work, snapshots, monkeypatch):
    monkeypatch.setattr(scan, "COARSEST_CLOCK_NS", 0)
    monkeypatch.setattr(scan, "_UNWATCHED_ENTRIES", -1)
    lay_out(work, {".gitignore": "data/\n*.log\n", "src/a/a": "old", "data/a/a": "old"})
    snapshots.take("goal", "0")


def changed(snapshots, **options):
    tree = snapshots.take("goal", "1", **options)
    return [change.path for change in snapshots.changes(snapshots.find("goal", "0"), tree)]


def change_something(work, choose, text):
    path = work.joinpath(*(choose(NAMES) for _ in range(choose([1, 2, 3]))))
    for place in (path, *path.parents):
        if place.is_file():
            place.unlink()
    shutil.rmtree(path, ignore_errors=True)
    match choose(["remove", "folder", "file", "file", "track", "move"]):
        case "folder":
            path.mkdir(parents=True)
        case "file":
            lay_out(work, {path: text})
        case "track":
            lay_out(work, {path: text})
            git(work, "add", "-f", path)
        case "move" if (work / "src").is_dir() and not path.is_relative_to(work / "src"):
            os.renames(work / "src", path)
            lay_out(work, {"src/a/a": text})


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_random_changes(work, snapshots, seed, quick):
    choose = random.Random(seed).choice
    git(work, "init", "-q")
    for step in range(12):
        for _ in range(3):
            change_something(work, choose, f"{choose(NAMES)}\n#{step}")
        tree = snapshots.take("goal", "reusing", quick=quick)
        (workspace_state(work) / "snapshots/listings").unlink()
        assert Snapshots(work).take("goal", "fresh") == tree
        assert snapshots.left_out_changes("goal", "reusing", "fresh") == ()


@needs_inotify
def test_a_quick_snapshot_lists_only_the_folders_that_changed(work, snapshots, monkeypatch):
    listed, list_folder = [], scan._list_folder
    monkeypatch.setattr(scan, "_list_folder", lambda path: listed.append(path) or list_folder(path))
    lay_out(work, {"src/a/a": "newer"})
    assert (changed(snapshots, quick=True), listed) == (["src/a/a"], [f"{work}/src/a/"])


def test_a_full_snapshot_sees_a_write_through_a_hard_link(tmp_path, work, snapshots):
    os.link(work / "src/a/a", tmp_path / "link")
    (tmp_path / "link").write_text("newer")
    assert changed(snapshots) == ["src/a/a"]


def test_a_replaced_workspace_is_scanned_again(work, snapshots):
    work.rename(work.with_name("moved"))
    lay_out(work, {".gitignore": "data/\n*.log\n", "src/a/a": "newer"})
    assert changed(snapshots, quick=True) == ["src/a/a"]


def test_a_snapshot_that_failed_forgets_no_change(work, snapshots, monkeypatch):
    lay_out(work, {"src/a/a": "newer"})
    with monkeypatch.context() as patch, pytest.raises(Exception, match="git is not installed"):
        patch.setenv("PATH", str(work))
        changed(snapshots, quick=True)
    assert changed(snapshots, quick=True) == ["src/a/a"]


def test_without_inotify(work, monkeypatch):
    monkeypatch.setattr(watch, "_LIMIT_FILE", work / "absent")
    snapshots = Snapshots(work)
    assert changed(snapshots, quick=True) == []
    lay_out(work, {"src/a/a": "newer"})
    assert changed(snapshots, quick=True) == ["src/a/a"]
