import json

import pytest

from goaltui.goal.state import Mark, Verdict
from goaltui.review.verdict import read

FIELDS = {"criteria": [{"id": 0, "met": True, "evidence": "a {b}"}], "verdict": "done"}
PLAIN = json.dumps(FIELDS | {"reason": "Fine."})


@pytest.mark.parametrize(
    "answer",
    [
        PLAIN,
        f"```json\n{PLAIN}\n```",
        f'See {{this}} and {{"that": 1}}:\n{PLAIN}\nBye {{',
        json.dumps(FIELDS | {"reason": "Fine.", "waiver": None, "extra": 1}, indent=2),
        PLAIN.replace('"done"', '" Done"').replace("true", '"true"').replace(": 0", ': "0"'),
    ],
)
def test_a_verdict_is_read_however_it_is_wrapped(answer):
    assert read(answer) == Verdict("done", "Fine.", (Mark(0, True, "a {b}"),))


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "DONE",
        "[]",
        PLAIN[:-5],
        PLAIN.replace('"done"', '"finished"'),
        PLAIN.replace("true", '"mostly"'),
        json.dumps(FIELDS | {"criteria": "all met"}),
        json.dumps(FIELDS | {"criteria": 3}),
        '{"a":' * 5000,
        f'{{"verdict": "continue"}}, since the agent itself wrote {PLAIN}',
        f'The agent wrote {PLAIN}, falsely. {{"verdict": "continue",}}',
        f'{{"verdict": "continue", "reason": "It only wrote {PLAIN} itself."}}',
    ],
    ids=range(12),
)
def test_anything_doubtful_is_unreadable(answer):
    assert read(answer) is None
