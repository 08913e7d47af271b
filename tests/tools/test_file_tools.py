import asyncio
import codecs
import errno
import os
import re
import subprocess
import threading
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goaltui.limits import FILE_BYTES
from goaltui.tools import editing, writing
from goaltui.tools.line_diff import DIFF_CHARACTERS, unified_diff
from goaltui.util.encoding import detect
from tests.support.folders import FileTools, lay_out

ENCODINGS = [
    ("utf-8", b"", "café 日本語"),
    ("utf-8", codecs.BOM_UTF8, "café"),
    ("utf-16-le", codecs.BOM_UTF16_LE, "café 🙂"),
    ("utf-16-be", codecs.BOM_UTF16_BE, "café"),
    ("utf-16-le", b"", "café"),
    ("utf-32-le", codecs.BOM_UTF32_LE, "café"),
    ("utf-32-be", codecs.BOM_UTF32_BE, "café"),
    ("latin-1", b"", "Größe der Straße"),
    ("cp1252", b"", "l’été coûte 5 €"),
    ("shift_jis", b"", "ソフトの表示"),
    ("cp1252", b"", "x = 5  # 5°C"),
    ("cp1252", b"", "Show the price as £5 in the basket"),
    ("shift_jis", b"", "日本語"),
    ("euc_jp", b"", "こんにちは世界"),
    ("gbk", b"", "/* 计算订单的总金额 */"),
    ("big5", b"", "/* 計算訂單的總金額 */"),
    ("euc_kr", b"", "/* 주문 합계를 계산한다 */"),
    ("cp1251", b"", "/* Считает сумму заказа */"),
    ("cp1251", b"", "# Привет"),
    ("gbk", b"", "# 测试文件"),
    ("euc_kr", b"", "# 합계"),
    ("big5", b"", "# 計算總額"),
    ("koi8-r", b"", "/* Считает сумму заказа */"),
    ("cp1250", b"", "/* Oblicza łączną sumę zamówienia */"),
    ("cp1254", b"", "/* Sipariş toplamını hesaplar */"),
    ("cp1252", b"", "- Fix the café bug"),
    ("koi8-r", b"", "# coding: koi8-r привет"),
]


@pytest.fixture
def tools(tmp_path):
    return FileTools(tmp_path)


async def edit(tools, old, new, **more):
    return await tools.text("edit", file_path="f", old_string=old, new_string=new, **more)


async def failed_edit(tools, old, new):
    return await tools.error("edit", file_path="f", old_string=old, new_string=new)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("codec", "mark", "word"), ENCODINGS)
async def test_encoding_and_line_endings_stay(tools, tmp_path, codec, mark, word, ending):
    def saved(text):
        return mark + text.replace("\n", ending).encode(codec)

    lay_out(tmp_path, {"f": saved(f"{word}\none\ntwo")})
    page, _, note = (await tools.text("read", file_path="f")).partition("\n[")
    assert page == f"     1\t{word}\n     2\tone\n     3\ttwo"
    assert ("encoding" in note) is (codec != "utf-8")
    await edit(tools, f"{word}\none", f"{word}!\nadded\none")
    assert (tmp_path / "f").read_bytes() == saved(f"{word}!\nadded\none\ntwo")
    await tools.text("write", file_path="f", content=f"{word}\nnew\n")
    assert (tmp_path / "f").read_bytes() == saved(f"{word}\nnew\n")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\rd\n", "a\nb\nc\nd", "a\nB\nc\nd", b"a\r\nB\nc\rd\n"),
        (b"a\nb\r\nc\n", "b", "b\nb2", b"a\nb\r\nb2\r\nc\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (
            b"\xc3\xa9\xc3\xa9 \xff\nb\n",
            "\ufffd\nb",
            "\ufffd\né",
            b"\xc3\xa9\xc3\xa9 \xff\n\xc3\xa9\n",
        ),
        (b"\xc3\xa9\xc3\xa9 \xff a\n", "\ufffd a", "\ufffd b", b"\xc3\xa9\xc3\xa9 \xff b\n"),
        (b"\x81\x8d\xfe a\x0cb\n", "a", r"\1$&", b"\x81\x8d\xfe \\1$&\x0cb\n"),
    ],
)
async def test_an_edit_changes_no_other_byte(tools, tmp_path, before, old, new, after):
    lay_out(tmp_path, {"f": before})
    await tools.text("read", file_path="f", encoding="utf-8")
    await edit(tools, old, new)
    assert (tmp_path / "f").read_bytes() == after


@given(st.binary(max_size=40).filter(lambda data: b"\0" not in data))
def test_any_bytes_come_back_as_they_were(data):
    encoding = detect(b"#" + data)
    assert not encoding or encoding.encode(encoding.decode(b"#" + data)) == b"#" + data


@given(st.lists(st.sampled_from(["a", "b", "\n", "\r\n", "\ra"])).map("".join), st.text("ab\n"))
def test_an_edit_reads_as_the_model_meant_it(around, new):
    changed, _ = editing.replace(f"{around}.X\r\nY.{around}", "X\nY", new, everywhere=False)
    assert changed.startswith(f"{around}.") and changed.endswith(f".{around}")
    assert editing.as_seen(changed) == editing.as_seen(f"{around}.{new}.{around}")


async def test_a_write_keeps_mixed_endings_on_the_lines_that_stay(tools, tmp_path):
    lay_out(tmp_path, {"f": b"a\r\nb\nc\r\n"})
    await tools.text("write", file_path="f", content="new\na\nb\nc\n")
    assert (tmp_path / "f").read_bytes() == b"new\r\na\r\nb\nc\r\n"


async def test_one_legacy_line_in_a_long_file_is_read_rightly(tools, tmp_path):
    code = "int total;\n" * 900
    lay_out(tmp_path, {"f": f"{code}// 计算订单的总金额\n{code}".encode("gbk")})
    assert "计算订单的总金额" in await tools.text("read", file_path="f", offset=901, limit=1)


async def test_a_wrong_guess_can_be_corrected_and_edits_follow(tools, tmp_path):
    lay_out(tmp_path, {"f": "// Считает сумму заказа\n".encode("cp866")})
    assert "right `encoding`" in await tools.text("read", file_path="f")
    for codec in ("ascii", "no such codec", "hex"):
        assert "not valid in" in await tools.error("read", file_path="f", encoding=codec)
    assert "сумму" in await tools.text("read", file_path="f", encoding="cp866")
    await edit(tools, "сумму", "цену")
    assert (tmp_path / "f").read_bytes() == "// Считает цену заказа\n".encode("cp866")


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
async def test_accented_names_are_found_however_they_are_stored(tools, tmp_path, stored, typed):
    on_disk, given = (unicodedata.normalize(form, "été/café.txt") for form in (stored, typed))
    lay_out(tmp_path, {on_disk: "old"})
    assert "old" in await tools.text("read", file_path=given)
    for pattern in (given, os.path.basename(given), "caf?.txt"):
        assert await tools.text("glob", pattern=pattern) == on_disk
    await tools.text("write", file_path=given, content="new")
    await tools.text("write", file_path=given.replace(".txt", ".md"), content="")
    assert (tmp_path / on_disk).read_text() == "new" and len(os.listdir(tmp_path)) == 1


async def test_a_screenshots_name_is_found_with_an_ordinary_space(tools, tmp_path):
    lay_out(tmp_path, {"at 9.41\u202fAM.txt": "found"})
    assert "found" in await tools.text("read", file_path="at 9.41 AM.txt")


async def test_a_character_that_the_encoding_lacks_is_refused(tools, tmp_path):
    lay_out(tmp_path, {"f": b"caf\xe9 x"})
    await tools.text("read", file_path="f", encoding="cp1252")
    assert "cp1252, which has no '日'" in await failed_edit(tools, "x", "日")
    assert (tmp_path / "f").read_bytes() == b"caf\xe9 x"


@pytest.mark.parametrize("new", ["", "a longer text"])
async def test_mode_and_links_stay(tools, tmp_path, new):
    lay_out(tmp_path, {"real": "old!"})
    (tmp_path / "real").chmod(0o751)
    (tmp_path / "f").symlink_to("real")
    await edit(tools, "old", "OLD")
    os.link(tmp_path / "real", tmp_path / "hard")
    await edit(tools, "OLD", new)
    assert (tmp_path / "f").is_symlink() and (tmp_path / "hard").read_text() == f"{new}!"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o751


async def test_write_makes_folders_and_a_diff(tools, tmp_path):
    result = await tools.run("write", file_path="a b/-c.txt", content="x\n")
    assert result.diff == "--- /dev/null\n+++ b/a b/-c.txt\n@@ -0,0 +1,1 @@\n+x\n"
    again = await tools.run("write", file_path=str(tmp_path / "a b/-c.txt"), content="x\n")
    assert (again.ok, again.diff) == (True, "") and "nothing changed" in again.text


async def test_replace_all(tools, tmp_path):
    lay_out(tmp_path, {"f": b"x\r\ny\r\nx\r\n"})
    assert "occurs 2 times (line 1, 3)" in await failed_edit(tools, "x", "z")
    assert "2 replacements" in await edit(tools, "x", "z\nz", replace_all=True)
    assert (tmp_path / "f").read_bytes() == b"z\r\nz\r\ny\r\nz\r\nz\r\n"


@pytest.mark.parametrize(
    ("old", "help"),
    [
        ("def add(a, b):\n    return a - b", "white space; copy it exactly:\n     2\tdef add"),
        ("return a * b", "closest text is; copy it exactly:\n     3\t\treturn a - b"),
        ("     2\tdef add(a, b):", "Leave out the line numbers"),
        ("class Unrelated:", "no similar text"),
        ("##", "occurs 2 times"),
        ("", "`old_string` is empty"),
        ("new", "are the same"),
    ],
)
async def test_a_miss_gets_help(tools, tmp_path, old, help):
    lay_out(tmp_path, {"f": "###\ndef add(a, b):\n\treturn a - b\n"})
    assert help in await failed_edit(tools, old, "new")


@pytest.mark.parametrize(
    ("name", "more"),
    [("read", {}), ("write", {"content": "x"}), ("edit", {"old_string": "a", "new_string": "b"})],
)
@pytest.mark.parametrize(
    ("path", "complaint"),
    [
        ("image", "binary"),
        ("folder", "is a folder"),
        ("pipe", "a pipe"),
        ("image/x", "is a file, not a folder"),
        ("loop", "form a loop"),
        ("a\0b", "NUL"),
        ("\ud800", "surrogate"),
        ("", "must name a file"),
        ("n" * 300, "name too long"),
        ("../outside", "outside the workspace"),
        ("out/secret", "outside the workspace"),
        ("dangling", "outside the workspace"),
        ("loop/../out/secret", "(loop|outside)"),
    ],
    ids=lambda value: ascii(value[:20]),
)
async def test_odd_paths_get_an_error(tmp_path, name, more, path, complaint):
    workspace = tmp_path / "work"
    lay_out(tmp_path, {"work/image": b"\x89PNG\0\0\x01a", "work/folder/x": "", "secret": "a"})
    os.mkfifo(workspace / "pipe")
    for link, target in {"loop": "loop", "out": "..", "dangling": "../new"}.items():
        (workspace / link).symlink_to(target)
    assert re.search(complaint, await FileTools(workspace).error(name, file_path=path, **more))
    assert sorted(os.listdir(tmp_path)) == ["secret", "work"]
    assert (tmp_path / "secret").read_text() == "a"


async def test_the_user_is_asked_about_a_links_target(tmp_path):
    lay_out(tmp_path, {"work/x": "", "notes": "hello"})
    (tmp_path / "work/link").symlink_to("../notes")
    tools = FileTools(tmp_path / "work", answer="once")
    assert "hello" in await tools.text("read", file_path="link")
    assert tools.asked == [str(tmp_path / "notes")]


async def test_a_read_only_file_stays(tools, tmp_path):
    lay_out(tmp_path, {"f": "a"})
    (tmp_path / "f").chmod(0o444)
    assert "read-only" in await failed_edit(tools, "a", "b")
    assert "read-only" in await tools.error("write", file_path="f", content="b")


async def test_a_missing_file_gets_a_suggestion(tools, tmp_path):
    lay_out(tmp_path, {"config.yaml": ""})
    assert "Its folder has: config.yaml" in await tools.error("read", file_path="config.yml")


async def test_a_name_that_is_not_utf8_can_be_listed_and_used(tools, tmp_path):
    lay_out(tmp_path, {"caf\udce9\n.txt": "hello"})
    name = await tools.text("glob", pattern="*.txt")
    assert name == r"caf\xe9\x0a.txt" and "hello" in await tools.text("read", file_path=name)


async def test_a_huge_file_can_be_paged_but_not_edited(tools, tmp_path):
    lines = FILE_BYTES // 1000 + 10
    lay_out(tmp_path, {"f": ("é" * 500 + "\n") * lines + "the end\n"})
    assert await tools.text("read", file_path="f", offset=lines + 1) == f"{lines + 1:6}\tthe end"
    assert "limit of 20 MB" in await failed_edit(tools, "the end", "x")


async def test_pages_join_up(tools, tmp_path):
    lay_out(tmp_path, {"f": "".join(f"line {n} {'.' * 60}\n" for n in range(1, 1001)), "none": ""})
    *rows, note = (await tools.text("read", file_path="f")).split("\n")
    assert note == f"[There is more. Read on with offset={len(rows) + 1}.]"
    assert [int(row.split()[2]) for row in rows] == list(range(1, len(rows) + 1))
    assert "only 1,000 lines" in await tools.error("read", file_path="f", offset=1001)
    assert await tools.text("read", file_path="none") == "none is empty."


async def test_a_long_line_is_cut_unless_it_is_read_alone(tools, tmp_path):
    lay_out(tmp_path, {"f": "x" * 9_000 + "\nnext\n"})
    assert "x[… 7,000 more characters in this line]\n     2\tnext" in await tools.text(
        "read", file_path="f"
    )
    assert "x" * 9_000 in await tools.text("read", file_path="f", limit=1)


async def test_a_full_disk_loses_nothing(tools, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    lay_out(tmp_path, {"f": "old"})
    monkeypatch.setattr(os, "fsync", fail)
    assert f"No space left on device: {tmp_path}/f." in await failed_edit(tools, "old", "new")
    assert os.listdir(tmp_path) == ["f"] and (tmp_path / "f").read_text() == "old"


async def test_edits_at_once_all_land(tools, tmp_path):
    lay_out(tmp_path, {"f": "abcdef"})
    await asyncio.gather(*(edit(tools, letter, letter.upper()) for letter in "abcdef"))
    assert (tmp_path / "f").read_text() == "ABCDEF"


@pytest.mark.parametrize(("step", "lands"), [("unified_diff", False), ("save", True)])
async def test_nothing_lands_after_an_interrupt(tools, tmp_path, monkeypatch, step, lands):
    reached, release = threading.Event(), threading.Event()
    original = getattr(writing, step)

    def held(*arguments, **more):
        reached.set()
        release.wait(60)
        return original(*arguments, **more)

    monkeypatch.setattr(writing, step, held)
    task = asyncio.create_task(tools.run("write", file_path="f", content="x"))
    await asyncio.to_thread(reached.wait, 60)
    for _ in range(5):
        task.cancel()
        await asyncio.sleep(0)
    assert task.done() is not lands
    release.set()
    await asyncio.wait([task])
    assert task.cancelled() and (tmp_path / "f").exists() is lands
    await asyncio.get_running_loop().shutdown_default_executor()
    assert (tmp_path / "f").exists() is lands


@pytest.mark.parametrize(
    "changes", [{0: "top\n"}, {20: "", 21: ""}, {5: "a\nb\n", 30: "c\n"}, {39: "no ending"}]
)
def test_a_diff_applies(tmp_path, changes):
    lines = dict(enumerate(f"line {n}\n" for n in range(40)))
    before, after = "".join(lines.values()), "".join((lines | changes).values())
    lay_out(tmp_path, {"f": before})
    patch = unified_diff("f", before, after).encode()
    subprocess.run(["git", "apply"], cwd=tmp_path, input=patch, check=True)
    assert (tmp_path / "f").read_text() == after


def test_a_huge_diff_is_cut():
    diff = unified_diff("f", "a\nb\n" * 100_000, ("b\n" + "c" * 5_000 + "\n") * 2_000)
    assert len(diff) < DIFF_CHARACTERS + 100 and diff.endswith("left out …]\n")
