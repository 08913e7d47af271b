"""Interleaves the user's saves with the agent's writes and edits, and with rewinds."""

import random

import pytest

from goaltui.snapshots.store import Snapshots
from tests.support.folders import FileTools, lay_out

NAMES = ("a.txt", "src/b.txt", "src/deep/c.txt")
STEPS = 60


class Evening:
    """One goal. Each line that the user saves is unique, and the agent never means to drop one."""

    def __init__(self, work, seed):
        self.work = work
        self.random = random.Random(seed)
        lay_out(work, {NAMES[0]: "top\n"})
        self.believed = {}  # what the agent thinks each file holds
        self.saved = set()
        self.refusals = self.turns = 0
        self.open()
        self.snapshots.take("goal", "0")

    def open(self):
        self.tools = FileTools(self.work, originals={NAMES[0].rpartition("/")[2]: b"top\n"})
        self.snapshots = Snapshots(self.work)

    def text(self, name):
        return (self.work / name).read_text() if (self.work / name).exists() else "top\n"

    def users_lines(self):
        return {line for name in NAMES for line in self.text(name).split() if line in self.saved}

    async def save(self, name, step):
        text = f"{self.text(name)}user-{step}\n"
        self.saved.add(f"user-{step}")
        lay_out(self.work, {name: text})

    async def read(self, name, step):
        if (await self.tools.run("read", file_path=name)).ok:
            self.believed[name] = self.text(name)

    async def write(self, name, step):
        believed = self.believed.get(name, "top\n")
        is_up_to_date = self.believed.get(name) == self.text(name)
        if (await self.tools.run("write", file_path=name, content=f"{believed}{step}\n")).ok:
            self.believed[name] = f"{believed}{step}\n"
        else:
            assert not is_up_to_date, "a needless refusal"
            self.refusals += 1

    async def edit(self, name, step):
        change = {"old_string": "top\n", "new_string": f"top\n{step}\n"}
        if (await self.tools.run("edit", file_path=name, **change)).ok:
            self.believed[name] = self.believed.get(name, "top\n").replace(*change.values())

    async def end_turn(self, name, step):
        self.turns += 1
        self.snapshots.take("goal", str(self.turns))

    async def reopen(self, name, step):
        self.open()

    async def rewind(self, name, step):
        target = self.snapshots.labelled("goal", str(self.random.randint(0, self.turns)))
        assert self.snapshots.rewind("goal", target) == ()

    async def undo(self, name, step):
        if self.snapshots.undo_point("goal"):
            assert self.snapshots.undo("goal") == ()


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 6))]
)
async def test_nothing_that_the_user_saved_is_lost(tmp_path, seed):
    evening = Evening(tmp_path, seed)
    keeping = [evening.save, evening.read, evening.write, evening.write, evening.edit] * 2
    keeping += [evening.end_turn, evening.reopen]
    rewinds = 0
    for step in range(STEPS):
        action = evening.random.choice([*keeping, evening.rewind, evening.undo])
        before = evening.users_lines()
        await action(evening.random.choice(NAMES), step)
        if action in keeping:
            assert before <= evening.users_lines(), f"step {step}: {action.__name__}"
        else:
            rewinds += 1
    recovered = evening.users_lines()
    for _ in range(rewinds + 1):
        await evening.undo("", 0)
        recovered |= evening.users_lines()
    assert recovered == evening.saved and evening.refusals and rewinds
