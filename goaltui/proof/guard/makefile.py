"""Finds the part of a Makefile or a justfile that some targets depend on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

NAMES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}

_VARIABLE = re.compile(r"(?:(?:export|override)\s+)*+([\w.]++)\s*+(?:[:?+!]|::)?=\s*(.*)")
_RULE = re.compile(r"([^\s:=#][^:=#]*+)::?([^;#]*+)(?:;(.*))?")
_INCLUDE = re.compile(r"^[-s]?include[ \t]+(.*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({](\w+)[)}]|\{\{\s*(\w+)\s*\}\}")
_GLOBAL = re.compile(r"(\.IGNORE|\.ONESHELL|\.?SHELL|MAKEFLAGS|export (PYTEST|NODE_OPT|GOFLAGS)).*")
# What these build is the work itself, and adding a source file to them is ordinary.
_BUILDS = re.compile(r"all|build|compile|install|clean|deps|\.?venv|.*[./$%].*")


def with_includes(text: str, read: Callable[[str], str]) -> str:
    """Puts each included file in place of the line that names it."""
    return _INCLUDE.sub(lambda line: "\n".join(map(read, line[1].split())), text)


def has_includes(text: str) -> bool:
    return bool(_INCLUDE.search(text))


@dataclass
class _Rule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


class Makefile:
    def __init__(self, text: str) -> None:
        self._variables: dict[str, list[str]] = defaultdict(list)
        self._rules: dict[str, _Rule] = defaultdict(_Rule)
        self._global: list[str] = []
        current: list[str] = []
        for line in text.replace("\\\n", " ").split("\n"):
            if line[:1].isspace() and current:
                for target in current:
                    self._rules[target].recipe.append(line.strip())
            elif _GLOBAL.fullmatch(line):
                self._global.append(line)
            elif variable := _VARIABLE.fullmatch(line.strip()):
                self._variables[variable[1]].append(variable[2].partition(" #")[0].strip())
            elif rule := _RULE.match(line):
                current = rule[1].split()[:20]
                for target in current:
                    self._rules[target].prerequisites += rule[2].split()
                    self._rules[target].recipe += [rule[3]] if rule[3] else []

    @property
    def default_target(self) -> str:
        chosen = self._variables.get(".DEFAULT_GOAL") or self._rules
        return next((name for name in chosen if not name.startswith(".")), "")

    def script(self, target: str) -> str | None:
        """Returns the recipes that making the target runs, with their variables filled in."""
        if target not in self._rules:
            return None
        lines = [line for name in self._needed(target) for line in self._recipe(name, target)]
        return "\n".join([*self._global, *lines])

    def is_phony(self, target: str) -> bool:
        return target in self._rules.get(".PHONY", _Rule()).prerequisites

    def _needed(self, target: str) -> Iterable[str]:
        waiting, seen = [target], {target}
        for name in waiting:
            for prerequisite in self._expanded(" ".join(self._rules[name].prerequisites)).split():
                if prerequisite in self._rules and prerequisite not in seen:
                    seen.add(prerequisite)
                    waiting.append(prerequisite)
        return waiting

    def _recipe(self, name: str, target: str) -> list[str]:
        if name != target and _BUILDS.fullmatch(name):
            return []
        lines = [self._expanded(line).lstrip("@+") for line in self._rules[name].recipe]
        return [f"{line[1:]} || true" if line.startswith("-") else line for line in lines]

    def _expanded(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return " ".join(self._variables.get(name, ["make" if name == "MAKE" else match[0]]))

        for _ in range(3):
            text = _REFERENCE.sub(value, text) if len(text) < 2_000 else text
        return text
