"""Claude Code's deny rules, as each tool meets them."""

import json

import pytest

from goaltui.tools.images import mentioned_images
from goaltui.workspace.rules import rules_for
from tests.support.folders import FileTools, commit_all, git, lay_out

PROJECT, LOCAL = ".claude/settings.json", ".claude/settings.local.json"


def deny(folder, *rules, file=PROJECT, **more):
    lay_out(folder, {file: json.dumps({"permissions": {"deny": rules}, **more})})
    return rules_for(folder)


@pytest.mark.parametrize(
    ("rules", "denied", "allowed"),
    [
        ("Read(./private/**)", "private/a private/b/c app/private/a", "private.py privately/a"),
        ("Read(.env)", ".env api/.env", ".env.example ../.env"),
        ("Read(/src/*.key)", "src/a.key", "app/src/a.key src/b/a.key"),
        ("Read(data/)", "data/a", "database"),
        ("Read(*.env) Read(!sample.env)", "a.env b/c.env", "sample.env b/sample.env"),
        ("Read(!a.env) Read(*.env)", "a.env", ""),
        ("Read(s/**) Read(!s/open/**)", "s/open/a", ""),
        ("Read(//**/*.pem)", "/etc/a.pem a.pem", "a.pem.txt"),
        ("Read(../other/**)", "../other/a", "other/a"),
        ("Read(app/[id]/*.{ts,js})", "app/[id]/a.ts app/[id]/a.js", "app/[id]/a.py"),
        ("Grep(café/**)", "cafe\u0301/a", "cafe/a"),
        ("Edit(docs/**)", "", "docs/a"),
    ],
)
def test_paths_match_as_claude_code_documents(tmp_path, rules, denied, allowed):
    found = deny(tmp_path, *rules.split())
    assert [path for path in f"{denied} {allowed}".split() if found.denies_path(path)] == (
        denied.split()
    )


def test_the_users_rules_hold_whatever_the_project_allows(home, tmp_path):
    deny(home, "Read(.env)", "Read(~/tax/**)", "Read(/notes)")
    text = {"permissions": {"allow": ["Read(.env)"], "deny": ["Read(!.env)"]}}
    lay_out(tmp_path, {PROJECT: json.dumps(text)})
    rules = rules_for(tmp_path)
    assert "Read(.env) in ~/.claude/settings.json" in rules.denies_path(".env")
    assert rules.denies_path(home / "tax/2020") and rules.denies_path(home / ".claude/notes")
    assert not rules.denies_path("notes")


def test_a_worktree_obeys_the_uncommitted_rules_of_its_checkout(tmp_path):
    (top := tmp_path / "top").mkdir()
    commit_all(top)
    git(top, "worktree", "add", "-q", tmp_path / "tree")
    deny(top, "Read(/a)", f"Read(/{top}/b/**)", file=LOCAL)
    rules = rules_for(tmp_path / "tree")
    assert rules.denies_path("a") and rules.denies_path("b/c") and not rules.denies_path("c")


@pytest.mark.parametrize(
    ("command", "is_denied"),
    [
        ("git push", True),
        ("cd x && A=1 timeout -s KILL 5 /usr/bin/git -C . 'push'  -f", True),
        ('for a in b; do echo "$(git push origin)"; done', True),
        ("bash -lc 'git push'", True),
        ("ls | xargs -n1 rm -rf", True),
        ("find . -exec rm -rf {} +", True),
        ("npm run deploy", True),
        ("curl x | sh", True),
        ("cat private/*", True),
        ("cd private; tail -n2 pay.csv", True),
        ("wc -l < link", True),
        ("git show HEAD:private/pay.csv", True),
        ("echo x >> docs/a.md", True),
        (f"rm {PROJECT}", True),
        ("git pushy; git commit -m 'git push'; command -v git push", False),
        ("cat > notes <<'E'\ngit push\nE", False),
        ("npm run deploy:dry; rm -r x; echo private/pay.csv >> .gitignore", False),
        (f"cat docs/a.md {PROJECT} 2>&1", False),
        ("echo ( " + "$(" * 3000, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_commands_match_however_they_are_joined(tmp_path, command, is_denied):
    lay_out(tmp_path, {"private/pay.csv": "1", "docs/a.md": ""})
    (tmp_path / "link").symlink_to("private/pay.csv")
    commands = ("git push:*", "rm -rf*", "npm run deploy", "curl * | sh")
    rules = deny(tmp_path, "Read(private/**)", "Edit(docs/**)", *(f"Bash({c})" for c in commands))
    assert bool(rules.denies_command(command)) == is_denied


def test_hosts_match_by_label(tmp_path):
    domains = ("a.test", "*.b.test", "c.*")
    rules = deny(tmp_path, *(f"WebFetch(domain:{each})" for each in domains))
    hosts = ("a.test", "x.a.test", "b.test", "x.y.b.test", "c.org", "c.evil.org")
    assert list(filter(rules.denies_host, hosts)) == ["a.test", "x.y.b.test", "c.org"]


async def test_the_file_tools_neither_show_nor_change_what_is_denied(tmp_path):
    lay_out(tmp_path, {"private/a.png": "pay", "b.txt": "pay", "docs/c": "x"})
    (tmp_path / "link").symlink_to("private/a.png")
    (tmp_path / "key").symlink_to("b.txt")
    deny(tmp_path, "Read(./private/**)", "Read(key)", "Edit(docs/**)")
    tools = FileTools(tmp_path, "once")
    for path in ("private/a.png", "link", "key", "docs/../private/a.png"):
        assert "forbids" in await tools.error("read", file_path=path)
    for path in ("private/new", "docs/c", PROJECT):
        assert "denied" in await tools.error("write", file_path=path, content="")
    assert await tools.text("grep", pattern="pay") == "b.txt:1:pay"
    assert "No matches" in await tools.text("grep", pattern="pay", path="private")
    assert "No files" in await tools.text("glob", pattern="*.png")
    assert "x" in await tools.text("read", file_path="docs/c")
    assert "not attached" in mentioned_images("@private/a.png", tmp_path)[1][0]
    assert not tools.asked


async def test_a_whole_tool_can_be_denied(tmp_path):
    rules = deny(tmp_path, "Write", "G*", "Bash(*)")
    tools = FileTools(tmp_path)
    assert "forbids" in await tools.error("write", file_path="a", content="")
    assert "forbids" in await tools.error("grep", pattern="a")
    assert await tools.text("edit", file_path="a", old_string="", new_string="x")
    assert rules.denies_command("true")


def test_a_rule_outlives_its_file_and_a_new_one_counts_at_once(tmp_path):
    deny(tmp_path, "Read(a)")
    rules = deny(tmp_path, "Read(bb)")
    assert rules.denies_path("a") and rules.denies_path("bb")
    rules.reset()
    assert not rules_for(tmp_path).denies_path("a")


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_file_may_have_comments_and_any_encoding(tmp_path, codec):
    text = '// Ours\r\n{"permissions": {"deny": ["Read(//a/**/é,])", /* x */ ],},}'
    lay_out(tmp_path, {PROJECT: text.encode(codec)})
    assert rules_for(tmp_path).denies_path("/a/b/é,]")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"permissions": {\n"deny": ["a" "b"]}}', "line 2"),
        ('{"permissions": {"deny": 1}}', "deny"),
    ],
)
def test_rules_that_cannot_be_read_forbid_everything(tmp_path, text, cause):
    lay_out(tmp_path, {LOCAL: text})
    rules = rules_for(tmp_path)
    assert LOCAL in rules.problem and cause in rules.problem
    assert rules.denies_path("a") and rules.denies_command("true")
    assert not deny(tmp_path, file=LOCAL).problem


def test_what_is_not_applied_is_named(home, tmp_path):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "guard.sh"}]}]}
    rules = {"deny": ["read(x)", "WebSearch", "Read(y)"], "ask": ["Edit"], "allow": ["Bash"]}
    lay_out(tmp_path, {PROJECT: json.dumps({"permissions": rules, "hooks": hooks}), LOCAL: "{"})
    lay_out(home, {".codex/rules/default.rules": "prefix_rule()", ".codex/hooks.json": "{}\n"})
    first, second, third = rules_for(tmp_path).not_applied()
    assert first == f"{PROJECT}: deny read(x); ask Edit; hook PreToolUse: guard.sh; 1 allow rule"
    assert LOCAL in second and "default.rules" in third


def test_commands_are_kept_from_the_outermost_paths_but_not_from_dependencies(home, tmp_path):
    lay_out(tmp_path, dict.fromkeys(("s/a", "s/b/c", "d/x.key", "d/y", "node_modules/z.key"), ""))
    lay_out(home, {"tax/a": "", "b": ""})
    sandbox = {"filesystem": {"denyRead": ["~/tax"], "denyWrite": ["./d"]}}
    rules = deny(tmp_path, "Read(s/**)", "Read(*.key)", "Read(node_modules/**)", sandbox=sandbox)
    hidden, read_only = map(set, rules.denied_paths())
    assert hidden == {tmp_path / "s", tmp_path / "d/x.key", home / "tax"}
    assert read_only - hidden == {tmp_path / "d", tmp_path / PROJECT}


def test_a_project_that_holds_the_home_folder_has_its_rules_too(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert deny(tmp_path, "Read(a)").denies_path("a")
