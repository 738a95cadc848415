/* global app, wasmTally */

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { build, preview } from "vite";
import { DIVIDE, Folder, RUNTIME, assertCounts, assertSameCounts, launchChromium, projectPath } from "./support.mjs";

test("a Vite build in Chromium", async (t) => {
  const folder = new Folder(t).module(`(module ${DIVIDE})`);
  const sample = projectPath("samples/interpreter.wasm");
  const reference = folder.reference(sample);
  folder.instrument(sample, "interpreter.wasm");
  fs.cpSync(projectPath("tests/js/page"), folder.root, { recursive: true });
  fs.copyFileSync(RUNTIME, folder.path("wasm-tally.mjs"));

  const config = { root: folder.root, configFile: false, logLevel: "warn" };
  await build(config);
  for (const name of ["m.wasm", "interpreter.wasm"])
    fs.copyFileSync(folder.path(name), folder.path(`dist/${name}`));
  fs.copyFileSync(RUNTIME, folder.path("dist/wasm-tally.mjs"));
  folder.write(
    "dist/tag.html",
    `<script type="module" src="wasm-tally.mjs"></script>
     <script type="module">globalThis.loading = WebAssembly.instantiateStreaming(fetch("m.wasm"));</script>`,
  );
  const server = await preview({ ...config, preview: { host: "127.0.0.1", port: 0 } });
  t.after(() => server.close());
  const browser = await launchChromium(t);

  const open = async (file = "") => {
    const page = await browser.newPage();
    await page.goto(server.resolvedUrls.local[0] + file);
    return page;
  };
  const reportOn = (module, dump) => {
    folder.write("page.dump.json", dump);
    return folder.report(module, ["page.dump.json"]);
  };
  const downloaded = async (page, action) => {
    const [download] = await Promise.all([page.waitForEvent("download"), action()]);
    return { name: download.suggestedFilename(), dump: fs.readFileSync(await download.path(), "utf8") };
  };

  await t.test("the page counts as under wasmtime", async () => {
    const dump = await (
      await open()
    ).evaluate(async () => {
      (await app.load("/interpreter.wasm")).exports._start();
      return wasmTally.stop();
    });
    assertSameCounts(reportOn("interpreter.wasm", dump), reference);
  });

  await t.test("a worker counts as under wasmtime, and its URL downloads the dump", async () => {
    const page = await open();
    const { dump, url } = await page.evaluate(() => app.runInWorker({ url: "/interpreter.wasm" }));
    assertSameCounts(reportOn("interpreter.wasm", dump), reference);
    assert.equal(
      (await downloaded(page, () => page.evaluate((url) => void location.assign(url), url))).dump,
      dump,
    );
  });

  await t.test("a trap is seen in a module that was sent to a worker", async () => {
    const { dump } = await (
      await open()
    ).evaluate(async () => app.runInWorker({ module: (await app.load("/m.wasm")).module }));
    assertCounts(reportOn("m.wasm", dump), "divide", 1, 3);
  });

  await t.test("with a script tag, start, stop and download frame one interaction", async () => {
    const page = await open("tag.html");
    await page.evaluate(async () => {
      const { instance } = await globalThis.loading;
      const interact = () => Promise.allSettled([1, 2, 0].map(async (n) => instance.exports.divide(n)));
      await interact();
      wasmTally.start();
      await interact();
      wasmTally.stop();
      await interact();
    });
    const { name, dump } = await downloaded(page, () => page.evaluate(() => wasmTally.download()));
    assert.match(name, /^wasm-tally-.+\.dump\.json$/);
    assertCounts(reportOn("m.wasm", dump), "divide", 3, 15);
  });
});
