"""Reads the imports of a test file, and finds those that now lead to other code."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from goaltui.proof.guard.change import Change
from goaltui.proof.guard.outline import STRING, Step

_FROM = re.compile(r"from ?([\w.]*?) ?\bimport\b(.*)")
_PATH = re.compile(r"(?:pub )?(?:import|use|using) (?:static )?((?:\w+(?:\.|::))*)(.*)")
_NAME = re.compile(r"(\w+|\*)(?:(?: ?as |:(?!:))(\w+))?(?![\w.]|::)")
_KEYWORDS = ("import", "from", "const", "let", "var", "require", "type", "import_module")
_THIS_PROJECT = ("crate", "super")


@dataclass(frozen=True, slots=True)
class Origin:
    module: str
    symbol: str

    @property
    def module_name(self) -> str:
        module = re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", self.module)
        return re.split(r"[./:]+", module.rstrip("./:"))[-1] or self.symbol

    def is_own(self, change: Change) -> bool:
        """Returns whether the module is the project's, and not a library."""
        first = re.split(r"[./:]", self.module)[0] if self.module else self.symbol
        names = (first, self.module_name) if "/" in self.module else (first,)
        return first in ("", "@", *_THIS_PROJECT) or any(map(change.before.modules_named, names))


def imported(steps: Iterable[Step]) -> dict[str, Origin]:
    """Returns each name that the steps import, with where it comes from."""
    names: dict[str, Origin] = {}
    for step in steps:
        if step.kind != "import":
            continue
        if quoted := STRING.findall(step.text):
            if not re.search(r"from\"|=", step.text):  # Go names only the module
                names |= {o.module_name: o for o in (Origin(q.strip('"'), "") for q in quoted)}
                continue
            module, listed = quoted[0].strip('"'), step.code
        elif found := _FROM.match(step.text) or _PATH.match(step.text):
            module, listed = found[1], found[2]
        else:
            continue
        for symbol, alias in _NAME.findall(listed):
            if symbol not in _KEYWORDS:
                name = alias or (f"*{module}" if symbol == "*" else symbol)
                names[name] = Origin(module, symbol)
        if step.text.startswith("import ") and "." in module and not quoted:
            names[module.partition(".")[0]] = Origin("", module.partition(".")[0])
    return names


def redirected(change: Change, old: dict[str, Origin], new: dict[str, Origin]) -> Iterator[str]:
    """Returns the names that meant real code before, and now mean something else."""
    for name, now in new.items():
        homes = change.after.modules_named(now.module_name)
        if name.startswith("*") and name not in old:
            yield from (n for n in old if any(n in change.after.definitions(p) for p in homes))
        elif name in old and old[name] != now and _leads_elsewhere(change, old[name], now):
            yield name


def _leads_elsewhere(change: Change, was: Origin, now: Origin) -> bool:
    if was.symbol != now.symbol and "*" not in (was.symbol, now.symbol):
        return True
    if was.module_name == now.module_name:
        return False
    old_homes = change.before.modules_named(was.module_name)
    new_homes = change.after.modules_named(now.module_name)
    if not was.is_own(change):
        return bool(new_homes) or was.module_name == "strict"
    if any(map(change.before.is_test_code, old_homes)):
        return False
    if not new_homes:
        return not now.is_own(change) and "::" not in now.module
    # A definition that moved is the same code, but a second one beside it is not.
    stays, arrives = (
        any(now.symbol in change.after.definitions(path) for path in homes)
        for homes in (old_homes, new_homes)
    )
    return (stays and arrives) or all(map(change.after.is_test_code, new_homes))
