// Every way in which a run can be incomplete: the profile says so, and each gate fails.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { LOAD, Recording, TICK, recordPage, servePages } from "./recording.mjs";
import { Server } from "./serving.mjs";
import { NODE_20, projectPath, required, succeeded } from "./support.mjs";

const LIMIT = "1000000000000";
const MODULE = `(module (func $tick (export "tick") (drop (i32.const 1))) (func (export "boom") unreachable)
  (func $deep (export "deep") (call $deep)) (func (export "spin") (loop (br 0))))`;
const COMMAND = `(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32))) (memory (export "memory") 1)
  (data (i32.const 0) "\\08\\00\\00\\00\\01") (tag $error)
  (func (export "tick") (drop (i32.const 1))) (func (export "boom") (drop (i32.const 1)) unreachable)
  (func (export "throw") (throw $error)) (func (export "exit") (call $exit (i32.const 1)))
  (func (export "spin") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 12))) (loop (br 0))))`;

/** The report's heading has `reason`, and so has the message of each gate. */
function assertFailsEachGate(folder, good, bad, reason) {
  assert.match(succeeded(folder.tally("report", bad)).split("\n\n")[0], reason);
  succeeded(folder.tally("report", good, "--budget", LIMIT));
  succeeded(folder.tally("diff", good, good, "--fail-above", "0"));
  for (const gate of [
    ["report", bad, "--budget", LIMIT],
    ["diff", good, bad, "--fail-above", LIMIT],
    ["diff", bad, good, "--fail-above", LIMIT],
    ["diff", good, bad, "--fail-above", LIMIT, "--gate", "bytes"],
  ]) {
    const { status, stderr } = folder.tally(...gate);
    assert.equal(status, 1, gate.join(" "));
    assert.match(stderr, reason);
  }
}

const RUNS = {
  "a trap": [["--invoke", "boom"], /trapped/],
  "an uncaught exception": [["--invoke", "throw"], /trapped/],
  "an exit with an error": [["--invoke", "exit"], /exited with code 1/],
  "a time-out": [["--invoke", "spin", "--timeout", "1s"], /timed out/],
  "a signal": [["--invoke", "spin"], /signal 15/, "SIGTERM"],
};
for (const [way, [flags, reason, signal]] of Object.entries(RUNS)) {
  test(`run: ${way}`, async (t) => {
    const folder = new Recording(t);
    folder.write("m.wat", COMMAND);
    succeeded(folder.tally("run", "-o", "good.tally", "--invoke", "tick", "m.wat"));
    const child = spawn(required("WASM_TALLY"), ["run", "-q", ...flags, "m.wat"], { cwd: folder.root });
    child.stdout.once("data", () => signal && child.kill(signal));
    await once(child, "close");
    assertFailsEachGate(folder, "good.tally", "m.tally", reason);
  });
}

/** Returns once the response has begun. */
const begin = async (server, path) => (await once(server.request(path).end(), "response"))[0].on("error", () => {});
const REQUESTS = {
  "a trap": [(server) => server.get("/trap")],
  "a status of 503": [(server) => server.get("/error")],
  "a time-out": [(server) => server.get("/spin"), ["--timeout", "2s"]],
  "a client that leaves": [async (server) => (await begin(server, "/long")).destroy()],
  "a request that outlasts SIGTERM": [(server) => begin(server, "/long")],
};
for (const [way, [send, flags = []]] of Object.entries(REQUESTS)) {
  test(`serve: ${way}`, async (t) => {
    const [folder, handler] = [new Recording(t), projectPath("tests/programs/handler.wat")];
    for (const fault of [() => {}, send]) {
      if (fault === send) fs.renameSync(folder.path("s.tally"), folder.path("good.tally"));
      const server = await Server.start(t, folder, [...flags, handler]);
      assert.equal(await server.get("/hello"), 200);
      await fault(server);
      await server.stop("SIGTERM");
    }
    assertFailsEachGate(folder, "good.tally", "s.tally", /of which 1 failed|1 of 1 requests failed for GET \/[a-z]+;/);
  });
}

const child = (call) => `require("child_process").${call}`;
const FILES = `JSON.parse(process.env.WASM_TALLY_RECORD).folder`;
const COMMANDS = {
  "an uncaught trap": ["m.boom();", /trapped \(unreachable/, 1],
  "a rejection": ["(async () => m.boom())();", /trapped \(unreachable/, 1],
  "a stack overflow": ["m.deep();", /trapped \(Maximum call stack/, 1],
  "a trap that a handler only logs": [`process.on("uncaughtException", () => {}); m.boom();`, /trapped/],
  "a trap after the counted stretch": ["m.tick(); wasmTally.stop(); m.boom();", /trapped/, 1],
  "a trap in a child whose failure is ignored": [child(`spawnSync(process.execPath, ["boom.cjs"])`), /trapped/],
  "a trap in a worker": [`new (require("worker_threads").Worker)("./boom.cjs").on("error", () => {});`, /trapped/],
  "an exit with an error": ["process.exitCode = 3;", /exited with code 3/, 3],
  "a child that is killed": [child(`spawnSync(process.execPath, ["-e", "require('./tick.cjs'); process.kill(process.pid, 'SIGKILL')"])`), /before it could save/],
  "a child that times out": [child(`spawnSync(process.execPath, ["-e", "require('./tick.cjs'); process.kill(process.pid); setTimeout(() => {}, 30000)"])`), /signal 15/],
  "a Node that has its version in its name": [child(`execSync("cp " + process.execPath + " node-26 && env -i LD_LIBRARY_PATH=$(dirname " + process.execPath + ")/../lib ./node-26 slow.cjs")`), /without the recorder/],
  "the permission model after another flag": [child(`execFileSync(process.execPath, ["--no-warnings", "--permission", "-p", "1"])`), /permission model/],
  "a script that replaces NODE_OPTIONS": [child(`execFileSync("sh", ["replace.sh", process.execPath])`), /without the recorder/],
  "a cleared environment": [child(`execFileSync("env", ["-i", process.execPath, "slow.cjs"])`), /without the recorder/],
  "a child under the permission model": [child(`execFileSync(process.execPath, ["--permission", "--allow-fs-read=*", "tick.cjs"])`), /permission model/],
  "the same in Node 20": [child(`execFileSync("${NODE_20.program}", ["--experimental-permission", "--allow-fs-read=" + __dirname + "/*", "tick.cjs"])`), /permission model/],
  "a child that outlives the recording": [child(`spawn(process.execPath, ["-e", "setTimeout(() => {}, 20000)"], { stdio: "ignore" }).unref()`), /node still ran/],
  "a shell that has yet to start one": [child(`execSync("(sleep 20; :) > /dev/null 2>&1 &")`), /sh still ran/],
  "a Bun without its options": [child(`execSync("BUN_OPTIONS= ${required("WASM_TALLY_BUN")} slow.cjs; true")`), /bun ran/],
  "a browser that nothing drives": [child(`spawnSync("chromium", ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--user-data-dir=" + __dirname + "/browser", "--dump-dom", "about:blank"])`), /chromium ran/],
  "an unreadable dump": [`require("fs").writeFileSync(${FILES} + "/torn.dump.json", "{");`, /dump is left out/],
  "a cleared temporary folder": [`require("fs").rmSync(${FILES} + "/witness");`, /cleared/],
  "a module that cannot be instrumented": [
    `require("fs").mkdirSync(${FILES} + "/" + require("crypto").hash("sha256", require("fs").readFileSync("other.wasm")) + ".wasm");
     new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("other.wasm"))).exports.tick();`,
    /other\.wasm ran untouched/,
  ],
  "a module that was instrumented by hand": [`new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync("counted.wasm")));`, /did not instrument/],
};
for (const [way, [code, reason, exitCode = 0]] of Object.entries(COMMANDS)) {
  test(`record: ${way}`, (t) => {
    const folder = new Recording(t).wasm(MODULE).wasm(TICK, "other");
    folder.instrument("other.wasm", "counted.wasm");
    folder.write("tick.cjs", `${LOAD} m.tick();`);
    folder.write("slow.cjs", `${LOAD} m.tick(); setTimeout(() => {}, 1000);`);
    folder.write("boom.cjs", `${LOAD} m.boom();`);
    folder.write("replace.sh", `NODE_OPTIONS=--no-warnings "$1" slow.cjs`);
    folder.write("main.cjs", `${LOAD} m.tick(); ${code}`);
    folder.record(["tick.cjs"], ["-o", "good"]);
    const { status, stderr } = folder.tryToRecord(["main.cjs"], ["-q"]);
    assert.equal(status, exitCode, stderr);
    assertFailsEachGate(folder, "good", "tally", reason);
  });
}

const IN_PAGE = `const m = (await WebAssembly.instantiateStreaming(fetch("m.wasm"))).instance.exports; m.tick();`;
const LATER = `setTimeout(() => wasmTally.stop(), 1000);`;
const PAGES = {
  "an uncaught trap": [`${LATER} m.boom();`, /trapped \(unreachable/],
  "a rejection": [`${LATER} (async () => m.boom())();`, /trapped \(unreachable/],
  "a trap in a worker": [`new Worker("boom.js", { type: "module" }).onerror = () => { ${LATER} };`, /trapped \(unreachable/],
  "a worker that is still busy": [`new Worker("spin.js", { type: "module" }).onmessage = () => { ${LATER} };`, /while it ran wasm|before it could save/],
  "wasm in pagehide, on leaving for another site": [
    `addEventListener("pagehide", () => m.tick()); location.href = "http://localhost:" + location.port + "/end.html";`,
    /`pagehide`/,
  ],
};
for (const [way, [code, reason]] of Object.entries(PAGES)) {
  test(`record --browser: ${way}`, async (t) => {
    const folder = new Recording(t).wasm(MODULE);
    const { url } = await servePages(t, folder);
    folder.write("boom.js", `${IN_PAGE} m.boom();`);
    folder.write("spin.js", `${IN_PAGE} postMessage(0); m.spin();`);
    folder.write("end.html", `<script>${LATER}</script>`);
    for (const [output, rest] of [["good", "wasmTally.stop();"], ["tally", code]]) {
      folder.write("main.js", IN_PAGE + rest);
      const { status, stderr } = await recordPage(folder, url, ["-o", output]).ended;
      assert.equal(status, 0, stderr);
    }
    assertFailsEachGate(folder, "good", "tally", reason);
  });
}
