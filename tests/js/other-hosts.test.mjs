// An instrumented module works in hosts that know nothing of it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { DIVIDE, Folder, RUNTIME, assertCounts, installed, required } from "./support.mjs";

/** Starts a server that listens on the socket `s` in its folder, and returns its first response. */
async function ask(t, folder, program, args) {
  const child = spawn(program, args, { cwd: folder.root, timeout: 60_000, killSignal: "SIGKILL" });
  t.after(() => child.kill("SIGKILL"));
  const messages = text(child.stderr);
  for (;;) {
    if (child.exitCode !== null || child.signalCode !== null) assert.fail(await messages);
    try {
      return (await once(http.get({ socketPath: folder.path("s"), agent: false }), "response"))[0];
    } catch {
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }
}

for (const date of ["2023-01-01", "2026-09-01"]) {
  test(`the runtime loads and counts in workerd, as of ${date}`, async (t) => {
    const folder = new Folder(t).module(`(module (table (export "table") funcref (elem $divide)) ${DIVIDE}
      (func (export "unused") (drop (call_indirect (param i32) (result i32) (i32.const 1) (i32.const 0)))))`);
    assert.match(folder.tally("instrument", "m.wat", "-o", "m.wasm", "--host", "workerd").stderr, /wasm-tally js[^]*stop\(\)[^]*wasm-tally collect m\.wasm/);
    fs.copyFileSync(RUNTIME, folder.path("wasm-tally.mjs"));
    folder.write("main.mjs", `import { stop } from "wasm-tally.mjs"; import module from "m.wasm";
      const early = new WebAssembly.Instance(module).exports;
      export default { async fetch() { early.divide(1); (await WebAssembly.instantiate(module)).exports.divide(1); return new Response(stop()); } };`);
    const modules = [["main.mjs", "esModule"], ["wasm-tally.mjs", "esModule"], ["m.wasm", "wasm"]];
    folder.write("config.capnp", `using W = import "/workerd/workerd.capnp";
      const config :W.Config = (sockets = [(name = "s", address = "unix:s", http = (), service = "main")],
        services = [(name = "main", worker = (compatibilityDate = "${date}", compatibilityFlags = ["nodejs_compat"],
          modules = [${modules.map(([name, kind]) => `(name = "${name}", ${kind} = embed "${name}")`)}]))]);`);
    const workerd = path.join(installed("tests/js/hosts/package.json", "hosts"), "node_modules/@cloudflare/workerd-linux-64/bin/workerd");
    folder.write("w.dump.json", await text(await ask(t, folder, workerd, ["serve", "config.capnp"])));
    assertCounts(folder.report("m.wasm", ["w.dump.json"]), "divide", 2, 12);
  });
}

test("a filter in Envoy reads its own memory", async (t) => {
  const folder = new Folder(t).module(`(module
    (import "env" "proxy_add_header_map_value" (func $add (param i32 i32 i32 i32 i32) (result i32)))
    (memory (export "memory") 1) (data (i32.const 64) "x-seentrue") (table (export "table") 1 funcref)
    (func (export "proxy_abi_version_0_2_1") (call_indirect (i32.const 0))) (func (export "proxy_on_context_create") (param i32 i32))
    (func (export "proxy_on_memory_allocate") (param i32) (result i32) (i32.const 1024))
    (func (export "proxy_on_response_headers") (param i32 i32 i32) (result i32)
      (call $add (i32.const 2) (i32.const 64) (i32.const 6) (i32.const 70) (i32.const 4))))`);
  const typed = (name, type, config) => ({ name, typed_config: { "@type": `type.googleapis.com/envoy.extensions.filters.${type}`, ...config } });
  const manager = typed("http", "network.http_connection_manager.v3.HttpConnectionManager", {
    stat_prefix: "http",
    route_config: { virtual_hosts: [{ name: "all", domains: ["*"], routes: [{ match: { prefix: "/" }, direct_response: { status: 200 } }] }] },
    http_filters: [
      typed("wasm", "http.wasm.v3.Wasm", { config: { vm_config: { runtime: "envoy.wasm.runtime.v8", code: { local: { filename: "m.wasm" } } } } }),
      typed("router", "http.router.v3.Router"),
    ],
  });
  const listener = { address: { pipe: { path: folder.path("s") } }, filter_chains: [{ filters: [manager] }] };
  folder.write("envoy.json", JSON.stringify({ static_resources: { listeners: [listener] } }));
  const envoy = path.join(required("WASM_TALLY_PYTHON"), "bin/envoy");
  const response = await ask(t, folder, envoy, ["-c", "envoy.json", "--disable-hot-restart", "--concurrency", "1", "--log-level", "error"]);
  assert.deepEqual([response.statusCode, response.headers["x-seen"]], [200, "true"]);
});
