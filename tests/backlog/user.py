"""A user of `goaltui queue`, and a model that runs the shell command that a goal quotes."""

import json
import re
from contextlib import suppress

import psutil

from tests.support.harness import finish
from tests.support.strict_api import call, say, verdict


def obedient(request):
    """Runs the last «command» in what it was just told. The judge finds a STUCK goal blocked."""
    if request.is_judge:
        blocked = "STUCK" in request.text and "UNSTUCK" not in request.text
        return verdict("blocked") if blocked else verdict("done", met=[True] * 9)
    commands = re.findall("«(.+?)»", request.latest)
    if commands and not any(not result["is_error"] for result in request.results):
        return call("bash", command=commands[-1])
    return say("Finished.")


def kill_everything(runner):
    """Kills a process and all that it has started, as a power cut would."""
    with suppress(psutil.Error):
        top = psutil.Process(runner.pid)
        for process in (top, *top.children(recursive=True)):
            with suppress(psutil.Error):
                process.kill()


class User:
    def __init__(self, space, api):
        self.space, self.api = space, api

    def start(self, *arguments):
        return self.space.start(self.api.url, "queue", *arguments)

    def queue(self, *arguments):
        return finish(self.start(*arguments))

    def add(self, command, *arguments):
        added = self.queue("add", f"Run «{command}»", *arguments)
        assert added.code == 0, added.stderr
        return added.stdout.strip()

    def run(self, *arguments):
        outcome = self.queue("run", *arguments)
        assert outcome.code == 0, outcome.stdout + outcome.stderr

    def goals(self):
        return json.loads(self.queue("--json").stdout)

    def states(self):
        return [(goal["status"], goal["reason"]) for goal in self.goals()]

    def file(self, goal_id, name):
        return self.space.git("show", f"{self.goals()[int(goal_id) - 1]['branch']}:{name}")

    def commit(self, name, content):
        self.space.write(name, content)
        self.space.git("add", name)
        self.space.git("commit", "-qm", f"Change {name}")

    def worktrees(self):
        return self.space.git("worktree", "list").splitlines()[1:]
