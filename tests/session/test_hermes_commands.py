import json
from dataclasses import replace

import pytest

from goaltui.goal.state import CheckResult
from goaltui.hermes import lessons
from goaltui.hermes.facts import Fact
from goaltui.protocol import Answer
from goaltui.session.hermes_commands import run_command
from goaltui.session.keeper import Keeper
from goaltui.util.errors import UserError
from goaltui.workspace import git
from tests.hermes.studio import CONFLICT, Studio, plan, review


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path)


@pytest.fixture
async def keeper(studio, monkeypatch):
    monkeypatch.setattr(git, "head", lambda _: studio.head)
    keeper = Keeper(studio.folder.workspace, "one", lambda _: None)
    yield keeper
    await keeper.close()


@pytest.fixture
def run(keeper):
    async def run(name, argument="", goal=None, choice=-1):
        async def ask(question):
            return Answer(1, question.choices[choice].id)

        return (await run_command(keeper, f"pantheon:{name}", argument, goal, ask)).text

    return run


async def test_init_hides_the_folder_until_it_is_shared(run, studio):
    await run("init")
    assert sorted(studio.files()) == [".gitignore", "PROGRESS.md", "config.json"]
    progress = studio.read()
    await run("init", "--share")
    assert studio.read() == progress
    studio.begin("TODO")
    assert ".gitignore" not in studio.files()


async def test_init_moves_bad_files_aside_only_if_told_to(run, studio):
    studio.begin("DONE")
    studio.write("PROGRESS.md", CONFLICT)
    studio.write("HANDOFF.md", "Not ours")
    before = studio.files()
    await run("init")
    assert studio.files() == before
    await run("init", goal=replace(studio.goal, status="paused", reason="reload"), choice=0)
    assert (studio.read("PROGRESS.md.aside"), studio.read("HANDOFF.md.aside")) == (
        CONFLICT,
        "Not ours",
    )
    assert (studio.data["phase"], studio.data["last_completed_task"]) == ("01-add-up", "T-01")


@pytest.mark.parametrize("name", ["status", "resume"])
async def test_status_and_resume_give_the_snapshot_or_the_report(run, studio, name):
    with pytest.raises(UserError, match=r"(?s)PROGRESS\.md not found.*/pantheon:init"):
        await run(name)
    studio.begin("DONE", "IN_PROGRESS")
    studio.pause("blocked", "No key")
    text = await run(name)
    assert "T-02 — Step 2" in text and "No key" in text and "/goal resume" in text


async def test_jump_restores_state_but_not_lessons_and_can_be_undone(run, keeper, studio):
    studio.begin("IN_PROGRESS")
    await run("checkpoint", "early on")
    manifest = json.loads(studio.read("checkpoints/early on/manifest.json"))
    expected = {"name": "early on", "git_sha": "0000000", "phase": "01-add-up"}
    assert (expected | {"status": "IN_PROGRESS"}).items() <= manifest.items()
    studio.tell(Fact.PLAN_CHANGED, plan=plan("DONE", "TODO"))
    studio.pause()
    await run("learn", "Stay calm")
    undo = (await run("jump", "early on")).rpartition(" ")[2].rstrip(".")
    assert (await keeper.handoff()).goal.plan == plan("IN_PROGRESS")
    assert studio.data["handoff"] is None and "Stay calm" in await keeper.lessons()
    assert undo in await run("jump")
    await run("jump", undo)
    assert (await keeper.handoff()).goal.plan == plan("DONE", "TODO")


async def test_jump_stops_when_head_has_moved_unless_forced(run, studio):
    studio.begin("TODO")
    await run("checkpoint", "one")
    studio.achieve()
    studio.head = "1111111"
    with pytest.raises(UserError, match=r"0000000.*1111111"):
        await run("jump", "one")
    assert studio.data["status"] == "COMPLETE"
    await run("jump", "one --force")
    assert studio.data["status"] == "AUDITED"


async def test_jump_overwrites_no_corrupt_or_foreign_file(run, studio):
    studio.begin("TODO")
    studio.pause()
    await run("checkpoint", "one")
    studio.write("HANDOFF.md", "Not ours")
    await run("jump", "one")
    studio.write("PROGRESS.md", CONFLICT)
    with pytest.raises(UserError, match="corrupted"):
        await run("jump", "one")
    assert (studio.read(), studio.read("HANDOFF.md")) == (CONFLICT, "Not ours")


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "..", "a/b", "a\\b", "x" * 65, "--force"])
@pytest.mark.parametrize("command", ["checkpoint", "jump"])
async def test_a_checkpoints_name_stays_in_its_folder(run, studio, command, name):
    studio.begin("TODO")
    before = studio.files()
    with pytest.raises(UserError):
        await run(command, name)
    assert studio.files() == before


async def test_a_checkpoint_is_never_overwritten(run, studio):
    studio.begin("TODO")
    for name in ("", "", "one"):
        await run("checkpoint", name)
    with pytest.raises(UserError, match="already"):
        await run("checkpoint", "one")
    assert len((await run("jump")).splitlines()) == 3


async def test_bare_learn_draws_on_the_recorded_failures_once(run, keeper, studio):
    studio.begin("TODO")
    assert "no recorded failure" in await run("learn")
    for _ in range(2):
        failed = review("continue", "Zero fails", checks=(CheckResult("tox", 1),))
        studio.tell(Fact.REVIEWED, review=failed)
    await run("learn")
    await run("learn")
    text = await keeper.lessons()
    assert text.count("it failed 2 times: tox (exit 1)") == text.count("Zero fails") == 1


async def test_the_agent_gets_the_newest_lessons_within_the_cap(run, keeper):
    for number in range(12):
        await run("learn", f"Lesson {number}: <b>|" + "x" * 1000)
    text = await keeper.lessons()
    assert "Lesson 11: <b>|" in text and "Lesson 0" not in text
    assert len(text) < lessons.AGENT_CHARACTERS + 100
