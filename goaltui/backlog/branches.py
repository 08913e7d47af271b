"""Names a goal's branch."""

import itertools
import re
import unicodedata
from collections.abc import Collection

from goaltui.checkout.git import Git
from goaltui.sandbox.original import BRANCH_FOLDER

SLUG_CHARACTERS = 40


def existing(git: Git) -> set[str]:
    return set(git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines())


def name_for(goal_id: str, text: str, taken: Collection[str]) -> str:
    """Returns a name such as goaltui/3-fix-the-importer that is not among `taken`."""
    plain = (
        unicodedata.normalize("NFKD", text[:200].partition("\n")[0])
        .encode("ascii", "ignore")
        .decode()
        .lower()
    )
    words = "-".join([goal_id, *re.findall("[a-z0-9]+", plain)])
    if len(words) > SLUG_CHARACTERS:
        words = words[: SLUG_CHARACTERS + 1].rpartition("-")[0]
    # Git cannot have both a branch and a folder of branches with one name.
    name = f"{BRANCH_FOLDER}-{words}" if BRANCH_FOLDER in taken else f"{BRANCH_FOLDER}/{words}"
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
