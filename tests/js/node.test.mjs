import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  DIVIDE,
  ENGINES,
  Folder,
  RUNTIME,
  WASI_COMMAND,
  assertCounts,
  assertInexact,
  assertSameCounts,
  exact,
  method,
  projectPath,
  succeeded,
} from "./support.mjs";

/** Each calls `divide` once, and gives this exit code. */
const ENDINGS = {
  "the end of the script": ["load().divide(1);", 0],
  "process.exit": ["load().divide(1); process.exit(3);", 3],
  "an uncaught error": ["load().divide(1); throw new Error();", 1],
  "an unhandled rejection": ["load().divide(1); Promise.reject(new Error());", 1],
  "an exit listener": [`const m = load(); process.on("exit", () => m.divide(1));`, 0],
  "an exit listener that exits": [`process.on("exit", () => { load().divide(1); process.exit(4); });`, 4],
};

/** Calls `divide` once on the main thread, then runs `main` there and `worker` in a worker. */
const withWorker = (main, worker, options = "") => `
  if (isMainThread) {
    load().divide(1);
    const worker = new Worker(new URL(import.meta.url), { workerData: new WebAssembly.Module(bytes()), ${options} });
    worker.on("error", () => {});
    worker.on("message", () => { ${main} });
  } else {
    const { divide } = new WebAssembly.Instance(workerData).exports;
    divide(1);
    ${worker}
  }`;
const IDLE = `parentPort.on("message", () => {}); parentPort.postMessage(0);`;

for (const engine of ENGINES) {
  describe(engine.name, () => {
    const folderFor = (t) => new Folder(t, engine).module(`(module ${DIVIDE})`);

    test("it is the version that it should be", (t) => {
      const major = succeeded(new Folder(t, engine).node(["-p", "process.versions.node"])).split(".")[0];
      assert.equal(`Node ${major}`, engine.name);
    });

    test("the interpreter sample counts as under wasmtime", (t) => {
      const folder = new Folder(t, engine);
      folder.instrument(projectPath("samples/interpreter.wasm"));
      assertSameCounts(
        folder.profile(WASI_COMMAND),
        folder.reference(projectPath("samples/interpreter.wasm")),
      );
    });

    for (const [name, [code, status]] of Object.entries(ENDINGS)) {
      test(`the dump is saved after ${name}`, (t) => {
        const folder = folderFor(t);
        assert.equal(folder.script(code).status, status);
        assertCounts(folder.report(), "divide", 1, 6);
      });
    }

    test("the dump is saved after an uncaught trap", (t) => {
      const folder = folderFor(t);
      assert.match(folder.script("load().divide(0);").stderr, /RuntimeError: divide by zero/);
      assertCounts(folder.report(), "divide", 1, 3);
    });

    test("a process that is killed leaves an inexact dump", (t) => {
      const folder = folderFor(t);
      assert.equal(
        folder.script(`load().divide(1); process.kill(process.pid, "SIGKILL");`).signal,
        "SIGKILL",
      );
      assertInexact(folder.report(), /ended before/);
    });

    test("the dump goes to the folder that the program began in", (t) => {
      const folder = folderFor(t);
      folder.script(`fs.mkdirSync("sub", { recursive: true }); load().divide(1); process.chdir("sub");`);
      succeeded(folder.node(["main.mjs"], { WASM_TALLY_DIR: "" }));
      assertCounts(folder.report("m.wasm", folder.dumps(".")), "divide", 1, 6);
    });

    test("a folder that cannot be written gives one warning, and the program goes on", (t) => {
      const folder = folderFor(t);
      folder.write("dumps", "");
      const output = folder.script(`load().divide(1); console.log("done");`);
      assert.equal(succeeded(output), "done\n");
      assert.equal(output.stderr.match(/wasm-tally: cannot save/g).length, 1);
    });

    for (const [name, main, worker] of [
      ["finishes", "", ""],
      ["throws", "", "throw new Error();"],
      ["exits", "", "process.exit(1);"],
      ["is terminated while idle", "worker.terminate();", IDLE],
      ["is idle at exit", "worker.unref();", IDLE],
      ["is idle at process.exit", "process.exit();", IDLE],
    ]) {
      test(`a worker that ${name} is counted`, (t) => {
        assertCounts(folderFor(t).profile(withWorker(main, worker)), "divide", 2, 12);
      });
    }

    test("a worker without the runtime makes the profile inexact", (t) => {
      assertInexact(folderFor(t).profile(withWorker("", "", "execArgv: []")), /did not load/);
    });

    test("instances are found however they are made", (t) => {
      const report = folderFor(t).profile(`
        const response = () => new Response(bytes(), { headers: { "content-type": "application/wasm" } });
        class Subclass extends WebAssembly.Instance {}
        const instances = [
          (await WebAssembly.instantiate(bytes())).instance,
          (await WebAssembly.instantiateStreaming(Promise.resolve(response()))).instance,
          await WebAssembly.instantiate(await WebAssembly.compile(bytes())),
          new Subclass(await WebAssembly.compileStreaming(response())),
        ];
        assert.ok(instances[3] instanceof Subclass);
        for (const instance of instances) {
          assert.ok(instance instanceof WebAssembly.Instance);
          assert.throws(() => instance.exports.divide(0));
        }`);
      assertCounts(report, "divide", 4, 12);
    });

    test("a start function runs once, also in a module that was cloned", (t) => {
      const report = new Folder(t, engine).module(
        `(module (func $start (drop (i32.const 0))) (start $start))`,
      ).profile(`
        const { module } = await WebAssembly.instantiate(bytes());
        new WebAssembly.Instance(module);
        new WebAssembly.Instance(structuredClone(module));`);
      assertCounts(report, "start", 3, 3);
    });

    test("a program behaves the same with and without the runtime", (t) => {
      const wat = `(module (import "env" "f" (func $f (param i32) (result i32))) (import "env" "give" (func $give (result funcref)))
        (export "f" (func $f)) ${DIVIDE} (export "alias" (func $divide)) (table (export "table") funcref (elem $divide))
        (func (export "given") (result funcref) (call $give))
        (func (export "echo") (param funcref) (result funcref) (local.get 0))
        (func (export "keep") (param externref) (result externref) (local.get 0)))`;
      const folder = new Folder(t, engine).module(wat).plainModule(`(module ${DIVIDE})`, "plain");
      const script = `
        const plain = load({}, "plain");
        let reads = 0;
        const m = load({ env: { get f() { reads++; return plain.divide; }, give: () => m.divide } });
        assert.deepEqual([reads, m.divide.name, m.divide.length, Object.isFrozen(m)], [1, "2", 1, true]);
        assert.equal(m.f, plain.divide);
        const table = new WebAssembly.Table({ element: "anyfunc", initial: 2 }, m.divide);
        table.grow(1, m.divide);
        table.set(1, m.divide);
        const global = new WebAssembly.Global({ value: "anyfunc", mutable: true }, m.divide);
        global.value = m.divide;
        const second = load({ env: { f: m.divide, give() {} } });
        const ways = [m.alias, m.table.get(0), m.given(), m.echo(m.divide), m.keep(m.divide), global.value, second.f];
        for (const same of [...ways, table.get(0), table.get(1), table.get(2)]) assert.equal(same, m.divide);
        for (const value of [() => {}, Math.abs, [m.divide], plain.divide]) assert.equal(m.keep(value), value);
        assert.ok(table instanceof WebAssembly.Table && table.constructor === WebAssembly.Table);
        assert.throws(() => load({ env: { f: m.echo, give() {} } }), WebAssembly.LinkError);
        assert.throws(() => load({ env: {} }), WebAssembly.LinkError);
        assert.throws(() => load({}), TypeError);
        assert.throws(() => table.set(0, () => {}), TypeError);
        await assert.rejects(WebAssembly.instantiate(new Uint8Array(20).fill(255)), WebAssembly.CompileError);
        await assert.rejects(WebAssembly.instantiate("text"), TypeError);
        assert.equal(second.f(1), 0);`;
      assertCounts(folder.profile(script), "divide", 1, 6);
      succeeded(folder.run(engine.program, ["main.mjs"]));
    });

    test("a loader that walks the exports sees only the module's own", (t) => {
      const report = folderFor(t).profile(`
        const module = new WebAssembly.Module(bytes());
        assert.deepEqual(WebAssembly.Module.exports(module).map(({ name }) => name), ["divide"]);
        const { exports } = new WebAssembly.Instance(module);
        assert.deepEqual(Object.keys(exports), ["divide"]);
        assert.equal(typeof exports["wasm-tally:identify"](), "bigint");
        exports.divide(1);`);
      assertCounts(report, "divide", 1, 6);
    });

    test("a module that exports objects counts the same, traps and targets included", (t) => {
      const folder = new Folder(t, engine);
      const wat = `(module (memory 1) (table (export "table") funcref (elem $divide)) ${DIVIDE}
        (func (export "through") (param i32 i32) (result i32) (call_indirect (param i32) (result i32) (local.get 0) (local.get 1))))`;
      const script = `const m = load(); m.through(1, 0); assert.throws(() => m.through(0, 0)); m.divide(1);`;
      const expected = folder.module(wat).profile(script);
      succeeded(folder.tally("instrument", "m.wat", "-o", "m.wasm", "--storage", engine.storage, "--exports", "objects"));
      assertSameCounts(folder.profile(script), expected);
    });

    test("the profile records how the process ended", (t) => {
      const endingOf = (code) => {
        const folder = folderFor(t);
        folder.script(code);
        return folder.report().endings;
      };
      assert.deepEqual(endingOf("load().divide(1);"), [{ kind: "exit", code: 0, runs: 1 }]);
      assert.deepEqual(endingOf("load().divide(1); process.exitCode = 3;"), [{ kind: "exit", code: 3, runs: 1 }]);
      assert.deepEqual(endingOf("load().divide(0);"), [{ kind: "trap", message: "divide by zero", runs: 1 }]);
    });

    test("a module of another realm is instantiated, and a context's instances are counted", (t) => {
      const report = folderFor(t).profile(`
        import vm from "node:vm";
        const module = vm.runInNewContext("new WebAssembly.Module(bytes)", { bytes: bytes() });
        assert.equal((await WebAssembly.instantiate(module)).exports.divide(1), 0);
        vm.runInNewContext("new WebAssembly.Instance(module).exports.divide(1)", { module });`);
      assertCounts(report, "divide", 2, 12);
    });

    test("a call that reaches foreign code in a function's old slot is not taken for that function", (t) => {
      const folder = new Folder(t, engine).module(`(module (import "" "js" (func $js)) (export "js" (func $js)) (table (export "table") funcref (elem $own $own))
        (func $own) (func $call (export "call") (call_indirect (i32.const 0))))`);
      folder.plainModule(`(module (import "" "f" (func $f)) (func (export "g") (call $f)))`, "foreign");
      const replace = (foreign) => {
        fs.rmSync(folder.path("dumps"), { recursive: true, force: true });
        return folder.profile(`const m = load({ "": { js: () => own() } }), own = m.table.get(1); m.call(); m.call(); m.table.set(0, ${foreign}); m.call();`);
      };
      const [site] = method(exact(replace("m.js")), "call").indirect_calls;
      assert.deepEqual([site.targets[0].count, site.not_recorded], [2, 1]);
      assertInexact(replace(`load({ "": { f: own } }, "foreign").g`), /target was replaced/);
    });

    test("a trap is seen in a function that wasm has handed to an uninstrumented instance", (t) => {
      const folder = new Folder(t, engine).module(`(module (import "" "keep" (func $keep (param funcref))) ${DIVIDE}
        (func (export "give") (call $keep (ref.func $divide))))`);
      folder.plainModule(`(module (table 1 funcref) (func (export "keep") (param funcref) (table.set (i32.const 0) (local.get 0)))
        (func (export "call") (drop (call_indirect (param i32) (result i32) (i32.const 0) (i32.const 0)))))`, "plain");
      const report = folder.profile(`const plain = load({}, "plain"); load({ "": plain }).give(); assert.throws(plain.call);`);
      assertCounts(report, "divide", 1, 3);
    });

    test("an uninstrumented module is left alone", (t) => {
      const folder = new Folder(t, engine).plainModule(`(module ${DIVIDE})`, "m");
      assert.match(succeeded(folder.script("console.log(String(load().divide));")), /native code/);
      assert.deepEqual(folder.dumps(), []);
    });

    test("start and stop choose what is saved, also through a second copy of the runtime", (t) => {
      const report = folderFor(t).profile(`
        import { start, stop } from "${pathToFileURL(RUNTIME)}?copy";
        const { divide } = load();
        assert.throws(() => divide(0));
        start();
        divide(1);
        assert.throws(() => load().divide(0));
        assert.equal(stop(), wasmTally.stop());
        divide(1);`);
      assertCounts(report, "divide", 2, 9);
    });
  });
}

test("dead instances give up their memory and keep their counts", (t) => {
  // Each memory reserves gigabytes of address space, so this many cannot all be alive.
  const report = new Folder(t)
    .module(`(module (table (export "table") funcref (elem $divide)) ${DIVIDE})`)
    .profile(
      `const module = new WebAssembly.Module(bytes());
     const survivor = new WebAssembly.Instance(module).exports.table;
     for (let i = 0; i < 30000; i++) {
       new WebAssembly.Instance(module).exports.divide(1);
       if (i % 1000 === 0) { gc(); await new Promise((resolve) => setTimeout(resolve)); }
     }
     survivor.get(0)(1);`,
      ["--expose-gc"],
    );
  assertCounts(report, "divide", 30001, 6 * 30001);
});
