// What the tests of the HTML pages share.

import assert from "node:assert/strict";
import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { Folder, launchChromium, projectPath, succeeded } from "./support.mjs";

export const SAMPLE = projectPath("samples/interpreter.wasm");
export const WITH_SOURCES = ["--source-dir", projectPath(".")];

/** Returns a name as long as those of Rust's and C++'s libraries. */
export const longName = (end) => `tiny_raster::pipeline::high_precision::blending::RasterPipelineBuilder::${end}`;

/** A folder, and a browser that opens the pages in it. */
export class Pages extends Folder {
  static async start(t) {
    return Object.assign(new Pages(t), { browser: await launchChromium(t) });
  }

  /** Makes NAME.tally and NAME.html, and returns the JSON report. `args` are those of `run`. */
  make(name, args, flags = []) {
    succeeded(this.tally("run", "-q", "-o", `${name}.tally`, ...args));
    succeeded(this.tally("report", `${name}.tally`, "-o", `${name}.html`, ...flags));
    return this.json(name, ...flags);
  }

  json(name, ...flags) {
    return JSON.parse(succeeded(this.tally("report", `${name}.tally`, "--format", "json", ...flags)));
  }

  /** Compiles `tests/programs/SOURCE.c` into NAME.wasm, in two steps, since clang would otherwise run wasm-opt. */
  compile(source, name, ...flags) {
    fs.copyFileSync(projectPath(`tests/programs/${source}.c`), this.path(`${source}.c`));
    succeeded(this.run("clang-19", ["--target=wasm32-wasi", "-g", "-c", `${source}.c`, "-o", `${name}.o`, ...flags]));
    succeeded(this.run("clang-19", ["--target=wasm32-wasi", `${name}.o`, "-o", `${name}.wasm`]));
  }

  url(name) {
    return pathToFileURL(this.path(`${name}.html`)).href;
  }

  /** Opens NAME.html. Any error or request for another file fails the test `t`. */
  async open(t, name, hash = "", options = {}) {
    const page = await this.browser.newPage({ offline: true, ...options });
    page.setDefaultTimeout(20_000);
    const [url, faults] = [this.url(name), []];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    t.after(() => (assert.deepEqual(faults, []), page.close()));
    await page.goto(url + hash);
    await page.waitForSelector("main[data-address]");
    return page;
  }
}

/** Goes to another view of the same page. */
export async function show(page, hash) {
  await page.evaluate((hash) => (location.hash = hash), hash);
  await page.waitForSelector(`main[data-address="${hash}"]`);
}

/** Returns the text of each cell of each row of a table. */
export const cells = (page, table = "#sorted") =>
  page.locator(`${table} tbody tr`).evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

export const cardText = (page, title) => page.locator(".card", { has: page.locator("h2", { hasText: title }) }).textContent();

export const grouped = (count) => count.toLocaleString("en-US");
