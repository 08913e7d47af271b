"""A 2,000-step goal in the real app: memory and time per step, cycle by cycle of compaction."""

import statistics

import psutil

from tests.support.harness import Screen, Workspace
from tests.support.strict_api import StrictApi, call, say, verdict

STEPS = 2_000
COMPACT_AT = 60_000


def cycles(steps=STEPS, compact_at=COMPACT_AT):
    """For each stretch between compactions: its last step, median ms a step, and MiB at its end."""
    space, found, gaps, taken = Workspace(), [], [], 0

    def respond(request):
        nonlocal taken
        if len(api.requests) > 1 and (earlier := api.requests.pop(0)).finished:
            gaps.append(request.arrived - earlier.finished)
        if request.is_judge:
            return verdict("done")
        summarising = request.asks_for_summary
        if (summarising or taken == steps) and gaps:
            memory = psutil.Process(screen.pid).memory_info().rss / 2**20
            found.append((taken, statistics.median(gaps) * 1000, memory))
            gaps.clear()
        if summarising or taken == steps:
            return say("Numbers were printed.")
        taken += 1
        return call("bash", command=f"echo {taken}; seq 100")

    space.env |= {"GOALTUI_MAX_STEPS": str(steps + 1), "GOALTUI_COMPACT_AT": str(compact_at)}
    try:
        with StrictApi(respond) as api:
            screen = Screen(space, api.url, "--goal", "Count", "--max-cost", "none")
            screen.see("Goal achieved", footer=True, seconds=1800)
        assert not api.violations
    finally:
        space.close()
    return found
