"""A small project whose changes are proved in this process."""

import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from unittest import mock

from goaltui.checkout.copies import Copies
from goaltui.config import Settings
from goaltui.proof import guard
from goaltui.proof.prover import Prover, findings_of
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

    def report(self, checks):
        comparison = self.snapshots.compare("goal", self.baseline, self.snapshot())
        return guard.inspect(comparison, checks)

    @asynccontextmanager
    async def copies(self, sandboxed=False, **settings):
        async with OpenShell(self.path, sandboxed) as shell:
            yield Copies(self.path, self.snapshots, shell, Settings(**settings))

    async def prove(self, *checks, **settings):
        async with self.copies(**settings) as copies:
            report = self.report(checks)
            proof = await Prover(copies).prove(self.baseline, self.snapshot(), checks, report)
        return Proved(report, proof)


class Proved:
    def __init__(self, report, proof):
        self.proof = proof
        self.new_tests = {test.name: test.result for test in proof.new_tests}
        names = {key: name for file in report.files for key, name in file.tests.items()}
        # By the test's name, or else by the file's.
        self.outcomes = {
            names.get(found.key, found.path): proof.change(found.key).outcome
            for found in findings_of(report, proof)
        }
