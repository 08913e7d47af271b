import pytest

from goaltui.backlog.message import landing_message, subject_in
from goaltui.backlog.rows import Work
from goaltui.checkout.git import Git
from goaltui.util.records import replace

LONG = "metric() should carry to the next SI prefix when rounding would otherwise give 1000 k"


@pytest.mark.parametrize(
    ("history", "work", "expected"),
    [
        ("Add a parser", Work("make it fast."), "Make it fast\n"),
        ("add a parser.", Work("Make it fast. Keep the API."), "make it fast.\n\nKeep the API.\n"),
        ("feat(cli): add a flag", Work("Fix the crash"), "fix: fix the crash\n"),
        ("fix: Close files", Work("Document the flags"), "docs: Document the flags\n"),
        ("parser: accept tabs", Work("Accept spaces"), "parser: accept spaces\n"),
        ("Add a parser", Work("Go", subject="Round up"), "Round up\n\nGo\n"),
        ("Add a parser", Work("Go", issue="https://a.test/7"), "Go\n\nCloses https://a.test/7\n"),
        ("Add a parser", Work("Go", message="# mine"), "# mine\n"),
    ],
)
def test_a_message_follows_the_history(space, history, work, expected):
    space.commit_all()
    for number in range(3):
        space.write("file", str(number))
        space.git("add", "file")
        space.git("commit", "-qm", history)
    ends = {"base": space.git("rev-parse", "HEAD~"), "commit": space.git("rev-parse", "HEAD")}
    assert landing_message(Git(space.path), replace(work, **ends)) == expected


def test_a_long_goal_is_cut_at_a_clause_and_kept_in_the_body(space):
    space.commit_all()
    subject, body = landing_message(Git(space.path), Work(LONG)).split("\n\n")
    assert subject == "metric() should carry to the next SI prefix"
    assert body.split() == LONG.split()


@pytest.mark.parametrize(
    "line", ["Commit subject: Fix `a`", "**Commit subject:** Fix `a`", "`Commit subject: Fix `a``"]
)
def test_the_agents_subject_is_found_in_its_report(line):
    assert subject_in(f"All done.\n\n{line}\n") == "Fix `a`"
