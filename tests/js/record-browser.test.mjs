// `wasm-tally record --browser`.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { build, createServer, preview } from "vite";
import { assertHotSpots, assertRecorded, HOT_SPOT_ROUNDS, Recording, TICK, recordPage, servePages } from "./recording.mjs";
import { DIVIDE, assertInexact, launchChromium, method, projectPath, required, succeeded } from "./support.mjs";

async function record(folder, url, flags) {
  const { child, ended } = recordPage(folder, url, flags);
  const { status, stderr } = await ended;
  assert.ok(status === 0 && !child.killed && !stderr.includes("warning:"), stderr);
}

const LOAD = `const m = (await WebAssembly.instantiateStreaming(fetch("m.wasm"))).instance.exports;`;
const MESSAGE = `const message = (source) => new Promise((resolve) => source.addEventListener("message", resolve));`;

for (const mode of ["the dev server", "a production build"]) {
  test(`a Vite app with wasm in the page and in a worker, from ${mode}`, async (t) => {
    const folder = new Recording(t).wasm(TICK);
    const load = `import init from "./m.wasm?init"; const { tick } = (await init()).exports;`;
    folder.write("index.html", `<script type="module" src="./main.js"></script>`);
    folder.write("worker.js", `${load} for (let round = 0; round < 100; round++) tick(); postMessage("done");`);
    folder.write("main.js", `${load} ${MESSAGE} tick();
      const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
      await message(worker); worker.terminate(); globalThis.wasmTally.stop();`);
    const config = { root: folder.root, configFile: false, logLevel: "warn", worker: { format: "es" } };
    const address = { host: "127.0.0.1", port: 0 };
    const server = mode === "the dev server"
      ? await (await createServer({ ...config, server: { ...address, watch: null } })).listen()
      : await build(config).then(() => preview({ ...config, preview: address }));
    t.after(() => server.close());
    await record(folder, server.resolvedUrls.local[0]);
    assert.equal(folder.profiles().length, 1);
    assertRecorded(folder, 101, folder.profiles()[0]);
  });
}

test("time is split as it is spent", async (t) => {
  const folder = new Recording(t).wasm(fs.readFileSync(projectPath("samples/hotspots.wat"), "utf8"));
  folder.write("main.js", `${LOAD} for (let round = 0; round < ${HOT_SPOT_ROUNDS}; round++) m.run(20000); wasmTally.stop();`);
  await record(folder, (await servePages(t, folder)).url);
  assertHotSpots(t, folder.recorded());
});

for (const policy of ["default-src * 'wasm-unsafe-eval'", "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; frame-src *"]) {
  test(`a page, a worker and a frame of another site compile synchronously, under ${policy}`, async (t) => {
    const folder = new Recording(t).wasm(TICK);
    const tick = `new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.of(${[...fs.readFileSync(folder.path("m.wasm"))]}))).exports.tick();`;
    folder.write("worker.js", `${tick} postMessage("done");`);
    folder.write("frame.js", `${tick} parent.postMessage("done", "*");`);
    folder.write("frame.html", `<script src="frame.js"></script>`);
    folder.write("main.js", `${MESSAGE} ${tick} await message(new Worker("worker.js"));
      document.body.append(Object.assign(document.createElement("iframe"), { src: "http://localhost:" + location.port + "/frame.html" }));
      await message(globalThis); wasmTally.stop();`);
    await record(folder, (await servePages(t, folder, { "content-security-policy": policy })).url);
    assertRecorded(folder, 3, folder.profiles()[0]);
  });
}

test("reloads and navigation lose nothing, and Ctrl-C ends the recording", async (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("worker.js", `${LOAD} m.tick(); postMessage("done");`);
  folder.write("main.js", `${LOAD} ${MESSAGE} await message(new Worker("worker.js", { type: "module" })); m.tick();
    addEventListener("pagehide", () => m.tick());
    const visit = (sessionStorage.visits = Number(sessionStorage.visits ?? 0) + 1);
    if (visit === 1) location.reload(); else if (visit === 2) location.href = "?again"; else fetch("ready");`);
  const { url, server } = await servePages(t, folder);
  const { child, ended } = recordPage(folder, url);
  await Promise.race([once(server, "ready"), ended]);
  child.kill("SIGINT");
  assert.equal((await ended).status, 0);
  assertRecorded(folder, 8);
});

test("start and stop mark the part to be measured, in every thread", async (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("worker.js", `${LOAD} onmessage = () => postMessage(m.tick()); postMessage(m.tick());`);
  folder.write("main.js", `${LOAD} ${MESSAGE} const worker = new Worker("worker.js", { type: "module" });
    m.tick(); await message(worker); wasmTally.start(); await new Promise((resolve) => setTimeout(resolve, 1000));
    m.tick(); worker.postMessage(0); await message(worker); wasmTally.stop(); m.tick();`);
  await record(folder, (await servePages(t, folder)).url);
  assertRecorded(folder, 2);
});

test("a worker that is still busy at the end keeps its counts", async (t) => {
  const folder = new Recording(t).wasm(`(module (func $tick) (func (export "spin") (loop (call $tick) (br 0))))`);
  folder.write("worker.js", `${LOAD} postMessage("begun"); m.spin();`);
  folder.write("main.js", `${MESSAGE} await message(new Worker("worker.js", { type: "module" })); setTimeout(() => fetch("ready"), 500);`);
  const { url, server } = await servePages(t, folder);
  const { child, ended } = recordPage(folder, url);
  await Promise.race([once(server, "ready"), ended]);
  child.kill("SIGINT");
  await ended;
  assertInexact(folder.recorded(), /while it ran wasm/);
  assert.ok(method(folder.recorded(), "tick").entries > 1000);
});

test("a server that does not run is named", async (t) => {
  const folder = new Recording(t);
  const { url, server } = await servePages(t, folder);
  await once(server.close(), "close");
  const { status, stderr } = await recordPage(folder, url, ["--duration", "20s"]).ended;
  assert.equal(status, 1);
  assert.match(stderr, /cannot open .*ERR_CONNECTION_REFUSED/);
});

test("one page shows each module of a recording, with its crossings", async (t) => {
  const folder = new Recording(t).wasm(TICK).wasm(`(module ${DIVIDE})`, "other");
  folder.write("main.cjs", `const load = (name) => new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync(name))).exports;
    load("m.wasm").tick(); load("other.wasm").divide(1);`);
  folder.record(["main.cjs"]);
  succeeded(folder.run(required("WASM_TALLY"), ["open"], { BROWSER: "true" }));
  const page = await (await launchChromium(t)).newPage();
  await page.goto(pathToFileURL(folder.path("tally/wasm-tally.html")).href);
  assert.match(await page.locator("main[data-address]").innerText(), /Crossings[^]*JS > wasm\s+divide/);
  assert.match(await page.locator("main[data-address]").innerText(), /Modules[^]*other\.wasm[^]*m\.wasm/);
  await page.getByRole("link", { name: "tick" }).first().click();
  await page.getByText("i32.const 1").waitFor();
});

test("a module that counters take past 8 MB is instantiated synchronously, and one of 80 MB is recorded", async (t) => {
  const folder = new Recording(t);
  const padded = (name, functions, size) => {
    const body = "(if (local.get 0) (then (local.set 0 (i32.const 1))))".repeat(40);
    folder.wasm(`(module (func $tick (export "tick") (drop (i32.const 1))) ${`(func (param i32) ${body})`.repeat(functions)})`, name);
    // A custom section with no name, whose size has four bytes.
    const header = [0, 7, 14, 21].map((shift) => ((size >> shift) & 0x7f) | (shift < 21 ? 0x80 : 0));
    fs.appendFileSync(folder.path(`${name}.wasm`), Buffer.concat([Buffer.of(0, ...header), Buffer.alloc(size)]));
  };
  padded("seven", 3000, 6_500_000);
  padded("eighty", 1, 80_000_000);
  padded("thirty", 1, 30_000_000);
  assert.ok(fs.statSync(folder.path("seven.wasm")).size < 8 << 20);
  folder.write("worker.js", `new WebAssembly.Instance(new WebAssembly.Module(await (await fetch("thirty.wasm")).arrayBuffer())).exports.tick(); postMessage(0);`);
  folder.write("main.js", `${MESSAGE} new WebAssembly.Instance(await WebAssembly.compileStreaming(fetch("seven.wasm"))).exports.tick();
    (await WebAssembly.instantiateStreaming(fetch("eighty.wasm"))).instance.exports.tick();
    await message(new Worker("worker.js", { type: "module" })); wasmTally.stop();`);
  await record(folder, (await servePages(t, folder)).url, ["--browser-arg=--enable-features=Other"]);
  for (const name of ["seven", "eighty", "thirty"]) assertRecorded(folder, 1, `${name}.tally`);
});

test("a frame instantiates its parent's module", async (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("frame.html", `<script>WebAssembly.instantiate(parent.shared).then((m) => (m.exports.tick(), parent.postMessage(0)))</script>`);
  folder.write("main.js", `${MESSAGE} globalThis.shared = await WebAssembly.compileStreaming(fetch("m.wasm"));
    document.body.append(Object.assign(document.createElement("iframe"), { src: "frame.html" }));
    await message(globalThis); wasmTally.stop();`);
  await record(folder, (await servePages(t, folder)).url);
  assertRecorded(folder, 1);
});

test("a page's address is in no file's name or contents", async (t) => {
  const folder = new Recording(t).wasm(TICK, "other").wasm(fs.readFileSync(projectPath("samples/hotspots.wat"), "utf8"));
  fs.mkdirSync(folder.path("zebediah"));
  fs.renameSync(folder.path("other.wasm"), folder.path("zebediah/other.wasm"));
  folder.write("zebediah/zebediah.html", `<script type="module">
    new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.of(${[...fs.readFileSync(folder.path("m.wasm"))]}))).exports.run(200000);
    (await WebAssembly.instantiateStreaming(fetch("other.wasm?zebediah"))).instance.exports.tick(); wasmTally.stop();</script>`);
  await record(folder, `${(await servePages(t, folder)).url}zebediah/zebediah.html?zebediah`);
  assert.match(folder.profiles().join(), /^other\.tally,page-\w{8}\.tally$/);
  assert.match(folder.recorded(folder.profiles()[1]).javascript.callers[0].frames.join(), /\(page:\d/);
  for (const name of folder.profiles()) assert.ok(!fs.readFileSync(folder.path(`tally/${name}`)).includes("zebediah"));
});

test("--duration and a signal end the recording even if the browser hangs", async (t) => {
  const folder = new Recording(t);
  // It shows a page, and then reads nothing, so that the pipe fills up.
  const attached = (id) => JSON.stringify({ method: "Target.attachedToTarget", params: { sessionId: id, targetInfo: { targetId: id, type: "page", url: "" } } });
  fs.writeFileSync(folder.path("browser"), `#!/bin/sh\nprintf '%s\\0' ${[..."abcde"].map((id) => `'${attached(id)}'`).join(" ")} >&4\ntouch started\nsleep 50`, { mode: 0o755 });
  for (const signal of [undefined, "SIGTERM"]) {
    fs.rmSync(folder.path("started"), { force: true });
    const { child, ended } = recordPage(folder, "localhost", ["--browser-path", "./browser", ...(signal ? [] : ["--duration", "1s"])]);
    while (!fs.existsSync(folder.path("started"))) await new Promise((resolve) => setTimeout(resolve, 50));
    const since = Date.now();
    if (signal) child.kill(signal);
    const { status, stderr } = await ended;
    assert.equal(status, 1);
    assert.match(stderr, /the browser did not start/);
    assert.ok(Date.now() - since < 45_000, "it waited for the browser to end by itself");
  }
});
