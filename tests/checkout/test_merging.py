import pytest

from goaltui.checkout import merging
from goaltui.checkout.fast_forward import fast_forward, recover
from goaltui.checkout.git import Git
from goaltui.util.errors import UserError


@pytest.fixture
def git(space):
    space.commit_all()
    return Git(space.path).with_author()


def version(git, text):
    """A commit with one file, whose lines are the characters of `text`."""
    blob = git.run("hash-object", "-w", "--stdin", feed="".join(f"{each}\n" for each in text))
    return git.scratch_commit(git.run("mktree", feed=f"100644 blob {blob}\tfile\n"), "HEAD")


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "example", "expected"),
    [
        ("U", "Ub", "Uc", "Uabc", "Ubc"),  # an earlier change was dropped
        ("U", "Uc", "Ua", "Uabc", "Uac"),  # they land in the other order
        ("U", "Uac", "Ub", "Uabc", "Uabc"),  # one belongs in the middle
        ("U", "UH a ", "UH c ", "UH abc ", "UH ac "),  # they share a heading
        ("U", "Uf}", "Ug}", "Ue}f}g}", "Uf}g}"),  # each needs its own last line
        ("123", "1B3", "12C", "ABC", "1BC"),  # they change lines next to each other
        ("U", "Ub", "Ux", "Uabc", None),  # nobody has seen this change
        ("U", "A", "B", "AB", None),  # they replace the same line
        ("U", "Ub", "Uc", "Uc", None),  # the example gave one of them up
    ],
)
def test_an_example_settles_only_what_it_shows(git, base, ours, theirs, example, expected):
    base, ours, theirs, example = (version(git, each) for each in (base, ours, theirs, example))
    assert merging.apply(git, base, theirs, ours).conflicts == ("file",)
    applied = merging.apply(git, base, theirs, ours, [example])
    if expected is None:
        assert applied.conflicts == ("file",)
        assert merging.with_markers(git, base, applied.tree) == ["file"]
    else:
        assert git.run("show", f"{applied.tree}:file").replace("\n", "") == expected


@pytest.fixture
def later(space, git):
    """A commit that changes, adds and deletes files, and swaps a file and a folder."""
    for name in ("a", "gone/x", "m.bin", "to-folder", "to-file/x", "z"):
        space.write(name, "old")
    space.write(".gitattributes", "*.bin filter=big\n")
    space.commit_all()
    space.git("rm", "-rq", "gone", "to-folder", "to-file")
    for name in ("a", "added/x", "m.bin", "to-folder/x", "to-file", "z"):
        space.write(name, "new")
    space.commit_all()
    commit = space.git("rev-parse", "HEAD")
    space.git("reset", "-q", "--hard", "HEAD~")
    space.write("staged", "mine")
    space.git("add", "staged")
    space.git("config", "filter.big.required", "true")
    space.git("config", "filter.big.clean", "cat")
    return commit


def state(space):
    paths = (path for path in space.path.rglob("*") if ".git" not in path.parts)
    files = {path: path.is_file() and path.read_bytes() for path in paths}
    return files, space.git("status", "--porcelain"), space.git("rev-parse", "HEAD")


def test_a_move_that_fails_halfway_is_undone(space, git, later):
    before = state(space)
    space.git("config", "filter.big.smudge", "false")
    with pytest.raises(UserError, match=r"as they were.*filter"):
        fast_forward(git, later)
    assert state(space) == before
    space.git("config", "filter.big.smudge", "cat")
    fast_forward(git, later)
    assert space.read("to-folder/x") == "new" and state(space)[1:] == ("A  staged", later)


def test_a_move_that_a_crash_cut_short_is_undone_and_no_edit_is_lost(
    space, git, later, monkeypatch
):
    def crash(*_):
        raise KeyboardInterrupt

    before = state(space)
    space.git("config", "filter.big.smudge", "false")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("goaltui.checkout.fast_forward._put_back", crash)
        fast_forward(git, later)
    space.write("a", "edited since")
    aside = recover(git).rpartition(" in ")[2].removesuffix(".")
    assert state(space) == before and space.read(f"{aside}/a") == "edited since"
    assert recover(git) == ""
