"""Times `goaltui verify` against the project's own suite, on real commits that change tests.

Both start in a fresh checkout of the commit, and `verify` knows nothing of the commit before it.
"""

import argparse
import statistics
import subprocess
import sys
import time
from itertools import islice

from tests.evals.replay import add_project_arguments, open_project
from tests.support.harness import finish

NO_MODEL = "http://127.0.0.1:9"  # `verify` asks no model unless it is told to


def seconds(project, commit):
    """Returns the suite's time and that of `verify`, or None if the commit fails its check."""
    with project.workspace(commit) as space:
        began = time.monotonic()
        options = {"cwd": space.path, "env": space.env, "capture_output": True}
        if subprocess.run(project.check, shell=True, **options).returncode:
            return None
        suite = time.monotonic() - began
    with project.workspace(commit) as space:
        began = time.monotonic()
        arguments = ("verify", "--json", "--base", "HEAD^", "--check", project.check)
        outcome = finish(space.start(NO_MODEL, *arguments), 600)
        if outcome.code not in (0, 3):
            sys.exit(f"`verify` failed on {commit}: {outcome.stderr}")
        return suite, time.monotonic() - began


def main(argv=None):
    parser = argparse.ArgumentParser("python -m tests.evals.verify_time", description=__doc__)
    add_project_arguments(parser)
    options = parser.parse_args(argv)
    ratios = []
    with open_project(options) as project:
        commits = filter(project.tests_alone, project.source_commits(options.start))
        for commit in islice(commits, options.commits):
            if times := seconds(project, commit):
                suite, verify = times
                ratios.append(verify / suite)
                line = f"{commit[:8]} suite {suite:.2f} s, verify {verify:.2f} s: {ratios[-1]:.1f}"
                print(line, flush=True)
    if not ratios:
        sys.exit("No commit changes tests and passes the check.")
    print(f"Median {statistics.median(ratios):.1f} times, worst {max(ratios):.1f} (target: 2.5)")


if __name__ == "__main__":
    main()
