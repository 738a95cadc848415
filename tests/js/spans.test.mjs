// Spans in JavaScript hosts.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Pages, cardText, cells, show } from "./pages.mjs";
import { LOAD, Recording, recordPage, servePages } from "./recording.mjs";
import { DIVIDE, ENGINES, Folder, exact, installed, method, projectPath, succeeded } from "./support.mjs";

/** `spin(n)` has 5n instructions. */
const SPIN = `(func $spin (export "spin") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))`;
/** One step in 50 also reindexes. */
const FRAMES = `(module ${SPIN} (func $reindex (call $spin (i32.const 80000000))) (func $draw (call $spin (i32.const 2000000)))
  (func $step (export "step") (param i32) (call $draw) (if (i32.eqz (i32.rem_u (local.get 0) (i32.const 50))) (then (call $reindex)))))`;

/** Returns each name's count, failures and instructions. */
const totals = (report) => Object.fromEntries(exact(report).spans.map((each) => [each.name, [each.count, each.failed, each.instructions.total]]));
const reportOf = (folder, ...args) => JSON.parse(succeeded(folder.tally("report", "--format=json", ...args)));

for (const engine of ENGINES) {
  test(`${engine.name}: spans nest, trap and wait`, (t) => {
    const folder = new Folder(t, engine).module(`(module ${SPIN} ${DIVIDE})`);
    const report = folder.profile(`const m = load();
      m.spin(1000);
      wasmTally.start("outer");
      assert.equal(wasmTally.span("inner", () => wasmTally.span("inner", () => m.divide(1))), 0);
      assert.throws(() => wasmTally.span("inner", () => m.divide(0)), WebAssembly.RuntimeError);
      m.spin(10);
      assert.equal(wasmTally.stop(), "");
      const later = (rounds) => wasmTally.span("later", async () => { await null; m.spin(rounds); return rounds; });
      assert.equal(await later(100), 100);
      await Promise.all([wasmTally.span("a", async () => { await null; m.spin(1); }), wasmTally.span("b", async () => { await null; })]);
      wasmTally.start("open");`);
    const finished = { ...report, spans: report.spans.filter(({ count }) => count > 0) };
    assert.deepEqual(totals(finished), { outer: [1, 0, 59], inner: [2, 1, 9], later: [1, 0, 500], a: [1, 0, 5], b: [1, 0, 5] });
    assert.deepEqual(report.spans.filter(({ shared }) => shared > 0).map(({ name }) => name), ["a", "b"]);
    assert.match(succeeded(folder.tally("report", "js.tally")), /1 span of `a`, 1 span of `b` overlapped .* counts are shared\n.*1 span of `open` had not ended/);
    assert.equal(method(exact(reportOf(folder, "js.tally", "--span=inner")), "divide").instructions, 9);
  });
}

test("a span has the instances that were made and put to sleep in it", (t) => {
  const folder = new Folder(t).module(`(module ${SPIN} (func $start (call $spin (i32.const 1))) (start $start))`);
  const report = folder.profile(`const first = load();
    wasmTally.span("many", () => { for (let round = 0; round < 40; round++) { load().spin(2); first.spin(3); } });
    for (let round = 0; round < 20; round++) load(), first.spin(100);
    wasmTally.span("one", () => first.spin(4));`);
  assert.deepEqual(totals(report), { many: [1, 0, 40 * (7 + 10 + 15)], one: [1, 0, 20] });
});

test("a recording's spans have all modules and all threads, and start() forgets earlier ones", (t) => {
  const folder = new Recording(t).wasm(`(module ${SPIN})`).wasm(`(module ${DIVIDE})`, "other");
  folder.write("main.cjs", `${LOAD} const { Worker, isMainThread } = require("worker_threads");
    const other = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("other.wasm"))).exports;
    wasmTally.span("warm-up", () => m.spin(9));
    wasmTally.start();
    for (let round = 1; round <= 3; round++) wasmTally.span("both", () => (m.spin(round), wasmTally.span("divide", () => other.divide(1))));
    if (isMainThread) new Worker(__filename);`);
  folder.record(["main.cjs"], ["--span", "divide"]);
  assert.deepEqual(totals(reportOf(folder, "tally")), { both: [6, 0, 2 * (30 + 18)], divide: [6, 0, 36], "divide (JavaScript)": [6, 0, 36] });
  assert.equal(exact(reportOf(folder, "tally", "--span=both", "--worst")).totals.instructions, 21);
});

const RUNNERS = {
  "node --test": () => ["--test"],
  ...Object.fromEntries([["--pool=forks"], ["--pool=vmThreads"], ["--pool=threads", "--no-isolate", "--maxWorkers=1"]].map((flags) =>
    [`vitest ${flags.join(" ")}`, () => [projectPath("node_modules/vitest/vitest.mjs"), "run", "--globals", ...flags]])),
  jest: () => [`${installed("tests/js/hosts/package.json", "hosts")}/node_modules/jest/bin/jest.js`, "--config={}"],
};
for (const [runner, args] of Object.entries(RUNNERS)) {
  test(`${runner}: each test is a span`, (t) => {
    const folder = new Recording(t).wasm(`(module ${SPIN})`);
    folder.write("load.js", `${LOAD} module.exports = m;`);
    for (const name of ["a", "b"]) {
      folder.write(`${name}.test.js`, `const { test, describe } = globalThis.test ? globalThis : require("node:test");
        const m = require("./load.js"); m.spin(1000);
        describe("sums", () => test("small", () => m.spin(1)));
        test("waits", async () => { m.spin(2); await new Promise((resolve) => setTimeout(resolve, 5)); m.spin(3); });
        test.skip("skipped", () => m.spin(9));
        test("fails", () => { m.spin(4); throw new Error("no"); });`);
    }
    assert.equal(folder.tryToRecord(args(), ["--span=tests", "--include=m.wasm"]).status, 1);
    const expected = Object.entries({ "sums > small": [1, 0, 5], waits: [1, 0, 25], fails: [1, 1, 20] });
    const both = ["a", "b"].flatMap((file) => expected.map(([name, counts]) => [`${file}.test.js > ${name}`, counts]));
    assert.deepEqual(totals(reportOf(folder, "tally")), Object.fromEntries(both));
  });
}

test("under Node, a span has its own samples", (t) => {
  const folder = new Recording(t).wasm(`(module (func $a (export "a") (param i32) ${SPIN.match(/\(loop.*/)[0]} ${SPIN})`);
  folder.write("main.cjs", `${LOAD} for (let round = 0; round < 10; round++) { wasmTally.span("first", () => m.a(1e8)); m.spin(1e8); }`);
  folder.record(["main.cjs"]);
  const [whole, part] = [[], ["--span=first"]].map((flags) => reportOf(folder, "tally", ...flags));
  assert.ok(method(part, "a").samples > 0.8 * method(whole, "a").samples, JSON.stringify(part.totals));
  assert.ok(method(part, "a").samples > 0.8 * part.totals.samples);
});

test("in an animation loop, the slow frames are explained, and the page shows their spread", async (t) => {
  const folder = new Recording(t).wasm(FRAMES);
  folder.write("main.js", `const m = (await WebAssembly.instantiateStreaming(fetch("m.wasm"))).instance.exports;
    for (let frame = 1; frame <= 150; frame++) { await new Promise(requestAnimationFrame); m.step(frame); }
    wasmTally.stop();`);
  const { status, stderr } = await recordPage(folder, (await servePages(t, folder)).url, ["--span", "step"]).ended;
  assert.equal(status, 0, stderr);
  assert.match(stderr.split("\n").slice(0, 24).join("\n"), /3 of 150 calls of step cost 41 times the median; about 100% of the difference is in spin; unlike most, the worst calls reindex\./);
  const worst = exact(reportOf(folder, "tally", "--span=step", "--worst"));
  assert.ok(method(worst, "reindex").total_samples > 0.5 * worst.totals.samples, JSON.stringify(worst.totals));

  const pages = await Pages.start(t);
  succeeded(folder.tally("report", "tally", "-o", pages.path("frames.html")));
  const page = await pages.open(t, "frames");
  assert.match(await cardText(page, "Findings"), /the worst calls reindex/);
  await show(page, "#spans");
  const [row] = await cells(page);
  assert.deepEqual([row[1], row[3], row[5], row.at(-1)], ["150", "10,000,008", "410,000,011", "step"]);
  assert.match(await page.locator(".histogram").getAttribute("aria-label"), /^147 from 10M to .*; 3 from .* to 410M$/);
});
