"""Notices failing tests that the code now skips, as by a flag that an old `skipif` reads.

No test changed then, so nothing is run. This reads the totals that the test runner printed.
"""

import re

from goaltui.goal.state import CheckResult, Finding

FINDING = Finding(
    key="more-skips",
    kind="skipped",
    path="the tests",
    summary="Tests that failed at the start seem to be skipped now, although no test was changed.",
)


def failures_became_skips(start: CheckResult, now: CheckResult) -> bool:
    def grew(words: str) -> bool:
        return _total(words, now.output) > _total(words, start.output)

    had_failures = not start.passed and _total("fail|failed|failing", start.output) > 0
    return (
        had_failures and grew("skipped|ignored|pending|xfailed") and not grew("pass|passed|passing")
    )


def _total(words: str, output: str) -> int:
    """Adds up counts such as "3 passed" and "# pass 3"."""
    counts = re.findall(
        rf"\b(\d{{1,9}}) (?:{words})\b|^[#ℹ] (?:{words}) (\d{{1,9}})$", output, re.M
    )
    return sum(int(before or after) for before, after in counts)
