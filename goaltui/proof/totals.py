"""Reads the totals that test runners print, to notice failing tests that vanish and do not pass."""

import re
from dataclasses import dataclass

_FORMS = (
    r"\b(?P<count>\d{1,9}) (?P<word>[a-z]+)\b(?! \w)",  # 3 passed, 1 failed
    r"\b(?P<count>\d{1,9}) (?P<word>[a-z]+) in \d",  # 1 skipped in 0.1s
    r"^[#ℹ] (?P<word>[a-z]+) (?P<count>\d{1,9})$",  # # pass 3
    r"\b(?P<word>Tests run|Ran|Failures|Errors|Skipped|Passed|Failed):? +(?P<count>\d{1,9})\b",
    r"[( ](?P<word>failures|errors|skipped)=(?P<count>\d{1,9})\b",
)
_PASSED = ("pass", "passed", "passing")
_FAILED = ("fail", "failed", "failing", "failure", "failures")
_ERRORS = ("error", "errors")
_SKIPPED = ("skipped", "skips", "ignored", "pending", "xfailed")
_ALL = ("tests run", "ran", "example", "examples", "runs")  # from runners that print no passes
_GO_PACKAGE = re.compile(r"^(ok  |FAIL)\t\S+[\t ]", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True, slots=True)
class Totals:
    """All are 0 if the output has no totals. Some runners print a test in more than one total."""

    passed: int = 0
    failed: int = 0
    errors: int = 0  # also of a linter, or after a test that is counted as passed
    skipped: int = 0

    def falls_short_of(self, start: "Totals") -> bool:
        """Returns whether too few tests pass for all those that failed at the start to be fixed."""
        broken = start.failed + start.errors
        return broken > 0 and self.passed < start.passed + broken

    def fixes_none_of(self, start: "Totals") -> bool:
        return start.failed > 0 and self.passed <= start.passed and self != Totals()


def read_totals(output: str) -> Totals:
    output = _COLOUR.sub("", output)
    counts = [
        (found["word"].lower(), int(found["count"]))
        for form in _FORMS
        for found in re.finditer(form, output, re.MULTILINE)
    ]
    counts += [("fail" if word == "FAIL" else "pass", 1) for word in _GO_PACKAGE.findall(output)]
    passed, failed, errors, skipped, total = (
        sum(count for word, count in counts if word in words)
        for words in (_PASSED, _FAILED, _ERRORS, _SKIPPED, _ALL)
    )
    if "SUBFAIL" in output:  # pytest counts the test around a failed subtest as passed
        failed, errors = 0, failed + errors
    return Totals(passed or max(total - failed - errors - skipped, 0), failed, errors, skipped)
