// Call paths where JavaScript calls back, catches, and suspends.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { DIVIDE, ENGINES, Folder, exact, succeeded } from "./support.mjs";

/** Runs a script on a module with call paths, and returns the folded stacks of instructions. */
function pathsOf(folder, wat, script) {
  folder.write("m.wat", wat);
  folder.instrument("m.wat", "m.wasm", ["--max-paths", "50"]);
  exact(folder.profile(script));
  return succeeded(folder.tally("report", "js.tally", "--format", "folded", "--metric", "instructions")).trim().split("\n");
}

const TWO_WAYS_OUT = `(module (import "env" "f" (func $f (param i32))) ${DIVIDE}
  (func $out (param i32) (call $f (local.get 0)) (drop (call $divide (local.get 0))))
  (func $a (export "a") (param i32) (call $out (local.get 0)))
  (func $b (export "b") (param i32) (call $out (local.get 0))))`;

for (const engine of ENGINES) {
  describe(engine.name, () => {
    test("callbacks continue their path even after one trapped, and a call after an error does not", (t) => {
      const script = `
        const f = (mode) => {
          assert.throws(() => wasm.divide(0));
          wasm.divide(1);
          if (mode === 2) throw new Error("out");
        };
        const wasm = load({ env: { f } });
        wasm.a(1);
        assert.throws(() => wasm.b(2));
        wasm.divide(1);`;
      const expected = ["a 2", "a;out 4", "a;out;divide 15", "b 2", "b;out 2", "b;out;divide 9", "divide 6"];
      assert.deepEqual(pathsOf(new Folder(t, engine), TWO_WAYS_OUT, script), expected);
    });

    test("each instance's traps are on its own paths, from the last start()", (t) => {
      const script = `
        const [first, second] = [0, 1].map(() => load({ env: { f() {} } }));
        assert.throws(() => first.b(0));
        wasmTally.start();
        assert.throws(() => first.a(0));
        assert.throws(() => second.b(0));`;
      const expected = ["a 2", "a;out 4", "a;out;divide 3", "b 2", "b;out 4", "b;out;divide 3"];
      assert.deepEqual(pathsOf(new Folder(t, engine), TWO_WAYS_OUT, script), expected);
    });
  });
}

test("stacks that JSPI suspends keep their own paths", (t) => {
  const script = `
    const f = new WebAssembly.Suspending((delay) => new Promise((resolve) => setTimeout(resolve, delay)));
    const wasm = load({ env: { f } });
    const [a, b] = [wasm.a, wasm.b].map((entry) => WebAssembly.promising(entry));
    const calls = [a(30), b(1), assert.rejects(b(0))];
    wasm.divide(1);
    await Promise.all(calls);
    wasm.divide(1);`;
  const expected = ["a 2", "a;out 4", "a;out;divide 6", "b 4", "b;out 8", "b;out;divide 9", "divide 12"];
  assert.deepEqual(pathsOf(new Folder(t), TWO_WAYS_OUT, script), expected);
});
