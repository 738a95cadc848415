// What the tests of `record` share.

import assert from "node:assert/strict";
import fs from "node:fs";
import { Folder, assertCounts, exact, method, required, succeeded } from "./support.mjs";

/** One instruction a call. */
export const TICK = `(module (func $tick (export "tick") (drop (i32.const 1))))`;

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
