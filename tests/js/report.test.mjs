// What the pages say, against the JSON reports.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Pages, SAMPLE, WITH_SOURCES, cardText, cells, grouped, longName, show } from "./pages.mjs";
import { Folder, method, projectPath, succeeded } from "./support.mjs";

const MARKUP = `</script><img src=x onerror="window.isHacked=1"> &amp;`;
const TWO_CALLERS = ["--sample-rate=off", "--paths", "--invoke", "main", projectPath("tests/programs/two_callers.wat")];

test("the figures on the page", async (t) => {
  const pages = await Pages.start(t);
  const sample = pages.make("sample", [SAMPLE], WITH_SOURCES);
  const callers = pages.make("callers", [...TWO_CALLERS, "1000000"]);

  await t.test("the overview has the totals, and each finding with a link to its evidence", async (t) => {
    const page = await pages.open(t, "callers");
    assert.match(await page.textContent(".tiles"), new RegExp(`instructions${grouped(callers.totals.instructions)}calls${callers.totals.entries}`));
    const findings = await page.locator(".findings li").allTextContents();
    assert.deepEqual(findings, [`>99.9% of instructions${callers.findings[0].text} ${callers.findings[0].advice} See the callers`]);
    await page.click(".evidence");
    await page.waitForSelector(".tree");
    assert.deepEqual((await cells(page, ".tree")).slice(0, 2).map((row) => row[4]), ["work", "seldom"]);
  });

  await t.test("the table has each function's own and total amount of each metric", async (t) => {
    const page = await pages.open(t, "callers", "#functions");
    const shown = async (...columns) => Object.fromEntries((await cells(page)).map((row) => [row[6], columns.map((column) => row[column])]));
    const expected = (figures) => Object.fromEntries(callers.functions.map((each) => [each.name, figures(each).map(grouped)]));
    assert.deepEqual(await shown(0, 2, 4, 5), expected((each) => [each.instructions, each.inclusive_instructions, each.entries, each.backedges]));
    await page.selectOption("#metric", "copied");
    await page.getByText("Functions by bytes copied").waitFor();
    assert.deepEqual(await shown(0), expected((each) => [each.bytes.copied]));
    await show(page, "#functions?metric=calls");
    assert.deepEqual(await shown(0), expected((each) => [each.entries]));
  });

  await t.test("time is sampled, and stacks without call paths are estimated", async (t) => {
    const page = await pages.open(t, "sample", "#functions?metric=time");
    assert.equal(await page.textContent(".control .badge"), "sampled");
    const { total } = method(sample, "dispatch").metrics.time;
    const row = (await cells(page)).find((row) => row[6] === "dispatch");
    assert.ok(Math.abs(parseFloat(row[3].replace(">", "")) - (100 * total) / sample.totals.metrics.time.total) <= 0.1, String(row));
    await show(page, "#flame?metric=instructions");
    assert.match(await page.textContent("main h2"), /estimated/);
    await page.locator(".frames button", { hasText: /^dispatch$/ }).focus();
    assert.match(await page.textContent(".status"), /^>99.9% · 876,\d{3},\d{3}/);
  });

  await t.test("the call tree and the flame graph have each path's share", async (t) => {
    const report = pages.make("small", [...TWO_CALLERS, "1000"]);
    const [page, share] = [await pages.open(t, "small", "#tree"), (part) => `${((100 * part) / report.totals.instructions).toFixed(1)}%`];
    const totals = async () => (await cells(page, ".tree")).map((row) => [row[4], row[1]]);
    const inclusive = (name) => [name, share(method(report, name).inclusive_instructions)];
    assert.deepEqual([0, 1, 4].map(Array.prototype.at, await totals()), ["main", "seldom", "often"].map(inclusive));
    await show(page, "#tree?up=1");
    const byCaller = method(report, "work").callers.map((each) => [each.name, share(each.inclusive_instructions)]);
    const shown = await totals();
    for (const row of [inclusive("work"), ...byCaller]) assert.ok(shown.some((each) => String(each) === String(row)), `${row} in ${shown}`);
    await show(page, "#flame");
    await page.locator(".frames button", { hasText: "often" }).focus();
    assert.match(await page.textContent(".status"), new RegExp(`^${inclusive("often")[1]} · 1,600`));
  });

  await t.test("inlined functions and lines have their instructions", async (t) => {
    const page = await pages.open(t, "sample", "#lines?metric=instructions");
    const expected = sample.lines.filter((line) => line.instructions > 0).map((line) => `${grouped(line.instructions)} ${path.basename(line.file)}:${line.line}`);
    assert.deepEqual((await cells(page)).map((row) => `${row[0]} ${row[2].match(/^.*?:\d+/)}`).sort(), expected.sort());
    await show(page, "#functions?metric=instructions&q=operand");
    const [row] = await cells(page);
    assert.deepEqual([row[0], row[6]], [grouped(sample.inlined.find((each) => each.name === "operand").instructions), "operandinlined into 5 functions"]);
    await page.getByRole("link", { name: "operand" }).click();
    assert.match(await cardText(page, "Inlined into"), /op_load/);
  });

  await t.test("a function has its source, its call targets and its flow graph", async (t) => {
    const page = await pages.open(t, "sample", "#function/2");
    const [site] = method(sample, "dispatch").indirect_calls;
    assert.match(await page.textContent(".listing"), new RegExp(`${grouped(site.count)}.*handlers\\[`));
    assert.match(await cardText(page, "Indirect calls"), new RegExp(`megamorphic.*${grouped(site.targets[0].count)}${site.targets[0].name}`));
    await show(page, "#function/2/flow");
    assert.ok((await page.locator(".flow .count title").allTextContents()).includes(grouped(method(sample, "dispatch").backedges)));
    await page.locator(".flow a", { hasText: "(indirect)" }).click();
    await page.waitForSelector(".line:focus");
    assert.match(await page.textContent(".listing"), /call_indirect/);
  });

  pages.compile("branches", "branches", "-O1");
  const branches = pages.make("branches", ["--sample-rate=off", "branches.wasm"]);
  const addressOf = (name, view) => `#function/${method(branches, name).index}/${view}`;

  await t.test("a flow graph names a block by its branch, and an edge by where it goes", async (t) => {
    const page = await pages.open(t, "branches", addressOf("check", "flow"));
    assert.deepEqual(await page.locator(".flow .block text:first-of-type").allTextContents(), ["branches.c:9", "branches.c:10", "branches.c:11"]);
    const labels = await page.locator(".flow .count").evaluateAll((all) => all.map((label) => label.firstChild.data));
    assert.deepEqual(labels.filter((label) => label.includes("%")).sort(), ["0% to line 10", "100% to line 11"]);
    assert.match(succeeded(pages.tally("report", "branches.tally", "--format", "dot", "--function", "check")), /branches\.c:9[^]*to line 11: 100/);
  });

  await t.test("a function's tiles say whether they include inlined code", async (t) => {
    const [page, { instructions, entries }] = [await pages.open(t, "branches", addressOf("check", "flow")), method(branches, "check")];
    const tiles = await page.locator(".tiles > div").allTextContents();
    assert.ok(tiles.includes(`instructions per call, with inlined code${instructions / entries}`), String(tiles));
    assert.match(tiles[0], /^self instructions.*without inlined code/);
  });

  await t.test("the hottest lines and blocks are those with the most instructions, not runs", async (t) => {
    const page = await pages.open(t, "branches", addressOf("uneven", "source"));
    assert.equal(await page.locator(".chips button").first().evaluate((chip) => chip.firstChild.data), "18");
    // Thirty short blocks run twice as often as the long one.
    pages.write("work.wat", `(module (func (export "_start") (local i32) (local.set 0 (i32.const 100)) (loop $again
      ${"(block (br_if 0 (local.get 0)))".repeat(30)}
      (if (i32.and (local.get 0) (i32.const 1)) (then ${"(drop (i32.const 1))".repeat(77)}))
      (br_if $again (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))`);
    pages.make("work", ["--sample-rate=off", "work.wat"]);
    const work = await pages.open(t, "work", "#function/0/flow");
    assert.deepEqual(await work.locator(".flow .block text", { hasText: /^50 × 77 / }).count(), 1);
    await show(work, "#function/0/wasm");
    await work.locator(".chips button").first().click();
    assert.equal(await work.textContent(".line[aria-current] .runs"), "50");
  });

  await t.test("the metric's badge is not above a view that is exact", async (t) => {
    const badges = async (page) => (await page.innerText("header")).match(/sampled|estimated/g);
    const page = await pages.open(t, "sample", "#functions?metric=time");
    assert.deepEqual(await badges(page), ["sampled"]);
    for (const hash of ["#coverage?metric=time", "#coverage/0?metric=time", "#size?metric=instructions", "#lines?metric=instructions"]) {
      await show(page, hash);
      assert.equal(await badges(page), null, hash);
    }
    succeeded(pages.tally("report", projectPath("tests/fixtures/requests.tally"), "-o", "routes.html"));
    assert.equal(await badges(await pages.open(t, "routes", "#routes")), null);
  });

  await t.test("coverage marks a branch that was never reached, and steps visibly through what never ran", async (t) => {
    const page = await pages.open(t, "branches", "#coverage/0");
    assert.match(await page.locator(".line.missed", { hasText: "if (sink)" }).innerText(), /branch never reached/);
    const visited = [];
    for (let step = 0; step < 4; step++) {
      await page.click("button.missed");
      visited.push(await page.locator(".line").evaluateAll((all) => all.filter((line) => getComputedStyle(line).outlineStyle !== "none").map((line) => line.children[2].textContent).join()));
    }
    assert.deepEqual(visited, ["10", "23", "32", "10"]);
    assert.match(await page.innerText(".chips"), /1 of 3, at line 10/);
  });

  await t.test("coverage searches and ranks the files of all folders", async (t) => {
    const files = { "app/main.c": 0, "lib/deep/parser.c": 3, "lib/lexer.c": 1, "app/flags.c": 2 };
    const objects = Object.entries(files).map(([file, missed], number) => {
      fs.mkdirSync(path.dirname(pages.path(file)), { recursive: true });
      pages.write(file, `void f1(int), f2(int), f3(int);\n${number ? `void f${number}(int x) {` : "int main() { int x; f1(0), f2(0), f3(0);"}\n${missed ? `if (x) {\n${"x++;\n".repeat(missed)}}` : ""}}\n`);
      succeeded(pages.run("clang-19", ["--target=wasm32-wasi", "-g", "-c", file, "-o", `${number}.o`]));
      return `${number}.o`;
    });
    succeeded(pages.run("clang-19", ["--target=wasm32-wasi", ...objects, "-o", "folders.wasm"]));
    pages.make("folders", ["folders.wasm"]);
    const page = await pages.open(t, "folders", "#coverage");
    const names = async () => (await cells(page)).map((row) => row.at(-1));
    assert.deepEqual(await names(), ["app/", "lib/"]);
    await page.fill("#search", "parser");
    assert.deepEqual(await names(), ["lib/deep/parser.c"]);
    await page.getByRole("link", { name: "All files" }).click();
    await page.waitForSelector('main[data-address*="all=1"]');
    assert.deepEqual(await names(), ["lib/deep/parser.c", "app/flags.c", "lib/lexer.c", "app/main.c"]);
  });

  await t.test("a crate has its keepers, each with its part of that crate, and none is left out in silence", async (t) => {
    const body = (name, size, calls = []) => `(func $${name} ${calls.map((callee) => `(call $${callee})`).join("")} ${"nop ".repeat(size - 2 - 2 * calls.length)})`;
    const exports = Array.from({ length: 60 }, (_, number) => `(func $api::f${number} (export "f${number}") nop)`);
    pages.write("kept.wat", `(module ${body("shape::run", 300, ["shape::plan"])} ${body("shape::plan", 200)} ${body("shape::Font::drop", 40)}
      ${body("text::layout", 1000, ["shape::run"])} (export "layout" (func $text::layout)) (table funcref (elem $shape::Font::drop))
      ${exports.join("")} (func $app::main (export "_start")))`);
    const { totals } = pages.make("kept", ["kept.wat"]);
    const page = await pages.open(t, "kept", "#size");
    const keepers = () => cells(page, '.card:has(h2:has-text("What keeps"))');
    const all = await keepers();
    assert.deepEqual([all[0], all.at(-1)], [["1,500", "3", "text::layoutkept by an export"], ["36", "12", "(12 more)"]]);
    assert.equal(all.reduce((sum, [bytes]) => sum + Number(bytes.replace(",", "")), 0), totals.unused_bytes);
    await show(page, "#size?in=shape");
    assert.deepEqual(await keepers(), [["500", "2", "text::layoutkept by an export"], ["40", "1", "shape::Font::dropkept by a table"]]);
  });

  await t.test("it names who leaks, and folds library code into its caller", async (t) => {
    pages.write("m.wat", `(module (global (mut i32) (i32.const 8))
      (func $malloc (param i32) (result i32) (global.get 0) (global.set 0 (i32.add (global.get 0) (local.get 0))))
      (func $free (param i32))
      (func $leak (drop (call $malloc (i32.const 70))))
      (func $tidy (call $free (call $malloc (i32.const 900))))
      (func $main (export "_start") (call $leak) (call $tidy) (call $tidy)))`);
    pages.make("m", ["--allocations", "--sample-rate=off", "m.wat"]);
    const page = await pages.open(t, "m");
    assert.match(await page.textContent(".tiles"), /bytes live at the peak970/);
    assert.match(await cardText(page, /^Who allocates(?! most often)/), /1\.8 kBtidy.*70 Bleak/);
    assert.match(await cardText(page, "What is still live"), /100.0%70 Bleak$/);
    assert.doesNotMatch(await page.textContent("main"), /estimated/);
    await show(page, "#function/0");
    assert.match(await cardText(page, "Callers"), /66.7%102tidy/);

    await show(page, "#functions?metric=instructions&fold=1");
    const stacks = succeeded(pages.tally("report", "m.tally", "--format", "folded", "--metric", "instructions", "--library-frames", "none"));
    const folded = stacks.trim().split("\n").map((line) => line.split(";").at(-1));
    assert.deepEqual((await cells(page)).map((row) => `${row[6]} ${row[0]}`).sort(), folded.sort());
  });

  await t.test("coverage has lcov's lines, in whole files", async (t) => {
    pages.compile("inlining", "plain", "-O0");
    pages.make("plain", ["plain.wasm"]);
    const lcov = succeeded(pages.tally("report", "plain.tally", "--format", "lcov"));
    const lines = [...lcov.matchAll(/^DA:(\d+),(\d+)/gm)].map(([, line, runs]) => `${line} ${grouped(Number(runs))}`);
    const page = await pages.open(t, "plain", "#coverage");
    assert.match(await page.textContent(".tiles"), new RegExp(`lines ran: ${lcov.match(/LH:(\d+)/)[1]} of ${lines.length}`));
    await page.getByRole("link", { name: "inlining.c" }).click();
    await page.waitForSelector(".listing");
    const shown = await page.locator(".run .line").evaluateAll((all) => all.map((line) => [2, 0].map((cell) => line.children[cell].textContent)));
    assert.equal(shown.length, fs.readFileSync(pages.path("inlining.c"), "utf8").split("\n").length - 1);
    assert.deepEqual(shown.filter((line) => line[1]).map((line) => line.join(" ")), lines);
    assert.match((await page.locator(".line.missed").allTextContents()).join(), /sink = unused\(argc\)/);
    assert.match(await page.textContent(".line.partial"), /argc > 3.*never/);
  });

  await t.test("the treemap's areas are the sizes, and a group opens to its functions", async (t) => {
    const body = (name, size) => `(func $${name} ${"nop ".repeat(size - 2)})`;
    pages.write("sizes.wat", `(module ${body("png::read", 300)} ${body("png::write", 100)} ${body("zip::pack", 196)} (func $app::main (export "_start") (call $zip::pack)))`);
    const { totals } = pages.make("sizes", ["sizes.wat"]);
    const page = await pages.open(t, "sizes", "#size");
    assert.match(await page.textContent(".tiles"), new RegExp(`bytes of code${totals.code_bytes}in functions that never ran${totals.unused_bytes}`));
    const area = async (selector) => page.locator(selector).first().boundingBox().then(({ width, height }) => width * height);
    assert.ok(Math.abs((await area(".treemap .group")) / (await area(".treemap")) - 400 / 600) < 0.01);
    assert.deepEqual(await page.locator(".treemap .idle").allTextContents(), ["png::read", "png::write"]);
    await page.click("#sorted a");
    await page.getByText("all code").waitFor();
    assert.deepEqual(await cells(page), [["300", "300", "100.0%", "png::read"], ["100", "100", "100.0%", "png::write"]]);
  });

  await t.test("a long name loses its start, and is found by all of it", async (t) => {
    const names = ["example.com/app/internal/parser.(*lexer).next", `${"outer::".repeat(40)}inner`];
    pages.write("long.wat", `(module ${names.map((name) => `(func (@name "${name}") (drop (i32.const 1)))`).join("")} (func $main (export "_start") (call 0) (call 1)))`);
    pages.make("long", ["--sample-rate=off", "long.wat"]);
    const page = await pages.open(t, "long", "#functions?q=example.com");
    assert.deepEqual((await cells(page)).map((row) => row[6]), ["parser.(*lexer).next"]);
    await show(page, "#flame");
    assert.match((await page.locator(".frames button").allTextContents()).join(), /,(outer::){1,9}inner/);
  });

  await t.test("a drawing keeps the end of a name", async (t) => {
    const names = [longName("blend"), `${"very_".repeat(20)}last`];
    pages.write("ends.wat", `(module ${names.map((name) => `(func $${name} (drop (i32.const 1)))`).join("")} (func (export "_start") (call 0) (if (i32.const 1) (then (call 1)))))`);
    pages.make("ends", ["--sample-rate=off", "ends.wat"]);
    const page = await pages.open(t, "ends", "", { viewport: { width: 390, height: 800 } });
    for (const [hash, labels] of [["#flame", ".frames button"], ["#function/2/flow", ".flow text"]]) {
      await show(page, hash);
      const texts = await page.locator(labels).allTextContents();
      assert.ok(texts.some((text) => text.endsWith("blend")) && texts.some((text) => /…[a-z_]*last$/.test(text)), String(texts));
    }
  });

  await t.test("a server's page has its routes", async (t) => {
    const profile = projectPath("tests/fixtures/requests.tally");
    succeeded(pages.tally("report", profile, "-o", "routes.html"));
    const { routes } = JSON.parse(succeeded(pages.tally("report", profile, "--format", "json"))).requests;
    const expected = routes.map(({ count, failed, instructions: { median, p99, worst }, method, route }) => [...[count, failed, median, p99, worst].map(grouped), `${method} ${route}`]);
    assert.deepEqual((await cells(await pages.open(t, "routes", "#routes"))).map((row) => [1, 2, 4, 5, 6, 8].map((column) => row[column])), expected);
  });

  await t.test("a comparison has the functions and lines that changed, and its verdict", async (t) => {
    for (const [name, rounds] of [["old", 40], ["new", 60]]) {
      pages.compile("inlining", name, "-O1", `-DROUNDS=${rounds}`);
      succeeded(pages.tally("run", "-q", "--paths", `${name}.wasm`));
    }
    assert.equal(pages.tally("diff", "old.tally", "new.tally", "--fail-above", "0", "-o", "diff.html").status, 1);
    const changed = JSON.parse(succeeded(pages.tally("diff", "old.tally", "new.tally", "--format", "json"))).source_functions
      .filter(({ instructions }) => instructions.old !== instructions.new);
    const page = await pages.open(t, "diff");
    assert.match(await cardText(page, "Gates"), /Failed/);
    assert.match(await page.innerText(".heading"), /old\.wasm → new\.wasm\s+old: old\.tally\s+new: new\.tally/);
    await show(page, "#functions");
    assert.deepEqual((await cells(page)).map((row) => row.slice(2)), changed.map(({ name, instructions }) => [grouped(instructions.old), grouped(instructions.new), name]));
    await show(page, "#lines");
    assert.equal(await page.locator("#metric").count(), 0);
    const [[line], [row]] = [changed[0].lines, await cells(page)];
    const text = fs.readFileSync(pages.path("inlining.c"), "utf8").split("\n")[line.line - 1].trim();
    assert.deepEqual(row.slice(2), [grouped(line.old), grouped(line.new), `inlining.c:${line.line}stir${text}`]);
    await show(page, "#flame");
    assert.match(await page.getAttribute('.frames .more[title^="table"]', "title"), /→.*\+4\d\.\d%/);
  });

  await t.test("a name with markup stays text in every view", async (t) => {
    const module = (work) => `(module (func $f (@name ${JSON.stringify(MARKUP)}) ${"(drop (i32.const 1))".repeat(work)}) (func (export "_start") (call $f)))`;
    for (const work of [1, 2]) {
      pages.write(`m${work}.wat`, module(work));
      pages.make(`m${work}`, [`m${work}.wat`]);
    }
    succeeded(pages.tally("diff", "m1.tally", "m2.tally", "-o", "diff.html"));
    const views = { m1: ["#overview", "#functions", "#tree", "#flame", "#function/0", "#function/1/wasm"], diff: ["#overview", "#functions", "#flame"] };
    for (const [name, hashes] of Object.entries(views)) {
      const page = await pages.open(t, name);
      for (const hash of hashes) {
        await show(page, hash);
        assert.ok((await page.textContent("main")).includes(MARKUP), hash);
        assert.equal(await page.evaluate(() => document.images.length + (window.isHacked ?? 0)), 0);
      }
    }
  });

  await t.test("a source outside the current folder is not pulled in", async (t) => {
    const elsewhere = new Folder(t);
    fs.copyFileSync(projectPath("samples/interpreter.c"), elsewhere.path("interpreter.c"));
    fs.symlinkSync(elsewhere.root, pages.path("samples"));
    succeeded(pages.tally("report", "sample.tally", "-o", "bare.html"));
    const page = await pages.open(t, "bare");
    for (const hash of ["#function/2/source", "#coverage/0"]) {
      await show(page, hash);
      assert.match(await page.textContent("main"), /not found/);
      assert.doesNotMatch(await page.textContent("main"), /handlers\[/);
    }
  });
});
