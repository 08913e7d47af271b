"""Keeps the benchmark runnable. It is shrunk here, and no figure is judged."""

import pytest

from tests.bench import scenarios, terminal
from tests.bench.__main__ import main
from tests.bench.figures import BENCHMARKS
from tests.support.shells import NO_SANDBOX

SHRUNK = {
    "IDLE_SECONDS": 0.1,
    "STEPS": 3,
    "TIMED_STEPS": 2,
    "LONG_SESSION": 200,
    "WORKSPACE_FILES": 50,
    "UNDO_FILES": 50,
    "IGNORED_BYTES": 50,
    "WORKSPACE_TURNS": 2,
    "REPEATS": 1,
    "RARE_KEYS": scenarios.RARE_KEYS[:3],
}


@pytest.mark.slow
def test_each_figure_gets_a_row(monkeypatch, capsys):
    for name, value in SHRUNK.items():
        monkeypatch.setattr(scenarios, name, value)
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 0.1)
    skipped = {"cost", *(("sandbox", "workspace") if NO_SANDBOX else ())}  # cost has its own test
    names = [name for name in BENCHMARKS if name not in skipped]

    main(["--runs=1", *(f"--only={name}" for name in names)])

    lines = capsys.readouterr().out.splitlines()
    heading, _, *rows = (line.strip("| ").split(" | ") for line in lines if line.startswith("|"))
    labels = [figure.label for name in names for figure in BENCHMARKS[name].figures]
    assert heading == ["Figure", "goaltui", "Target", "Result"]
    assert [row[0] for row in rows] == labels
    assert all(row[1][0].isdigit() for row in rows)
