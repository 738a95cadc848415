// The timeline: on the page, in a recording, and in DevTools.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Pages, cardText, cells, show } from "./pages.mjs";
import { Recording, recordPage, servePages } from "./recording.mjs";
import { succeeded } from "./support.mjs";

const STAGES = ["read_input", "transform", "await_lock", "rebuild_index", "write_output"];
const choices = (page) => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.split("?")[1]));
const drawn = (page) => page.waitForFunction(() => location.hash.includes("from=") && document.querySelector("main").dataset.address === location.hash);
const traceOf = (folder, profile) => JSON.parse(succeeded(folder.tally("report", profile, "--format", "trace"))).traceEvents;

/** Returns the events of each thread, by its name. */
function byThread(events) {
  const names = new Map(events.filter(({ name }) => name === "thread_name").map(({ tid, args }) => [tid, args.name]));
  return Object.groupBy(events.filter(({ ph }) => ph === "X" || ph === "I"), ({ tid }) => names.get(tid));
}

test("the timeline of a run", async (t) => {
  const pages = await Pages.start(t);
  pages.compile("pipeline", "p", "-O2");
  const report = pages.make("p", ["--span", "rebuild_index", "p.wasm"]);
  const secondsOf = (name) => ["start", "end"].map((end) => report.timeline.moments.find((each) => each.kind === "stage" && each.name === name)[end] / 1e9);

  await t.test("names the stages, the spike and the wait at a glance, and a click on each picks it", async (t) => {
    const page = await pages.open(t, "p");
    for (const name of STAGES) {
      await show(page, "#timeline");
      const { x, y } = await page.locator(".bars span").getByText(name, { exact: true }).first().boundingBox();
      await page.mouse.click(x + 1, y + 8);
      await drawn(page);
      assert.match(await page.locator(".main-stack").textContent(), new RegExp(`${name === "await_lock" ? "waiting" : "computing"} is in .*> ${name}`));
      assert.ok(Math.abs(choices(page).from - secondsOf(name)[0]) < 1e-5, name);
    }
    await show(page, "#overview");
    for (const name of STAGES) assert.ok(await page.locator(".strip .bars span").getByText(name, { exact: true }).first().isVisible(), name);
  });

  await t.test("a drag picks a stretch, which is in the address and has the figures of --from and --to in every view of time", async (t) => {
    const page = await pages.open(t, "p", "#overview?metric=instructions");
    const box = await page.locator(".strip .chart").boundingBox();
    const [from, to] = [secondsOf("rebuild_index")[0], report.timeline.end / 1e9].map((time) => box.x + (box.width * time * 1e9) / report.timeline.end);
    await page.mouse.move(to - 2, box.y + 5);
    await page.mouse.down();
    await page.mouse.move(from, box.y + 30, { steps: 3 });
    await page.mouse.up();
    await drawn(page);
    const picked = choices(page);
    assert.ok(picked.metric === "time" && Math.abs(picked.from - secondsOf("rebuild_index")[0]) < report.timeline.end / 1e9 / 200, JSON.stringify(picked));
    assert.match(await page.locator(".picked").textContent(), /Times are of this stretch\. Exact counts are for the whole run, or for a span/);

    const part = pages.json("p", "--from", picked.from, "--to", picked.to);
    await page.getByRole("link", { name: "Functions", exact: true }).click();
    await page.waitForSelector("#sorted");
    const totals = new Map((await cells(page)).map((row) => [row.at(-1), row[2]]));
    for (const name of ["read_input", "rebuild_index", "write_output"]) {
      assert.equal(totals.get(name), `${part.functions.find((each) => each.name === name)?.total_samples ?? 0} ms`, name);
    }
    const query = `?${new URLSearchParams(picked)}`;
    for (const view of ["flame", "tree"]) {
      await show(page, `#${view}${query}`);
      const text = await cardText(page, "time in the stretch");
      assert.ok(text.includes("write_output") && !text.includes("read_input"), text);
    }
    await show(page, `#lines${query}`);
    assert.equal((await cells(page))[0][0], `${part.lines[0].samples} ms`);
    await show(page, `#coverage${query}`);
    assert.match(await page.locator(".picked").textContent(), /does not go by the stretch/);
    await page.getByRole("link", { name: "Show the whole run" }).click();
    await page.waitForSelector(".picked", { state: "detached" });
  });

  await t.test("a listing has the time of the stretch alone", async (t) => {
    const { index } = report.functions.find(({ name }) => name === "churn");
    const page = await pages.open(t, "p");
    for (const [name, hasTime] of [["read_input", true], ["await_lock", false]]) {
      const [from, to] = secondsOf(name);
      for (const view of ["source", "wasm"]) {
        await show(page, `#function/${index}/${view}?metric=time&from=${from}&to=${to}`);
        assert.equal((await page.locator(".spent").allTextContents()).some(Boolean), hasTime, `${view} in ${name}`);
      }
    }
  });

  await t.test("times can be typed, and nonsense in the address picks nothing", async (t) => {
    const page = await pages.open(t, "p", "#timeline?from=x&to=-3");
    assert.equal(await page.locator(".picked").count(), 0);
    await page.locator("#from").clear();
    await page.locator("#from").pressSequentially(secondsOf("write_output")[0].toFixed(6));
    await page.keyboard.press("Enter");
    await page.waitForSelector(".main-stack");
    assert.match(await page.locator(".main-stack").textContent(), /write_output/);
  });

  await t.test("DevTools reads the trace, and nests its calls", async (t) => {
    const page = await pages.browser.newPage();
    t.after(() => page.close());
    await page.goto("devtools://devtools/bundled/trace_app.html");
    const read = await page.evaluate(async (events) => {
      const Trace = await import("./models/trace/trace.js");
      const model = Trace.TraceModel.Model.createWithAllHandlers();
      await model.parse(events);
      const { data } = model.parsedTrace(0);
      const paths = (node, path) => [`${path}${node.entry.name}`, ...node.children.flatMap((child) => paths(child, `${path}${node.entry.name};`))];
      return Trace.Handlers.Threads.threadsInTrace(data).map(({ name, tree }) => [name, [...tree.roots].flatMap((root) => paths(root, ""))]);
    }, traceOf(pages, "p.tally"));
    const of = (thread) => read.filter(([name]) => name === thread).flatMap(([, paths]) => paths);
    assert.ok(of("guest").some((path) => path.endsWith("main;transform;handle_record;rebuild_index;churn")), JSON.stringify(read));
    assert.ok(of("guest").some((path) => /await_lock;.*;\(waiting\)$/.test(path)));
    assert.ok(of("guest: events").includes("span rebuild_index") && of("process: events").includes("compiling p.wasm"));
  });
});

const SPINNER = `(module
  (import "env" "now" (func $now (result f64)))
  (memory (export "memory") 1)
  (func $spin (param $until f64) (local $left i32)
    (loop $again
      (local.set $left (i32.const 20000))
      (loop $inner (br_if $inner (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
      (br_if $again (f64.lt (call $now) (local.get $until)))))
  (func $early (export "early") (param f64) (call $spin (local.get 0)))
  (func $late (export "late") (param f64) (drop (memory.grow (i32.const 99))) (call $spin (local.get 0)))
  (func $fail (export "fail") unreachable)
  (func $start) (start $start))`;

test("a page and its worker line up, and show their start-up", async (t) => {
  const folder = new Recording(t).wasm(SPINNER);
  const load = `const m = (await WebAssembly.instantiateStreaming(fetch("m.wasm?token=secret"), { env: { now: Date.now } })).instance.exports;`;
  // The worker's clock starts well after the page's. The page goes on the moment that the worker says.
  folder.write("worker.js", `${load} wasmTally.span("before", () => m.early(Date.now() + 300)); postMessage(0);`);
  folder.write("main.js", `${load} await new Promise((done) => setTimeout(done, 1500));
    const worker = new Worker("worker.js", { type: "module" });
    await new Promise((done) => (worker.onmessage = done));
    wasmTally.span("after", () => m.late(Date.now() + 300)); wasmTally.stop();`);
  const { status, stderr } = await recordPage(folder, (await servePages(t, folder)).url).ended;
  assert.equal(status, 0, stderr);
  const events = traceOf(folder, "tally");
  const threads = byThread(events);
  const extent = (thread, name) => {
    const slices = threads[thread].filter((event) => event.name === name);
    return [slices[0].ts, slices.at(-1).ts + slices.at(-1).dur];
  };
  const [early, late, before, after] = [extent("worker", "early"), extent("page", "late"), extent("worker: events", "span before"), extent("page: events", "span after")];
  t.diagnostic(`the page went on ${after[0] - before[1]} µs after the worker; samples begin ${early[0] - before[0]} and ${late[0] - after[0]} µs into their spans`);
  assert.ok(after[0] - before[1] > -5000 && after[0] - before[1] < 1_000_000);
  for (const [samples, span] of [[early, before], [late, after]]) assert.ok(samples[0] > span[0] - 100_000 && samples[1] < span[1] + 100_000, `${samples} in ${span}`);
  for (const thread of ["page: events", "worker: events"]) {
    const names = new Set(threads[thread].map(({ name }) => name));
    for (const step of ["fetching", "wasm-tally instrumenting", "compiling", "instantiating", "start function of"]) assert.ok(names.has(`${step} m.wasm`), `${step} in ${[...names]}`);
  }
  assert.ok(!JSON.stringify(events).includes("secret"));
});

test("in Node it has JavaScript, traps, the memory within a long call, and evenly thinned spans", (t) => {
  const folder = new Recording(t).wasm(SPINNER);
  folder.write("main.cjs", `const bytes = require("fs").readFileSync("m.wasm");
    const m = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { now: Date.now } }).exports;
    for (const until = Date.now() + 200; Date.now() < until; );
    wasmTally.span("growing", () => m.late(Date.now() + 300));
    for (let round = 0; round < 45_000; round++) wasmTally.span("brief", () => round);
    try { m.fail(); } catch {}`);
  folder.record(["main.cjs"]);
  const events = traceOf(folder, "tally");
  const named = (name) => events.filter((event) => event.name === name);
  const [growing] = named("span growing");
  assert.ok(named("(JavaScript)").some(({ ts }) => ts < growing.ts) && named("trap: unreachable").length === 1 && named("fetching m.wasm").length === 1);
  const grown = named("memory size").find(({ args }) => args.bytes === 100 << 16);
  assert.ok(grown.ts >= growing.ts && grown.ts < growing.ts + growing.dur - 100, JSON.stringify([grown, growing]));
  assert.ok(named("span brief").length > 50 && named("span brief").length <= 20_000);
  const report = folder.recorded();
  assert.equal(report.spans.find(({ name }) => name === "brief").count, 45_000);
  assert.match(report.timeline.remarks.join(), /only the longest span/);
});
