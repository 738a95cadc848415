// What V8, Emscripten and DevTools really do, under `record` and `collect`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { LOAD, Recording, assertRecorded, servePages } from "./recording.mjs";
import { method, projectPath, succeeded } from "./support.mjs";

const crossings = (folder) => Object.fromEntries(folder.recorded().crossings.map(({ name, calls }) => [name, calls]));
const instantiate = (imports, options = "{}") =>
  `const m = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("m.wasm"), ${options}), ${imports}).exports;`;

test("imports keep their numbers after builtins", (t) => {
  const folder = new Recording(t).wasm(`(module (import "env" "table" (table 1 2 funcref)) (import "env" "base" (global i32))
    (import "wasm:js-string" "length" (func $length (param externref) (result i32))) (import "env" "öften" (func $often)) (import "env" "never" (func $never))
    (func $go (export "go") (param externref) (result i32) (call $often) (call $often) (call $length (local.get 0))))`);
  const env = `{ table: new WebAssembly.Table({ element: "anyfunc", initial: 1, maximum: 2 }), base: 0, öften() {}, never() {} }`;
  folder.record(["-e", `${instantiate(`{ env: ${env} }`, `{ builtins: ["js-string"] }`)} m.go("text");`]);
  assert.deepEqual(crossings(folder), { often: 2, go: 1 });
});

test("an import that is exported again is counted once", (t) => {
  const folder = new Recording(t).wasm(`(module (import "js" "f" (func $f)) (export "f" (func $f)) (func $g (export "g")))`);
  folder.record(["-e", `${instantiate("{ js: { f() {} } }")} m.g(); for (let call = 0; call < 5; call++) m.f();`]);
  assert.deepEqual(crossings(folder), { f: 5, g: 1 });
});

test("a few crossings take no time, whatever V8's stacks say", (t) => {
  const folder = new Recording(t).wasm(`(module (func $leaf (param i32) (result i32) (i32.add (local.get 0) (i32.const 1)))
    (func (export "main") (param i32) (local i32) (loop (local.set 1 (call $leaf (local.get 1))) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))`);
  folder.record(["-e", `${LOAD} for (let call = 0; call < 20; call++) m.main(1e7);`]);
  const { time } = folder.recorded().javascript;
  assert.ok(time.wasm > 0 && !time.crossings, JSON.stringify(time));
});

test("compiling a callee is not the caller's time", (t) => {
  const body = "(if (local.get 0) (then (local.set 0 (i32.mul (local.get 0) (i32.load (local.get 0))))))".repeat(2000);
  const callees = Array.from({ length: 40 }, (_, index) => index);
  const folder = new Recording(t).wasm(`(module (memory 1) ${callees.map(() => `(func (param i32) (br_if 0 (i32.eqz (local.get 0))) ${body})`).join("")}
    (func $caller (export "go") ${callees.map((index) => `(call ${index} (i32.const 0))`).join("")}))`);
  folder.record(["-e", `${LOAD} m.go();`], ["--sample-rate", "10000"]);
  const report = folder.recorded();
  assert.ok(method(report, "caller").samples < report.totals.samples / 2 && report.javascript.time.compiling > 0, JSON.stringify(report.javascript.time));
});

test("minified exports get their names from Emscripten's glue, and the allocator is found by them", (t) => {
  const folder = new Recording(t).wasm(`(module (func (export "V") (drop (call 1 (i32.const 24)))) (func (export "La") (param i32) (result i32) (i32.const 8)) (func (export "$") (param i32)))`);
  succeeded(folder.run("wasm-strip", ["m.wasm"]));
  folder.write("glue.cjs", `var k={},ca;${LOAD}k._sqlite3_step=m.V;k._malloc=ca=m.La;k._free=m.$;k.onRuntimeInitialized?.();k._sqlite3_step();`);
  folder.record(["glue.cjs"], ["--allocations"]);
  assert.equal(method(folder.recorded(), "sqlite3_step").allocations.bytes, 24);
});

/** Writes a module that has the section of dynamic linking. */
function writeLinkable(folder, file, fields) {
  const bytes = fs.readFileSync(folder.wasm(`(module ${fields})`).path("m.wasm"));
  folder.write(file, Buffer.concat([bytes.subarray(0, 8), Buffer.from("\x00\x09\x08dylink.0"), bytes.subarray(8)]));
}

test("side modules are named by their file in an archive or by their exports, and idle ones share a line", (t) => {
  const folder = new Recording(t);
  for (const name of ["fast", "multiarray", "unused"]) writeLinkable(folder, `${name}.so`, `(func (export "PyInit_${name}") (drop (i32.const 1)))`);
  fs.mkdirSync(folder.path("numpy"));
  fs.copyFileSync(folder.path("multiarray.so"), folder.path("numpy/core.so"));
  succeeded(folder.run("python3", ["-m", "zipfile", "-c", "package.whl", "numpy"]));
  folder.write("loader.cjs", `const { readFileSync } = require("fs"); readFileSync("package.whl");
    const load = (name) => new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(readFileSync(name + ".so", "hex"), "hex"))).exports;
    load("fast").PyInit_fast(); load("multiarray").PyInit_multiarray(); load("unused");`);
  const profiles = (...flags) => (folder.record(["loader.cjs"], flags), folder.profiles().map((name) => name.replace(/(-\w{8})?\.tally/, "")));
  assert.deepEqual(profiles(), ["core", "fast", "unused"]);
  assert.match(succeeded(folder.tally("report", "tally")), /\n\nNothing ran in: unused#\w+\n$/);
  assert.deepEqual(profiles("--include", "numpy"), ["core"]);
  assert.deepEqual(profiles("--include", "fast"), ["fast"]);
});

test("a side module is exact when its main module is left out", (t) => {
  const folder = new Recording(t);
  const modules = {
    main: `(table (export "table") 1 funcref) (func (export "go") (call_indirect (i32.const 0)))`,
    side: `(import "env" "table" (table 1 funcref)) (elem (i32.const 0) $tick) (func $tick (export "tick") (drop (i32.const 1)))`,
  };
  for (const [name, fields] of Object.entries(modules)) writeLinkable(folder, `${name}.wasm`, fields);
  folder.write("app.cjs", `const load = (name, env) => new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync(name)), { env }).exports;
    const main = load("main.wasm"); load("side.wasm", main); main.go();`);
  folder.record(["app.cjs"], ["--include", "side.wasm"]);
  assertRecorded(folder, 1, "side.tally");
});

test("a program that reads its own stack, as LeakSanitizer does, finds the frames and offsets that it has alone", (t) => {
  const folder = new Recording(t).wasm(`(module (import "env" "emscripten_stack_snapshot" (func $snapshot))
    (func $malloc (loop (call $snapshot))) (func $culprit (export "go") (if (i32.const 1) (then (call $malloc)))))`);
  const print = `console.log(new Error().stack.split("\\n").slice(1, 5).map((line) => line.replace(/wasm:\\/\\/wasm\\/[\\w-]+|tally-\\w+\\./g, "")))`;
  folder.write("main.cjs", `${instantiate(`{ env: { emscripten_stack_snapshot() { ${print} } } }`)} m.go();`);
  const alone = succeeded(folder.run(folder.engine.program, ["main.cjs"]));
  assert.match(alone, /malloc.*0x[^]*culprit.*0x/);
  assert.equal(folder.record(["main.cjs"]).stdout, alone);
});

/** Loads `url` in Chromium until it asks `server` for "done", and returns the events that DevTools' Performance panel would save. */
async function trace(folder, url, server) {
  const flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--remote-debugging-pipe", `--user-data-dir=${folder.path("browser")}`];
  const browser = spawn("chromium", [...flags, "about:blank"], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"], timeout: 120_000 });
  const send = (method, params) => browser.stdio[3].write(`${JSON.stringify({ id: 1, method, params })}\0`);
  send("Tracing.start", { categories: "devtools.timeline,v8.execute,disabled-by-default-v8.cpu_profiler", transferMode: "ReportEvents" });
  send("Target.createTarget", { url });
  server.once("done", () => send("Tracing.end"));
  const events = [];
  let rest = "";
  for await (const chunk of browser.stdio[4].setEncoding("utf8")) {
    const messages = (rest + chunk).split("\0");
    rest = messages.pop();
    for (const { method, params } of messages.map((message) => JSON.parse(message))) {
      if (method === "Tracing.dataCollected") events.push(...params.value);
      if (method === "Tracing.tracingComplete") send("Browser.close");
    }
  }
  return events;
}

test("collect takes the trace that DevTools saves for a page", async (t) => {
  const folder = new Recording(t);
  folder.instrument(projectPath("samples/hotspots.wat"));
  const { url, server } = await servePages(t, folder);
  folder.write("main.js", `const { instance } = await WebAssembly.instantiateStreaming(fetch("m.wasm"));
    for (let round = 0; round < 30; round++) instance.exports.run(20000); setTimeout(() => fetch("done"), 500);`);
  const saved = JSON.stringify({ metadata: { source: "DevTools" }, traceEvents: await trace(folder, url, server) });
  succeeded(folder.script(`const m = load(); for (let round = 0; round < 30; round++) m.run(20000);`));
  for (const [file, contents] of [["Trace-1.json", saved], ["Trace-1.json.gz", gzipSync(saved)]]) {
    folder.write(file, contents);
    const report = folder.report("m.wasm", ["dumps", file]);
    assert.ok(report.totals.samples > 100 && report.javascript.time.wasm > 0, JSON.stringify(report.totals));
  }
});
