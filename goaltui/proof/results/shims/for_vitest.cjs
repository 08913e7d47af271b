// Adds a reporter to Vitest from inside, since one on the command line replaces the project's own.
"use strict";
const Module = require("module");
const { pathToFileURL } = require("url");
const { Record, selection } = require("./record.cjs");

exports.join = (main) => {
  const runMain = Module.runMain;
  Module.runMain = (...given) => {
    const run = () => runMain(...given);
    hookReporters(main).then(run, run);
  };
};

async function hookReporters(main) {
  const load = (name) => import(pathToFileURL(main.replace(/(dist\/)?[^/]+$/, `dist/${name}.js`)));
  const node = await load("node");
  const { ReportersMap } = node.ReportersMap ? node : await load("reporters");
  // A project may use none of Vitest's reporters. Sorting the files comes too late to narrow them.
  const { sort } = node.BaseSequencer.prototype;
  node.BaseSequencer.prototype.sort = function (files) {
    if (!Record.isOpen) listen(this.ctx);
    return sort.call(this, files);
  };
  for (const { prototype } of Object.values(ReportersMap)) {
    const onInit = prototype.onInit;
    prototype.onInit = function (vitest) {
      if (!Record.isOpen) listen(vitest);
      return onInit && onInit.call(this, vitest);
    };
  }
}

function listen(vitest) {
  const record = new Record();
  for (const { config } of [vitest, ...vitest.projects]) config.bail = 0;
  narrow(vitest, selection());
  let hasEnded = false;
  const end = (_, errors = [], reason) => {
    if (hasEnded) return;
    hasEnded = true;
    for (const file of vitest.state.getFiles()) {
      add(record, file.filepath, file, file.projectName ? [`[${file.projectName}]`] : []);
    }
    for (const error of errors) record.add(Object(error).VITEST_TEST_PATH, "", "failed", [error]);
    record.close(reason !== "interrupted");
  };
  process.on("exit", () => vitest.state.getFiles().length || end()); // Vitest 1 with no file
  vitest.reporters.push({ onFinished: end, onTestRunEnd: end });
}

function narrow(vitest, isWanted) {
  const owner = vitest.specifications || vitest; // before Vitest 3, it had no such part
  const filter = owner.filterTestsBySource;
  if (!(isWanted && filter)) return;
  vitest.config.passWithNoTests = true;
  owner.filterTestsBySource = async (all) =>
    (await filter.call(owner, all)).filter((each) => isWanted(each.moduleId || each[1]));
}

function add(record, file, task, names, blocker) {
  const { state, errors } = task.result || {};
  if (task.tasks) {
    const failure = state === "fail" && errors && errors.length ? errors : undefined;
    if (failure) record.add(file, "", "failed", failure);
    for (const child of task.tasks) {
      add(record, file, child, [...names, child.name], failure || blocker);
    }
    return;
  }
  // A test is also in the state "skip" when a hook failed before it.
  const isSkipped = blocker ? task.mode !== "run" && !state : /skip|todo/.test([task.mode, state]);
  const passed = task.fails ? "skipped" : "passed";
  const status = state === "pass" ? passed : isSkipped ? "skipped" : "failed";
  record.add(file, names.join(" > "), status, errors || blocker);
}
