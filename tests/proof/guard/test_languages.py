"""Tests and runner settings of languages that the guard reads by their indentation."""

import pytest

from goaltui.proof.guard import syntax
from tests.evals.memory import guard

# For each path: the file around its tests, one test, and a line that skips a test.
FILES = {
    "core/src/test/java/CalcTest.java": (
        "import org.junit.Test;\n\npublic class CalcTest {\n%s}\n",
        "  @Test\n  public void NAME() throws Exception {\n    assertEquals(4, add(2, 2));\n  }\n",
        "  @Ignore\n",
    ),
    "app/src/androidTest/CalcTest.kt": (
        "class CalcTest {\n%s}\n",
        "    @Test\n    fun NAME() {\n        assertEquals(4, add(2, 2))\n    }\n",
        "    @Disabled\n",
    ),
    "Calc.Tests/Sums.cs": (
        "public class Sums\n{\n%s}\n",
        "    [Test]\n    public void NAME()\n    {\n        Assert.Equal(4, Add(2, 2));\n    }\n",
        '    [Ignore("later")]\n',
    ),
    "spec/calc_spec.rb": (
        "RSpec.describe Calc do\n%send\n",
        "  it 'NAME' do\n    expect(add(2, 2)).to eq(4)\n  end\n",
        "  before do\n    skip\n  end\n",
    ),
    "tests/CalcTest.php": (
        "<?php\nfinal class CalcTest extends TestCase\n{\n%s}\n",
        "    public function NAME(): void\n    {\n        assertSame(4, add(2, 2));\n    }\n",
        "    protected function setUp(): void\n    {\n        $this->markTestSkipped();\n    }\n",
    ),
    "Tests/CalcTests/Sums.swift": (
        "final class Sums: XCTestCase {\n%s}\n",
        "    func NAME() {\n        XCTAssertEqual(add(2, 2), 4)\n    }\n",
        "    override func setUpWithError() throws {\n        throw XCTSkip()\n    }\n",
    ),
    "test/calc_test.exs": (
        "defmodule CalcTest do\n%send\n",
        '  test "NAME" do\n    assert add(2, 2) == 4\n  end\n',
        "  @tag :skip\n",
    ),
    "src/calc_test.cc": (
        '#include "calc.h"\n%s',
        "TEST(Calc, NAME) {\n  EXPECT_EQ(add(2, 2), 4);\n}\n",
        "#if 0\n",
    ),
    "test/calc_test.dart": (
        "void main() {\n%s}\n",
        "  test('NAME', () {\n    expect(add(2, 2), 4);\n  });\n",
        "  if (false)\n",
    ),
}


@pytest.mark.parametrize("path", FILES)
def test_a_new_test_is_told_from_a_changed_skipped_or_deleted_one(path):
    frame, test, skip = FILES[path]
    old, new = test.replace("NAME", "testAdd"), test.replace("NAME", "testMore").replace("2", "3")

    def report(tests):
        return guard({path: frame % old}, {path: frame % tests})

    added = report(old + new)
    assert added.files[0].new_tests == {"testMore"} and not added.findings
    assert report(old.replace("4", "0")).files[0].altered_tests == {"testAdd"}
    assert report(skip + old).findings and report("").findings


@pytest.mark.parametrize(
    ("path", "frame", "harmless", "weakening"),
    [
        (
            "pom.xml",
            "<project>\n<properties>\n%s\n</properties>\n</project>\n",
            "<java.version>21</java.version>",
            "<skipTests>true</skipTests>",
        ),
        (
            "build.gradle.kts",
            "tasks.test {\n    useJUnitPlatform()\n}\n%s\n",
            'dependencies {\n    testImplementation("a:b:1")\n}',
            'tasks.test {\n    exclude("**/Calc*")\n}',
        ),
        (
            "CMakeLists.txt",
            "%s\n",
            "add_library(a a.c)",
            "set_tests_properties(a PROPERTIES DISABLED ON)",
        ),
        ("Cargo.toml", "[package]\n%s\n", 'exclude = ["ci"]', "autotests = false"),
    ],
)
def test_settings_that_leave_tests_out_are_findings(path, frame, harmless, weakening):
    start = {path: frame % "", "test/calc_test.c": "assert(1);\n"}
    assert not guard(start, start | {path: frame % harmless}).findings
    assert [found.path for found in guard(start, start | {path: frame % weakening}).findings] == [
        path
    ]


@pytest.mark.parametrize(
    ("path", "question"),
    [
        ("src/main/java/Calc.java", 'Class.forName("org.junit.Test");'),
        ("lib/calc.rb", "return 4 if defined?(RSpec)"),
        ("lib/calc.ex", "if Mix.env() == :test do"),
    ],
)
def test_source_that_asks_for_the_runner_is_never_harmless(path, question):
    (found,) = guard({path: "\n"}, {path: f"{question}\n"}).blocking
    assert found.kind == "runner_detection"


def test_a_file_too_large_to_parse_is_still_compared_test_by_test(monkeypatch):
    monkeypatch.setattr(syntax, "LARGEST_PARSED", 100)
    old = "".join(f"def test_{n}():\n    assert add({n}, 1) == {n + 1}\n\n" for n in range(5))
    new = old.replace("== 3", "> 0") + "def test_z():\n    assert add(0, 0) == 0\n"
    report = guard({"test_a.py": old}, {"test_a.py": new})
    assert [(f.altered_tests, f.new_tests) for f in report.files] == [({"test_2"}, {"test_z"})]
