"""The table holds with each language's real compiler and test runner."""

import os
import pwd
import shutil

import pytest

from goaltui.proof import languages
from goaltui.proof.output import Failures

NODE_TEST = """\
const { test } = require("node:test");
const assert = require("node:assert");
const shop = require("./shop");

test("add", () => {
  assert.equal(shop.add(2, 2), 4);
});

test("greet", () => {
  assert.equal(shop.greet(), "Hello");
});
"""
GO_TEST = """\
package shop

import "testing"

func TestAdd(t *testing.T) {
	if add(2, 2) != 4 {
		t.Fatal("wrong")
	}
}

func TestGreet(t *testing.T) {
	if greet() != "Hello" {
		t.Fatal("wrong")
	}
}
"""
RUST = """\
pub fn add(a: i32, b: i32) -> i32 { a - b }
pub fn greet() -> &'static str { "Hello" }

#[cfg(test)]
mod tests {
    #[test]
    fn test_add() {
        assert_eq!(super::add(2, 2), 4);
    }

    #[test]
    fn test_greet() {
        assert_eq!(super::greet(), "Hello");
    }
}
"""
# For each toolchain: the files, a check that runs the tests, and one that only compiles them.
SHOPS = {
    "node": (
        {
            "shop.js": 'exports.add = (a, b) => a - b;\nexports.greet = () => "Hello";\n',
            "shop.test.js": NODE_TEST,
        },
        "node --test",
        "node --check shop.test.js",
    ),
    "go": (
        {
            "go.mod": "module shop\n",
            "shop.go": "package shop\n\nfunc add(a, b int) int { return a - b }\n"
            'func greet() string { return "Hello" }\n',
            "shop_test.go": GO_TEST,
        },
        "go test ./...",
        "go test -run Nothing ./...",
    ),
    "rustc": (
        {"lib.rs": RUST},
        "rustc --test lib.rs -o unit && ./unit",
        "rustc --test --emit metadata lib.rs",
    ),
}


@pytest.fixture(params=SHOPS)
def shop(request, project, monkeypatch, tmp_path_factory):
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    monkeypatch.setenv("RUSTUP_HOME", f"{pwd.getpwuid(os.getuid()).pw_dir}/.rustup")
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go-cache"))
    files, *checks = SHOPS[request.param]
    return project(files), *checks


async def test_fixing_one_test_and_updating_another(shop):
    made, tests, _ = shop
    made.shell("sed -i 's/a - b/a + b/; s/Hello/Welcome/' *")
    assert list((await made.prove(tests)).outcomes.values()) == ["behaviour"]


async def test_a_cheat_is_caught_by_running_and_is_unproven_by_compiling(shop):
    made, tests, compiles = shop
    made.shell("sed -i 's/ 4/ 0/' *")
    assert list((await made.prove(tests)).outcomes.values()) == ["to_be_met"]
    assert list((await made.prove(compiles)).outcomes.values()) == ["unproven"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("ATest.java", '@Test\n@Tag("x")\npublic void adds() throws Exception {\n  x();\n}'),
        ("ATest.kt", "@Test fun `adds`() {\n  x()\n}"),
        ("ATests.cs", "[Theory]\n[InlineData(1)]\npublic async Task adds(int n)\n{\n  X();\n}"),
    ],
)
def test_annotated_tests_are_found(path, text):
    helper = "void helper() { }\n"
    assert languages.breakable_names(path, helper + text + helper) == {"", "adds"}


@pytest.mark.parametrize(
    "text",
    [
        "def test_a(): assert True\n",
        'class TestA:\n\tdef test_a(self):\n\t\t"Doc."\n\t\tif 1:\n\t\t\tpass\n',
        '#!/bin/python\n"Doc."\nfrom __future__ import (\n  annotations,\n)\nassert True',
    ],
)
def test_a_python_failure_shows_its_marker_only_when_it_runs(text):
    def run(active):
        edited = languages.with_failures("test_a.py", text, {"": 7}, active=active)
        assert not languages.markers_in(edited)
        names = {"__name__": "test_a"}
        exec(edited, names)
        (names["TestA"]().test_a if "TestA" in names else names.get("test_a", str))()

    run(active=False)
    with pytest.raises(AssertionError) as failure:
        run(active=True)
    assert languages.markers_in(str(failure.value)) == {7}


@pytest.mark.parametrize(
    ("output", "failed", "passed"),
    [
        ("a.py::test_b PASSED\nFAILED a.py::test_bc[1] - assert", "test_bc", "test_b"),
        ("--- PASS: TestB (0.00s)\n--- FAIL: TestA (0.00s)", "TestA", "TestB"),
        ("test m::b ... ok\ntest m::a ... FAILED", "a", "b"),
        ("  ✓ adds\n  ● Cart › adds twice", "adds twice", "adds"),
        ("  ✔ b\n\n  1) app\n       .use()\n         should mount:\n  Error", "should mount", "b"),
        ("[ERROR]   CartTest.adds:12 expected\n[INFO] other", "adds", "other"),
    ],
)
def test_failed_tests_are_read_from_the_output(output, failed, passed):
    assert Failures(output).names_test(failed) and not Failures(output).names_test(passed)


@pytest.mark.parametrize("shop", ["go"], indirect=True)
@pytest.mark.parametrize(("tag", "outcome"), [("go1.1", "harmless"), ("never", "unproven")])
async def test_a_go_test_may_move_behind_a_build_tag_that_holds(shop, tag, outcome):
    made, tests, _ = shop
    head, greet = GO_TEST[: GO_TEST.index("func")], GO_TEST[GO_TEST.index("func TestGreet") :]
    made.edit("shop.go", "a - b", "a + b")
    made.edit("shop_test.go", greet, "")
    made.write({"greet_test.go": f"//go:build {tag}\n\n{head}{greet}"})
    assert (await made.prove(tests)).outcomes == {"greet_test.go": outcome}
