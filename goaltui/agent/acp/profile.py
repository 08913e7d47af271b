"""What goaltui knows about an agent: how to start it, and what it needs in the sandbox."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, Literal

import msgspec

from goaltui.sandbox.bubblewrap import find_program
from goaltui.sandbox.policy import Grant
from goaltui.util.codec import Json
from goaltui.util.errors import UserError
from goaltui.util.records import replace
from goaltui.util.text import one_line
from goaltui.workspace.repository import read_small

# What a session is for: a goal's work, the same in `ask` mode, examining, or only answering.
Purpose = Literal["work", "ask", "examine", "answer"]

_SETTINGS_FILES = (".json", ".jsonc", ".toml")
_URL_SETTING = re.compile(
    r"""\b(\w+)["']?\s*[:=]\s*["']?http(s?)://(?:[^\s"'/@]*@)?([\w.-]+)(?::(\d+))?"""
)


class Stance(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    mode: str = ""  # one of the agent's own permission modes
    variables: dict[str, str | Json] = {}  # a table is merged into the JSON in the user's variable
    meta: Json = {}  # for `session/new`


class Folder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One of the agent's own folders. All that it holds is read-only, except for `state`."""

    path: str
    state: tuple[str, ...] = ()  # patterns for its login and its records
    settings: tuple[str, ...] = ()  # guarded even if they do not exist yet; a folder ends in "/"
    empty: dict[str, str] = {}  # settings that are made with this text, so that a mount guards them


class Needs(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    hosts: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()  # credentials that the sandbox would hide


class Profile(Needs, frozen=True, kw_only=True):
    title: str
    command: tuple[str, ...]
    package: str = ""  # on npm
    sign_in: str = "Sign in with its own program."
    reports_cost: bool = True
    needs_anthropic_variables: bool = False  # commands never get these otherwise
    servers: tuple[str, ...] = ()  # the variables and settings that give its model's URL
    failed_when: tuple[str, ...] = ()  # the keys in an update's `_meta`, and then the value
    folders: tuple[Folder, ...] = ()
    providers: dict[str, Needs] = {}  # by the variable that selects each
    work: Stance = Stance()
    ask: Stance = Stance()
    examine: Stance = Stance()
    answer: Stance = Stance()

    @property
    def install(self) -> str:
        return f"npm install -g {self.package}"

    def stance(self, purpose: Purpose) -> Stance:
        stance: Stance = getattr(self, purpose)
        return stance

    def is_failure(self, remarks: Any) -> bool:
        for key in self.failed_when[:-1]:
            remarks = remarks.get(key) if isinstance(remarks, dict) else None
        return (remarks,) == self.failed_when[-1:]

    def arguments(self, project: Path) -> list[str]:
        """Returns a command that works in any folder. Raises UserError if it is not installed."""
        name, *rest = (os.path.expanduser(word) for word in self.command)
        found = str(project / name) if "/" in name else find_program(name, project)
        if not found or not os.path.isfile(found) or not os.access(found, os.X_OK):
            names = ", ".join(["builtin", *known()])
            fix = f"Install it: {self.install}" if self.package else f"Install it, or use {names}."
            raise UserError(f"The agent's program {one_line(name, 200)} was not found. {fix}")
        return [found, *(str(project / w) if os.path.isfile(project / w) else w for w in rest)]

    def grant(self, purpose: Purpose, confined: bool = True) -> Grant:
        """Also makes the agent's folders and empty settings, as only what exists can be guarded."""
        if not confined:
            return Grant(variables=dict(self._variables(purpose)))
        folders = {Path(path): each for each in self.folders for path in _filled(each.path)}
        protected = [path for place, each in folders.items() for path in _guard(place, each)]
        # Its settings may name a provider or a server of the user's own.
        settings = [read_small(path) for path in protected if path.suffix in _SETTINGS_FILES]
        text = "\n".join([*settings, *(f"{name}={value}" for name, value in os.environ.items())])
        needs = [self, *(each for name, each in self.providers.items() if name in text)]
        hosts = [host for each in needs for host in _filled(*each.hosts)]
        for name, secure, host, port in _URL_SETTING.findall(text):
            if name in self.servers:
                hosts.append(f"{host.lower()}:{port or (443 if secure else 80)}")
        readable = [Path(path) for each in needs for path in _filled(*each.readable)]
        return Grant(
            writable=tuple(place for place, each in folders.items() if each.state),
            readable=tuple(filter(Path.exists, readable)),
            protected=tuple(protected),
            hosts=tuple(hosts),
            variables=dict(self._variables(purpose)),
        )

    def _variables(self, purpose: Purpose) -> Iterator[tuple[str, str]]:
        if self.needs_anthropic_variables:
            yield from (each for each in os.environ.items() if each[0].startswith("ANTHROPIC_"))
        for name, value in self.stance(purpose).variables.items():
            if isinstance(value, dict):
                with suppress(ValueError, TypeError):
                    value = json.loads(os.environ.get(name, "")) | value
            yield name, value if isinstance(value, str) else json.dumps(value)


@cache
def known() -> dict[str, Profile]:
    text = Path(__file__).with_name("known.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, Profile])


def installed(project: Path) -> list[str]:
    return [name for name, each in known().items() if find_program(each.command[0], project)]


def listing(project: Path) -> list[str]:
    """Returns a line for each known agent: how to use it, or how to install it."""
    present = installed(project)
    return [
        f"{each.title}: " + (f"installed; --agent {name}" if name in present else each.install)
        for name, each in known().items()
    ]


def profile_of(setting: str) -> Profile:
    """Reads an agent's name, or a command line. One that starts a known agent gets its profile."""
    if setting in known():
        return known()[setting]
    words = tuple(shlex.split(setting))
    names = {re.sub(r"(?<=.)@.*", "", name) for word in words for name in (word, Path(word).name)}
    for each in known().values():
        if names & {each.command[0], each.package}:
            return replace(each, command=words)
    return Profile(title=Path(words[0]).name, command=words)


def _filled(*templates: str) -> Iterator[str]:
    """Yields the first alternative of each template whose variables are all set."""
    given = {name: value for name, value in os.environ.items() if value}
    for template in templates:
        for alternative in template.split("|"):
            with suppress(KeyError):
                yield os.path.expanduser(Template(alternative).substitute(given))
                break


def _guard(place: Path, folder: Folder) -> list[Path]:
    present: list[str] = []
    with suppress(OSError):
        place.mkdir(0o700, parents=True, exist_ok=True)
        present = os.listdir(place)
    for name in folder.settings:
        with suppress(OSError):
            if name.endswith("/"):
                (place / name).mkdir(parents=True)
    for name, text in folder.empty.items():
        with suppress(OSError), (place / name).open("x") as file:
            file.write(text)
    others = (name for name in present if not any(fnmatch(name, each) for each in folder.state))
    return list(dict.fromkeys(place / name for name in (*folder.settings, *folder.empty, *others)))
