import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Folder, launchChromium, projectPath, succeeded } from "./support.mjs";

const MARKUP = `</script><img src=x onerror="window.isHacked=1"> &amp;`;

test("the HTML report in Chromium", async (t) => {
  const folder = new Folder(t);
  const browser = await launchChromium(t);

  /** Profiles a module, and opens its page. Any error or request for another file fails the test. */
  async function open(t, module, { counters = [], flags = [], hash = "", ...options } = {}) {
    succeeded(folder.tally("run", "-q", "-o", "p.tally", ...counters, module));
    succeeded(folder.tally("report", "p.tally", "--format", "html", "-o", "p.html", ...flags));
    const page = await browser.newPage({ offline: true, ...options });
    page.setDefaultTimeout(20_000);
    const [url, faults] = [pathToFileURL(folder.path("p.html")).href, []];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    t.after(() => assert.deepEqual(faults, []));
    await page.goto(url + hash);
    await page.waitForSelector("main[data-address]");
    return page;
  }
  const sample = projectPath("samples/interpreter.wasm");
  const withSources = { flags: ["--source-dir", projectPath(".")] };
  const names = (page) => page.locator("#functions td.name").allTextContents();

  await t.test("the table is searched and sorted, and a function opened, by keyboard", async (t) => {
    const page = await open(t, sample, { flags: [...withSources.flags, "--no-inlined"] });
    const report = JSON.parse(succeeded(folder.tally("report", "p.tally", "--format", "json")));
    assert.match(await page.textContent(".tiles"), new RegExp(report.totals.instructions.toLocaleString("en-US")));

    await page.keyboard.press("/");
    await page.waitForSelector("#search:focus");
    assert.deepEqual((await names(page)).slice(0, 2), ["dispatch", "op_load"]);
    await page.keyboard.type("OP_");
    const operations = report.functions.filter(({ name }) => name.includes("op_"));
    assert.equal((await names(page)).length, operations.length);
    await page.getByRole("button", { name: "function" }).press("Enter");
    assert.deepEqual(await names(page), operations.map(({ name }) => name).sort());
    await page.getByRole("button", { name: "entries" }).press("Enter");
    assert.equal((await names(page))[0], operations.toSorted((a, b) => b.entries - a.entries)[0].name);

    await page.fill("#search", "dispatch");
    await page.keyboard.press("Enter");
    await page.waitForSelector(".listing");
    assert.match(page.url(), /#function\/2$/);
    assert.match(await page.textContent(".listing"), /14,942,373.*handlers\[/);
    assert.match(await page.textContent("aside"), /megamorphic.*3,458,595op_load/);
    await page.goBack();
    assert.equal(await page.inputValue("#search"), "dispatch");
  });

  await t.test("an inlined function has a row, and a page that names where it was inlined", async (t) => {
    const page = await open(t, sample, { ...withSources, hash: "#functions" });
    assert.match((await names(page))[0], /^operand.*inlined into 5 functions/);
    await page.getByRole("link", { name: "operand" }).click();
    await page.waitForSelector("aside");
    assert.match(await page.textContent("aside"), /op_load/);
  });

  await t.test("a link leads to a function's flow graph, and a block to its wasm", async (t) => {
    const page = await open(t, sample, { hash: "#function/2/flow" });
    assert.ok((await page.locator(".flow .count title").allTextContents()).includes("14,942,372"));
    await page.locator(".flow a", { hasText: "(indirect)" }).click();
    await page.waitForSelector(".line:focus");
    assert.match(await page.textContent(".listing"), /call_indirect/);
  });

  await t.test("a flame graph says that it is estimated, and zooms by keyboard", async (t) => {
    const page = await open(t, sample, { hash: "#flame/instructions", flags: ["--no-inlined"] });
    assert.match(await page.textContent("main h2"), /estimated/);
    await page.locator(".frames button", { hasText: /^dispatch$/ }).focus();
    await page.keyboard.press("ArrowDown");
    assert.match(await page.textContent(".status"), /15.0% · 131,426,610op_load/);
    await page.keyboard.press("Enter");
    assert.deepEqual(await page.locator(".frames button", { hasText: "op_" }).allTextContents(), ["op_load"]);
  });

  await t.test("with allocations, it names who leaks, and which caller caused the work", async (t) => {
    folder.write("m.wat", `(module (global (mut i32) (i32.const 8))
      (func $malloc (param i32) (result i32) (global.get 0) (global.set 0 (i32.add (global.get 0) (local.get 0))))
      (func $free (param i32))
      (func $leak (drop (call $malloc (i32.const 70))))
      (func $tidy (call $free (call $malloc (i32.const 900))))
      (func (export "_start") (call $leak) (call $tidy) (call $tidy)))`);
    const page = await open(t, "m.wat", { counters: ["--allocations"] });
    const card = (title) => page.locator(".card", { has: page.locator("h2", { hasText: title }) }).textContent();
    assert.match(await page.textContent(".tiles"), /bytes live at the peak970/);
    assert.match(await card("Who allocates"), /1,800tidy.*70leak/);
    assert.match(await card("What is still live"), /100.0%70leak$/);
    assert.doesNotMatch(await page.textContent("main"), /estimated/);
    await page.evaluate(() => (location.hash = "#function/0"));
    assert.match(await card("Callers"), /66.7%102tidy/);
  });

  await t.test("it follows the system's theme, and has a switch", async (t) => {
    const page = await open(t, sample, { colorScheme: "dark" });
    const brightness = () => page.evaluate(() => Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0]));
    assert.ok((await brightness()) < 50);
    await page.click("#theme");
    assert.ok((await brightness()) > 200);
  });

  await t.test("a name with markup stays text in every view", async (t) => {
    folder.write("m.wat", `(module (func $f (@name ${JSON.stringify(MARKUP)}) (drop (i32.const 1))) (func (export "_start") (call $f)))`);
    const page = await open(t, "m.wat");
    for (const hash of ["#overview", "#functions", "#flame/instructions", "#function/0", "#function/1/wasm", "#function/1/flow"]) {
      await page.evaluate((hash) => (location.hash = hash), hash);
      await page.waitForSelector(`main[data-address="${hash}"]`);
      assert.ok((await page.textContent("main")).includes(MARKUP), hash);
      assert.equal(await page.evaluate(() => document.images.length + (window.isHacked ?? 0)), 0);
    }
  });

  await t.test("a source outside the current folder is not pulled in", async (t) => {
    const elsewhere = new Folder(t);
    fs.copyFileSync(projectPath("samples/interpreter.c"), elsewhere.path("interpreter.c"));
    fs.symlinkSync(elsewhere.root, path.join(folder.root, "samples"));
    const page = await open(t, sample, { hash: "#function/2/source" });
    assert.match(await page.textContent(".listing"), /not found/);
    assert.doesNotMatch(await page.textContent(".listing"), /handlers\[/);
  });
});
