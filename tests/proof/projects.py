"""A small project whose changes are proved in this process."""

import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from unittest import mock

from goaltui.checkout.copies import Copies
from goaltui.config import Settings
from goaltui.goal.state import Goal
from goaltui.proof.found import Finder
from goaltui.proof.starts import Starts
from goaltui.review.bench import Bench, Memory
from goaltui.review.review import review
from goaltui.sandbox import choice
from goaltui.snapshots.store import BASELINE, Snapshots
from tests.support.shells import SECOND_BACK_END, OpenShell

# Without its plugins, pytest starts in a third of the time.
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -m pytest -q -p no:cacheprovider"


@contextmanager
def without_bubblewrap():
    with mock.patch.object(choice, "_try_back_ends", lambda _: SECOND_BACK_END):
        yield


class Project:
    def __init__(self, path, files):
        self.path = path
        self.snapshots = Snapshots(path)
        self.write(files)
        self.baseline = self.snapshots.take("goal", BASELINE)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def shell(self, command):
        subprocess.run(command, shell=True, cwd=self.path, check=True, capture_output=True)

    def snapshot(self):
        return self.snapshots.take("goal", "now")

    @asynccontextmanager
    async def copies(self, sandboxed=False, **settings):
        async with OpenShell(self.path, sandboxed) as shell:
            yield Copies(self.path, self.snapshots, shell, Settings(**settings))

    @asynccontextmanager
    async def bench(self, **settings):
        """Looks for a check if the goal has none, and asks no model."""

        async def yes(_):
            return True

        async with self.copies(**settings) as copies:
            starts = Starts(self.path, copies.settings, "goal")
            memory = Memory(starts, Finder(self.path, self.path, self.snapshots, starts))
            yield Bench(copies, memory, lambda _: None, yes)

    async def review(self, bench, *checks, found=""):
        goal = Goal("goal", "Work", checks=checks, found_check=found)
        return Proved(await review(bench, self.baseline, self.snapshot(), goal))

    async def prove(self, *checks, found="", **settings):
        async with self.bench(**settings) as bench:
            return await self.review(bench, *checks, found=found)


class Proved:
    def __init__(self, reviewed):
        self.is_done = reviewed.is_done
        self.review = reviewed.review
        self.proof = proof = reviewed.review.proof
        self.check = reviewed.review.checks[0] if reviewed.review.checks else None
        self.new_tests = proof and {t.name or t.path: t.result for t in proof.new_tests}
        findings = reviewed.work.seen.findings
        self.outcomes = proof and {each.path: proof.change(each.key).outcome for each in findings}
