"""What goaltui adds to another agent: `python -m tests.bench.agent`. Linux only."""

import json
import shlex
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

from tests.support.harness import Workspace, finish, until

RUNS = 7
NO_MODEL = "http://127.0.0.1:9"  # no role is the built-in agent's


def first_prompt():
    """Returns the seconds from the launch until the agent acts, and goaltui's MiB by then."""
    with closing(Workspace()) as space:
        del space.env["GOALTUI_PERMISSIONS"], space.env["ANTHROPIC_API_KEY"]
        space.commit_all()
        program = shutil.copy(Path(__file__).parents[1] / "support/scripted_agent.py", space.home)
        script = space.home / "script.json"
        script.write_text(json.dumps({"steps": [{"run": "touch asked; sleep 60"}]}))
        agent = shlex.join([sys.executable, "-IS", program, str(script)])
        began = time.monotonic()
        running = space.start(NO_MODEL, "run", "Wait", "--agent", agent)
        until(lambda: space.has("asked"), "the first prompt")
        seconds, top = time.monotonic() - began, psutil.Process(running.pid)
        until(lambda: space.processes("sleep"), "the agent to be idle")
        tree = top.children(recursive=True)
        [its] = [each for each in tree if program in each.cmdline()]
        ours = {top, *tree} - {its, *its.children(recursive=True)}
        memory = sum(each.memory_info().rss for each in ours)
        running.terminate()
        finish(running)
    return seconds, memory / 2**20


if __name__ == "__main__":
    seconds, memory = map(median, zip(*(first_prompt() for _ in range(RUNS)), strict=True))
    print(f"{seconds:.2f} s (target: 1.5) and {memory:.0f} MiB (target: 100)")
