// Node runs this at start-up. It waits for a test runner to be loaded, and then joins it.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");

function start() {
  const main = process.argv[1] && fs.existsSync(process.argv[1]) && fs.realpathSync(process.argv[1]);
  const wrapper = path.join(__dirname, "../bin/node"); // it takes itself off PATH on the way here
  if (fs.existsSync(wrapper) && !(process.env.PATH || "").includes(wrapper)) {
    process.env.PATH = wrapper + path.delimiter + process.env.PATH;
  }
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.js)$/.test(main)) {
    return require("./for_vitest.cjs").join(main);
  }
  if (process.env.NODE_TEST_CONTEXT || !/\/node_modules\//.test(main)) {
    require("./for_node.cjs").joinNode(main);
  }
  const load = Module._load;
  const joined = new WeakSet();
  const isNew = (loaded) => !joined.has(loaded) && joined.add(loaded);
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    if (request === "@jest/core") return require("./for_jest.cjs").join(loaded);
    if (typeof loaded !== "function" || !loaded.prototype) return loaded;
    if (/mocha/.test(request) && loaded.prototype.loadFiles && loaded.Runner && isNew(loaded)) {
      require("./for_mocha.cjs").join(loaded);
    }
    const isTapes = request === "./lib/results" && /\/tape\/index\.js$/.test(parent.filename);
    if (isTapes && isNew(loaded)) require("./for_node.cjs").joinTape(loaded);
    return loaded;
  };
}

if (require("worker_threads").isMainThread) start();
