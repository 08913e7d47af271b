import pytest

from goaltui.sandbox import choice as sandbox
from tests.chaos import scenario, soak

pytestmark = pytest.mark.timeout(900)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_goal_survives_faults_interrupts_and_kills(seed):
    if seed % 2 and sandbox.abilities().problem:
        pytest.skip("odd seeds need bubblewrap")
    report = scenario.play(seed)
    assert report.problems == []
    assert report.counts["tool calls"] >= scenario.STEPS and report.counts["API faults"]


def test_the_soak_reports_each_stretch_between_compactions():
    found = soak.cycles(steps=60, compact_at=6_000)
    assert len(found) > 1 and found[-1][0] == 60
