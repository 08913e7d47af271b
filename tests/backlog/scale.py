"""`python -m tests.backlog.scale`: what the queue costs in time and disk, on made-up projects."""

import argparse
import random
import re
import statistics
import subprocess
import time

from goaltui.backlog.keeping import size_of
from tests.backlog.bench import project
from tests.support.harness import finish
from tests.support.strict_api import approving, call, say

GOALS = 20


def one_file(request):
    if request.is_judge:
        return approving()
    name = re.search(r"file-\d+", request.text)[0]
    return say("Done.") if request.results else call("bash", command=f"echo made > {name}")


def fill(space, files, size):
    """Commits files of text that compresses about as well as source does."""
    chance = random.Random(0)
    words = [chance.randbytes(4).hex() for _ in range(2_000)]
    for number in range(files):
        lines = (" ".join(chance.choices(words, k=5)) for _ in range(size // 45))
        space.write(f"src/{number // 100}/{number}.txt", "\n".join(lines))
    space.git("config", "gc.auto", "0")  # it would run in the background
    space.commit_all()
    space.git("gc", "-q")


def timed(action, *arguments):
    began = time.monotonic()
    outcome = action(*arguments)
    assert getattr(outcome, "code", 0) == 0, outcome
    return time.monotonic() - began


def waiting(runs):
    """Twenty one-file goals on a project of 20 MB: what they keep, and how quickly they land."""
    with project(one_file, "sandbox") as user:
        space = user.space
        fill(space, 1_000, 20_000)
        size, before = size_of(space.path / "src"), size_of(space.root)
        (space.root / "list.md").write_text("".join(f"- Make file-{n}\n" for n in range(GOALS)))
        user.queue("add", "--file", "../list.md", "--check", "ls file-*")
        assert finish(user.start("run"), 3_600).code == 0
        kept = size_of(space.root) - before
        yield f"{GOALS} waiting goals keep", f"{kept / 1e6:.1f} MB, {kept / size:.2f}x", "2x"
        yield f"Landing {GOALS} goals", f"{timed(user.queue, 'merge', '--all'):.1f} s", "5 s"


def large(runs):
    """A goal's start, until its first request, and its merge, among 30,000 files."""
    asked = []

    def respond(request):
        asked.append(time.monotonic())
        return one_file(request)

    with project(respond, "sandbox") as user:
        space, taken = user.space, {"git": [], "start": [], "merge": [], "moved": []}
        fill(space, 30_000, 2_000)
        for number in range(2 * runs):
            subprocess.run(["sync"])
            taken["git"].append(timed(space.git, "worktree", "add", "-qd", f"../plain-{number}"))
            goal = user.queue("add", f"Make file-{number}", "--check", "true").stdout.strip()
            subprocess.run(["sync"])
            asked.clear()
            began = time.monotonic()
            assert finish(user.start("run"), 600).code == 0
            taken["start"].append(asked[0] - began)
            if number % 2:
                user.commit(f"newer-{number}", "")
            subprocess.run(["sync"])
            taken["moved" if number % 2 else "merge"].append(timed(user.queue, "merge", goal))
        git, *others = map(statistics.median, taken.values())
    yield "`git worktree add` of 30,000 files", f"{git:.1f} s", ""
    names = "A goal's start there", "Its merge", "Its merge, after your branch has moved"
    for name, seconds in zip(names, others, strict=True):
        yield name, f"{seconds:.1f} s, {seconds / git:.2f}x", "2x"


def monorepo(runs):
    """One goal from its start to its merge, beside 1,000 ignored folders that its check needs."""
    with project(one_file, "sandbox") as user:
        user.space.write(".gitignore", "node_modules\n")
        for number in range(1_000):
            user.space.write(f"packages/{number}/index.js", "")
            user.space.write(f"packages/{number}/node_modules/dep.js", "")
        user.space.commit_all()
        check = "test $(ls packages/*/node_modules/dep.js | wc -l) = 1000"
        user.queue("add", "Make file-0", "--check", check, "--max-turns", "1")
        seconds = timed(user.queue, "run") + timed(user.queue, "merge", "1")
    yield "A goal and its merge, with 1,000 ignored folders", f"{seconds:.1f} s", ""


def main():
    parts = {part.__name__: part for part in (waiting, large, monorepo)}
    parser = argparse.ArgumentParser(prog="python -m tests.backlog.scale", description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--runs", type=int, default=3, help="of the large project's merges")
    options = parser.parse_args()
    print("| Figure | Measured | Target |\n|---|---|---|")
    for name in [options.only] if options.only else parts:
        for row in parts[name](options.runs):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
