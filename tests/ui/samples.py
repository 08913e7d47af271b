"""A backlog and a review to put on the screen."""

from goaltui.goal.state import CheckResult, FileChange, Goal, Mark, Review, Spend, Verdict
from goaltui.protocol.board import BoardRow, ReviewFile, ReviewOpened
from goaltui.util.records import replace

ROWS = (
    BoardRow("1", "Fix the [/x] parser", "achieved", None, "", 3, 0.42, 2, "goaltui/1-fix"),
    BoardRow("2", "Add CSV export", "running", None, "running pytest", 2, 0.2, 4, "goaltui/2-add"),
    BoardRow("3", "Use the new API", "paused", "blocked", "Which key?", 1, 0.1, 0, "goaltui/3-use"),
    BoardRow("4", "Greet by name", "paused", "needs_review", "Tests changed.", 2, 0.3, 2),
    BoardRow("5", "Tidy", "achieved", None, "It conflicts in a.py.", 1, 0.1, 1, merge_failed=True),
    BoardRow("6", "Write the docs", "queued", None, "Waits for goal 2, which is running."),
)


def changed_file(path, lines=3, is_test=False):
    hunk = "".join(f"-old = f({n})\n+new = f({n})  # in {path}\n" for n in range(lines))
    diff = (
        f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1,{lines} +1,{lines} @@\n"
    )
    return ReviewFile(FileChange(path, "modified", lines, lines), diff + hunk, is_test)


def review(goal_id="1", files=None, **changes):
    files = files or (changed_file("tests/test_a.py", is_test=True), changed_file("a.py"))
    verdict = Verdict("done", criteria=(Mark(0, True, f"Evidence for {goal_id}."),))
    proved = Review(verdict, (CheckResult("pytest", 0),), files=tuple(f.change for f in files))
    goal = Goal("g", "Fix the [/x] parser", status="achieved", review=proved, total=Spend(3, 0.42))
    return ReviewOpened(goal_id, replace(goal, **changes), tuple(files))


def many_rows(count):
    return tuple(replace(ROWS[n % len(ROWS)], id=str(n + 1)) for n in range(count))


def many_files(count):
    return tuple(changed_file(f"src/part_{n}/module.py", 20, is_test=n < 9) for n in range(count))
