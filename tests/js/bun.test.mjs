// JavaScriptCore without multi-memory, as in most Safaris.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { DIVIDE, Folder, NODE_20, RUNTIME, assertCounts, assertInexact, assertSameCounts, projectPath, required, succeeded } from "./support.mjs";

const BUN = { name: "Bun", program: required("WASM_TALLY_BUN"), preload: "--preload", storage: "globals" };
const MODULE = `(module (memory 1) ${DIVIDE})`;

for (const engine of [BUN, NODE_20]) {
  test(`${engine.name} refuses a second memory, and the runtime names the cure`, (t) => {
    const folder = new Folder(t, { ...engine, storage: "memory" }).module(MODULE);
    const output = folder.script(`
      const response = new Response(bytes(), { headers: { "content-type": "application/wasm" } });
      const isExplained = (error) => error instanceof WebAssembly.CompileError && error.message.includes("--storage globals");
      assert.throws(load, isExplained);
      await assert.rejects(WebAssembly.instantiate(bytes()), isExplained);
      await assert.rejects(WebAssembly.instantiateStreaming(response), isExplained);
      await assert.rejects(WebAssembly.compile(bytes().subarray(0, 20)), (error) => !isExplained(error));`);
    succeeded(output);
    assert.match(output.stderr, /wasm-tally: this engine lacks multi-memory/);
  });
}

test("Bun counts the interpreter sample as wasmtime does", (t) => {
  const folder = new Folder(t, BUN);
  folder.instrument(projectPath("samples/interpreter.wasm"));
  const report = folder.profile(`load({ wasi_snapshot_preview1: { fd_write: () => 0 } })._start();`);
  assertSameCounts(report, folder.reference(projectPath("samples/interpreter.wasm")));
});

test("Bun saves at process.exit, and after the program's exit listeners", (t) => {
  const folder = new Folder(t, BUN).module(MODULE);
  const output = folder.script(`const m = load(); process.on("exit", () => m.divide(1)); m.divide(1); process.exit(3);`);
  assert.equal(output.status, 3);
  assertCounts(folder.report(), "divide", 2, 12);
});

test("Bun saves when a signal ends it", async (t) => {
  const folder = new Folder(t, BUN).module(MODULE);
  const child = await folder.started(`load().divide(1); console.log("ready"); setInterval(() => {}, 1000);`);
  child.kill("SIGTERM");
  assert.deepEqual(await once(child, "exit"), [null, "SIGTERM"]);
  assertCounts(folder.report(), "divide", 1, 6);
});

test("Bun saves when the program's listener raises its signal again", (t) => {
  const folder = new Folder(t, BUN).module(MODULE);
  const output = folder.script(`load().divide(1);
    process.once("SIGTERM", () => process.kill(process.pid)).kill(process.pid);
    setTimeout(() => {}, 5000);`);
  assert.equal(output.signal, "SIGTERM");
  assertCounts(folder.report(), "divide", 1, 6);
});

test("Bun keeps the counts of the web's kind of worker", (t) => {
  const report = new Folder(t, BUN).module(MODULE).profile(`
    await import(${JSON.stringify(RUNTIME)});
    load().divide(1);
    if (isMainThread) new globalThis.Worker(import.meta.url).onmessage = ({ target }) => target.terminate();
    else setTimeout(() => postMessage(0), 50);`);
  assertCounts(report, "divide", 2, 12);
});

test("Bun keeps the counts of a worker that is terminated while idle", (t) => {
  const report = new Folder(t, BUN).module(MODULE).profile(`
    await import(${JSON.stringify(RUNTIME)});
    load().divide(1);
    if (isMainThread) {
      const worker = new Worker(new URL(import.meta.url));
      worker.on("message", () => worker.terminate());
    } else {
      parentPort.on("message", () => {}).postMessage(0);
    }`);
  assertCounts(report, "divide", 2, 12);
});

test("Bun does not say where a trap was, and the profile says so", (t) => {
  const report = new Folder(t, BUN).module(MODULE).profile(`assert.throws(() => load().divide(0));`);
  assertInexact(report, /trapped/);
});
