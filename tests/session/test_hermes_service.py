import asyncio
import errno
import os
import shutil
import subprocess
import sys

import pytest

from goaltui.hermes import folder
from goaltui.hermes.facts import Fact
from goaltui.hermes.view import HermesView
from goaltui.protocol import HermesUpdated, Noticed
from goaltui.session import hermes_service as service_module
from goaltui.session.hermes_service import HermesService
from goaltui.util.records import replace
from tests.hermes.samples import CONFLICT, GOAL, SAMPLE, Recording, plan

PLANNED = replace(GOAL, plan=plan("DONE", "IN_PROGRESS"))


class Watched(HermesService):
    def __init__(self, workspace, session="first"):
        self.events = []
        super().__init__(workspace, session, self.events.append)

    @property
    def view(self):
        views = [event.view for event in self.events if isinstance(event, HermesUpdated)]
        return views[-1] if views else None

    @property
    def warnings(self):
        return [event.text for event in self.events if isinstance(event, Noticed)]

    async def record_now(self, fact, goal):
        self.record(fact, goal)
        await self.flush()

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not (self.view and condition(self.view)):
                await asyncio.sleep(0.01)


@pytest.fixture
def recording(tmp_path):
    return Recording(tmp_path)


@pytest.fixture
async def hermes(tmp_path):
    hermes = Watched(tmp_path)
    yield hermes
    await hermes.close()


@pytest.fixture
async def watching(hermes, monkeypatch):
    monkeypatch.setattr(service_module, "POLL_SECONDS", 0.01)
    task = asyncio.create_task(hermes.watch())
    await hermes.until(bool)
    yield hermes
    task.cancel()


async def test_facts_are_recorded_in_order_and_shown(hermes):
    hermes.record(Fact.GOAL_SET, GOAL)
    await hermes.record_now(Fact.PLAN_CHANGED, PLANNED)
    assert [event.view.status for event in hermes.events] == ["SPECCED", "IN_PROGRESS"]
    assert (hermes.view.tasks, hermes.view.next_action) == (PLANNED.plan, "T-02 — Step 2")
    await hermes.record_now(Fact.PAUSED, replace(PLANNED, status="paused", reason="user"))
    assert hermes.view.next_action == "/goal resume"
    assert (await hermes.handoff()).goal == replace(PLANNED, status="paused")
    assert "T-02 — Step 2" in await hermes.status_report()


async def test_looking_creates_nothing(watching, tmp_path):
    assert watching.view == HermesView()
    assert await watching.handoff() is await watching.status_report() is None
    assert (await watching.lessons(), await watching.sensors()) == ("", ())
    assert list(tmp_path.iterdir()) == []


async def test_edits_are_followed(watching, recording):
    recording.write("PROGRESS.md", SAMPLE)
    await watching.until(lambda view: view.phase == "03-refunds")
    recording.write("PROGRESS.md", CONFLICT)
    await watching.until(lambda view: "marker" in (view.problem or ""))
    assert watching.view.tasks == ()


async def test_a_corrupt_file_warns_once_and_recording_catches_up(watching, recording):
    recording.write("PROGRESS.md", CONFLICT)
    await watching.record_now(Fact.GOAL_SET, GOAL)
    await watching.record_now(Fact.PLAN_CHANGED, PLANNED)
    assert watching.warnings == [watching.view.problem] and recording.read() == CONFLICT
    recording.folder.write("PROGRESS.md", SAMPLE)
    await watching.until(lambda view: view.tasks == PLANNED.plan and not view.problem)


async def test_a_deleted_folder_is_reported_and_rebuilt(hermes, recording):
    await hermes.record_now(Fact.GOAL_SET, GOAL)
    shutil.rmtree(recording.folder.root)
    await hermes.record_now(Fact.PLAN_CHANGED, PLANNED)
    assert "was deleted" in hermes.warnings[0]
    assert (await hermes.handoff()).goal == replace(PLANNED, status="paused")


async def test_an_ending_missed_on_a_read_only_disk_is_recorded_later(
    hermes, recording, monkeypatch
):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    achieved = replace(PLANNED, status="achieved")
    await hermes.record_now(Fact.GOAL_SET, GOAL)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "write_atomically", refuse)
        await hermes.record_now(Fact.ACHIEVED, achieved)
        await hermes.record_now(Fact.EXITED, achieved)
    assert len(hermes.warnings) == 1 and "Read-only" in hermes.view.problem
    await hermes.close()
    assert "1/2 done" in recording.history


async def test_a_second_writer_is_told_who_writes_and_takes_over_later(hermes, recording, tmp_path):
    await hermes.record_now(Fact.GOAL_SET, GOAL)
    second = Watched(tmp_path, "second")
    await second.record_now(Fact.GOAL_SET, replace(GOAL, id="g2", text="Other"))
    assert f"pid {os.getpid()}, session first" in second.warnings[0]
    assert recording.data["phase"] == "01-add-up"
    await hermes.close()
    await second.close()
    assert recording.data["phase"] == "02-other"


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_writer_with_another_home_is_kept_out(
    hermes, recording, tmp_path, tmp_path_factory, monkeypatch, deleted
):
    await hermes.record_now(Fact.GOAL_SET, GOAL)
    if deleted:
        shutil.rmtree(recording.folder.root)
        await hermes.record_now(Fact.PLAN_CHANGED, PLANNED)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("other")))
    second = Watched(tmp_path, "second")
    await second.record_now(Fact.GOAL_SET, replace(GOAL, id="g2", text="Other"))
    assert "with another home folder" in second.warnings[0]
    assert recording.data["phase"] == "01-add-up"
    await hermes.close()
    await second.close()
    assert recording.data["phase"] == "02-other"


async def test_the_lock_of_a_killed_process_is_free(hermes, tmp_path):
    script = (
        "import pathlib, sys; from goaltui.hermes.lock import WriteLock;"
        "WriteLock(pathlib.Path(sys.argv[1], '.pantheon'), 'doomed').acquire();"
        "print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        await hermes.record_now(Fact.GOAL_SET, GOAL)
        assert f"pid {holder.pid}, session doomed" in hermes.view.problem
        holder.kill()
    await hermes.flush()
    assert (hermes.view.status, hermes.view.problem) == ("SPECCED", None)


async def test_a_bad_config_gives_a_warning_and_no_sensors(hermes, recording):
    recording.write("config.json", "{")
    assert await hermes.sensors() == ()
    assert "config.json corrupted" in hermes.warnings[0]
