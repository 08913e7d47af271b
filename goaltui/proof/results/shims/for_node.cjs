// Follows node's own runner and tape, in the process that runs the tests.
"use strict";
const { readFileSync } = require("fs");
const { Record, atVeryEnd, goOn, goesOn, isChild, selection } = require("./record.cjs");

const MOST_BEFORE_A_TEST = 100000; // promises and the like, after which this is no test file
const { exit } = process;

// A reporter in NODE_OPTIONS would crash a command that names its own, so this watches the tests
// as they are made.
exports.joinNode = (main) => {
  if (goesOn && process.execArgv.includes("--test")) goOn(); // its children hold the records
  const tests = [];
  let record = isChild && !Record.isOpen && begin();
  let others = 0;
  const hook = require("async_hooks").createHook({
    init(_, type, __, test) {
      if (type === "Test" && /^(Test|Suite|ItTest)$/.test(test.constructor.name)) {
        // The first is the root, which a process that only starts test files also has.
        if (tests.push(test) === 2 && !Record.isOpen) record = begin();
      } else if (!(isChild || tests.length) && ++others > MOST_BEFORE_A_TEST) hook.disable();
    },
  });
  hook.enable();
  const isWanted = isChild && selection();
  if (isWanted && main && !isWanted(main)) {
    record.close();
    record = null;
    exit(0);
  }

  function begin() {
    let crash;
    process.on("uncaughtExceptionMonitor", (error) => (crash = error));
    atVeryEnd((code) => {
      if (!record) return code;
      const rows = tests.filter((test) => test.parent).flatMap((test) => rowsOf(test, main));
      // The runner counts a script with no tests of its own as one test.
      if (isChild && main && !tests.length && !code && !readFileSync(main, "utf8").includes("node:test")) {
        rows.push([main, "(the whole file)", "passed"]);
      }
      end(record, rows, main, code, crash);
      return code;
    });
    return new Record();
  }
};

function rowsOf(test, main) {
  const names = [];
  let isTodo = false;
  for (let each = test; each.parent; each = each.parent) {
    names.unshift(each.name);
    isTodo = isTodo || each.isTodo;
  }
  const { error } = test;
  const isOwnFailure = error && error.failureType !== "subtestsFailed";
  const file = test.entryFile || main || (test.loc && test.loc.file);
  const errors = error ? [error.cause || error] : [];
  if (test.constructor.name === "Suite") return isOwnFailure ? [[file, "", "failed", errors]] : [];
  const isLeftOut = test.skipped || test.filtered || isTodo || (test.expectFailure && test.passed);
  const ended = test.passed ? "passed" : "failed";
  const status = isLeftOut ? "skipped" : test.endTime ? ended : undefined;
  return [[file, names.join(" > "), status, errors]];
}

exports.joinTape = (Results) => {
  const { _watch: watch } = Results.prototype;
  const rows = new Map();
  const parents = new WeakMap();
  let outer;
  Results.prototype._watch = function (test) {
    if (!Record.isOpen || (isChild && !outer)) {
      outer = this;
      const record = new Record();
      let crash, isIdle;
      process.on("uncaughtExceptionMonitor", (error) => (crash = error));
      process.on("beforeExit", () => (isIdle = true));
      // Tape's own listener ends the process at once.
      process.prependListener("exit", (code) => {
        const unfinished = outer._only ? "skipped" : isIdle ? "failed" : undefined;
        for (const row of rows.values()) row[2] = row[2] || unfinished;
        end(record, [...rows.values()], "", code, crash);
      });
    }
    if (this === outer) {
      const parent = parents.get(test);
      const row = [parent ? parent[0] : callingFile(), test.name, undefined, []];
      if (parent) row[1] = `${parent[1]} > ${test.name}`;
      rows.set(test, row);
      test.on("test", (child) => parents.set(child, row));
      test.on("end", () => (row[2] = row[2] || (test._skip || test._todo ? "skipped" : "passed")));
      test.on("result", (result) => {
        if (typeof result === "string" || result.ok || result.todo) return;
        row[2] = "failed";
        row[3].push(result.error || result.name);
      });
    }
    return watch.call(this, test);
  };
};

function callingFile() {
  const files = new Error().stack.match(/(?<=[( ]|file:\/\/)\/.*(?=:\d+:\d+)/g) || [];
  const file = files.find((each) => !/\/node_modules\//.test(each));
  return file && file.replace(/%20/g, " ");
}

// A row with no status did not finish. That is a failure if the process failed, and a cut otherwise.
function end(record, rows, main, code, crash) {
  for (const [file, name, status, errors] of rows) {
    record.add(file, name, status || "failed", status || !crash ? errors : [crash]);
  }
  if (code && rows.every((row) => row[2] && row[2] !== "failed")) {
    record.add(main, "", "failed", [crash || `It ended with exit code ${code}.`]);
  }
  record.close(Boolean(code) || rows.every((row) => row[2]));
}
