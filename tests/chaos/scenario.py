"""One seeded 200-step goal, with API faults, interrupts and kills, resumed until it ends.

The seed fixes the script of faults and blows. Where exactly a blow lands is left to timing.
"""

import os
import random
import re
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from tests.support.harness import Screen, Workspace, finish, until
from tests.support.strict_api import Reply, StrictApi, calls, http_error, say, verdict

STEPS = 200
WINDOW = 30_000  # small enough for several compactions
FAULT_RATE = 0.04
REFUSED_FAULTS = [
    http_error(429, "rate_limit_error", "Slow down", retry_after="0"),
    http_error(500, "api_error", "Oops"),
    http_error(529, "overloaded_error", "Overloaded"),
]
BROKEN_REPLIES = [
    *({"fault": fault} for fault in ("error_event", "drop", "early_end", "stall")),
    *({"stop_reason": reason} for reason in ("max_tokens", "schema_enforcement_failed")),
]


@dataclass
class Report:
    counts: Counter = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


class Storm:
    """The scripted server's side. Every tool call appends a number of its own to a log."""

    def __init__(self, seed, log, counts):
        self.random = random.Random(seed)
        self.log, self.counts = log, counts
        self.requests_until_blow = 0
        self.blow_due, self.gate = threading.Event(), threading.Event()
        self.serial = 0
        self.void = set()  # calls in broken replies, and calls that goaltui said were not run
        self.reported_run = set()
        self.texts_seen = set()
        self.lock = threading.Lock()

    def ran(self):
        return self.log.read_text().split() if self.log.exists() else []

    def respond(self, request):
        with self.lock:
            self._read(request)
            self.requests_until_blow -= 1
            if self.requests_until_blow == 0:
                self.blow_due.set()
            reply = self._reply(request)
        if self.blow_due.is_set():
            self.gate.wait(120)
        return reply

    def _read(self, request):
        self.texts_seen.update(re.findall(r"message-\d+", request.text))
        for result in request.results if not request.is_judge else ():
            serial = result["tool_use_id"].removeprefix("call_")
            if "was not run" in result["content"][0]["text"]:
                self.void.add(serial)
            elif not result["is_error"]:
                self.reported_run.add(serial)

    def _reply(self, request):
        finished = len(self.ran()) >= STEPS
        if request.is_judge:
            marks = [finished] * (1 + len(set(re.findall(r"subgoal-\d+", request.text))))
            reply = verdict("done" if finished else "continue", met=marks)
        elif request.asks_for_summary:
            self.counts["summary requests"] += 1
            reply = say("Numbers were logged.")
        elif finished or (request.results and self.random.random() < 0.05):
            reply = self.random.choice([say("So far, so good."), Reply()])
        else:
            reply = self._calls(self.random.choice([1, 1, 1, 3]))
        return self._spoiled(reply) if self.random.random() < FAULT_RATE else reply

    def _calls(self, number):
        serials = range(self.serial, self.serial + number)
        self.serial += number
        command = "echo {} >> log; setsid sleep 0.02 & seq 200"
        reply = calls(*(("bash", {"command": command.format(n)}) for n in serials))
        for block, serial in zip(reply.content, serials, strict=True):
            block["id"] = f"call_{serial}"
        return reply

    def _spoiled(self, reply):
        self.counts["API faults"] += 1
        self.void.update(b["id"].removeprefix("call_") for b in reply.content if "id" in b)
        fault = self.random.choice(REFUSED_FAULTS + BROKEN_REPLIES)
        if isinstance(fault, Reply):
            return fault
        return Reply(**{"content": reply.content, "stop_reason": reply.stop_reason, **fault})


class Run:
    """The user's side."""

    def __init__(self, seed, space):
        self.random = random.Random(-seed - 1)
        self.space, self.report = space, Report()
        self.storm = Storm(seed, space.path / "log", self.report.counts)
        self.accepted = 0
        space.env |= {"GOALTUI_STREAM_IDLE_TIMEOUT": "2", "GOALTUI_MAX_TURNS": "100"}
        space.env["GOALTUI_PERMISSIONS"] = "sandbox" if seed % 2 else "full"

    def play(self, api):
        arguments = ["Log the numbers"]
        while len(self.storm.ran()) < STEPS - 10:
            left = STEPS - len(self.storm.ran())
            self.storm.requests_until_blow = self.random.randint(1, min(left // 3, 60))
            self.storm.blow_due.clear()
            if arguments == ["--continue"] and self.random.random() < 0.4:
                self._blow_in_the_app(api)
            else:
                self._blow_in_run(api, arguments)
            self._expect_no_process()
            arguments = ["--continue"]
            if self.random.random() < 0.25:
                break
        self.storm.requests_until_blow = -1
        outcome = self.space.run(api.url, "--continue")
        self._expect_no_process()
        self._audit(api, outcome)

    def _blow_in_run(self, api, arguments):
        self.storm.gate.set()
        process = self.space.start(api.url, "run", "--json", *arguments)
        draining = threading.Thread(target=finish, args=(process, 300))
        draining.start()
        until(self.storm.blow_due.is_set, "the moment for a blow", 120)
        self._strike(process.pid, self.random.choice(["SIGINT", "SIGTERM", "SIGKILL", "SIGKILL"]))
        draining.join()

    def _blow_in_the_app(self, api):
        """The server holds its reply while input is typed and seen to be accepted."""
        self.storm.gate.clear()
        screen = Screen(self.space, api.url, "--continue")
        screen.see("Goal paused", footer=True, seconds=120)
        screen.press("C-r")
        until(self.storm.blow_due.is_set, "the moment for a blow", 120)
        self.accepted += 1
        screen.send(f"message-{self.accepted}")
        screen.send(f"/subgoal subgoal-{self.accepted}")
        screen.see(rf"Added subgoal \d+: subgoal-{self.accepted}", seconds=60)
        self.report.counts["inputs typed"] += 2
        self.storm.gate.set()
        if self.random.random() < 0.5:
            self.report.counts["Ctrl+C"] += 1
            screen.press("C-c")
        self._strike(screen.pid, self.random.choice(["SIGHUP", "SIGKILL", "SIGKILL"]))
        until(lambda: not _alive(screen.pid), "the app to end", 60)
        screen.tmux("kill-server")

    def _strike(self, pid, name):
        time.sleep(self.random.uniform(0, 0.03))
        self.report.counts[name] += 1
        with suppress(ProcessLookupError):
            os.kill(pid, signal.Signals[name])

    def _expect_no_process(self):
        try:
            until(lambda: not self.space.processes(), "every process to end", 20)
        except AssertionError:
            self.report.problems.append(f"process left: {self.space.processes()}")

    def _audit(self, api, outcome):
        storm, ran = self.storm, Counter(self.storm.ran())
        numbers = range(1, self.accepted + 1)
        found = {
            "refused request": api.violations,
            "tool call run twice": [serial for serial, times in ran.items() if times > 1],
            "untrue tool result": (storm.void & ran.keys()) | (storm.reported_run - ran.keys()),
            "input lost": [n for n in numbers if f"subgoal-{n}" not in api.judge[-1].text]
            + [n for n in numbers if f"message-{n}" not in storm.texts_seen],
            "not achieved": outcome.code and outcome.result,
        }
        self.report.problems += [f"{name}: {cases}" for name, cases in found.items() if cases]
        self.report.counts.update({"tool calls": ran.total(), "requests": len(api.requests)})


def _alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def play(seed):
    space = Workspace()
    run = Run(seed, space)
    try:
        with StrictApi(run.storm.respond, window=WINDOW) as api:
            run.play(api)
    except AssertionError as error:
        run.report.problems.append(f"stuck: {error}")
    finally:
        run.storm.gate.set()
        space.close()
    return run.report
