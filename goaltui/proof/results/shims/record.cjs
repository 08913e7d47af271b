// Writes one runner's results, for the shims that are written in JavaScript.
"use strict";
const fs = require("fs");
const path = require("path");

const FOLDER = path.dirname(__dirname);
const OUTPUT_CHARACTERS = 8000;
const escaped = FOLDER.replace(/[^\w/]/g, "\\$&");
const MENTION = new RegExp(`(?:--require="|-r)?${escaped}[^:" ]*"?[: ]?|-rgoaltui_\\w+ ?`, "g");
const { openSync, writeFileSync, closeSync, realpathSync } = fs; // a test may replace them

class Record {
  constructor() {
    Record.isOpen = true;
    this.file = openSync(path.join(FOLDER, "results", `${Date.now()}000000-${process.pid}`), "wx");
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
    const output = status === "failed" ? errors.map(described).join("\n") : "";
    const row = [file || "", name, status, output.slice(0, OUTPUT_CHARACTERS)];
    writeFileSync(this.file, JSON.stringify(row) + "\n");
  }

  close(finished = true) {
    if (finished) writeFileSync(this.file, '"end"\n');
    closeSync(this.file);
    Object.assign(process.env, this.hidden);
    Record.isOpen = false;
  }
}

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

module.exports = { FOLDER, Record, selection };
