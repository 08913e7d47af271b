"""`python -m tests.chaos`: the chaos test over many seeds, or with --soak the long run."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.chaos import queue_scenario, scenario, soak


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=3, help="seeds to play at once")
    parser.add_argument("--soak", action="store_true")
    parser.add_argument("--queue", action="store_true", help="play backlogs of several goals")
    options = parser.parse_args()
    if options.soak:
        print("| Up to step | Median step, ms | Memory, MiB |\n|---|---|---|")
        for step, milliseconds, memory in soak.cycles():
            print(f"| {step:,} | {milliseconds:.1f} | {memory:.0f} |")
        return 0
    play = (queue_scenario if options.queue else scenario).play
    counts, failed = Counter(), 0
    seeds = range(options.first, options.first + options.seeds)
    with ProcessPoolExecutor(options.jobs) as pool:
        for seed, report in zip(seeds, pool.map(play, seeds), strict=True):
            print(f"seed {seed}: {'; '.join(report.problems) or 'ok'}", flush=True)
            counts += report.counts
            failed += bool(report.problems)
    print(", ".join(f"{name}: {number:,}" for name, number in sorted(counts.items())))
    print(f"{len(seeds) - failed} of {len(seeds)} seeds were achieved with no problem")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
