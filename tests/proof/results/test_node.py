"""Jest, Vitest, Mocha and tape come from the node_modules that holds the `jest` on PATH."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

SUITE = """
describe("sums", () => {
  it("fails", () => { throw new Error("no good"); });
  it("passes", () => { if (/node_modules.shims/.test(JSON.stringify(process.env))) throw 1; });
  it("passes", () => {});
  it.skip("waits", () => {});
  for (const n of [1, 2]) it(`row ${n}`, () => { if (n > 1) throw new Error("big"); });
});
"""
RESULTS = {
    "test/a.test.js": "failed",
    "test/b.test.js: sums > fails": "failed",
    "test/b.test.js: sums > passes": "passed",
    "test/b.test.js: sums > passes #2": "passed",
    "test/b.test.js: sums > waits": "skipped",
    "test/b.test.js: sums > row 1": "passed",
    "test/b.test.js: sums > row 2": "failed",
    "test/c.test.js: last": "passed",
}
COMMANDS = {
    "node": "node --test --test-reporter=spec",
    "jest": "jest --bail -i",
    "vitest": "vitest run --globals --bail 1",
    "mocha": "mocha --bail",
}


def project(runner):
    start = 'const { describe, it } = require("node:test");' if runner == "node" else ""
    return {
        "package.json": f'{{"scripts": {{"test": "{COMMANDS[runner]}"}}}}',
        "test/a.test.js": 'require("nowhere");',
        "test/b.test.js": start + SUITE,
        "test/c.test.js": start + 'it("last", () => {});',
    }


def install(folder, runner):
    if not (program := shutil.which(runner)):
        pytest.skip(f"needs {runner}")
    for parent in Path(program).resolve().parents:
        if parent.name == "node_modules":
            (folder / "node_modules").symlink_to(parent)


each_runner = pytest.mark.parametrize(
    "runner", ["node", *(pytest.param(each, marks=pytest.mark.slow) for each in list(COMMANDS)[1:])]
)


@each_runner
async def test_every_test_runs_through_npm(run, folder, runner):
    install(folder, runner)
    ran = await run("npm test", project(runner))
    assert (bool(ran.code), ran.tests) == (True, RESULTS), ran.output
    assert "no good" in ran.said["test/b.test.js: sums > fails"] and "no good" in ran.output
    assert "nowhere" in ran.said["test/a.test.js"]


@each_runner
async def test_only_runs_the_files_that_are_asked_for(run, folder, runner):
    install(folder, runner)
    files = project(runner) | {"test/a.test.js": ""}
    ran = await run(COMMANDS[runner], files, only=["test/c.test.js: last", "test/gone.test.js"])
    assert (ran.code, ran.tests) == (0, {"test/c.test.js: last": "passed"}), ran.output
    assert (await run(COMMANDS[runner], only=["test/gone.test.js"])).tests == {}


@each_runner
async def test_a_test_that_ends_the_process_never_passes(run, folder, runner):
    install(folder, runner)
    files = project(runner)
    files["test/c.test.js"] = files["test/c.test.js"].replace("{}", "{ process.exit(0); }")
    ran = await run(COMMANDS[runner], files)
    assert ran.report is None or ran.tests["test/c.test.js: last"] == "failed"


async def test_a_script_that_replaces_node_options_still_reports(run):
    files = project("node")
    files["package.json"] = '{"scripts": {"test": "NODE_OPTIONS=--no-warnings node --test"}}'
    assert (await run("npm test", files)).tests == RESULTS


async def test_a_file_that_is_run_directly_reports_its_subtests(run):
    text = """import test from "node:test";
    test("outer", async (t) => { await t.test("inner", () => {}); });
    test("someday", { todo: true }, () => { throw new Error(); });"""
    ran = await run("node a.mjs", {"a.mjs": text})
    assert ran.code == 0 and ran.tests == {
        "a.mjs: outer": "passed",
        "a.mjs: outer > inner": "passed",
        "a.mjs: someday": "skipped",
    }


@pytest.mark.slow
async def test_vitest_keeps_the_projects_reporters_and_sees_failed_hooks(run, folder):
    install(folder, "vitest")
    config = 'export default { test: { reporters: ["junit"], outputFile: "out.xml" } };'
    text = """import { beforeAll, describe, it } from "vitest";
    describe("db", () => { beforeAll(() => { throw new Error("down"); }); it("reads", () => {}); });
    it("leaks", () => { Promise.reject(new Error("late")); });"""
    ran = await run("vitest run", {"vitest.config.mjs": config, "a.test.ts": text})
    assert (folder / "out.xml").exists() and ran.tests == {
        "a.test.ts": "failed",
        "a.test.ts: db > reads": "failed",
        "a.test.ts: leaks": "passed",
    }


@pytest.mark.slow
async def test_tape(run, folder):
    install(folder, "tape")
    text = """const test = require("tape");
    test("a", (t) => { t.test("b", (s) => { s.equal(1, 2); s.end(); }); t.end(); });
    test("c", { skip: true }, (t) => t.end());"""
    ran = await run("tape 'test/*.js'", {"test/a.js": text})
    assert ran.code == 1 and ran.tests == {
        "test/a.js: a": "passed",
        "test/a.js: a > b": "failed",
        "test/a.js: c": "skipped",
    }
    assert (await run("node --test")).tests == ran.tests | {"test/a.js": "failed"}


async def test_a_script_that_fails_only_as_it_exits_has_failed(run):
    files = {"a.test.js": 'process.on("exit", () => process.exit(1));'}
    assert (await run("node --test", files)).tests == {"a.test.js": "failed"}


async def test_coverage_counts_no_file_of_the_shims(run):
    files = {"a.test.js": 'require("node:test")("a", () => {});', "plain.test.js": ""}
    ran = await run("node --test --experimental-test-coverage", files)
    assert ran.tests == {"a.test.js: a": "passed", "plain.test.js: (the whole file)": "passed"}
    assert "all files" in ran.output and ".cjs" not in ran.output


@each_runner
async def test_every_suite_runs_after_one_that_fails_if_that_is_asked(run, folder, runner):
    install(folder, runner)
    command = f"{COMMANDS[runner]} && echo on && node -e 'process.exit(3)'; echo $?"
    ran = await run(command, project(runner), every_suite=True)
    assert (ran.code, ran.tests) == (1, RESULTS) and ran.output.endswith("on\n3\n"), ran.output


@pytest.mark.slow
async def test_vitest_with_projects_and_only_a_reporter_of_its_own(run, folder):
    install(folder, "vitest")
    text = 'import { it } from "vitest"; it.each([1, 1])("row %i", (n: number) => {});'
    files = {
        "vitest.config.mjs": 'export default { test: { reporters: [{}], projects: ["lib/*"] } };',
        "lib/one/a.test.ts": text,
    }
    ran = await run("vitest run", files)
    assert ran.tests == {
        "lib/one/a.test.ts: [one] > row 1": "passed",
        "lib/one/a.test.ts: [one] > row 1 #2": "passed",
    }, ran.output


@each_runner
async def test_a_hook_that_fails_is_no_test_of_its_own(run, folder, runner):
    install(folder, runner)
    hook = "before" if runner in ("node", "mocha") else "beforeAll"
    start = 'const { before, describe, it } = require("node:test");' * (runner == "node")
    text = 'describe("db", () => { HOOK(() => { throw new Error("down"); }); it("a", () => {}); });'
    ran = await run(
        COMMANDS[runner], project(runner) | {"test/c.test.js": start + text.replace("HOOK", hook)}
    )
    assert [name for name in ran.tests if "c.test.js:" in name] == ["test/c.test.js: db > a"]
    assert ran.tests["test/c.test.js: db > a"] == "failed"
