// What the tests of `record` share.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { Folder, assertCounts, exact, method, required, succeeded } from "./support.mjs";

/** One instruction a call. */
export const TICK = `(module (func $tick (export "tick") (drop (i32.const 1))))`;

/** Makes `m` the exports of m.wasm, in CommonJS. */
export const LOAD = `const m = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("m.wasm"))).exports;`;

/** A folder with a cache of its own. */
export class Recording extends Folder {
  env = { ...process.env, WASM_TALLY_CACHE: this.path("a cache"), NODE_TEST_CONTEXT: undefined };

  /** Makes NAME.wasm, without counters. */
  wasm(wat, name = "m") {
    this.write(`${name}.wat`, wat);
    succeeded(this.run("wat2wasm", ["--debug-names", `${name}.wat`, "-o", `${name}.wasm`]));
    return this;
  }

  tryToRecord(args, flags = []) {
    return this.run(required("WASM_TALLY"), ["record", ...flags, "--", this.engine.program, ...args], this.env);
  }

  record(args, flags) {
    const output = this.tryToRecord(args, flags);
    succeeded(output);
    return output;
  }

  profiles() {
    return fs.readdirSync(this.path("tally")).filter((name) => name.endsWith(".tally")).sort();
  }

  recorded(name = "m.tally", ...flags) {
    return JSON.parse(succeeded(this.tally("report", `tally/${name}`, "--format", "json", ...flags)));
  }
}

export const assertRecorded = (folder, ticks, name) => assertCounts(folder.recorded(name), "tick", ticks, ticks);

/** Calls of `run(20000)` in `samples/hotspots.wat` that give about 3,000 samples, so that chance moves a share by less than a point. */
export const HOT_SPOT_ROUNDS = 180;

/** Asserts the split that `samples/hotspots.wat` is made to have. */
export function assertHotSpots(t, report) {
  const shares = ["heavy", "light"].map((name) => (100 * method(exact(report), name).samples) / report.totals.samples);
  t.diagnostic(`${shares.map((share) => share.toFixed(1)).join(" and ")} percent of ${report.totals.samples} samples`);
  assert.ok(Math.abs(shares[0] - 75) <= 5 && Math.abs(shares[1] - 25) <= 5, String(shares));
  return report;
}

/** Starts to record, and returns the process with a promise of its exit code and messages. */
export function recordPage(folder, url, flags = []) {
  const args = ["record", "--browser", url, "--headless", "--no-sandbox", "--browser-arg=--disable-gpu", ...flags];
  const child = spawn(required("WASM_TALLY"), args, { cwd: folder.root, env: folder.env, timeout: 120_000 });
  let stderr = "";
  child.stderr.on("data", (text) => (stderr += text));
  return { child, ended: once(child, "close").then(([status]) => ({ status, stderr })) };
}

/** Serves the folder, and returns its URL and the server, which emits "ready" at a request for that. */
export async function servePages(t, folder, headers = {}) {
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
