"""Tests that a cloned `.pantheon/` cannot make Hermes read or write outside it."""

import os
from contextlib import suppress

import pytest

from goaltui import limits
from goaltui.hermes import checkpoints, lessons, project
from goaltui.hermes.facts import Fact
from goaltui.hermes.folder import Blocked
from goaltui.hermes.resume import rebuild
from goaltui.hermes.status_report import StatusReport
from tests.hermes.samples import PHASE, SAMPLE, Recording


@pytest.mark.parametrize(
    "name",
    ["", "PROGRESS.md", "HANDOFF.md", "phases", PHASE, f"{PHASE}/PLAN.md", "memory", "checkpoints"],
)
def test_a_link_is_never_followed(recording, tmp_path, name):
    recording.begin("TODO")
    recording.pause()
    lessons.add(recording.folder, ["One"])
    checkpoints.save(recording.folder, "one", None)
    outside = tmp_path / "outside"
    outside.mkdir()
    (recording.folder.root / name).rename(outside / "target")
    (recording.folder.root / name).symlink_to(outside / "target")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in outside.rglob("*")}

    before, reports = contents(), []
    for action in (
        lambda: reports.extend(recording.record(Fact.ACHIEVED, status="achieved")),
        lambda: lessons.add(recording.folder, ["Two"]),
        lambda: checkpoints.save(recording.folder, "two", None),
    ):
        try:
            action()
        except Blocked as report:
            reports.append(str(report))
    assert contents() == before
    assert "a symbolic link" in reports[0]


@pytest.mark.parametrize("phase", ["../../out", "..", "a/b", "x" * 300, "&#0;"])
def test_a_hostile_phase_id_names_no_file(recording, phase):
    (recording.folder.workspace / "out").mkdir()
    (recording.folder.workspace / "out" / "SPEC.md").write_text("## Goal\nOutside\n")
    recording.write("PROGRESS.md", SAMPLE.replace("03-refunds", phase))
    with pytest.raises(Blocked, match=r"SPEC\.md not found"):
        rebuild(recording.folder)
    assert recording.record(Fact.GOAL_SET) == [] and "Outside" not in recording.read()


def test_a_file_over_the_limit_is_refused(recording):
    recording.write("PROGRESS.md", SAMPLE.ljust(limits.HERMES_FILE_BYTES + 1))
    with pytest.raises(Blocked, match=r"(?s)PROGRESS\.md too large.*at most 5 MB"):
        StatusReport.read(recording.folder)


def test_a_pipe_is_refused_without_waiting_for_it(recording):
    recording.folder.root.mkdir()
    os.mkfifo(recording.folder.root / "PROGRESS.md")
    with pytest.raises(Blocked, match="cannot be read"):
        StatusReport.read(recording.folder)


def test_pantheons_install_folder_is_left_alone(home):
    recording = Recording(home)
    recording.write("agents/zeus.md", "Zeus")
    with suppress(Blocked):
        recording.record(Fact.GOAL_SET)
    assert list(recording.files()) == ["agents/zeus.md"]


def test_only_enabled_sensors_count(recording):
    sensors = '"test": {"command": "tox", "enabled": true}, "lint": {"command": "ruff"}'
    recording.write("config.json", f'{{"sensors": {{{sensors}}}}}'.encode("utf-16"))
    assert project.sensors(recording.folder) == ("tox",)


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
def test_a_bad_config_is_reported_and_stops_no_recording(recording, text):
    recording.write("config.json", text)
    with pytest.raises(Blocked, match=r"config\.json corrupted"):
        project.sensors(recording.folder)
    assert recording.record(Fact.GOAL_SET) == [] and recording.read("config.json") == text
