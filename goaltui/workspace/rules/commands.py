"""Finds the simple commands in a script, and the files that it plainly reads and writes.

This is a rail for an agent that means well. A program can do the same under another name, so what
must hold is left to the sandbox.
"""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import tree_sitter
import tree_sitter_bash

MOST_EXPANSIONS = 10_000  # of one word
_WRAPPERS = """
    timeout time nice nohup stdbuf command builtin exec env xargs sudo doas setsid watch
""".split()  # noqa: SIM905
_SHELLS = ("sh", "bash", "zsh", "dash", "eval")
_READERS = """
    cat tac head tail sed awk grep egrep rg less more nl cut sort uniq diff cmp strings od xxd
    hexdump base64 jq yq cp mv ln tar zip source . paste column bat sqlite3
""".split()  # noqa: SIM905
_WRITERS = ("tee", "rm", "mv", "touch", "truncate", "chmod")
_OPTIONS_WITH_VALUES = re.compile(r"-[CcugnsIkLP]|--(?:git-dir|work-tree|signal|user)")
_LANGUAGE = tree_sitter.Language(tree_sitter_bash.language())


@dataclass(slots=True)
class Script:
    folder: Path
    commands: list[str] = field(default_factory=list)  # each in every way that a rule may name it
    reads: list[Path] = field(default_factory=list)
    writes: list[Path] = field(default_factory=list)

    def add(self, text: str, depth: int = 0) -> None:
        pending = [tree_sitter.Parser(_LANGUAGE).parse(text.encode(errors="replace")).root_node]
        while pending:
            node = pending.pop()
            pending += reversed(node.named_children)
            if node.type in ("command", "declaration_command", "unset_command"):
                parts = [part for part in node.children if not part.type.endswith("_redirect")]
                self.commands.append(" ".join(map(_text, parts)))
                self._add_command([_unquoted(part) for part in parts], depth)
            elif node.type in ("pipeline", "redirected_statement") and len(node.children) < 20:
                self.commands.append(" ".join(_text(node)[:10_000].split()))
            elif node.type == "file_redirect" and (file := node.child_by_field_name("destination")):
                is_input = _text(node).lstrip("0123456789").startswith("<")
                (self.reads if is_input else self.writes).extend(self._paths(_unquoted(file)))

    def _add_command(self, words: list[str], depth: int) -> None:
        while words and re.match(r"\w+=", words[0]):
            words = words[1:]
        if not words or words[:2] in (["command", "-v"], ["command", "-V"]) or depth > 20:
            return
        program, arguments = os.path.basename(words[0]), words[1:]
        operands = _after_options(arguments)
        for each in (words, [program, *arguments], [program, *operands] * (program == "git")):
            self.commands.append(" ".join(each))
        if program in _WRAPPERS:
            self._add_command(operands[program == "timeout" :], depth + 1)
        elif program in _SHELLS:
            self.add(" ".join(word for word in arguments if word[:1] != "-"), depth + 1)
        elif program == "find" and "-exec" in arguments:
            self._add_command(arguments[arguments.index("-exec") + 1 :], depth + 1)
        elif program == "cd" and operands:
            self.folder = next(self._paths(operands[0]), self.folder)
        elif program == "git" and operands[:1] in (["show"], ["cat-file"], ["blame"]):
            self.reads += [path for word in operands for path in self._paths(word.split(":")[-1])]
        if program in _READERS or program in _WRITERS:
            files = [path for word in arguments if word[:1] != "-" for path in self._paths(word)]
            self.reads += filter(os.path.lexists, files) if program in _READERS else ()
            if program in _WRITERS:
                self.writes += files
            elif program == "sed" and any(re.match("-[a-zA-Z]*i|--in-", w) for w in arguments):
                self.writes += filter(os.path.lexists, files)
            elif program == "cp":
                self.writes += files[-1:]

    def _paths(self, word: str) -> Iterator[Path]:
        if "\0" in word or len(word) > 4_096:
            return
        word = os.path.expanduser(re.sub(r"^\$(?:HOME|\{HOME\})/", "~/", word))
        found = list(islice(glob.iglob(word, root_dir=self.folder), MOST_EXPANSIONS))
        for name in found or [word]:
            yield Path(os.path.normpath(self.folder / name))


def _after_options(words: list[str]) -> list[str]:
    index = 0
    while index < len(words) and words[index].startswith("-"):
        index += 2 if _OPTIONS_WITH_VALUES.fullmatch(words[index]) else 1
    return words[index:]


def _text(node: tree_sitter.Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: tree_sitter.Node) -> str:
    with suppress(ValueError):
        if node.end_byte - node.start_byte < 10_000:
            return " ".join(shlex.split(_text(node)))
    return _text(node)[:10_000]
