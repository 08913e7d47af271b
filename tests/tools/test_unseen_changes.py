"""`write` and `edit` never lose what the agent has not seen: a newer save, or a secret."""

import os
import shutil
import subprocess

import pytest

from goaltui.sandbox.permissions import Permissions
from goaltui.tools.file_tools import reading_tools
from goaltui.tools.registry import ToolRegistry
from goaltui.tools.tool import Tool, ToolResult
from tests.support.folders import FileTools, lay_out

KEY = "made-up-key-for-tests"


@pytest.fixture
def work(tmp_path):
    lay_out(tmp_path, {"work/menu": "soup\n"})
    return tmp_path / "work"


@pytest.fixture
def open_session(work):
    async def run(arguments, caller):
        subprocess.run(arguments["command"], shell=True, cwd=work, check=True)
        return ToolResult("Done.")

    bash = Tool("bash", "", {"type": "object"}, run, "command")
    return lambda: FileTools(work, originals={"menu": b"soup\n"}, bash=bash)


@pytest.fixture
def tools(open_session):
    return open_session()


def user_saves(work, text, name="menu"):
    lay_out(work, {name: text})


async def is_refused(tools, name="menu"):
    result = await tools.run("write", file_path=name, content="cake\n")
    assert result.ok or "changes that you have not seen" in result.text
    return not result.ok


async def test_a_write_waits_for_a_reread(work, tools):
    await tools.text("read", file_path="menu")
    user_saves(work, "salad\n")
    assert await is_refused(tools) and await is_refused(tools)
    assert (work / "menu").read_text() == "salad\n"
    await tools.text("read", file_path="menu")
    assert not await is_refused(tools)


@pytest.mark.parametrize("was_read", [True, False])
async def test_part_of_a_file_is_no_reread(work, tools, was_read):
    if was_read:
        await tools.text("read", file_path="menu")
    user_saves(work, "a\nb\nc\n")
    for offset in (3, 1, 2):
        await tools.text("read", file_path="menu", offset=offset, limit=1)
        assert await is_refused(tools)
    await tools.text("read", file_path="menu", offset=3)
    assert not await is_refused(tools)


async def test_a_file_that_was_never_read_is_refused_only_if_it_changed_meanwhile(work, tools):
    user_saves(work, "mine\n", "notes")
    assert await is_refused(tools, "notes") and not await is_refused(tools, "menu")


@pytest.mark.parametrize("same", ["soup\n", "cake\n", None])
async def test_a_write_that_loses_nothing_is_not_refused(work, tools, same):
    await tools.text("read", file_path="menu")
    user_saves(work, same) if same else (work / "menu").unlink()
    assert not await is_refused(tools)


async def test_an_edit_keeps_a_newer_save_and_does_not_count_as_reading_it(work, tools):
    await tools.text("read", file_path="menu")
    user_saves(work, "soup\nsalad\n")
    report = await tools.text("edit", file_path="menu", old_string="soup", new_string="stew")
    assert "other changes" in report and await is_refused(tools)
    assert (work / "menu").read_text() == "stew\nsalad\n"


@pytest.mark.parametrize("was_read", [True, False])
@pytest.mark.parametrize("command", ["echo stew >> menu", "sh editor"])
async def test_a_change_during_any_command_may_be_the_users(work, tools, command, was_read):
    (work / "editor").write_text("echo salad > menu")
    if was_read:
        await tools.text("read", file_path="menu")
    await tools.text("bash", command=command)
    assert await is_refused(tools)


async def test_a_command_that_leaves_the_content_as_it_was_causes_no_refusal(tools):
    await tools.text("bash", command="cp menu old; mv old menu")
    assert not await is_refused(tools)


async def test_what_was_seen_survives_reopening(work, open_session):
    for name in ("menu", "own"):
        await open_session().text("write", file_path=name, content="stew\n")
    user_saves(work, "salad\n")
    assert await is_refused(open_session()) and not await is_refused(open_session(), "own")


async def test_the_judges_read_is_not_the_agents(work, tools):
    user_saves(work, "salad\n")
    judge = ToolRegistry(reading_tools(work, Permissions(work, "ask")))
    assert "salad" in (await judge.run("read", {"file_path": "menu"}, tools)).text
    assert await is_refused(tools)


@pytest.mark.parametrize("name", ["menu", "new"])
async def test_a_save_during_the_write_itself_is_kept(work, tools, monkeypatch, name):
    monkeypatch.setattr(os, "fsync", lambda _: lay_out(work, {name: "salad\n"}))
    assert await is_refused(tools, name) and (work / name).read_text() == "salad\n"


@pytest.mark.parametrize("name", ["menu", "new/folder/file"])
async def test_a_workspace_that_is_gone_is_not_made_again(work, tools, name):
    shutil.rmtree(work)
    assert "moved or deleted" in await tools.error("write", file_path=name, content="x")
    assert not work.exists()


async def test_a_masked_line_that_is_written_back_keeps_its_secret(work, tools):
    lay_out(work, {".env": f"KEY={KEY}\r\nPORT=1\r\n"})
    assert "KEY=[redacted]" in await tools.text("read", file_path=".env")
    result = await tools.run("write", file_path=".env", content="PORT=2\nKEY=[redacted]\n")
    assert result.ok and KEY not in result.text + result.diff
    old, new = "PORT=2\nKEY=[redacted]", "KEY=[redacted]\nPORT=3"
    await tools.text("edit", file_path=".env", old_string=old, new_string=new)
    assert (work / ".env").read_bytes() == f"KEY={KEY}\r\nPORT=3\r\n".encode()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write", {"content": "export KEY=[redacted]\n"}),
        ("edit", {"old_string": "KEY=[redacted]", "new_string": "TOKEN=[redacted]"}),
        ("edit", {"old_string": "=[redacted]", "new_string": '="[redacted]"'}),
    ],
)
async def test_a_mask_never_replaces_a_secret(work, tools, name, arguments):
    lay_out(work, {".env": f"KEY={KEY}\n"})
    await tools.text("read", file_path=".env")
    assert "holds a secret" in await tools.error(name, file_path=".env", **arguments)
    assert (work / ".env").read_text() == f"KEY={KEY}\n"


async def test_the_mask_is_ordinary_text_where_there_is_no_secret(work, tools):
    assert "as it is" in await tools.text("write", file_path="menu", content="[redacted]\n")
    await tools.text("edit", file_path="menu", old_string="[redacted]", new_string="[redacted]!")
    assert (work / "menu").read_text() == "[redacted]!\n"


async def test_a_cut_line_shows_no_half_secret_and_is_not_written_back(work, tools):
    line = "x " * 992 + KEY + " y" * 500
    lay_out(work, {"menu": line})
    shown = (await tools.text("read", file_path="menu")).partition("\t")[2]
    assert "made-up" not in shown
    assert "Nothing changed" in await tools.error("write", file_path="menu", content=shown)
    assert (work / "menu").read_text() == line


async def test_a_write_keeps_extended_attributes(work, tools):
    try:
        os.setxattr(work / "menu", "user.tag", b"red")
    except (OSError, AttributeError):
        pytest.skip("this system has none")
    assert not await is_refused(tools) and os.getxattr(work / "menu", "user.tag") == b"red"
