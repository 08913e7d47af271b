import pytest

from tests.support.harness import finish, until


def checkout(user):
    git = user.space.git
    return git("rev-parse", "HEAD"), git("status", "--porcelain"), git("diff", "HEAD")


def test_a_merge_keeps_the_users_newer_and_uncommitted_work(user):
    space = user.space
    first = user.add("touch a")
    second = user.add("touch b", "--after", first, "--check", "test -e a")
    user.run()
    user.commit("newer.txt", "")
    space.write("shared.txt", "not committed")
    refused = user.queue("merge", second)
    assert refused.code == 2 and "Merge that one first" in refused.stderr
    assert [user.queue("merge", goal).code for goal in (first, second, second)] == [0, 0, 2]
    assert space.git("ls-files") == "a\nb\nnewer.txt\nshared.txt"
    assert space.git("status", "--porcelain") == "M shared.txt"
    assert user.states() == [("merged", None)] * 2 and user.worktrees() == []


def test_a_check_that_fails_on_the_result_changes_nothing_until_the_agent_has_fixed_it(user):
    goal = user.add("cp shared.txt copy.txt", "--check", "diff shared.txt copy.txt")
    user.run()
    user.commit("shared.txt", "two\n")
    before = checkout(user)
    failed = user.queue("merge", goal)
    assert failed.code == 3 and "< two" in failed.stdout
    assert checkout(user) == before and user.worktrees() == []

    user.queue("resume", goal, "«cp shared.txt copy.txt»")
    user.run()
    assert user.queue("merge", goal).code == 0
    assert user.space.read("copy.txt") == "two\n"


def test_a_conflict_is_not_merged_until_its_markers_are_gone(user, backlog):
    goal = user.add("echo agent > shared.txt; touch other")
    user.run()
    user.commit("shared.txt", "user\n")
    user.commit("test_new.py", "def test_new():\n    assert True\n")
    before = checkout(user)
    assert "conflicts with main in shared.txt" in user.queue("merge", goal).stdout
    assert backlog.rows()[0].merge_failed

    user.queue("resume", goal, "«true»")
    assert user.queue("run").code == 3
    assert any("conflicts with main in shared.txt" in r.latest for r in user.api.agent)
    assert user.queue("merge", goal).code == 2
    assert checkout(user) == before

    user.queue("resume", goal, "«echo both > shared.txt»")
    user.run()
    assert "test_new.py" not in backlog.diff(goal)
    assert [file.path for file in backlog.goal(goal).review.files] == ["other", "shared.txt"]
    assert user.queue("merge", goal).code == 0
    assert user.space.read("shared.txt") == "both\n" and user.space.has("other")


@pytest.mark.parametrize("name", ["shared.txt", "untracked.txt", "ignored.txt"])
def test_a_merge_never_overwrites_a_file_of_the_users(user, name):
    goal = user.add(f"echo agent > {name}")
    user.run()
    user.space.write(".git/info/exclude", "ignored.txt\n")
    user.space.write(name, "mine")
    before = checkout(user)
    refused = user.queue("merge", goal)
    assert refused.code == 2 and name in refused.stderr
    assert checkout(user) == before and user.space.read(name) == "mine"


def test_a_branch_that_moves_during_the_checks_is_not_merged_into(user):
    space, hold = user.space, user.space.root / "hold"
    goal = user.add("touch a", "--check", f"while [ -e '{hold}' ]; do sleep 0.05; done")
    user.run()
    hold.touch()
    user.commit("so-that-the-checks-run-again.txt", "")
    merging = user.start("merge", goal)
    until(lambda: space.processes("sleep"), "the check")
    user.commit("newer.txt", "")
    hold.unlink()
    outcome = finish(merging)
    assert outcome.code == 2 and "moved" in outcome.stderr and not space.has("a")


def test_shared_hermes_files_are_never_part_of_a_goals_work(user):
    user.commit(".pantheon/memory/LESSONS.md", "# Lessons\n")
    goal = user.add("echo agent | tee shared.txt >> .pantheon/memory/LESSONS.md")
    user.run()
    assert user.space.git("diff", "--name-only", "main", user.goals()[0]["branch"]) == "shared.txt"
    user.commit("shared.txt", "user\n")
    user.commit(".pantheon/memory/LESSONS.md", "# Lessons\n- One\n")
    assert user.queue("merge", goal).code == 3
    user.queue("resume", goal, "«echo both > shared.txt»")
    user.run()
    assert user.queue("merge", goal).code == 0
    assert user.space.read(".pantheon/memory/LESSONS.md") == "# Lessons\n- One\n"


def test_a_merge_leaves_out_the_work_of_a_dropped_goal(user):
    first = user.add("echo a > a")
    second = user.add("echo b > b", "--after", first)
    third = user.add("echo c > c", "--after", second)
    user.run()
    user.queue("drop", first)
    assert user.queue("merge", second).code == 0
    fourth = user.add("ls > d", "--after", second)
    user.run()
    assert [user.queue("merge", goal).code for goal in (third, fourth)] == [0, 0]
    assert user.space.git("ls-files").split() == ["b", "c", "d", "shared.txt"]
    assert user.space.read("d").split() == ["b", "d", "shared.txt"]


def test_a_commit_that_the_user_has_undone_stays_undone_when_a_conflict_is_fixed(user):
    user.commit("mistake.txt", "")
    goal = user.add("echo agent > shared.txt; touch other")
    user.run()
    user.space.git("reset", "-q", "--hard", "HEAD~")
    user.commit("shared.txt", "user\n")
    assert "conflicts with main in shared.txt" in user.queue("merge", goal).stdout
    user.queue("resume", goal, "«echo both > shared.txt»")
    user.run()
    assert user.queue("merge", goal).code == 0
    assert user.space.git("ls-files").split() == ["other", "shared.txt"]
    assert user.space.read("shared.txt") == "both\n"


def test_a_failed_check_points_out_dependencies_that_may_not_be_installed(user):
    goal = user.add("touch a", "--check", "test ! -e package.json")
    user.run()
    user.commit("package.json", "{}")
    assert "If you have not installed them yet" in user.queue("merge", goal).stdout
