import json
import os

import pytest

from goaltui.util import debug_log
from goaltui.util.errors import UserError


@pytest.fixture(autouse=True)
def off_afterwards(monkeypatch):
    monkeypatch.setattr(debug_log, "_file", None)


def lines():
    return [json.loads(line) for line in debug_log.path().read_text().splitlines()]


def test_nothing_is_written_until_it_is_started():
    debug_log.write("request", model="m")
    assert not debug_log.path().exists()


def test_a_line_is_private_masked_and_bounded():
    debug_log.start()
    key = os.environ["ANTHROPIC_API_KEY"]
    debug_log.write("command", command=f"echo {key}\n\udcff", exit_code=1, output="x" * 99_000)
    first, second = lines()
    assert first["event"] == "start" and first["version"]
    assert (second["command"], second["exit_code"]) == ("echo [redacted]\n\udcff", 1)
    assert len(second["output"]) <= debug_log.VALUE_CHARACTERS
    assert debug_log.path().stat().st_mode & 0o077 == 0


def test_a_full_log_is_renamed(monkeypatch):
    monkeypatch.setattr(debug_log, "FILE_BYTES", 1000)
    debug_log.start()
    debug_log.write("long", text="x" * 1000)
    debug_log.write("next")
    assert [line["event"] for line in lines()] == ["next"]
    assert '"long"' in debug_log.path().with_suffix(".log.1").read_text()


def test_a_log_that_cannot_be_written_is_reported_at_the_start():
    debug_log.path().mkdir(parents=True)
    with pytest.raises(UserError, match=r"debug\.log cannot be written"):
        debug_log.start()
