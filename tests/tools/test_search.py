import asyncio
import os
import shutil
import tempfile
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goaltui.tools import grep
from goaltui.workspace.ignore import RuleFile, Rules
from tests.support.folders import FileTools, git, lay_out

FILES = {
    ".gitignore": "*.log\nlocal/\n",
    ".github/ci.yml": "needle --force\n",
    "a.py": "one\nneedle = 1\n",
    "app/[id]/page.tsx": "",
    "crlf.txt": b"needle\r\n",
    "latin.txt": b"caf\xe9 needle\n",
    "wide.txt": "日本 needle\n".encode("utf-16"),
    "src/.ignore": "skipped.js\n",
    "src/deep/b.ts": "Needle(\n",
    "src/c.js": "",
    "src/c.log": "needle\n",
    "src/skipped.js": "needle\n",
    "image.png": b"\0needle\n",
    "local/d.py": "needle\n",
    "node_modules/e/e.js": "needle\n",
    "env3/pyvenv.cfg": "needle\n",
    ".pantheon/PROGRESS.md": "needle\n",
    "../outside/f.py": "needle\n",
}
CATASTROPHIC = "(?=a)(a+)+$"


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "work"
    lay_out(folder, FILES)
    (folder / "out").symlink_to("../outside")
    (folder / "link.txt").symlink_to("../outside/f.py")
    os.mkfifo(folder / "pipe")
    return folder


@pytest.fixture(params=["ripgrep", "fallback"])
def tools(request, workspace, monkeypatch):
    if request.param == "fallback":
        monkeypatch.setenv("PATH", str(workspace / "local"))
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")
    return FileTools(workspace)


@pytest.mark.parametrize(
    ("pattern", "path", "rows"),
    [
        (
            "needle",
            None,
            [
                "a.py:2:needle = 1",
                "crlf.txt:1:needle",
                "latin.txt:1:café needle",
                "wide.txt:1:日本 needle",
                ".github/ci.yml:1:needle --force",
            ],
        ),
        ("--force", ".", [".github/ci.yml:1:needle --force"]),
        ("^needle$", "", ["crlf.txt:1:needle"]),
        ("(?i)needle", "src", ["src/deep/b.ts:1:Needle("]),
        ("= [[:digit:]]", None, ["a.py:2:needle = 1"]),
        ("needle(?= =)", None, ["a.py:2:needle = 1"]),
        ("日.", None, ["wide.txt:1:日本 needle"]),
        ("needle", "local", ["local/d.py:1:needle"]),
        ("needle", "src/c.log", ["src/c.log:1:needle"]),
        ("needle", "node_modules/e", ["node_modules/e/e.js:1:needle"]),
    ],
)
async def test_grep(tools, pattern, path, rows):
    assert (await tools.text("grep", pattern=pattern, path=path)).split("\n") == rows


@pytest.mark.parametrize(
    ("pattern", "path", "complaint"),
    [
        ("Needle(", None, "not a valid regular expression"),
        ("a\nb", None, "one at a time"),
        ("", None, "is empty"),
        ("x", "missing", "does not exist"),
        ("x", "image.png", "binary"),
        ("x", "pipe", "a pipe"),
        ("x", "out", "outside the workspace"),
    ],
)
async def test_grep_refuses(tools, pattern, path, complaint):
    assert complaint in await tools.error("grep", pattern=pattern, path=path)


async def test_grep_numbers_lines_as_read_does(tools, workspace):
    lay_out(workspace, {"old/a": b"x\rhit 1\rx\rhit 2\r", "old/b": b"x\r\nx\rhit 3\n"})
    lay_out(workspace, {"old/c": b"x\nhit 4\n"})
    rows = (await tools.text("grep", pattern="hit", path="old")).split("\n")
    assert rows == ["old/a:2:hit 1", "old/a:4:hit 2", "old/b:3:hit 3", "old/c:2:hit 4"]


@pytest.mark.parametrize("pattern", ["TODO", "сумму|金额"])
async def test_grep_reads_legacy_encodings(tools, workspace, pattern):
    lines = {"cp1251": "// TODO Считает сумму заказа", "gbk": "// TODO 计算订单的总金额"}
    lay_out(workspace / "old", {codec: line.encode(codec) for codec, line in lines.items()})
    rows = (await tools.text("grep", pattern=pattern, path="old")).split("\n")
    assert rows == [f"old/{codec}:1:{line}" for codec, line in lines.items()]


async def test_no_match_is_no_error(tools):
    assert (await tools.text("grep", pattern="absent")).startswith("No matches.")


async def test_grep_is_bounded(tools, workspace):
    lay_out(workspace, {"many/a": "hit" + "é" * 100_000 + "\n", "many/b": "hit\n" * 100_000})
    rows = (await tools.text("grep", pattern="hit", path="many")).split("\n")
    assert rows[0] == f"many/a:1:hit{'é' * 397}[… the line goes on]"
    assert rows[199:] == [
        "many/b:199:hit",
        "[There are more matches. Narrow the pattern or `path`.]",
    ]


async def test_grep_covers_more_files_than_fit_on_a_command_line(tools, workspace):
    lay_out(workspace, {f"many/{n:0200}": f"hit {n}\n" for n in range(1_000)})
    assert (await tools.text("grep", pattern="hit (0|999)$")).count("hit") == 2


async def test_a_catastrophic_pattern_is_stopped(tools, workspace, monkeypatch):
    monkeypatch.setattr(grep, "SEARCH_SECONDS", 0.5)
    lay_out(workspace, {"slow": "a" * 80 + "!\n"})
    assert "Simplify the pattern" in await tools.error("grep", pattern=CATASTROPHIC)
    assert searchers() == []


async def test_an_interrupt_ends_the_search(workspace):
    lay_out(workspace, {"slow": "a" * 80 + "!\n"})
    task = asyncio.create_task(FileTools(workspace).run("grep", pattern=CATASTROPHIC))
    while not searchers():
        assert not task.done()
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and searchers() == []


def searchers():
    processes = psutil.process_iter(["ppid", "cmdline"])
    own = (each.info["cmdline"] or [] for each in processes if each.info["ppid"] == os.getpid())
    return [command for command in own if {CATASTROPHIC, "-I"} <= set(command)]


@pytest.mark.parametrize(
    ("pattern", "path", "found"),
    [
        ("*.py", None, ["a.py"]),
        ("**/*.{js,ts}", None, ["src/c.js", "src/deep/b.ts"]),
        ("./src/*.?s", None, ["src/c.js"]),
        ("*.ts", "src", ["src/deep/b.ts"]),
        ("src/deep/", None, ["src/deep/b.ts"]),
        ("app/[id]/page.tsx", None, ["app/[id]/page.tsx"]),
        ("app/[id]/*.tsx", None, ["app/[id]/page.tsx"]),
        ("node_modules/**/*.js", None, ["node_modules/e/e.js"]),
        ("[k-l]*", None, ["latin.txt", "link.txt"]),
        ("{root}/src/**/b.ts", None, ["src/deep/b.ts"]),
    ],
)
async def test_glob(workspace, pattern, path, found):
    pattern = pattern.replace("{root}", str(workspace))
    assert (await FileTools(workspace).text("glob", pattern=pattern, path=path)).split() == found


@pytest.mark.parametrize("pattern", ["../*", "out/*.py", "src/../../outside/*"])
async def test_glob_asks_before_it_leaves_the_workspace(workspace, pattern):
    assert "outside the workspace" in await FileTools(workspace).error("glob", pattern=pattern)


@pytest.mark.parametrize("pattern", ["*a" * 30 + "b", "**/a/" * 20 + "b", "*/../*"])
async def test_a_glob_that_matches_nothing_says_so(workspace, pattern):
    lay_out(workspace, {"a" * 200: "", "a/" * 60 + "c": ""})
    assert (await FileTools(workspace).text("glob", pattern=pattern)).startswith("No files match.")


async def test_credentials_are_not_searched_when_home_is_the_workspace(home):
    lay_out(home, {".ssh/id_ed25519": "needle", "notes": "needle"})
    assert await FileTools(home).text("grep", pattern="needle") == "notes:1:needle"


PATHS = ["a.b", "ab", "b/a", "b/b/a.b", "b/b/b/ab", "a/b", "a/a/b", "a b", "#a", "[a]"]
PIECES = [*"ab./*? ", "**", "**/", "/**", "[ab]", "[!a]", "[[:alpha:]]", r"\#", r"\[a]"]
RULES = st.lists(
    st.tuples(st.sampled_from(["", "", "!"]), st.lists(st.sampled_from(PIECES), max_size=4)).map(
        lambda parts: parts[0] + "".join(parts[1])
    ),
    max_size=5,
).map("\n".join)


@settings(max_examples=150)
@given(RULES, RULES)
def test_ignore_rules_agree_with_git(outer, inner):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lay_out(folder, dict.fromkeys(PATHS, "") | {".gitignore": outer, "b/.gitignore": inner})
        git(folder, "init", "-q", "--template=")
        listed = git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    rules = Rules([RuleFile(outer.encode()), RuleFile(inner.encode(), b"b/")])
    assert {path for path in PATHS if not rules.ignores(path)} == set(PATHS) & set(listed)


@pytest.mark.parametrize(
    ("given", "rows"),
    [
        (
            {"glob": "n.*", "context": 1},
            "n.md-2-b n.md:3:hit n.md:4:hit n.md-5-1:e n.md-7-g n.md:8:hit",
        ),
        ({"files_only": True, "context": 2}, "n.md old.txt src/deep/m.ts"),
        ({"glob": "*.{js,ts}"}, "src/deep/m.ts:1:hit"),
        ({"glob": "src/**/*.ts", "path": "src"}, "src/deep/m.ts:1:hit"),
        ({"glob": "!src", "files_only": True}, "n.md old.txt"),
        ({"path": "old.txt", "context": 9}, "old.txt-1-a old.txt:2:hit"),
    ],
)
async def test_grep_shows_context_filters_files_and_lists_them(tools, workspace, given, rows):
    files = {"n.md": "a\nb\nhit\nhit\n1:e\nf\ng\nhit\n", "old.txt": "a\rhit\r"}
    lay_out(workspace, files | {"src/deep/m.ts": "hit\n"})
    assert (await tools.run("grep", pattern="hit", **given)).text.split() == rows.split()
