import os
import pwd
import shutil

import pytest

from tests.support.shells import in_both_modes


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


GO = {
    "go.mod": "module example.test/m\ngo 1.20\n",
    "a_test.go": """package m
import "testing"
func TestFails(t *testing.T) { t.Fatal("no good") }
func TestRows(t *testing.T) {
    for _, n := range []string{"one", "two"} {
        t.Run(n, func(t *testing.T) { if n == "two" { t.Fail() } })
    }
}
func TestSkipped(t *testing.T) { t.Skip() }
func TestPanics(t *testing.T) { panic("boom") }
""",
    "b_test.go": 'package m\nimport "testing"\nfunc TestLast(t *testing.T) { t.Log("quiet") }\n',
    "broken/c_test.go": "package broken\nvar _ = nowhere\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "my-calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "mod sums;\n/// ```\n/// assert!(true);\n/// ```\n"
    "/// ```\n/// assert!(false);\n/// ```\npub fn one() {}\n",
    "src/sums.rs": """#[cfg(test)] mod tests {
        #[test] fn fails() { panic!("no good") }
        #[test] fn passes() { println!("hello") }
        #[test] #[should_panic] fn panics() { panic!() }
        #[test] #[ignore = "later"] fn waits() {}
    }""",
    "tests/crash.rs": "#[test] fn aborts() { std::process::abort() }",
    "tests/fine.rs": "#[test] fn last() {}",
}
RUST_RESULTS = {
    "src/sums.rs: sums::tests::fails": "failed",
    "src/sums.rs: sums::tests::passes": "passed",
    "src/sums.rs: sums::tests::panics": "passed",
    "src/sums.rs: sums::tests::waits": "skipped",
    "src/lib.rs: doc test one": "passed",
    "src/lib.rs: doc test one #2": "failed",
    "tests/crash.rs": "failed",
    "tests/crash.rs: aborts": "failed",
    "tests/fine.rs: last": "passed",
}
RUBY = {
    "Rakefile": 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }',
    "test/a_test.rb": 'require "nowhere"',
    "test/b_test.rb": """require "minitest/autorun"
    class CalcTest < Minitest::Test
      def test_fails = flunk("no good")
      def test_passes = refute_match(/node_modules.shims/, ENV.to_h.inspect)
      def test_waits = skip
    end
    describe("sums") { it('add "up"') { pass } }""",
}
XML = """<?xml version="1.0"?><testsuite>
<testcase classname="app.CalcTest" name="adds"/>
<testcase classname="app.CalcTest" name="divides"><failure message="no good"/></testcase>
<testcase classname="app.CalcTest" name="waits"><skipped/></testcase></testsuite>"""


@pytest.fixture
def toolchains(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go-cache"))
    monkeypatch.setenv("RUSTUP_HOME", os.path.join(pwd.getpwuid(os.getuid()).pw_dir, ".rustup"))


@pytest.mark.slow
@needs("go")
async def test_go_goes_on_after_a_failure_a_panic_and_a_broken_package(run, toolchains):
    ran = await run("make test", GO | {"Makefile": "test:\n\tgo test -failfast ./...\n"})
    assert ran.code and ran.tests == {
        "a_test.go: TestFails": "failed",
        "a_test.go: TestRows": "failed",
        "a_test.go: TestRows/one": "passed",
        "a_test.go: TestRows/two": "failed",
        "a_test.go: TestSkipped": "skipped",
        "a_test.go: TestPanics": "failed",
        "b_test.go: TestLast": "passed",
        "broken": "failed",
    }, ran.output
    assert "--- FAIL: TestFails" in ran.output and "no good" in ran.said["a_test.go: TestFails"]
    assert "quiet" not in ran.output and '"Action"' not in ran.output
    ran = await run("go test -v ./...", only=["b_test.go", "gone/d_test.go"])
    assert (ran.code, ran.tests) == (0, {"b_test.go: TestLast": "passed"}) and "quiet" in ran.output


@pytest.mark.slow
@needs("cargo")
async def test_cargo_goes_on_after_a_failure_a_crash_and_a_broken_file(run, toolchains):
    ran = await run("cargo test -q -- --test-threads 2", RUST)
    assert (ran.code, ran.tests) == (101, RUST_RESULTS), ran.output
    assert "no good" in ran.said["src/sums.rs: sums::tests::fails"]
    assert '"reason"' not in ran.output
    ran = await run("cargo test -- --nocapture --test-threads 1", {"tests/new.rs": "use nowhere;"})
    also = {"tests/new.rs": "failed"}
    assert (ran.code, ran.tests) == (101, RUST_RESULTS | also), ran.output
    ran = await run("cargo test", only=["tests/fine.rs", "tests/gone.rs"])
    assert (ran.code, ran.tests) == (0, {"tests/fine.rs: last": "passed"})
    exits = {"tests/fine.rs": "#[test] fn last() { std::process::exit(0) }"}
    assert (await run("cargo test --test fine", exits)).report is None


@needs("rake")
@in_both_modes
async def test_minitest_goes_on_after_a_file_that_does_not_load(run, sandboxed):
    ran = await run("rake test", RUBY, sandboxed=sandboxed)
    assert ran.code and ran.tests == {
        "test/a_test.rb": "failed",
        "test/b_test.rb: CalcTest#test_fails": "failed",
        "test/b_test.rb: CalcTest#test_passes": "passed",
        "test/b_test.rb: CalcTest#test_waits": "skipped",
        'test/b_test.rb: sums#add "up"': "passed",
    }, ran.output
    assert "no good" in ran.said["test/b_test.rb: CalcTest#test_fails"]


@needs("rake")
async def test_every_suite_runs_after_minitest_fails_if_that_is_asked(run):
    ran = await run("rake test && echo on", RUBY, every_suite=True)
    assert (ran.code, len(ran.tests)) == (1, 5) and ran.output.endswith("on\n"), ran.output


@pytest.mark.slow
@needs("rspec")
async def test_rspec(run):
    text = 'describe("sums") { it("fails") { raise "no good" }; it("passes") {}; xit("waits") {} }'
    ran = await run("rspec --fail-fast", {"spec/a_spec.rb": text})
    assert ran.code and ran.tests == {
        "spec/a_spec.rb: sums fails": "failed",
        "spec/a_spec.rb: sums passes": "passed",
        "spec/a_spec.rb: sums waits": "skipped",
    }


async def test_junit_xml_counts_only_if_it_is_whole_and_written_during_the_run(run):
    report = "target/surefire-reports/TEST-a.xml"
    files = {"kept.txt": XML, report: XML, "src/test/java/app/CalcTest.java": ""}
    assert (await run("true", files)).report is None
    ran = await run(f"sleep 0.02; cat kept.txt > {report}")
    assert ran.tests == {
        "src/test/java/app/CalcTest.java: app.CalcTest.adds": "passed",
        "src/test/java/app/CalcTest.java: app.CalcTest.divides": "failed",
        "src/test/java/app/CalcTest.java: app.CalcTest.waits": "skipped",
    }
    assert list(ran.said.values()) == ["no good"]
    assert (await run(f"sleep 0.02; head -c 150 kept.txt > {report}")).report is None


async def test_a_module_that_gradle_did_not_run_again_gives_no_report(run):
    files = {f"{module}/build/test-results/test/TEST-a.xml": XML for module in "ab"}
    assert (await run("sleep 0.02; touch a/build/*/*/*", files)).report is None
    assert len((await run("sleep 0.02; touch ?/build/*/*/*")).tests) == 6
