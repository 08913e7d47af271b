import subprocess

import pytest

from goaltui.proof.candidates import candidates
from tests.support.folders import lay_out

PROGRAMS = ("make", "npm", "node", "cargo", "go", "python", "pytest", "ruby", "rake")
PYTEST = "python -m pytest"


def package(**scripts):
    pairs = ", ".join(f'"{name}": "{script}"' for name, script in scripts.items())
    return f'{{"scripts": {{{pairs}}}, "devDependencies": {{"vitest": "4"}}}}'


@pytest.fixture
def find(tmp_path, monkeypatch):
    """Lays out the files, with a known set of programs installed. `bin` marks a program."""

    def found(files, programs=PROGRAMS):
        lay_out(tmp_path / "bin", dict.fromkeys(programs, ""))
        (tmp_path / "project").mkdir()
        lay_out(tmp_path / "project", files)
        for program in tmp_path.rglob("*bin/*"):
            program.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        return candidates(tmp_path / "project")

    return found


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({}, []),
        ({"pyproject.toml": "[project]"}, []),
        ({"test_calc.py": ""}, [PYTEST]),
        ({"tests/test_a.py": "", "src/a/__init__.py": ""}, [f"PYTHONPATH=src {PYTEST}"]),
        (
            {"tests/test_a.py": "import unittest"},
            [PYTEST, "python -m unittest discover -s tests"],
        ),
        (
            {"test_a.py": "", "poetry.lock": "", ".venv/bin/pytest": "", ".venv/bin/python": ""},
            [f".venv/bin/{PYTEST}", "PYTHONPATH=. pytest"],
        ),
        ({".venv/lib/test_other.py": "", "node_modules/a/b.test.js": ""}, []),
        ({"manage.py": ""}, ["python manage.py test", PYTEST]),
        ({"package.json": "\ufeff" + package(test="vitest run")}, ["npm test"]),
        ({"package.json": package(test="jest"), "pnpm-lock.yaml": ""}, ["npm test"]),
        ({"package.json": package(test="echo Error: no test specified")}, []),
        ({"package.json": package(test="jest", pretest="npm install")}, []),
        ({"package.json": package(test="react-scripts test")}, ["CI=true npm test"]),
        (
            {"package.json": package(test="vitest --watch"), "node_modules/.bin/vitest": ""},
            ["node_modules/.bin/vitest run"],
        ),
        ({"package.json": '{"workspaces": ["lib/*"]}'}, ["npm test --workspaces --if-present"]),
        ({"sum.test.js": ""}, ["node --test"]),
        ({"package.json": "[", "go.mod": ""}, ["go test ./..."]),
        ({"Cargo.toml": "", "Makefile": "test := 1\n"}, ["cargo test"]),
        ({"Cargo.toml": "", "Makefile": "all:\r\ntest: all\r\n"}, ["make test", "cargo test"]),
        ({"go.mod": "", "Makefile": "test:\n\tpip install x\n"}, ["go test ./..."]),
        ({"pom.xml": "", "justfile": "test:\n  mvn test\n"}, []),
        ({"my app/go.mod": "", "examples/Cargo.toml": ""}, ["cd 'my app' && go test ./..."]),
    ],
)
def test_the_projects_files_give_the_commands(find, files, commands):
    assert find(files) == commands


@pytest.mark.parametrize(
    ("manifest", "lock", "is_apart"),
    [
        ("go.mod", "go.sum", True),
        ("package.json", "package-lock.json", True),
        ("package.json", "index.js", False),
        ("Cargo.toml", "build.rs", False),
    ],
)
def test_a_part_runs_too_unless_it_is_a_member_of_the_top(find, manifest, lock, is_apart):
    files = dict.fromkeys((manifest, f"part/{manifest}", f"part/{lock}"), package(test="jest"))
    assert ("(cd part && " in find(files)[0]) == is_apart


def test_instructions_give_only_plain_runs_and_the_whole_suite_comes_first(find):
    files = {
        "test_a.py": "",
        "AGENTS.md": "Run `pytest test_a.py::one`, or `MODE=ci pytest -q`.\nNot `pytest; rm x`.",
        "README.md": "```\n$ pytest --pdb\npytest <file>\npip install pytest\nnpm test\n```",
        ".github/workflows/ci.yml": "steps:\n  - run: pytest -v  # all\n  - run: pytest $FLAGS\n",
    }
    assert find(files) == ["MODE=ci pytest -q", PYTEST, "pytest -v"]


@pytest.mark.parametrize("first", ["api/go.mod", "go.mod"])
def test_every_suite_runs_even_after_one_that_fails(find, tmp_path, first):
    command = find({first: "", "core/Cargo.toml": ""})[0]
    lay_out(tmp_path / "bin", {"go": "echo go; exit 1", "cargo": "echo cargo"})
    ran = subprocess.run(command, shell=True, cwd=tmp_path / "project", capture_output=True)
    assert (ran.returncode, ran.stdout) == (1, b"go\ncargo\n")
