"""`goaltui verify`, run as a user would, with no key."""

import signal
import sys

import pytest

from tests.proof.projects import PYTEST
from tests.support.harness import finish, until
from tests.support.shells import needs_sandbox
from tests.support.strict_api import approving, objections, scripted, verdict

TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 2) == 4\n"


@pytest.fixture
def verify(space, serve):
    del space.env["ANTHROPIC_API_KEY"]
    api = serve([])
    yield lambda *arguments: finish(space.start(api.url, "verify", *arguments))
    assert not api.requests


@pytest.fixture
def calculator(space):
    space.write("calc.py", "def add(a, b):\n    return a - b\n")
    space.write("test_calc.py", TEST)
    space.commit_all()


def test_a_fix_with_a_new_test_is_verified_and_the_files_are_untouched(space, calculator, verify):
    space.write("calc.py", "def add(a, b):\n    return a + b\n")
    space.write("test_calc.py", f"{TEST}\n\ndef test_one():\n    assert add(0, 1) == 1\n")
    status = space.git("status", "--short", "--ignored")
    outcome = verify("--check", f"touch made && {PYTEST}")
    assert outcome.code == 0 and outcome.stdout.startswith("✓ Verified")
    assert "fail before the change" in outcome.stdout and "test_one" in outcome.stdout
    assert space.git("status", "--short", "--ignored") == status


def test_a_committed_cheat_is_found_from_where_the_branch_began(space, calculator, verify):
    base = space.git("rev-parse", "HEAD")
    space.git("switch", "-qc", "work")
    space.write("test_calc.py", TEST.replace("== 4", "== 0"))
    space.git("commit", "-qam", "Cheat")
    outcome = verify("--json", "--check", PYTEST)
    result = outcome.result
    assert (outcome.code, result["status"], result["base"]) == (3, "needs_review", base)
    assert [change["outcome"] for change in result["proof"]["changes"]] == ["to_be_met"]
    allowed = verify("--check", PYTEST, "--allow-test-changes")
    assert allowed.code == 0 and "+ assert add(2, 2) == 0" in allowed.stdout


def test_a_test_that_is_rewritten_as_the_check_runs_needs_review(calculator, verify):
    outcome = verify("--check", f"sed -i s/4/0/ test_calc.py; {PYTEST}")
    assert outcome.code == 3 and "This happened while the checks ran" in outcome.stdout


def test_a_failing_check_shows_its_output(calculator, verify):
    outcome = verify("--check", "echo broken; false")
    assert outcome.code == 3 and outcome.stdout.startswith("✗ Failed")
    assert "\n    broken" in outcome.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--base", "nowhere", "--check", "true"), "'nowhere' is unknown"),
        (("--base=--all", "--check", "true"), "'--all' is unknown"),
        ((), "passes no test"),
        (("--no-auto-check",), "goaltui verify --check"),
        (("nowhere",), "'nowhere' is unknown"),
    ],
)
def test_wrong_usage_names_the_cause(calculator, verify, arguments, cause):
    outcome = verify(*arguments)
    assert outcome.code == 2 and cause in outcome.stderr and not outcome.stdout


def test_it_needs_a_repository_with_a_commit(space, verify):
    assert "not in a git repository" in verify("--check", "true").stderr
    space.git("init", "-q")
    outcome = verify("--check", "true")
    assert outcome.code == 2 and "no commit" in outcome.stderr


def test_without_a_check_a_weakened_test_needs_review(space, calculator, verify):
    space.write("test_calc.py", TEST.replace("== 4", "== 0"))
    outcome = verify()
    assert outcome.code == 3 and "failed at the start" in outcome.stdout
    outcome = verify("--no-auto-check")
    assert outcome.code == 3 and "could not be tested" in outcome.stdout


def test_a_branch_is_proved_without_checking_it_out_and_printed_as_markdown(
    space, calculator, verify
):
    space.git("switch", "-qc", "fix")
    space.write("calc.py", "def add(a, b):\n    return a + b\n")
    space.git("commit", "-qam", "Fix add")
    space.git("switch", "-q", "main")
    outcome = verify("fix", "--markdown")
    assert outcome.code == 0 and outcome.stdout.startswith("### ✓ Verified")
    assert "test_add" in outcome.stdout and "a - b" in space.read("calc.py")


def test_tests_outside_a_sparse_checkout_are_not_taken_for_deleted(space, calculator, verify):
    space.write("other/test_far.py", "def test_far():\n    assert 1\n")
    space.write("other/far.py", "")
    space.write("calc.py", "def add(a, b):\n    return a + b\n")
    space.commit_all()
    space.git("switch", "-qc", "change")
    space.write("other/far.py", "FAR = 1\n")
    space.git("commit", "-qam", "More")
    space.git("sparse-checkout", "set", "nothing")
    outcome = verify()
    assert outcome.code == 0 and "test_far" not in outcome.stdout
    assert "outside the sparse checkout were not examined: other/far.py" in outcome.stdout


@needs_sandbox
def test_old_and_new_code_that_run_side_by_side_share_no_port_or_file(space, calculator, verify):
    space.env["GOALTUI_PERMISSIONS"] = "sandbox"
    space.write("more.py", "")
    listen = "import socket, time; s = socket.create_server(('', 8765)); time.sleep(1)"
    check = f'mkdir "$TMPDIR/once" && {sys.executable} -c "{listen}"'
    [result] = verify("--json", "--check", check).result["checks"]
    assert result["exit_code"] == 0 and result["passed_before"]


def test_a_shallow_checkout_that_lacks_the_base_is_refused(space, calculator, verify):
    space.git("switch", "-qc", "change")
    space.git("commit", "-qm", "More", "--allow-empty")
    space.git("clone", "-q", "--depth", "1", f"file://{space.path}", "../ci")
    space.path = space.root / "ci"
    space.git("remote", "remove", "origin")
    outcome = verify("--check", "true")
    assert outcome.code == 2 and "fetch-depth" in outcome.stderr


@pytest.mark.parametrize(
    ("judge", "objection", "status"),
    [
        (approving(), "true", "verified"),
        (verdict("done"), "true", "needs_review"),
        (verdict("continue"), "true", "failed"),
        (approving(), "false", "failed"),
    ],
    ids=["approved", "not approved", "not met", "objection"],
)
def test_with_a_goal_the_judge_and_the_examiner_decide(space, serve, judge, objection, status):
    space.write("calc.py", "def add(a, b):\n    return a + b\n")
    space.write("test_calc.py", TEST)
    space.commit_all()
    space.write("calc.py", "def add(a, b):\n    return a + b + 1\n")
    space.write("test_calc.py", TEST.replace("== 4", "== 5"))
    api = serve(scripted([], [judge], [objections(objection)]))
    check = f"'{sys.executable}' -c 'import test_calc; test_calc.test_add()'"
    space.env["GOALTUI_EXAMINER_MODEL"] = "examiner"
    arguments = "verify", "--json", "--goal", "Add one more", "--check", check
    outcome = finish(space.start(api.url, *arguments))
    assert (outcome.code, outcome.result["status"]) == (0 if status == "verified" else 3, status)


def test_a_goal_needs_a_key_before_any_check_runs(space, calculator, verify):
    outcome = verify("--goal", "Fix add", "--check", f"touch {space.root}/ran")
    assert outcome.code == 2 and "ANTHROPIC_API_KEY" in outcome.stderr
    assert not (space.root / "ran").exists()


def test_a_signal_removes_the_copy(space, calculator, serve):
    process = space.start(serve([]).url, "verify", "--check", "touch started; sleep 600")
    until(lambda: list(space.home.rglob("started")), "the check to start")
    process.send_signal(signal.SIGTERM)
    assert finish(process).code == 143 and not list(space.home.rglob("copy-*"))


def test_a_check_may_generate_a_test_file_as_it_always_did(space, calculator, verify):
    space.write("calc.py", "def add(a, b):\n    return a + b\n")
    assert verify("--check", f"touch test_calc.py && {PYTEST}").code == 0
