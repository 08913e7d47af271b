import pytest

from goaltui.goal.state import FileChange, Finding, Goal, Review, Verdict
from goaltui.protocol import InputReturned
from goaltui.protocol.board import ActOnGoal, ReviewOpened
from goaltui.session.commands.review import review_of, split_diff
from goaltui.workspace.files import shown
from tests.backlog.user import obedient
from tests.support.strict_api import call, say

WORK = "Run «echo two >> a.txt; echo 'def test_b(): assert True' > test_b.py»"


@pytest.fixture
async def achieved(space, serve, drive):
    space.write("a.txt", "one\n")
    space.commit_all()
    space.write("mine.txt", "staged before the goal")
    space.git("add", "mine.txt")
    driver = drive(serve(obedient))
    assert await driver.ending(f"/goal {WORK}") == "achieved"
    return driver


async def test_the_review_has_the_goal_and_its_diffs_with_tests_first(achieved):
    achieved.send("/review")
    [review] = await achieved.until(lambda: achieved.of(ReviewOpened))
    assert (review.goal_id, review.goal.status) == (None, "achieved")
    assert [(file.change, file.is_test) for file in review.files] == [
        (FileChange("test_b.py", "added", 1, 0), True),
        (FileChange("a.txt", "modified", 1, 0), False),
    ]
    assert "\n+two\n" in review.files[1].diff


async def test_commit_takes_the_goals_files_and_its_receipt(space, achieved):
    achieved.send(ActOnGoal(None, "commit"))
    await achieved.see("Committed as")
    assert space.git("show", "--format=", "--name-only").split() == ["a.txt", "test_b.py"]
    message = space.git("log", "-1", "--format=%B")
    assert message.startswith("Run «echo two") and "✓ Achieved" in message
    assert "not proved" not in message
    assert space.git("status", "--porcelain") == "A  mine.txt"
    achieved.send("/commit")
    await achieved.see("nothing to commit")


async def test_commit_refuses_files_that_the_repository_cannot_hold(space, achieved):
    assert await achieved.ending("/goal Run «git init -q app; touch app/a b»") == "achieved"
    achieved.send("/commit")
    await achieved.see("repository of its own")
    assert space.git("log", "--format=%s") == "Start"
    (space.path / ".git").rename(space.root / "moved")
    achieved.send("/commit")
    await achieved.see("is not in a git repository")


async def test_commit_names_what_changed_after_the_proof(space, achieved):
    space.write("a.txt", "edited later\n")
    achieved.send("/commit My own words")
    await achieved.see("Committed as")
    subject, caveat, *_ = space.git("log", "-1", "--format=%B").split("\n\n")
    assert subject == "My own words"
    assert caveat.endswith("not proved: a.txt")


async def test_a_goal_that_is_sent_back_goes_on_with_the_comment(space, achieved):
    achieved.send(ActOnGoal(None, "send_back", "x" * 100_000))
    assert await achieved.until(lambda: achieved.of(InputReturned)) == [
        InputReturned("x" * 100_000)
    ]
    assert await achieved.ending(ActOnGoal(None, "send_back", "Also «touch more»")) == "achieved"
    assert achieved.goal.subgoals == ("Also «touch more»",) and space.has("more")


@pytest.mark.parametrize(
    ("command", "said"), [("/diff", "No file changed"), ("/commit", "nothing to")]
)
async def test_before_any_change_it_says_so(serve, drive, command, said):
    driver = drive(serve(obedient))
    driver.send(command)
    await driver.see(said)


@pytest.mark.parametrize("quoting", ["true", "false"])
def test_gits_diff_is_split_whatever_the_names_and_contents(space, quoting):
    space.write("gone", "-- a\n")
    space.commit_all()
    names = ["a b/c b/d.txt", 'q"uo\tte', "日本語.py"]
    for name in names:
        space.write(name, "diff --git a/x b/x\n++ b\nnew file mode 1\n")
    (space.path / "gone").unlink()
    space.git("add", "-A")
    diff = space.git("-c", f"core.quotepath={quoting}", "diff", "--cached", "--no-renames")
    changes = {file.change for file in review_of("1", Goal("g", ""), split_diff(diff)).files}
    assert changes == {
        FileChange("gone", "deleted", 0, 1),
        *(FileChange(shown(n), "added", 3) for n in names),
    }


def test_flagged_tests_come_before_other_changed_tests_and_new_ones():
    flagged = Review(Verdict("continue"), findings=(Finding("k", "script", "run.sh", "Changed."),))
    diffs = {"a.py": "", "tests/new.py": "\nnew file mode 1", "tests/old.json": "", "run.sh": ""}
    files = review_of(None, Goal("g", "", review=flagged), diffs).files
    assert [file.change.path for file in files] == list(reversed(diffs))


def test_a_moved_file_shows_only_the_lines_that_changed(space):
    def text(word):
        return "".join(f"{word} {number}\n" for number in range(3000))

    for name in ("same", "edited", "far apart", "gone"):
        space.write(name, text(name))
    space.commit_all()
    space.git("rm", "-q", "same", "edited", "far apart", "gone")
    space.write("to/same", text("same"))
    space.write("to/other", text("edited").replace("edited 7\n", "seven\n"))
    space.write("to/far", f"first\n{text('far apart')}last")
    space.write("new", text("new"))
    space.git("add", "-A")
    diffs = split_diff(space.git("diff", "--cached", "--find-renames") + "\n")
    files = {file.change.path: file for file in review_of("1", Goal("g", ""), diffs).files}
    assert {path: (file.change.added, file.change.removed) for path, file in files.items()} == {
        "to/same": (0, 0),
        "gone": (0, 3000),
        "to/other": (1, 1),
        "to/far": (2, 0),
        "new": (3000, 0),
    }
    assert "rename from edited" in files["to/other"].diff and "+seven" in files["to/other"].diff


async def test_a_move_is_one_diff_and_is_committed_whole(space, serve, drive):
    space.write("a b", "one\ntwo\n")
    space.commit_all()
    session = drive(serve([call("bash", command="mv 'a b' 'ç\"'"), say("Done.")]))
    await session.chat("Move it")
    session.send("/diff", "/commit")
    await session.see("Committed as")
    await session.see("1 file changed")
    assert space.git("status", "--porcelain") == "" and "rename from a b" in session.cards
