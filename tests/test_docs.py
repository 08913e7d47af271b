"""Keeps the manual's tables true to the code."""

import argparse
import re
from pathlib import Path
from typing import get_args

import pytest

from goaltui import config, limits
from goaltui.cli import arguments
from goaltui.goal.state import PauseReason
from goaltui.session.commands.table import TABLE
from goaltui.session.entries import EVENT_TYPES
from goaltui.ui.keys import KEYS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def table(page, header):
    """The rows under the header, as lists of cells."""
    lines = read(page).partition(header)[2].partition("\n\n")[0].splitlines()[2:]
    rows = (re.split(r"(?<!\\)\|", line)[1:-1] for line in lines)
    return [[cell.strip().replace("\\|", "|") for cell in row] for row in rows]


def code(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_slash_commands():
    rows = table("docs/commands.md", "sets a goal.\n\n| Command")
    assert rows == [
        [
            "`" + f"/{entry.name} {entry.usage}".strip() + "`",
            entry.description + "".join(f" (also `/{alias}`)" for alias in entry.aliases),
        ]
        for entry in TABLE
    ]


def test_keys():
    assert table("docs/commands.md", "| Key |") == [list(row) for row in KEYS]


def test_settings_with_their_defaults_and_flags():
    rows = table("docs/settings.md", "| Setting |")
    assert [code(row[0])[0] for row in rows] == list(config.PARSERS)
    for (_, default, flag, _), name in zip(rows, config.PARSERS, strict=True):
        value = getattr(config.Settings(), name)
        assert config.parse(name, code(default)[0], name) == value if default else not value
        assert code(flag) == [arguments.flag(name)] * (name in arguments.SETTING_FLAGS)


def test_every_subcommand_and_flag_is_documented():
    top = arguments.parser()
    commands = next(a for a in top._actions if isinstance(a, argparse._SubParsersAction)).choices
    parsers = (top, *commands.values())
    flags = {flag for p in parsers for action in p._actions for flag in action.option_strings}
    words = set(re.findall(r"[-\w]+", read("docs/commands.md") + read("docs/settings.md")))
    assert {*commands, *flags} - words == {"-h"}


def test_pause_reasons():
    listed = [name for row in table("docs/goals.md", "| Reason |") for name in code(row[0])]
    assert sorted(listed) == sorted(get_args(PauseReason))


def test_json_events():
    listed = {code(kind)[0]: code(names) for kind, names in table("docs/scripts.md", "| Type |")}
    del listed["waiting"]  # not part of the transcript
    printed = {name: kind for name, kind in EVENT_TYPES.items() if name != "diff"}
    assert listed == {name: list(kind.__struct_fields__) for name, kind in printed.items()}


def test_limits():
    stated = " ".join(row[1] for row in table("docs/settings.md", "| What | Limit |"))
    for name, value in vars(limits).items():
        if name.isupper() and not name.startswith("HERMES"):
            assert (f"{value // 2**20} MB" if name.endswith("BYTES") else f"{value:,}") in stated


def test_ci_runs_the_readmes_test_command():
    assert re.search(r"^python3 .*pytest.*$", read("README.md"), re.MULTILINE)[0] in read(".ci/run")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"(docs/{page.name})" in read("README.md")
