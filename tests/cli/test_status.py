import json
import subprocess
import sys

import pytest

from goaltui.cli.status import show
from tests.hermes.samples import CONFLICT, SAMPLE, Recording


@pytest.fixture
def recording(tmp_path):
    return Recording(tmp_path)


def test_json_holds_no_time_and_no_path_and_nothing_is_written(recording, tmp_path, capsys):
    recording.write("PROGRESS.md", SAMPLE)
    assert show(tmp_path, as_json=True) == 0
    output = capsys.readouterr().out
    assert json.loads(output)["current_task"] == "T-02"
    assert "10:00" not in output and str(tmp_path) not in output
    assert list(recording.files()) == ["PROGRESS.md"]


@pytest.mark.parametrize("as_json", [False, True])
def test_no_control_character_reaches_the_terminal(recording, tmp_path, capsys, as_json):
    recording.write("PROGRESS.md", SAMPLE.replace("by card", "&#27;[2J&#155;&#55296;"))
    assert show(tmp_path, as_json) == 0
    assert capsys.readouterr().out.replace("\n", "").isprintable()


@pytest.mark.parametrize(("content", "state"), [(None, "not found"), (CONFLICT, "corrupted")])
def test_a_blocked_report_goes_to_standard_error(recording, tmp_path, capsys, content, state):
    if content:
        recording.write("PROGRESS.md", content)
    assert show(tmp_path, as_json=True) == 4
    output, errors = capsys.readouterr()
    assert output == "" and errors.startswith(f"[HERMES-BLOCKED: PROGRESS.md {state}]")


def test_no_folder_above_the_workspace_is_searched(recording, tmp_path):
    recording.write("PROGRESS.md", SAMPLE)
    (tmp_path / "inner").mkdir()
    assert show(tmp_path / "inner", as_json=False) == 4


def test_it_loads_no_model_screen_or_process_library():
    heavy = "{'anthropic', 'textual', 'asyncio', 'subprocess'}"
    script = f"import sys, goaltui.cli.status; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
