// Listens to Mocha's runner, beside whichever reporter the project chose.
"use strict";
const path = require("path");
const { Record, selection } = require("./record.cjs");

exports.join = (Mocha) => {
  const { loadFilesAsync, run } = Mocha.prototype;
  const isWanted = selection();
  const broken = new Map();
  let outer, record;

  function begin(mocha) {
    if (Record.isOpen) return;
    [outer, record] = [mocha, new Record()];
    if (isWanted && mocha.options.parallel) mocha.files = mocha.files.filter(isWanted);
  }

  // Left alone, Mocha gives up at the first file that does not load.
  Mocha.prototype.loadFilesAsync = async function (...given) {
    begin(this);
    if (this !== outer) return loadFilesAsync.apply(this, given);
    const files = this.files;
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, given).catch((error) => {
        console.error(`\n${file} did not load:`, error);
        broken.set(path.resolve(file), error);
      });
    }
    this.files = files;
    this.lazyLoadFiles(true);
  };

  Mocha.prototype.run = function (done = () => {}) {
    begin(this);
    if (this !== outer) return run.call(this, done);
    // Every file was loaded, since one may hold the hooks or the globals that the others need.
    if (isWanted) narrow(this.suite, isWanted);
    this.options.bail = false;
    keepGoing(this.suite);
    const results = new Map();
    const runner = run.call(this, (failures) => {
      for (const [file, error] of broken) record.add(file, "", "failed", [error]);
      for (const [test, result] of results) record.add(fileOf(test), nameOf(test), ...result);
      record.close();
      outer = undefined;
      done(failures || broken.size);
    });
    runner.on("pass", (test) => results.has(test) || results.set(test, ["passed"]));
    runner.on("pending", (test) => results.set(test, ["skipped"]));
    runner.on("fail", (test, error) => {
      if (test.type === "test") return results.set(test, ["failed", [error]]);
      broken.set(fileOf(test), error); // a hook, which keeps the rest of its suite from running
      if (test.type !== "hook" || !test.parent.eachTest) return;
      test.parent.eachTest((each) => {
        if (!results.has(each)) results.set(each, [each.pending ? "skipped" : "failed", [error]]);
      });
    });
    return runner;
  };
};

function keepGoing(suite) {
  suite.bail(false);
  suite.suites.forEach(keepGoing);
}

function narrow(suite, isWanted) {
  suite.tests = suite.tests.filter((test) => !test.file || isWanted(test.file));
  for (const child of suite.suites) narrow(child, isWanted);
}

const nameOf = (test) => test.titlePath().join(" > ");
const fileOf = (test) => {
  const file = test.file || (test.parent && test.parent.file);
  return file && path.resolve(file);
};
