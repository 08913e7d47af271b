// Writes one runner's results, for the shims that are written in JavaScript.
"use strict";
const fs = require("fs");
const path = require("path");

const FOLDER = path.dirname(__dirname);
const OUTPUT_CHARACTERS = 8000;
const escaped = FOLDER.replace(/[^\w/]/g, "\\$&");
const MENTION = new RegExp(`(?:--require="|-r)?${escaped}[^:" ]*"?[: ]?|-rgoaltui_\\w+ ?`, "g");
const { openSync, writeFileSync, closeSync, realpathSync, existsSync } = fs; // a test may replace them
const goesOn = fs.existsSync(path.join(FOLDER, "go-on"));
const WENT_ON = path.join(FOLDER, "went-on");
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);

class Record {
  constructor() {
    Record.isOpen = true;
    this.file = openSync(path.join(FOLDER, "results", `${Date.now()}000000-${process.pid}`), "wx");
    if (goesOn && !isChild) goOn();
    this.hidden = {};
    for (const [name, value] of Object.entries(process.env)) {
      const rest = value.replace(MENTION, "");
      if (rest === value) continue;
      this.hidden[name] = value;
      if (rest) process.env[name] = rest;
      else delete process.env[name];
    }
  }

  add(file, name, status, errors = []) {
    if (status === "failed") this.hasFailed = true;
    const output = status === "failed" ? errors.map(described).join("\n") : "";
    const row = [file || "", name, status, output.slice(0, OUTPUT_CHARACTERS)];
    writeFileSync(this.file, JSON.stringify(row) + "\n");
  }

  close(finished = true) {
    if (finished) writeFileSync(this.file, '"end"\n');
    closeSync(this.file);
    if (finished && this.hasFailed && goesOn) writeFileSync(WENT_ON, "");
    Object.assign(process.env, this.hidden);
    Record.isOpen = false;
  }
}

// Calls `last` with the exit code after every listener, any of which may have changed it.
// What it returns is the code that counts.
function atVeryEnd(last) {
  const { emit, reallyExit } = process;
  let final;
  const settle = (code) => (final === undefined ? (final = last(code)) : final);
  process.reallyExit = (code) => reallyExit.call(process, settle(code));
  process.emit = function (event, code) {
    const isHeard = emit.apply(this, arguments);
    if (event === "exit") process.exitCode = settle(Number(process.exitCode === undefined ? code : process.exitCode));
    return isHeard;
  };
}

// Makes this process exit with 0 once a test has failed, so that the next suite runs too.
const goOn = () => atVeryEnd((code) => (existsSync(WENT_ON) ? 0 : code));

// The message comes first in a stack, so the frames of the runner are left out to make room for it.
function described(error) {
  const { stack = "", message = "", diff = "" } = Object(error);
  const text = String(stack).includes(message) && stack ? stack : `${message}\n${stack}`.trim();
  const lines = `${text || error}\n${diff}`.split("\n");
  return lines.filter((line) => !/^\s+at .*(node_modules|node:)/.test(line)).join("\n");
}

function real(file) {
  try {
    return realpathSync(file);
  } catch {
    return path.resolve(file);
  }
}

// Returns a function that says whether a file's tests are wanted, or null if all are.
function selection() {
  const only = JSON.parse(fs.readFileSync(path.join(FOLDER, "only.json"), "utf8"));
  if (!only) return null;
  const root = fs.readFileSync(path.join(FOLDER, "root"), "utf8").slice(0, -1);
  const wanted = Object.keys(only).map((file) => real(path.resolve(root, file)) + path.sep);
  return (file) => {
    const place = real(file) + path.sep;
    return wanted.some((each) => place.startsWith(each));
  };
}

module.exports = { Record, atVeryEnd, goOn, goesOn, isChild, selection };
