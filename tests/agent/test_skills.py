import pytest

from goaltui.agent.skills import load_skills
from goaltui.workspace.setup_files import SetupFiles
from tests.support.folders import lay_out


def skill(name, body="Steps.", more=""):
    return f"---\nname: {name}\ndescription: About {name}\n{more}---\n{body}\n"


def load(workspace, files=None):
    lay_out(workspace, files or {})
    return load_skills(SetupFiles(workspace))


def test_skills_and_commands_come_from_the_usual_folders(home, tmp_path):
    places = (".agents/skills", ".claude/skills", ".codex/skills")
    lay_out(home, {f"{place}/h{n}/SKILL.md": skill(f"h{n}") for n, place in enumerate(places)})
    lay_out(home, {".claude/commands/mine.md": "Mine", ".codex/prompts/old.md": "Old"})
    lay_out(tmp_path, {".git/config": "", ".agents/skills/group/top/SKILL.md": skill("top")})
    files = {".claude/skills/near/SKILL.md": skill("near"), ".claude/commands/db/up.md": "# Up\nx"}
    files[".claude/skills/near/examples/SKILL.md"] = skill("only-an-example")
    skills = load(tmp_path / "app", files)
    assert list(skills.by_name) == ["h0", "h1", "h2", "near", "top", "mine", "db:up", "old"]
    assert skills.by_name["db:up"].description == "Up" and not skills.skipped


def test_the_agent_is_sent_no_body_and_no_command(tmp_path):
    files = {
        ".claude/skills/a/SKILL.md": skill("a"),
        ".claude/skills/b/SKILL.md": skill("b", more="disable-model-invocation: true\n"),
        ".claude/commands/c.md": "Steps.",
    }
    lines = load(tmp_path, files).prompt.splitlines()
    assert lines[1:] == [f"- a: About a ({tmp_path}/.claude/skills/a/SKILL.md)"]


def test_the_users_own_skill_wins_and_a_copy_is_not_reported(home, tmp_path):
    lay_out(
        home, {f".{agent}/skills/a/SKILL.md": skill("a", "own") for agent in ("claude", "codex")}
    )
    skills = load(tmp_path, {".claude/skills/a/SKILL.md": skill("a", "the project's")})
    assert skills.by_name["a"].body == "own"
    assert [skipped.name for skipped in skills.skipped] == [".claude/skills/a/SKILL.md"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "description",
    [
        '"Use when: the café is closed #1"',
        ">\n  Use when: the café\n  is closed #1",
    ],
)
def test_front_matter_as_people_write_it(tmp_path, codec, description):
    text = f"\n--- \ndescription: {description}\nargument-hint: '[a] [b]'\n---\nSteps.\n"
    skills = load(
        tmp_path, {".claude/skills/Cafe/SKILL.md": text.replace("\n", "\r\n").encode(codec)}
    )
    found = skills.by_name["cafe"]
    assert found.description == "Use when: the café is closed #1"
    assert (found.usage, found.body) == ("[a] [b]", "Steps.")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Steps.", "no `description`"),
        ("---\ndescription: x\nSteps.", "no closing"),
        ("---\ndescription: {a: b}\n---\n", "must be text"),
        ("---\nx: " + "y" * 20_000 + "\n---\n", "16,000"),
        (skill("../x"), "its name"),
        (skill("x", "y" * 100_001), "100,000"),
    ],
    ids=range(6),
)
def test_a_broken_skill_is_named_and_the_rest_load(tmp_path, text, reason):
    skills = load(
        tmp_path, {".agents/skills/a/SKILL.md": text, ".agents/skills/b/SKILL.md": skill("b")}
    )
    [skipped] = skills.skipped
    assert skipped.name == ".agents/skills/a/SKILL.md" and reason in skipped.reason
    assert list(skills.by_name) == ["b"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("description: Use when: asked", "line 2. Put quotes"),
        ("description: x\nargument-hint: [a] [b]", "line 3. Put quotes"),
        ("- x", "key: value"),
        ("x: " + "[" * 7000 + "]" * 7000, "not valid YAML"),
    ],
    ids=range(4),
)
def test_front_matter_that_is_not_yaml_is_named_and_the_command_works(tmp_path, line, reason):
    skills = load(tmp_path, {".claude/skills/a/SKILL.md": f"---\n{line}\n---\nSteps."})
    assert "a/SKILL.md" in skills.skipped[0].name and reason in skills.skipped[0].reason
    assert "Steps." in skills.by_name["a"].message("") and not skills.prompt


def test_a_hint_may_be_one_word_in_brackets(tmp_path):
    files = {".claude/commands/a.md": "---\nargument-hint: [message]\n---\nSteps."}
    assert load(tmp_path, files).by_name["a"].usage == "[message]"


@pytest.mark.parametrize("link", ["skills", "skills/a", "skills/a/SKILL.md"])
def test_only_the_users_own_skills_may_link_to_elsewhere(home, tmp_path, link):
    lay_out(tmp_path, {"elsewhere/skills/a/SKILL.md": skill("a")})
    for base, names in ((tmp_path / "work", []), (home, ["a"])):
        (base / ".claude" / link).parent.mkdir(parents=True)
        (base / ".claude" / link).symlink_to(tmp_path / "elsewhere" / link)
        skills = load(tmp_path / "work")
        assert list(skills.by_name) == names
        assert [skipped.reason for skipped in skills.skipped] == ["it leads outside the project"]


def test_a_loop_of_links_ends(tmp_path):
    lay_out(tmp_path, {".claude/commands/a.md": "A"})
    (tmp_path / ".claude/commands/again").symlink_to(".")
    assert list(load(tmp_path).by_name) == ["a"]


@pytest.mark.parametrize(
    ("body", "arguments", "expected"),
    [
        ("Fix $ARGUMENTS now", r"it's $1 \1", r"Fix it's $1 \1 now"),
        ("Move $0 to $1 for $1.50", '"a b" c', "Move a b to c for $1.50"),
        ("Move to $1", "a b", "Move to b"),
        ("Move $ARGUMENTS[1], not $3", "a b", "Move b, not $3"),
        ("Release", "1.2", "Release\n\nThe user's arguments: 1.2"),
        ("Status: !`git status`", "", "has not been run yet"),
    ],
)
def test_arguments_are_filled_in(tmp_path, body, arguments, expected):
    command = load(tmp_path, {".claude/commands/x.md": body}).by_name["x"]
    assert expected in command.message(arguments)


def test_a_prompt_for_codex_counts_its_arguments_from_one(home, tmp_path):
    lay_out(home, {".codex/prompts/x.md": "Move $1 to $2"})
    assert "Move a to b" in load(tmp_path).by_name["x"].message("a b")
