"""Times a copy of a large workspace against `git worktree add`.

python -m tests.proof.benchmark [--files 50000] [--megabytes 1000] [--rounds 5]
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from goaltui.sandbox import choice as mounting
from tests.proof.projects import Project, without_bubblewrap

DEPENDENCY_BYTES = 40_000  # of each file


def make_workspace(folder, files, megabytes):
    for number in range(files):
        file = folder / f"src/{number // 100}/{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"def value():\n    return {number}\n" * 40)
    for number in range(megabytes * 10**6 // DEPENDENCY_BYTES):
        file = folder / f"node_modules/{number // 50}/{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.urandom(DEPENDENCY_BYTES))
    project = Project(folder, {".gitignore": "node_modules/\n"})
    project.shell("git init -q && git add -A")
    project.shell("git -c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm Start && git gc -q")
    return project


def time_worktree(project):
    began = time.monotonic()
    project.shell("git worktree add -q --detach ../worktree")
    seconds = time.monotonic() - began
    project.shell("git worktree remove --force ../worktree")
    return seconds


def time_copy(project, mounted):
    """Returns the time until the first command in the copy has finished."""

    async def measure():
        async with project.copies(sandboxed=mounted) as copies:
            began = time.monotonic()
            async with copies.open(project.baseline) as copy:
                assert (await copy.run("test -e src/0/0.py -a -e node_modules/0/0.js")).passed
                return time.monotonic() - began

    with nullcontext() if mounted else without_bubblewrap():
        return asyncio.run(measure())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("files", 50_000), ("megabytes", 1_000), ("rounds", 5)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    ways = {"git worktree add": time_worktree}
    if mounting.abilities().mounts:
        ways["copy, with bubblewrap"] = lambda project: time_copy(project, mounted=True)
    ways["copy, without bubblewrap"] = lambda project: time_copy(project, mounted=False)
    with tempfile.TemporaryDirectory() as top:
        os.environ["XDG_STATE_HOME"] = f"{top}/state"
        project = make_workspace(Path(top, "project"), options.files, options.megabytes)
        times = {name: [] for name in ways}
        for _ in range(options.rounds):
            for name, measure in ways.items():
                subprocess.run(
                    "sync", check=True
                )  # so that no round pays for the last one's writes
                times[name].append(measure(project))
    for name, seconds in times.items():
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(f"{name:26} median {statistics.median(seconds):.2f} s ({spread})")


if __name__ == "__main__":
    main()
