"""Records as a broken or dishonest runner might leave them."""

import json
import os

import pytest

from goaltui.proof.results.reading import read_report
from tests.support.folders import lay_out

ROW = '["/project/a.py", "one", "passed", ""]\n'
END = '"end"\n'


def read(folder, *records):
    lay_out(folder, {"root": "/project\n"} | {f"results/{n}": r for n, r in enumerate(records)})
    return read_report(folder, folder)


def record(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows) + END


@pytest.mark.parametrize(
    "text",
    ["", ROW, ROW[:20], ROW + END + ROW, '["a", "b", "fine", ""]\n' + END, "[" * 10**5, b"\xff\n"],
    ids=range(7),
)
def test_one_bad_record_among_good_ones_gives_no_report(tmp_path, text):
    assert read(tmp_path, ROW + END).tests == {("a.py", "one"): "passed"}
    assert read(tmp_path, ROW + END, text) is None


def test_a_pipe_in_place_of_a_record_is_not_waited_for(tmp_path):
    (tmp_path / "results").mkdir()
    os.mkfifo(tmp_path / "results/pipe")
    assert read(tmp_path, ROW + END) is None


def test_names_lose_what_differs_between_runs_and_checkouts(tmp_path):
    names = ["t[/project/data]", "t (x=<A at 0x7f3a5c2d1e50>)", "t\ud800\x1b[31m"]
    report = read(tmp_path, record(*(["/project/a.py", name, "passed", ""] for name in names)))
    assert [test.name for test in report.tests] == ["t[./data]", "t (x=<A at 0x…>)", "t\ufffd"]


def test_long_names_stay_apart(tmp_path):
    report = read(tmp_path, record(*(["a.py", "x" * 9999 + end, "passed", ""] for end in "ab")))
    assert [len(test.name) < 500 and "#" not in test.name for test in report.tests] == [True, True]


def test_secrets_are_masked_in_names_and_outputs(tmp_path):
    key = os.environ["ANTHROPIC_API_KEY"]
    report = read(tmp_path, record(["a.py", f"t[{key}]", "failed", "x" * 9999 + key]))
    assert key not in repr(report) and len(*report.outputs.values()) <= 3000
