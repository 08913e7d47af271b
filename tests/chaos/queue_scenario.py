"""One seeded backlog, worked through by two runners at once under kills and API faults.

Every goal adds a line to one file, so combining sends all but the first back. Landing is killed.

The seed fixes the goals, the faults and the blows. Where exactly a blow lands is left to timing.
"""

import os
import random
import re
import signal
import threading
import time
from collections import defaultdict
from contextlib import suppress

import psutil

from tests.backlog.user import User, kill_everything
from tests.chaos.scenario import BROKEN_REPLIES, REFUSED_FAULTS, Report
from tests.support.harness import Workspace, finish, until
from tests.support.strict_api import Reply, StrictApi, approving, call, say, verdict

GOALS = 4
STEPS = 4
ROUNDS = 2  # of two runners and two blows each, before the last two runners are left alone
FAULT_RATE = 0.08
BLOWS = ("kill -9 of a runner", "kill -9 of all", "kill -9 of a goal", "SIGINT", "queue stop")
NOTE = "(grep -x 'log-.' CHANGES; echo log-{}) | awk '!seen[$0]++' > new; mv new CHANGES"
LANDINGS = 2  # that are struck, before the last is left alone


class Server:
    """Has each goal append numbers to a log of its own. No number is ever given out twice."""

    def __init__(self, seed, counts):
        self.random, self.counts = random.Random(seed), counts
        self.serial = 0
        self.reported = defaultdict(set)  # for each goal, the calls that it said had run
        self.asked = threading.Event()
        self.lock = threading.Lock()

    def respond(self, request):
        with self.lock:
            self.asked.set()
            reply = self._reply(
                re.search(r"(?:Goal:\n|0\. )Fill log-(\d+)", request.text)[1], request
            )
            if self.random.random() >= FAULT_RATE:
                return reply
            self.counts["API faults"] += 1
            fault = self.random.choice(REFUSED_FAULTS + BROKEN_REPLIES)
            if isinstance(fault, Reply):
                return fault
            return Reply(**{"content": reply.content, "stop_reason": reply.stop_reason, **fault})

    def _reply(self, goal, request):
        if request.is_judge:
            return approving() if len(self.reported[goal]) >= STEPS else verdict("continue")
        ran = (result["tool_use_id"] for result in request.results if not result["is_error"])
        ran = {name.removeprefix("call_") for name in ran}
        self.reported[goal].update(filter(str.isdecimal, ran))
        if len(self.reported[goal]) >= STEPS and not any(name.startswith("note") for name in ran):
            self.serial += 1
            reply = call("bash", command=NOTE.format(goal))
            reply.content[0]["id"] = f"call_note{self.serial}"
            return reply
        if len(self.reported[goal]) >= STEPS:
            return say("Logged.")
        self.serial += 1
        reply = call("bash", command=f"echo {self.serial} >> log-{goal}; setsid sleep 0.05 & wait")
        reply.content[0]["id"] = f"call_{self.serial}"
        return reply


def play(seed):
    space, report = Workspace(), Report()
    server = Server(seed, report.counts)
    space.env |= {"GOALTUI_STREAM_IDLE_TIMEOUT": "2"}
    space.env["GOALTUI_PERMISSIONS"] = "sandbox" if seed % 2 else "full"
    try:
        with StrictApi(server.respond) as api:
            _play(random.Random(-seed - 1), User(space, api), server, report)
        report.counts["requests"] += len(api.requests)
        report.problems += api.violations
    except AssertionError as error:
        report.problems.append(str(error))
    finally:
        space.close()
    return report


def _play(chance, user, server, report):
    _set_up(chance, user)
    before = _checkout(user.space)
    for _ in range(ROUNDS):
        server.asked.clear()
        runners = [user.start("run", "--jobs", str(chance.randint(2, 3))) for _ in range(2)]
        # Some blows must land while a worktree is being made, before any request.
        if chance.random() < 0.5:
            until(lambda rs=runners: any(map(_children, rs)) or _ended(rs), "a goal", 120)
        else:
            until(lambda rs=runners: server.asked.is_set() or _ended(rs), "a request", 120)
        for runner in runners:
            time.sleep(chance.uniform(0, 0.6))
            _strike(chance.choice(BLOWS), runner, user, report.counts)
        for runner in runners:
            finish(runner)
    last = [finish(runner) for runner in [user.start("run"), user.start("run")]]
    assert [outcome.code for outcome in last] == [0, 0], last[0].stdout
    _check_goals(user, server)
    until(lambda: not user.space.processes(), "every process to end", 10)
    assert user.worktrees() == [], "a worktree is left"
    assert not list(user.space.home.glob(".local/share/goaltui/worktrees/*/*")), "a folder is left"
    assert _checkout(user.space) == before, "the user's checkout changed"
    _land(chance, user, report.counts)


def _land(chance, user, counts):
    space, asked = user.space, len(user.api.requests)
    if chance.random() < 0.5:  # then the checks run again
        space.git("commit", "-qm", "Stage", "staged.txt")
    status, start = space.git("status", "--porcelain"), space.git("rev-parse", "HEAD")
    # A slow filter gives the blows time to land while git is changing the user's files.
    space.write(".git/info/attributes", "log-* filter=slow\n")
    space.git("config", "filter.slow.smudge", "sleep 0.05; cat")
    for _ in range(LANDINGS):
        merge = user.start("merge", "--all")
        sign = chance.choice((".git/goaltui-landing", "log-1", f"log-{GOALS}"))
        until(lambda m=merge, s=sign: space.has(s) or _ended([m]), "the landing", 120)
        _strike(
            chance.choice(("kill -9 of a runner", "kill -9 of all", "SIGINT")), merge, user, counts
        )
        finish(merge)
    last = user.queue("merge", "--all")
    assert last.code == 0, last.stdout + last.stderr
    assert user.states() == [("merged", None)] * GOALS, "a goal did not land"
    assert space.git("rev-list", "--count", f"{start}..") == str(GOALS), "a goal landed twice"
    logs = [f"log-{number}" for number in range(1, GOALS + 1)]
    assert sorted(space.read("CHANGES").split()) == logs, "a line of the changelog was lost"
    assert space.git("status", "--porcelain") == status, "landing changed the user's work"
    assert len(user.api.requests) == asked and user.worktrees() == []
    counts["conflicts sent back"] += sum("Problem: " in each.latest for each in user.api.agent)


def _set_up(chance, user):
    space = user.space
    space.write(".gitignore", "node_modules/\n")
    space.write("edited.txt", "committed")
    space.write("CHANGES", "")
    space.commit_all()
    for name in ("edited.txt", "staged.txt", "untracked.txt", "node_modules/package.js"):
        space.write(name, "the user's own")
    space.git("add", "staged.txt")
    lines = []
    for number in range(1, GOALS + 1):
        lines += [f"- Fill log-{number}", f"  - check: `grep -x log-{number} CHANGES`"]
        lines += [f"  - after: {other}" for other in range(1, number) if chance.random() < 0.25]
    (space.root / "list.md").write_text("\n".join(lines))
    assert user.queue("add", "--file", "../list.md").code == 0


def _strike(blow, runner, user, counts):
    if runner.poll() is not None:
        return
    with suppress(ProcessLookupError, psutil.Error, IndexError):  # its target has just ended
        match blow:
            case "kill -9 of a runner":
                runner.kill()
            case "kill -9 of all":
                kill_everything(runner)
            case "kill -9 of a goal":
                _children(runner)[0].kill()
            case "SIGINT":  # while Python itself starts, that would print a traceback
                until(lambda: _ended([runner]) or _has_started(runner, user), "the start", 60)
                os.killpg(runner.pid, signal.SIGINT)
            case "queue stop":
                assert user.queue("stop").code == 0, "queue stop failed"
        counts[blow] += 1


def _has_started(runner, user):
    files = psutil.Process(runner.pid).open_files()
    return any(each.path.startswith(str(user.space.home)) for each in files)


def _check_goals(user, server):
    space, goals = user.space, user.goals()
    assert [goal["status"] for goal in goals] == ["achieved"] * GOALS, "a goal was lost"
    journals = {path.stem for path in space.home.rglob("sessions/*.jsonl") if path.stat().st_size}
    assert journals == {goal["session"] for goal in goals}, "a goal had two sessions"
    for goal in goals:
        ran = space.git("show", f"{goal['branch']}:log-{goal['id']}").split()
        assert len(ran) == len(set(ran)), f"goal {goal['id']} ran a step twice"
        assert server.reported[goal["id"]] <= set(ran), f"goal {goal['id']} lost a step"
        subjects = space.git("log", "--format=%s", goal["branch"]).splitlines()
        assert subjects.count(goal["goal"]) == 1, f"goal {goal['id']} was committed twice"


def _checkout(space):
    files = [p for p in space.path.rglob("*") if p.is_file() and ".git" not in p.parts]
    files += [space.path / ".git" / name for name in ("index", "HEAD", "refs/heads/main")]
    return {file: file.read_bytes() for file in files}


def _children(runner):
    """Returns the goals' processes, which are forks of the runner and so have its name."""
    with suppress(psutil.Error):
        parent = psutil.Process(runner.pid)
        return [child for child in parent.children() if child.name() == parent.name()]
    return []


def _ended(runners):
    return all(runner.poll() is not None for runner in runners)
