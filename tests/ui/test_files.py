import subprocess

import pytest

from goaltui.ui.input_box.files import FileIndex

NAMES = ("README.md", "src/cache.py", "src/deep/lru_cache.py", "a+b[1].txt", "node_modules/x.js")


@pytest.fixture
def tree(tmp_path):
    for name in (*NAMES, "bad\x1b[2Jname"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("cache", ["src/cache.py", "src/deep/lru_cache.py"]),
        ("readme", ["README.md"]),
        ("src/", ["src/cache.py", "src/deep/", "src/deep/lru_cache.py"]),
        ("./src/ca", ["src/cache.py"]),
        ("sdlru", ["src/deep/lru_cache.py"]),
        ("+b[", ["a+b[1].txt"]),
        ("^]\\", []),
        ("x.js", []),
        ("name", []),
    ],
)
def test_search(tree, query, expected):
    assert FileIndex(tree).search(query, 10) == expected


def test_shallow_paths_come_first(tree):
    assert FileIndex(tree).search("", 3) == ["README.md", "a+b[1].txt", "src/"]


def test_what_git_ignores_is_left_out(tree):
    subprocess.run(["git", "init", "-q"], cwd=tree, check=True)
    (tree / ".gitignore").write_text("deep/\n")
    assert FileIndex(tree).search("cache", 10) == ["src/cache.py"]


def test_git_is_not_needed(tree, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert FileIndex(tree).search("readme", 10) == ["README.md"]
