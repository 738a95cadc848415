// Memory on the page, between real threads, and by JavaScript caller.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Pages, cardText, grouped, show } from "./pages.mjs";
import { LOAD, Recording } from "./recording.mjs";
import { ENGINES, Folder, exact, method, projectPath, succeeded } from "./support.mjs";

test("the first screen of the page names the cause", async (t) => {
  const pages = await Pages.start(t);
  pages.compile("memory", "m", "-O2");
  const causes = { peak: ["peak", "load_pages"], holes: ["large_memory", "keep_title"], stack: ["stack_overflow", "render"] };
  for (const [mode, [kind, culprit]] of Object.entries(causes)) {
    await t.test(mode, async (t) => {
      const report = pages.make(mode, ["--allocations", "m.wasm", mode]);
      assert.deepEqual([report.findings[0].kind, report.findings[0].functions], [kind, [culprit]]);
      const page = await pages.open(t, mode, "", { viewport: { width: 1280, height: 720 } });
      const link = page.locator(".findings li").first().locator("a.code");
      assert.equal(await link.textContent(), culprit);
      assert.ok((await link.boundingBox()).y < 400);
      await page.locator(".evidence").first().click();
      await page.waitForSelector("main[data-address*='#memory'], .tree");
      assert.match(await page.textContent("main"), new RegExp(culprit));

      await show(page, "#memory");
      assert.match(await page.textContent("main"), new RegExp(`reached ${grouped(report.stack.peak)} of 65,536 bytes`));
      if (mode === "stack") return assert.match(await cardText(page, "first overflow"), /72,0006render/);
      assert.match(await cardText(page, "Over the run"), /read_chunk/);
      assert.equal(await page.locator(".history rect").count(), report.heap.history.points.length);
    });
  }
});

for (const engine of ENGINES) {
  test(`a leak is the first row, though other threads free the rest, in ${engine.name}`, (t) => {
    const folder = new Folder(t, engine);
    folder.instrument(projectPath("tests/programs/threads.wat"), "m.wasm", ["--allocations"]);
    const report = folder.profile(`
      const memory = workerData ?? new WebAssembly.Memory({ initial: 200, maximum: 200, shared: true });
      const m = load({ env: { memory } });
      if (isMainThread) {
        const ends = [1, 2, 3].map(() => new Promise((end) => new Worker(new URL(import.meta.url), { workerData: memory }).on("exit", end)));
        for (let received = 0; received < 3 * 3000; ) received += m.receive();
        await Promise.all(ends);
      } else {
        for (let round = 0; round < 3000; round++) m.send(), round % 10 || m.remember();
      }`);
    assert.deepEqual(exact(report).totals.allocations, { count: 9900, bytes: 9000 * 500 + 900 * 40, live: 900 * 40, live_blocks: 900 });
    assert.equal(method(report, "remember").allocations.live, 900 * 40);
    assert.match(report.heap.why_no_peak, /threads free each other's blocks/);
    assert.deepEqual(report.findings.filter(({ kind }) => kind === "leak").map((each) => each.functions), [["remember"]]);
  });
}

const STATEMENTS = `(module (global $top (mut i32) (i32.const 8))
  (func $malloc (param i32) (result i32) (global.get $top) (global.set $top (i32.add (global.get $top) (local.get 0))))
  (func $free (param i32))
  (func $prepare (export "prepare") (result i32) (call $malloc (i32.const 100)))
  (func $finalize (export "finalize") (param i32) (call $free (local.get 0))))`;

test("record names the JavaScript that leaks, and not that which calls the most", (t) => {
  for (const [rounds, estimated] of [[100, false], [50_000, true]]) {
    const folder = new Recording(t).wasm(STATEMENTS);
    folder.write("main.cjs", `${LOAD}
      function careful() { m.finalize(m.prepare()); }
      function careless() { m.prepare(); }
      for (let round = 0; round < ${rounds}; round++) careful(), careful(), careless(), careful();`);
    folder.record(["main.cjs"], ["--allocations"]);
    const report = exact(folder.recorded());
    const [{ path, live, ...rest }, ...others] = report.heap.callers;
    assert.deepEqual([path.slice(-2), rest, others], [["careless (main.cjs:3)", "prepare"], { estimated }, []]);
    assert.ok(Math.abs(live / (100 * rounds) - 1) <= (estimated ? 0.2 : 0), String(live));
    assert.match(report.findings.find(({ kind }) => kind === "leak").text, /careless \(main.cjs:3\)\.$/);
    assert.match(succeeded(folder.tally("report", "tally")), /Live, by JavaScript caller.*\n.*\n.*careless/);
  }
});
