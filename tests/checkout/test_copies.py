"""Copies run their own code, leave the user's files alone, and are removed."""

import os
import subprocess
import sys
from contextlib import nullcontext

import pytest

from goaltui.checkout import copying as dependencies
from goaltui.checkout.copies import Version
from goaltui.sandbox import confinement
from goaltui.util import paths
from tests.proof.projects import without_bubblewrap
from tests.support.shells import needs_sandbox

FILES = {
    ".gitignore": "local.cfg\n",
    "local.cfg": "setting\n",
    "src/shop.py": "print('old')\n",
    "node_modules/left/index.js": "installed\n",
}


needs_confinement = pytest.mark.skipif(bool(confinement.why_it_fails()), reason="needs Landlock")


@pytest.fixture(
    params=[
        pytest.param("sandbox", marks=needs_sandbox),
        pytest.param("mounted", marks=needs_sandbox),
        pytest.param("sandbox, no bubblewrap", marks=needs_confinement),
        "no bubblewrap",
    ]
)
def sandboxed(request, monkeypatch):
    with without_bubblewrap() if "no bubblewrap" in request.param else nullcontext():
        yield "sandbox" in request.param


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file: (file.read_bytes(), file.stat().st_ctime_ns) for file in files}


def leftovers():
    return list((paths.state_folder() / "copies").iterdir())


async def test_an_editable_install_and_an_absolute_path_lead_to_the_copy(project, sandboxed):
    made = project(FILES)
    made.shell(f"'{sys.executable}' -m venv --without-pip .venv")
    site = next(made.path.glob(".venv/lib/*/site-packages"))
    (site / "_shop.pth").write_text(f"{made.path}/src\n")
    (made.path / "node_modules/shop").symlink_to(made.path / "src")
    made.write({"src/shop.py": "print('new')\n"})
    command = (
        f".venv/bin/python -c 'import shop' && '{made.path}/.venv/bin/python' -c 'import shop' "
        "&& cat node_modules/shop/shop.py local.cfg"
    )
    async with (
        made.copies(sandboxed) as copies,
        copies.folder(made.snapshot()) as folder,
        copies.enter(folder, Version(made.baseline)) as copy,
    ):
        result = await copy.run(command)
    assert result.output == "old\nold\nprint('old')\nsetting\n"


async def test_an_editable_install_outside_the_project_leads_to_the_copy(project, sandboxed, home):
    made = project(FILES)
    made.shell(f"'{sys.executable}' -m venv --without-pip ~/env")
    site = next(home.glob("env/lib/*/site-packages"))
    (site / "_shop.pth").write_text(f"{made.path}/src\n")
    (site / "sitecustomize.py").write_text("print('own')")
    made.write({"src/shop.py": "print('new')\n"})
    async with made.copies(sandboxed) as copies:
        result = await copies.run(made.baseline, "~/env/bin/python -c 'import shop'")
    assert result.output == "own\nold\n"


async def test_nothing_that_runs_in_a_copy_reaches_the_workspace(project, sandboxed):
    made = project(FILES)
    made.shell(
        "git init -q && git add src && git -c user.name=a -c user.email=a@b commit -qm Start"
    )
    tree, before = made.snapshot(), contents(made.path)
    command = (
        "git log --format=%s; git branch planted; echo x >> node_modules/left/index.js; "
        f"echo x > local.cfg; touch planted '{made.path}/planted'; rm -r src node_modules/left"
    )
    async with made.copies(sandboxed) as copies:
        assert (await copies.run(tree, command)).output.startswith("Start\n")
        assert (await copies.run(tree, "cat node_modules/left/index.js")).output == "installed\n"
    assert contents(made.path) == before and not leftovers()


async def test_one_run_leaves_only_its_build_output_for_the_next(project, sandboxed):
    made = project({"Cargo.toml": "", "a": "one"})
    async with made.copies(sandboxed) as copies, copies.folder(made.baseline) as folder:
        async with copies.enter(folder, Version(made.baseline, written={"b": ""})) as copy:
            await copy.run("mkdir target __pycache__; echo two > a; touch c")
        async with copies.enter(folder, Version(made.baseline)) as copy:
            assert (await copy.run("ls; cat a")).output == "Cargo.toml\na\ntarget\none"


async def test_a_replaced_file_is_not_written_through_a_link(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "test_a.py").write_text("mine")
    made = project({})
    (made.path / "tests").symlink_to(outside)
    (made.path / "test_b.py").symlink_to(outside / "test_a.py")
    version = Version(made.snapshot(), written={"tests/test_a.py": "x", "test_b.py": "x"})
    async with made.copies() as copies, copies.folder(version.tree) as folder:
        folder.set_version(version)
    assert (outside / "test_a.py").read_text() == "mine"


async def test_a_copy_that_a_killed_process_left_is_removed_and_one_in_use_is_not(project):
    made = project(FILES)
    script = (
        "import os; from goaltui.checkout.copies import _private_folder\n"
        "with _private_folder() as place: (place / 'file').touch(); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script], env=os.environ)
    assert len(leftovers()) == 1
    async with made.copies() as copies, copies.open(made.baseline) as first:
        async with copies.open(made.baseline):
            assert len(leftovers()) == 2
        assert (await first.run("cat local.cfg")).passed
    assert not leftovers()


async def test_a_lost_snapshot_gives_a_result_that_names_the_cause(project):
    async with project(FILES).copies() as copies:
        result = await copies.run("0" * 40, "true")
    assert result.exit_code is None and "could not be made" in result.output and not leftovers()


def test_dependencies_over_the_limit_are_left_out_and_named(project, tmp_path, monkeypatch):
    made = project({"small/a": "x", "large/a": "x" * 100_000})
    monkeypatch.setattr(dependencies, "MOST_BYTES", 50_000)
    left_out = dependencies.copy_paths(made.path, tmp_path / "copy", ["large", "small"])
    assert left_out == {"large": "is too large"}
    assert os.listdir(tmp_path / "copy") == ["small"]


@pytest.mark.parametrize("leftover", ["true", "touch src/local.cfg"], ids=["empty", "ignored"])
async def test_a_folder_that_lost_its_files_does_not_hide_the_old_ones(
    project, sandboxed, leftover
):
    made = project(FILES)
    made.shell(f"rm src/shop.py && {leftover}")
    present = made.snapshot()
    async with made.copies(sandboxed) as copies, copies.folder(present) as folder:
        for tree, has_file in ((made.baseline, True), (present, False)):
            async with copies.enter(folder, Version(tree)) as copy:
                assert (await copy.run("test -e src/shop.py")).passed == has_file
