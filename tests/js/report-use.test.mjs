// How the pages are used: by keyboard, by address, on a phone, and with assistive technology.

import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { Pages, SAMPLE, WITH_SOURCES, cells, show } from "./pages.mjs";
import { projectPath, succeeded } from "./support.mjs";

const VIEWS = {
  sample: ["#overview", "#functions", "#tree", "#tree?up=1", "#flame", "#lines", "#coverage", "#coverage/0", "#size", "#function/2", "#function/2/wasm", "#function/2/flow"],
  callers: ["#overview", "#function/0"],
  routes: ["#routes"],
  spans: ["#overview", "#spans", "#spans/duration"],
  memory: ["#overview", "#memory"],
  diff: ["#overview", "#functions", "#flame"],
};

/** A loop around a `br_table` with 300 arms, of which one in a hundred runs. */
function interpreter() {
  const arms = Array.from({ length: 300 }, (_, arm) => arm);
  const dispatch = `(br_table ${arms.join(" ")} (i32.mul (i32.const 100) (i32.rem_u (local.get 0) (i32.const 3))))`;
  const body = arms.reduce((inner, arm) => `(block ${inner}) (local.set 1 (i32.add (local.get 1) (i32.const ${arm}))) (br $next)`, dispatch);
  return `(module (func $run (export "_start") (local i32 i32) (local.set 0 (i32.const 3000))
    (loop $again (block $next ${body}) (br_if $again (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))`;
}

test("using the page", async (t) => {
  const pages = await Pages.start(t);
  const sample = pages.make("sample", ["--paths", "--sample-rate=off", SAMPLE], WITH_SOURCES);
  for (const [name, rounds] of [["fewer", "500000"], ["callers", "1000000"]]) pages.make(name, ["--paths", "--invoke", "main", projectPath("tests/programs/two_callers.wat"), rounds]);
  succeeded(pages.tally("diff", "fewer.tally", "callers.tally", "-o", "diff.html"));
  succeeded(pages.tally("report", projectPath("tests/fixtures/requests.tally"), "-o", "routes.html"));
  succeeded(pages.tally("report", projectPath("tests/fixtures/spans.tally"), "-o", "spans.html"));
  pages.compile("memory", "m", "-O2");
  pages.make("memory", ["--allocations", "m.wasm", "holes"]);
  const names = async (page, table) => (await cells(page, table)).map((row) => row.at(-1));
  const press = async (page, ...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  async function eachView(t, options, check) {
    for (const [name, hashes] of Object.entries(VIEWS)) {
      const page = await pages.open(t, name, "", options);
      for (const hash of hashes) await show(page, hash).then(() => check(page, name + hash));
    }
  }

  for (const colorScheme of ["light", "dark"]) {
    await t.test(`axe finds no fault in any view, when ${colorScheme}`, (t) =>
      eachView(t, { colorScheme }, async (page, view) => {
        if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
        const { violations, passes } = await page.evaluate(() => window.axe.run());
        assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), [], view);
        assert.ok(passes.length > 10);
      }));
  }

  await t.test("on a phone, nothing is cut off or pushes the page sideways", (t) =>
    eachView(t, { viewport: { width: 360, height: 700 } }, async (page, view) => {
      const tooWide = await page.locator("html, td, .listing, .card").evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.outerHTML.slice(0, 200)));
      assert.deepEqual(tooWide, [], view);
    }));

  await t.test("the table is searched and sorted by keyboard, and Back and its address restore that", async (t) => {
    const page = await pages.open(t, "sample");
    await press(page, "2");
    await page.waitForSelector("#sorted");
    await press(page, "/");
    await page.waitForSelector("#search:focus");
    await page.keyboard.type("OP_");
    const operations = sample.functions.filter(({ name }) => name.includes("op_"));
    await page.getByRole("button", { name: "function" }).press("Enter");
    const byName = await names(page);
    assert.deepEqual(byName, operations.map(({ name }) => name).sort());
    const address = new URL(page.url()).hash;
    await page.getByRole("button", { name: "calls" }).press("Enter");
    assert.equal((await names(page))[0], operations.toSorted((a, b) => b.entries - a.entries)[0].name);
    await page.press("#search", "Enter");
    await page.waitForSelector(".listing");

    await page.evaluate(() => history.go(-2));
    await page.waitForSelector(`main[data-address="${address}"]`);
    for (const restored of [page, await pages.open(t, "sample", address)]) assert.deepEqual([await restored.inputValue("#search"), await names(restored)], ["OP_", byName]);
  });

  await t.test("a frame is zoomed into and opened by keyboard, and the zoom is in the address", async (t) => {
    const page = await pages.open(t, "callers", "#overview?metric=calls");
    await press(page, "5");
    await page.waitForSelector('main[data-path="flame"]');
    await press(page, "Tab", "Tab", "ArrowDown", "ArrowDown", "Enter");
    const frames = (page) => page.locator(".frames button").allTextContents();
    assert.deepEqual(await frames(page), ["all", "main", "often", "work"]);
    assert.deepEqual(await frames(await pages.open(t, "callers", new URL(page.url()).hash)), await frames(page));
    await page.bringToFront();
    await press(page, "Shift+Tab", "Enter");
    await page.waitForSelector('main[data-path="function/1"]');
    await page.goBack();
    await page.waitForSelector('main[data-path="flame"]');
    await page.locator('.frames [tabindex="0"]').press("Escape");
    assert.equal((await frames(page)).length, 7);
    await press(page, "ArrowDown", "o");
    await page.waitForSelector('main[data-path="function/3"]');
  });

  await t.test("the call tree opens, closes and leads to a function by keyboard", async (t) => {
    const page = await pages.open(t, "callers", "#tree?metric=instructions");
    await page.locator('.tree [tabindex="0"]').focus();
    await press(page, "ArrowDown", "ArrowLeft", "ArrowDown", "ArrowRight");
    assert.deepEqual(await names(page, ".tree"), ["main", "seldom", "often", "work"]);
    await press(page, "End");
    const restored = await pages.open(t, "callers", new URL(page.url()).hash);
    assert.deepEqual(await restored.locator("[aria-selected]").evaluate((row) => [row.ariaLevel, row.cells[4].textContent]), ["3", "work"]);
    await press(page, "Enter");
    await page.waitForSelector('main[data-path="function/0"]');
    await press(page, "m", "ArrowDown");
    await page.waitForSelector('main[data-address*="metric="]:not([data-address*="instructions"])');
  });

  await t.test("a large flow graph opens on its hot path, and unfolds and zooms by keyboard", async (t) => {
    pages.write("large.wat", interpreter());
    pages.make("large", ["large.wat"]);
    const page = await pages.open(t, "large", "#function/0/flow");
    const blocks = () => page.locator(".flow a.block").count();
    const [shown, width] = [await blocks(), async () => Number(await page.getAttribute(".flow svg", "width"))];
    assert.ok(shown <= 16, String(shown));
    assert.match(await page.textContent(".chips"), /of 30\d blocks, with 100.0% of the instructions/);
    assert.match((await page.locator(".flow text.mostly").allTextContents()).join(), />99.9% to 0x/);
    const before = await width();
    await page.press(".flow", "+");
    assert.ok((await width()) > before && page.url().includes("scale="));
    await page.locator(".flow a.fold").first().press("Enter");
    await page.waitForSelector('main[data-address*="open="]');
    assert.ok((await blocks()) > shown);
  });

  await t.test("it follows the system's theme, and has a switch", async (t) => {
    const page = await pages.open(t, "callers", "", { colorScheme: "dark" });
    const brightness = () => page.evaluate(() => Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0]));
    assert.ok((await brightness()) < 50);
    await page.press("#theme", "Enter");
    assert.ok((await brightness()) > 200);
  });
});
