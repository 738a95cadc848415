// The list of functions to keep, through Binaryen's wasm-split and the loader of docs/size.md.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { brotliCompressSync } from "node:zlib";
import { Recording } from "./recording.mjs";
import { installed, projectPath, required, succeeded } from "./support.mjs";

const PACKAGES = JSON.parse(fs.readFileSync(projectPath("tests/zoo/packages.json"), "utf8"));
const MANUAL = fs.readFileSync(projectPath("docs/size.md"), "utf8");
const LOADER = MANUAL.match(/```js\n(.*?)```/s)[1];
const FLAGS = MANUAL.match(/^wasm-split app.wasm (.*?)\n```/ms)[1].split(/[\s\\]+/);
/** For each driver, a change to its input that needs other code. */
const OTHER_INPUTS = {
  resvg: [/<circle.*?\/>/, '<path d="M10 10C90 0 20 190 180 150" fill="none" stroke="red" stroke-width="9" stroke-dasharray="12 5"/>'],
  sqljs: [/select count.*? from t/, "select json_group_array(r), date(0) from (select rank() over (order by m) r from t where i like 4999)"],
};

function split(folder, module, profile) {
  succeeded(folder.tally("report", profile, "--format", "keep-funcs", "-o", "keep.txt"));
  return succeeded(folder.run(path.join(required("WASM_TALLY_BINARYEN"), "bin/wasm-split"), [module, ...FLAGS]));
}

for (const [driver, change] of Object.entries(OTHER_INPUTS)) {
  test(`${driver} runs without the second part, and loads it for another input`, (t) => {
    const zoo = installed("tests/zoo/package.json", "zoo");
    const [folder, { modules: [module], output }] = [new Recording(t, undefined, zoo), PACKAGES[driver]];
    const [home] = module.match(/^node_modules\/(@.*?\/)?[^/]*/);
    fs.cpSync(path.join(zoo, home), folder.path(home), { recursive: true });
    const script = fs.readFileSync(projectPath(`tests/zoo/drivers/${driver}.mjs`), "utf8");
    folder.write("usual.mjs", script);
    folder.write("other.mjs", script.replace(...change));
    folder.write("loader.mjs", LOADER);
    const node = (...args) => folder.run(folder.engine.program, args);
    const expected = succeeded(node("other.mjs"));
    assert.notEqual(expected, output);

    folder.record(["usual.mjs"]);
    split(folder, module, "tally");
    const sizes = [module, "first.wasm", "rest.wasm"].map((file) => brotliCompressSync(fs.readFileSync(folder.path(file))).length);
    t.diagnostic(`after Brotli: ${sizes.map((size) => `${Math.round(size / 1000)} kB`).join(", ")}`);
    assert.ok(sizes[1] < sizes[0] * 0.75);

    fs.renameSync(folder.path("first.wasm"), folder.path(module));
    assert.equal(succeeded(node("--import", "./loader.mjs", "other.mjs")), expected);
    fs.rmSync(folder.path("rest.wasm"));
    assert.equal(succeeded(node("--import", "./loader.mjs", "usual.mjs")), output);
    assert.match(node("--import", "./loader.mjs", "other.mjs").stderr, /ENOENT.*rest\.wasm/);
  });
}

test("functions are kept whatever their names", (t) => {
  const names = ["a::b<c, d>(e) const", "café", "twin", "twin", "1", null, "a\\\\b", "twin", "idle"];
  const functions = names.map((name, index) => `(func ${name ? `(@name "${name}")` : ""} (drop (i32.const ${index})))`);
  const called = [0, 1, 3, 5, 6];
  const folder = new Recording(t);
  folder.write("m.wat", `(module ${functions.join("")} (func (export "_start") ${called.map((index) => `(call ${index})`).join("")}))`);
  // With nothing to optimise, this only turns the text into a binary.
  succeeded(folder.tally("run", "m.wat"));
  succeeded(folder.tally("optimize", "m.wat", "--profile", "m.tally", "--hints-only", "-o", "m.wasm"));
  split(folder, "m.wasm", "m.tally");
  const kept = succeeded(folder.run("wasm-objdump", ["-d", "first.wasm"])).matchAll(/i32\.const (\d+)\n.*drop/g);
  assert.deepEqual([...kept].map((match) => Number(match[1])).sort(), called);
});

test("the loader also takes the placeholders of later Binaryen", (t) => {
  const folder = new Recording(t)
    .wasm(`(module (import "placeholder.deferred" "0" (func $later (result i32))) (table (export "table") 1 funcref) (elem (i32.const 0) $later)
      (func (export "go") (result i32) (call_indirect (result i32) (i32.const 0))))`, "first")
    .wasm(`(module (import "primary" "table" (table 1 funcref)) (elem (i32.const 0) $real) (func $real (result i32) (i32.const 7)))`, "rest");
  folder.write("main.mjs", `${LOADER} console.log((await WebAssembly.instantiate(readFileSync("first.wasm"))).instance.exports.go());`);
  assert.equal(succeeded(folder.run(folder.engine.program, ["main.mjs"])), "7\n");
});
