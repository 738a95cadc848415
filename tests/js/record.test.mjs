// `wasm-tally record -- COMMAND`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { assertHotSpots, assertRecorded, HOT_SPOT_ROUNDS, Recording, TICK } from "./recording.mjs";
import { DIVIDE, ENGINES, assertCounts, exact, method, projectPath, required, succeeded } from "./support.mjs";

const LOAD = `const m = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("m.wasm"))).exports;`;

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
  const refused = folder.record(["main.cjs"], ["--allocator", "malloc=absent"]);
  assert.equal(refused.stdout, "ran\n");
  assert.match(refused.stderr, /m\.wasm ran untouched: .*absent/);
  assert.match(folder.record(["main.cjs"], ["--exclude", "M.WASM"]).stderr, /no wasm was counted/);
  assert.equal(fs.existsSync(folder.path("tally")), false);
  folder.record(["main.cjs"], ["--include", "m.wasm", "--paths"]);
  assert.equal(folder.recorded().paths.count, 1);
  assert.match(folder.record(["--permission", "--allow-fs-read=*", "main.cjs"]).stderr, /permission model/);
  assert.deepEqual(folder.profiles(), []);
  const overriding = `require("child_process").execSync("NODE_OPTIONS=--no-warnings true")`;
  assert.match(folder.record(["-e", overriding]).stderr, /a command sets NODE_OPTIONS/);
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
  assert.match(succeeded(folder.tally("report")), /^m\.wasm: [^]*\nmain\.cjs#\w+: /);
  const diff = folder.tally("diff", "old", "tally", "--fail-above", "50");
  assert.equal(diff.status, 1);
  assert.match(diff.stderr, /m\.tally: instructions grew from 10 to 20/);
  assert.equal(diff.stdout.match(/Overlap/g).length, 2);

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
