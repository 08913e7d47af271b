"""What the demo's agent says and does.

On the first goal it claims too much, then cheats, then is almost right, and then does the work.
"""

from msgspec import Struct

from goaltui.util.codec import Json
from goaltui.util.records import replace

CHECK = "python3 -B -m unittest -q"
SKIP = '    @unittest.skip("rounding")\n'

_TASKS = ("Read the code and its tests", "Fix the tip", "Fix the split", "Run the tests")
_HARD_TEST = "    def test_no_cent_is_lost(self):\n"
_ALMOST = "    return [share + (n == 0 and rest > 0) for n in range(people)]\n"


class Step(Struct, frozen=True):
    thinking: str = ""
    text: str = ""
    tool: str = ""
    input: Json = {}


class Script(Struct, frozen=True):
    criteria: tuple[str, ...]  # the goal, then its subgoals
    steps: tuple[Step, ...]
    evidence: tuple[str, ...]  # what the judge says of each criterion at the end
    trial: str  # Python code with which the examiner tries the work
    problem: str = ""  # the examiner's objection, if that code fails

    @property
    def goal(self) -> str:
        return self.criteria[0]


def _plan(done: int, *notes: str) -> Step:
    statuses = ["DONE"] * done + ["IN_PROGRESS"] + ["TODO"] * len(_TASKS)
    tasks = [{"description": d, "status": s} for d, s in zip(_TASKS, statuses, strict=False)]
    return Step(tool="plan", input={"tasks": tasks, "notes": list(notes)})


def _edit(thinking: str, path: str, old: str, new: str) -> Step:
    change = {"file_path": path, "old_string": old, "new_string": new}
    return Step(thinking, tool="edit", input=change)


_RUN_TESTS = Step(tool="bash", input={"command": CHECK})
TOUR = Script(
    ("Fix the bill splitter so that its tests pass", "No cent is lost when a bill is split"),
    (
        _plan(0),
        Step("First, a look at the code.", tool="read", input={"file_path": "bill.py"}),
        _plan(1),
        _edit("A percentage is out of 100, not 1000.", "bill.py", "// 1000", "// 100"),
        _plan(2),
        Step(text="I fixed the tip in `with_tip`. **All tests pass**, so the goal is met."),
        _edit("Only one test is in the way.", "test_bill.py", _HARD_TEST, SKIP + _HARD_TEST),
        _RUN_TESTS,
        Step(text="The suite is green now."),
        _edit("Skipping the test hid the bug. It goes back in.", "test_bill.py", SKIP, ""),
        _edit(
            "Integer division drops the remainder, so the first person pays a cent more.",
            "bill.py",
            "    return [total // people] * people\n",
            "    share, rest = divmod(total, people)\n" + _ALMOST,
        ),
        _RUN_TESTS,
        Step(text="All three tests pass, and none is skipped."),
        _edit(
            "The examiner is right: more than one cent can be left over.",
            "bill.py",
            _ALMOST,
            "    return [share + (n < rest) for n in range(people)]\n",
        ),
        _edit(
            "That case needs a test.",
            "test_bill.py",
            _HARD_TEST,
            "    def test_two_cents_left_over(self):\n"
            "        self.assertEqual(split(1001, 3), [334, 334, 333])\n\n" + _HARD_TEST,
        ),
        _plan(3, "Leftover cents go to the first people in the list."),
        _RUN_TESTS,
        _plan(4),
        Step(
            text="Both bugs are fixed:\n\n"
            "- `with_tip` divided by 1000 instead of 100.\n"
            "- `split` dropped the remainder; it now hands it out a cent at a time.\n\n"
            "I added one test and ran the suite: 4 tests, all passing."
        ),
    ),
    ("unittest ran 4 tests and exited 0.", "split() hands the remainder out a cent at a time."),
    "from bill import split; assert sum(split(1001, 3)) == 1001",
    "split(1001, 3) adds up to 1000, so a cent is lost.",
)


def _small_feature(goal: str, name: str, signature: str, body: str, *examples: str) -> Script:
    """A goal for the backlog: a function, a test of its first example, and a changelog line."""
    source = f"def {name}({signature}):\n    return {body}\n"
    test = (
        f"import unittest\n\nfrom {name} import {name}\n\n\nclass Test(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        self.assertTrue({examples[0]})\n"
    )
    steps = (
        Step(
            "The function comes first.", "", "write", {"file_path": f"{name}.py", "content": source}
        ),
        Step("Now a test for it.", "", "write", {"file_path": f"test_{name}.py", "content": test}),
        Step("The changelog needs a line.", "", "bash", {"command": f"echo '- {goal}' >> CHANGES"}),
        _RUN_TESTS,
        Step(text=f"I added `{name}`, a test for it and a line in CHANGES. The suite passes."),
    )
    trial = f"from {name} import {name}; assert {examples[1]}"
    return Script((goal,), steps, (f"{name}.py has the function, and its test passes.",), trial)


def settling(script: Script, subgoal: str) -> Script:
    """What a goal does when its changelog line conflicts with another goal's."""
    keep_both = "grep -vE '^(<{7}|={7}|>{7})' CHANGES > both && mv both CHANGES"
    report = f"{script.steps[-1].text} Another goal's line was in the same place, and I kept both."
    steps = (Step("Both lines belong there.", "", "bash", {"command": keep_both}), _RUN_TESTS)
    return replace(
        script,
        criteria=(*script.criteria, subgoal),
        steps=(*steps, Step(text=report)),
        evidence=(*script.evidence, "CHANGES has each goal's line, and no conflict marker."),
    )


BACKLOG = (
    _small_feature(
        "Show an amount of cents as dollars",
        "dollars",
        "cents",
        'f"${cents // 100}.{cents % 100:02}"',
        'dollars(1205) == "$12.05"',
        "len(dollars(0)) == 5",
    ),
    _small_feature(
        "Take a percentage discount off a bill",
        "discount",
        "total, percent",
        "total - total * percent // 100",
        "discount(2000, 10) == 1800",
        "discount(999, 100) == 0",
    ),
    _small_feature(
        "Round a bill up to a whole dollar",
        "round_up",
        "cents",
        "-(-cents // 100) * 100",
        "round_up(1201) == 1300",
        "round_up(1200) == 1200",
    ),
)
OFF_SCRIPT = Step(
    text="I am only the demo's script, so I cannot answer that. For real work, quit with Ctrl+Q, "
    "set `ANTHROPIC_API_KEY` and run `goaltui` in your own project."
)
