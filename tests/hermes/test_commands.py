import json

import pytest

from goaltui.goal.state import CheckResult
from goaltui.hermes import commands, lessons
from goaltui.hermes.facts import Fact
from goaltui.hermes.writer import Writer
from goaltui.session.hermes_service import HermesService
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.workspace import git
from tests.hermes.samples import CONFLICT, Recording, plan, review
from tests.support.driver import Driver, launch_for
from tests.support.strict_api import say


@pytest.fixture
def recording(tmp_path):
    return Recording(tmp_path)


@pytest.fixture
async def hermes(recording, monkeypatch):
    monkeypatch.setattr(git, "head", lambda _: recording.head)
    service = HermesService(recording.folder.workspace, "one", lambda _: None)
    yield service
    await service.close()


@pytest.fixture
def run(hermes):
    def run(name, argument=""):
        jobs = {
            "init": lambda w: commands.init(w, (), None, share=bool(argument)),
            "status": lambda w: commands.status(w.folder),
            "checkpoint": lambda w: commands.checkpoint(w, argument),
            "jump": lambda w: commands.jump(w, argument),
            "list": lambda w: commands.list_checkpoints(w.folder),
            "learn": lambda w: commands.learn(w.folder, argument),
        }
        return hermes.change(jobs[name])

    return run


async def test_init_hides_the_folder_until_it_is_shared(run, recording):
    await run("init")
    assert sorted(recording.files()) == [".gitignore", "PROGRESS.md", "config.json"]
    progress = recording.read()
    await run("init", "--share")
    assert recording.read() == progress
    recording.begin("TODO")
    assert ".gitignore" not in recording.files()


async def test_init_moves_bad_files_aside_only_if_told_to(recording, serve):
    recording.begin("DONE")
    recording.write("PROGRESS.md", CONFLICT)
    recording.write("HANDOFF.md", "Not ours")
    before = recording.files()
    session = Driver(launch_for(recording.folder.workspace, serve([say("Unused.")]).url))
    session.send("/pantheon:init")
    await session.answer("keep")
    await session.see("Nothing was changed")
    assert recording.files() == before
    session.send("/pantheon:init")
    await session.answer("move")
    await session.see("Moved")
    await session.close()
    assert (recording.read("PROGRESS.md.aside"), recording.read("HANDOFF.md.aside")) == (
        CONFLICT,
        "Not ours",
    )


def test_init_records_the_sessions_goal_in_the_new_files(recording):
    recording.begin("DONE")
    recording.write("PROGRESS.md", CONFLICT)
    goal = replace(recording.goal, status="paused", reason="reload")
    writer = Writer(recording.folder, "one", lambda: recording.head)
    commands.init(writer, ["PROGRESS.md"], goal, share=False)
    writer.close()
    assert (recording.data["phase"], recording.data["last_completed_task"]) == ("01-add-up", "T-01")


async def test_status_shows_the_report_or_an_error(run, recording):
    with pytest.raises(UserError, match=r"(?s)PROGRESS\.md not found.*/pantheon:init"):
        await run("status")
    recording.begin("DONE", "IN_PROGRESS")
    recording.pause("blocked", "No key")
    text = await run("status")
    assert "T-02 — Step 2" in text and "No key" in text and "/goal resume" in text


async def test_jump_restores_state_but_not_lessons_and_can_be_undone(run, hermes, recording):
    recording.begin("IN_PROGRESS")
    await run("checkpoint", "early on")
    manifest = json.loads(recording.read("checkpoints/early on/manifest.json"))
    expected = {"name": "early on", "git_sha": "0000000", "phase": "01-add-up"}
    assert (expected | {"status": "IN_PROGRESS"}).items() <= manifest.items()
    recording.record(Fact.PLAN_CHANGED, plan=plan("DONE", "TODO"))
    recording.pause()
    await run("learn", "Stay calm")
    undo = (await run("jump", "early on")).rpartition(" ")[2].rstrip(".")
    assert (await hermes.handoff()).goal.plan == plan("IN_PROGRESS")
    assert recording.data["handoff"] is None and "Stay calm" in await hermes.lessons()
    assert undo in await run("list")
    await run("jump", undo)
    assert (await hermes.handoff()).goal.plan == plan("DONE", "TODO")


async def test_jump_stops_when_head_has_moved_unless_forced(run, recording):
    recording.begin("TODO")
    await run("checkpoint", "one")
    recording.achieve()
    recording.head = "1111111"
    with pytest.raises(UserError, match=r"0000000.*1111111"):
        await run("jump", "one")
    assert recording.data["status"] == "COMPLETE"
    await run("jump", "one --force")
    assert recording.data["status"] == "AUDITED"


async def test_jump_overwrites_no_corrupt_or_foreign_file(run, recording):
    recording.begin("TODO")
    recording.pause()
    await run("checkpoint", "one")
    recording.write("HANDOFF.md", "Not ours")
    await run("jump", "one")
    recording.write("PROGRESS.md", CONFLICT)
    with pytest.raises(UserError, match="corrupted"):
        await run("jump", "one")
    assert (recording.read(), recording.read("HANDOFF.md")) == (CONFLICT, "Not ours")


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "..", "a/b", "a\\b", "x" * 65, "--force"])
@pytest.mark.parametrize("command", ["checkpoint", "jump"])
async def test_a_checkpoints_name_stays_in_its_folder(run, recording, command, name):
    recording.begin("TODO")
    before = recording.files()
    with pytest.raises(UserError):
        await run(command, name)
    assert recording.files() == before


async def test_a_checkpoint_is_never_overwritten(run, recording):
    recording.begin("TODO")
    for name in ("", "", "one"):
        await run("checkpoint", name)
    with pytest.raises(UserError, match="already"):
        await run("checkpoint", "one")
    assert len((await run("list")).splitlines()) == 3


async def test_learn_without_text_adds_each_recorded_failure_once(run, hermes, recording):
    recording.begin("TODO")
    assert "no recorded failure" in await run("learn")
    for _ in range(2):
        failed = review("continue", "Zero fails", checks=(CheckResult("tox", 1),))
        recording.record(Fact.REVIEWED, review=failed)
    await run("learn")
    await run("learn")
    text = await hermes.lessons()
    assert text.count("it failed 2 times: tox (exit 1)") == text.count("Zero fails") == 1


async def test_the_agent_gets_the_newest_lessons_within_the_limit(run, hermes):
    for number in range(12):
        await run("learn", f"Lesson {number}: <b>|" + "x" * 1000)
    text = await hermes.lessons()
    assert "Lesson 11: <b>|" in text and "Lesson 0" not in text
    assert len(text) < lessons.AGENT_CHARACTERS + 100
