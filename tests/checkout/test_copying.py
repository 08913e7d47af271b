import errno
import os
import subprocess

import pytest

from goaltui.checkout import checkout, copying, dependencies
from goaltui.checkout.checkout import Checkout
from goaltui.checkout.copying import CopyError
from goaltui.sandbox.scratch import Scratch
from goaltui.util import system
from goaltui.workspace.files import save
from tests.support.shells import OpenShell, in_both_modes, needs_bubblewrap


def full_disk(source, target):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("copy", [full_disk, lambda _, target: open(target, "w").close()])
def test_a_failed_or_short_copy_is_an_error(space, monkeypatch, copy):
    space.write("data/rows", "all of it")
    monkeypatch.setattr(system, "copy_file", copy)
    with pytest.raises(CopyError, match=r"No space|is short"):
        copying.copy_paths(space.path, space.root / "copy", ["data"])


def test_a_failed_copy_of_layers_is_an_error(space):
    (Scratch(space.path).lasting / "layers").mkdir(parents=True)
    Scratch(space.home).lasting.mkdir(parents=True)
    (Scratch(space.home).lasting / "layers").touch()
    with pytest.raises(CopyError):
        dependencies.copy_layers(space.path, space.home)


def test_a_script_runs_in_a_copy_whose_path_has_a_space(tmp_path):
    (old := tmp_path / "shop/bin").mkdir(parents=True)
    (old / "sh").symlink_to("/bin/sh")
    (old / "tool").write_text(f"#!{old}/sh -e\nprintf '%s\\n' {old}/a \"{old}/b\" '{old}2/../c'")
    (old / "tool").chmod(0o555)
    new = tmp_path / "Application Support/shop"
    copying.copy_paths(old.parent, new, ["bin"])
    copying.redirect_files(old.parent, new, ["bin"])
    (old / "sh").unlink()
    printed = subprocess.check_output([new / "bin/tool"], text=True)
    assert printed == f"{new}/bin/a\n{new}/bin/b\n{new}/bin2/../c\n"


@needs_bubblewrap
@pytest.mark.parametrize("overlays", [True, False])
def test_only_the_largest_folders_are_mounted_and_none_without_overlays(
    space, monkeypatch, overlays
):
    monkeypatch.setattr(checkout, "has_overlays", lambda _: overlays)
    names = [f"p{number}/node_modules" for number in range(40)]
    for name in (*names, *(f"{names[-1]}/{number}" for number in range(9))):
        space.write(f"{name}/index.js", "")
    mounted = Checkout(space.root / "copy", space.path).provide(names)
    assert (len(mounted), mounted[:1]) == ((16, names[-1:]) if overlays else (0, []))
    assert all((space.root / "copy" / n / "index.js").exists() != (n in mounted) for n in names)


@needs_bubblewrap
async def test_a_check_outside_the_sandbox_hands_a_service_the_copys_own_path(space):
    space.write("deps/lib", "installed")
    (copy := space.root / "copy").mkdir()
    async with OpenShell(space.path, False) as shell, shell.in_copy(copy, ["deps"]) as inner:
        check = f"echo \"$PWD\" $(pwd -P) '{space.path}'; cat deps/lib"
        result = await inner.run(check, timeout=60, is_check=True)
    assert result.output == f"{copy} {copy} {copy}\ninstalled"


@in_both_modes
@pytest.mark.parametrize(
    "edit",
    [
        "echo new >> .venv/lib/site-packages/six/a.py",
        "cd .venv && echo new | tee lib/site-packages/*/a.py",
        "cd .venv/lib/site-packages/six; for f in $(ls); do echo new > $f; done",
        None,
    ],
)
async def test_editing_an_installed_file_leaves_the_cache_alone(space, home, sandboxed, edit):
    (cached := home / "cached").write_text("old\n")
    (file := space.path / ".venv/lib/site-packages/six/a.py").parent.mkdir(parents=True)
    os.link(cached, file)
    if edit:
        async with OpenShell(space.path, sandboxed) as shell:
            await shell.output(edit)
    else:
        save(file, b"new\n", lambda: None)
    assert cached.read_text() == "old\n" and file.read_text().endswith("new\n")
