"""Loads the settings. A flag overrides `GOALTUI_<NAME>`, which overrides config.toml."""

import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from goaltui import limits
from goaltui.goal.state import Budget
from goaltui.util import paths
from goaltui.util.errors import UserError
from goaltui.util.text import decode, one_line

PermissionMode = Literal["ask", "sandbox", "full"]
# Their flags add to the list in config.toml.
LIST_SETTINGS = ("allowed_hosts", "tests_may_change", "mcp_servers")
BUILTIN = "builtin"
OWN_MODEL = "default"  # whichever model another agent is set up to use
PRICE_KEYS = ("input", "output", "cache_write", "cache_read")


@dataclass(frozen=True, slots=True)
class Settings:
    agent: str = BUILTIN  # or a known agent's name, or a command line
    judge_agent: str | None = None  # None: the same as `agent`
    model: str = "claude-opus-5-6"
    judge_model: str = "claude-haiku-5-5"
    examiner_model: str | None = None  # None: the agent's model; "none": no examiner
    base_url: str | None = None
    context_window: int | None = None
    effort: str | None = None
    max_turns: int = 20
    max_cost: float | None = 20.0
    queue_max_cost: float | None = 100.0
    max_time: float | None = None
    max_steps: int = 100
    compact_at: int = 200_000
    retry_for: float = 7200.0
    command_timeout: float = 600.0
    check_timeout: float = 3600.0
    stream_idle_timeout: float = 300.0
    permission_timeout: float = 600.0
    permissions: PermissionMode | None = None  # None: the sandbox where it works, else ask
    allow_network: bool = False
    allowed_hosts: tuple[str, ...] = ()
    auto_check: bool = True
    allow_test_changes: bool = False
    tests_may_change: tuple[str, ...] = ()
    strict_tests: bool = False
    sandbox_writable: tuple[Path, ...] = ()
    unsandboxed_checks: bool = False
    theme: Literal["dark", "light"] | None = None  # None: the last one picked with /theme
    bell: bool = True
    notify_command: str | None = None
    mcp_servers: tuple[Path | Mapping[str, Any], ...] = ()  # files, and tables of servers by name
    debug: bool = False
    prices: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @property
    def agents(self) -> tuple[str, str]:
        """Returns the one that works, and the one that judges and examines."""
        return self.agent, self.judge_agent or self.agent

    @property
    def examiner(self) -> str | None:
        """Returns the examiner's model, or None if the examiner is turned off."""
        agent, judge = self.agents
        of_judge = Settings().model if judge == BUILTIN else OWN_MODEL
        name = self.examiner_model or (self.model if agent == judge else of_judge)
        return None if name.lower() in ("none", "off") else name

    @property
    def budget(self) -> Budget:
        return Budget(self.max_turns, self.max_cost, self.max_time)


def load(flags: Mapping[str, Any]) -> Settings:
    """Combines all sources of settings. The values in `flags` have already been parsed."""
    stored, given = _from_file(paths.config_file()), for_this_launch(flags)
    lists = {name: stored.get(name, ()) + given.get(name, ()) for name in LIST_SETTINGS}
    values = stored | given | lists
    for name, agent in zip(("model", "judge_model"), Settings(**values).agents, strict=True):
        if agent != BUILTIN:
            values.setdefault(name, OWN_MODEL)
    return Settings(**values)


def for_this_launch(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings given by flag or in the environment."""
    values = {}
    for name in PARSERS:
        variable = f"GOALTUI_{name.upper()}"
        if given := os.environ.get(variable, "").strip():
            values[name] = parse(name, given, variable)
    return values | dict(flags)


def parse(name: str, value: object, source: str) -> Any:
    try:
        return PARSERS[name](value)
    except ValueError as error:
        shown = "that table" if isinstance(value, dict) else one_line(repr(value), 100)
        raise UserError(f"{source} must be {error}, not {shown}.") from None


def _from_file(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            data = stream.read(limits.CONFIG_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UserError(f"{file} cannot be read: {error.strerror}.") from None
    if len(data) > limits.CONFIG_BYTES:
        raise UserError(f"{file} is over the limit of {limits.CONFIG_BYTES // 2**20} MB.")
    values = {}
    for key, value in _read_toml(file, decode(data)).items():
        name = key.lower().replace("-", "_")
        if name not in PARSERS:
            import difflib

            close = difflib.get_close_matches(name, PARSERS, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise UserError(f"{file}: {key} is not a setting.{hint}")
        values[name] = parse(name, value, f"{file}: {key}")
    return values


def _read_toml(file: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(text)
        repr(table)  # raises ValueError for a hexadecimal number that is too long to show
        return table
    except RecursionError:
        raise UserError(f"{file} is nested too deeply.") from None
    except ValueError as error:  # also raised for a number with thousands of digits
        # Only the key is quoted, since the rest of the line may be a secret.
        place = re.search(r"line (\d+)", str(error))
        line = text.rstrip().split("\n")[: int(place[1]) if place else None][-1]
        key = re.match(r"\s*([\w.-]+)\s*[=:]", line)
        where = f" at {key[1]}" if key else ""
        raise UserError(f"{file} is not valid TOML{where}: {error}.") from None


# Each parser raises ValueError with a description of the value that it expected.


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("text that is not empty")
    return value.strip()


def _agent(value: object) -> str:
    import shlex

    with suppress(ValueError):
        if shlex.split(text := _text(value))[0]:
            return text
    raise ValueError("an agent's name, or a command line with matching quotes")


def _url(value: object) -> str:
    with suppress(ValueError):  # `urlsplit` and `port` raise it for a malformed host or port
        if isinstance(value, str) and re.fullmatch(r"https?://[^\s/]+\S*", url := value.strip()):
            parts = urlsplit(url)
            if parts.hostname and parts.port != 0 and url.isprintable():
                return url
    raise ValueError("a URL such as http://127.0.0.1:8080")


def _whole_number(value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", str(value).strip()) or int(str(value)) < 1:
        raise ValueError("a whole number from 1 to 999999999")
    return int(str(value))


def _dollars(value: object) -> float:
    try:
        amount = float(str(value).strip().removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 < amount < math.inf:
        raise ValueError("an amount of US dollars above 0, or none")
    return amount


_DURATION_PART = re.compile(
    r"(\d+(?:\.\d+)?|\.\d+) *"
    r"(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
)
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def _seconds_or_zero(value: object) -> float:
    text = str(value).strip().lower()
    text += "s" if re.fullmatch(r"[\d.]+", text) else ""
    if not text or len(text) > 40 or _DURATION_PART.sub("", text):
        raise ValueError("a duration such as 45s, 90m or 1h30m")
    parts = _DURATION_PART.findall(text)
    return sum(float(n) * (0.001 if unit == "ms" else _UNIT_SECONDS[unit[0]]) for n, unit in parts)


def _seconds(value: object) -> float:
    if not (seconds := _seconds_or_zero(value)):
        raise ValueError("a duration above 0")
    return seconds


def _boolean(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return word in ("true", "yes", "on", "1")


def _folders(value: object) -> tuple[Path, ...]:
    names = value.split(os.pathsep) if isinstance(value, str) else value
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        folders = tuple(Path(os.path.expanduser(name)) for name in names if name)
        if all(folder.is_absolute() and "\0" not in str(folder) for folder in folders):
            return folders
    raise ValueError("a list of absolute paths")


def _globs(value: object) -> tuple[str, ...]:
    try:
        return tuple(map(_text, value if isinstance(value, list) else [value]))
    except ValueError:
        raise ValueError("a path or a pattern such as tests/api/*.py") from None


_HOST = re.compile(r"((\*\.)?[\w-]+(\.[\w-]+)*|\[[0-9a-f:.]+\])(:(?P<port>[0-9]{1,5}))?")


def _hosts(value: object) -> tuple[str, ...]:
    given = value if isinstance(value, list) else [value]
    hosts = tuple(host for each in given for host in str(each).lower().replace(",", " ").split())
    found = [_HOST.fullmatch(host) for host in hosts]
    if not all(isinstance(each, str) for each in given) or not all(
        match and 0 < int(match["port"] or 1) < 2**16 for match in found
    ):
        raise ValueError("host names such as pypi.org, *.example.com, localhost:5432 or registries")
    return hosts


def _mcp_servers(value: object) -> tuple[Path | Mapping[str, Any], ...]:
    sources: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) or (isinstance(each, str) and each) for each in sources):
        raise ValueError("the path of a JSON file, or a table of servers by name")
    return tuple(
        Path(os.path.abspath(os.path.expanduser(each))) if isinstance(each, str) else each
        for each in sources
    )


def _prices(value: object) -> dict[str, dict[str, float]]:
    def is_price(price: object) -> bool:
        return (
            isinstance(price, dict)
            and {"input", "output"} <= price.keys() <= set(PRICE_KEYS)
            and all(type(n) in (int, float) and 0 <= n < 1e9 for n in price.values())
        )

    if isinstance(value, str):
        import tomllib

        with suppress(ValueError, RecursionError):
            value = tomllib.loads(f"prices = {value}")["prices"]
    if not isinstance(value, dict) or not all(map(is_price, value.values())):
        raise ValueError('a table such as { "my-model" = { input = 3, output = 15 } }')
    return value


def _one_of(*words: str) -> Callable[[object], str]:
    def parser(value: object) -> str:
        if (word := str(value).strip().lower()) not in words:
            raise ValueError(f"one of {', '.join(words)}")
        return word

    return parser


def _or_none(parser: Callable[[object], object]) -> Callable[[object], object]:
    return lambda value: None if str(value).strip().lower() in ("none", "off") else parser(value)


PARSERS: dict[str, Callable[[object], object]] = {
    "agent": _agent,
    "judge_agent": _agent,
    "model": _text,
    "judge_model": _text,
    "examiner_model": _text,
    "base_url": _url,
    "context_window": _whole_number,
    "effort": _one_of("low", "medium", "high", "xhigh", "max"),
    "max_turns": _whole_number,
    "max_cost": _or_none(_dollars),
    "queue_max_cost": _or_none(_dollars),
    "max_time": _or_none(_seconds),
    "max_steps": _whole_number,
    "compact_at": _whole_number,
    "retry_for": _seconds_or_zero,
    "command_timeout": _seconds,
    "check_timeout": _seconds,
    "stream_idle_timeout": _seconds,
    "permission_timeout": _seconds,
    "permissions": _one_of("ask", "sandbox", "full"),
    "allow_network": _boolean,
    "allowed_hosts": _hosts,
    "auto_check": _boolean,
    "allow_test_changes": _boolean,
    "tests_may_change": _globs,
    "strict_tests": _boolean,
    "sandbox_writable": _folders,
    "unsandboxed_checks": _boolean,
    "theme": _one_of("dark", "light"),
    "bell": _boolean,
    "notify_command": _text,
    "mcp_servers": _mcp_servers,
    "debug": _boolean,
    "prices": _prices,
}
