import itertools
import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from goaltui import config
from goaltui.agent.acp import faults
from goaltui.session import catalog
from goaltui.session.launch import Launch
from goaltui.session.state import SessionState
from tests.support.driver import Driver
from tests.support.strict_api import verdict

PROGRAM = Path(__file__).parents[2] / "support" / "scripted_agent.py"


class Scripted:
    def __init__(self, file, steps, replies, logged):
        self._log = file.with_suffix(".log")
        log = {"log": str(self._log)} if logged else {}
        file.write_text(json.dumps({"steps": steps, **log, **replies}))
        program = shutil.copy(PROGRAM, file.parent)
        self.command = shlex.join([sys.executable, "-IS", program, str(file)])

    def asked(self, method):
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        return [each["params"] for each in map(json.loads, lines) if each["method"] == method]

    @property
    def prompts(self):
        blocks = (params["prompt"] for params in self.asked("session/prompt"))
        return ["\n".join(block["text"] for block in each) for each in blocks]


@pytest.fixture
def scripted(home, monkeypatch):
    """`scripted(*steps)` makes an agent. In the sandbox it cannot keep a log."""
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setattr(faults, "FIRST_DELAY", 0.001)
    numbers = itertools.count()

    def make(*steps, replies=None, logged=True):
        return Scripted(home / f"script{next(numbers)}.json", steps, replies or {}, logged)

    return make


@pytest.fixture
def done():
    """The step of a judge that finds the goal done."""
    return {"say": verdict("done").content[0]["text"], "cost": 0}


@pytest.fixture
async def hire(space, scripted, done):
    """`hire(agent, judge, **settings)` opens a session with no key, in this process."""
    drivers = []

    def start(agent=None, judge=None, reopen=False, **settings):
        flags = {"permissions": "full", "examiner_model": "none", **settings}
        if agent:
            judge = judge or scripted(done, logged=False)
            flags |= {"agent": agent.command, "judge_agent": judge.command}
        state = SessionState.locked(catalog.latest(space.path)) if reopen else None
        drivers.append(Driver(Launch(space.path, config.load(flags), flags, state)))
        return drivers[-1]

    yield start
    for driver in drivers:
        await driver.close()
