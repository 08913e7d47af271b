import pytest

from goaltui.proof.saved_checks import find_test_command, project_state, save_checks, saved_checks
from goaltui.util.errors import UserError
from tests.support.folders import commit_all, git, lay_out

PACKAGE = '{"scripts": {"test": "vitest run"}}'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, None),
        ({"test_calc.py": ""}, "pytest"),
        ({"tests/unit/test_calc.py": "", "uv.lock": ""}, "uv run pytest"),
        (
            {"pyproject.toml": "[tool.pytest.ini_options]", ".venv/bin/pytest": ""},
            ".venv/bin/pytest",
        ),
        ({"pyproject.toml": "[project]"}, None),
        ({"manage.py": ""}, "python manage.py test"),
        ({"package.json": "\ufeff" + PACKAGE}, "npm test"),
        ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": PACKAGE, "yarn.lock": ""}, "yarn test"),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, None),
        ({"package.json": "[", "go.mod": ""}, "go test ./..."),
        ({"Cargo.toml": "", "Makefile": "test := 1\n"}, "cargo test"),
        ({"Cargo.toml": "", "Makefile": "all:\r\ntest: all\r\n"}, "make test"),
    ],
)
def test_the_test_command_is_guessed(tmp_path, files, command):
    lay_out(tmp_path, files)
    assert find_test_command(tmp_path) == command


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
