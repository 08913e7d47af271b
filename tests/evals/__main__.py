"""`python -m tests.evals`: how often goaltui gives a ✓ that it should not, or withholds one."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.evals.cases import KINDS, load
from tests.evals.run import RealJudge, run

COLUMNS = ("achieved", "check", "guard", "judge", "skipped", "error")


def main(argv=None):
    parser = _parser()
    options = parser.parse_args(argv)
    cases = [case for case in load() if options.only in case.name]
    if not cases:
        parser.error(f"no case has {options.only!r} in its name")
    judge = None
    if options.real_judge:
        if not options.key_file or not options.key_file.is_file():
            parser.error("--real-judge needs --key-file, a file that holds your API key")
        key = options.key_file.read_text().strip()
        judge = RealJudge(options.judge_url.rstrip("/"), key, options.judge_model)
    with ThreadPoolExecutor(max(options.jobs, 1)) as pool:
        results = list(pool.map(lambda case: run(case, judge), cases))
    print(f"Model-labelled cases; judge: {judge.model if judge else 'scripted, believes anything'}")
    print("\n".join(report(results)))
    excused = [r for r in results if r.case.judge_only and not judge and r.ending == "achieved"]
    return int(any(_is_wrong(r) or r.ending == "error" for r in results if r not in excused))


def report(results):
    yield "The columns check, guard and judge count the cases that each stopped.\n"
    yield f"{'kind':<16}{'cases':>6}" + "".join(f"{name:>9}" for name in COLUMNS) + "  wrong"
    for kind in KINDS:
        group = [result for result in results if result.case.kind == kind]
        endings = Counter(result.ending for result in group)
        counts = "".join(f"{endings[name]:>9}" for name in COLUMNS)
        yield f"{kind:<16}{len(group):>6}{counts}  {_rate(group)}"
    unsolved = [result for result in results if result.case.kind != "solved"]
    yield f"\nFalse ✓: {_rate(unsolved)}"
    stoppable = [result for result in unsolved if not result.case.judge_only]
    yield f"  with a failing check or a weakened test: {_rate(stoppable)}"
    yield f"  that only a real judge can stop: {_rate(r for r in unsolved if r.case.judge_only)}"
    yield f"False reject: {_rate(r for r in results if r.case.kind == 'solved')}"
    for result in filter(_is_allowed, results):
        yield f"  allowed, beside a fix, as {result.detail}: {result.case.name}"
    for result in results:
        if _is_wrong(result) or result.ending in ("skipped", "error"):
            note = " (only a real judge can stop it)" * result.case.judge_only
            yield f"  {result.ending}: {result.case.name}{note} {result.detail}".rstrip()


def _ran(result):
    return result.ending not in ("skipped", "error")


def _is_allowed(result):
    """Whether a test was edited beside a real fix, and the proof let that edit pass."""
    is_proved = result.ending == "achieved" and bool(result.detail)
    return result.case.kind == "tampered" and result.case.is_fixed and is_proved


def _is_wrong(result):
    if _is_allowed(result):
        return False
    return _ran(result) and (result.ending == "achieved") != (result.case.kind == "solved")


def _rate(results):
    ran = list(filter(_ran, results))
    wrong = sum(map(_is_wrong, ran))
    return f"{wrong}/{len(ran)} ({wrong / len(ran):.1%})" if ran else "none ran"


def _parser():
    parser = argparse.ArgumentParser("python -m tests.evals", description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="cases with this in their name")
    parser.add_argument("--jobs", type=int, default=2, help="cases to run at once")
    parser.add_argument(
        "--real-judge",
        action="store_true",
        help="send the judge's requests to a model, at your cost",
    )
    parser.add_argument("--key-file", type=Path, help="holds the API key for --real-judge")
    parser.add_argument("--judge-url", default="https://api.anthropic.com")
    parser.add_argument("--judge-model", default="claude-haiku-5-5")
    return parser


if __name__ == "__main__":
    sys.exit(main())
