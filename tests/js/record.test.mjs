// `wasm-tally record -- COMMAND`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { assertHotSpots, assertRecorded, HOT_SPOT_ROUNDS, LOAD, Recording, TICK } from "./recording.mjs";
import { DIVIDE, ENGINES, assertCounts, exact, method, projectPath, required, succeeded } from "./support.mjs";

for (const engine of ENGINES) {
  test(`${engine.name}: every way of loading counts, in children, workers and contexts too`, (t) => {
    const folder = new Recording(t, engine).wasm(TICK);
    folder.write("child.cjs", `${LOAD} m.tick();`);
    folder.write("main.cjs", `
      const { execFileSync, spawn } = require("child_process");
      const bytes = require("fs").readFileSync("m.wasm");
      ${LOAD} m.tick();
      WebAssembly.instantiate(Buffer.from(bytes.toString("base64"), "base64")).then((m) => m.instance.exports.tick());
      const response = new Response(bytes, { headers: { "content-type": "application/wasm" } });
      WebAssembly.instantiateStreaming(response).then((m) => m.instance.exports.tick());
      execFileSync(process.execPath, ["child.cjs"], { env: {} });
      spawn(process.execPath, ["child.cjs"], { env: { NODE_OPTIONS: "--no-warnings" } });
      new (require("worker_threads").Worker)(${JSON.stringify(`${LOAD} m.tick();`)}, { eval: true });
      require("vm").runInContext("new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.tick()", require("vm").createContext({ bytes }));
      require("vm").runInNewContext("new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.tick()", { bytes });`);
    const before = fs.readFileSync(folder.path("m.wasm"));
    assert.match(folder.record(["main.cjs"]).stderr, /m\.wasm: .* 8 entries.*\(exact\)/);
    assertRecorded(folder, 8);
    assert.deepEqual(fs.readFileSync(folder.path("m.wasm")), before);
  });

  test(`${engine.name}: time is split as it is spent, with the caller in JavaScript`, (t) => {
    const folder = new Recording(t, engine).wasm(fs.readFileSync(projectPath("samples/hotspots.wat"), "utf8"));
    folder.write("main.cjs", `${LOAD}\nfunction drive() { m.run(20000); }\nfor (let round = 0; round < ${HOT_SPOT_ROUNDS}; round++) drive();`);
    folder.record(["main.cjs"]);
    const { javascript } = assertHotSpots(t, folder.recorded());
    assert.deepEqual([javascript.callers[0].frames.at(-1), javascript.callers[0].name], ["drive (main.cjs:2)", "run"]);
    assert.ok(javascript.time.wasm > 4 * (javascript.time.javascript ?? 0), JSON.stringify(javascript.time));
  });
}

test("crossings are counted both ways, and an import has the time of its JavaScript", (t) => {
  const folder = new Recording(t).wasm(`(module (import "env" "slow" (func $slow)) (func $twice (export "twice") (call $slow) (call $slow)))`);
  folder.write("main.cjs", `
    require("fs").writeFileSync("large.txt", "a".repeat(2e7));
    function slow() { require("fs").readFileSync("large.txt", "utf8"); }
    const m = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("m.wasm")), { env: { slow } }).exports;
    for (let round = 0; round < 10; round++) m.twice();`);
  folder.record(["main.cjs"]);
  const { crossings, host, totals } = folder.recorded();
  assert.deepEqual(crossings.map((each) => [each.index, each.import, each.calls]), [[0, true, 20], [1, false, 10]]);
  assert.ok(host.find((each) => each.index === 0).samples > totals.samples / 2, JSON.stringify(host));
  succeeded(folder.tally("merge", "tally/m.tally", "tally/m.tally", "-o", "sum.tally"));
  assert.match(succeeded(folder.tally("report", "sum.tally")), /calls from JavaScript: 20; to it: 40/);
});

test("streams, the exit code and signals are the command's own", async (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("exit.cjs", `${LOAD} m.tick(); console.log("out"); console.error("err"); process.exit(7);`);
  const { status, stdout, stderr } = folder.tryToRecord(["exit.cjs"], ["-q"]);
  assert.deepEqual([status, stdout, stderr], [7, "out\n", "err\n"]);
  assert.deepEqual(folder.recorded().endings, [{ kind: "exit", code: 7, runs: 1 }]);

  folder.write("stay.cjs", `${LOAD} m.tick(); m.tick(); console.log("ready"); setInterval(() => {}, 1000);`);
  const args = ["record", "-q", "--", folder.engine.program, "stay.cjs"];
  const child = spawn(required("WASM_TALLY"), args, { cwd: folder.root, env: folder.env, timeout: 60_000, killSignal: "SIGKILL" });
  await once(child.stdout, "data");
  child.kill("SIGTERM");
  assert.deepEqual(await once(child, "exit"), [null, "SIGTERM"]);
  assertRecorded(folder, 2);
});

test("a module that cannot be instrumented runs untouched, and a filter leaves others alone", (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("main.cjs", `${LOAD} m.tick(); console.log("ran");`);
  const refused = folder.tryToRecord(["main.cjs"], ["--allocator", "malloc=absent"]);
  assert.deepEqual([refused.stdout, refused.status], ["ran\n", 1]);
  assert.match(refused.stderr, /m\.wasm ran untouched: .*absent/);
  assert.match(folder.tryToRecord(["main.cjs"], ["--exclude", "M.WASM"]).stderr, /no wasm was counted/);
  assert.equal(fs.existsSync(folder.path("tally")), false);
  folder.record(["main.cjs"], ["--include", "m.wasm", "--paths"]);
  assert.equal(folder.recorded().paths.count, 1);
});

test("several modules give one report, one page and one diff, and a new recording replaces the last", (t) => {
  const folder = new Recording(t).wasm(TICK).wasm(`(module ${DIVIDE})`, "other");
  const inlined = fs.readFileSync(folder.path("other.wasm")).toString("base64");
  folder.write("main.cjs", `${LOAD} for (let round = 0; round < process.argv[2]; round++) m.tick();
    new WebAssembly.Instance(new WebAssembly.Module(Buffer.from("${inlined}", "base64"))).exports.divide(1);`);
  folder.record(["main.cjs", "10"], ["-o", "old"]);
  folder.record(["main.cjs", "20"]);
  fs.rmSync(folder.path("m.wasm"));
  const [, name] = folder.profiles();
  assert.match(name, /^main-[0-9a-f]{8}\.tally$/);
  assertCounts(folder.recorded(name), "divide", 1, 6);
  assert.match(succeeded(folder.tally("annotate", `tally/${name}`, "--view", "wasm")), /i32\.div_u/);
  assert.match(succeeded(folder.tally("report")), /^m\.wasm and 1 more module: [^]*\nModules [^]* m\.wasm\n.* main\.cjs#\w+\n/);
  const diff = folder.tally("diff", "old", "tally", "--fail-above", "50");
  assert.equal(diff.status, 1);
  assert.match(diff.stderr, /instructions.* grew from 10 to 20/);
  assert.equal(diff.stdout.match(/Overlap/g).length, 1);

  folder.write("tally/mine.tally", fs.readFileSync(folder.path("old/m.tally")));
  folder.wasm(TICK).write("one.cjs", `${LOAD} m.tick();`);
  folder.record(["one.cjs"]);
  assert.deepEqual(folder.profiles(), ["m.tally", "mine.tally"]);
});

test("collect takes the time of a .cpuprofile that Node saved", (t) => {
  const folder = new Recording(t).module(fs.readFileSync(projectPath("samples/hotspots.wat"), "utf8"));
  const flags = ["--no-wasm-inlining", "--cpu-prof", "--cpu-prof-name=saved.cpuprofile"];
  succeeded(folder.script(`const m = load(); for (let round = 0; round < ${HOT_SPOT_ROUNDS}; round++) m.run(20000);`, flags));
  assertHotSpots(t, folder.report("m.wasm", ["dumps", "saved.cpuprofile"]));
});

const SUITES = {
  "node --test": ["--test"],
  ...Object.fromEntries(["forks", "threads", "vmThreads"].map((pool) =>
    [`vitest's ${pool}`, [projectPath("node_modules/vitest/vitest.mjs"), "run", "--globals", `--pool=${pool}`]])),
};
for (const [suite, args] of Object.entries(SUITES)) {
  test(`${suite}: no count is lost`, (t) => {
    const folder = new Recording(t).wasm(TICK);
    for (const name of ["a", "b", "c"]) {
      folder.write(`${name}.test.mjs`, `import fs from "node:fs";
        const { test } = globalThis.test ? globalThis : await import("node:test");
        const m = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync("m.wasm"))).exports;
        test("ticks", () => { for (let round = 0; round < 1000; round++) m.tick(); });`);
    }
    assert.doesNotMatch(folder.record(args, ["--include", "m.wasm"]).stderr, /warning:/);
    assert.equal(method(exact(folder.recorded()), "tick").entries, 3000);
    succeeded(folder.tally("report", "tally", "--budget", "3000"));
  });
}

test("a recording that counts nothing fails, and leaves the last as it was", (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("main.cjs", `${LOAD} m.tick();`);
  folder.record(["main.cjs"]);
  for (const args of [["misspelt.cjs"], ["-e", "0"], ["-e", LOAD]]) {
    const { status, stderr } = folder.tryToRecord(args);
    assert.equal(status, 1);
    assert.match(stderr, /error: no wasm was counted/);
    assertRecorded(folder, 1);
  }
});

test("a copied recording is replaced, and other profiles are not added to it", (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("main.cjs", `${LOAD} m.tick();`);
  folder.record(["main.cjs"], ["-o", "base"]);
  succeeded(folder.run("sh", ["-c", "mkdir tally && cp -r base/* tally/ && cp base/m.tally tally/mine.tally"]));
  folder.record(["main.cjs"]);
  assert.deepEqual(folder.profiles(), ["m.tally", "mine.tally"]);
  const { stdout, stderr } = folder.tally("report", "tally", "--format", "json");
  assert.equal(JSON.parse(stdout).totals.instructions, 1);
  assert.match(stderr, /mine\.tally is not of the recording/);
});

test("recordings that start at once all succeed, and one is left whole", async (t) => {
  const folder = new Recording(t);
  const runs = [1, 2, 3, 4, 5, 6].map((number) => {
    folder.wasm(`(module (func $tick (export "tick") (drop (i32.const ${number}))))`, `m${number}`);
    return ["record", "-q", "--", folder.engine.program, "-e", `${LOAD.replace("m.wasm", `m${number}.wasm`)} m.tick();`];
  });
  const ends = runs.map((args) => once(spawn(required("WASM_TALLY"), args, { cwd: folder.root, env: folder.env }), "exit"));
  for (const end of await Promise.all(ends)) assert.deepEqual(end, [0, null]);
  assert.deepEqual([folder.profiles().length, fs.readdirSync(folder.path("tally/originals")).length], [1, 1]);
  assertRecorded(folder, 1, folder.profiles()[0]);
});

test("a cache that is damaged, deleted or cannot be written changes no count", (t) => {
  const folder = new Recording(t).wasm(TICK);
  const cache = folder.env.WASM_TALLY_CACHE;
  folder.write("child.cjs", `${LOAD} m.tick();`);
  folder.write("main.cjs", `${LOAD} m.tick();
    if (process.argv[2]) require("fs").rmSync(process.env.WASM_TALLY_CACHE, { recursive: true, maxRetries: 50 });
    require("child_process").execFileSync(process.execPath, ["child.cjs"]);`);
  const recordAgain = (...args) => {
    fs.rmSync(folder.path("tally"), { recursive: true, force: true });
    folder.record(["main.cjs", ...args]);
    assertRecorded(folder, 2);
  };
  recordAgain();
  const files = fs.globSync("*/*", { cwd: cache }).map((name) => `${cache}/${name}`);
  const contents = files.map((file) => fs.readFileSync(file));
  assert.equal(files.length, 2);
  for (const file of files) fs.truncateSync(file, 100);
  recordAgain();
  assert.deepEqual(files.map((file) => fs.statSync(file).size), contents.map(({ length }) => length));
  recordAgain("delete");
  fs.rmSync(cache, { recursive: true, force: true });
  fs.writeFileSync(cache, "no folder");
  recordAgain();
});

test("only the user can read the temporary folder, the cache and the originals", (t) => {
  const folder = new Recording(t).wasm(TICK);
  fs.mkdirSync((folder.env.TMPDIR = folder.path("tmp")));
  const list = `const fs = require("fs"); console.log(fs.readdirSync("tmp").map((name) => fs.statSync("tmp/" + name).mode & 0o777).join())`;
  assert.equal(folder.record(["-e", `${LOAD} m.tick(); ${list}`]).stdout, `${0o700}\n`);
  for (const name of fs.globSync(["tally/originals", "tally/originals/*", "a cache/*"], { cwd: folder.root })) {
    const hasOnlyRecorder = name.startsWith("a cache") && fs.readdirSync(folder.path(name)).join() === "wasm-tally.cjs";
    assert.equal(fs.statSync(folder.path(name)).mode & 0o077, hasOnlyRecorder ? 0o011 : 0, name);
  }
  assert.deepEqual(fs.readdirSync(folder.path("tmp")), []);
});

test("a module in which nothing ran fails no gate, and a budget is for all modules", (t) => {
  const folder = new Recording(t).wasm(TICK).wasm("(module (func))", "feature").wasm(`(module ${DIVIDE})`, "other");
  const load = (name) => `new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("${name}.wasm"))).exports`;
  folder.record(["-e", `${LOAD} m.tick(); ${load("other")}.divide(1);`], ["-o", "old"]);
  folder.record(["-e", `${load("feature")}; ${LOAD} m.tick(); ${load("other")}.divide(1);`]);
  for (const old of ["old", "tally"]) succeeded(folder.tally("diff", old, "tally", "--fail-above", "0"));
  succeeded(folder.tally("report", "tally", "--budget", "7"));
  assert.match(folder.tally("report", "tally", "--budget", "6").stderr, /7 instructions ran, which is 1 over/);
});

test("start and stop mark a phase, whose stretches are all in the counts and in the time", (t) => {
  const spin = (name) => `(func $${name} (export "${name}") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))`;
  const names = ["before", "first", "between", "second"];
  const folder = new Recording(t).wasm(`(module ${names.map(spin).join(" ")})`);
  folder.record(["-e", `${LOAD} m.first(1);`], ["-o", "whole"]);
  folder.record(["-e", `${LOAD} m.before(2e8); wasmTally.start(); m.first(2e8); wasmTally.stop();
    m.between(2e8); wasmTally.start(); m.second(2e8); wasmTally.stop();`]);
  const report = exact(folder.recorded());
  assert.deepEqual(report.functions.map((each) => [each.name, each.instructions, each.samples > 0]), [["first", 1e9, true], ["second", 1e9, true]]);
  assert.deepEqual(report.phases, ["from `wasmTally.start()` up to `wasmTally.stop()`"]);
  assert.match(folder.tally("report", "tally", "--format", "keep-funcs").stderr, /outside that phase/);
  assert.match(folder.tally("diff", "tally", "whole", "--fail-above", "2").stderr, /another phase was counted/);
});

test("an inclusive gate fails where callees are in another module", (t) => {
  const folder = new Recording(t).wasm(TICK).wasm(`(module (import "" "tick" (func $tick)) (func $audit (export "audit") (call $tick)))`, "app");
  const gate = (tick) => {
    folder.record(["-e", `${LOAD} new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("app.wasm")), { "": { tick: ${tick} } }).exports.audit();`], ["--paths"]);
    return folder.tally("diff", "tally/app.tally", "tally/app.tally", "--fail-above", "2", "--function", "audit", "--gate", "inclusive");
  };
  succeeded(gate("() => {}"));
  for (const tick of ["m.tick", "() => m.tick()"]) assert.match(gate(tick).stderr, /callees in another module/);
});
