// Reads the results that Jest's core returns, so its reporters stay as the project chose them.
"use strict";
const { Record, selection } = require("./record.cjs");

// Jest calls this module with every test file. Jest 30 wants paths, and earlier versions objects.
module.exports = (files) => {
  const wanted = files.filter(selection());
  return { filtered: [...wanted, ...wanted.map((test) => ({ test }))] };
};

module.exports.join = (core) => {
  async function runCLI(options, projects) {
    if (Record.isOpen || options.listTests || options.showConfig || options.clearCache) {
      return core.runCLI(options, projects);
    }
    const narrowed = selection() && !options.filter && { filter: __filename, passWithNoTests: true };
    const record = new Record();
    const outcome = await core.runCLI({ ...options, ...narrowed, bail: 0 }, projects);
    for (const file of outcome.results.testResults) add(record, file);
    record.close(!outcome.results.wasInterrupted);
    return outcome;
  }
  return Object.create(core, { runCLI: { value: runCLI, enumerable: true } });
};

function add(record, { testFilePath, testResults, testExecError, failureMessage, displayName }) {
  if (testExecError) record.add(testFilePath, "", "failed", [failureMessage || testExecError]);
  const project = displayName ? [`[${displayName.name || displayName}]`] : [];
  for (const test of testResults) {
    const name = [...project, ...test.ancestorTitles, test.title].join(" > ");
    const status = ["passed", "failed"].includes(test.status) ? test.status : "skipped";
    const isExpected = test.failing && status === "passed";
    record.add(testFilePath, name, isExpected ? "skipped" : status, test.failureMessages);
  }
}
