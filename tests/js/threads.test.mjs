// No counts are lost when a thread is ended from outside, whatever it is doing.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { describe, test } from "node:test";
import { ENGINES, Folder, NODE_20, RUNTIME, assertCounts, assertInexact, exact, method, projectPath, succeeded } from "./support.mjs";

/** Each function calls `tick` 1,000 times, tells the host, and then never returns. */
const STUCK = `(module
  (import "env" "memory" (memory 1 1 shared)) (import "env" "ready" (func $ready)) (import "env" "fd_read" (func $block (param i32)))
  (func $tick (export "tick") (drop (i32.const 0)))
  (func $work (export "work") (local $n i32)
    (loop (call $tick) (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 1000))))
    (call $ready))
  (func $spin (export "spin") (call $work) (loop (br 0)))
  (func $wait (export "wait") (call $work)
    (drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const -1))) (drop (i32.const 0)))
  (func (export "block") (call $work) (call $block (i32.const 0))))`;

const loadStuck = (ready, block = "Atomics.wait(new Int32Array(memory.buffer), 0, 0)") => `
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  const m = load({ env: { memory, ready() { ${ready} }, fd_read() { ${block} } } });`;

/** Runs `work` in a worker `depth` deep, and `end` on the main thread shortly after that is ready. */
const inWorker = (work, end, { depth = 1, block } = {}) => `
  const level = workerData ?? 0;
  if (level < ${depth}) {
    const worker = new Worker(new URL(import.meta.url), { workerData: level + 1 });
    worker.on("message", () => isMainThread ? setTimeout(async () => { ${end} }, 200) : parentPort.postMessage(0));
  } else {
    ${loadStuck("parentPort.postMessage(0);", block)}
    ${work}
  }`;

const ENDS = {
  "is terminated": "assert.equal(await worker.terminate(), 1);",
  "outlives the process": "process.exit();",
  "is left behind": "worker.unref();",
};

const ticks = (report) => method(report, "tick").entries;

async function signalled(child, signal) {
  await new Promise((resolve) => setTimeout(resolve, 200));
  child.kill(signal);
  return once(child, "exit");
}

for (const engine of ENGINES) {
  describe(engine.name, () => {
    const folderFor = (t) => new Folder(t, engine).module(STUCK);

    for (const [name, end] of Object.entries(ENDS)) {
      for (const depth of [1, 2]) {
        test(`a worker ${depth} deep that waits in wasm and ${name} is counted exactly`, (t) => {
          const report = folderFor(t).profile(inWorker("m.wait();", end, { depth }));
          assertCounts(report, "tick", 1000, 1000);
          assertCounts(report, "wait", 1, 5);
        });
      }

      test(`a worker that waits in an import and ${name} is counted exactly`, (t) => {
        assertCounts(folderFor(t).profile(inWorker("m.block();", end)), "tick", 1000, 1000);
      });

      test(`a worker that spins in wasm and ${name} keeps its counts`, (t) => {
        const report = folderFor(t).profile(inWorker("m.spin();", end));
        assert.equal(ticks(report), 1000);
        assert.ok(method(report, "spin").backedges > 1000);
        assertInexact(report, /ended while it ran/);
      });

      test(`a worker that calls wasm without end and ${name} keeps its counts`, (t) => {
        const report = folderFor(t).profile(inWorker("m.work(); for (;;) m.tick();", end));
        assert.ok(ticks(report) > 2000);
        assert.doesNotMatch(JSON.stringify(report.caveats), /before it could save/);
      });
    }

    test("a worker that is terminated in a system call is counted once that returns", (t) => {
      const work = `m.work(); process.getBuiltinModule("node:child_process").execSync("sleep 2"); for (;;);`;
      assertCounts(folderFor(t).profile(inWorker(work, ENDS["is terminated"])), "tick", 1000, 1000);
    });

    test("a worker that terminates its own worker keeps that one's counts", (t) => {
      const script = `
        if (workerData === 2) { ${loadStuck("parentPort.postMessage(0);")} m.wait(); }
        const worker = new Worker(new URL(import.meta.url), { workerData: (workerData ?? 0) + 1 });
        worker.on("message", () => setTimeout(() => worker.terminate(), 200));`;
      assertCounts(folderFor(t).profile(script), "tick", 1000, 1000);
    });

    const READY = `fs.writeSync(1, "ready");`;
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      test(`${signal} ends an idle process as before, and its counts are exact`, async (t) => {
        const folder = folderFor(t);
        const child = await folder.started(`${loadStuck(READY)} m.work(); setInterval(() => {}, 1000);`);
        assert.deepEqual(await signalled(child, signal), [null, signal]);
        const report = folder.report();
        assertCounts(report, "tick", 1000, 1000);
        assert.equal(report.endings[0].kind, "signal");
      });
    }

    test("a signal ends a process that spins in wasm, and its counts are kept", async (t) => {
      const folder = folderFor(t);
      const child = await folder.started(`${loadStuck(READY)} m.spin();`);
      assert.deepEqual(await signalled(child, "SIGINT"), [null, "SIGINT"]);
      assert.equal(ticks(folder.report()), 1000);
    });

    test("a signal ends a process that reads standard input, and its counts are kept", async (t) => {
      const folder = folderFor(t);
      const child = await folder.started(`${loadStuck(READY, "fs.readSync(0, Buffer.alloc(1))")} m.block();`);
      assert.deepEqual(await signalled(child, "SIGINT"), [null, "SIGINT"]);
      assert.equal(ticks(folder.report()), 1000);
    });

    test("a signal keeps the counts of workers", async (t) => {
      const folder = folderFor(t);
      const child = await folder.started(inWorker("m.wait();", READY, { depth: 2 }));
      assert.deepEqual(await signalled(child, "SIGTERM"), [null, "SIGTERM"]);
      assertCounts(folder.report(), "tick", 1000, 1000);
    });

    test("a signal is left to the program's listener", async (t) => {
      const folder = folderFor(t);
      const child = await folder.started(`${loadStuck("")} m.work();
        assert.equal(process.listenerCount("SIGTERM"), 0);
        process.once("SIGTERM", () => setTimeout(() => { m.work(); process.exit(5); }, 300));
        setInterval(() => {}, 1000); ${READY}`);
      assert.deepEqual(await signalled(child, "SIGTERM"), [5, null]);
      assertCounts(folder.report(), "tick", 2000, 2000);
    });

    test("a signal that came while there was a listener does not end the process", (t) => {
      const report = folderFor(t).profile(`${loadStuck("")} m.work();
        const ignore = () => {};
        for (let round = 0; round < 20; round++) {
          process.on("SIGINT", ignore).kill(process.pid, "SIGINT");
          process.off("SIGINT", ignore);
        }`);
      assertCounts(report, "tick", 1000, 1000);
    });

    test("the program's listener runs under the permission model", (t) => {
      const folder = folderFor(t);
      const permission = engine === NODE_20 ? "--experimental-permission" : "--permission";
      const script = `${loadStuck("")} m.work();
        process.on("SIGTERM", () => process.exit(5)).kill(process.pid);
        setTimeout(() => {}, 5000);`;
      assert.equal(folder.script(script, [permission, "--allow-fs-read=*", "--allow-fs-write=*"]).status, 5);
      assertCounts(folder.report(), "tick", 1000, 1000);
    });

    test("a signal takes the terminal out of raw mode, as it does without the runtime", (t) => {
      const folder = folderFor(t);
      folder.write("raw.mjs", `import fs from "node:fs";
        new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync("tiny.wasm"))).exports.run();
        process.stdin.setRawMode(true);
        process.kill(process.pid);`);
      folder.module(`(module (func (export "run")))`, "tiny");
      const onTerminal = `import pty, subprocess, sys, termios
_, terminal = pty.openpty()
print(subprocess.run(sys.argv[1:], stdin=terminal).returncode, bool(termios.tcgetattr(terminal)[3] & termios.ECHO))`;
      const output = folder.run("python3", ["-c", onTerminal, engine.program, "--import", RUNTIME, "raw.mjs"]);
      assert.equal(output.stdout, "-15 True\n");
    });

    test("a listener that raises its signal again ends the process there", async (t) => {
      const folder = folderFor(t);
      const child = await folder.started(`${loadStuck("")} m.work();
        process.once("SIGTERM", () => { process.kill(process.pid, "SIGTERM"); m.work(); process.exit(5); });
        setInterval(() => {}, 1000); ${READY}`);
      assert.deepEqual(await signalled(child, "SIGTERM"), [null, "SIGTERM"]);
      assertCounts(folder.report(), "tick", 1000, 1000);
    });
  });
}

test("a worker whose parent lacks the runtime has saved by the time that it reports", (t) => {
  const folder = new Folder(t).module(`(module (func $tick (export "tick") (drop (i32.const 0))))`);
  folder.write("main.mjs", `import fs from "node:fs";
    import { Worker, isMainThread, parentPort } from "node:worker_threads";
    if (isMainThread) {
      const worker = new Worker(new URL(import.meta.url)).on("message", () => worker.terminate());
    } else {
      await import(${JSON.stringify(RUNTIME)});
      new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync("m.wasm"))).exports.tick();
      parentPort.postMessage(0);
      for (;;);
    }`);
  succeeded(folder.run(folder.engine.program, ["main.mjs"], { WASM_TALLY_DIR: "dumps" }));
  assertCounts(folder.report(), "tick", 1, 1);
});

for (const pool of ["forks", "threads"]) {
  for (const way of ["NODE_OPTIONS", "setupFiles"]) {
    test(`vitest's ${pool} keep their counts, with the runtime in ${way}`, (t) => {
      const folder = new Folder(t).module(STUCK);
      fs.copyFileSync(RUNTIME, folder.path("wasm-tally.mjs"));
      const setupFiles = way === "setupFiles" ? ["./wasm-tally.mjs"] : [];
      folder.write("vitest.config.mjs", `export default { test: ${JSON.stringify({ pool, setupFiles, globals: true })} };`);
      for (const name of ["a", "b"]) {
        const load = `const load = (imports) => new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync("m.wasm")), imports).exports;`;
        folder.write(`${name}.test.mjs`, `import fs from "node:fs"; ${load} ${loadStuck("")} test("works", () => m.work());`);
      }
      const env = { WASM_TALLY_DIR: "dumps", NODE_OPTIONS: way === "NODE_OPTIONS" ? `--import ${RUNTIME}` : "" };
      succeeded(folder.run(folder.engine.program, [projectPath("node_modules/vitest/vitest.mjs"), "run"], env));
      assert.equal(ticks(exact(folder.report())), 2000);
      succeeded(folder.tally("report", "js.tally", "--budget", "1000000"));
    });
  }
}
