"""Plays seeds of the stateful test: `python -m tests.losses COUNT [FIRST]`."""

import os
import sys
import traceback

from tests.losses.test_evening import play, tally

for name in os.environ.keys() - {"PATH"}:
    del os.environ[name]
os.environ["LANG"] = "C.UTF-8"
number, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
failed = []
for seed in range(first, first + number):
    try:
        play(seed)
    except Exception:
        failed.append(seed)
        print(f"Seed {seed} failed:\n{traceback.format_exc(limit=-2)}", flush=True)
print(f"{number - len(failed)} of {number} seeds passed. Failed: {failed}. Played: {dict(tally)}")
sys.exit(bool(failed))
