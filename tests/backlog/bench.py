"""`python -m tests.backlog.bench`: the queue's speed and memory, against the scripted server."""

import argparse
import re
import statistics
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress

import psutil

from tests.backlog.user import User
from tests.support.harness import Screen, Workspace, finish, until
from tests.support.strict_api import StrictApi, call, say, verdict

MIB = 2**20


@contextmanager
def project(respond, permissions="full"):
    space = Workspace()
    space.env["GOALTUI_PERMISSIONS"] = permissions
    space.commit_all()
    try:
        with StrictApi(respond) as api:
            yield User(space, api)
    finally:
        space.close()


def add_goals(user, number):
    text = "".join(f"- Fill log-{each}\n" for each in range(number))
    (user.space.root / "list.md").write_text(text)
    assert user.queue("add", "--file", "../list.md", "--check", "test -s log").code == 0


def slow_model(steps, seconds):
    taken = Counter()

    def respond(request):
        time.sleep(seconds)
        if request.is_judge:
            return verdict("done")
        taken[goal := re.search(r"log-\d+", request.text)[0]] += 1
        return (
            call("bash", command=f"echo {taken[goal]} >> log")
            if taken[goal] <= steps
            else say("Done.")
        )

    return respond


def run_goals(number, steps, seconds, permissions):
    """Returns the seconds that the run took, and the peak RSS and PSS of one goal's processes."""
    with project(slow_model(steps, seconds), permissions) as user:
        add_goals(user, number)
        began, rss, pss = time.monotonic(), 0, 0
        runner = user.start("run", "--jobs", str(number))
        parent = psutil.Process(runner.pid)
        while runner.poll() is None:
            with suppress(psutil.Error):
                for goal in parent.children()[:1]:
                    tree = [each.memory_full_info() for each in (goal, *goal.children(True))]
                    rss = max(rss, sum(each.rss for each in tree))
                    pss = max(pss, sum(each.pss for each in tree))
            with suppress(subprocess.TimeoutExpired):
                runner.wait(1)
        assert finish(runner).code == 0
        return time.monotonic() - began, rss / MIB, pss / MIB


def seconds_until(screen, pattern, since):
    while not re.search(pattern, screen.text):
        assert time.monotonic() < since + 60, screen.text
    return time.monotonic() - since


def launch_and_attach(runs):
    """Returns the median seconds until a new session, and an attached one, shows its status."""
    with project(lambda _: call("bash", command="sleep 600")) as user:
        add_goals(user, 1)
        user.run("--detach")
        until(lambda: user.space.processes("sleep"), "the goal to start")
        timings = {(): [], ("attach",): []}
        for _ in range(runs):
            for arguments, taken in timings.items():
                screen = Screen(user.space, user.api.url, *arguments)
                taken.append(seconds_until(screen, "opus", screen.started))
                screen.tmux("kill-server")
        return [statistics.median(taken) for taken in timings.values()]


def board_key(goals, presses):
    """Returns the median milliseconds from an arrow key until the board is drawn again."""
    with project(slow_model(0, 0)) as user:
        add_goals(user, goals)
        screen = Screen(user.space, user.api.url)
        screen.see("opus")
        screen.send("/queue")
        screen.see("log-4")
        taken = []
        for key in ("Down", "Up") * (presses // 2):
            before, began = screen.tmux("capture-pane", "-ep"), time.monotonic()
            screen.press(key)
            while screen.tmux("capture-pane", "-ep") == before:
                assert time.monotonic() < began + 60, screen.text
            taken.append(time.monotonic() - began)
            time.sleep(0.1)
        return 1000 * statistics.median(taken)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.backlog.bench", description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=1, help="that the model takes a reply")
    parser.add_argument("--permissions", default="sandbox")
    options = parser.parse_args()
    one, eight = (run_goals(n, options.steps, options.seconds, options.permissions) for n in (1, 8))
    launch, attach = launch_and_attach(5)
    few, many = board_key(5, 40), board_key(200, 40)
    times = f"{eight[0]:.1f} s; {one[0]:.1f} s ({eight[0] / one[0]:.2f}x)"
    for row in (
        ("Figure", "Measured", "Target"),
        ("---", "---", "---"),
        ("Eight goals at once; one goal", times, "1.5x"),
        ("Peak memory of one goal: RSS; PSS", f"{eight[1]:.0f}; {eight[2]:.0f} MiB", "80 MiB"),
        ("Attaching; launching", f"{attach:.2f} s; {launch:.2f} s", "no slower"),
        ("A key on a board of 200 goals; of 5", f"{many:.0f} ms; {few:.0f} ms", "as quick"),
    ):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
