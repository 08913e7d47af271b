"""Reads hand-edited Markdown, and changes single lines without touching the rest of the file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from msgspec import Struct

from goaltui.hermes.escaping import is_placeholder, unescape

_HEADING = re.compile(r"(#{1,6})(?:\s+(.*)|([^\W\d].*))")
_BOLD_TITLE = re.compile(r"\s*(\*\*|__)([^*_]{1,60})\1:?")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_BULLET = re.compile(r"(?:[-*+•–]|\d{1,9}[.)])(?:\s+|$)")
_RULE = re.compile(r"([-*_])(?: \1){2,}")
_FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`]*")
_FIELD = re.compile(
    r"(?P<mark>\*\*|__|\*|_|`)?(?P<name>[^:：*|`>]{1,40}?)"
    r"(?:(?P=mark)\s?[:：]|[:：](?P=mark)|[:：])(?P<value>.*)"
)


def key(name: str) -> str:
    """Returns the name without case, spaces and punctuation, so that names can be compared."""
    return re.sub(r"[\W_]+", "", name.casefold().replace("&amp;", "&").replace("&", "and"))


@dataclass(eq=False)
class Line:
    text: str
    number: int = 0
    ignored: bool = False  # in a code fence or a comment

    @cached_property
    def item(self) -> str | None:
        """Returns the text after the bullet, or None if this line is not a list item."""
        text = self.text.strip()
        bullet = None if self.ignored or _RULE.fullmatch(text) else _BULLET.match(text)
        return text[bullet.end() :] if bullet else None

    @cached_property
    def field(self) -> "Field | None":
        found = None if self.ignored else _FIELD.match(self.item or self.text.strip())
        return Field(self, key(found["name"]), found["value"].strip()) if found else None


class Field(Struct, frozen=True):
    line: Line
    key: str
    value: str


class Item(Struct, frozen=True):
    lines: list[Line]
    text: str


@dataclass(eq=False, slots=True)
class Section:
    level: int = 0  # 0 for the text before the first heading
    title: str = ""
    heading: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)

    @classmethod
    def new(cls, level: int, title: str) -> "Section":
        return cls(level, title, [f"{'#' * level} {title}"], [Line("")])

    def rename(self, title: str) -> None:
        self.title, self.heading = title, [f"{'#' * self.level} {title}"]

    def fields(self) -> Iterator[Field]:
        return (line.field for line in self.lines if line.text and line.field)

    def items(self) -> list[Item]:
        """Returns the list items. An item includes the indented lines that follow it."""
        groups: list[list[Line]] = []
        is_open = False
        for line in self.lines:
            if line.item is not None:
                groups.append([line])
                is_open = True
            elif is_open and not line.ignored and line.text[:1].isspace() and line.text.strip():
                groups[-1].append(line)
            else:
                is_open = False
        return [
            Item(lines, " ".join([lines[0].item or "", *(n.text.strip() for n in lines[1:])]))
            for lines in groups
        ]

    def replace(self, old: Iterable[Line], new: Iterable[str]) -> None:
        """Puts the new lines where the first old line was, or at the end if there is none."""
        gone = set(old)
        first = next((n for n, line in enumerate(self.lines) if line in gone), None)
        self.lines = [line for line in self.lines if line not in gone]
        if first is None:
            first = len(self.lines)
            while first and not self.lines[first - 1].text.strip():
                first -= 1
        self.lines[first:first] = map(Line, new)

    def replace_items(self, is_ours: Callable[[str], bool], new: Iterable[str]) -> None:
        old = [line for item in self.items() if is_ours(item.text) for line in item.lines]
        self.replace(old, new)

    def set_field(self, name: str, value: str, label: str = "**{}:**") -> None:
        old = [found.line for found in find_fields([self], [name])]
        self.replace(old, [f"- {label.format(name)} {value}"])


def find_fields(sections: Iterable[Section], names: Iterable[str]) -> list[Field]:
    """Finds the fields with these names. If any is a list item, only list items count."""
    keys = set(map(key, names))
    found = [entry for section in sections for entry in section.fields() if entry.key in keys]
    return [entry for entry in found if entry.line.item is not None] or found


def field_value(section: Section | None, *names: str) -> str | None:
    found = find_fields([section] if section else [], names)
    return found[0].value if found else None


def read_list(section: Section | None) -> tuple[str, ...]:
    items = section.items() if section else []
    return tuple(unescape(item.text) for item in items if not is_placeholder(item.text))


class Document:
    def __init__(self, text: str, titles: Iterable[str] = ()) -> None:
        """Splits the text into sections. A bold line that is one of `titles` can be a heading."""
        self._titles = set(map(key, titles))
        self.sections = [Section()]
        lines = [Line(line, n) for n, line in enumerate(text.removesuffix("\n").split("\n"), 1)]
        _remove_outer_fence(lines)
        _mark_ignored(lines)
        for line in lines:
            self._add(line)

    def _add(self, line: Line) -> None:
        text, body = line.text.strip(), self.sections[-1].lines
        if line.ignored or not text:
            body.append(line)
        elif heading := _HEADING.fullmatch(text):
            title = (heading[2] or heading[3]).rstrip("# ")
            self.sections.append(Section(len(heading[1]), title, [line.text]))
        elif (bold := _BOLD_TITLE.fullmatch(text)) and self._may_be_title(bold[2]):
            self.sections.append(Section(2, bold[2], [line.text]))
        elif _UNDERLINE.fullmatch(text) and _ends_in_title(body):
            title, level = body.pop().text, 1 if text[0] == "=" else 2
            self.sections.append(Section(level, title.strip(), [title, line.text]))
        else:
            body.append(line)

    def _may_be_title(self, text: str) -> bool:
        """Returns whether a bold line is a heading. After a real heading, it is only a caption."""
        marked = (s for s in self.sections if s.level > 1 and not _BOLD_TITLE.match(s.heading[0]))
        return key(text) in self._titles and not any(marked)

    @property
    def text(self) -> str:
        lines = (
            text
            for section in self.sections
            for text in (*section.heading, *(line.text for line in section.lines))
        )
        return "\n".join(lines).strip("\n") + "\n"

    def find(self, *titles: str) -> Section | None:
        """Finds a section by trying each title: first exactly, then as in "Title (a remark)"."""
        for name_of in (_name, _name_without_remark):
            named = {name_of(section.title): section for section in reversed(self.sections)}
            if found := next((named[key(t)] for t in titles if key(t) in named), None):
                return found
        return None

    def head(self, title: str) -> Section:
        """Returns the section with the file's opening fields, even if its title was changed."""
        titled = [s for s in self.sections if key(s.title).startswith(key(title))]
        titled.sort(key=lambda section: (section.level, key(section.title) != key(title)))
        listing = (s for s in self.sections[:2] if any(f.line.item for f in s.fields()))
        found = next((s for s in titled if any(s.fields())), None) or next(listing, None)
        return found or next(iter(titled), self.sections[:2][-1])

    def below(self, parent: Section) -> list[Section]:
        following = self.sections[self.sections.index(parent) + 1 :]
        return list(takewhile(lambda section: section.level > parent.level, following))

    def with_subsections(self, parent: Section | None) -> list[Section]:
        """Returns the section and its subsections."""
        return [parent, *self.below(parent)] if parent else []

    def require(self, title: str, *aliases: str, before: Section | None = None) -> Section:
        """Returns the section, and adds it if it is missing. An alias is renamed to `title`."""
        if section := self.find(title, *aliases):
            if key(section.title) in map(key, aliases):
                section.rename(title)
            return section
        index = self.sections.index(before) if before else len(self.sections)
        return self.insert(index, Section.new(2, title))

    def move_before(self, section: Section, other: Section) -> None:
        """Moves the section and its subsections above `other`, unless they are already there."""
        index, moved = self.sections.index(other), self.with_subsections(section)
        if self.sections.index(section) > index and other.level == section.level:
            self.sections = [kept for kept in self.sections if kept not in moved]
            self.sections[index:index] = moved

    def insert(self, index: int, section: Section) -> Section:
        previous = self.sections[index - 1].lines
        if not previous or previous[-1].text.strip():
            previous.append(Line(""))
        self.sections.insert(index, section)
        return section


def _name(title: str) -> str:
    return key(title).strip("0123456789")


def _name_without_remark(title: str) -> str:
    return _name(re.split(r"\s[-(\[—–]|:", title, maxsplit=1)[0])


def _ends_in_title(lines: Sequence[Line]) -> bool:
    if not lines or (len(lines) > 1 and lines[-2].text.strip()):
        return False
    last = lines[-1]
    return last.item is None and bool(re.fullmatch(r"[\w*][^:|]{0,80}", last.text.strip()))


def _remove_outer_fence(lines: Sequence[Line]) -> None:
    """Removes a code fence around the whole file. Models often add one."""
    match [line for line in lines if line.text.strip()]:
        case [first, title, *_, last] if title.text.startswith("# "):
            if re.fullmatch(r"`{3,}(markdown|md)?\s*", first.text) and last.text.startswith("```"):
                first.text = last.text = ""


def _mark_ignored(lines: Sequence[Line]) -> None:
    """Marks the lines in code fences and comments. One that is never closed does not count."""
    filled = [line for line in lines if line.text.strip()]
    start, closer = 0, ""
    for index, line in enumerate(filled):
        text = line.text.strip()
        if not closer:
            fence = _FENCE.fullmatch(text)
            start, closer = index, fence[1] if fence else "-->" if text.startswith("<!--") else ""
            if closer != "-->":
                continue
        if closer in text and (closer == "-->" or not text.strip(closer[0])):
            for hidden in filled[start : index + 1]:
                hidden.ignored = True
            closer = ""
