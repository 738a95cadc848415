import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import {
  DIVIDE,
  ENGINES,
  Folder,
  NODE_20,
  assertCounts,
  assertInexact,
  assertSameCounts,
  exact,
  method,
  projectPath,
  succeeded,
} from "./support.mjs";

const TRAPS = {
  "division by zero": "(drop (i32.div_u (i32.const 1) (local.get 0)))",
  "an overflowing division": "(drop (i32.div_s (i32.const 0x80000000) (i32.const -1)))",
  "a bad conversion": "(drop (i32.trunc_f32_u (f32.const -1)))",
  "a load": "(drop (i32.load (i32.load offset=65536 (local.get 0))))",
  "a store": "(i32.store offset=65536 (local.get 0) (i32.load (local.get 0)))",
  "memory.fill": "(memory.fill (i32.const 65536) (i32.const 0) (i32.const 1))",
  "an unaligned atomic": "(drop (i32.atomic.load (i32.const 1)))",
  "an atomic load": "(drop (i32.atomic.load offset=65536 (local.get 0)))",
  "a SIMD load": "(drop (v128.load8_splat offset=65536 (local.get 0)))",
  "table.get": "(drop (table.get (i32.const 9)))",
  "a call past the table": "(call_indirect (i32.const 9))",
  "a call of null": "(call_indirect (i32.const 1))",
  "a call of the wrong type": "(call_indirect (param i64) (i64.const 0) (i32.const 0))",
  unreachable: "(if (i32.eqz (local.get 0)) (then (unreachable)))",
};
/** Node 20 can name the wrong instruction for a trap with one of these messages. */
const ACCESS = /^(memory access|table index)/;
const UNPLACED_TRAP = /whether, or where, the code trapped/;
const GC_TRAPS = {
  "a null struct": "(drop (struct.get $box 0 (ref.null $box)))",
  "a null that is checked twice":
    "(drop (struct.get $box 0 (ref.as_non_null (table.get $boxes (local.get 0)))))",
  "a call of a null reference": "(call_ref $nothing (ref.null $nothing))",
  "a failed cast": "(drop (ref.cast (ref $box) (ref.i31 (local.get 0))))",
  "an array index": "(drop (array.get $list (array.new_default $list (i32.const 1)) (i32.const 1)))",
};
const GC_TYPES =
  "(type $box (struct (field i32))) (type $list (array i32)) (type $nothing (func)) (table $boxes 1 (ref null $box))";

const trapping = (
  code,
  types = "",
) => `(module (memory 1) (table (export "table") 2 funcref) ${types} (elem (i32.const 0) $leaf)
  (func $leaf)
  (func $inner (param i32) (call_indirect (i32.const 0)) ${code} (call $leaf) (drop (i32.const 0)))
  (func $main (export "_start") (call $inner (i32.const 0)) (call $leaf)))`;

const RECURSION = `(module (table (export "table") funcref (elem $down))
  (global $depth (export "depth") (mut i32) (i32.const 0))
  (func $down (export "down") (global.set $depth (i32.add (global.get $depth) (i32.const 1))) (call_indirect (i32.const 0))))`;

/** Calls its import: 4 instructions, or 2 if that does not return. */
const CALLER = `(import "env" "f" (func $f (param i32) (result i32)))
  (func $caller (export "caller") (param i32) (result i32) (i32.eqz (i32.eqz (call $f (local.get 0)))))`;

for (const engine of ENGINES) {
  describe(engine.name, () => {
    const kinds = Object.entries(TRAPS).map(([name, code]) => [name, trapping(code)]);
    if (engine.storage === "memory") {
      kinds.push(...Object.entries(GC_TRAPS).map(([name, code]) => [name, trapping(code, GC_TYPES)]));
    }
    for (const [name, wat] of kinds) {
      test(`a swallowed trap is allowed for: ${name}`, (t) => {
        const folder = new Folder(t, engine).module(wat);
        const reference = folder.reference("m.wat");
        for (const tier of ["--liftoff", "--no-liftoff"]) {
          fs.rmSync(folder.path("dumps"), { recursive: true, force: true });
          const message = succeeded(
            folder.script("try { load()._start(); } catch (e) { console.log(e.message); }", [tier]),
          );
          assert.notEqual(message, "");
          if (engine === NODE_20 && ACCESS.test(message)) assertInexact(folder.report(), UNPLACED_TRAP);
          else assertSameCounts(folder.report(), reference);
        }
      });
    }

    test("traps are placed in code that has become hot", (t) => {
      const wat = `(module ${DIVIDE} (func $outer (export "outer") (param i32) (result i32) (i32.eqz (call $divide (local.get 0)))))`;
      const report = new Folder(t, engine).module(wat).profile(`
        const { outer } = load();
        for (let i = 0; i < 1e7; i++) try { outer(i % 1e4); } catch {}`);
      assertCounts(report, "divide", 1e7, 6e7 - 3e3);
      assertCounts(report, "outer", 1e7, 3e7 - 1e3);
    });

    // Each call of an export is confirmed by the hook, which is then where the stack runs out.
    for (const [where, wat] of [
      ["the hook", RECURSION],
      ["wasm", RECURSION.replace('(export "table")', "")],
    ]) {
      test(`a call that overflows the stack in ${where} enters nothing`, (t) => {
        const folder = new Folder(t, engine).module(wat);
        const script =
          "const m = load(); assert.throws(m.down, RangeError); console.log(String(m.depth.value));";
        const depth = Number(succeeded(folder.script(script)));
        assertCounts(folder.report(), "down", depth, 6 * depth);
        const [site] = method(folder.report(), "down").indirect_calls;
        assert.deepEqual([site.targets[0].count, site.trapped], [depth - 1, 1]);
      });
    }

    test("an overflow through JS reaches the program, and is right or inexact", (t) => {
      const folder = new Folder(t, engine).module(`(module ${CALLER})`);
      const script = `let depth = 0;
        const m = load({ env: { f: () => m.caller(++depth) } });
        assert.throws(() => m.caller(0), RangeError);`;
      const report = folder.profile(script);
      const { entries, instructions } = method(report, "caller");
      assert.ok(entries > 100);
      assert.ok(!report.exact || instructions === 2 * entries);
    });

    test("a trap that passes several wrappers is counted once", (t) => {
      const report = new Folder(t, engine).module(`(module ${CALLER} ${DIVIDE})`).profile(`
        const m = load({ env: { f: (n) => (n ? m.caller(n - 1) : m.divide(0)) } });
        assert.throws(() => m.caller(2), /divide by zero/);`);
      assertCounts(report, "divide", 1, 3);
      assertCounts(report, "caller", 3, 6);
    });

    test("what an import throws is no trap, not even another module's", (t) => {
      const folder = new Folder(t, engine)
        .module(`(module ${CALLER})`)
        .plainModule(`(module ${DIVIDE})`, "plain");
      const report = folder.profile(`
        const failures = [() => { throw new WebAssembly.RuntimeError("abort"); }, () => { throw "unwind"; }, load({}, "plain").divide];
        const m = load({ env: { f: (n) => failures[n](0) } });
        for (const n of [0, 1, 2]) assert.throws(() => m.caller(n));`);
      assertCounts(report, "caller", 3, 6);
    });

    test("a trap is seen however JS came by the function", (t) => {
      const wat = `(module (import "env" "take" (func $take (param funcref)))
        (table (export "table") funcref (elem $a)) (global (export "global") funcref (ref.func $b)) (elem declare func $c $d $e)
        ${[..."abcde"].map((name) => DIVIDE.replace('$divide (export "divide")', `$${name}`)).join("")}
        (func (export "one") (result funcref) (ref.func $c))
        (func (export "two") (result i32 funcref) (i32.const 0) (ref.func $d))
        (func (export "give") (call $take (ref.func $e))))`;
      const report = new Folder(t, engine).module(wat).profile(`
        const take = (f) => assert.throws(() => f(0), /divide by zero/);
        const m = load({ env: { take } });
        [m.table.get(0), m.global.value, m.one(), m.two()[1]].forEach(take);
        m.give();`);
      for (const name of "abcde") assertCounts(report, name, 1, 3);
    });

    test("the program's prepareStackTrace is still obeyed", (t) => {
      const report = new Folder(t, engine).module(`(module ${DIVIDE})`).profile(`
        const format = (Error.prepareStackTrace = () => "custom");
        assert.throws(() => load().divide(0), { stack: "custom" });
        assert.equal(Error.prepareStackTrace, format);`);
      assertCounts(report, "divide", 1, 3);
    });

    test("one frame places a trap, and none makes the profile inexact", (t) => {
      const withLimit = (limit) =>
        new Folder(t, engine)
          .module(`(module ${DIVIDE})`)
          .profile(`Error.stackTraceLimit = ${limit}; assert.throws(() => load().divide(0));`);
      assertCounts(withLimit(1), "divide", 1, 3);
      assertInexact(withLimit(0), UNPLACED_TRAP);
    });

    test("an overflow with too few frames makes the profile inexact", (t) => {
      assertInexact(
        new Folder(t, engine)
          .module(RECURSION)
          .profile("Error.stackTraceLimit = 1; assert.throws(load().down);"),
        UNPLACED_TRAP,
      );
    });

    test("a trap is charged to the module that it happened in", (t) => {
      const folder = new Folder(t, engine).module(`(module ${CALLER})`).module(`(module ${DIVIDE})`, "other");
      const report = folder.profile(`
        const m = load({ env: { f: load({}, "other").divide } });
        m.caller(1);
        assert.throws(() => m.caller(0));`);
      assertCounts(report, "caller", 2, 6);
      assertCounts(folder.report("other.wasm"), "divide", 2, 9);
    });

    test("a trap is seen through an uninstrumented importer", (t) => {
      const folder = new Folder(t, engine)
        .module(`(module ${DIVIDE})`)
        .plainModule(`(module ${CALLER})`, "plain");
      assertCounts(
        folder.profile(`assert.throws(() => load({ env: { f: load().divide } }, "plain").caller(0));`),
        "divide",
        1,
        3,
      );
    });

    test("a trap in an uninstrumented import is not charged to its caller", (t) => {
      const folder = new Folder(t, engine)
        .module(`(module ${CALLER})`)
        .plainModule(`(module ${DIVIDE})`, "plain");
      assertCounts(
        folder.profile(`assert.throws(() => load({ env: { f: load({}, "plain").divide } }).caller(0));`),
        "caller",
        1,
        2,
      );
    });

    test("a function in the table of an unwatched instance makes the profile inexact", (t) => {
      const plain = `(module (table (export "table") 1 funcref)
        (func (export "run") (result i32) (call_indirect (param i32) (result i32) (i32.const 0) (i32.const 0))))`;
      const report = new Folder(t, engine).module(`(module ${DIVIDE})`).plainModule(plain, "plain").profile(`
        const plain = load({}, "plain");
        plain.table.set(0, load().divide);
        assert.throws(plain.run, /divide by zero/);`);
      assertInexact(report, UNPLACED_TRAP);
    });

    const BAD_START = `(module ${DIVIDE} (func $start (drop (call $divide (i32.const 0)))) (start $start))`;
    for (const code of [
      "assert.throws(load, /by zero/);",
      "await assert.rejects(WebAssembly.instantiate(bytes()), /by zero/);",
    ]) {
      test(`a start function that traps is counted: ${code}`, (t) => {
        const folder = new Folder(t, engine).module(BAD_START);
        assertSameCounts(folder.profile(code), folder.reference("--invoke", "divide", "m.wat", "1"));
      });
    }

    test("a start function that traps in a cloned module makes the profile inexact", (t) => {
      const report = new Folder(t, engine).module(BAD_START).profile(`
        assert.throws(load);
        assert.throws(() => new WebAssembly.Instance(structuredClone(new WebAssembly.Module(bytes()))), /by zero/);`);
      assertInexact(report, /failed to start/);
    });

    test("legacy exceptions are counted", (t) => {
      // Of n = 0..5, the odd ones throw $odd, and 4 throws $other.
      const wat = `(module (tag $odd) (tag $other)
        (func $raise (param i32)
          (if (i32.and (local.get 0) (i32.const 1)) (then (throw $odd)))
          (if (i32.eq (local.get 0) (i32.const 4)) (then (throw $other))))
        (func $returned) (func $caught) (func $passing) (func $skipped)
        (func $main (export "main") (param i32)
          try
            try
              try (call $raise (local.get 0)) (call $returned) delegate 1
            catch_all (call $skipped)
            end
          catch $odd (call $caught)
          catch_all (call $passing) rethrow 0
          end))`;
      const report = new Folder(t, engine).module(wat).profile(`
        const { main } = load();
        for (const n of [0, 1, 2, 3, 5]) main(n);
        assert.throws(() => main(4), WebAssembly.Exception);`);
      const entries = (name) => exact(report).functions.find((f) => f.name === name)?.entries ?? 0;
      assert.deepEqual(["raise", "returned", "caught", "passing", "skipped"].map(entries), [6, 2, 3, 1, 0]);
      const main = method(report, "main");
      assert.deepEqual(
        main.handlers.map(({ caught }) => caught),
        [0, 3, 1],
      );
      assert.deepEqual([main.calls[0].count, main.calls[0].did_not_return], [6, 4]);
    });

    test("a callback from the host is not charged to the calling site", (t) => {
      const wat = `(module (import "env" "host" (func $host)) (table (export "table") 3 funcref) (elem (i32.const 0) $host $callback)
        (func $callback (export "callback"))
        (func $main (export "main") (param i32) (call_indirect (local.get 0))))`;
      const report = new Folder(t, engine).module(wat).profile(`
        const m = load({ env: { host: () => m.callback() } });
        for (const slot of [0, 0, 1, 0]) m.main(slot);
        assert.throws(() => m.main(2));
        m.callback();`);
      assert.equal(method(exact(report), "callback").entries, 5);
      const [site] = method(report, "main").indirect_calls;
      assert.deepEqual(
        site.targets.map(({ name, count }) => [name, count]),
        [["callback", 1]],
      );
      assert.deepEqual([site.not_recorded, site.trapped], [3, 1]);
    });
  });
}

test("JSPI suspends through the wrappers, and a trap after it is seen", (t) => {
  const wat = `(module (import "env" "wait" (func $wait (param i32) (result i32))) ${DIVIDE}
    (func $main (export "main") (param i32) (result i32) (call $divide (call $wait (local.get 0)))))`;
  const report = new Folder(t).module(wat).profile(`
    const wait = new WebAssembly.Suspending(async (n) => { if (n < 0) throw new WebAssembly.RuntimeError("no"); return n; });
    const main = WebAssembly.promising(load({ env: { wait } }).main);
    const results = await Promise.allSettled([main(1), main(0), main(-1)]);
    assert.deepEqual(results.map(({ value, reason }) => value ?? reason.message), [0, "divide by zero", "no"]);`);
  assertCounts(report, "divide", 2, 9);
  assertCounts(report, "main", 3, 8);
});

// V8 has neither one-byte pages nor wide arithmetic.
for (const name of fs
  .readdirSync(projectPath("tests/cases"))
  .filter((name) => name !== "newer-memories.wat")) {
  test(`${name} counts as under wasmtime`, (t) => {
    const folder = new Folder(t).module(fs.readFileSync(projectPath(`tests/cases/${name}`)));
    folder.script("load({ wasi_snapshot_preview1: { proc_exit: process.exit } })._start();");
    assertSameCounts(folder.report(), folder.reference("m.wat"));
  });
}
