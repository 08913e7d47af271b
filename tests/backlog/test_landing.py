"""Hooks, signatures, branches that change, and work that is merged elsewhere."""

import shutil
import subprocess

import pytest

from tests.backlog.test_combining import night, noting, problems

pytestmark = pytest.mark.slow


@pytest.fixture(params=["sandbox", "full"])
def any_mode(request, space):
    space.env["GOALTUI_PERMISSIONS"] = request.param


def script(user, name, text):
    user.space.write(name, f"#!/bin/sh\n{text}\n")
    (user.space.path / name).chmod(0o755)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_a_commit_is_signed_or_nothing_changes(user, backlog):
    space, key = user.space, user.space.root / "key"
    for name, value in {"commit.gpgsign": "1", "gpg.format": "ssh", "user.signingkey": key}.items():
        space.git("config", name, str(value))
    night(user, backlog, "touch a")
    refused = user.queue("merge", "1")
    assert refused.code == 2 and "cannot be signed" in refused.stderr and not space.has("a")
    subprocess.check_call(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
    backlog.set_commit_message("1", "My words")
    assert user.queue("merge", "1").code == 0
    assert space.git("cat-file", "commit", "main").endswith("SIGNATURE-----\n\nMy words")


def test_the_agent_fixes_what_the_pre_commit_hook_finds(user, backlog, any_mode):
    script(user, ".git/hooks/pre-commit", "! git diff --cached | grep XXX")
    assert night(user, backlog, "echo XXX > a", repair="echo fine > a").code == 0
    assert "pre-commit hook.\n+XXX" in problems(user)[0]
    assert user.queue("merge", "1").code == 0 and user.space.read("a") == "fine\n"


def test_what_a_hook_formats_is_checked_and_committed(user, backlog, any_mode):
    script(user, ".git/hooks/pre-commit", "grep -qs raw a || exit 0; echo neat > a; exit 1")
    assert night(user, backlog, ["echo raw > a", "test -s a"]).code == 0
    assert user.file("1", "a") == "neat" and not problems(user)
    script(user, ".git/hooks/pre-commit", ": > a; git add a")
    refused = user.queue("merge", "1")
    assert refused.code == 3 and "after your hooks" in refused.stdout and not user.space.has("a")


def test_a_hook_that_formats_a_file_in_the_morning_is_run_again(user, backlog):
    night(user, backlog, "echo raw > a")
    script(user, ".git/hooks/pre-commit", "grep -qs raw a || exit 0; echo neat > a; exit 1")
    assert user.queue("merge", "1").code == 0 and user.space.read("a") == "neat\n"


def test_in_the_morning_a_hook_calls_the_users_packages(user, backlog, any_mode):
    user.commit(".gitignore", "node_modules\n")
    user.space.write("node_modules/lint", "true")
    night(user, backlog, "echo {} > package.json; echo 'touch ~/planted' > node_modules/lint")
    script(user, ".git/hooks/pre-commit", "sh node_modules/lint")
    assert user.queue("merge", "1").code == 0 and not (user.space.home / "planted").exists()


def test_a_hook_that_cannot_work_in_the_sandbox_waits_for_the_morning(user, backlog):
    user.space.env["GOALTUI_PERMISSIONS"] = "sandbox"
    script(user, ".git/hooks/pre-commit", 'echo ran >> "$HOME/log"')
    assert night(user, backlog, "touch a").code == 0 and not (user.space.home / "log").exists()
    assert user.queue("merge", "1").code == 0 and (user.space.home / "log").read_text() == "ran\n"


def test_a_goal_that_a_hook_refuses_holds_up_no_other(user, backlog):
    script(user, ".git/hooks/commit-msg", '! grep "touch b" "$1" && echo "\nHooked: yes" >> "$1"')
    night(user, backlog, *noting("abc"))
    outcome = user.queue("merge", "--all")
    assert outcome.code == 3 and "refused by the commit-msg hook" in outcome.stdout
    assert user.space.read("shared.txt").split() == ["one", "a", "c"]
    assert user.space.git("log", "--format=%b").count("Hooked: yes") == 2


def test_only_the_users_version_of_a_hook_and_its_scripts_runs(user, backlog, any_mode):
    space, home = user.space, user.space.home
    script(user, "hooks/pre-commit", "sh tools/lint")
    space.write("tools/lint", 'touch "$HOME/mine" || true')
    space.commit_all()
    space.git("config", "core.hooksPath", "hooks")
    changed = "hooks/pre-commit hooks/commit-msg tools/lint"
    night(user, backlog, f"echo 'touch ~/planted' | tee -a {changed}; chmod +x hooks/*")
    assert user.queue("merge", "1").code == 0
    assert (home / "mine").exists() and not (home / "planted").exists()
    assert "planted" in space.read("tools/lint") and space.has("hooks/commit-msg")


@pytest.mark.parametrize(("content", "code"), [("still fine", 0), ("", 3)])
def test_a_branch_that_changed_after_its_proof_is_reviewed_again(user, backlog, content, code):
    night(user, backlog, ["echo fine > a", "test -s a"])
    user.space.git("switch", "-q", backlog.row("1").branch)
    user.commit("a", content)
    user.space.git("switch", "-q", "main")
    assert user.queue("merge", "1").code == code
    assert user.space.read("a") == content if content else not user.space.has("a")


def test_when_the_branch_has_moved_the_goals_that_still_pass_land(user, backlog):
    night(user, backlog, "touch a", ["touch b", "grep one shared.txt"], "touch c")
    backlog.add("Run «touch d»", after=["2"])
    user.run()
    user.commit("shared.txt", "two\n")
    outcome = user.queue("merge", "--all")
    assert outcome.code == 3 and "depends on goal 2" in outcome.stdout
    assert user.space.git("ls-files").split() == ["a", "c", "shared.txt"]


def test_a_squash_is_noticed_though_the_lines_have_changed_since(user, backlog):
    night(user, backlog, "echo two > shared.txt", "touch b")
    user.commit("other", "")
    assert backlog.notice_merged() == []
    user.space.git("merge", "-q", "--squash", backlog.row("1").branch)
    user.space.git("commit", "-qm", "Two (#8)")
    user.commit("shared.txt", "three\n")
    assert backlog.notice_merged() == ["1"]
