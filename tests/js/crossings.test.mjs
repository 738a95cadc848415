// A call takes a shorter way once its instance has been called before, and if it has few arguments.

import { describe, test } from "node:test";
import { DIVIDE, ENGINES, Folder, assertCounts, assertInexact } from "./support.mjs";

const ARITIES = [0, 1, 2, 3, 4, 5, 6, 7, 8];
const parameters = (arity) => `(param ${"externref ".repeat(arity)})`;
const passOn = (arity) => ARITIES.slice(0, arity).map((number) => `(local.get ${number})`);

/** `passN` hands its N arguments to the import `takeN`. `call` calls the reference that it is given. */
const PASSING = `(module
  ${ARITIES.map((arity) => `(import "env" "take${arity}" (func $take${arity} ${parameters(arity)} (result externref)))`).join("\n")}
  ${ARITIES.map((arity) => `(func (export "pass${arity}") ${parameters(arity)} (result externref) (call $take${arity} ${passOn(arity).join(" ")}))`).join("\n")}
  (table 1 funcref)
  (func (export "call") (param i32 i32 i32 i32 i32 funcref)
    (table.set (i32.const 0) (local.get 5))
    (drop (call_indirect (param i32) (result i32) (i32.const 1) (i32.const 0))))
  ${DIVIDE})`;

for (const engine of ENGINES) {
  describe(engine.name, () => {
    const folderFor = (t) => new Folder(t, engine).module(`(module ${DIVIDE})`);

    test("any number of arguments arrive as they were sent, functions too", (t) => {
      const report = new Folder(t, engine).module(PASSING).profile(`
        const arities = [${ARITIES}];
        const m = load({ env: Object.fromEntries(arities.map((arity) => ["take" + arity, (...all) => all])) });
        for (const arity of [...arities, ...arities]) {
          for (let position = -1; position < arity; position++) {
            const sent = arities.slice(0, arity).map((each) => (each === position ? m.divide : each));
            assert.equal(m["pass" + arity].length, arity);
            assert.deepEqual(m["pass" + arity](...sent, "ignored"), sent);
          }
        }
        assert.deepEqual(m.pass2(), [undefined, undefined]);
        for (let turn = 0; turn < 3; turn++) m.call(0, 0, 0, 0, 0, m.divide);`);
      assertCounts(report, "divide", 3, 18);
    });

    test("a trap in a repeated call is allowed for", (t) => {
      const report = folderFor(t).profile(`
        const { divide } = load();
        for (let turn = 0; turn < 5; turn++) divide(1), assert.throws(() => divide(0), WebAssembly.RuntimeError);`);
      assertCounts(report, "divide", 10, 5 * (6 + 3));
    });

    test("an instance that fell asleep between its calls is counted on", (t) => {
      const report = folderFor(t).profile(`
        const { divide } = load();
        for (let turn = 0; turn < 30; turn++) divide(1), divide(1), load();`);
      assertCounts(report, "divide", 60, 60 * 6);
    });

    test("calls are counted that follow the save at exit", (t) => {
      const report = folderFor(t).profile(`
        const { divide } = load();
        divide(1), divide(1);
        const { emit } = process;
        process.emit = (...args) => {
          const result = emit.apply(process, args);
          if (args[0] === "exit") divide(1), divide(1);
          return result;
        };`);
      assertCounts(report, "divide", 4, 4 * 6);
    });

    test("a call after a save marks the dump as incomplete again", (t) => {
      const folder = new Folder(t, engine).module(
        `(module (import "env" "f" (func $f (param i32))) (func (export "call") (param i32) (call $f (local.get 0))))`,
      );
      folder.script(`
        const { call } = load({ env: { f: (dies) => dies && process.kill(process.pid, "SIGKILL") } });
        call(0), call(0);
        process.emit("exit", 0);
        call(1);`);
      assertInexact(folder.report(), /before it could save/);
    });
  });
}
