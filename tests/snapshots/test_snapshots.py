import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
import pytest

from goaltui.goal.state import FileChange
from goaltui.snapshots import capture, contents, scan, selection, store
from goaltui.snapshots.records import Snapshot
from goaltui.snapshots.restore import Restorer
from goaltui.snapshots.store import KEPT_GOALS, SnapshotError, Snapshots
from goaltui.util.paths import workspace_state
from goaltui.workspace.git import head
from tests.support.folders import commit_all, git, lay_out, state_of

LARGE = b"x" * (contents.LARGEST_FILE + 1)


def held(snapshots, label="0"):
    tree = snapshots.take("goal", label)
    return set(snapshots.compare("goal", tree, tree).after.paths())


def since_start(snapshots):
    return snapshots.compare("goal", snapshots.find("goal", "0"), snapshots.take("goal", "now"))


def deny(open_file, path, *arguments, **options):
    if str(path).endswith(("locked", "locked/")):
        raise PermissionError(errno.EACCES, "Permission denied")
    return open_file(path, *arguments, **options)


def rewind(snapshots, label="0"):
    return snapshots.rewind("goal", snapshots.labelled("goal", label))


def test_changes_and_diffs(work, snapshots):
    lay_out(work, {"edit": "a\nb\n", "gone": "x\n", "image": b"\0a", "same": "", "turns": "t\n"})
    before = snapshots.take("goal", "0")
    lay_out(work, {"edit": "a\ndiff --git a/x b/x\nc\n", "new/file": "n\n", "image": b"\0b"})
    (work / "gone").unlink()
    (work / "turns").unlink()
    (work / "turns").symlink_to("same")
    after = snapshots.take("goal", "1")
    assert snapshots.changes(before, after) == (
        FileChange("edit", "modified", 2, 1),
        FileChange("gone", "deleted", 0, 1),
        FileChange("image", "modified"),
        FileChange("new/file", "added", 1, 0),
        FileChange("turns", "modified", 1, 1),
    )
    diffs = snapshots.diffs(before, after, 1_000)
    assert diffs["edit"].endswith("+++ b/edit\n@@ -1,2 +1,3 @@\n a\n-b\n+diff --git a/x b/x\n+c\n")
    assert diffs["image"].endswith("Binary files a/image and b/image differ\n")
    assert "-t\n" in diffs["turns"] and "+same\n" in diffs["turns"]


def test_each_diff_is_cut_on_its_own(work, snapshots):
    before = snapshots.take("goal", "0")
    lay_out(work, {"a": "line\n" * 50_000, "b": "diff --git " * 200_000, "c": "short\n"})
    diffs = snapshots.diffs(before, snapshots.take("goal", "1"), 500)
    assert max(map(len, diffs.values())) < 600
    assert diffs["a"].endswith("more lines left out …]\n") and diffs["c"].endswith("+short\n")


def test_labels_are_kept_by_goal_and_replaced(work, snapshots):
    assert snapshots.find("goal", "0") is None
    first = snapshots.take("goal", "now")
    assert snapshots.take("../other goal", "now") == first
    lay_out(work, {"a": ""})
    second = snapshots.take("goal", "now")
    assert Snapshots(work).find("goal", "now") == second != first
    assert snapshots.find("../other goal", "now") == first


def test_a_change_that_keeps_size_and_time_is_seen(work, snapshots):
    lay_out(work, {"a": "old"})
    snapshots.take("goal", "0")
    status = (work / "a").stat()
    lay_out(work, {"a": "new"})
    os.utime(work / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert since_start(snapshots).after.read("a") == "new"


def test_unchanged_files_are_not_read_again(work, snapshots, monkeypatch):
    monkeypatch.setattr(scan, "COARSEST_CLOCK_NS", 0)
    lay_out(work, {"a": "a", "b": "b"})
    snapshots.take("goal", "0")
    lay_out(work, {"b": "longer"})
    read, content_of = [], capture.content_of
    monkeypatch.setattr(capture, "content_of", lambda path: read.append(path) or content_of(path))
    assert (since_start(snapshots).changed, read) == (("b",), [f"{work}/b"])


def test_what_is_skipped(work, snapshots):
    kept = {".gitignore": "*.log\n!keep.log\n", "keep.log": "", "Cargo.toml": "", "a/build/x": ""}
    skipped = ["a/x.log", ".pantheon/PROGRESS.md", "node_modules/x/y.js", "a/__pycache__/x.pyc"]
    skipped += ["any name/pyvenv.cfg", "any name/lib/x.py", "target/debug/x", ".pytest_cache/x"]
    lay_out(work, kept | dict.fromkeys(skipped, "") | {"large": LARGE})
    os.mkfifo(work / "pipe")
    assert held(snapshots) == set(kept)


def test_a_subfolder_follows_its_repository(tmp_path, work, snapshots):
    lay_out(work, {"a": "", "forced.log": "", "node_modules/vendored.js": ""})
    commit_all(tmp_path)
    lay_out(tmp_path, {".gitignore": "*.log\n/my work/local\n/b\n", ".git/info/exclude": "mine"})
    lay_out(work, dict.fromkeys(["b", "x.log", "local/x", "mine", "node_modules/other.js"], ""))
    assert held(snapshots) == {"a", "b", "forced.log", "node_modules/vendored.js"}


def test_a_workspace_that_its_repository_ignores_is_still_seen(tmp_path, work, snapshots):
    lay_out(tmp_path, {".gitignore": "*\n", "my work/a": ""})
    commit_all(tmp_path)
    assert held(snapshots) == {"a"}


def test_an_empty_git_folder_above_is_no_repository(tmp_path, work, snapshots):
    (tmp_path / ".git").mkdir()
    lay_out(tmp_path, {".gitignore": "a", "my work/a": ""})
    assert held(snapshots) == {"a"}


def test_a_worktree_follows_the_shared_exclude_file(tmp_path, work):
    commit_all(work)
    git(work, "worktree", "add", "-q", "../tree")
    lay_out(tmp_path, {"my work/.git/info/exclude": "mine", "tree/mine": "", "tree/a": ""})
    assert held(Snapshots(tmp_path / "tree")) == {"a"}
    assert head(tmp_path / "tree") == head(work)


def test_nested_repositories_are_plain_files_and_commits_hide_nothing(work, snapshots):
    lay_out(work, {"a": "1", "inner/b": "1"})
    commit_all(work / "inner")
    commit_all(work)
    assert held(snapshots) == {"a", "inner/b"}
    lay_out(work, {"a": "2", "inner/b": "2"})
    commit_all(work / "inner")
    commit_all(work)
    assert since_start(snapshots).changed == ("a", "inner/b")


@pytest.mark.parametrize("rules", [".gitignore", "tests/.gitignore", ".git/info/exclude"])
def test_new_rules_hide_nothing(work, snapshots, rules):
    commit_all(work)
    lay_out(work, {".gitignore": "*.log\n", "tests/test_a.py": "old", "package.json": ""})
    snapshots.take("goal", "0")
    lay_out(work, {rules: "*.log\n*.py\nnode_modules\n", "tests/test_a.py": "new"})
    lay_out(work, {"tests/conftest.py": "hook", "tests/x.log": "", "tests/node_modules/x": ""})
    comparison = since_start(snapshots)
    assert comparison.hidden == ("tests/conftest.py", "tests/test_a.py")
    assert set(comparison.changed) - {rules} == set(comparison.hidden)
    assert [comparison.after.read(path) for path in comparison.hidden] == ["hook", "new"]


def test_a_rule_that_changes_no_file_is_noticed(work, snapshots):
    commit_all(work)
    lay_out(work, {"test_a.py": ""})
    snapshots.take("goal", "0")
    lay_out(work, {".git/info/exclude": "test_a.py"})
    assert since_start(snapshots).hidden == ("test_a.py",)


def test_newly_ignored_build_output_is_not_hidden_work(work, snapshots):
    lay_out(work, {"package.json": "{}"})
    snapshots.take("goal", "0")
    lay_out(work, {".gitignore": "dist\n", "dist/app.js": ""})
    comparison = since_start(snapshots)
    assert (comparison.changed, comparison.hidden) == ((".gitignore",), ())


def test_a_newly_ignored_download_is_cut_short_but_crowds_nothing_out(work, snapshots, monkeypatch):
    monkeypatch.setattr(selection, "MOST_HIDDEN_FILES", 2)
    lay_out(work, {"tests/unit/test_a.py": ""})
    snapshots.take("goal", "0")
    lay_out(work, {f"data/{n}": "" for n in range(9)} | {"tests/unit/conftest.py": ""})
    lay_out(work, {".gitignore": "data\nconftest.py\n"})
    assert since_start(snapshots).hidden == ("data/0", "data/1", "tests/unit/conftest.py")


def test_calling_a_source_folder_a_cache_hides_nothing(work, snapshots):
    lay_out(work, {"tests/test_a.py": ""})
    snapshots.take("goal", "0")
    lay_out(work, {"tests/CACHEDIR.TAG": "", "tests/conftest.py": ""})
    assert "tests/conftest.py" in since_start(snapshots).changed


def test_trees_read_text_only(work, snapshots):
    lay_out(work, {"crlf": b"a\r\n", "wide": "é\n".encode("utf-16"), "image": b"\0\1"})
    snapshots.take("goal", "0")
    tree = since_start(snapshots).before
    assert [tree.read(name) for name in ("crlf", "wide", "image", "no")] == [
        "a\n",
        "é\n",
        None,
        None,
    ]


def test_odd_names(work, snapshots):
    names = ["-rf", "a\nb", 'q"\\', "caf\udce9", ":(glob)*", "git~1", " ", "日本\t語"]
    lay_out(work, dict.fromkeys(names, "old\n"))
    start, before = state_of(work), snapshots.take("goal", "0")
    lay_out(work, dict.fromkeys(names, "new\n"))
    comparison = since_start(snapshots)
    assert r"caf\xe9" in comparison.changed
    assert [comparison.after.read(path) for path in comparison.changed] == ["new\n"] * len(names)
    assert tuple(snapshots.diffs(before, snapshots.find("goal", "now"), 99)) == comparison.changed
    assert (rewind(snapshots), state_of(work)) == ((), start)


def test_the_users_git_has_no_say_and_is_not_written(tmp_path, work, snapshots, home, monkeypatch):
    lay_out(work, {"a.txt": b"$Id$\r\nb\n"})
    commit_all(work)
    trap = f"touch {tmp_path}/ran"
    settings = f"[core]\nautocrlf=true\nfsmonitor={trap}\nexcludesFile={home}/ignored\n"
    settings += f'[filter "f"]\nclean={trap}\n[diff]\nexternal={trap}\nnoprefix=true\n'
    lay_out(home, {".gitconfig": settings, "ignored": "*"})
    lay_out(work, {".gitattributes": "* text eol=lf ident filter=f -diff", ".git/config": settings})
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    start, before = state_of(work), snapshots.take("goal", "0")
    lay_out(work, {"a.txt": "new\n"})
    assert "+++ b/a.txt\n" in snapshots.diffs(before, snapshots.take("goal", "1"), 999)["a.txt"]
    assert (rewind(snapshots), state_of(work), os.listdir(tmp_path)) == ((), start, ["my work"])


def test_unreadable_and_outgrown_files_do_not_seem_deleted(work, snapshots, monkeypatch):
    lay_out(work, {"locked": "a", "grows": "a"})
    before = snapshots.take("goal", "0")
    lay_out(work, {"grows": LARGE, "new and locked": ""})
    monkeypatch.setattr(os, "open", partial(deny, os.open))
    assert snapshots.changes(before, snapshots.take("goal", "1")) == (
        FileChange("grows", "modified"),
        FileChange("locked", "modified"),
    )
    assert rewind(snapshots) == ("grows", "locked") and (work / "grows").read_bytes() == LARGE


def test_files_in_a_folder_that_became_unreadable_do_not_seem_deleted(work, snapshots, monkeypatch):
    lay_out(work, {"locked/deep/a": "a", "locked.txt": "b", "gone/c": "c"})
    before = snapshots.take("goal", "0")
    shutil.rmtree(work / "gone")
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", partial(deny, os.open))
        after = snapshots.take("goal", "1")
    changes = {change.path: change.status for change in snapshots.changes(before, after)}
    assert changes == {"gone/c": "deleted", "locked/deep/a": "modified"}
    assert snapshots.not_examined("goal", "1")[0].endswith("were not examined: locked/")
    assert since_start(snapshots).changed == ("gone/c",)


def test_rewind_and_undo(work, snapshots):
    lay_out(work, {"edit": b"a\r\n", "gone/x": "x", "file": "f", "folder/x": "x", "run": ""})
    (work / "link").symlink_to("edit")
    (work / "empty").mkdir()
    start = state_of(work)
    snapshots.take("goal", "0")
    for name in ("gone", "folder"):
        shutil.rmtree(work / name)
    for name in ("file", "link"):
        (work / name).unlink()
    lay_out(work, dict.fromkeys(["edit", "file/a/b", "folder", "link", "new/a/b", "empty/x"], "2"))
    (work / "run").chmod(0o755)
    later = state_of(work)
    assert (rewind(snapshots), state_of(work)) == ((), start)
    assert (snapshots.undo("goal"), state_of(work)) == ((), later)


def test_rewind_spares_what_the_target_did_not_hold(work, snapshots):
    lay_out(work, {".gitignore": ".env\nlocal/\n*.log", ".env": "secret", "local/a": "a"})
    lay_out(work, {"large": LARGE, "was a file": ""})
    snapshots.take("goal", "0")
    (work / "was a file").unlink()
    lay_out(work, {".gitignore": "*.log", "large": "shrunk", "new/x": "", "new/x.log": "log"})
    lay_out(work, {"was a file/x.log": "log"})
    assert rewind(snapshots) == ("large", "was a file")
    assert (work / ".env").read_text() == "secret" and os.listdir(work / "new") == ["x.log"]


def test_rewind_spares_a_save_made_while_it_runs(work, snapshots, monkeypatch):
    def restore_late(*arguments, restore=Restorer.restore, **options):
        lay_out(work, {"a": "mine", "b": "mine"})
        return restore(*arguments, **options)

    lay_out(work, {"a": "0"})
    snapshots.take("goal", "0")
    lay_out(work, {"a": "1", "b": "1"})
    monkeypatch.setattr(Restorer, "restore", restore_late)
    assert rewind(snapshots) == ("a", "b") and (work / "a").read_text() == "mine"


def test_undo_walks_back_through_every_rewind_and_drops_nothing(work, snapshots):
    for label in "012":
        lay_out(work, {"a": label})
        snapshots.take("goal", label)
    assert snapshots.undo_point("goal") is None
    lay_out(work, {"a": "mine"})
    rewind(snapshots, "1")
    rewind(snapshots, "0")
    lay_out(work, {"a": "mine too"})
    visited = []
    for _ in range(4):
        reopened = Snapshots(work)
        announced = reopened.read(reopened.undo_point("goal").tree, "a").decode()
        assert reopened.undo("goal") == () and (work / "a").read_text() == announced
        visited.append(announced)
    assert visited == ["1", "mine", "mine too", "1"]


def test_a_workspace_that_is_gone_is_not_made_again(work, snapshots):
    lay_out(work, {"src/a": ""})
    snapshots.take("goal", "0")
    work.rename(work.with_name("moved"))
    for attempt in (since_start, rewind):
        with pytest.raises(SnapshotError, match="moved or deleted"):
            attempt(snapshots)
    assert not work.exists()


def test_snapshots_of_format_1_still_open(work, snapshots):
    lay_out(work, {"a": "start"})
    start = snapshots.take("goal", "0")
    lay_out(work, {"a": "before the rewind", "local": "was left out at the start"})
    later = snapshots.take("goal", "1")
    folder = workspace_state(work) / "snapshots"
    labels = {"0": {"tree": start, "rules": []}, "undo": {"tree": later, "rules": []}}
    record = {"labels": labels, "omitted": {start: [b"local"], later: []}}
    next((folder / "goals").iterdir()).write_bytes(msgspec.msgpack.encode(record))
    (folder / "listings").unlink()
    lay_out(work, {"a": "now"})
    snapshots = Snapshots(work)
    assert snapshots.undo_point("goal").tree == later
    comparison = since_start(snapshots)
    assert (comparison.changed, comparison.left_out) == (("a", "local"), ())
    assert rewind(snapshots) == ("local",) and (work / "a").read_text() == "start"


def test_export_writes_the_bytes_modes_and_links(tmp_path, work, snapshots):
    lay_out(work, {".gitattributes": "* text eol=crlf ident", "a/b\n": "$Id$\n", "run": ""})
    (work / "run").chmod(0o755)
    (work / "link").symlink_to("run")
    tree = snapshots.take("goal", "0")
    snapshots.export(tree, tmp_path / "all")
    assert state_of(tmp_path / "all") == state_of(work)
    lay_out(tmp_path / "some", {"a/b\n": "replaced", "kept": ""})
    snapshots.export(tree, tmp_path / "some", [r"a/b\x0a", "absent"])
    assert set(state_of(tmp_path / "some")) == {"a", "a/b\n", "kept"}
    assert (tmp_path / "some/a/b\n").read_text() == "$Id$\n"


def test_one_file_of_a_tree_can_be_read(work, snapshots):
    lay_out(work, {"a/*": b"\0\r\n", "a/caf\udce9": "odd"})
    tree = snapshots.take("goal", "0")
    assert snapshots.paths(tree) == ("a/*", r"a/caf\xe9")
    assert [snapshots.read(tree, path) for path in ("./a/*", r"a/caf\xe9")] == [b"\0\r\n", b"odd"]
    assert {snapshots.read(tree, path) for path in ("a", "", "no", "../a", "/a", "\0")} == {None}


def test_a_copied_baseline_outlives_its_goal(work, snapshots):
    lay_out(work, {"a": "first"})
    tree = snapshots.take("old", "0")
    assert snapshots.copy_baseline("unknown", "goal") is None
    assert snapshots.copy_baseline("old", "goal") == tree
    snapshots.forget("old")
    lay_out(work, {"a": "second"})
    for number in range(2 * KEPT_GOALS):
        snapshots.take(str(number), "0")
        os.utime(snapshots._records / store._key("goal"))
    assert snapshots.find("old", "0") is None
    assert since_start(snapshots).before.read("a") == "first"


@pytest.mark.parametrize(("rules", "left_alone"), [("", ()), ("src\n!src/\n", ("src/a",))])
def test_rewind_never_writes_through_a_link(tmp_path, work, snapshots, rules, left_alone):
    lay_out(tmp_path, {"my work/src/a": "mine", "my work/.gitignore": rules, "other/b": "theirs"})
    snapshots.take("goal", "0")
    shutil.rmtree(work / "src")
    (work / "src").symlink_to("../other")
    assert (rewind(snapshots), os.listdir(tmp_path / "other")) == (left_alone, ["b"])


@pytest.mark.parametrize("limit", [("MOST_FILES", 4), ("MOST_BYTES", 100)])
def test_past_the_limit_tests_and_sources_are_still_stored(work, snapshots, monkeypatch, limit):
    monkeypatch.setattr(selection, *limit)
    data = dict.fromkeys((f"data/{n}.bin" for n in range(5)), "x" * 30)
    sources = dict.fromkeys(("a.py", "b.py", "c.py"), "x" * 20)
    lay_out(work, data | sources | {"z/deep/test_a.py": "old"})
    assert held(snapshots) == {"a.py", "b.py", "z/deep/test_a.py"}
    lay_out(work, dict.fromkeys(["z/deep/test_a.py", "data/0.bin", "c.py", "new.py"], "new"))
    comparison = since_start(Snapshots(work))
    assert comparison.changed == ("new.py", "z/deep/test_a.py")
    assert [change.path for change in comparison.left_out] == ["c.py", "data/0.bin"]
    assert "over the snapshot limit" in snapshots.not_examined("goal", "now")[0]


def test_folders_past_the_limit_of_the_walk_are_named(work, snapshots, monkeypatch):
    lay_out(work, {"src/a": "", "node_modules/x/y.js": ""})
    snapshots.take("goal", "0")
    assert snapshots.not_examined("goal", "0") == ()
    monkeypatch.setattr(scan, "MOST_ENTRIES", 1)
    comparison = since_start(snapshots)
    assert (comparison.changed, comparison.left_out) == ((), ())
    assert snapshots.not_examined("goal", "now")[0].endswith(": node_modules/")


def test_home_as_the_workspace_leaves_out_credentials_and_the_store(home):
    lay_out(home, {"notes": "", ".ssh/id_ed25519": ""})
    assert held(Snapshots(home)) == held(Snapshots(home), "1") == {"notes"}


def test_without_git(work, snapshots, monkeypatch):
    commit_all(work)
    monkeypatch.setenv("PATH", str(work))
    with pytest.raises(SnapshotError, match="git is not installed"):
        snapshots.take("goal", "0")


def test_head(work):
    assert head(work) is None
    git(work, "init", "-q", "-b", "main")
    assert head(work) is None
    lay_out(work, {"inner/a": ""})
    commit_all(work)
    git(work, "config", "core.abbrev", "12")
    assert head(work / "inner") == git(work, "rev-parse", "HEAD")[:7]


@pytest.mark.parametrize("tree", ["0" * 40, "--output=x"])
def test_an_unknown_snapshot_is_an_error(snapshots, tree):
    known = snapshots.take("goal", "0")
    with pytest.raises(SnapshotError):
        snapshots.changes(known, tree)
    with pytest.raises(SnapshotError):
        snapshots.rewind("goal", Snapshot(tree, ()))


@pytest.mark.parametrize("lost", ["git", "goals", "."])
def test_a_new_goal_works_after_the_store_is_damaged(work, snapshots, lost):
    lay_out(work, {"a": "kept"})
    snapshots.take("old goal", "0")
    shutil.rmtree(workspace_state(work) / "snapshots" / lost)
    snapshots.take("goal", "0")
    assert since_start(snapshots).before.read("a") == "kept"


def test_old_goals_are_pruned(work, snapshots):
    trees = []
    for number in range(2 * KEPT_GOALS + 1):
        lay_out(work, {"a": f"{number}\n"})
        trees.append(snapshots.take(f"goal {number}", "0"))
    assert snapshots.find("goal 0", "0") is None
    with pytest.raises(SnapshotError):
        snapshots.changes(trees[0], trees[-1])
    last = f"goal {2 * KEPT_GOALS - 1}"
    assert snapshots.rewind(last, snapshots.labelled(last, "0")) == ()
    assert (work / "a").read_text() == f"{2 * KEPT_GOALS - 1}\n"


def test_threads_and_processes_share_the_store_and_survive_a_kill(work, snapshots):
    lay_out(work, {f"file {n}": str(n) for n in range(200)})
    script = (
        "import pathlib; from goaltui.snapshots.store import Snapshots\n"
        "while True: print(Snapshots(pathlib.Path.cwd()).take('goal', 'other'), flush=True)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=work, stdout=subprocess.PIPE, text=True
    ) as other:
        try:
            tree = other.stdout.readline().strip()
            pool = ThreadPoolExecutor(4)
            taken = pool.map(lambda label: snapshots.take("goal", label), "0123")
            other.stdout.readline()
        finally:
            other.kill()
    assert list(taken) == [snapshots.find("goal", label) for label in "0123"] == [tree] * 4
