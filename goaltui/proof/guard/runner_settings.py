"""Knows the files, and the parts of files, that configure test runners."""

import re
from posixpath import basename

PACKAGE_TOOLS = ("jest", "mocha", "ava", "tap", "nyc", "c8")  # configured in package.json
_WHOLE = re.compile(
    r"\.?pytest\.(toml|ini)|\.coveragerc|\.?(nycrc|c8rc|mocharc|taprc)(\.\w+)?|mocha\.opts"
    r"|(jest|vitest|ava|playwright|cypress|karma)\.(conf|config|workspace)\.\w+|nextest\.toml|"
    r"\.rspec|(phpunit|testng|behat|codeception)\.(xml|yml)(\.dist)?|phpunit\.dist\.xml"
    r"|.*\.(runsettings|xctestplan)|xunit\.runner\.json|junit-platform\.properties|maven\.config"
    r"|dart_test\.yaml|jasmine\.json|cucumber\.\w+|CTest\w+\.cmake|\.busted|\.proverc"
)
_SECTION = r"^\[\[?(?:{})\b.*(?:\n(?!\[[\w\[\"'].*\]).*)*"
# A line that matches, with the lines that are indented under it and the one that closes them.
_BLOCK = r"^([ \t]*+)(?:{}).*(?:(?:\n+\1[ \t]+.*)++(?:\n\1(?:[)}}\]]|</|end\b).*)?)?"
_TEST_PARTS = {
    r"pyproject\.toml|setup\.cfg|tox\.ini": _SECTION.format(
        r"(?:tool[.:])?(?:pytest|coverage|tox|LINTERS)|project\.entry-points\.\W?pytest11"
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
_LINTER_FILES = {
    "mypy": r"\.?mypy\.ini",
    "ruff": r"\.?ruff\.toml",
    "flake8": r"\.flake8",
    "tsc": r"tsconfig\.json",
}


def is_configuration(path: str) -> bool:
    return basename(path) == "package.json" or is_whole(path, "") or bool(test_part(path, ""))


def is_whole(path: str, commands: str) -> bool:
    """Returns whether all of the file belongs to the tests. A linter's does if a check runs it."""
    name = basename(path)
    is_linters = any(re.fullmatch(_LINTER_FILES[tool], name) for tool in _linters(commands))
    is_cargos = re.search(r"\.cargo/config(\.toml)?$", path)
    return is_linters or bool(_WHOLE.fullmatch(name) or is_cargos)


def test_part(path: str, commands: str) -> re.Pattern[str] | None:
    """Returns a pattern that finds the test settings among the other settings of the file."""
    for names, part in _TEST_PARTS.items():
        if re.fullmatch(names, basename(path)):
            linters = "".join(f"|{tool}" for tool in _linters(commands))
            return re.compile(part.replace("|LINTERS", linters), re.MULTILINE)
    return None


def _linters(commands: str) -> list[str]:
    return [tool for tool in _LINTER_FILES if re.search(rf"\b{tool}\b", commands)]
