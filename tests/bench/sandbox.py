"""Measures the second back end against bubblewrap: `python -m tests.bench.sandbox`. Linux only."""

import argparse
import asyncio
import os
import random
import time
from contextlib import closing, nullcontext
from statistics import median
from unittest import mock

from tests.backlog.user import User, obedient
from tests.proof.projects import without_bubblewrap
from tests.support.harness import Workspace, finish
from tests.support.set_ups import impose
from tests.support.shells import OpenShell
from tests.support.strict_api import StrictApi

PACKAGES, FOLDERS, FILES = 1_000, 7, 7  # 49,000 files, as a real node_modules of 1 GB has
GIGABYTE = 10**9
IGNORED_FOLDERS = (300, 1_000)


async def start_commands(space):
    """Returns the seconds that a new sandbox's first command takes, and a later one."""
    times = []
    async with OpenShell(space.path) as shell:
        for _ in range(21):
            began = time.perf_counter()
            await shell.output("true")
            times.append(time.perf_counter() - began)
    return times[0], median(times[1:])


def commands(runs):
    with closing(Workspace()) as space, mock.patch.dict(os.environ, space.env, clear=True):
        for name in (".ssh", ".aws", ".cache", ".npm", *(f"folder-{n}" for n in range(60))):
            (space.home / name).mkdir()
        space.commit_all()
        found = {nullcontext: [], without_bubblewrap: []}
        for _ in range(runs + 1):
            for back_end, times in found.items():
                with back_end():
                    times.append(asyncio.run(start_commands(space)))
    for place, name in enumerate(("A new sandbox's first command", "A later command")):
        old, new = (1000 * median(t[place] for t in times[1:]) for times in found.values())
        print(f"{name}: bubblewrap {old:.1f} ms, Landlock {new:.1f} ms, {new / old:.2f}x")


def install_gigabyte(space):
    chance = random.Random(1)
    weights = [chance.lognormvariate(0, 2) for _ in range(PACKAGES * FOLDERS * FILES)]
    scale = GIGABYTE / sum(weights)
    for number, weight in enumerate(weights):
        folder = f"node_modules/p{number // (FOLDERS * FILES)}/f{number // FILES % FOLDERS}"
        space.write(f"{folder}/{number}.js", b"x" * int(weight * scale))


def install_folders(count):
    def install(space):
        for number in range(count):
            space.write(f"packages/p{number}/index.js", "")
            space.write(f"packages/p{number}/node_modules/left-pad/index.js", "x")

    return install


def goal(name, install, set_ups):
    """Times `queue run` until the agent's first command has run, and until the goal is achieved."""
    with closing(Workspace()) as space:
        space.write(".gitignore", "node_modules\n")
        install(space)
        space.commit_all()
        os.sync()
        usual = space.env
        for set_up in set_ups:
            space.env = dict(usual)
            impose(space, set_up)
            with StrictApi(obedient) as api:
                user = User(space, api)
                user.add("touch made", "--check", "test -e made")
                began = time.monotonic()
                outcome = finish(user.start("run"), 600)
                assert outcome.code == 0, outcome
                first, ended = api.agent[1].arrived - began, time.monotonic() - began
            print(f"{name}, {set_up}: first command after {first:.1f} s, ✓ after {ended:.1f} s")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.sandbox", description=__doc__)
    parser.add_argument("--only", choices=("commands", "gigabyte", "folders"))
    only = parser.parse_args().only
    print(f"Load {os.getloadavg()[0]:.1f} at the start.")
    if only in (None, "commands"):
        commands(runs=15)
    if only in (None, "gigabyte"):
        goal("1 GB of dependencies", install_gigabyte, ("bubblewrap", "refused"))
    for count in IGNORED_FOLDERS if only in (None, "folders") else ():
        goal(f"{count:,} ignored folders", install_folders(count), ("bubblewrap", "refused"))


if __name__ == "__main__":
    main()
