"""Finds the user's skills and custom commands, and turns one into a message for the agent."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from goaltui.agent.front_matter import InvalidFields, split_front_matter
from goaltui.util.secrets import redact
from goaltui.util.text import one_line, printable
from goaltui.workspace.rules import rules_for
from goaltui.workspace.setup_files import (
    SetupFiles,
    Skipped,
    Unusable,
    claude_home,
    codex_home,
    read_text,
)

SKILLS = 500  # with the custom commands
DESCRIPTION_CHARACTERS = 1_024
BODY_CHARACTERS = 100_000

_NAME = re.compile(r"\w[\w.:-]{0,63}")
_PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(\d)\]|\$ARGUMENTS|\$(\d)(?![.,]?\d)")
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`")
_INTRODUCTION = (
    "The user has these skills. When a task fits a skill's description, read its file first and "
    "follow it. Paths in a skill are relative to the skill's folder."
)


class Skill(msgspec.Struct, frozen=True):
    """A skill, or a custom command, which is a skill with no folder that only the user starts."""

    name: str
    description: str
    usage: str  # a hint for the arguments
    file: Path  # with links resolved
    folder: Path | None
    body: str
    for_agent: bool
    for_user: bool
    first_word: int  # the number in `$N` that stands for the first argument
    problem: str  # why its front matter was left out

    def message(self, arguments: str) -> str:
        """Returns what the agent is sent when the user types `/NAME arguments`."""
        body = self.body
        if self.folder:
            body = body.replace("${CLAUDE_SKILL_DIR}", str(self.folder))
        filled = _fill_in(body, arguments, self.first_word)
        parts = [f"The user ran /{self.name}, which stands for this request:", filled]
        if arguments and "$ARGUMENTS" not in body:
            parts.append(f"The user's arguments: {arguments}")
        if self.folder:
            parts.append(f"Paths in this skill are relative to {self.folder}.")
        if _INLINE_COMMAND.search(body):
            parts.append("Each !`command` above has not been run yet. Run it to get its output.")
        return redact("\n\n".join(parts))


class Skills(msgspec.Struct):
    by_name: dict[str, Skill] = {}
    skipped: list[Skipped] = []

    @property
    def prompt(self) -> str:
        offered = (skill for skill in self.by_name.values() if skill.for_agent)
        lines = [f"- {skill.name}: {skill.description} ({skill.file})" for skill in offered]
        return redact("\n".join([_INTRODUCTION, *lines])) if lines else ""

    @property
    def folders(self) -> tuple[Path, ...]:
        return tuple(skill.folder for skill in self.by_name.values() if skill.folder)

    def add(self, skill: Skill, files: SetupFiles) -> None:
        if len(self.by_name) == SKILLS:
            raise Unusable(f"there may be {SKILLS} skills and commands")
        first = self.by_name.setdefault(skill.name, skill)
        if first.body != skill.body:  # people keep a copy or a link for each agent that they use
            raise Unusable(f"{files.name(first.file)} has the same name")
        if skill.problem:
            self.skipped.append(Skipped(f"the top of {files.name(skill.file)}", skill.problem))


def load_skills(files: SetupFiles) -> Skills:
    """Loads all skills and commands. If two have one name, the first that is found wins."""
    skills = Skills()
    for folder, from_project in _places(files):
        holds_skills = folder.name == "skills"
        try:
            last = "skill.md" if holds_skills else ""
            found = files.markdown_files(folder, from_project=from_project, last=last)
        except Unusable as error:
            skills.skipped.append(Skipped(files.name(folder), str(error)))
            continue
        for file in found:
            try:
                real = files.real_path(file, from_project=from_project)
                if holds_skills:
                    home = real.parent
                    if file.is_symlink():
                        home = files.real_path(file.parent, from_project=from_project)
                    skills.add(_read(real, file.parent.name, home, files), files)
                else:
                    name = ":".join(file.relative_to(folder).with_suffix("").parts)
                    first_word = int(folder.name == "prompts")  # Codex counts from 1
                    skills.add(_read(real, name, None, files, first_word), files)
            except Unusable as error:
                skills.skipped.append(Skipped(files.name(file), str(error)))
    return skills


def _places(files: SetupFiles) -> Iterator[tuple[Path, bool]]:
    """Yields each folder to search, and whether it belongs to the project.

    As in Claude Code, the user's own come before the project's, and skills before commands.
    """
    projects = list(filter(files.is_projects, reversed(files.folders_to(files.workspace))))
    for home in (Path.home() / ".agents", claude_home(), codex_home()):
        yield home / "skills", False
    for folder in projects:
        yield from ((folder / name / "skills", True) for name in (".agents", ".claude", ".codex"))
    yield claude_home() / "commands", False
    yield from ((folder / ".claude/commands", True) for folder in projects)
    yield codex_home() / "prompts", False


def _read(
    file: Path, default_name: str, folder: Path | None, files: SetupFiles, first_word: int = 0
) -> Skill:
    try:
        (fields, body), problem = split_front_matter(read_text(file)), ""
    except InvalidFields as error:  # the user can still start it by name
        fields, body, problem = {}, error.body, str(error)
    # A command is named by its file alone.
    name = (_field(fields, "name") if folder else "") or default_name
    name = "-".join(name.lower().split())
    description = f"{_field(fields, 'description')} {_field(fields, 'when_to_use')}".strip()
    description = one_line(description, DESCRIPTION_CHARACTERS)
    if not _NAME.fullmatch(name):
        raise Unusable("its name must be up to 64 letters, digits and hyphens")
    if folder and not (description or problem):
        raise Unusable("it has no `description` in its front matter")
    if not body and not folder:
        raise Unusable("it is empty")
    if len(body) > BODY_CHARACTERS:
        raise Unusable(f"it is over the limit of {BODY_CHARACTERS:,} characters")
    rules = rules_for(files.workspace)
    is_denied = rules.denies_tool("Skill") or rules.denies_use("Skill", name)
    is_manual = _field(fields, "disable-model-invocation").lower() == "true"
    return Skill(
        name,
        description or one_line(printable(body.partition("\n")[0].lstrip("# ")), 100),
        _field(fields, "argument-hint"),
        file,
        folder,
        body,
        for_agent=bool(folder) and not (is_manual or is_denied or problem),
        for_user=_field(fields, "user-invocable").lower() != "false",
        first_word=first_word,
        problem=problem,
    )


def _field(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key, "")
    if key == "argument-hint" and isinstance(value, list):  # as YAML reads `[message]`
        value = f"[{', '.join(map(str, value))}]"
    if not isinstance(value, str):
        raise Unusable(f"its `{key}` must be text")
    return one_line(printable(value), DESCRIPTION_CHARACTERS)


def _fill_in(body: str, arguments: str, first: int) -> str:
    """Replaces `$ARGUMENTS` with all the arguments, and `$0` or `$ARGUMENTS[0]` with the first."""
    try:
        words = shlex.split(arguments)
    except ValueError:  # an apostrophe
        words = arguments.split()

    def value(placeholder: re.Match[str]) -> str:
        if placeholder.lastindex is None:
            return arguments
        index = int(placeholder[1]) if placeholder[1] else int(placeholder[2]) - first
        return words[index] if 0 <= index < len(words) else placeholder[0]

    return _PLACEHOLDER.sub(value, body)
