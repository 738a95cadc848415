// The timeline: on the page, in a recording, and in DevTools.

import assert from "node:assert/strict";
import { test } from "node:test";
import { shortened } from "../../js/page/common/names.mjs";
import { fittedLabel } from "../../js/page/timeline/labels.mjs";
import { describeTimeline, readLevels, timeline } from "../../js/runtime/timeline.mjs";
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

test("a label that does not fit keeps the name", () => {
  for (const [name, expected] of [
    ["late_b [b.wasm]", "late_b"],
    ["sleepy (n.cjs:4)", "sleepy"],
    ["Shape.area (lib/shapes.py:12)", "Shape.area"],
    ["Polygon.area (a (copy).py:12) [b.wasm]", "area"],
    ["core::ptr::drop<alloc::string::String>", "drop"],
    ["<a::B as c::D>::next", "next"],
    ["http.(*conn).serve", "serve"],
    ["f (a.py:1)", "f (a.py:1)"],
  ]) assert.equal(shortened(name, 10), expected);
  for (const [label, look, expected] of [
    ["failed span GET /long", "failed_span", "GET /long"],
    ["span GET /users/all", "span", "GET /user…"],
    ["span tests::parses", "span", "parses"],
    ["in the host: sleepy (n.cjs:4)", "host_call", "sleepy"],
    ["trap: out of bounds", "trap", "trap: out…"],
    ["compiling app.wasm", "start_up", "compiling"],
  ]) assert.equal(fittedLabel(label, look, 75), expected);
});

test("thinned readings keep each gauge's lowest and highest, and a dump takes a last one", () => {
  timeline.isOn = true;
  const [memory, cells] = [{ buffer: { byteLength: 0 } }, [0n]];
  const scope = { source: { tally: { id: "a" } }, memory, storage: { source: () => cells[0], extent: 6, clearHigh() {} } };
  const odd = { 100: [1, 500], 101: [9000, 500], 102: [500, 2], 103: [500, 8000] };
  for (let round = 0; round < 20_000; round++) {
    const [size, live] = odd[round] ?? [500, 500 + (round % 2)];
    [memory.buffer.byteLength, cells[0]] = [size, BigInt(live)];
    readLevels(scope);
  }
  memory.buffer.byteLength = 777;
  const levels = JSON.parse(`{${describeTimeline().slice(1)}}`).levels.a.map(([, ...bytes]) => String(bytes));
  assert.deepEqual(Object.values(odd).filter((bytes) => !levels.includes(String(bytes))), []);
  assert.ok(levels.length <= 4096);
  assert.equal(levels.at(-1), "777,501");
});

test("the timeline of a run", async (t) => {
  const pages = await Pages.start(t);
  pages.compile("pipeline", "p", "-O2");
  const report = pages.make("p", ["--span", "rebuild_index", "p.wasm"]);
  const secondsOf = (name) => ["start", "end"].map((end) => report.timeline.moments.find((each) => each.kind === "stage" && each.name === name)[end] / 1e9);

  await t.test("names the stages, the spike and the wait at a glance, and a click on each picks it", async (t) => {
    const page = await pages.open(t, "p");
    for (const name of STAGES) {
      await show(page, "#timeline");
      // Stages are below the spans, which may have the same name. The end of a spike's label lies beyond its bar.
      const { right, top } = await page.locator(".bars:first-of-type span").getByText(name, { exact: true }).last().evaluate((label) => {
        const text = new Range();
        text.selectNodeContents(label);
        return text.getBoundingClientRect().toJSON();
      });
      await page.mouse.click(right - 3, top + 6);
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
    assert.equal(await page.locator("#sorted th", { hasText: "calls" }).count(), 0);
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

  await t.test("a stretch outside the run is said to be, Escape cancels a drag, and the strip's title leads to the whole run", async (t) => {
    const page = await pages.open(t, "p", "#timeline");
    await page.locator("#from").fill("9000");
    await page.locator("#to").fill("9001");
    await page.keyboard.press("Enter");
    await drawn(page);
    assert.match(await page.locator("main .caveat").textContent(), /outside the timeline/);

    await show(page, "#timeline");
    const { x, y } = await page.locator(".chart").boundingBox();
    await page.mouse.move(x + 100, y + 5);
    await page.mouse.down();
    await page.mouse.move(x + 300, y + 5);
    await page.keyboard.press("Escape");
    await page.mouse.up();
    assert.equal(await page.evaluate(() => location.hash), "#timeline");

    await show(page, "#flame?from=0.1");
    assert.equal(await page.getByRole("link", { name: "The whole run", exact: true }).getAttribute("href"), "#timeline");
  });

  await t.test("the legend has each kind of bar, and a phone's axis has several ticks", async (t) => {
    const page = await pages.open(t, "p", "#timeline", { viewport: { width: 390, height: 800 } });
    const legend = await page.locator(".legend li").allTextContents();
    assert.deepEqual(legend, ["computing", "waiting", "start-up", "instrumenting", "stage", "span", "in the host"]);
    const colours = await page.locator(".legend i").evaluateAll((all) => all.map((each) => getComputedStyle(each).backgroundColor));
    assert.equal(new Set(colours).size, legend.length);
    assert.ok((await page.locator(".axis span").count()) >= 2);
  });

  await t.test("a page of a stretch claims neither the whole run nor counts", async (t) => {
    const [from] = secondsOf("rebuild_index");
    succeeded(pages.tally("report", "p.tally", "--from", String(from), "--to", String(from + 0.02), "-o", "part.html"));
    const page = await pages.open(t, "part");
    const { index } = report.functions.find(({ name }) => name === "churn");
    for (const view of ["overview", "timeline", "functions", "tree", "flame", "lines", "coverage", "size", `function/${index}`, `flame?from=${from + 0.005}`]) {
      await show(page, `#${view}`);
      assert.doesNotMatch(await page.locator("main").innerText(), /whole run|this run|exact|was counted|again|debug information/i, view);
    }
  });

  await t.test("0 is the key of the tenth view, unless a flow graph takes it", async (t) => {
    const { functions } = pages.make("all", ["--allocations", "--span", "rebuild_index", "p.wasm"]);
    const page = await pages.open(t, "all", `#function/${functions.find(({ name }) => name === "churn").index}/flow`);
    assert.match(await page.locator("footer").textContent(), /1 to 9 and 0/);
    await page.keyboard.press("0");
    assert.match(await page.evaluate(() => location.hash), /^#function/);
    await show(page, "#overview");
    await page.keyboard.press("0");
    assert.equal(await page.evaluate(() => location.hash), "#spans");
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
    try { m.fail(); } catch {}
    m.memory.grow(1);`);
  folder.record(["main.cjs"]);
  const events = traceOf(folder, "tally");
  const named = (name) => events.filter((event) => event.name === name);
  const [growing] = named("span growing");
  assert.ok(named("(JavaScript)").some(({ ts }) => ts < growing.ts) && named("trap: unreachable").length === 1 && named("fetching m.wasm").length === 1);
  const grown = named("memory size").find(({ args }) => args.bytes === 100 << 16);
  assert.ok(grown.ts >= growing.ts && grown.ts < growing.ts + growing.dur - 100, JSON.stringify([grown, growing]));
  assert.equal(named("memory size").at(-1).args.bytes, 101 << 16);
  assert.doesNotMatch(succeeded(folder.tally("report", "tally")), /waiting/);
  assert.ok(named("span brief").length > 50 && named("span brief").length <= 20_000);
  const report = folder.recorded();
  assert.equal(report.spans.find(({ name }) => name === "brief").count, 45_000);
  assert.match(report.timeline.remarks.join(), /only the longest span/);
});

test("the page says how much of what stands out it lists", async (t) => {
  const [folder, pages] = [new Recording(t).wasm(SPINNER), await Pages.start(t)];
  folder.write("main.cjs", `const bytes = require("fs").readFileSync("m.wasm");
    const m = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { now: Date.now } }).exports;
    for (let round = 0; round < 20; round++) wasmTally.start("round " + round);
    m.early(Date.now() + 500);
    for (let round = 0; round < 20; round++) wasmTally.stop();`);
  folder.record(["main.cjs"]);
  succeeded(folder.tally("report", "tally", "-o", pages.path("many.html")));
  const page = await pages.open(t, "many", "#timeline");
  assert.match(await cardText(page, "What stands out"), new RegExp(`16 of ${folder.recorded().timeline.moment_count} in the whole run`));
});
