// `wasm-tally record --browser`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { build, createServer, preview } from "vite";
import { assertHotSpots, assertRecorded, HOT_SPOT_ROUNDS, Recording, TICK } from "./recording.mjs";
import { DIVIDE, assertInexact, launchChromium, method, projectPath, required, succeeded } from "./support.mjs";

/** Starts to record, and returns the process with a promise of its exit code and messages. */
function start(folder, url, flags = []) {
  const args = ["record", "--browser", url, "--headless", "--no-sandbox", "--browser-arg=--disable-gpu", ...flags];
  const child = spawn(required("WASM_TALLY"), args, { cwd: folder.root, env: folder.env, timeout: 60_000 });
  let stderr = "";
  child.stderr.on("data", (text) => (stderr += text));
  return { child, ended: once(child, "close").then(([status]) => ({ status, stderr })) };
}

async function record(folder, url, flags) {
  const { child, ended } = start(folder, url, flags);
  const { status, stderr } = await ended;
  assert.ok(status === 0 && !child.killed && !stderr.includes("warning:"), stderr);
}

/** Serves the folder, and returns its URL and the server, which emits "ready" at a request for that. */
async function serve(t, folder, headers = {}) {
  const types = { html: "text/html", js: "text/javascript", wasm: "application/wasm" };
  const server = http.createServer((request, response) => {
    const name = new URL(request.url, "http://localhost").pathname.slice(1) || "index.html";
    server.emit(name);
    if (!fs.existsSync(folder.path(name))) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": types[name.split(".").at(-1)], ...headers }).end(fs.readFileSync(folder.path(name)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  folder.write("index.html", `<body><script type="module" src="main.js"></script>`);
  return { url: `http://127.0.0.1:${server.address().port}/`, server };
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
  await record(folder, (await serve(t, folder)).url);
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
    await record(folder, (await serve(t, folder, { "content-security-policy": policy })).url);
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
  const { url, server } = await serve(t, folder);
  const { child, ended } = start(folder, url);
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
  await record(folder, (await serve(t, folder)).url);
  assertRecorded(folder, 2);
});

test("a worker that is still busy at the end keeps its counts", async (t) => {
  const folder = new Recording(t).wasm(`(module (func $tick) (func (export "spin") (loop (call $tick) (br 0))))`);
  folder.write("worker.js", `${LOAD} postMessage("begun"); m.spin();`);
  folder.write("main.js", `${MESSAGE} await message(new Worker("worker.js", { type: "module" })); setTimeout(() => fetch("ready"), 500);`);
  const { url, server } = await serve(t, folder);
  const { child, ended } = start(folder, url);
  await Promise.race([once(server, "ready"), ended]);
  child.kill("SIGINT");
  await ended;
  assertInexact(folder.recorded(), /while it ran wasm/);
  assert.ok(method(folder.recorded(), "tick").entries > 1000);
});

test("a server that does not run is named", async (t) => {
  const folder = new Recording(t);
  const { url, server } = await serve(t, folder);
  await once(server.close(), "close");
  const { status, stderr } = await start(folder, url, ["--duration", "20s"]).ended;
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
  await page.getByRole("navigation", { name: "Modules" }).getByText("m.wasm").click();
  await page.getByRole("link", { name: "tick" }).first().click();
  await page.getByText("i32.const 1").waitFor();
});
