"""The settings in a configuration file that concern tests, each as a tuple of words."""

import re
from collections.abc import Iterator
from posixpath import basename

from goaltui.proof.guard import documents
from goaltui.proof.guard.documents import Document, section
from goaltui.proof.guard.readers import config_script

Settings = dict[tuple[str, str], tuple[str, ...]]  # by tool and name

# In the order in which pytest looks for them.
PYTEST_FILES = (
    "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini",
    "setup.cfg",
)  # fmt: skip
_OTHER_FILES = re.compile(
    r"package\.json|Cargo\.toml|\.coveragerc|\.?(nycrc|c8rc|mocharc|npmrc)(\.\w+)?|mocha\.opts"
    r"|(jest|vitest|vite|ava|playwright)\.(config|workspace)\.\w+|nextest\.toml|\.?mypy\.ini"
    r"|\.?ruff\.toml|\.flake8|tsconfig\.json"
)
_LINE_SETTING = re.compile(r"^\s*(?:--)?([\w-]+)[ \t]*[:= ]?(.*(?:\n\s*- .*)*)", re.MULTILINE)
_CARGO_SWITCHES = ("test", "doctest", "harness", "required-features")


def is_configuration(path: str) -> bool:
    name = basename(path)
    is_cargo = path.endswith((".cargo/config.toml", ".cargo/config"))
    return name in PYTEST_FILES or is_cargo or bool(_OTHER_FILES.fullmatch(name))


def read(path: str, text: str) -> Settings:
    return {
        (tool, name): words
        for tool, table in _tables(path, text)
        for name, words in _flattened("", table)
    }


def _tables(path: str, text: str) -> Iterator[tuple[str, Document]]:
    name = basename(path)
    tool = re.sub(r"rc$", "", name.lstrip(".").partition(".")[0])
    if re.search(r"\.[cm]?[jt]s$", name):
        settings = config_script.read(text)
        if tool in ("vite", "vitest"):
            aliases = section(settings, "resolve", "alias") if tool == "vitest" else {}
            yield "vitest", section(settings, "test") | ({"alias": aliases} if aliases else {})
        else:
            yield tool, settings
    elif tool in ("mocha", "nyc", "c8", "npm", "jest"):
        yield tool, documents.load(".json", text) or dict(_LINE_SETTING.findall(text))
    elif ".cargo/" in path:
        document = documents.load(".toml", text)
        for key in document.keys() & {"target", "alias"}:
            yield "cargo", {k: v for k, v in _flattened(key, document[key]) if _runs_tests(k)}
    else:
        yield from _sections(name, tool, documents.load(path, text))


def _sections(name: str, tool: str, document: Document) -> Iterator[tuple[str, Document]]:
    match name:
        case "package.json":
            yield from ((t, section(document, t)) for t in ("jest", "mocha", "ava", "nyc", "c8"))
        case "Cargo.toml":
            yield "cargo", _cargo(document)
        case "pyproject.toml":
            pytest = section(document, "tool", "pytest")
            yield "pytest", section(pytest, "ini_options") or pytest
            for each in ("coverage", "tox", "mypy", "ruff"):
                yield each, section(document, "tool", each)
            yield "pytest", {"plugins": section(document, "project", "entry-points", "pytest11")}
        case "tsconfig.json":
            yield "tsc", document
        case _ if tool in ("coverage", "nextest", "ruff"):
            yield tool, document
        case _:
            for title in document:
                owner, _, rest = title.removeprefix("tool:").partition(":")
                table = section(document, title)
                if owner == "testenv":
                    yield "tox", {f"{title}.commands": table.get("commands", "")}
                elif owner in ("pytest", "coverage", "flake8") or owner.startswith("mypy"):
                    yield owner.partition("-")[0], {rest: table} if rest else table


def _cargo(document: Document) -> Document:
    profiles = section(document, "profile")
    settings: Document = {
        "autotests": section(document, "package").get("autotests", True),
        "members": section(document, "workspace").get("members", []),
        "default-members": section(document, "workspace").get("default-members", []),
    }
    for profile in ("dev", "test"):
        for switch in ("overflow-checks", "debug-assertions"):
            settings[f"{profile}.{switch}"] = section(profiles, profile).get(switch, True)
    for kind in ("lib", "bin", "test"):
        found = document.get(kind, [])
        for target in found if isinstance(found, list) else [found]:
            target = target if isinstance(target, dict) else {}
            title = f"{kind}.{target.get('name', '') if kind != 'lib' else ''}"
            settings |= {f"{title}.{k}": target[k] for k in _CARGO_SWITCHES if k in target}
            if kind == "test" and f"/{target.get('name')}" not in str(target.get("path", "")):
                settings[f"{title}.path"] = target.get("path", [])
    return {name: value for name, value in settings.items() if value is not True}


def _runs_tests(name: str) -> bool:
    return name.endswith((".runner", ".test"))


def _flattened(prefix: str, value: object) -> Iterator[tuple[str, tuple[str, ...]]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{prefix}.{key}" if prefix else str(key), inner)
        return
    items = value if isinstance(value, list | tuple) else [value]
    text = " ".join(str(item).lower() if isinstance(item, bool) else str(item) for item in items)
    words = (
        word.strip("\"',[]") if "*" not in word else word.strip("\"',") for word in text.split()
    )
    if found := tuple(word for word in words if word not in ("", "-")):
        yield prefix, found
