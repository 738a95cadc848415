// That every view of the pages can be read, at each width and in each browser, from `file://`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BROWSERS, eventually } from "./engines.mjs";
import { Pages, SAMPLE, WITH_SOURCES, longName } from "./pages.mjs";
import { LOAD } from "./recording.mjs";
import { projectPath, succeeded } from "./support.mjs";
import { findUnreadable, tour } from "./visibility.mjs";

const WIDTHS = { Chromium: [390, 768, 1280, 1920], Firefox: [390, 1280], WebKit: [390, 1280] };
/** The views of each page that no tab leads to. */
const FURTHER = {
  sample: ["#function/2", "#coverage/0"],
  names: ["#function/1", "#size?in=tiny_raster", "#flame?zoom=2"],
  recording: [],
  diff: [],
  memory: [],
  spans: [],
};

/** Long names, also without a place to break, deeply nested code, and counts in the billions. */
const [SPIN, NESTED, PLAIN] = [longName("spin"), longName("nested"), "sqlite3VdbeSorterRewind".repeat(3)].map((name) => `$${name}`);
const NAMES = `(module
  (func ${SPIN} (param i32)
    (loop ${"(drop (i32.const 1))".repeat(20)} (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
  (func ${NESTED} (param i32) ${"(block ".repeat(20)} (drop (i64.extend_i32_u (local.get 0)))
    (call ${SPIN} (local.get 0)) (call ${PLAIN} (local.get 0)) ${")".repeat(20)})
  (func ${PLAIN} (param i32) (call ${SPIN} (i32.div_u (local.get 0) (i32.const 5))))
  (func $${longName("never_called_by_anyone")} (call ${NESTED} (i32.const 5)))
  (func $app::run (export "run") (param i32) (call ${NESTED} (local.get 0))))`;

const CALLER = "handleTheNextMessageFromTheQueueOfRequests";
const SCRIPT = `${LOAD}
  function ${CALLER}Innermost() { m.run(2e7); }
  function ${CALLER}Outermost() { for (const end = Date.now() + 500; Date.now() < end; ) ${CALLER}Innermost(); }
  ${CALLER}Outermost();`;

function makePages(pages) {
  pages.make("sample", [SAMPLE], WITH_SOURCES);
  pages.write("names.wat", NAMES);
  for (const [name, rounds] of [["fewer", "100000000"], ["names", "400000000"]]) pages.make(name, ["--paths", "--invoke", "run", "names.wat", rounds]);
  succeeded(pages.tally("diff", "fewer.tally", "names.tally", "-o", "diff.html"));
  pages.write("main.cjs", SCRIPT);
  succeeded(pages.run("wat2wasm", ["--debug-names", "names.wat", "-o", "m.wasm"]));
  succeeded(pages.tally("record", "--", process.execPath, "main.cjs"));
  succeeded(pages.tally("report", "tally", "-o", "recording.html"));
  pages.compile("memory", "heap", "-O2");
  pages.make("memory", ["--allocations", "heap.wasm", "holes"]);
  succeeded(pages.tally("report", projectPath("tests/fixtures/spans.tally"), "-o", "spans.html"));
}

test("the pages in each browser", async (t) => {
  const pages = new Pages(t);
  makePages(pages);

  for (const [browser, launch] of Object.entries(BROWSERS)) {
    await t.test(browser, { timeout: 300_000 }, async (t) => {
      const window = await launch(t);
      const until = (expression) => eventually(expression, () => window.evaluate(`Boolean(${expression})`));
      const open = async (name, hash = "") => {
        await window.open("about:blank");
        await window.open(pages.url(name) + hash);
        await until(`document.querySelector("main[data-address]")`);
      };

      for (const width of WIDTHS[browser]) {
        await t.test(`all text of every view is visible at ${width} px`, async () => {
          await window.resize(width);
          await until(`innerWidth === ${width}`);
          const faults = [];
          for (const [name, further] of Object.entries(FURTHER)) {
            await open(name);
            if (name === "recording") assert.match(await window.evaluate("document.body.innerText"), /Called from JavaScript/);
            const found = Object.entries(await window.evaluate(`(${tour})(${findUnreadable}, ${JSON.stringify(further)})`));
            assert.ok(found.length >= 3 + further.length);
            faults.push(...found.flatMap(([address, each]) => each.slice(0, 3).map((fault) => `${name}${address}: ${fault}`)));
          }
          assert.deepEqual(faults, []);
        });
      }

      await t.test("keys, a click, Back and a reload work", async () => {
        await open("names", "#flame?metric=instructions");
        await window.press("ArrowDown", "ArrowDown", "Enter");
        await until(`/zoom=\\d+\\.\\d+$/.test(location.hash)`);
        await window.press("o");
        await until(`document.querySelector('main[data-path="function/1"]')`);
        await window.evaluate("history.back()");
        await until(`document.querySelector('main[data-path="flame"]')`);
        const [x, y] = await window.evaluate(`["left", "top"].map((side) => document.getElementById("theme").getBoundingClientRect()[side] + 8)`);
        await window.click(x, y);
        await until(`document.documentElement.style.colorScheme === "dark"`);
        await open("names");
        assert.equal(await window.evaluate("document.documentElement.style.colorScheme"), "dark");
      });
    });
  }
});
