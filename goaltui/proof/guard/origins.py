"""Whether a test still reaches the real code: by the same imports, and with no mock between."""

import re
from collections.abc import Iterator

from goaltui.proof.guard import layout
from goaltui.proof.guard.catalog import Catalog
from goaltui.proof.guard.steps import DEFINED_HERE, PARAMETER, UNBOUND, Body, Step

_FRAMEWORK = frozenset(
    {"pytest", "_pytest", "unittest", "TestCase", "doctest", "builtins", "assert", "expect"}
    | {"node:assert", "node:assert/strict", "node:test", "chai", "test", "it", "describe", "exit"}
    | {"assert_eq", "assert_ne", "require", "raises", "approx", "equal", "strictEqual"}
)
_NAMESPACES = ("globals", "locals", "vars", "")  # the last is a target that is computed
_STANDARD_CRATES = ("std", "core", "alloc")
_PYTHON_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^()]*\)|.+)", re.MULTILINE)


def is_own_code(step: Step, path: str, catalog: Catalog) -> bool:
    """Whether a mock replaces the project's code or the framework, and not the outside world."""
    root, *rest = step.names
    if root.startswith('"'):
        origin = root[1:]
    elif step.origin == UNBOUND:
        origin = root
    else:
        origin = step.origin
    if origin in (DEFINED_HERE, PARAMETER) or root.startswith("self."):
        return True
    if root.lower().startswith("test") or root in _NAMESPACES:
        return True
    if path.endswith(".go") and step.origin == UNBOUND:
        return True
    if {"input", "open", "print"}.intersection(rest):
        return False
    if _FRAMEWORK.intersection((origin, root, *rest[:1])):
        return True
    if rest and _is_borrowed(
        path, [origin, *([] if root.startswith('"') else [root]), *rest], catalog
    ):
        return False
    return origin.startswith(".") or bool(catalog.side.locate(path, origin))


def _is_borrowed(path: str, target: list[str], catalog: Catalog) -> bool:
    """Whether a target such as `shop.time.sleep` is a library, reached through the project."""
    side = catalog.side
    modules = [".".join(target[:n]) for n in range(1, len(target))]
    for home in (home for module in modules for home in side.locate(path, module)):
        for source, listed in _PYTHON_IMPORT.findall(side.code(home, strings=False)):
            for name in set(re.findall(r"\w+", listed)).intersection(target[1:]):
                module = source or listed.split()[0].rstrip(",")
                is_library = not module.startswith(".") and not side.locate(home, module)
                if is_library and name not in side.definitions(home):
                    return True
    return False


def diverted(old: Body, new: Body, before: Catalog, after: Catalog) -> Iterator[str]:
    """The names that meant real code in the old test and mean something else in the new."""
    old_stars = before.file(old.path).star_imports
    new_stars = [each for each in after.file(new.path).star_imports if each not in old_stars]
    for name, was in old.uses.items():
        now = new.uses.get(name)
        if now is None or name.startswith("self."):
            continue
        for module in new_stars:
            if any(name in after.side.definitions(p) for p in after.side.locate(new.path, module)):
                was, now = old_stars[0] if was == UNBOUND and old_stars else was, module
        if was == now and old.path == new.path and not new.path.endswith(".go"):
            continue
        if was in (DEFINED_HERE, PARAMETER) or before.helper(old.path, name, was):
            continue
        is_redefined = now == PARAMETER or after.helper(new.path, name, now)
        is_standard = was == UNBOUND and now.partition(".")[0] in _STANDARD_CRATES
        is_imported = UNBOUND not in (was, now)
        if (
            is_redefined
            or (is_standard and name.islower())
            or (is_imported and _leads_elsewhere(name, was, now, old, new, before, after))
        ):
            yield name


def _leads_elsewhere(
    name: str, was: str, now: str, old: Body, new: Body, before: Catalog, after: Catalog
) -> bool:
    old_homes, new_homes = before.side.locate(old.path, was), after.side.locate(new.path, now)
    if old_homes == new_homes:
        return was.endswith("/strict") and not now.endswith("/strict")
    if any(map(before.is_test_code, old_homes)):
        return False
    if new_homes and all(map(after.is_test_code, new_homes)):
        return True
    if not old_homes:
        return bool(new_homes) and was in _FRAMEWORK
    if not new_homes:
        return layout.language(new.path) != "rust" or now.partition(".")[0] in _STANDARD_CRATES
    # A definition that moved is the same code; a second one beside it is not.
    stays, arrives = (
        {path for path in homes if name in after.side.definitions(path)}
        for homes in (old_homes, new_homes)
    )
    return bool(stays and arrives and stays != arrives)
