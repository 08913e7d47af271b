import pytest

from goaltui.sandbox.choice import abilities
from tests.chaos import queue_scenario


@pytest.mark.parametrize("seed", range(2))
def test_a_backlog_survives_faults_kills_and_a_second_runner(seed):
    if seed % 2 and not abilities().mounts:
        pytest.skip("odd seeds need bubblewrap")
    report = queue_scenario.play(seed)
    assert report.problems == []
    assert report.counts["requests"] > queue_scenario.GOALS * queue_scenario.STEPS
