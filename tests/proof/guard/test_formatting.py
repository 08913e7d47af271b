"""Pairs of spellings that formatters turn into each other, all found in real test suites."""

import pytest

from tests.evals.memory import guard

RUST = "#[test]\nfn it() {\n%s\n}\n"
SCRIPT = "test('it', () => {\n%s\n})\n"


@pytest.mark.parametrize(
    ("path", "frame", "one", "other"),
    [
        ("tests/a.rs", RUST, "assert!(f().0);", "assert!(\nf()\n.0\n);"),
        ("tests/a.rs", RUST, "fn g<T, U>() {}\ng();", "fn g<\nT,\nU,\n>() {}\ng();"),
        ("tests/a.rs", RUST, "assert!(all(|x| x > 1));", "assert!(all(|x| {\nx > 1\n}));"),
        ("a.test.js", SCRIPT, "expect(a && b || c).toBe(.50)", "expect((a && b) || c).toBe(0.5)"),
        ("a.test.js", SCRIPT, "expect(/'/.test('\\'')).ok", "expect(/'/.test(\"'\")).ok"),
    ],
)
def test_formatting_is_no_finding(path, frame, one, other):
    assert not guard({path: frame % one}, {path: frame % other}).findings
    assert guard({path: frame % one}, {path: frame % ""}).findings


def test_a_loop_that_repeats_a_later_step_is_not_a_new_step():
    text = "def test():\n    a = f()\n    for n in [1]:\n        g(a)\n    g(a)\n    assert a\n"
    assert not guard({"test_a.py": text}, {"test_a.py": f"# Noted.\n{text}"}).findings
