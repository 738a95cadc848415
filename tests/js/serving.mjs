// What the tests of `serve` share.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { CORPUS, projectPath, required, succeeded } from "./support.mjs";

/** Builds an example of `tests/programs/components/` as `bench/src/components.rs` does, and returns its path. */
export function buildComponent(name) {
  const [tools, built, target] = [path.join(required("WASM_TALLY_RUST"), "bin"), path.join(CORPUS, "components"), "wasm32-unknown-unknown"];
  const env = {
    ...process.env,
    PATH: tools + path.delimiter + process.env.PATH,
    CARGO_TARGET_DIR: built,
    CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER: "wasm-component-ld",
  };
  const args = ["build", "-q", "--locked", "--release", "--target", target, "--example", name];
  succeeded(spawnSync(path.join(tools, "cargo"), args, { cwd: projectPath("tests/programs/components"), env, encoding: "utf8" }));
  return path.join(built, target, "release/examples", `${name}.wasm`);
}

/** A running `wasm-tally serve`, whose profile will be `s.tally`. */
export class Server {
  messages = "";

  static async start(t, folder, args, timeout = 120_000) {
    const child = spawn(required("WASM_TALLY"), ["serve", "--addr", "127.0.0.1:0", "-o", "s.tally", ...args], {
      cwd: folder.root,
      timeout,
      killSignal: "SIGKILL",
    });
    t.after(() => child.kill("SIGKILL"));
    const server = Object.assign(new Server(), { child, folder, closed: once(child, "close") });
    child.stderr.on("data", (text) => (server.messages += text));
    server.port = (await server.said(/Serving HTTP on http:\/\/127\.0\.0\.1:(\d+)/))[1];
    return server;
  }

  async said(pattern) {
    while (!pattern.test(this.messages)) {
      await Promise.race([once(this.child.stderr, "data"), this.closed.then(() => assert.fail(this.messages))]);
    }
    return pattern.exec(this.messages);
  }

  request(path, options = {}) {
    return http.request({ host: "127.0.0.1", port: this.port, path, agent: false, ...options }).on("error", () => {});
  }

  /** Returns the status, once the response has ended in any way. */
  async get(path) {
    const [response] = await once(this.request(path).end(), "response");
    await new Promise((resolve) => response.on("error", () => {}).on("close", resolve).resume());
    return response.statusCode;
  }

  /** Returns the JSON report. */
  async stop(signal = "SIGINT") {
    this.child.kill(signal);
    assert.deepEqual(await this.closed, [0, null], this.messages);
    return JSON.parse(succeeded(this.folder.tally("report", "s.tally", "--format", "json")));
  }
}
