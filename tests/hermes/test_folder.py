"""Nothing in a cloned `.pantheon/` leads a read or a write outside it."""

import os
from contextlib import suppress

import pytest

from goaltui import limits
from goaltui.hermes import checkpoints, lessons, project
from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import Blocked
from goaltui.hermes.resume import rebuild
from goaltui.hermes.snapshot import Snapshot
from tests.hermes.studio import PHASE, SAMPLE, Studio


@pytest.mark.parametrize(
    "name",
    ["", "PROGRESS.md", "HANDOFF.md", "phases", PHASE, f"{PHASE}/PLAN.md", "memory", "checkpoints"],
)
def test_a_link_is_never_followed(studio, tmp_path, name):
    studio.begin("TODO")
    studio.pause()
    lessons.add(studio.folder, ["One"])
    checkpoints.save(studio.folder, "one", None)
    outside = tmp_path / "outside"
    outside.mkdir()
    (studio.folder.root / name).rename(outside / "target")
    (studio.folder.root / name).symlink_to(outside / "target")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in outside.rglob("*")}

    before, reports = contents(), []
    for action in (
        lambda: reports.extend(studio.tell(Fact.ACHIEVED, status="achieved")),
        lambda: lessons.add(studio.folder, ["Two"]),
        lambda: checkpoints.save(studio.folder, "two", None),
    ):
        try:
            action()
        except Blocked as report:
            reports.append(str(report))
    assert contents() == before
    assert "a symbolic link" in reports[0]


@pytest.mark.parametrize("phase", ["../../out", "..", "a/b", "x" * 300, "&#0;"])
def test_a_hostile_phase_id_names_no_file(studio, phase):
    (studio.folder.workspace / "out").mkdir()
    (studio.folder.workspace / "out" / "SPEC.md").write_text("## Goal\nOutside\n")
    studio.write("PROGRESS.md", SAMPLE.replace("03-refunds", phase))
    with pytest.raises(Blocked, match=r"SPEC\.md not found"):
        rebuild(studio.folder)
    assert studio.tell(Fact.GOAL_SET) == [] and "Outside" not in studio.read()


def test_a_file_over_the_limit_is_refused(studio):
    studio.write("PROGRESS.md", SAMPLE.ljust(limits.HERMES_FILE_BYTES + 1))
    with pytest.raises(Blocked, match=r"(?s)PROGRESS\.md too large.*at most 5 MB"):
        Snapshot.read(studio.folder)


def test_a_pipe_is_refused_without_waiting_for_it(studio):
    studio.folder.root.mkdir()
    os.mkfifo(studio.folder.root / "PROGRESS.md")
    with pytest.raises(Blocked, match="cannot be read"):
        Snapshot.read(studio.folder)


def test_pantheons_install_folder_is_left_alone(home):
    studio = Studio(home)
    studio.write("agents/zeus.md", "Zeus")
    with suppress(Blocked):
        studio.tell(Fact.GOAL_SET)
    assert list(studio.files()) == ["agents/zeus.md"]


def test_only_enabled_sensors_count(studio):
    sensors = '"test": {"command": "tox", "enabled": true}, "lint": {"command": "ruff"}'
    studio.write("config.json", f'{{"sensors": {{{sensors}}}}}'.encode("utf-16"))
    assert project.sensors(studio.folder) == ("tox",)


@pytest.mark.parametrize(
    "text",
    [
        "{,}",
        "[]",
        "[" * 100_000,
        '{"sensors": []}',
        '{"sensors": {"test": {"command": "tox", "enabled": "false"}}}',
        '{"sensors": {"test": {"command": "a\\u001b[2Kb", "enabled": true}}}',
    ],
    ids=range(6),
)
def test_a_bad_config_is_reported_and_stops_no_recording(studio, text):
    studio.write("config.json", text)
    with pytest.raises(Blocked, match=r"config\.json corrupted"):
        project.sensors(studio.folder)
    assert studio.tell(Fact.GOAL_SET) == [] and studio.read("config.json") == text
