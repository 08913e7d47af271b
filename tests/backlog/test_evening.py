"""Adding, planning, changing and previewing goals, before anything runs."""

import json

import pytest

from goaltui import cli
from goaltui.backlog import editing
from goaltui.backlog.preview import missing_program
from goaltui.util.errors import UserError
from tests.support.strict_api import call, say


@pytest.fixture
def queue(user, backlog, capsys):
    """Runs `goaltui queue` in this process. Gives the exit code, the output and the remarks."""

    def run(*words, file=None):
        if file is not None:
            (path := user.space.root / "list.md").write_text(file)
            words = (*words, str(path))
        return cli.main(["-C", str(user.space.path), "queue", *words]), *capsys.readouterr()

    return run


@pytest.fixture
def plan(queue, serve, monkeypatch):
    def run(*replies):
        api = serve(list(replies))
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key-for-tests")
        return *queue("plan", "--base-url", api.url, file="Parse, then format."), api

    return run


def test_a_list_is_described_and_only_its_new_goals_are_added(queue, backlog):
    first = "- [x] Old\n- Parse\n  - tests may change: `tests/a*`\n"
    assert queue("add", "--dry-run", "--file", file=first)[1].startswith("1. Parse\n   - tests")
    assert backlog.rows() == []
    _, ids, said = queue("add", "--file", file=first)
    assert ids == "1\n" and "1. Parse" in said and "Skipped 1 item ticked" in said
    assert backlog.flags("1", {}) == {"tests_may_change": ("tests/a*",)}
    _, ids, said = queue("add", "--file", file=f"{first}- Print (needs 2 first)\n")
    assert (ids, backlog.row("2").after) == ("2\n", ("1",)) and "has already: 1" in said
    assert queue("drop", "2", "9")[0] == 2 and backlog.row("2").status == "queued"
    assert queue("drop", "1", "2")[0] == 0 and "Parse" not in queue()[1]
    assert queue("add", "--file", file=first)[1] == "3\n"


def test_each_flag_of_edit_replaces_one_value(queue, backlog):
    backlog.add("First")
    backlog.add("Second", ["Old"], ["old"], ["1"], {"max_turns": 3})
    assert queue("edit", "2", "--check", "new", "--subgoal", "", "--max-cost", "2")[0] == 0
    work = backlog.store.work("2")
    assert (work.text, work.subgoals, work.checks) == ("Second", (), ("new",))
    assert backlog.flags("2", {}) == {"max_turns": 3, "max_cost": 2}
    for words, cause in ((["--after", "2"], "circle"), (["--goal", " "], "empty"), ([], "what")):
        code, _, said = queue("edit", "1", *words)
        assert code == 2 and cause in said
    assert (backlog.row("1").text, backlog.row("1").after) == ("First", ())


def test_the_form_changes_only_what_was_edited(backlog):
    backlog.add("First")
    backlog.add("Two\n\nChecks:\n- lines", ["Keep"], ["cd a\n  make"])
    before, form = backlog.store.work("2"), editing.as_form(backlog, "2")
    editing.from_form(backlog, "2", form.replace("After:", "After:\n1") + "\npypi.org")
    after = backlog.store.work("2")
    assert (after.text, after.subgoals, after.checks) == (before.text, ("Keep",), before.checks)
    assert (backlog.row("2").after, after.flags) == (("1",), {"allowed_hosts": ["pypi.org"]})
    with pytest.raises(UserError, match="Hosts must be"):
        editing.from_form(backlog, "2", f"{form}\nnot/a/host")


def test_a_plan_reads_the_project_and_gives_each_goal_the_constraints(plan, queue, backlog):
    goals = [{"text": "Parse", "checks": ["true"]}, {"text": "Format\nit", "after": [1]}]
    answer = say(json.dumps({"goals": goals, "constraints": ["No new packages"]}))
    code, text, _, api = plan(call("read", file_path="shared.txt"), answer)
    assert code == 0 and backlog.rows() == [] and "one" in str(api.requests[1].results)
    queue("add", "--file", file=text)
    works = [backlog.store.work(each) for each in "12"]
    assert [(work.text, work.subgoals, work.checks) for work in works] == [
        ("Parse", ("No new packages",), ("true",)),
        ("Format it", ("No new packages",), ()),
    ]
    assert backlog.row("2").after == ("1",)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Sorry.", "Sorry."),
        ('{"goals": []}', "nothing to do"),
        ('{"goals": [{"text": "A", "after": [2]}]}', "not in the list"),
        ('{"goals": [{"text": "A", "after": [1]}]}', "circle"),
    ],
)
def test_an_unreadable_plan_names_its_cause(plan, reply, cause):
    code, text, said, _ = plan(say(reply))
    assert (code, text) == (2, "") and cause in said


@pytest.mark.parametrize(
    ("check", "missing"),
    [
        ("not-there -q", "not-there"),
        ("cd web && CI=1 not-there | tee log", "not-there"),
        ("test -e not-there && ! not-there; [ -e x ]", None),
        ("./not-there && bin/not-there", None),
        ("not-there || true", None),
        (". .venv/bin/activate && not-there", None),
        ("PATH=bin:$PATH not-there", None),
        ("echo install x && not-there", None),
        ("f() { true; }; f", None),
        ("for x in a; do true; done", None),
        ("echo 'a; not-there' \"", None),
    ],
)
def test_only_a_program_that_is_surely_missing_is_refused(tmp_path, check, missing):
    assert missing_program(check, tmp_path) == missing


def test_a_run_first_says_what_it_will_do(user, backlog):
    user.commit("Makefile", "test:\n\ttrue\n")
    backlog.pause(backlog.add("Held"))
    backlog.add("Found", after=["1"])
    backlog.add("Given", checks=["not-there"], after=["1"])
    refused = user.queue("run")
    assert refused.code == 2 and "Goal 3" in refused.stderr and "not-there" in refused.stderr
    editing.edit(backlog, "3", checks=["true"])
    said = user.queue("run", "--max-cost", "7").stdout
    for fact in ("2 goals to run", "$7.00", "make test (found", "check: true", "2 cannot start"):
        assert fact in said
    assert not user.api.requests
