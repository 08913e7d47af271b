import os
import shutil

import pytest

from goaltui.goal.state import FileChange
from goaltui.snapshots import contents, left_out, scan
from goaltui.snapshots.changes import summarize
from goaltui.snapshots.store import Snapshots
from tests.support.folders import lay_out

SITE = ".venv/lib/site-packages"
FILES = {
    ".gitignore": "data/\n*.log\n",
    "src/a.py": "",
    "src/run.log": "one",
    "src/__pycache__/a.pyc": "",
    "data/rows.csv": "1",
    f"{SITE}/pytest/__main__.py": "real",
    f"{SITE}/other.py": "real",
}


@pytest.fixture(autouse=True)
def begun(work, snapshots, monkeypatch):
    monkeypatch.setattr(scan, "COARSEST_CLOCK_NS", 0)  # so that the quick path is the one tested
    lay_out(work, FILES)
    snapshots.take("goal", "0")


def changed(work):
    reopened = Snapshots(work)
    reopened.take("goal", "1")
    return {each.path: each.status for each in reopened.left_out_changes("goal", "0", "1")}


def test_ignored_generated_and_large_files_are_listed(work):
    lay_out(work, {"data/rows.csv": "12", f"{SITE}/fix.pth": "import x", "node_modules/a/b.js": ""})
    lay_out(work, {"large": b"x" * (contents.LARGEST_FILE + 1), "src/a.py": "stored"})
    (work / "src/run.log").unlink()
    assert changed(work) == {
        f"{SITE}/fix.pth": "added",
        "data/rows.csv": "modified",
        "large": "added",
        "node_modules/a/b.js": "added",
        "src/run.log": "deleted",
    }


def test_the_comparison_has_them_too(work, snapshots):
    lay_out(work, {f"{SITE}/fix.pth": "import x\r\n"})
    comparison = snapshots.compare("goal", snapshots.find("goal", "0"), snapshots.take("goal", "1"))
    assert comparison.left_out == (FileChange(f"{SITE}/fix.pth", "added"),)
    assert comparison.read_left_out(f"{SITE}/fix.pth") == "import x\n"


def test_caches_and_rewrites_are_no_change(work):
    shutil.rmtree(work / ".venv")
    lay_out(work, FILES)
    caches = ["src/__pycache__/b.pyc", ".coverage", f"{SITE}/__pycache__/x", "data/.cache/x"]
    lay_out(work, dict.fromkeys(caches, "new"))
    (work / "empty").mkdir()
    assert changed(work) == {}


def test_files_that_were_too_many_to_read_are_compared_by_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(left_out, "MOST_READ_FILES", 1)
    work = tmp_path / "other"
    lay_out(work, FILES)
    os.link(work / "data/rows.csv", tmp_path / "first link")
    Snapshots(work).take("goal", "0")
    os.link(work / "data/rows.csv", tmp_path / "second link")
    lay_out(work, {f"{SITE}/pytest/__main__.py": "real", f"{SITE}/other.py": "a fake"})
    assert changed(work) == {f"{SITE}/other.py": "modified"}


def test_a_file_that_becomes_stored_is_not_listed_as_deleted(work):
    lay_out(work, {".gitignore": "data/\n"})
    assert changed(work) == {}


def test_the_outermost_paths_are_what_a_copy_needs(snapshots):
    tree = snapshots.find("goal", "0")
    assert snapshots.left_out_paths(tree) == [".venv", "data", "src/run.log"]


def test_many_changes_are_summed_up():
    changes = [FileChange(f"{SITE}/p/{n}.py", "added" if n else "deleted") for n in range(9)]
    changes += [FileChange(f"{n}.log", "modified") for n in range(30)]
    lines = summarize(changes)
    assert lines[:2] == (f"{SITE}/p/: 8 files added, 1 file deleted", "modified 0.log")
    assert lines[20:] == ("and 11 more",)
