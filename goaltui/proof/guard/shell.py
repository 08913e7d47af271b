"""Reads enough of a shell script to tell what it runs, and whether it hides a failure."""

import re
from collections.abc import Iterator
from posixpath import basename, join, normpath

from msgspec import Struct

_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)\#.*)|(?P<separator>&&|\|\||\$\(|[;|()\n`]|(?<![<>])&)"""
    r"""|(?:"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|\\.|(?<=[<>])&|\$(?!\()|[^\s;&|()`$\\])++"""
)
_OWN_FOLDER = re.compile(r"""\$\(dirname "?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)""")
_LEADING_VARIABLE = re.compile(r"\$\{?\w+\}?/")
_PREFIX = re.compile(
    r"\w+=.*|-.*|\d+[smh]?|!|\{|if|then|else|elif|do|while|exec|env|time|timeout|nice|command"
    r"|npx|cross-env|c8|nyc|xvfb-run"
)
_ENVIRONMENT_RUNNERS = ("uv", "poetry", "pipenv", "pdm", "hatch", "coverage")
MASK = re.compile(
    r"\|\|\s*(?:true\b|:|exit 0|echo\b(?!.*exit [1-9]))|;\s*true\b|\bexit 0\b|\bset \+e\b"
    r"|continue-on-error:\s*true|allow_failure:\s*true|\.IGNORE\b|^\t@?-|passWithNoTests",
    re.MULTILINE,
)
TEST_RUN = re.compile(
    r"\b(?:pytest|py\.test|unittest|doctest|tox|nox|jest|vitest|mocha|nextest|tape|rspec|phpunit|ctest)\b"
    r"|\bnode .*--test\b"
    r"|\b(?:go|cargo|npm|yarn|pnpm|bun|deno|make|just|manage\.py|mvnw?|gradlew?|dotnet|mix|swift|rake)"
    r"(?: run)? (?:test|check)"
    r"|\b(?:run[_-]?)?tests?\.sh\b"
)


class Command(Struct, frozen=True):
    words: tuple[str, ...]  # from the program on, without wrappers such as `env` or `uv run`
    folder: str
    is_observed: bool  # something else reads its output, so its exit code is not the point

    @property
    def program(self) -> str:
        return basename(self.words[0])

    def path(self, word: str) -> str:
        return normpath(join(self.folder, _LEADING_VARIABLE.sub("", word))).removeprefix("./")


def commands(script: str, folder: str, own_folder: str = ".") -> Iterator[Command]:
    script = _OWN_FOLDER.sub(lambda _: own_folder, script.replace("\\\n", " "))
    words: list[str] = []
    opener = ""
    for match in _TOKEN.finditer(script + "\n"):
        if match["comment"]:
            continue
        if not match["separator"]:
            words.append(re.sub(r"""["']""", "", match[0]))
            continue
        if essence := _unwrapped(words):
            observed = opener == "$(" or match[0] == "|" or any(">" in w[:2] for w in words)
            command = Command(essence, folder, observed)
            if command.program == "cd" and essence[1:] and "$" not in essence[1]:
                folder = command.path(essence[1])
            yield command
        words, opener = [], match[0]


def significant_lines(script: str) -> list[str]:
    """Returns the lines without comments, spacing and messages, which do not change the outcome."""
    lines = []
    for line in script.replace("\\\n", " ").split("\n"):
        tokens = [match for match in _TOKEN.finditer(line) if not match["comment"]]
        is_simple = not any(match["separator"] or ">" in match[0] for match in tokens)
        if tokens and not (is_simple and tokens[0][0].lstrip("@") == "echo" and "$(" not in line):
            lines.append(" ".join(match[0] for match in tokens))
    return lines


def _unwrapped(words: list[str]) -> tuple[str, ...]:
    index = 0
    while index < len(words):
        if basename(words[index]) in _ENVIRONMENT_RUNNERS and words[index + 1 : index + 2] == [
            "run"
        ]:
            index += 2
        elif _PREFIX.fullmatch(words[index]):
            index += 1
        else:
            break
    return tuple(words[index:])
