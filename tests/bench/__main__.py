"""Measures goaltui, and pi beside it, in a real pty against the scripted API. Linux only."""

import argparse
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from statistics import median

import psutil

from goaltui.util.text import count
from tests.bench import figures, scenarios
from tests.bench.figures import BENCHMARKS, Benchmark
from tests.bench.programs import Goaltui, Pi, Program
from tests.bench.scenarios import Readings
from tests.bench.terminal import COLUMNS, ROWS
from tests.support.harness import Workspace


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("--pi", type=_executable, metavar="PATH", help="pi's command")
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be repeated")
    parser.add_argument("--runs", type=_positive, default=5, metavar="N", help="default: 5")
    options = parser.parse_args(words)
    pi = Pi(options.pi) if options.pi else None
    print(_conditions(pi, options.runs), end="\n\n")
    rows = _rows([BENCHMARKS[name] for name in options.only or BENCHMARKS], pi, options.runs)
    for line in figures.table(rows, with_peer=pi is not None):
        print(line, flush=True)


def _rows(chosen: list[Benchmark], pi: Pi | None, runs: int) -> Iterator[dict[str, str]]:
    everyone: list[Program] = [Goaltui(), pi] if pi else [Goaltui()]
    for program in everyone:
        scenarios.warm_up(program)
    for benchmark in chosen:
        programs = everyone if benchmark.with_peer else everyone[:1]
        times = 1 if benchmark.once else runs
        rounds = [[benchmark.run(program) for program in programs] for _ in range(times)]
        ours, *peer = map(_medians, zip(*rounds, strict=True))
        for figure in benchmark.figures:
            yield figures.row(figure, ours, peer[0] if peer else {})


def _medians(runs: Sequence[Readings]) -> Readings:
    return {name: median(run[name] for run in runs) for name in runs[0]}


def _conditions(pi: Pi | None, runs: int) -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = [f"{name} {version(name)}" for name in ("goaltui", "textual", "anthropic")]
    versions += [f"Python {platform.python_version()}"]
    if pi:
        versions += [f"pi {_version_of(pi.path)}", f"Node {_version_of('node')}"]
    return (
        f"{named[1] if named else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release()}, "
        f"load {os.getloadavg()[0]:.1f} at the start.\n{', '.join(versions)}.\n"
        f"Medians of {count(runs, 'run')}, taken in turn, in a {COLUMNS}x{ROWS} pty. "
        "CPU and memory (RSS) are summed over the process tree."
    )


def _version_of(command: str) -> str:
    with closing(Workspace()) as space:
        return subprocess.check_output(
            [command, "--version"],
            cwd=space.path,
            env=space.env | {"PI_OFFLINE": "1"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            text=True,
        ).strip()


def _executable(word: str) -> str:
    if not (found := shutil.which(word)):
        raise argparse.ArgumentTypeError(f"{word} is not a program")
    return os.path.abspath(found)


def _positive(word: str) -> int:
    if not word.isdecimal() or not int(word):
        raise argparse.ArgumentTypeError(f"{word} is not a whole number above 0")
    return int(word)


if __name__ == "__main__":
    main()
