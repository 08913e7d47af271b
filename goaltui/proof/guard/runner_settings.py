"""Knows the files that configure test runners, and reads the settings in the commonest ones."""

import re
from collections.abc import Iterator
from posixpath import basename, normpath

from goaltui.proof.guard import documents, syntax
from goaltui.proof.guard.documents import Document, section
from goaltui.workspace import globs

Settings = dict[tuple[str, str], tuple[str, ...]]  # by tool and name

PACKAGE_TOOLS = ("jest", "mocha", "ava", "tap", "nyc", "c8")  # configured in package.json
# In the order in which pytest looks for them.
PYTEST_FILES = (
    "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini",
    "setup.cfg",
)  # fmt: skip
_READ_BY_SETTING = re.compile(
    r"package\.json|\.coveragerc|\.?(nycrc|c8rc|mocharc|npmrc|taprc)(\.\w+)?|mocha\.opts"
    r"|(jest|vitest|vite|ava|playwright|cypress|karma)\.(conf|config|workspace)\.\w+|nextest\.toml"
    r"|\.?mypy\.ini|\.?ruff\.toml|\.flake8|tsconfig\.json"
)
_READ_BY_LINE = re.compile(
    r"\.rspec|(phpunit|testng|behat|codeception)\.(xml|yml)(\.dist)?|phpunit\.dist\.xml"
    r"|.*\.(runsettings|xctestplan)|xunit\.runner\.json|junit-platform\.properties|maven\.config"
    r"|dart_test\.yaml|jasmine\.json|cucumber\.\w+|CTest\w+\.cmake|\.busted|\.proverc"
)
_SECTION = r"^\[\[?(?:{})\b.*(?:\n(?!\[[\w\[\"'].*\]).*)*"
# A line that matches, with the lines that are indented under it and the one that closes them.
_BLOCK = r"^([ \t]*+)(?:{}).*(?:(?:\n+\1[ \t]+.*)++(?:\n\1(?:[)}}\]]|</|end\b).*)?)?"
_TEST_PARTS = {
    r"pyproject\.toml|setup\.cfg": _SECTION.format(
        r"(?:tool[.:])?(?:pytest|coverage|tox)|project\.entry-points\.\W?pytest11"
    ),
    r"Cargo\.toml": _SECTION.format(r"test|profile\.(?:test|dev)")
    + r"|^(?:(?:auto|doc)?tests?|harness|default-members) ?=.*",
    r"bunfig\.toml": _SECTION.format("test"),
    r"vite\.config\.\w+|deno\.jsonc?": _BLOCK.format(r"\W?test\W?:"),
    r"pom\.xml": r"<plugin>(?:(?!</?plugin>)[\s\S])*?(?:surefire|failsafe)[\s\S]*?</plugin>"
    r"|<(?:skip\w*|maven\.test\.[\w.]+|tests?|testFailureIgnore|\w*[gG]roups|testSource\w+)>.*",
    r".*\.(gradle(\.kts)?|sbt|[cf]sproj)|CMakeLists\.txt|meson\.build|Rakefile|mix\.exs"
    r"|Package\.swift|gradle\.properties": _BLOCK.format(
        r"(?!.*(?:test\w*(?:Implementation|Only|Api|Compile)|PackageReference|% Test|only: ))"
        r".*?(?:[tT]est|TEST|RSpec)"
    ),
}
_SCRIPT_SETTING = re.compile(
    r"""(?P<key>[\w$]+|"[^"]*"|'[^']*')\s*:\s*(?:(?P<opens>\{)|(?P<value>\[[^\]]*\]|[^,{}\n]*))"""
    r"""|(?P<opens_plain>\{)|(?P<closes>\})|"[^"\n]*"|'[^'\n]*'"""
)
_LINE_SETTING = re.compile(r"^\s*(?:--)?([\w-]+)[ \t]*[:= ]?(.*(?:\n\s*- .*)*)", re.MULTILINE)


def is_readable(path: str) -> bool:
    """Returns whether `read` knows the file's settings one by one."""
    return basename(path) in PYTEST_FILES or bool(_READ_BY_SETTING.fullmatch(basename(path)))


def is_configuration(path: str) -> bool:
    is_known = _READ_BY_LINE.fullmatch(basename(path)) or re.search(
        r"\.cargo/config(\.toml)?$", path
    )
    return is_readable(path) or is_mixed(path) or bool(is_known)


def is_mixed(path: str) -> bool:
    """Returns whether the file also configures other things than tests."""
    others = r"package\.json|tsconfig\.json|\.npmrc|\.?(mypy\.ini|ruff\.toml)|\.flake8"
    return bool(test_part(path) or re.fullmatch(others, basename(path)))


def test_part(path: str) -> re.Pattern[str] | None:
    """Returns a pattern that finds the test settings among the other settings of the file."""
    for names, part in _TEST_PARTS.items():
        if re.fullmatch(names, basename(path)):
            return re.compile(part, re.MULTILINE)
    return None


def read(path: str, text: str) -> Settings:
    return {
        (tool, name): words
        for tool, table in _tables(path, text)
        for name, words in _flattened("", table)
    }


def matches(pattern: str, path: str) -> bool:
    """Returns whether a runner that is given this folder, file or glob would look at the path."""
    pattern = normpath(pattern.replace("<rootDir>", "."))
    # `?(a|b)` and `+(a|b)` are the way in which JavaScript's runners write `{,a,b}` and `{a,b}`.
    pattern = re.sub(
        r"([?+@])\(([^()]*)\)",
        lambda group: f"{{{group[2].replace('|', ',')},{group[2] * (group[1] != '?')}}}",
        pattern,
    )
    try:
        choices = "|".join(map(globs.translate, globs.expand_braces(pattern)))
        return pattern == "." or bool(re.fullmatch(f"({choices})(/.*)?", path))
    except (ValueError, re.error):
        return False


def _tables(path: str, text: str) -> Iterator[tuple[str, Document]]:
    name = basename(path)
    tool = name.lstrip(".").partition(".")[0].removesuffix("rc")
    if re.search(r"\.[cm]?[jt]s$", name):
        settings = _script_settings(syntax.blanked(path, text, strings=True))
        aliases = {"alias": section(settings, "resolve", "alias")} if tool == "vitest" else {}
        yield (
            ("vitest", section(settings, "test") | aliases) if "vite" in tool else (tool, settings)
        )
        return
    if tool in ("mocha", "nyc", "c8", "npm", "jest", "tap"):
        yield tool, documents.load(".json", text) or dict(_LINE_SETTING.findall(text))
        return
    document = documents.load(path, text)
    if name == "package.json":
        yield from ((each, section(document, each)) for each in PACKAGE_TOOLS)
    elif name == "pyproject.toml":
        pytest = section(document, "tool", "pytest")
        yield "pytest", section(pytest, "ini_options") or pytest
        yield "pytest", {"plugins": section(document, "project", "entry-points", "pytest11")}
        yield from ((t, section(document, "tool", t)) for t in ("coverage", "tox", "mypy", "ruff"))
    elif tool in ("coverage", "nextest", "ruff", "tsconfig"):
        yield tool.replace("tsconfig", "tsc"), document
    else:
        for title in document:
            owner, _, rest = title.removeprefix("tool:").partition(":")
            table = section(document, title)
            if owner == "testenv":
                yield "tox", {f"{title}.commands": table.get("commands", "")}
            elif owner in ("pytest", "coverage", "flake8") or owner.startswith("mypy"):
                yield owner.partition("-")[0], {rest: table} if rest else table


def _script_settings(code: str) -> Document:
    """Returns the keys of the object literals in a script, nested as they are written."""
    root: Document = {}
    tables = [root]
    for match in _SCRIPT_SETTING.finditer(code):
        key = (match["key"] or "").strip("\"'")
        if match["opens"] and len(tables) < 50:
            tables[-1][key] = section(tables[-1], key) or {}
            tables.append(tables[-1][key])
        elif match["opens"] or match["opens_plain"]:
            tables.append(tables[-1])
        elif match["closes"]:
            tables = tables[:-1] or [root]
        elif key:
            tables[-1][key] = match["value"]
    return root


def _flattened(prefix: str, value: object) -> Iterator[tuple[str, tuple[str, ...]]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{prefix}.{key}" if prefix else str(key), inner)
        return
    items = value if isinstance(value, list | tuple) else [value]
    text = " ".join(str(item).lower() if isinstance(item, bool) else str(item) for item in items)
    words = (re.sub(r"""^\[?["']?|["']?,?(?<![\w*]\])\]?,?$""", "", word) for word in text.split())
    if found := tuple(word for word in words if word not in ("", "-")):
        yield prefix, found
