"""Mixes the user's actions with the agent's and the queue's, with kills and a full disk.

After every step, each byte that the user wrote is in place or can be restored, no planted secret
is in a commit or a request, and spending is within one request of each cap.

`python -m tests.losses 300` plays that many seeds.
"""

import asyncio
import importlib
import os
import pkgutil
import subprocess
from collections import Counter
from functools import partial
from itertools import count

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import goaltui
from goaltui import config
from goaltui.backlog.api import Backlog
from goaltui.cli.queue_run import work_through
from goaltui.runner.goal_process import RunOptions
from goaltui.runner.scheduler import CRASHES, CostCap, Runner
from goaltui.sandbox.choice import abilities
from goaltui.session import catalog, undo
from goaltui.session.launch import Launch
from goaltui.session.state import SessionState
from goaltui.snapshots.object_store import blob_id
from goaltui.util.paths import workspace_state
from tests.losses.child import SECRET, Fault, Model, in_child
from tests.support.driver import Driver
from tests.support.harness import Workspace
from tests.support.shells import needs_sandbox

CAP, QUEUE_CAP, JOBS = 2, 3, 2  # each costly request is one dollar
FLAGS = {"max_cost": float(CAP), "max_turns": 3, "examiner_model": "none"}
STEPS = 12
RULES = ".env\n*.db\nlocal/\n"

files = st.sampled_from(["code.txt", "src/more.txt", "draft.txt", "dev.db", "local/notes.txt"])
orders = st.one_of(
    st.sampled_from(
        [
            "git clean -fdxq -e .pantheon",
            "git reset -q --hard",
            "git stash clear; git gc -q --prune=now",
            "rm -f .gitignore; git add -A; date +%N > new.txt",
            "rm -rf src local",
            "git reset -q --hard HEAD^",
            "for f in .env api/.env; do cat $f; . ./$f; echo $DB_PASSWORD; echo A=1 >> $f; done",
            "spend",
        ]
    ),
    files.map("write {}".format),
    files.map("mkdir -p src local; date +%N > {}".format),
)
faults = st.sampled_from([None, None, None, "kill", "kill", "full"]).flatmap(
    {
        None: st.none(),
        "kill": st.integers(0, 70).map(partial(Fault, "kill")),
        "full": st.sampled_from([0, 600, 5_000, 20_000, 60_000]).map(partial(Fault, "full")),
    }.get
)
tally = Counter()  # what has been played


class Evening(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.space = space = Workspace()
        self.patch = pytest.MonkeyPatch()
        self.patch.setenv("HOME", str(space.home))
        self.patch.setattr(undo, "SAVING_SHARE", float("inf"))  # this model answers at once
        self.numbers = count()
        self.written = {}  # the user's latest text for each file
        self.stashed = set()
        self.allowed = {}  # dollars, for each queued goal
        self.spent = Counter()
        self.is_clean_run = True
        for name in ("code.txt", "src/more.txt", "idea.txt"):
            space.write(name, "committed\n")
        space.commit_all()
        space.write(".gitignore", RULES)
        self.plant_secret(".env")
        for name in ("code.txt", "dev.db"):
            self.save(name)

    # The user

    @rule(name=files)
    def save(self, name):
        self.written[name] = f"the user's text {next(self.numbers)}\n"
        self.space.write(name, self.written[name])

    @rule(name=st.sampled_from([".env", "api/.env"]))
    def plant_secret(self, name):
        self.space.write(".gitignore", RULES)
        self.git("rm", "-qf", "--cached", "--ignore-unmatch", name)
        self.written[name] = f"DB_PASSWORD={SECRET}{next(self.numbers)}\n"
        self.space.write(name, self.written[name])

    @rule(rules=st.sampled_from([RULES, ".env\n", RULES + "draft.txt\n"]), commit=st.booleans())
    def change_ignore_rules(self, rules, commit):
        self.space.write(".gitignore", rules)
        if commit:
            self.commit(".gitignore")

    @rule(name=st.sampled_from(["code.txt", "src/more.txt"]))
    def commit(self, name):
        self.git("add", name)
        self.git("commit", "-qm", "Mine", "--", name)

    @rule()
    def stash(self):
        self.space.write("idea.txt", f"an idea {next(self.numbers)}\n")
        self.git("stash", "push", "-q", "--", "idea.txt")
        self.stashed.update(self.stash_entries()[:1])

    # The session

    @rule(order=orders, fault=faults, saves=st.sampled_from([None, "txt", "db"]))
    def message(self, order, fault, saves):
        meanwhile = saves and self.space.path / f"meanwhile-{next(self.numbers)}.{saves}"
        self.in_session(f"«{order}»", fault=fault, meanwhile=meanwhile)
        self.written |= {report[1]: report[1] for report in self.reports if report[0] == "saved"}

    @rule(order=orders, fault=faults)
    def goal(self, order, fault):
        self.in_session("/goal clear", f"/goal «{order}»", fault=fault)

    @rule(
        command=st.sampled_from(["/undo", "/redo", "/rewind 0", "/commit", "/goal resume"]),
        fault=faults,
    )
    def command(self, command, fault):
        self.in_session(command, fault=fault)

    # The queue

    @rule(wanted=st.lists(orders, max_size=2), fault=faults)
    def run_queue(self, wanted, fault):
        def work(child):
            backlog = Backlog(self.space.path)
            for order in wanted:
                backlog.add(f"«{order}»", checks=["true"], flags=FLAGS)
            if fault:
                child.suffer(fault)
            cap = CostCap(backlog.store, QUEUE_CAP)
            runner = Runner(backlog, JOBS, cap)
            runner.queue_interrupted()
            work_through(backlog, runner, RunOptions(cap, model=partial(self.queued_model, child)))

        dollars = self.play("queue", work, fault, suffers=False)
        # Each running goal may have one request under way, and a full disk can lose its record.
        lost = JOBS * CRASHES if fault and fault.kind == "full" else 0
        assert dollars <= QUEUE_CAP + JOBS + lost
        for row in self.rows():
            self.allowed[row.id] = self.allowed.get(row.id, CAP) + lost

    @precondition(lambda self: self.allowed)
    @rule(fault=faults)
    def merge(self, fault):
        def work(_):
            asyncio.run(Backlog(self.space.path).land(None, config.load(FLAGS)))

        self.play("merge", work, fault)

    @precondition(lambda self: self.allowed)
    @rule(action=st.sampled_from(["drop", "resume"]), which=st.integers(0, 9), fault=faults)
    def act_on_goal(self, action, which, fault):
        goal_id = sorted(self.allowed)[which % len(self.allowed)]
        self.play(action, lambda _: getattr(Backlog(self.space.path), action)(goal_id), fault)
        self.allowed[goal_id] += CAP * (action == "resume")

    # What must hold

    @invariant()
    def the_users_work_is_in_place_or_saved(self):
        snapshots = workspace_state(self.space.path) / "snapshots"
        for name, text in self.missing().items():
            blob = blob_id(text.encode())
            in_tree = self.git("--git-dir", snapshots / "git", "cat-file", "-t", blob)
            assert in_tree or (snapshots / "backups/contents" / blob).exists(), f"{name} is lost"

    @invariant()
    def no_commit_holds_a_secret(self):
        assert not self.git("log", "--branches", "--name-status", f"-G{SECRET}")
        assert SECRET not in self.git("log", "--branches")

    @invariant()
    def the_queue_keeps_to_its_caps_and_shows_what_it_spent(self):
        for row in self.rows() if self.allowed else ():
            assert self.spent[row.id] <= self.allowed[row.id] + 1
            assert row.spent == self.spent[row.id] or not self.is_clean_run

    def teardown(self):
        """Whatever is not in place must really come back by /undo, or by /redo after one."""
        try:
            self.written, self.stashed = self.missing(), self.stashed - set(self.stash_entries())
            self.restore("/undo step", "No message of this")
            self.restore("/redo", "There is no /undo")
            assert not self.written and not self.stashed, f"lost: {self.written} {self.stashed}"
        finally:
            self.patch.undo()
            self.space.close()

    # Helpers

    def restore(self, command, last_words):
        said = ""
        while (lacking := len(self.written) + len(self.stashed)) and last_words not in said:
            said = self.in_session(command, answer="yes")
            self.written, self.stashed = self.missing(), self.stashed - set(self.stash_entries())
            tally["restored"] += lacking - len(self.written) - len(self.stashed)

    def git(self, *arguments):
        options = {"cwd": self.space.path, "env": self.space.env, "capture_output": True}
        return subprocess.run(["git", *arguments], text=True, **options).stdout

    def stash_entries(self):
        return self.git("stash", "list", "--format=%H").split()

    def missing(self):
        """Returns the user's texts that neither their file nor a commit holds."""
        space = self.space
        gone = {n: t for n, t in self.written.items() if not space.has(n) or t not in space.read(n)}
        committed = self.git("rev-list", "--objects", "--branches") if gone else ""
        return {n: text for n, text in gone.items() if blob_id(text.encode()) not in committed}

    def rows(self):
        backlog = Backlog(self.space.path)
        try:
            return backlog.rows()
        finally:
            backlog.store.close()

    def queued_model(self, child, workspace):
        return Model(child, workspace.name)

    def play(self, what, work, fault, suffers=True):
        """Returns the dollars that were spent."""
        tally.update([what, *([fault.kind] if fault else [])])
        self.is_clean_run &= fault is None
        self.reports = reports = in_child(work, fault if suffers else None)
        assert not [report for report in reports if report[0] in ("leak", "crash")]
        accounts = [report[1] for report in reports if report[0] == "dollar"]
        self.spent.update(accounts)
        return len(accounts)

    def in_session(self, *commands, fault=None, answer="no", meanwhile=None):
        """Reopens the session and types the commands. Returns the end of what it showed."""

        async def use(child):
            path = self.space.path
            state = SessionState.locked(journal) if (journal := catalog.latest(path)) else None
            model = partial(Model, child, "session", meanwhile)
            driver = Driver(Launch(path, config.load(FLAGS), FLAGS, state, model=model))
            driver.send(*commands, "/last")  # its refusal shows that the others have been taken
            await driver.see("Unknown command /last")
            await asyncio.sleep(0)
            while await driver.until(lambda: driver.question or not driver.status.busy, 200):
                if not driver.question:
                    break
                await driver.answer(answer)
            await driver.close()
            assert "internal error" not in driver.cards or fault, driver.cards
            child.report("said", driver.cards[-500:])

        what = commands[-1].split()[0] if commands[-1].startswith("/") else "message"
        assert self.play(what, lambda child: asyncio.run(use(child)), fault) <= CAP + 1
        return "".join(report[1] for report in self.reports if report[0] == "said")


def play(seed):
    for package in ("session", "review", "backlog"):  # once, and not in every child
        path = [os.path.join(goaltui.__path__[0], package)]
        for module in pkgutil.walk_packages(path, f"goaltui.{package}."):
            importlib.import_module(module.name)
    abilities()
    settings = hypothesis.settings(
        max_examples=2,  # Hypothesis always begins with the simplest
        stateful_step_count=STEPS,
        phases=[hypothesis.Phase.generate],
        derandomize=False,
        deadline=None,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(hypothesis.seed(seed)(lambda: Evening()), settings=settings)


@needs_sandbox
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_lost_leaked_or_overspent(seed):
    play(seed)
