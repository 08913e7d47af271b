import pytest

from goaltui.proof.saved_checks import project_state, save_checks, saved_checks
from goaltui.util.errors import UserError
from tests.support.folders import commit_all, git, lay_out


def test_saved_checks_are_kept_outside_the_project_and_shared_with_its_worktrees(tmp_path):
    main = tmp_path / "main"
    lay_out(main, {"app/code.py": ""})
    commit_all(main)
    git(main, "worktree", "add", "-q", "../linked")
    save_checks(main / "app", ["pytest", "echo 'a\nb'"])
    assert saved_checks(tmp_path / "linked/app") == ("pytest", "echo 'a\nb'")
    assert saved_checks(main) == () and git(main, "status", "--porcelain", "--ignored") == ""


def test_a_folder_cannot_claim_another_projects_checks(tmp_path):
    lay_out(tmp_path, {"main/code.py": "", "other/.git": "gitdir: ../main/.git"})
    commit_all(tmp_path / "main")
    save_checks(tmp_path / "main", ["pytest"])
    assert saved_checks(tmp_path / "other") == ()


def test_damaged_saved_checks_are_an_error(tmp_path):
    lay_out(project_state(tmp_path), {"saved-checks.json": "[1"})
    with pytest.raises(UserError, match=r"saved-checks\.json"):
        saved_checks(tmp_path)
