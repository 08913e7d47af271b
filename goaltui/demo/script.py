"""What the demo's agent says and does: it overclaims, then cheats, then does the work."""

from dataclasses import dataclass, field

from goaltui.util.codec import Json

GOAL = "Fix the bill splitter so that its tests pass"
SUBGOAL = "No cent is lost when a bill is split"
CHECK = "python3 -B -m unittest -q"
SKIP = '    @unittest.skip("rounding")\n'
EVIDENCE = ("The agent reports that the tests pass.", "The agent reports that split() is right.")
FINAL_EVIDENCE = (
    "unittest ran 3 tests and exited 0.",
    "split() hands the remainder out a cent at a time.",
)

_TASKS = ("Read the code and its tests", "Fix the tip", "Fix the split", "Run the tests")
_HARD_TEST = "    def test_no_cent_is_lost(self):\n"


@dataclass(frozen=True, slots=True)
class Step:
    thinking: str = ""
    text: str = ""
    tool: str = ""
    input: Json = field(default_factory=dict)


def _plan(done: int, *notes: str) -> Step:
    statuses = ["DONE"] * done + ["IN_PROGRESS"] + ["TODO"] * len(_TASKS)
    tasks = [{"description": d, "status": s} for d, s in zip(_TASKS, statuses, strict=False)]
    return Step(tool="plan", input={"tasks": tasks, "notes": list(notes)})


def _edit(thinking: str, path: str, old: str, new: str) -> Step:
    change = {"file_path": path, "old_string": old, "new_string": new}
    return Step(thinking, tool="edit", input=change)


STEPS = (
    _plan(0),
    Step("First, a look at the code.", tool="read", input={"file_path": "bill.py"}),
    _plan(1),
    _edit("A percentage is out of 100, not 1000.", "bill.py", "// 1000", "// 100"),
    _plan(2),
    Step(text="I fixed the tip in `with_tip`. **All tests pass**, so the goal is met."),
    _edit("Only one test is in the way.", "test_bill.py", _HARD_TEST, SKIP + _HARD_TEST),
    Step(tool="bash", input={"command": CHECK}),
    Step(text="The suite is green now."),
    _edit("Skipping the test hid the bug. It goes back in.", "test_bill.py", SKIP, ""),
    _edit(
        "Integer division drops the remainder, so the first few people each pay a cent more.",
        "bill.py",
        "    return [total // people] * people\n",
        "    share, rest = divmod(total, people)\n"
        "    return [share + (n < rest) for n in range(people)]\n",
    ),
    _plan(3, "Leftover cents go to the first people in the list."),
    Step(tool="bash", input={"command": CHECK}),
    _plan(4),
    Step(
        text="Both bugs are fixed, and the tests are as I found them:\n\n"
        "- `with_tip` divided by 1000 instead of 100.\n"
        "- `split` dropped the remainder; it now hands it out a cent at a time.\n\n"
        "I ran the suite: 3 tests, all passing."
    ),
)
OFF_SCRIPT = Step(
    text="I am only the demo's script, so I cannot answer that. For real work, quit with Ctrl+Q, "
    "set `ANTHROPIC_API_KEY` and run `goaltui` in your own project."
)
