// A program that works alone works under `record`, and is counted.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { LOAD, Recording, TICK, assertRecorded } from "./recording.mjs";
import { DIVIDE, ENGINES, NODE_20, assertCounts, required, succeeded } from "./support.mjs";

const WITH_MEMORY = TICK.replace("(func", "(memory 1) (func");
const MODULE = `const compiled = new WebAssembly.Module(require("fs").readFileSync("m.wasm"));`;

/** Returns code that runs a program with the name of an engine that cannot be recorded. */
function runOtherEngine(folder, args) {
  fs.writeFileSync(folder.path("wasmer"), "#!/bin/sh\n", { mode: 0o755 });
  return `require("child_process").execFileSync("./wasmer", ${JSON.stringify(args)});`;
}

for (const engine of ENGINES) {
  test(`${engine.name}: children are counted whatever becomes of NODE_OPTIONS, and one that starts late is waited for`, (t) => {
    const folder = new Recording(t, engine).wasm(TICK);
    folder.write("child.cjs", `${LOAD} m.tick(); console.log(require("http").maxHeaderSize);`);
    folder.write("main.cjs", `const children = require("child_process"), node = process.execPath;
      const show = (output) => process.stdout.write(output);
      show(children.execSync("NODE_OPTIONS=--max-http-header-size=1000 " + node + " child.cjs"));
      show(children.execFileSync("sh", ["-c", "cd . && A=b NODE_OPTIONS='--max-http-header-size=2000 --no-warnings' " + node + " child.cjs"]));
      show(children.execSync("echo NODE_OPTIONS=text; echo 'a; NODE_OPTIONS=text'"));
      process.env.NODE_OPTIONS = "--max-http-header-size=3000";
      show(children.execFileSync(node, ["child.cjs"]));
      for (const name of Object.keys(process.env)) delete process.env[name];
      show(children.spawnSync(node, ["child.cjs"]).stdout);
      new (require("worker_threads").Worker)("./child.cjs", { execArgv: [], stdout: true });
      children.spawn(node, ["child.cjs"], { stdio: "ignore" }).unref();`);
    assert.equal(folder.record(["main.cjs"]).stdout, "1000\n2000\nNODE_OPTIONS=text\na; NODE_OPTIONS=text\n3000\n16384\n");
    assertRecorded(folder, 6);
  });

  test(`${engine.name}: thousands of short-lived instances, alone or linked, with no turn of the event loop`, (t) => {
    const folder = new Recording(t, engine).wasm(WITH_MEMORY).wasm(`(module (import "m" "tick" (func $tick)) (func (export "go") (call $tick)))`, "user");
    folder.record(["-e", `${MODULE} const user = new WebAssembly.Module(require("fs").readFileSync("user.wasm"));
      const survivor = new WebAssembly.Instance(user, { m: new WebAssembly.Instance(compiled).exports }).exports;
      for (let i = 0; i < 20000; i++) new WebAssembly.Instance(compiled).exports.tick();
      for (let i = 0; i < 20000; i++) new WebAssembly.Instance(user, { m: new WebAssembly.Instance(compiled).exports }).exports.go();
      survivor.go();`]);
    assertRecorded(folder, 40001);
  });

  test(`${engine.name}: a context has its own classes, and its traps are placed`, (t) => {
    const folder = new Recording(t, engine).wasm(`(module (memory (export "memory") 1) ${DIVIDE})`);
    folder.write("inner.js", `Error.prepareStackTrace = () => "mapped";
      const promise = WebAssembly.instantiate(bytes);
      promise.then((result) => {
        const { divide, memory } = result.instance.exports;
        try { divide(0); } catch (error) {
          console.log(promise instanceof Promise, result instanceof Object, divide instanceof Function, memory.buffer instanceof ArrayBuffer, error instanceof Error, error.stack);
        }
      });`);
    const script = `const { readFileSync } = require("fs"); require("vm").runInNewContext(readFileSync("inner.js", "utf8"), { console, bytes: readFileSync("m.wasm") });`;
    assert.equal(folder.record(["-e", script]).stdout, "true true true true true mapped\n");
    assertCounts(folder.recorded(), "divide", 1, 3);
  });
}

test("more live instances than there is room for memories", (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.record(["-e", `${MODULE} const all = Array.from({ length: 20000 }, () => new WebAssembly.Instance(compiled)); for (const each of all) each.exports.tick();`]);
  assertRecorded(folder, 20000);
});

test("a cap on address space", (t) => {
  const folder = new Recording(t).wasm(WITH_MEMORY);
  folder.write("main.cjs", `${LOAD} m.tick();`);
  for (const kilobytes of [3_000_000, 6_000_000, 12_000_000]) {
    const capped = (...words) => succeeded(folder.run("sh", ["-c", `ulimit -v ${kilobytes}; exec "$@"`, "sh", ...words, "main.cjs"], folder.env));
    capped(folder.engine.program);
    capped(required("WASM_TALLY"), "record", "--", folder.engine.program);
    assertRecorded(folder, 1);
  }
});

test("a process that gives up root, and starts a worker afterwards", (t) => {
  const folder = new Recording(t).wasm(TICK);
  fs.chmodSync(folder.root, 0o755);
  // Anybody else can only become who they are.
  const user = process.getuid() === 0 ? `"nobody"` : process.getuid();
  folder.write("main.cjs", `${MODULE} const m = new WebAssembly.Instance(compiled).exports; m.tick(); process.setuid(${user}); m.tick();
    new (require("worker_threads").Worker)("new WebAssembly.Instance(require('worker_threads').workerData).exports.tick()", { eval: true, workerData: compiled });`);
  assert.equal(folder.record(["main.cjs"], ["-q"]).stderr, "");
  assertRecorded(folder, 3);
});

test("a process that replaces itself, by Node or by another program", (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("last.cjs", `${LOAD} m.tick(); process.execve("/bin/sh", ["sh", "-c", "exit 0"]);`);
  folder.record(["-e", `${LOAD} m.tick(); process.execve(process.execPath, ["node", "last.cjs"], {});`], ["--sample-rate", "20000"]);
  assertRecorded(folder, 2);
});

test("SIGUSR1 and SIGUSR2 go to the command", async (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("main.cjs", `${LOAD} const timer = setTimeout(() => {}, 30000);
    process.on("SIGUSR1", () => console.log(m.tick())).on("SIGUSR2", () => (m.tick(), clearTimeout(timer))); console.log("ready");`);
  const child = spawn(required("WASM_TALLY"), ["record", "-q", "--", folder.engine.program, "main.cjs"], { cwd: folder.root, env: folder.env });
  const exit = once(child, "exit");
  for (const signal of ["SIGUSR1", "SIGUSR2"]) {
    await Promise.race([once(child.stdout, "data"), exit]);
    child.kill(signal);
  }
  assert.deepEqual(await exit, [0, null]);
  assertRecorded(folder, 2);
});

test("Node 20's permission flag", (t) => {
  const folder = new Recording(t, NODE_20).wasm(TICK);
  fs.mkdirSync(folder.path("app"));
  folder.write("app/main.cjs", `console.log("ran")`);
  const { stdout, stderr } = folder.tryToRecord(["--experimental-permission", `--allow-fs-read=${folder.path("app")}/*`, "app/main.cjs"]);
  assert.equal(stdout, "ran\n");
  assert.match(stderr, /under the permission model[^]*no wasm was counted/);
});

test("a program that runs no wasm can be left out, and one that only tells its version is", (t) => {
  const folder = new Recording(t).wasm(TICK);
  const engine = (...args) => `${LOAD} m.tick(); ${runOtherEngine(folder, args)}`;
  folder.record(["-e", engine()], ["--exclude-program", "Wasmer"]);
  assertRecorded(folder, 1);
  folder.record(["-e", engine("--version")]);
  assertRecorded(folder, 1);
});

test("a sandbox that is given another realm's WebAssembly counts once", (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("main.cjs", `const [vm, bytes] = [require("vm"), require("fs").readFileSync("m.wasm")];
    const copy = Object.fromEntries(Object.getOwnPropertyNames(WebAssembly).map((name) => [name, WebAssembly[name]]));
    for (const given of [new Proxy(WebAssembly, {}), Object.create(WebAssembly), { ...copy }, Object.freeze(copy)])
      vm.runInNewContext("new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports.tick()", { bytes, WebAssembly: given });
    vm.runInNewContext("1", new Proxy({}, { has: () => true, get(_, name) { if (typeof name === "string") throw new Error(name); } }));`);
  folder.record(["main.cjs"]);
  assertRecorded(folder, 4);
});

test("each command of a shell's line keeps the recorder, and its text stays as it is", (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.write("tick.cjs", `${LOAD} m.tick();`);
  const tick = `NODE_OPTIONS=--no-warnings ${folder.engine.program} tick.cjs --permission --allow-x`;
  folder.write("main.cjs", `require("child_process").execSync("echo 'a; NODE_OPTIONS=b' && ${tick} && ${tick}", { stdio: "inherit" })`);
  assert.equal(folder.record(["main.cjs", "--permission", "--allow-x"]).stdout, "a; NODE_OPTIONS=b\n");
  assertRecorded(folder, 2);
});

test("a module that only starts, in an incomplete recording, replaces no earlier one", (t) => {
  const folder = new Recording(t).wasm(TICK);
  folder.record(["-e", `${LOAD} m.tick();`]);
  assert.equal(folder.tryToRecord(["-e", `${LOAD} ${runOtherEngine(folder, [])}`]).status, 1);
  assertRecorded(folder, 1);
});
